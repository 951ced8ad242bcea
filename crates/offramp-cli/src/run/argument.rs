//! Turning one word of the command line into what a parameter takes.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use npyz::DType;
use offramp_compiler::clc::types::Scalar;
use offramp_compiler::ir::image::Sampler;
use offramp_runtime::ImageLayout;

use super::array::{self, Array};
use super::parameter::{Element, Parameter, Role};
use super::{image, number, record};
use crate::input;
use crate::units::count;

pub(super) enum Argument {
    Value(Vec<u8>),
    Buffer(Buffer),
    /// So many bytes.
    Local(usize),
    Sampler(Sampler),
}

impl Argument {
    pub(super) fn buffer(&self) -> Option<&Buffer> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }
}

/// The memory behind a pointer or an image.
pub(super) struct Buffer {
    pub(super) array: Array,
    /// The array's shape in the kernel's elements, so without a vector's lanes or a pixel's channels.
    pub(super) extent: Vec<u64>,
    /// For an image.
    pub(super) layout: Option<ImageLayout>,
}

/// A word, taken apart. The type is one that the word states.
pub(super) enum Word<'a> {
    /// Numbers, or the modes of a sampler.
    Text(Option<Scalar>, &'a str),
    File(&'a Path),
    Zeros(Option<Scalar>, Option<&'a str>),
    Local(Option<Scalar>, &'a str),
}

impl<'a> Word<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let typed = |text: &'a str| {
            let (ty, rest) = text.split_once(':').unwrap_or((text, ""));
            number::named(ty).map_or((None, text), |scalar| (Some(scalar), rest))
        };
        let (path, (head, rest)) = (Path::new(text), text.split_once(':').unwrap_or((text, "")));
        let (ty, size) = typed(rest);
        match head.trim().to_lowercase().as_str() {
            _ if input::extension(path) == "npy" => Self::File(path),
            "zeros" => Self::Zeros(ty, Some(size).filter(|size| !size.trim().is_empty())),
            "local" => Self::Local(ty, size),
            _ if text.parse::<f64>().is_err() && path.exists() => Self::File(path),
            _ => {
                let (ty, text) = typed(text);
                Self::Text(ty, text)
            }
        }
    }

    /// `first` is the array that zeros are like if they state no shape.
    pub(super) fn make(&self, parameter: &Parameter, first: Option<&Buffer>) -> Result<Argument> {
        let element = &parameter.element;
        Ok(match (self, parameter.role) {
            (Self::Text(ty, text), Role::Value(size) | Role::Opaque(size)) => {
                // A type that only the word states is that of each lane.
                let element = match agreed(element, *ty)? {
                    Element::Numbers(scalar, _) if *element == Element::Unknown => {
                        Element::Numbers(scalar, text.split(',').count())
                    }
                    declared => declared,
                };
                sized(numbers(element, text)?, size)?
            }
            (Self::Text(None, text), Role::Sampler) => Argument::Sampler(image::sampler(text)?),
            (Self::File(path), Role::Value(size)) => sized(read(path, element)?.array.bytes, size)?,
            (Self::File(path), Role::Opaque(size)) if size != size_of::<u64>() => {
                sized(read(path, element)?.array.bytes, size)?
            }
            (Self::File(path), Role::Buffer | Role::Opaque(_)) => {
                Argument::Buffer(read(path, element)?)
            }
            (Self::File(path), Role::Image(usage)) => {
                let image = Array::read(path).and_then(|array| usage.image(array));
                Argument::Buffer(image.with_context(|| path.display().to_string())?)
            }
            (Self::Zeros(ty, shape), Role::Buffer | Role::Opaque(_)) => {
                let extent = match shape {
                    Some(shape) => sizes(shape)?,
                    None => first.context(NO_SHAPE)?.extent.clone(),
                };
                Argument::Buffer(zeros(agreed(element, *ty)?, extent)?)
            }
            (Self::Zeros(ty, shape), Role::Image(usage)) => {
                Argument::Buffer(usage.zeros(*ty, shape.map(sizes).transpose()?, first)?)
            }
            (Self::Local(ty, len), Role::Local) => Argument::Local(local_bytes(element, *ty, len)?),
            (_, Role::Local) => bail!("it takes a number of elements, written `local:256`"),
            (_, Role::Buffer | Role::Image(_)) => bail!("it takes a .npy file, or `zeros:SHAPE`"),
            (_, Role::Sampler) => bail!("it takes modes, with commas: {}", image::SAMPLER_WORDS),
            (_, Role::Value(_) | Role::Opaque(_)) => bail!("it takes a value, not memory"),
        })
    }
}

const NO_SHAPE: &str =
    "no other array gives it a shape\nhelp: write `zeros:1024` or `zeros:480x640`";

/// Sizes with `x` or commas between them.
pub(super) fn sizes(text: &str) -> Result<Vec<u64>> {
    let size = |word: &str| word.trim().parse().ok().filter(|&size| size > 0);
    let sizes: Option<Vec<u64>> = text.split([',', 'x', 'X']).map(size).collect();
    sizes.with_context(|| format!("`{text}` is not a size such as 1024 or 640x480"))
}

pub(super) fn local_bytes(element: &Element, ty: Option<Scalar>, len: &str) -> Result<usize> {
    let bytes = agreed(element, ty)?.bytes().unwrap_or(1);
    let times = |bytes: usize, extent: u64| bytes.saturating_mul(extent as usize);
    Ok(sizes(len)?.into_iter().fold(bytes, times))
}

/// The type that the kernel declares, or else the one that the word states. Never unknown.
fn agreed(declared: &Element, stated: Option<Scalar>) -> Result<Element> {
    match (declared, stated) {
        (Element::Unknown, Some(scalar)) => Ok(Element::Numbers(scalar, 1)),
        (Element::Unknown, None) => bail!(
            "the file does not give its type\n\
             help: state it, as in `f32:2.5`, `zeros:f32:1024` or `local:f32:256`"
        ),
        (_, None) => Ok(declared.clone()),
        (Element::Numbers(scalar, _), Some(stated)) if *scalar == stated => Ok(declared.clone()),
        (_, Some(stated)) => bail!("it is given as {}", number::numpy_name(stated)),
    }
}

fn numbers(element: Element, text: &str) -> Result<Vec<u8>> {
    let Element::Numbers(scalar, lanes) = element else {
        bail!("it is a struct\nhelp: give a .npy file that holds one record");
    };
    let given = text.split(',').count();
    ensure!(given == lanes, "`{text}` is {}, but it takes {lanes}", count(given, "number"));
    let numbers = text.split(',').map(|one| number::parse(scalar, one));
    let mut bytes = numbers.collect::<Result<Vec<_>>>()?.concat();
    bytes.resize(usize::from(scalar.size) * given.next_power_of_two(), 0);
    Ok(bytes)
}

fn sized(bytes: Vec<u8>, size: usize) -> Result<Argument> {
    ensure!(bytes.len() == size, "it is given {} bytes, but takes {size}", bytes.len());
    Ok(Argument::Value(bytes))
}

fn zeros(element: Element, extent: Vec<u64>) -> Result<Buffer> {
    let dtype = match element {
        Element::Numbers(scalar, lanes) => array::dtype_of(scalar, lanes)?,
        Element::Composite(dtype) => dtype,
        Element::Unknown => array::raw_dtype(1)?,
    };
    Ok(Buffer { array: Array::zeros(dtype, extent.clone())?, extent, layout: None })
}

fn read(path: &Path, element: &Element) -> Result<Buffer> {
    let check = || {
        let array = Array::read(path)?;
        if let Element::Numbers(scalar, _) = *element
            && array.scalar() != Some(scalar)
        {
            let (found, wanted) = (array::type_name(&array.dtype), number::numpy_name(scalar));
            bail!("it holds {found}, not {wanted}\nhelp: save `array.astype(numpy.{wanted})`");
        }
        let extent = extent(&array, element)?;
        if let Element::Composite(wanted) = element {
            record::check_fields(wanted, &array.dtype)?;
        }
        Ok(Buffer { array, extent, layout: None })
    };
    check().with_context(|| path.display().to_string())
}

/// The array's shape, once its last axis is cut into the kernel's elements.
fn extent(array: &Array, element: &Element) -> Result<Vec<u64>> {
    let (item, mut extent) = (array.item_bytes(), array.shape.clone());
    let unit = element.bytes().unwrap_or(item);
    let last = if unit == item { return Ok(extent) } else { extent.pop().unwrap_or(1) };
    let items = (unit / item).max(1) as u64;
    if array.scalar().is_none() || !unit.is_multiple_of(item) || !last.is_multiple_of(items) {
        let help = match element {
            Element::Numbers(_, 3) => {
                "\nhelp: a vector of 3 takes the room of 4, so pad the last axis"
            }
            Element::Composite(DType::Record(_)) => {
                "\nhelp: `numpy.dtype(fields, align=True)` pads as C does"
            }
            _ => "",
        };
        let (ty, shape) = (array::type_name(&array.dtype), &array.shape);
        bail!(
            "it holds {ty} in the shape {shape:?}, whose rows do not divide into elements of \
             {unit} bytes{help}"
        );
    }
    extent.extend(Some(last / items).filter(|&len| len != 1 || array.shape.len() == 1));
    Ok(extent)
}

//! Arrays as images, and samplers as words.
//!
//! An image's axes are NumPy's usual ones: layers or depth, rows, columns, and then the channels
//! if there are several.

use anyhow::{Context as _, Result, bail, ensure};
use offramp_compiler::clc::types::{Encoding, Scalar};
use offramp_compiler::ir::ImageType;
use offramp_compiler::ir::image::{
    Addressing, ChannelOrder, ChannelType, Filter, Format, Kind, Sampler,
};
use offramp_runtime::ImageLayout;

use super::argument::Buffer;
use super::array::{self, Array};

const RGBA: u64 = 4;

/// What a kernel does with an image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Usage {
    pub(super) ty: ImageType,
    /// Whether it calls `read_imagei` or the like, and not `read_imagef`.
    pub(super) has_integers: bool,
}

impl Usage {
    /// Takes `array` for the pixels.
    pub(super) fn image(self, array: Array) -> Result<Buffer> {
        let (axes, name) = (usize::from(self.ty.shape.coordinates()), self.ty.name());
        let (extent, order) = match (array.shape.split_at_checked(axes), self.ty.depth) {
            (Some((extent, [] | [1])), true) => (extent, ChannelOrder::Depth),
            (Some((extent, [] | [1])), false) => (extent, ChannelOrder::R),
            (Some((extent, [2])), false) => (extent, ChannelOrder::Rg),
            (Some((extent, [RGBA])), false) => (extent, ChannelOrder::Rgba),
            (Some((_, [3])), false) => {
                bail!("an image cannot have 3 channels\nhelp: pad the last axis to 4")
            }
            _ => bail!(
                "it has the shape {:?}, but an {name} has {}, and then may have one of channels",
                array.shape,
                if axes == 1 { "1 axis".to_owned() } else { format!("{axes} axes") }
            ),
        };
        let channel = array.scalar().filter(|one| usize::from(one.size) == array.item_bytes());
        let channel = channel.and_then(|scalar| self.channel(scalar)).with_context(|| {
            let (found, wanted) = (array::type_name(&array.dtype), self.types());
            format!("it holds {found}, but the kernel takes its pixels as {wanted}")
        })?;
        let mut sides = extent.iter().rev().map(|&side| side as usize);
        let mut sides = std::array::from_fn(|_| sides.next().unwrap_or(1));
        if self.ty.shape == Kind::D1Array {
            sides.swap(1, 2);
        }
        let layout = ImageLayout::new(self.ty.shape, Format::new(order, channel), sides, 0, 0)?;
        Ok(Buffer { extent: extent.to_vec(), layout: Some(layout), array })
    }

    /// A new image, which is like the `first` array in whatever is not stated.
    pub(super) fn zeros(
        self,
        ty: Option<Scalar>,
        shape: Option<Vec<u64>>,
        first: Option<&Buffer>,
    ) -> Result<Buffer> {
        let first_image = first.filter(|first| first.layout.is_some()).map(|first| &first.array);
        let inherited =
            first_image.and_then(Array::scalar).filter(|&ty| self.channel(ty).is_some());
        let encoding = if self.has_integers { Encoding::Signed } else { Encoding::Float };
        let ty = ty.or(inherited).unwrap_or(Scalar { encoding, size: 4 });
        let channels = (!self.ty.depth).then_some(RGBA);
        let shape = shape
            .or_else(|| Some(first_image?.shape.clone()))
            .or_else(|| Some(first?.extent.iter().copied().chain(channels).collect()))
            .context("no other array gives it a shape\nhelp: state one, as in `zeros:480x640x4`")?;
        self.image(Array::zeros(array::dtype_of(ty, 1)?, shape)?)
    }

    fn channel(self, Scalar { encoding, size }: Scalar) -> Option<ChannelType> {
        Some(match (encoding, size, self.has_integers) {
            (Encoding::Float, 2, false) => ChannelType::F16,
            (Encoding::Float, 4, false) => ChannelType::F32,
            (Encoding::Unsigned, 1, false) => ChannelType::Unorm8,
            (Encoding::Unsigned, 2, false) => ChannelType::Unorm16,
            (Encoding::Signed, 1, false) => ChannelType::Snorm8,
            (Encoding::Signed, 2, false) => ChannelType::Snorm16,
            (Encoding::Unsigned, 1, true) => ChannelType::U8,
            (Encoding::Unsigned, 2, true) => ChannelType::U16,
            (Encoding::Unsigned, 4, true) => ChannelType::U32,
            (Encoding::Signed, 1, true) => ChannelType::I8,
            (Encoding::Signed, 2, true) => ChannelType::I16,
            (Encoding::Signed, 4, true) => ChannelType::I32,
            _ => return None,
        })
    }

    fn types(self) -> &'static str {
        if self.has_integers {
            "integers\nhelp: save integers of 8, 16 or 32 bits"
        } else {
            "floats\nhelp: save float32, float16, or integers of 8 or 16 bits, which are normalised"
        }
    }
}

pub(super) const SAMPLER_WORDS: &str = "`nearest` or `linear`; `clamp_to_edge`, `clamp`, `repeat`, \
    `mirrored_repeat` or `none`; `normalized`";

/// Reads OpenCL's words for a sampler, with commas between them.
pub(super) fn sampler(text: &str) -> Result<Sampler> {
    let (mut filter, mut addressing, mut is_normalized) = (None, None, false);
    for word in text.to_lowercase().split(',').map(str::trim) {
        let is_repeated = match word {
            "nearest" => filter.replace(Filter::Nearest).is_some(),
            "linear" => filter.replace(Filter::Linear).is_some(),
            "none" => addressing.replace(Addressing::None).is_some(),
            "clamp_to_edge" => addressing.replace(Addressing::ClampToEdge).is_some(),
            "clamp" => addressing.replace(Addressing::Border).is_some(),
            "repeat" => addressing.replace(Addressing::Repeat).is_some(),
            "mirrored_repeat" => addressing.replace(Addressing::MirroredRepeat).is_some(),
            "normalized" => std::mem::replace(&mut is_normalized, true),
            _ => bail!("`{word}` is no mode of a sampler\nhelp: write {SAMPLER_WORDS}"),
        };
        ensure!(!is_repeated, "`{text}` gives two modes of one kind");
    }
    let repeats = matches!(addressing, Some(Addressing::Repeat | Addressing::MirroredRepeat));
    ensure!(is_normalized || !repeats, "a sampler that repeats must be `normalized` too");
    let new = if is_normalized { Sampler::normalized } else { Sampler::pixels };
    Ok(new(addressing.unwrap_or(Addressing::ClampToEdge), filter.unwrap_or(Filter::Nearest)))
}

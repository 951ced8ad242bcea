//! NumPy arrays, kept as the bytes that a kernel sees: in C order, and in the machine's byte order.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder as _};
use offramp_compiler::clc::types::{Encoding, Scalar};

use super::number;
use crate::input;

/// How an `.npz` archive starts.
const ZIP_MAGIC: &[u8] = b"PK";
/// The magic string, the version and the header's length, or the low half of that.
const PREAMBLE_BYTES: usize = 10;
/// Records within records. The header's parser takes four times as long for each level.
const DEEPEST_RECORD: usize = 6;

pub(super) struct Array {
    pub(super) dtype: DType,
    pub(super) shape: Vec<u64>,
    pub(super) bytes: Vec<u8>,
}

impl Array {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut bytes = input::read(path)?;
        ensure!(
            !bytes.starts_with(ZIP_MAGIC),
            "it is an archive\nhelp: unzip it, or save each array with `numpy.save`"
        );
        ensure!(
            record_depth(&bytes) <= DEEPEST_RECORD,
            "its records are nested more than {DEEPEST_RECORD} deep\n\
             help: save `array.view(f'V{{array.itemsize}}')`"
        );
        let mut data = &bytes[..];
        let header = NpyHeader::from_reader(&mut data)
            .context("it is not a .npy file, or has a header that cannot be read")?;
        ensure!(!header.uses_pickled_array(), "it holds Python objects, not numbers");
        let (mut dtype, shape) = (header.dtype(), header.shape().to_vec());
        let (found, wanted) = (data.len(), byte_len(&dtype, &shape)?);
        ensure!(found == wanted, "it has {found} bytes of data, but its header promises {wanted}");
        bytes.drain(..bytes.len() - found);

        let item = dtype.num_bytes().unwrap_or(0);
        ensure!(item > 0, "its elements have no size");
        let mut swapped = Vec::new();
        if !bytes.is_empty() {
            make_native(&mut dtype, 0, &mut swapped)?;
        }
        for element in bytes.chunks_exact_mut(item).filter(|_| !swapped.is_empty()) {
            swapped.iter().for_each(|number| element[number.clone()].reverse());
        }
        if header.order() == Order::Fortran {
            bytes = in_c_order(&bytes, item, &shape, header.strides());
        }
        Ok(Self { dtype, shape, bytes })
    }

    /// If `dtype` is itself an array, its axes come last.
    pub(super) fn zeros(mut dtype: DType, mut shape: Vec<u64>) -> Result<Self> {
        while let DType::Array(len, element) = dtype {
            shape.push(len);
            dtype = *element;
        }
        Ok(Self { bytes: vec![0; byte_len(&dtype, &shape)?], dtype, shape })
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        let header = npyz::WriteOptions::new_header_only().dtype(self.dtype.clone());
        let file = std::fs::File::create(path)?;
        let mut file = header.shape(&self.shape).writer(file).write_header_only()?;
        Ok(std::io::Write::write_all(&mut file, &self.bytes)?)
    }

    pub(super) fn item_bytes(&self) -> usize {
        self.dtype.num_bytes().unwrap_or(1)
    }

    /// The type of the numbers in it: for complex ones, that of their parts.
    pub(super) fn scalar(&self) -> Option<Scalar> {
        let DType::Plain(ty) = &self.dtype else { return None };
        scalar_of(ty)
    }
}

pub(super) fn scalar_of(ty: &TypeStr) -> Option<Scalar> {
    let encoding = match ty.type_char() {
        TypeChar::Int => Encoding::Signed,
        TypeChar::Uint | TypeChar::Bool => Encoding::Unsigned,
        TypeChar::Float | TypeChar::Complex => Encoding::Float,
        _ => return None,
    };
    let scalar = Scalar { encoding, size: number_bytes(ty).try_into().ok()? };
    scalar.name().map(|_| scalar)
}

/// What NumPy calls it.
pub(super) fn type_name(dtype: &DType) -> String {
    let bytes = dtype.num_bytes().unwrap_or(0);
    let DType::Plain(ty) = dtype else { return format!("records of {bytes} bytes") };
    match ty.type_char() {
        TypeChar::Bool => "bool".into(),
        TypeChar::Complex => format!("complex{}", 8 * bytes),
        _ => scalar_of(ty).map_or_else(|| ty.to_string(), number::numpy_name),
    }
}

/// One number, or a vector of them. One of three takes the room of four.
pub(super) fn dtype_of(scalar: Scalar, lanes: usize) -> Result<DType> {
    let (order, letter) = (Endianness::of_machine().to_str(), number::numpy_name(scalar).remove(0));
    let lane = DType::Plain(format!("{order}{letter}{}", scalar.size).parse()?);
    Ok(if lanes == 1 { lane } else { DType::Array(lanes.next_power_of_two() as u64, lane.into()) })
}

/// Bytes of no type.
pub(super) fn raw_dtype(bytes: usize) -> Result<DType> {
    Ok(DType::Plain(format!("|V{bytes}").parse()?))
}

/// How deep the lists of fields go in the header of `file`, which is one line.
fn record_depth(file: &[u8]) -> usize {
    let header = file.iter().skip(PREAMBLE_BYTES).take_while(|&&byte| byte != b'\n');
    let depths = header.scan(0, |depth: &mut usize, &byte| {
        *depth = (*depth + usize::from(byte == b'[')).saturating_sub(usize::from(byte == b']'));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn byte_len(dtype: &DType, shape: &[u64]) -> Result<usize> {
    let item = dtype.num_bytes().unwrap_or(usize::MAX) as u64;
    match shape.iter().try_fold(item, |bytes, &extent| bytes.checked_mul(extent)) {
        Some(bytes) if bytes <= input::MAX_BYTES => Ok(bytes as usize),
        _ => bail!("an array of {shape:?} is larger than the limit of {} bytes", input::MAX_BYTES),
    }
}

fn number_bytes(ty: &TypeStr) -> usize {
    let parts = if ty.type_char() == TypeChar::Complex { 2 } else { 1 };
    ty.num_bytes().unwrap_or(0) / parts
}

/// Gives `dtype`, which lies at `offset` of an element, the machine's byte order, and lists the
/// numbers that had the other.
fn make_native(
    dtype: &mut DType,
    offset: usize,
    swapped: &mut Vec<std::ops::Range<usize>>,
) -> Result<()> {
    let (size, native) = (dtype.num_bytes().unwrap_or(0), Endianness::of_machine());
    match dtype {
        DType::Plain(ty) if ![native, Endianness::Irrelevant].contains(&ty.endianness()) => {
            let width = number_bytes(ty).max(1);
            swapped
                .extend((offset..offset + size).step_by(width).map(|start| start..start + width));
            *ty = format!("{}{}", native.to_str(), &ty.to_string()[1..]).parse()?;
        }
        DType::Plain(_) => {}
        DType::Array(count, element) => {
            let mut first = Vec::new();
            make_native(element, offset, &mut first)?;
            for number in first {
                let starts = (0..*count as usize).map(|index| index * (size / *count as usize));
                swapped.extend(starts.map(|start| start + number.start..start + number.end));
            }
        }
        DType::Record(fields) => {
            let mut offset = offset;
            for field in fields {
                make_native(&mut field.dtype, offset, swapped)?;
                offset += field.dtype.num_bytes().unwrap_or(0);
            }
        }
    }
    Ok(())
}

/// Rearranges elements of `item` bytes, which lie `strides` elements apart along each axis.
fn in_c_order(bytes: &[u8], item: usize, shape: &[u64], strides: &[u64]) -> Vec<u8> {
    let place = |mut index: u64| {
        let mut place = 0;
        for (extent, stride) in shape.iter().zip(strides).rev() {
            place += index % extent * stride;
            index /= extent;
        }
        place as usize * item
    };
    let count = (bytes.len() / item) as u64;
    (0..count).flat_map(|index| &bytes[place(index)..][..item]).copied().collect()
}

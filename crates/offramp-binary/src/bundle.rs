//! Clang's offload bundle: a table of named byte ranges, perhaps compressed as a whole.

use std::borrow::Cow;

use crate::compression::{self, Method};
use crate::error::{Parsed, Within as _, flaw};
use crate::reader::{Budget, Reader, range};
use crate::{Error, Format, Image, Result};

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// The native images. Each says for itself what it runs on, so the entries' names serve only in
/// messages. The placeholder for the host, bitcode and SPIR-V are left out.
pub(crate) fn images(bytes: &[u8]) -> Result<Vec<Image<'_>>> {
    let images = if bytes.starts_with(COMPRESSED_MAGIC) {
        decompress(bytes)
            .and_then(|plain| Ok(read(&plain)?.into_iter().map(Image::into_owned).collect()))
    } else {
        read(bytes)
    };
    images.within(Format::OffloadBundle)
}

fn decompress(bytes: &[u8]) -> Parsed<Vec<u8>> {
    let mut header = Reader::new(bytes, "the header");
    let (_magic, version) = (header.u32()?, header.u16()?);
    let method = match header.u16()? {
        0 => Method::Zlib,
        1 => Method::Zstd,
        other => return Err(flaw!("compression method {other} is unknown")),
    };
    let (file_size, unpacked_size) = match version {
        1 => (bytes.len() as u64, header.u32()?.into()),
        2 => (header.u32()?.into(), header.u32()?.into()),
        3 => (header.u64()?, header.u64()?),
        _ => return Err(flaw!("its compressed form has version {version}; 1 to 3 are known")),
    };
    let _hash = header.u64()?;
    let packed = header.take(file_size.saturating_sub(header.position()))?;
    compression::unpack(method, packed, unpacked_size)
}

fn read(bytes: &[u8]) -> Parsed<Vec<Image<'_>>> {
    let mut table = Reader::new(bytes, "the table of entries");
    if table.take(MAGIC.len() as u64)? != MAGIC {
        return Err(flaw!("the compressed data is not a bundle"));
    }
    let mut budget = Budget::new(bytes.len(), "entries");
    let mut images = Vec::new();
    for _ in 0..table.u64()? {
        let (offset, size, name_size) = (table.u64()?, table.u64()?, table.u64()?);
        let name = format!("entry `{}`", table.take(name_size)?.escape_ascii());
        let entry = range(bytes, offset, size, &name)?;
        budget.spend(entry.len())?;
        match crate::read_image(Cow::Borrowed(entry)) {
            Ok(image) => images.push(image),
            Err(Error::Empty | Error::NotNative(_)) => {}
            Err(error) => return Err(flaw!("{name}: {error}")),
        }
    }
    Ok(images)
}

//! NVIDIA's fatbin: a header, then entries that each have a header and a payload.

use std::borrow::Cow;

use crate::compression::{self, Method};
use crate::error::{Flaw, Parsed, Within as _, flaw};
use crate::reader::{Reader, range};
use crate::target::{Scope, Sm};
use crate::{Format, Image, Result, Target};

pub(crate) const MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();
const VERSION: u16 = 1;

const KIND_PTX: u16 = 1;
const KIND_CUBIN: u16 = 2;

const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_EXACT_PROCESSOR: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;

/// One image, still packed.
pub(crate) struct Entry<'a> {
    pub(crate) format: Format,
    pub(crate) target: Target,
    payload: &'a [u8],
    /// The method, and the size once unpacked.
    compression: Option<(Method, u64)>,
}

/// The cubin and PTX entries. Those of other kinds, such as IR for link-time optimisation, are
/// checked to lie within the file and left out.
pub(crate) fn entries(bytes: &[u8]) -> Result<Vec<Entry<'_>>> {
    read_entries(bytes).within(Format::Fatbin)
}

fn read_entries(bytes: &[u8]) -> Parsed<Vec<Entry<'_>>> {
    let mut header = Reader::new(bytes, "the header");
    let (_magic, version) = (header.u32()?, header.u16()?);
    if version != VERSION {
        return Err(flaw!("its version is {version}, and only {VERSION} is known"));
    }
    let (header_size, size) = (header.u16()?, header.u64()?);
    let mut body = Reader::new(range(bytes, header_size.into(), size, "the content")?, "an entry");

    let mut entries = Vec::new();
    while !body.rest().is_empty() {
        entries.extend(read_entry(&mut body)?);
    }
    let unpacked_sizes = entries.iter().filter_map(|entry| Some(entry.compression?.1));
    compression::check_size(unpacked_sizes.fold(0, u64::saturating_add))?;
    Ok(entries)
}

fn read_entry<'a>(body: &mut Reader<'a>) -> Parsed<Option<Entry<'a>>> {
    let mut header = Reader::new(body.rest(), "an entry's header");
    let (kind, _version, header_size) = (header.u16()?, header.u16()?, header.u32()?);
    let (padded_size, packed_size) = (header.u64()?, header.u32()?);
    let (_options, _code_version, version) = (header.u32()?, header.u32()?, header.u32()?);
    let (_name, flags) = (header.u64()?, header.u64()?);
    let (_reserved, unpacked_size) = (header.u64()?, header.u64()?);
    if u64::from(header_size) < header.position() {
        return Err(flaw!("an entry's header claims only {header_size} bytes"));
    }
    body.take(header_size.into())?;
    let mut payload = body.take(padded_size)?;

    let format = match kind {
        KIND_PTX => Format::Ptx,
        KIND_CUBIN => Format::Cubin,
        _ => return Ok(None),
    };
    let method = match flags & (FLAG_LZ4 | FLAG_ZSTD) {
        0 => None,
        FLAG_LZ4 => Some(Method::Lz4Block),
        _ => Some(Method::Zstd),
    };
    if method.is_some() {
        payload = range(payload, 0, packed_size.into(), "a compressed entry")?;
    }
    let scope = match flags & (FLAG_EXACT_PROCESSOR | FLAG_FAMILY) {
        0 => Scope::Portable,
        FLAG_FAMILY => Scope::Family,
        _ => Scope::Exact,
    };
    let target = Sm { version, scope }.target();
    Ok(Some(Entry { format, target, payload, compression: method.map(|m| (m, unpacked_size)) }))
}

impl<'a> Entry<'a> {
    pub(crate) fn unpack(&self) -> Result<Image<'a>> {
        self.read()
            .map_err(|Flaw(reason)| flaw!("its {} for {}: {reason}", self.format, self.target.id()))
            .within(Format::Fatbin)
    }

    fn read(&self) -> Parsed<Image<'a>> {
        let bytes = match self.compression {
            Some((method, size)) => Cow::Owned(compression::unpack(method, self.payload, size)?),
            None => Cow::Borrowed(self.payload),
        };
        let image = crate::read_image(bytes).map_err(|error| flaw!("{error}"))?;
        if image.format != self.format {
            return Err(flaw!("found {} instead", image.format));
        }
        Ok(image)
    }
}

//! What these bytes are, what they run on and which kernels they hold.
//!
//! [`identify`] names a format, [`inspect`] describes everything in a file, and [`select`] picks and
//! unpacks the image that suits one [`Target`].
//!
//! # Design
//! - **Input is untrusted.** NVIDIA's and AMD's loaders take a pointer and no length, and the
//!   system's loader faults on a short file, so an [`Image`] is only made once every table, section
//!   and segment is known to lie within its bytes. Machine code itself is not checked.
//! - **Memory use follows the input.** A count or size in a header reserves nothing until the data
//!   behind it has been seen, and a file unpacks to at most [`MAX_UNPACKED_BYTES`].
//! - **No code runs, and no device is asked.** A target is a few strings, in LLVM's spelling.
//! - **Containers are opened here.** A backend only ever sees one plain image, and only the chosen
//!   entry of a fatbin is decompressed.
//!
//! ```
//! use offramp_binary::{Target, select};
//!
//! let ptx = b".version 8.0 .target sm_80 .address_size 64
//!             .visible .entry scale(.param .f32 factor, .param .u64 data) { ret; }";
//! let image = select(ptx, &Target::new("nvptx64", "sm_90", [""; 0]))?;
//! assert_eq!(image.kernels[0].params[1].offset, 8);
//!
//! let error = select(ptx, &Target::new("amdgcn", "gfx90a", ["xnack-"])).unwrap_err();
//! assert_eq!(error.to_string(), "PTX for sm_80; this device is AMD gfx90a:xnack-");
//! # Ok::<(), offramp_binary::Error>(())
//! ```

#![forbid(unsafe_code)]

mod amd;
mod bundle;
mod compression;
mod cubin;
mod elf;
mod error;
mod fatbin;
mod format;
mod host;
mod image;
mod msgpack;
mod ptx;
mod reader;
mod target;

use std::borrow::Cow;

pub use compression::MAX_UNPACKED_BYTES;
pub use error::{Error, Result};
pub use format::{Format, identify};
pub use image::{Binary, Hook, HookTable, Image, Kernel, Param, Variable};
pub use target::Target;

use error::Within as _;

/// Describes every image in a file. SPIR-V and LLVM bitcode are recognised but have no images.
///
/// # Errors
/// The file is empty, of no known format, truncated or damaged.
pub fn inspect(bytes: &[u8]) -> Result<Binary<'_>> {
    let format = format::recognise(bytes)?;
    let images = match format {
        Format::SpirV | Format::LlvmBitcode => Vec::new(),
        Format::Fatbin => {
            fatbin::entries(bytes)?.iter().map(fatbin::Entry::unpack).collect::<Result<_>>()?
        }
        Format::OffloadBundle => bundle::images(bytes)?,
        _ => vec![read_image(Cow::Borrowed(bytes))?],
    };
    Ok(Binary { format, images })
}

/// Picks the image that runs best on `device`, and unpacks it.
///
/// Machine code is preferred to PTX, and a closer processor to a more general one.
///
/// # Errors
/// Those of [`inspect`], or nothing in the file is native code for `device`.
pub fn select<'a>(bytes: &'a [u8], device: &Target) -> Result<Image<'a>> {
    let unsuitable = |cause| Error::Unsuitable { cause: Box::new(cause), device: device.clone() };
    let format = format::recognise(bytes).map_err(unsuitable)?;
    let images = match format {
        Format::SpirV | Format::LlvmBitcode => return Err(unsuitable(Error::NotNative(format))),
        Format::Fatbin => {
            let entries = fatbin::entries(bytes).map_err(unsuitable)?;
            let entry = best(format, entries, device, |entry| (entry.format, &entry.target))?;
            // The entry's header only makes a claim: the image has the last word, below.
            vec![entry.unpack().map_err(unsuitable)?]
        }
        _ => inspect(bytes).map_err(unsuitable)?.images,
    };
    let mut image = best(format, images, device, |image| (image.format, &image.target))?;
    if image.format == Format::Ptx {
        ptx::place_params(&mut image.kernels, device).within(Format::Ptx)?;
    }
    Ok(image)
}

/// The candidate that ranks highest on `device`; the first of equals.
fn best<T>(
    container: Format,
    mut candidates: Vec<T>,
    device: &Target,
    describe: impl Fn(&T) -> (Format, &Target),
) -> Result<T> {
    let ranked =
        candidates.iter().map(&describe).enumerate().filter_map(|(index, (format, target))| {
            Some((target.rank_on(device, format)?, std::cmp::Reverse(index)))
        });
    match ranked.max() {
        Some((_, index)) => Ok(candidates.swap_remove(index.0)),
        None => Err(Error::WrongTarget {
            format: container,
            found: candidates.iter().map(|candidate| describe(candidate).1.clone()).collect(),
            device: device.clone(),
        }),
    }
}

/// Checks and describes one plain image.
fn read_image(bytes: Cow<'_, [u8]>) -> Result<Image<'_>> {
    let format = format::recognise(&bytes)?;
    let contents = match format {
        Format::Ptx => {
            let text = ptx::clean(&bytes).within(format)?;
            let contents = ptx::read(&text).within(format)?;
            return Image::new(format, Cow::Owned(text), contents);
        }
        Format::Cubin => cubin::read(&bytes),
        Format::AmdCodeObject => amd::read(&bytes),
        Format::HostSharedObject | Format::HostObject => host::read(&bytes),
        Format::Fatbin | Format::OffloadBundle | Format::SpirV | Format::LlvmBitcode => {
            return Err(Error::NotNative(format));
        }
    };
    Image::new(format, bytes, contents.within(format)?)
}

//! Decompression that does not trust the declared size.

use std::io::Read as _;

use crate::error::{Parsed, flaw};

/// The most that the compressed parts of one file may unpack to: 1 GiB.
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;

/// Each byte of an LZ4 block stands for at most this many.
const LZ4_MAX_RATIO: usize = 255;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Method {
    Lz4Block,
    Zlib,
    Zstd,
}

pub(crate) fn check_size(declared: u64) -> Parsed<()> {
    if declared > MAX_UNPACKED_BYTES {
        return Err(flaw!("it unpacks to {declared} bytes; the limit is {MAX_UNPACKED_BYTES}"));
    }
    Ok(())
}

/// Unpacks `packed`, which must give exactly `declared` bytes.
pub(crate) fn unpack(method: Method, packed: &[u8], declared: u64) -> Parsed<Vec<u8>> {
    check_size(declared)?;
    let size = declared as usize;
    let unpacked = match method {
        Method::Lz4Block => {
            let room = size.min(packed.len().saturating_mul(LZ4_MAX_RATIO));
            lz4_flex::block::decompress(packed, room).map_err(|e| flaw!("bad LZ4 data: {e}"))?
        }
        Method::Zlib => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(packed, size)
            .map_err(|e| flaw!("bad zlib data: {e}"))?,
        Method::Zstd => zstd(packed, declared).map_err(|e| flaw!("bad zstd data: {e}"))?,
    };
    if unpacked.len() != size {
        return Err(flaw!("the compressed data does not unpack to the {size} bytes declared"));
    }
    Ok(unpacked)
}

/// Stops one byte past `declared`, which is enough to tell that the size is wrong.
fn zstd(packed: &[u8], declared: u64) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut unpacked = Vec::new();
    let decoder = ruzstd::decoding::StreamingDecoder::new(packed)?;
    decoder.take(declared + 1).read_to_end(&mut unpacked)?;
    Ok(unpacked)
}

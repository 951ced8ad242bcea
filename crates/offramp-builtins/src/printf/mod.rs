//! The buffer that a kernel's `printf` writes, and turning it into text.
//!
//! Before a launch the runtime writes a [`header`] at the start of a buffer in global memory.
//! Afterwards it reads back the [`used_bytes`] and gives them to [`decode`].
//!
//! # Layout
//! All is little-endian and aligned to 8 bytes. The header is two `u64`: the bytes that work-items
//! have asked for, which may be more than fit, and the size of the buffer. Both count the header.
//! A record follows for each call: its size as a `u64`, or 0 if it did not fit, then an item for
//! the format and one for each argument. An item is a kind (`u8`), the bytes in a lane (`u8`), two
//! unused bytes, the number of lanes (`u32`), and the lanes. A string is an item of characters, so
//! a record needs nothing else to be understood.

mod format;
mod number;
mod record;
mod spec;

pub(crate) use record::expand;

/// The size of the [`header`].
pub const HEADER_BYTES: usize = 2 * WORD;

/// The alignment of records and items, and the size of their headings.
const WORD: usize = 8;

/// What the lanes of an item are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Integer,
    Float,
    Text,
}

/// The format or one argument of a call.
#[derive(Clone, Copy, Debug)]
struct Item<'a> {
    kind: Kind,
    lane_bytes: usize,
    data: &'a [u8],
}

/// What a launch printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The text of each call, whole, in the order in which the calls claimed their room.
    pub text: Vec<u8>,
    /// Whether some output was lost, because the buffer was full or a kernel damaged it.
    pub truncated: bool,
}

/// The first bytes of an empty buffer of `buffer_bytes` bytes.
pub fn header(buffer_bytes: usize) -> [u8; HEADER_BYTES] {
    let words = [HEADER_BYTES, buffer_bytes - buffer_bytes % WORD];
    let mut header = [0; HEADER_BYTES];
    for (bytes, word) in header.chunks_exact_mut(WORD).zip(words) {
        bytes.copy_from_slice(&(word as u64).to_le_bytes());
    }
    header
}

/// How much of the buffer that starts with `header` is in use, the header included.
///
/// A kernel can write anything there, so hold the result to the buffer's real size.
pub fn used_bytes(header: &[u8]) -> usize {
    let word = |offset| read_word(header, offset).unwrap_or(0);
    word(0).min(word(WORD))
}

/// Formats the records in `buffer`, which holds at least the [`used_bytes`].
///
/// A conversion that is malformed, or whose argument is missing or of another kind, is printed as
/// it was written.
pub fn decode(buffer: &[u8]) -> Output {
    let mut text = Vec::new();
    let used = &buffer[..used_bytes(buffer).min(buffer.len())];
    let mut offset = HEADER_BYTES;
    while let Some((size, items)) = read_record(used, offset) {
        if let Some((format, args)) = items.split_first() {
            format::write(&mut text, format.data, args);
        }
        offset += size;
    }
    Output { text, truncated: read_word(buffer, 0) != Some(offset) }
}

fn read_word(bytes: &[u8], offset: usize) -> Option<usize> {
    usize::try_from(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?)).ok()
}

/// The size and items of the record at `offset`.
fn read_record(buffer: &[u8], offset: usize) -> Option<(usize, Vec<Item<'_>>)> {
    let size = read_word(buffer, offset)?;
    let mut rest = buffer.get(offset..)?.get(WORD..size)?;
    let mut items = Vec::new();
    while let Some((heading, after)) = rest.split_first_chunk::<WORD>() {
        let [kind, lane_bytes, _, _, lanes @ ..] = *heading;
        let kind = *[Kind::Integer, Kind::Float, Kind::Text].get(usize::from(kind))?;
        let lane_bytes = Some(usize::from(lane_bytes)).filter(|n| matches!(n, 1 | 2 | 4 | 8))?;
        let bytes = lane_bytes.checked_mul(u32::from_le_bytes(lanes) as usize)?;
        items.push(Item { kind, lane_bytes, data: after.get(..bytes)? });
        rest = after.get(bytes.next_multiple_of(WORD)..)?;
    }
    Some((size, items))
}

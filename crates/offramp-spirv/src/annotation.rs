//! A tool's own text in a finished module.
//!
//! The text travels as `OpString`s of the form `key:text`, which other consumers ignore.

use spirv::{MAGIC_NUMBER, Op};

use crate::Error;
use crate::error::{bail, ensure, error};

const WORD_BYTES: usize = size_of::<u32>();
const HEADER_BYTES: usize = 5 * WORD_BYTES;
/// Where the header says how many ids there are.
const BOUND_AT: usize = 3 * WORD_BYTES;
/// How much text goes in one string. SPIR-V promises room for 65,535 characters.
const PIECE_BYTES: usize = 60_000;
/// What comes before a module's strings.
const PREAMBLE: [Op; 7] = [
    Op::Capability,
    Op::Extension,
    Op::ExtInstImport,
    Op::MemoryModel,
    Op::EntryPoint,
    Op::ExecutionMode,
    Op::ExecutionModeId,
];

/// Adds `text`, which holds no NUL, to what [`write`](crate::write) gave.
///
/// # Errors
/// If `module` is something else.
pub fn add(module: &[u8], key: &str, mut text: &str) -> Result<Vec<u8>, Error> {
    let is_preamble = |op| PREAMBLE.iter().any(|&known| known as u16 == op);
    let preamble = instructions(module).take_while(|&(op, _)| is_preamble(op));
    let length: usize = preamble.map(|(_, bytes)| bytes.len()).sum();
    let Some(mut bound) = word(module, BOUND_AT).filter(|_| length > 0) else {
        bail!(Invalid, "the bytes are not little-endian SPIR-V")
    };
    ensure!(!key.contains('\0') && !text.contains('\0'), Unwritable, "a string holds a NUL");

    let (before, after) = module.split_at(HEADER_BYTES + length);
    let mut annotated = before.to_vec();
    while !text.is_empty() {
        let piece;
        (piece, text) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
        let mut string = format!("{key}:{piece}\0").into_bytes();
        string.resize(string.len().next_multiple_of(WORD_BYTES), 0);
        let words = u16::try_from(2 + string.len() / WORD_BYTES);
        let words = words.map_err(|_| error!(Unwritable, "a key of {} bytes", key.len()))?;
        annotated.extend((u32::from(words) << u16::BITS | Op::String as u32).to_le_bytes());
        annotated.extend(bound.to_le_bytes());
        annotated.extend(string);
        bound = bound.saturating_add(1);
    }
    annotated.extend(after);
    annotated[BOUND_AT..][..WORD_BYTES].copy_from_slice(&bound.to_le_bytes());
    Ok(annotated)
}

/// The text that was [added](add) under `key`, if any.
pub fn find(module: &[u8], key: &str) -> Option<String> {
    let strings = instructions(module).filter(|&(op, _)| op == Op::String as u16);
    let pieces = strings.filter_map(|(_, bytes)| {
        let string = std::ffi::CStr::from_bytes_until_nul(bytes.get(2 * WORD_BYTES..)?).ok()?;
        string.to_str().ok()?.strip_prefix(key)?.strip_prefix(':')
    });
    Some(pieces.collect::<String>()).filter(|text| !text.is_empty())
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes)
}

/// The opcode and the bytes of each instruction, up to the first that is malformed.
fn instructions(module: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    let body = module.get(HEADER_BYTES..).filter(|_| word(module, 0) == Some(MAGIC_NUMBER));
    let mut rest = body.unwrap_or_default();
    std::iter::from_fn(move || {
        let first = word(rest, 0)?;
        let length = (first >> u16::BITS) as usize * WORD_BYTES;
        Some((first as u16, rest.split_off(..length).filter(|bytes| !bytes.is_empty())?))
    })
}

#[cfg(test)]
mod tests {
    use offramp_ir::Module;

    use super::{PIECE_BYTES, add, find};

    #[test]
    fn long_text_comes_back_whole_and_the_module_still_reads() {
        let module = crate::write(&Module::default()).unwrap();
        let text = "é:".repeat(PIECE_BYTES);
        let annotated = add(&module, "key", &text).unwrap();
        assert_eq!(find(&annotated, "key"), Some(text));
        assert_eq!(find(&annotated, "ke"), None);
        crate::read(&annotated).unwrap();
        assert!(add(b"text", "key", "text").is_err());
    }
}

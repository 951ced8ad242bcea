//! Bytes to words, words to instructions, instructions to operands. Every read is bounds-checked.

use spirv::{MAGIC_NUMBER, Op};

use crate::error::{Result, bail, ensure, error};
use crate::limits;

/// The number by which a module names a type, value, block or function.
pub(super) type Id = u32;

const HEADER_WORDS: usize = 5;
const WORD_BYTES: usize = size_of::<u32>();
const NEWEST_MINOR_VERSION: u8 = 4;

/// The words of a module whose header is good, in this machine's byte order.
pub(super) struct Words(Vec<u32>);

impl Words {
    pub(super) fn new(bytes: &[u8]) -> Result<Self> {
        let (size, limit) = (bytes.len(), limits::MODULE_BYTES);
        ensure!(size <= limit, TooLarge, "the module has {size} bytes, and the limit is {limit}");
        let (chunks, rest) = bytes.as_chunks::<WORD_BYTES>();
        let decode = match chunks.first() {
            Some(&magic) if magic == MAGIC_NUMBER.to_le_bytes() => u32::from_le_bytes,
            Some(&magic) if magic == MAGIC_NUMBER.to_be_bytes() => u32::from_be_bytes,
            _ => {
                bail!(Invalid, "the bytes do not start with the magic number {MAGIC_NUMBER:#010x}")
            }
        };
        ensure!(
            rest.is_empty() && chunks.len() >= HEADER_WORDS,
            Invalid,
            "{size} bytes are not a header followed by whole words; was the file cut short?"
        );
        let [_, major, minor, _] = decode(chunks[1]).to_be_bytes();
        ensure!(
            major == 1 && minor <= NEWEST_MINOR_VERSION,
            Unsupported,
            "the module is version {major}.{minor}, and offramp reads 1.0 to 1.{NEWEST_MINOR_VERSION}"
        );
        Ok(Self(chunks.iter().map(|&chunk| decode(chunk)).collect()))
    }

    /// The number that Khronos has registered for the tool that wrote the module.
    pub(super) fn generator(&self) -> u32 {
        self.0[2] >> 16
    }

    /// That tool's own number for its version.
    pub(super) fn generator_version(&self) -> u16 {
        self.0[2] as u16
    }

    /// Cuts the words after the header into instructions.
    pub(super) fn instructions(&self) -> Result<Vec<Instruction<'_>>> {
        let mut instructions = Vec::new();
        let mut at = HEADER_WORDS;
        while let Some(&first) = self.0.get(at) {
            let (length, opcode) = ((first >> 16) as usize, first & 0xffff);
            let op = Op::from_u32(opcode)
                .ok_or_else(|| error!(Invalid, "unknown opcode {opcode} at word {at}"))?;
            let word = at as u32;
            let Some(operands) = self.0.get(at + 1..at + length) else {
                let left = self.0.len() - at;
                let error = error!(Invalid, "a length of {length} words, where 1 to {left} fit");
                return Err(error.at(op, word));
            };
            instructions.push(Instruction { op, word, operands });
            at += length;
        }
        Ok(instructions)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Instruction<'w> {
    pub(super) op: Op,
    word: u32,
    operands: &'w [u32],
}

impl<'w> Instruction<'w> {
    /// Runs `read` on the operands, and makes any error name this instruction.
    pub(super) fn read<T>(self, read: impl FnOnce(&mut Operands<'w>) -> Result<T>) -> Result<T> {
        read(&mut Operands(self.operands)).map_err(|error| error.at(self.op, self.word))
    }
}

/// The operands not yet read. Surplus ones are ignored, since clang writes some.
#[derive(Clone, Copy, Default)]
pub(super) struct Operands<'w>(&'w [u32]);

impl<'w> Operands<'w> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn optional(&mut self) -> Option<u32> {
        self.0.split_off_first().copied()
    }

    pub(super) fn word(&mut self) -> Result<u32> {
        self.optional().ok_or_else(|| error!(Invalid, "an operand is missing"))
    }

    pub(super) fn words<const N: usize>(&mut self) -> Result<[u32; N]> {
        let mut words = [0; N];
        for word in &mut words {
            *word = self.word()?;
        }
        Ok(words)
    }

    pub(super) fn rest(&mut self) -> &'w [u32] {
        std::mem::take(&mut self.0)
    }

    /// Reads a number of `bits` bits, which takes one word or two.
    pub(super) fn literal(&mut self, bits: u32) -> Result<u64> {
        let low = u64::from(self.word()?);
        let high = if bits > u32::BITS { u64::from(self.word()?) } else { 0 };
        Ok((high << u32::BITS | low) & low_bits(bits))
    }

    /// Reads a member of one of SPIR-V's enumerations, given its `from_u32`.
    pub(super) fn enumerant<T>(&mut self, from_u32: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word()?;
        from_u32(word).ok_or_else(|| {
            let name = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
            error!(Invalid, "{word} is not a known {name}")
        })
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        while let Some(word) = self.optional() {
            for byte in word.to_le_bytes() {
                if byte == 0 {
                    return Ok(String::from_utf8_lossy(&bytes).into_owned());
                }
                bytes.push(byte);
            }
        }
        bail!(Invalid, "a string has no terminating zero")
    }
}

/// A mask of the lowest `bits` bits, for 1 to 64.
pub(super) fn low_bits(bits: u32) -> u64 {
    u64::MAX >> (u64::BITS - bits)
}

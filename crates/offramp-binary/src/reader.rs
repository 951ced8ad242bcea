//! Checked reads of little-endian data.

use crate::error::{Parsed, flaw};

/// The `size` bytes at `offset`, or a flaw that names `what` they are.
pub(crate) fn range<'a>(bytes: &'a [u8], offset: u64, size: u64, what: &str) -> Parsed<&'a [u8]> {
    let get = || bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?);
    get().ok_or_else(|| {
        let len = bytes.len();
        flaw!("truncated: {what} needs {size} bytes at offset {offset}, but there are {len} in all")
    })
}

/// A position in some bytes.
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
    what: &'static str,
}

impl<'a> Reader<'a> {
    /// Starts at the beginning. `what` names the data in messages.
    pub(crate) fn new(bytes: &'a [u8], what: &'static str) -> Self {
        Self { bytes, position: 0, what }
    }

    pub(crate) fn position(&self) -> u64 {
        self.position as u64
    }

    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    pub(crate) fn take(&mut self, size: u64) -> Parsed<&'a [u8]> {
        let taken = range(self.bytes, self.position(), size, self.what)?;
        self.position += taken.len();
        Ok(taken)
    }

    fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N as u64)?);
        Ok(array)
    }

    pub(crate) fn u8(&mut self) -> Parsed<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub(crate) fn u16(&mut self) -> Parsed<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub(crate) fn u32(&mut self) -> Parsed<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub(crate) fn u64(&mut self) -> Parsed<u64> {
        self.array().map(u64::from_le_bytes)
    }
}

/// A cap on the bytes that a table's entries refer to, taken together.
///
/// Without one, a small file whose entries all point at the same data would take quadratic time
/// and memory.
pub(crate) struct Budget {
    left: u64,
    what: &'static str,
}

impl Budget {
    pub(crate) fn new(bytes: usize, what: &'static str) -> Self {
        Self { left: bytes as u64, what }
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Parsed<()> {
        let left = self.left.checked_sub(bytes as u64);
        self.left = left.ok_or_else(|| flaw!("its {} overlap", self.what))?;
        Ok(())
    }
}

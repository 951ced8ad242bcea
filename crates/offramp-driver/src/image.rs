//! Native code as drivers want it in memory.

/// A copy that is aligned for its headers and followed by a zero byte.
pub(crate) struct Image {
    words: Vec<u128>,
    len: usize,
}

impl Image {
    pub(crate) fn new(code: &[u8]) -> Self {
        let mut words = vec![0_u128; code.len() / size_of::<u128>() + 1];
        // SAFETY: `words` is a fresh allocation that is longer than `code`.
        unsafe { code.as_ptr().copy_to_nonoverlapping(words.as_mut_ptr().cast(), code.len()) };
        Self { words, len: code.len() }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: `words` holds more than `len` initialised bytes.
        unsafe { std::slice::from_raw_parts(self.words.as_ptr().cast(), self.len) }
    }
}

//! Copies and fills.

use std::ops::Range;
use std::{ptr, slice};

use offramp_core::{Address, Rect};

use super::pointer;
use crate::arch;

/// About what one thread moves in the time that it takes another to join in.
const PIECE_BYTES: usize = 64 << 10;
/// A fill repeats a block of about this size, which stays in the first-level cache.
const FILL_BLOCK_BYTES: usize = 16 << 10;
/// Shorter runs than this do not repay the fence that ends a streaming copy.
const SHORTEST_STREAM: usize = 4 << 10;

/// Whether a transfer that touches `bytes` goes round the cache, from which it would only evict
/// its own start.
fn bypasses_cache(bytes: usize, cache_size: usize) -> bool {
    arch::HAS_STREAMING_COPY && bytes > cache_size
}

/// The bytes that `pieces` cover, of `len` in all.
fn span(pieces: Range<u64>, piece_bytes: usize, len: usize) -> Range<usize> {
    pieces.start as usize * piece_bytes..len.min(pieces.end as usize * piece_bytes)
}

/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
unsafe fn copy(src: *const u8, dst: *mut u8, len: usize, streaming: bool) {
    // SAFETY: both have the caller's contract.
    unsafe {
        if streaming && len >= SHORTEST_STREAM {
            arch::copy_streaming(src, dst, len);
        } else {
            ptr::copy_nonoverlapping(src, dst, len);
        }
    }
}

/// A copy of rows. Pieces are cut from the rows laid end to end, whatever their shape.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Copy {
    dst: Rect,
    src: Rect,
    width: usize,
    len: usize,
    streaming: bool,
}

impl Copy {
    pub(super) fn flat(dst: Address, src: Address, len: usize, cache_size: usize) -> Self {
        let row = |address| Rect { address, pitch: len };
        Self::rect(row(dst), row(src), len, 1, cache_size)
    }

    pub(super) fn rect(dst: Rect, src: Rect, width: usize, rows: usize, cache_size: usize) -> Self {
        let len = width * rows;
        let contiguous = dst.pitch == width && src.pitch == width;
        let width = if contiguous { len } else { width };
        Self { dst, src, width, len, streaming: bypasses_cache(2 * len, cache_size) }
    }

    pub(super) fn pieces(&self) -> u64 {
        self.len.div_ceil(PIECE_BYTES) as u64
    }

    /// # Safety
    /// Both sides are valid and disjoint, and nothing else touches these pieces.
    pub(super) unsafe fn run(&self, pieces: Range<u64>) {
        let bytes = span(pieces, PIECE_BYTES, self.len);
        let (mut row, mut column) = (bytes.start / self.width, bytes.start % self.width);
        let mut left = bytes.len();
        while left != 0 {
            let run = left.min(self.width - column);
            let start = |side: Rect| pointer(side.address).wrapping_add(row * side.pitch + column);
            // SAFETY: the run lies within one row of each side.
            unsafe { copy(start(self.src), start(self.dst), run, self.streaming) };
            left -= run;
            row += 1;
            column = 0;
        }
    }
}

/// A fill. Every piece is a whole number of patterns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fill {
    dst: Address,
    pattern_bytes: usize,
    len: usize,
    streaming: bool,
}

impl Fill {
    pub(super) fn new(dst: Address, pattern_bytes: usize, len: usize, cache_size: usize) -> Self {
        Self { dst, pattern_bytes, len, streaming: bypasses_cache(len, cache_size) }
    }

    fn piece_bytes(&self) -> usize {
        PIECE_BYTES.next_multiple_of(self.pattern_bytes)
    }

    pub(super) fn pieces(&self) -> u64 {
        self.len.div_ceil(self.piece_bytes()) as u64
    }

    /// # Safety
    /// The destination and `pattern` are valid, and nothing else touches these pieces.
    pub(super) unsafe fn run(&self, pattern: *const u8, pieces: Range<u64>) {
        let bytes = span(pieces, self.piece_bytes(), self.len);
        let (dst, len) = (pointer(self.dst).wrapping_add(bytes.start), bytes.len());
        // SAFETY: the caller vouches for the pattern.
        let pattern = unsafe { slice::from_raw_parts(pattern, self.pattern_bytes) };
        if !self.streaming && pattern.iter().all(|&byte| byte == pattern[0]) {
            // SAFETY: these are the bytes of our pieces.
            return unsafe { dst.write_bytes(pattern[0], len) };
        }
        // SAFETY: a piece holds at least one pattern.
        unsafe { ptr::copy_nonoverlapping(pattern.as_ptr(), dst, pattern.len()) };
        // The filled start doubles until it is a block, and is then repeated.
        let mut block = pattern.len();
        let mut filled = block;
        while filled < len {
            let run = block.min(len - filled);
            let grows = block < FILL_BLOCK_BYTES;
            // SAFETY: `run <= block <= filled` keeps the ranges apart, and both within `len`.
            unsafe { copy(dst, dst.add(filled), run, self.streaming && !grows) };
            filled += run;
            if grows {
                block = filled;
            }
        }
    }
}

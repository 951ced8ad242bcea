//! A copy that writes past the caches, for bytes that this core will not read again.

/// Copies `len` bytes without first reading the destination's lines, which saves a third of the
/// memory traffic of a large copy.
///
/// # Safety
/// As [`std::ptr::copy_nonoverlapping`].
#[cfg(target_arch = "x86_64")]
pub(super) unsafe fn copy(dst: *mut u8, src: *const u8, len: usize) {
    use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    const LINE: usize = 64;
    const VECTOR: usize = size_of::<__m128i>();
    let head = dst.align_offset(LINE).min(len);
    let tail = len - (len - head) % LINE;
    // SAFETY: all three parts lie inside the caller's ranges, the streaming stores are aligned, SSE2
    // is part of x86-64, and the fence orders those stores before anything else touches the bytes.
    unsafe {
        std::ptr::copy_nonoverlapping(src, dst, head);
        for line in (head..tail).step_by(LINE) {
            let offsets: [usize; LINE / VECTOR] = std::array::from_fn(|n| line + n * VECTOR);
            let vectors = offsets.map(|offset| _mm_loadu_si128(src.add(offset).cast()));
            for (offset, vector) in offsets.into_iter().zip(vectors) {
                _mm_stream_si128(dst.add(offset).cast(), vector);
            }
        }
        _mm_sfence();
        std::ptr::copy_nonoverlapping(src.add(tail), dst.add(tail), len - tail);
    }
}

/// Copies `len` bytes.
///
/// # Safety
/// As [`std::ptr::copy_nonoverlapping`].
#[cfg(not(target_arch = "x86_64"))]
pub(super) unsafe fn copy(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: the contracts are the same.
    unsafe { std::ptr::copy_nonoverlapping(src, dst, len) };
}

#[cfg(test)]
mod tests {
    #[test]
    fn copies_exactly_the_range_at_every_alignment() {
        let src: Vec<u8> = (1..=255).cycle().take(400).collect();
        for start in 0..65 {
            for len in [0, 1, 63, 64, 65, 129, 300] {
                let mut dst = vec![0u8; 400];
                // SAFETY: both ranges are inside their vectors.
                unsafe { super::copy(dst[start..].as_mut_ptr(), src[3..].as_ptr(), len) };
                let mut expected = vec![0u8; 400];
                expected[start..start + len].copy_from_slice(&src[3..3 + len]);
                assert_eq!(dst, expected);
            }
        }
    }
}

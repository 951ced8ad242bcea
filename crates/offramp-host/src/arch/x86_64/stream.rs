//! Copies that bypass the cache.

use std::arch::asm;
use std::ptr;

const LINE: usize = 64;
/// The processor's own prefetching stops at the end of a page, so the next is asked for.
const PREFETCH_AHEAD: usize = 4096;

/// Copies `len` bytes without first reading the destination into the cache, which saves a third
/// of the memory traffic. The stores are visible to other threads as ordinary ones would be.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
pub(crate) unsafe fn copy_streaming(src: *const u8, dst: *mut u8, len: usize) {
    let head = dst.align_offset(LINE).min(len);
    let body = (len - head) / LINE * LINE;
    let done = head + body;
    // SAFETY: the three parts tile the caller's ranges; the middle one is whole aligned lines.
    unsafe {
        ptr::copy_nonoverlapping(src, dst, head);
        if body != 0 {
            copy_lines(src.add(head), dst.add(head), body);
        }
        ptr::copy_nonoverlapping(src.add(done), dst.add(done), len - done);
    }
}

/// # Safety
/// The ranges are valid and disjoint; `dst` and `len` are non-zero multiples of [`LINE`].
unsafe fn copy_lines(src: *const u8, dst: *mut u8, len: usize) {
    // SAFETY: the loop stays within the two ranges but for its prefetch, which never faults. It
    // uses only SSE2, and ends with the fence that non-temporal stores need.
    unsafe {
        asm!(
            "2:",
            "prefetcht1 [{src} + {at} + {ahead}]",
            "movdqu {a}, [{src} + {at}]",
            "movdqu {b}, [{src} + {at} + 16]",
            "movdqu {c}, [{src} + {at} + 32]",
            "movdqu {d}, [{src} + {at} + 48]",
            "movntdq [{dst} + {at}], {a}",
            "movntdq [{dst} + {at} + 16], {b}",
            "movntdq [{dst} + {at} + 32], {c}",
            "movntdq [{dst} + {at} + 48], {d}",
            "add {at}, 64",
            "cmp {at}, {len}",
            "jb 2b",
            "sfence",
            src = in(reg) src,
            dst = in(reg) dst,
            len = in(reg) len,
            at = inout(reg) 0usize => _,
            ahead = const PREFETCH_AHEAD,
            a = out(xmm_reg) _,
            b = out(xmm_reg) _,
            c = out(xmm_reg) _,
            d = out(xmm_reg) _,
            options(nostack),
        );
    }
}

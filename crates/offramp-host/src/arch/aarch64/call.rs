//! Calls new code on another stack, in the default floating-point environment.
//!
//! Instruction fetches need not see stores. So the thread that writes code cleans the caches of all
//! cores, and each thread that runs it first discards what its own core has fetched ahead.

use std::arch::naked_asm;
use std::ffi::c_void;

unsafe extern "C" {
    /// From the compiler's runtime library, which the standard library links.
    fn __clear_cache(start: *const u8, end: *const u8);
}

/// Makes `code`, which was just written, ready to run through [`call_on_stack`].
pub(crate) fn publish_code(code: &[u8]) {
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped, and maintaining caches changes none of its bytes.
    unsafe { __clear_cache(range.start, range.end) }
}

/// Calls `function(data)` on the stack that ends at `top`, then restores the caller's
/// floating-point modes and exception flags. An FPCR of zero rounds to nearest, keeps subnormals
/// and traps nothing. Writing it is slow, so that is skipped when nothing would change.
///
/// # Safety
/// `top` is the 16-byte-aligned end of a stack that nothing else uses, and the call is sound.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_on_stack(
    data: *mut c_void,
    function: unsafe extern "C" fn(*mut c_void),
    top: *mut u8,
) {
    // The frame record at x29 is followed by the caller's FPCR and FPSR.
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-32]!",
        ".cfi_def_cfa_offset 32",
        ".cfi_offset x29, -32",
        ".cfi_offset x30, -24",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "mrs x9, fpcr",
        "mrs x10, fpsr",
        "stp x9, x10, [x29, #16]",
        "cbz x9, 2f",
        "msr fpcr, xzr",
        "2:",
        "isb",
        "mov sp, x2",
        "blr x1",
        "mov sp, x29",
        "ldp x9, x10, [x29, #16]",
        "mrs x11, fpcr",
        "cmp x9, x11",
        "b.eq 3f",
        "msr fpcr, x9",
        "3:",
        "msr fpsr, x10",
        "ldp x29, x30, [sp], #32",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

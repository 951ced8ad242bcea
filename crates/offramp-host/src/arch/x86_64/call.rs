//! Calls a function on another stack, in the default floating-point environment.

use std::arch::naked_asm;
use std::ffi::c_void;

/// Round to nearest, keep subnormals, mask every exception.
const DEFAULT_MXCSR: u32 = 0x1f80;
/// The bits of MXCSR that are not sticky exception flags.
const MXCSR_CONTROL: u32 = 0xffc0;
/// Round to nearest, extended precision, mask every exception.
const DEFAULT_X87_CONTROL: u16 = 0x037f;

/// Calls `function(data)` on the stack that ends at `top`, then restores the caller's
/// floating-point modes and SSE exception flags. Loading MXCSR is slow, so it is skipped when
/// nothing would change.
///
/// # Safety
/// `top` is the 16-byte-aligned end of a stack that nothing else uses, and the call is sound.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_on_stack(
    data: *mut c_void,
    function: unsafe extern "C" fn(*mut c_void),
    top: *mut u8,
) {
    // The frame is [rbp-4] the caller's MXCSR, [rbp-8] its x87 control word, [rbp-12] a temporary.
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, 16",
        "stmxcsr [rbp - 4]",
        "fnstcw [rbp - 8]",
        "mov eax, [rbp - 4]",
        "and eax, {control}",
        "cmp eax, {mxcsr}",
        "je 2f",
        "mov dword ptr [rbp - 12], {mxcsr}",
        "ldmxcsr [rbp - 12]",
        "2:",
        "mov word ptr [rbp - 12], {x87}",
        "fldcw [rbp - 12]",
        "mov rsp, rdx",
        "call rsi",
        "lea rsp, [rbp - 16]",
        "fldcw [rbp - 8]",
        "stmxcsr [rbp - 12]",
        "mov eax, [rbp - 12]",
        "cmp eax, [rbp - 4]",
        "je 3f",
        "ldmxcsr [rbp - 4]",
        "3:",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        control = const MXCSR_CONTROL,
        mxcsr = const DEFAULT_MXCSR,
        x87 = const DEFAULT_X87_CONTROL,
    )
}

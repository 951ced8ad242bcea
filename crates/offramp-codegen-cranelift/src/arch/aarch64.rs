//! AArch64, with NEON.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use cranelift_codegen::isa::TargetIsa;
use object::{Architecture, elf};

pub(crate) const ARCHITECTURE: Architecture = Architecture::Aarch64;
/// The name of a processor that has no optional feature.
pub(crate) const BASELINE: &str = "armv8-a";
pub(crate) const VECTOR_REGISTERS: u32 = 32;

/// Code imports nothing here, and finds its constants through the global offset table.
pub(crate) fn relocation_type(kind: Reloc) -> Option<elf::RelocationType> {
    Some(match kind {
        Reloc::Aarch64AdrGotPage21 => elf::R_AARCH64_ADR_GOT_PAGE,
        Reloc::Aarch64Ld64GotLo12Nc => elf::R_AARCH64_LD64_GOT_LO12_NC,
        _ => return None,
    })
}

/// Whether `shuffle` and `swizzle` need no library.
pub(crate) fn has_byte_shuffle(_: &dyn TargetIsa) -> bool {
    true
}

/// Whether `fcmp` takes vectors with this condition. If not, it takes the opposite one.
pub(crate) fn compares_vectors_by(condition: FloatCC) -> bool {
    !matches!(
        condition,
        FloatCC::UnorderedOrLessThan
            | FloatCC::UnorderedOrLessThanOrEqual
            | FloatCC::UnorderedOrGreaterThan
            | FloatCC::UnorderedOrGreaterThanOrEqual
    )
}

/// Converts a vector of `f32` to signed integers. A lane that is out of range gives anything.
pub(crate) fn truncate_floats<'a>(ins: impl InstBuilder<'a>, ty: Type, x: Value) -> Value {
    ins.fcvt_to_sint_sat(ty, x)
}

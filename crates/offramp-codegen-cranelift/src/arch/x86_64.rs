//! x86-64, with SSE2 or later.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use cranelift_codegen::isa::TargetIsa;
use object::{Architecture, elf};

pub(crate) const ARCHITECTURE: Architecture = Architecture::X86_64;
/// The name of a processor that has no optional feature.
pub(crate) const BASELINE: &str = "x86-64";
pub(crate) const VECTOR_REGISTERS: u32 = 16;

pub(crate) fn relocation_type(kind: Reloc) -> Option<elf::RelocationType> {
    Some(match kind {
        Reloc::Abs8 => elf::R_X86_64_64,
        Reloc::X86PCRel4 | Reloc::X86CallPCRel4 => elf::R_X86_64_PC32,
        Reloc::X86CallPLTRel4 => elf::R_X86_64_PLT32,
        Reloc::X86GOTPCRel4 => elf::R_X86_64_GOTPCREL,
        _ => return None,
    })
}

/// Whether `shuffle` and `swizzle` need no library. The default processor of some virtual machines
/// has no byte shuffle.
pub(crate) fn has_byte_shuffle(isa: &dyn TargetIsa) -> bool {
    isa.has_x86_pshufb_lowering()
}

/// Whether `fcmp` takes vectors with this condition. If not, it takes the opposite one.
pub(crate) fn compares_vectors_by(_: FloatCC) -> bool {
    true
}

/// Converts a vector of `f32` to signed integers. A lane that is out of range gives anything.
pub(crate) fn truncate_floats<'a>(ins: impl InstBuilder<'a>, ty: Type, x: Value) -> Value {
    ins.x86_cvtt2dq(ty, x)
}

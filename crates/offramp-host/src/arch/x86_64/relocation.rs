//! The relocations of position-independent code in the small code model.

use object::elf;

use crate::arch::relocation::{RelocationInputs, STUB_BYTES, start_of, stub_of, unsupported};

/// Code that jumps to `target` from anywhere: `jmp [rip + 2]; ud2`, then the address.
pub(crate) fn stub(target: u64) -> [u8; STUB_BYTES] {
    stub_of([0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b], target)
}

/// Applies one relocation to the start of `field`, which runs to the end of its section.
pub(crate) fn relocate(
    kind: elf::RelocationType,
    inputs: RelocationInputs,
    field: &mut [u8],
) -> Result<(), String> {
    match kind {
        elf::R_X86_64_NONE => {}
        elf::R_X86_64_64 => *start_of(field)? = inputs.absolute(inputs.symbol).to_le_bytes(),
        elf::R_X86_64_PC64 => *start_of(field)? = inputs.relative(inputs.symbol).to_le_bytes(),
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => {
            *start_of(field)? = inputs.near(inputs.callee)?
        }
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            *start_of(field)? = inputs.near(inputs.slot)?;
        }
        _ => return Err(unsupported(kind)),
    }
    Ok(())
}

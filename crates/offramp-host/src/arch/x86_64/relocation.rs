//! The relocations of position-independent code in the small code model.

use object::elf;

use crate::arch::RelocationInputs;

/// The `e_machine` of code that runs here.
pub(crate) const ELF_MACHINE: elf::Machine = elf::EM_X86_64;

/// The size of a [`stub`].
pub(crate) const STUB_BYTES: usize = 16;

/// Code that jumps to `target` from anywhere: `jmp [rip + 2]; ud2`, then the address.
pub(crate) fn stub(target: u64) -> [u8; STUB_BYTES] {
    let mut code = [0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b, 0, 0, 0, 0, 0, 0, 0, 0];
    code[8..].copy_from_slice(&target.to_le_bytes());
    code
}

/// Applies one relocation to the start of `field`, which runs to the end of its section.
pub(crate) fn relocate(
    kind: elf::RelocationType,
    inputs: RelocationInputs,
    field: &mut [u8],
) -> Result<(), String> {
    let absolute = |target: u64| target.wrapping_add_signed(inputs.addend);
    let relative = |target: u64| absolute(target).wrapping_sub(inputs.place) as i64;
    let near = |target: u64| {
        let distance = i32::try_from(relative(target));
        distance.map(i32::to_le_bytes).map_err(|_| "a 32-bit relocation does not reach its symbol")
    };
    match kind {
        elf::R_X86_64_NONE => Ok(()),
        elf::R_X86_64_64 => store(field, &absolute(inputs.symbol).to_le_bytes()),
        elf::R_X86_64_PC64 => store(field, &relative(inputs.symbol).to_le_bytes()),
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => store(field, &near(inputs.callee)?),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            store(field, &near(inputs.slot)?)
        }
        _ => Err(format!("relocation type {kind} is not supported; compile with -fPIC")),
    }
}

fn store(field: &mut [u8], value: &[u8]) -> Result<(), String> {
    let field = field.get_mut(..value.len()).ok_or("a relocation runs past its section")?;
    field.copy_from_slice(value);
    Ok(())
}

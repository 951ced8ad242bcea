//! The relocations of position-independent code in the small code model, as Arm's ELF supplement,
//! AAELF64, defines them.

use object::elf;

use crate::arch::relocation::{RelocationInputs, STUB_BYTES, start_of, stub_of, unsupported};

/// What `adrp` counts in, whatever the size of the system's pages.
const PAGE_BYTES: u64 = 4096;
const INSTRUCTION_BYTES: u64 = 4;

/// Some bits of an instruction.
#[derive(Clone, Copy)]
struct Bits {
    lowest: u32,
    count: u32,
}

/// The distance of `b` and `bl`, in instructions.
const BRANCH: Bits = Bits { lowest: 0, count: 26 };
/// The operand of `add`, and the offset of a load or store in units of its size.
const OFFSET: Bits = Bits { lowest: 10, count: 12 };
/// The distance of `adrp`, in pages, or of `adr`, in bytes, comes in two pieces.
const DISTANCE_LOW: Bits = Bits { lowest: 29, count: 2 };
const DISTANCE_HIGH: Bits = Bits { lowest: 5, count: 19 };
const DISTANCE_BITS: u32 = DISTANCE_LOW.count + DISTANCE_HIGH.count;
/// Set in `adrp`, and clear in `adr`.
const COUNTS_PAGES: Bits = Bits { lowest: 31, count: 1 };

type Patched = Result<u32, &'static str>;

impl Bits {
    /// `instruction`, with the low bits of `value` here.
    fn set(self, instruction: u32, value: i64) -> u32 {
        let mask = ((1 << self.count) - 1) << self.lowest;
        instruction & !mask | (value as u32) << self.lowest & mask
    }
}

/// Code that jumps to `target` from anywhere, through the register that AAPCS64 leaves to linkers.
pub(crate) fn stub(target: u64) -> [u8; STUB_BYTES] {
    const LDR_X16_FROM_8_AHEAD: u64 = 0x5800_0050;
    const BR_X16: u64 = 0xd61f_0200;
    stub_of((BR_X16 << u32::BITS | LDR_X16_FROM_8_AHEAD).to_le_bytes(), target)
}

/// Applies one relocation to the start of `field`, which runs to the end of its section.
pub(crate) fn relocate(
    kind: elf::RelocationType,
    inputs: RelocationInputs,
    field: &mut [u8],
) -> Result<(), String> {
    match kind {
        elf::R_AARCH64_NONE => {}
        elf::R_AARCH64_ABS64 => *start_of(field)? = inputs.absolute(inputs.symbol).to_le_bytes(),
        elf::R_AARCH64_PREL64 => *start_of(field)? = inputs.relative(inputs.symbol).to_le_bytes(),
        elf::R_AARCH64_PREL32 => *start_of(field)? = inputs.near(inputs.callee)?,
        _ => {
            let field = start_of(field)?;
            *field = patch(kind, inputs, u32::from_le_bytes(*field))?.to_le_bytes();
        }
    }
    Ok(())
}

fn patch(
    kind: elf::RelocationType,
    inputs: RelocationInputs,
    instruction: u32,
) -> Result<u32, String> {
    let near = inputs.absolute(inputs.callee);
    Ok(match kind {
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => {
            branch(instruction, inputs.relative(inputs.callee))
        }
        elf::R_AARCH64_ADR_PREL_PG_HI21 => page(instruction, inputs.place, near),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => {
            offset_in_page(instruction, near, 1)
        }
        elf::R_AARCH64_LDST16_ABS_LO12_NC => offset_in_page(instruction, near, 2),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => offset_in_page(instruction, near, 4),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => offset_in_page(instruction, near, 8),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => offset_in_page(instruction, near, 16),
        elf::R_AARCH64_ADR_GOT_PAGE | elf::R_AARCH64_LD64_GOT_LO12_NC if inputs.addend != 0 => {
            Err("a relocation through the global offset table has an addend")
        }
        elf::R_AARCH64_ADR_GOT_PAGE => page(instruction, inputs.place, inputs.slot),
        elf::R_AARCH64_LD64_GOT_LO12_NC => offset_in_page(instruction, inputs.slot, 8),
        _ => return Err(unsupported(kind)),
    }?)
}

/// Whether a signed field of `bits` bits holds `value`.
fn fits(value: i64, bits: u32) -> bool {
    matches!(value >> (bits - 1), 0 | -1)
}

fn branch(instruction: u32, distance: i64) -> Patched {
    let steps = distance / INSTRUCTION_BYTES as i64;
    if !distance.unsigned_abs().is_multiple_of(INSTRUCTION_BYTES) {
        return Err("a call goes to the middle of an instruction");
    }
    if !fits(steps, BRANCH.count) {
        return Err("a call does not reach its symbol, which is 128 MiB or more away");
    }
    Ok(BRANCH.set(instruction, steps))
}

/// Points the `adrp` at `place` to the page of `target`.
fn page(instruction: u32, place: u64, target: u64) -> Patched {
    // An `adrp` in the last two words of a page can give a wrong address on a Cortex-A53 (Arm's
    // erratum 843419). As linkers do, use `adr` there if it reaches.
    let is_at_risk = place % PAGE_BYTES >= PAGE_BYTES - 2 * INSTRUCTION_BYTES;
    let bytes = (target - target % PAGE_BYTES).wrapping_sub(place) as i64;
    let (instruction, distance) = if is_at_risk && fits(bytes, DISTANCE_BITS) {
        (COUNTS_PAGES.set(instruction, 0), bytes)
    } else {
        (instruction, (target / PAGE_BYTES) as i64 - (place / PAGE_BYTES) as i64)
    };
    if !fits(distance, DISTANCE_BITS) {
        return Err("an `adrp` does not reach its symbol, which is 4 GiB or more away");
    }
    let instruction = DISTANCE_LOW.set(instruction, distance);
    Ok(DISTANCE_HIGH.set(instruction, distance >> DISTANCE_LOW.count))
}

/// Gives the instruction after an `adrp`, which counts in `unit` bytes, the rest of `target`.
fn offset_in_page(instruction: u32, target: u64, unit: u64) -> Patched {
    if !target.is_multiple_of(unit) {
        return Err("a relocated load or store names a symbol that is not aligned for it");
    }
    Ok(OFFSET.set(instruction, (target % PAGE_BYTES / unit) as i64))
}

#[cfg(test)]
mod tests {
    use object::elf;

    use super::{RelocationInputs, relocate, stub};

    const PLACE: u64 = 0x7f00_1234_5008;
    const BL: u32 = 0x9400_0000;
    const ADRP_X3: u32 = 0x9000_0003;
    const LDR_X3: u32 = 0xf940_0063;

    /// A symbol `distance` bytes from the field, whose slot is two pages and 16 bytes after that.
    fn at(distance: i64) -> RelocationInputs {
        let symbol = PLACE.wrapping_add_signed(distance);
        RelocationInputs { place: PLACE, symbol, slot: symbol + 0x2010, callee: symbol, addend: 0 }
    }

    fn patched(
        kind: elf::RelocationType,
        instruction: u32,
        inputs: RelocationInputs,
    ) -> Result<u32, String> {
        let mut field = instruction.to_le_bytes();
        relocate(kind, inputs, &mut field).map(|()| u32::from_le_bytes(field))
    }

    /// The expected words are an assembler's for the instruction in each comment.
    #[test]
    fn instructions_get_the_fields_that_an_assembler_gives_them() {
        let added = RelocationInputs { addend: 0x1000, ..at(0x128) };
        let late = RelocationInputs { place: PLACE + 0xff4, ..at(0x2000) };
        let cases = [
            // bl 0x7fffffc; b -0x8000000
            (elf::R_AARCH64_CALL26, BL, at(0x7ff_fffc), 0x95ff_ffff),
            (elf::R_AARCH64_JUMP26, 0x1400_0000, at(-0x800_0000), 0x1600_0000),
            // adrp x3, -0x1000; adrp x3, 0x1000; adrp x3, 0x7000; adr x3, 0x1004
            (elf::R_AARCH64_ADR_PREL_PG_HI21, ADRP_X3, at(-9), 0xf0ff_ffe3),
            (elf::R_AARCH64_ADR_PREL_PG_HI21, ADRP_X3, added, 0xb000_0003),
            (elf::R_AARCH64_ADR_GOT_PAGE, ADRP_X3, at(0x5000), 0xf000_0023),
            (elf::R_AARCH64_ADR_PREL_PG_HI21, ADRP_X3, late, 0x1000_8023),
            // add x3, x3, 0xfff; then ldrb w3, ldrh w3, ldr w3, ldr x3 and ldr q3 of [x3, 0x130]
            (elf::R_AARCH64_ADD_ABS_LO12_NC, 0x9100_0063, at(-9), 0x913f_fc63),
            (elf::R_AARCH64_LDST8_ABS_LO12_NC, 0x3940_0063, added, 0x3944_c063),
            (elf::R_AARCH64_LDST16_ABS_LO12_NC, 0x7940_0063, added, 0x7942_6063),
            (elf::R_AARCH64_LDST32_ABS_LO12_NC, 0xb940_0063, added, 0xb941_3063),
            (elf::R_AARCH64_LDST64_ABS_LO12_NC, LDR_X3, added, 0xf940_9863),
            (elf::R_AARCH64_LDST128_ABS_LO12_NC, 0x3dc0_0063, added, 0x3dc0_4c63),
            // ldr x3, [x3, 0x18]; .word -9
            (elf::R_AARCH64_LD64_GOT_LO12_NC, LDR_X3, at(0), 0xf940_0c63),
            (elf::R_AARCH64_PREL32, 0, at(-9), 0xffff_fff7),
        ];
        for (kind, instruction, inputs, expected) in cases {
            assert_eq!(patched(kind, instruction, inputs), Ok(expected), "type {kind}");
        }
        // ldr x16, 8; br x16; .quad 0x0102
        assert_eq!(stub(0x0102), [0x50, 0, 0, 0x58, 0, 2, 0x1f, 0xd6, 2, 1, 0, 0, 0, 0, 0, 0]);
    }

    #[test]
    fn what_does_not_fit_its_field_is_refused() {
        let added = RelocationInputs { addend: 8, ..at(0) };
        let cases = [
            (elf::R_AARCH64_CALL26, at(0x800_0000), "128 MiB"),
            (elf::R_AARCH64_CALL26, at(-0x800_0004), "128 MiB"),
            (elf::R_AARCH64_CALL26, at(2), "middle of an instruction"),
            (elf::R_AARCH64_ADR_PREL_PG_HI21, at(1 << 32), "4 GiB"),
            (elf::R_AARCH64_LDST128_ABS_LO12_NC, at(0), "not aligned"),
            (elf::R_AARCH64_ADR_GOT_PAGE, added, "addend"),
            (elf::R_AARCH64_ABS64, at(0), "past its section"),
            (elf::R_AARCH64_MOVW_UABS_G0, at(0), "-fPIC"),
        ];
        for (kind, inputs, cause) in cases {
            let error = patched(kind, 0, inputs).unwrap_err();
            assert!(error.contains(cause), "type {kind}: {error}");
        }
    }
}

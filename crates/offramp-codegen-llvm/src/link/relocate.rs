//! AMDGPU's relocations, as "Relocation Records" in LLVM's AMDGPU user guide defines them.

use object::elf::RelocationType;
use object::write::elf::Rel;

use super::failure;
use super::input::{Contents, PerPart, Place, Value};
use crate::Result;

const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_REL32: u32 = 4;
const R_AMDGPU_REL64: u32 = 5;
const R_AMDGPU_ABS32: u32 = 6;
const R_AMDGPU_GOTPCREL: u32 = 7;
const R_AMDGPU_GOTPCREL32_LO: u32 = 8;
const R_AMDGPU_GOTPCREL32_HI: u32 = 9;
const R_AMDGPU_REL32_LO: u32 = 10;
const R_AMDGPU_REL32_HI: u32 = 11;
const R_AMDGPU_RELATIVE64: u32 = 13;

/// Which bits of the result are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bits {
    Low,
    High,
    All,
}

/// How a type of relocation computes its field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Formula {
    /// The target is the symbol's entry in the global offset table.
    pub(super) through_got: bool,
    /// The field's own address is subtracted.
    relative: bool,
    bits: Bits,
}

impl Formula {
    /// A whole address.
    pub(super) const POINTER: Self = Self { through_got: false, relative: false, bits: Bits::All };

    pub(super) fn of(kind: RelocationType) -> Result<Self> {
        let (through_got, relative, bits) = match kind.0 {
            R_AMDGPU_ABS32 | R_AMDGPU_ABS32_LO => (false, false, Bits::Low),
            R_AMDGPU_ABS32_HI => (false, false, Bits::High),
            R_AMDGPU_ABS64 => (false, false, Bits::All),
            R_AMDGPU_REL32 | R_AMDGPU_REL32_LO => (false, true, Bits::Low),
            R_AMDGPU_REL32_HI => (false, true, Bits::High),
            R_AMDGPU_REL64 => (false, true, Bits::All),
            R_AMDGPU_GOTPCREL | R_AMDGPU_GOTPCREL32_LO => (true, true, Bits::Low),
            R_AMDGPU_GOTPCREL32_HI => (true, true, Bits::High),
            other => return Err(failure(format!("relocation type {other} is not supported"))),
        };
        Ok(Self { through_got, relative, bits })
    }
}

/// A field that depends on where `target` is.
pub(super) struct Relocation {
    pub(super) place: Place,
    pub(super) formula: Formula,
    pub(super) target: Value,
    pub(super) addend: i64,
}

impl Relocation {
    /// Whether the field depends on the load address, so that the loader must fill it in.
    pub(super) fn is_dynamic(&self) -> bool {
        !self.formula.relative && matches!(self.target, Value::Address(_))
    }

    /// Fills in the field, or returns the relocation with which the loader will.
    pub(super) fn apply(
        &self,
        addresses: &PerPart<u64>,
        parts: &mut PerPart<Contents>,
    ) -> Result<Option<Rel>> {
        let address_of = |place: Place| addresses[place.part] + place.offset;
        let field = address_of(self.place);
        let target = match self.target {
            Value::Address(place) => address_of(place),
            Value::Absolute(value) => value,
        };
        let mut result = target.wrapping_add_signed(self.addend);
        if self.is_dynamic() {
            if self.formula != Formula::POINTER {
                return Err(failure("the code holds half of an absolute address"));
            }
            let r_type = RelocationType(R_AMDGPU_RELATIVE64);
            return Ok(Some(Rel { r_offset: field, r_sym: 0, r_type, r_addend: result as i64 }));
        }
        if self.formula.relative {
            result = result.wrapping_sub(field);
        }
        let result = result.to_le_bytes();
        let (low, high) = result.split_at(size_of::<u32>());
        let bytes = match self.formula.bits {
            Bits::Low => low,
            Bits::High => high,
            Bits::All => &result,
        };
        let start = self.place.offset as usize;
        let field = parts[self.place.part].bytes.get_mut(start..start + bytes.len());
        field.ok_or_else(|| failure("a relocation is outside its section"))?.copy_from_slice(bytes);
        Ok(None)
    }
}

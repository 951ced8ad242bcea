//! Constants, specialisation constants among them.

use std::rc::Rc;

use offramp_ir::{GlobalId, SpecConstant, Type};
use spirv::{Decoration, Op};

use super::Reader;
use super::decode::{Id, Operands, low_bits};
use super::handles::sampler_bits;
use super::types::Kind;
use crate::error::{Result, bail, ensure, error};
use crate::handle::Handle;

#[derive(Clone)]
pub(super) struct Constant {
    pub(super) ty: Id,
    pub(super) data: Data,
    /// The number of constants in the tree below, which shares subtrees and so may be vast.
    pub(super) weight: u64,
}

#[derive(Clone)]
pub(super) enum Data {
    Null,
    Undefined,
    /// The bits in each lane of a scalar or vector.
    Lanes(Vec<u64>),
    /// A pointer this many bytes into a variable, or that address as a 64-bit integer.
    Address(GlobalId, i64),
    /// The members of a struct or array.
    Members(Rc<[Id]>),
}

impl Constant {
    pub(super) fn new(ty: Id, data: Data) -> Self {
        Self { ty, data, weight: 1 }
    }
}

impl Reader<'_> {
    pub(super) fn constant(&self, id: Id) -> Result<&Constant> {
        let constant = self.constants.get(&id);
        constant.ok_or_else(|| error!(Invalid, "%{id} is used where it has no value"))
    }

    /// The bits of a scalar constant.
    pub(super) fn integer(&self, id: Id) -> Result<u64> {
        match &self.constant(id)?.data {
            Data::Null | Data::Undefined => Ok(0),
            Data::Lanes(lanes) if lanes.len() == 1 => Ok(lanes[0]),
            _ => bail!(Invalid, "%{id} is not a scalar constant"),
        }
    }

    pub(super) fn define_constant(&mut self, id: Id, constant: Constant) -> Result<()> {
        ensure!(self.constants.insert(id, constant).is_none(), Invalid, "%{id} is defined twice");
        Ok(())
    }

    pub(super) fn declare_constant(&mut self, op: Op, operands: &mut Operands<'_>) -> Result<()> {
        let [ty, id] = operands.words()?;
        self.types.layout(ty)?;
        let constant = match op {
            Op::Undef => Constant::new(ty, Data::Undefined),
            Op::ConstantNull => Constant::new(ty, Data::Null),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                self.composite(ty, operands.rest())?
            }
            Op::ConstantSampler => {
                let is_sampler = self.types.get(ty)?.handle == Some(Handle::Sampler);
                ensure!(is_sampler, Invalid, "type %{ty} is not a sampler");
                Constant::new(ty, Data::Lanes(vec![sampler_bits(operands)?]))
            }
            Op::SpecConstantOp => self.evaluate(ty, id, operands)?,
            _ => Constant::new(ty, Data::Lanes(vec![self.scalar(op, ty, id, operands)?])),
        };
        self.define_constant(id, constant)
    }

    fn scalar(&mut self, op: Op, ty: Id, id: Id, operands: &mut Operands<'_>) -> Result<u64> {
        let scalar = self.types.value(ty)?;
        let is_number = matches!(op, Op::Constant | Op::SpecConstant);
        let fits = !scalar.is_vector() && !scalar.is_ptr() && is_number != scalar.is_bool();
        ensure!(fits, Invalid, "the constant cannot be of type {scalar}");
        let bits = self.types.get(ty)?.odd_bits.unwrap_or(scalar.bits());
        let default = match op {
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            _ => operands.literal(bits)?,
        };
        let given = match self.preamble.decoration(id, Decoration::SpecId) {
            Some(mut operands) => self.specialize(operands.word()?, scalar)?,
            None => None,
        };
        Ok(given.unwrap_or(default) & low_bits(bits))
    }

    /// Records a specialisation constant, and gives the user's value for it if there is one.
    fn specialize(&mut self, id: u32, ty: Type) -> Result<Option<u64>> {
        let size = ty.bytes();
        self.module.spec_constants.push(SpecConstant { id, size });
        let Some(value) = self.specializations.get(&id) else { return Ok(None) };
        let given = value.len();
        ensure!(
            given == size as usize,
            Specialization,
            "{given} bytes given for constant {id}, which has {size}"
        );
        let bits = little_endian(value);
        Ok(Some(if ty.is_bool() { (bits != 0).into() } else { bits }))
    }

    pub(super) fn check_specializations(&mut self) -> Result<()> {
        let declared = &mut self.module.spec_constants;
        declared.sort_by_key(|constant| constant.id);
        declared.dedup();
        let given = self.specializations.keys().copied();
        let unknown =
            given.filter(|id| declared.binary_search_by_key(id, |known| known.id).is_err());
        match unknown.min() {
            Some(id) => bail!(Specialization, "the module has no constant with SpecId {id}"),
            None => Ok(()),
        }
    }

    pub(super) fn composite(&self, ty: Id, members: &[Id]) -> Result<Constant> {
        let info = self.types.get(ty)?;
        let (found, expected) = (members.len() as u64, info.length());
        ensure!(found == expected, Invalid, "{found} members, where the type has {expected}");
        if let Kind::Vector { .. } = info.kind {
            let lanes = members.iter().map(|&member| self.integer(member));
            return Ok(Constant::new(ty, Data::Lanes(lanes.collect::<Result<_>>()?)));
        }
        ensure!(info.is_aggregate(), Invalid, "type %{ty} is not a composite");
        let mut weight = 1_u64;
        for (index, &member) in (0..).zip(members) {
            let place = self.types.member(ty, index)?.ty;
            // A pointer may name a variable that is declared later.
            let is_pointer = self.types.get(place)?.value_type().is_some_and(Type::is_ptr);
            let below = if is_pointer { 1 } else { self.constant(member)?.weight };
            weight = weight.saturating_add(below);
        }
        Ok(Constant { ty, data: Data::Members(members.into()), weight })
    }
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << u8::BITS | u64::from(byte))
}

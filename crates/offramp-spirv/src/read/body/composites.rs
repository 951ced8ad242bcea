//! Vectors, structs and arrays as values.

use offramp_ir::{BinaryOp, IntCmp, Op, Type, Value};
use spirv::Op as Spv;

use super::memory::Access;
use super::{Body, Target};
use crate::error::{Result, bail, ensure};
use crate::read::decode::{Id, Operands};
use crate::read::types::Member;

/// The index by which `OpVectorShuffle` leaves a lane undefined.
const UNDEFINED_LANE: u32 = u32::MAX;

/// A part of a struct or array in memory.
struct Place {
    address: Value,
    ty: Id,
    access: Access,
}

impl Body<'_, '_> {
    pub(super) fn select(&mut self, ty: Id, operands: &mut Operands<'_>) -> Result<Value> {
        let condition = self.next(operands)?;
        let mut choices = [self.next_of(ty, operands)?, self.next_of(ty, operands)?];
        if self.b.ty(choices[0]) != self.b.ty(choices[1]) {
            // Structs or arrays, one of which is in constant memory.
            let layout = self.reader.types.layout(ty)?;
            choices = choices.map(|choice| self.private_copy(choice, layout));
        }
        Ok(self.b.select(condition, choices[0], choices[1]))
    }

    /// The part of the `ty` at `base` that `indices` lead to.
    fn place(&mut self, base: Value, ty: Id, indices: &[u32]) -> Result<Place> {
        let mut align = self.reader.types.layout(ty)?.align;
        let mut part = Member { ty, offset: 0 };
        for &index in indices {
            let member = self.reader.types.member(part.ty, index.into())?;
            part = Member { ty: member.ty, offset: part.offset + member.offset };
        }
        while !part.offset.is_multiple_of(align.into()) {
            align /= 2;
        }
        let address = self.b.ptr_offset(base, part.offset as i64);
        Ok(Place { address, ty: part.ty, access: Access::aligned(align) })
    }

    pub(super) fn construct(&mut self, ty: Id, operands: &mut Operands<'_>) -> Result<Value> {
        let info = self.reader.types.get(ty)?;
        let (expected, layout) = (info.length(), info.layout);
        if !info.is_aggregate() {
            let mut lanes = Vec::new();
            while !operands.is_empty() && lanes.len() as u64 <= expected {
                let part = self.next(operands)?;
                lanes.extend((0..self.b.ty(part).lanes).map(|lane| self.lane(part, lane)));
            }
            let fits = lanes.len() as u64 == expected && expected > 0;
            ensure!(fits, Invalid, "the parts do not make up the {expected} lanes of type %{ty}");
            if lanes.iter().all(|&lane| lane == lanes[0]) {
                return Ok(self.b.splat(lanes[0], expected as u16));
            }
            return Ok(self.b.build(&lanes));
        }
        let members = operands.rest();
        let found = members.len() as u64;
        ensure!(found == expected, Invalid, "{found} members, where the type has {expected}");
        let slot = self.slot(layout);
        for (index, &member) in (0..).zip(members) {
            let place = self.place(slot, ty, &[index])?;
            self.store(place.address, place.ty, member, place.access)?;
        }
        Ok(slot)
    }

    pub(super) fn extract(&mut self, operands: &mut Operands<'_>) -> Result<Value> {
        let whole = self.operand(operands.word()?)?;
        let indices = operands.rest();
        if !self.reader.types.get(whole.ty)?.is_aggregate() {
            let lane = self.lane_index(whole.ty, indices)?;
            return Ok(self.lane(whole.value, lane));
        }
        let place = self.place(whole.value, whole.ty, indices)?;
        self.load(place.ty, place.address, place.access)
    }

    pub(super) fn insert(&mut self, ty: Id, operands: &mut Operands<'_>) -> Result<Value> {
        let [part, whole] = operands.words()?;
        let indices = operands.rest();
        if !self.reader.types.get(ty)?.is_aggregate() {
            let lane = self.lane_index(ty, indices)?;
            let (part, whole) = (self.operand(part)?.value, self.operand_of(ty, whole)?);
            let is_vector = self.b.ty(whole).is_vector();
            return Ok(if is_vector { self.b.insert(whole, lane, part) } else { part });
        }
        let slot = self.slot(self.reader.types.layout(ty)?);
        self.store_aligned(slot, ty, whole)?;
        let place = self.place(slot, ty, indices)?;
        self.store(place.address, place.ty, part, place.access)?;
        Ok(slot)
    }

    fn lane_index(&self, vector: Id, indices: &[u32]) -> Result<u16> {
        let &[lane] = indices else { bail!(Invalid, "{} indices into a vector", indices.len()) };
        self.reader.types.member(vector, lane.into())?;
        Ok(lane as u16)
    }

    /// One lane. Looking through `Build` keeps the unused dimensions of a built-in variable dead.
    pub(super) fn lane(&mut self, vector: Value, lane: u16) -> Value {
        match &self.b.func[vector] {
            inst if inst.op == Op::Build => inst.args[usize::from(lane)],
            _ => self.b.extract(vector, lane),
        }
    }

    pub(super) fn vector(
        &mut self,
        op: Spv,
        to: Target,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Option<Value>> {
        Ok(Some(match op {
            Spv::VectorShuffle => self.shuffle(ty, operands)?,
            Spv::VectorTimesScalar => {
                let (vector, scalar) = (self.next(operands)?, self.next(operands)?);
                let factor = self.b.splat(scalar, ty.lanes);
                self.flagged(Op::Binary(BinaryOp::FMul), to, ty, &[vector, factor])?
            }
            Spv::Any | Spv::All => {
                let mut lanes = self.next(operands)?;
                // clang passes the integers of `any` and `all`, whose sign bits count.
                if !self.b.ty(lanes).is_bool() {
                    lanes = self.b.icmp_imm(IntCmp::Slt, lanes, 0);
                }
                let op = if op == Spv::Any { Op::Any } else { Op::All };
                if self.b.ty(lanes).is_vector() { self.b.push(op, ty, &[lanes]) } else { lanes }
            }
            _ => return Ok(None),
        }))
    }

    fn shuffle(&mut self, ty: Type, operands: &mut Operands<'_>) -> Result<Value> {
        let (x, y) = (self.next(operands)?, self.next(operands)?);
        let (first, second) = (self.b.ty(x).lanes, self.b.ty(y).lanes);
        let mut lanes = Vec::new();
        for &lane in operands.rest() {
            let lane = if lane == UNDEFINED_LANE { 0 } else { lane };
            ensure!(lane < (first + second).into(), Invalid, "lane {lane} of {first} and {second}");
            lanes.push(lane as u16);
        }
        ensure!(lanes.len() == ty.lanes.into(), Invalid, "{} lanes for a {ty}", lanes.len());
        if first == second && first > 1 && ty.is_vector() {
            return Ok(self.b.shuffle(x, y, &lanes));
        }
        let picked = lanes.into_iter().map(|lane| match lane.checked_sub(first) {
            Some(lane) => self.lane(y, lane),
            None => self.lane(x, lane),
        });
        let picked: Vec<_> = picked.collect();
        Ok(self.b.build(&picked))
    }

    /// The instructions that give a struct of a low and a high part.
    pub(super) fn extended_arithmetic(
        &mut self,
        op: Spv,
        ty: Id,
        operands: &mut Operands<'_>,
    ) -> Result<Value> {
        let members = [self.reader.types.member(ty, 0)?, self.reader.types.member(ty, 1)?];
        let (x, y) =
            (self.next_of(members[0].ty, operands)?, self.next_of(members[1].ty, operands)?);
        let is_odd = self.reader.types.get(members[0].ty)?.odd_bits.is_some();
        ensure!(!is_odd, Unsupported, "Op{op:?} on an integer of odd width");
        let low = match op {
            Spv::IAddCarry => BinaryOp::Add,
            Spv::ISubBorrow => BinaryOp::Sub,
            _ => BinaryOp::Mul,
        };
        let low = self.b.binary(low, x, y);
        let high = match op {
            Spv::IAddCarry => self.b.icmp(IntCmp::Ult, low, x),
            Spv::ISubBorrow => self.b.icmp(IntCmp::Ult, x, y),
            Spv::UMulExtended => self.b.binary(BinaryOp::UMulHi, x, y),
            _ => self.b.binary(BinaryOp::SMulHi, x, y),
        };
        let high = self.b.resize(high, self.b.ty(x), false);
        let slot = self.slot(self.reader.types.layout(ty)?);
        for (member, value) in members.into_iter().zip([low, high]) {
            let address = self.b.ptr_offset(slot, member.offset as i64);
            self.b.store(address, value, 1);
        }
        Ok(slot)
    }
}

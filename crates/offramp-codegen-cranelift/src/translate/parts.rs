//! How a value of any length is held in Cranelift's types.
//!
//! A scalar is itself, and a truth value is an `i8` of 0 or 1. A vector is a list of 128-bit parts;
//! lanes past its end hold anything. A vector of truth values is a *mask*, whose lanes are all ones
//! or all zeros. A mask keeps the lane width of the comparison that made it until a use needs
//! another.

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};
use offramp_ir::{Op, Scalar, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::{POINTER, Translator};
use crate::isa::VECTOR_BYTES;

pub(super) type Values = SmallVec<[clif::Value; 4]>;

/// The lanes of a mask that no comparison has given a width.
const DEFAULT_MASK_LANE: clif::Type = types::I32;

#[derive(Clone)]
pub(super) struct Parts {
    pub(super) lane: clif::Type,
    pub(super) lanes: usize,
    pub(super) parts: Values,
    /// Each lane, if the vector was put together from scalars; else empty. A chain of operations
    /// that go lane by lane then stays in scalar registers.
    pub(super) scalars: Values,
}

impl Parts {
    pub(super) fn new(lane: clif::Type, lanes: usize, parts: Values) -> Self {
        Self { lane, lanes, parts, scalars: Values::new() }
    }

    pub(super) fn scalar(ty: clif::Type, value: clif::Value) -> Self {
        Self::new(ty, 1, smallvec![value])
    }

    pub(super) fn is_vector(&self) -> bool {
        self.lanes > 1
    }

    /// The part that holds a lane of a vector, and the lane's index there.
    pub(super) fn locate(&self, lane: usize) -> (clif::Value, usize) {
        let per_part = lanes_per_part(self.lane);
        (self.parts[lane / per_part], lane % per_part)
    }
}

pub(super) fn lanes_per_part(lane: clif::Type) -> usize {
    (VECTOR_BYTES / lane.bytes()) as usize
}

pub(super) fn vector_of(lane: clif::Type) -> clif::Type {
    lane.by(lanes_per_part(lane) as u32).expect("every lane type has a 128-bit vector")
}

/// The type and number of the parts that hold `lanes` lanes.
pub(super) fn shape(lane: clif::Type, lanes: usize) -> (clif::Type, usize) {
    if lanes == 1 { (lane, 1) } else { (vector_of(lane), lanes.div_ceil(lanes_per_part(lane))) }
}

pub(super) fn lane_type(ty: Type) -> clif::Type {
    match ty.scalar {
        Scalar::I1 if ty.is_vector() => DEFAULT_MASK_LANE,
        Scalar::Void | Scalar::I1 | Scalar::I8 => types::I8,
        Scalar::I16 | Scalar::F16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
        Scalar::Ptr(_) => POINTER,
    }
}

impl Translator<'_> {
    /// An operand, in the form in which it was computed.
    pub(super) fn get(&mut self, value: Value) -> Parts {
        let lane = self.common_lane(&[value]);
        self.get_as(value, lane)
    }

    /// An operand with the given lanes, which only a mask has a choice of.
    pub(super) fn get_as(&mut self, value: Value, lane: clif::Type) -> Parts {
        if let Some(known) = self.values[value.index()].clone() {
            return self.resize_mask(known, lane);
        }
        let ty = self.source.ty(value);
        if let Op::GlobalAddr(global) = self.source[value].op {
            return Parts::scalar(POINTER, self.constant_address(global.index()));
        }
        debug_assert!(self.source[value].op.is_constant(), "{value} is used before it is defined");
        let bits = |index| self.source.const_lane(value, index).unwrap_or(0);
        if !ty.is_vector() {
            let bits = bits(0);
            return Parts::scalar(lane, self.constant(lane, bits));
        }
        let widen = |bits: u64| if ty.is_bool() { bits.wrapping_neg() } else { bits };
        let lanes: Vec<u64> = (0..ty.lanes.into()).map(bits).map(widen).collect();
        let parts = lanes.chunks(lanes_per_part(lane)).map(|part| self.vector_constant(lane, part));
        Parts::new(lane, lanes.len(), parts.collect())
    }

    /// Operands of one type, in one form.
    pub(super) fn get_all<const N: usize>(&mut self, values: &[Value]) -> [Parts; N] {
        let lane = self.common_lane(values);
        std::array::from_fn(|index| self.get_as(values[index], lane))
    }

    /// The lanes of the first of `values`, all of one type, that has been computed.
    pub(super) fn common_lane(&self, values: &[Value]) -> clif::Type {
        let computed = values.iter().find_map(|value| self.values[value.index()].as_ref());
        computed.map_or_else(|| lane_type(self.source.ty(values[0])), |parts| parts.lane)
    }

    /// A scalar or a 128-bit vector with the low bits of `bits` in every lane.
    pub(super) fn constant(&mut self, ty: clif::Type, bits: u64) -> clif::Value {
        match ty {
            _ if ty.is_vector() => self.vector_constant(ty.lane_type(), &[bits]),
            types::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.ins().iconst(ty, (bits & u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    /// One part, filled by repeating `lanes`.
    pub(super) fn vector_constant(&mut self, lane: clif::Type, lanes: &[u64]) -> clif::Value {
        let bytes = |bits: &u64| bits.to_le_bytes().into_iter().take(lane.bytes() as usize);
        let bytes: Vec<u8> =
            lanes.iter().cycle().take(lanes_per_part(lane)).flat_map(bytes).collect();
        let constant = self.cursor.func.dfg.constants.insert(bytes.into());
        self.ins().vconst(vector_of(lane), constant)
    }

    pub(super) fn reinterpret(&mut self, value: clif::Value, ty: clif::Type) -> clif::Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// One lane of an operand, as a scalar of its type.
    pub(super) fn lane(&mut self, value: Value, index: usize) -> clif::Value {
        let ty = self.source.ty(value);
        if !ty.is_vector() {
            return self.scalar(value);
        }
        let Some(vector) = &self.values[value.index()] else {
            let bits = self.source.const_lane(value, index).unwrap_or(0);
            return self.constant(lane_type(ty.element()), bits);
        };
        if let Some(&scalar) = vector.scalars.get(index) {
            return scalar;
        }
        let (part, index) = vector.locate(index);
        let scalar = self.ins().extractlane(part, index as u8);
        if ty.is_bool() { self.is_nonzero(scalar) } else { scalar }
    }

    /// The scalar that is in every lane of `value`, if that is known.
    pub(super) fn uniform(&mut self, value: Value) -> Option<clif::Value> {
        let is_uniform = match &self.values[value.index()] {
            Some(known) => !known.is_vector() || is_one_value(&known.scalars),
            None => !matches!(self.source[value].op, Op::ConstVector(_)),
        };
        is_uniform.then(|| self.lane(value, 0))
    }

    /// Puts a value together from its lanes, which are numbers.
    pub(super) fn assemble(&mut self, scalars: Values) -> Parts {
        let lane = self.type_of(scalars[0]);
        if scalars.len() == 1 {
            return Parts::new(lane, 1, scalars);
        }
        let (ty, count) = shape(lane, scalars.len());
        let parts = if is_one_value(&scalars) {
            smallvec![self.ins().splat(ty, scalars[0]); count]
        } else {
            let part = |lanes: &[clif::Value]| {
                let first = self.ins().splat(ty, lanes[0]);
                let others = (0u8..).zip(lanes).filter(|(_, scalar)| **scalar != lanes[0]);
                others.fold(first, |part, (index, &scalar)| {
                    self.ins().insertlane(part, scalar, index)
                })
            };
            scalars.chunks(lanes_per_part(lane)).map(part).collect()
        };
        Parts { lane, lanes: scalars.len(), parts, scalars }
    }

    /// Applies `op` to each part of operands that have one shape. So has the result.
    pub(super) fn each_part<const N: usize>(
        &mut self,
        operands: [Parts; N],
        mut op: impl FnMut(&mut Self, [clif::Value; N]) -> clif::Value,
    ) -> Parts {
        let part = |index| op(self, std::array::from_fn(|operand| operands[operand].parts[index]));
        let parts: Values = (0..operands[0].parts.len()).map(part).collect();
        Parts::new(self.type_of(parts[0]).lane_type(), operands[0].lanes, parts)
    }

    /// Applies the scalar `op` to each lane of the operands. The result is not a mask.
    pub(super) fn each_lane<const N: usize>(
        &mut self,
        operands: [Value; N],
        mut op: impl FnMut(&mut Self, [clif::Value; N]) -> clif::Value,
    ) -> Parts {
        let lanes = 0..usize::from(self.source.ty(operands[0]).lanes);
        let results = lanes.map(|index| {
            let scalars = operands.map(|operand| self.lane(operand, index));
            op(self, scalars)
        });
        let results = results.collect();
        self.assemble(results)
    }
}

fn is_one_value(scalars: &[clif::Value]) -> bool {
    scalars.first().is_some_and(|first| scalars.iter().all(|scalar| scalar == first))
}

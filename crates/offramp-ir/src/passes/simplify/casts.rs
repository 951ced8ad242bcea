//! Identities of casts.

use std::cmp::Ordering;

use super::Simplifier;
use crate::{BinaryOp, CastOp as C, Flags, Op, Scalar, Type, Value};

/// How far below a truncation to look for the extensions that it undoes.
const NARROWING_DEPTH: u32 = 3;

impl Simplifier<'_> {
    pub(super) fn cast(&mut self, op: C, x: Value, ty: Type) -> Option<Value> {
        match self.func[x].op {
            _ if self.func.ty(x) == ty => Some(x),
            Op::Undef if op == C::Bitcast => Some(self.func.undef(ty)),
            Op::Const(_) | Op::ConstVector(_) if op == C::Bitcast => {
                let from = self.func.ty(x);
                let lanes = (0..from.lanes.into()).filter_map(|lane| self.func.const_lane(x, lane));
                let bytes = lanes.flat_map(|bits| {
                    bits.to_le_bytes().into_iter().take(from.lane_bytes() as usize)
                });
                Some(self.constant_from_bytes(ty, &bytes.collect::<Vec<_>>()))
            }
            Op::Cast(inner) => self.cast_of_cast(op, inner, self.func[x].args[0], ty),
            Op::Binary(BinaryOp::Add) if op == C::SExt && ty.scalar == Scalar::I64 => {
                let (base, bits) = self.with_constant(x, Op::Binary(BinaryOp::Add))?;
                let addend = self.func.ty(x).signed(bits) as u64;
                self.func[x].flags.contains(Flags::NSW).then(|| {
                    let wide = self.emit(Op::Cast(op), ty, &[base]);
                    self.binary_imm(BinaryOp::Add, wide, addend, Flags::NSW)
                })
            }
            // `size_t` arithmetic on ids whose result is kept in an `int`.
            Op::Binary(_)
                if op == C::Trunc && ty.bits() == 32 && self.narrows(x, NARROWING_DEPTH) =>
            {
                let inst = self.func[x].clone();
                let args = [0, 1].map(|index| self.emit(Op::Cast(op), ty, &[inst.args[index]]));
                Some(self.emit(inst.op, ty, &args))
            }
            _ => None,
        }
    }

    /// Whether the low 32 bits of `x` can be computed from 32-bit values alone.
    fn narrows(&self, x: Value, depth: u32) -> bool {
        let inst = &self.func[x];
        let all_narrow = || depth > 0 && inst.args.iter().all(|&arg| self.narrows(arg, depth - 1));
        match inst.op {
            Op::Const(_) | Op::Cast(C::ZExt | C::SExt) => true,
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::And) => {
                all_narrow()
            }
            Op::Binary(BinaryOp::Shl) => {
                self.func.as_const(inst.args[1]).is_some_and(|by| by < 32) && all_narrow()
            }
            _ => false,
        }
    }

    fn cast_of_cast(&mut self, outer: C, inner: C, x: Value, ty: Type) -> Option<Value> {
        let from = self.func.ty(x);
        let single = match (inner, outer) {
            (C::ZExt | C::SExt, C::Trunc) => match from.bits().cmp(&ty.bits()) {
                Ordering::Equal => return Some(x),
                Ordering::Less => inner,
                Ordering::Greater => outer,
            },
            (C::ZExt, C::SExt) => inner,
            (C::ZExt | C::SExt | C::Trunc | C::Bitcast, _) if inner == outer => inner,
            (C::PtrToInt, C::IntToPtr) | (C::IntToPtr, C::PtrToInt) | (C::Space, C::Space) => {
                return (from == ty).then_some(x);
            }
            _ => return None,
        };
        Some(self.emit(Op::Cast(single), ty, &[x]))
    }

    /// The constant of these little-endian bytes.
    pub(super) fn constant_from_bytes(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let lane =
            |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| (bits << 8) | u64::from(byte));
        let lanes: Vec<u64> = bytes.chunks(ty.lane_bytes() as usize).map(lane).collect();
        self.func.constant_lanes(ty, &lanes)
    }
}

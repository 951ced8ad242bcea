//! Arithmetic, logic and comparisons.

use offramp_ir::{
    BinaryOp, CastOp, ExtOp, Flags, FloatCmp, IntCmp, Op, Scalar, Type, UnaryOp, Value,
};
use smallvec::SmallVec;
use spirv::{Decoration, FPFastMathMode, Op as Spv};

use super::{Body, Target};
use crate::error::{Result, ensure};
use crate::mapping;
use crate::read::decode::Operands;

impl Body<'_, '_> {
    pub(super) fn arithmetic(
        &mut self,
        op: Spv,
        to: Target,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Option<Value>> {
        if let Some(op) = mapping::PLAIN.ir(op).or_else(|| mapping::LOGICAL.ir(op)) {
            return self.plain(op, to, ty, operands).map(Some);
        }
        Ok(Some(match op {
            Spv::SNegate => {
                let args = [self.b.constant(ty, 0), self.next(operands)?];
                self.flagged(Op::Binary(BinaryOp::Sub), to, ty, &args)?
            }
            Spv::Not | Spv::LogicalNot => {
                let x = self.next(operands)?;
                self.b.not(x)
            }
            Spv::LogicalEqual => {
                let differ = self.plain(Op::Binary(BinaryOp::Xor), to, ty, operands)?;
                self.b.not(differ)
            }
            Spv::SMod => self.signed_modulo(operands)?,
            Spv::FRem => self.plain(Op::Ext(ExtOp::Fmod), to, ty, operands)?,
            Spv::FMod => self.float_modulo(operands)?,
            Spv::IsNan | Spv::IsInf | Spv::IsFinite | Spv::IsNormal | Spv::SignBitSet => {
                let x = self.next(operands)?;
                self.classify(op, x)?
            }
            Spv::PtrDiff => self.pointer_difference(ty, operands)?,
            _ => return Ok(None),
        }))
    }

    fn plain(
        &mut self,
        op: Op,
        to: Target,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Value> {
        let is_signed = match op {
            Op::Binary(op) => matches!(op, BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::AShr),
            Op::ICmp(cmp) => cmp.is_signed(),
            _ => false,
        };
        let count = match op {
            Op::Unary(_) => 1,
            Op::InsertDynamic => 3,
            _ => 2,
        };
        let mut args = SmallVec::<[Value; 3]>::new();
        args.push(self.next_signed(is_signed, operands)?);
        if let Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) = op {
            args.push(self.next_resized(ty, operands)?);
        }
        while args.len() < count {
            args.push(self.next_signed(is_signed, operands)?);
        }
        if op == Op::Dot && !self.b.ty(args[0]).is_vector() {
            return Ok(self.b.binary(BinaryOp::FMul, args[0], args[1]));
        }
        self.flagged(op, to, ty, &args)
    }

    /// Appends an operation with what its decorations and the module allow it to assume.
    pub(super) fn flagged(
        &mut self,
        op: Op,
        to: Target,
        ty: Type,
        args: &[Value],
    ) -> Result<Value> {
        let (reader, mut flags) = (&self.reader, Flags::empty());
        if reader.types.get(to.ty)?.odd_bits.is_none() {
            flags.set(Flags::NSW, reader.preamble.has(to.id, Decoration::NoSignedWrap));
            flags.set(Flags::NUW, reader.preamble.has(to.id, Decoration::NoUnsignedWrap));
        }
        if let Some(mut operands) = reader.preamble.decoration(to.id, Decoration::FPFastMathMode) {
            let mode = FPFastMathMode::from_bits_retain(operands.word()?);
            flags.extend(
                mapping::FAST_MATH.0.iter().filter(|row| mode.contains(row.0)).map(|row| row.1),
            );
        }
        match op {
            Op::Binary(BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul) if reader.may_contract => {
                flags |= Flags::CONTRACT;
            }
            Op::Binary(BinaryOp::FDiv) | Op::Unary(UnaryOp::Sqrt) => {
                flags.set(Flags::RELAXED, ty.scalar == Scalar::F32 && !reader.correctly_rounded);
            }
            _ => {}
        }
        if reader.preamble.has(to.id, Decoration::NoContraction) {
            flags -= Flags::CONTRACT;
        }
        Ok(self.b.push_with(op, ty, args, flags))
    }

    /// The remainder that has the sign of the divisor.
    fn signed_modulo(&mut self, operands: &mut Operands<'_>) -> Result<Value> {
        let (x, y) = (self.next_signed(true, operands)?, self.next_signed(true, operands)?);
        let remainder = self.b.binary(BinaryOp::SRem, x, y);
        let signs = self.b.binary(BinaryOp::Xor, remainder, y);
        let signs_differ = self.b.icmp_imm(IntCmp::Slt, signs, 0);
        let is_inexact = self.b.icmp_imm(IntCmp::Ne, remainder, 0);
        let must_move = self.b.binary(BinaryOp::And, signs_differ, is_inexact);
        let moved = self.b.binary(BinaryOp::Add, remainder, y);
        Ok(self.b.select(must_move, moved, remainder))
    }

    /// As [`Self::signed_modulo`].
    fn float_modulo(&mut self, operands: &mut Operands<'_>) -> Result<Value> {
        let (x, y) = (self.next(operands)?, self.next(operands)?);
        let remainder = self.b.push(Op::Ext(ExtOp::Fmod), self.b.ty(x), &[x, y]);
        let signed = self.b.binary(BinaryOp::CopySign, remainder, y);
        let must_move = self.b.fcmp(FloatCmp::One, signed, remainder);
        let moved = self.b.binary(BinaryOp::FAdd, remainder, y);
        Ok(self.b.select(must_move, moved, signed))
    }

    /// Tests the bits, so that no assumption about NaN and infinity folds the test away.
    fn classify(&mut self, op: Spv, x: Value) -> Result<Value> {
        let ty = self.b.ty(x);
        ensure!(ty.is_float(), Invalid, "a {ty} is not floating-point");
        let bits = self.b.cast(CastOp::Bitcast, x, ty.as_int());
        if op == Spv::SignBitSet {
            return Ok(self.b.icmp_imm(IntCmp::Slt, bits, 0));
        }
        let infinity = ty.float_to_bits(f64::INFINITY);
        let magnitude = self.b.binary_imm(BinaryOp::And, bits, ty.mask() >> 1);
        Ok(match op {
            Spv::IsNan => self.b.icmp_imm(IntCmp::Ugt, magnitude, infinity),
            Spv::IsInf => self.b.icmp_imm(IntCmp::Eq, magnitude, infinity),
            Spv::IsFinite => self.b.icmp_imm(IntCmp::Ult, magnitude, infinity),
            _ => {
                let least_normal = 1 << infinity.trailing_zeros();
                let above = self.b.binary_imm(BinaryOp::Sub, magnitude, least_normal);
                self.b.icmp_imm(IntCmp::Ult, above, infinity - least_normal)
            }
        })
    }

    fn pointer_difference(&mut self, ty: Type, operands: &mut Operands<'_>) -> Result<Value> {
        let (end, start) = (self.next_typed(operands)?, self.next(operands)?);
        let stride = self.reader.types.layout(self.reader.types.pointee(end.ty)?)?.size;
        let [end, start] =
            [end.value, start].map(|at| self.b.cast(CastOp::PtrToInt, at, Type::I64));
        let bytes = self.b.binary(BinaryOp::Sub, end, start);
        let elements = self.b.binary_imm(BinaryOp::SDiv, bytes, stride.max(1));
        Ok(self.b.resize(elements, ty, true))
    }
}

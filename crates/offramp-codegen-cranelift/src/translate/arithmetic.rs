//! Operations that work on each lane by itself and keep its type, and comparisons.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, types};
use offramp_ir::{BinaryOp, Flags, FloatCmp, Inst, IntCmp, Result, UnaryOp, Value};

use super::Translator;
use super::parts::Parts;
use crate::{arch, failure};

impl Translator<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, x: Value) -> Result<Parts> {
        let emit: fn(&mut Self, [clif::Value; 1]) -> clif::Value = match op {
            UnaryOp::FNeg => |this, [x]| this.ins().fneg(x),
            UnaryOp::FAbs => |this, [x]| this.ins().fabs(x),
            UnaryOp::Sqrt => |this, [x]| this.ins().sqrt(x),
            UnaryOp::Floor => |this, [x]| this.ins().floor(x),
            UnaryOp::Ceil => |this, [x]| this.ins().ceil(x),
            UnaryOp::FTrunc => |this, [x]| this.ins().trunc(x),
            UnaryOp::Rint => |this, [x]| this.ins().nearest(x),
            UnaryOp::Clz => |this, [x]| this.ins().clz(x),
            UnaryOp::Ctz => |this, [x]| this.ins().ctz(x),
            UnaryOp::Popcount => |this, [x]| this.ins().popcnt(x),
            _ => return Err(failure(format!("`{op}` is not a core operation of the host"))),
        };
        if !op.is_float() {
            return Ok(self.each_lane([x], emit));
        }
        let x = self.get(x);
        Ok(self.each_part([x], emit))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, inst: &Inst) -> Parts {
        let (x, y) = (inst.args[0], inst.args[1]);
        let mut flags = inst.flags;
        if matches!(op, BinaryOp::FMin | BinaryOp::FMax) && self.is_constant_number(y) {
            flags |= Flags::NO_NAN;
        }
        let emit = |this: &mut Self, [x, y]: [clif::Value; 2]| this.emit_binary(op, x, y, flags);
        let is_shift =
            matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr | BinaryOp::RotL);
        if is_shift && let Some(amount) = self.uniform(y) {
            let x = self.get(x);
            return self.each_part([x], |this, [x]| emit(this, [x, amount]));
        }
        let scalar_only = is_shift
            || op.is_division()
            || matches!(op, BinaryOp::SMulHi | BinaryOp::UMulHi)
            || (op == BinaryOp::Mul && inst.ty.bits() == 8);
        if scalar_only {
            return self.each_lane([x, y], emit);
        }
        let operands = self.get_all(&inst.args);
        self.each_part(operands, emit)
    }

    fn is_constant_number(&self, value: Value) -> bool {
        let ty = self.source.ty(value);
        self.source.as_const(value).is_some_and(|bits| !ty.float_from_bits(bits).is_nan())
    }

    /// One scalar or part. The amount of a shift is a scalar either way.
    fn emit_binary(
        &mut self,
        op: BinaryOp,
        x: clif::Value,
        y: clif::Value,
        flags: Flags,
    ) -> clif::Value {
        let ty = self.type_of(x);
        match op {
            BinaryOp::Add => self.ins().iadd(x, y),
            BinaryOp::Sub => self.ins().isub(x, y),
            BinaryOp::Mul => self.ins().imul(x, y),
            BinaryOp::SDiv => self.ins().sdiv(x, y),
            BinaryOp::UDiv => self.ins().udiv(x, y),
            BinaryOp::SRem => self.ins().srem(x, y),
            BinaryOp::URem => self.ins().urem(x, y),
            BinaryOp::And => self.ins().band(x, y),
            BinaryOp::Or => self.ins().bor(x, y),
            BinaryOp::Xor => self.ins().bxor(x, y),
            BinaryOp::Shl => self.ins().ishl(x, y),
            BinaryOp::LShr => self.ins().ushr(x, y),
            BinaryOp::AShr => self.ins().sshr(x, y),
            BinaryOp::RotL if ty.is_vector() => {
                let rest = self.ins().ineg(y);
                let (high, low) = (self.ins().ishl(x, y), self.ins().ushr(x, rest));
                self.ins().bor(high, low)
            }
            BinaryOp::RotL => self.ins().rotl(x, y),
            BinaryOp::SMin => self.ins().smin(x, y),
            BinaryOp::SMax => self.ins().smax(x, y),
            BinaryOp::UMin => self.ins().umin(x, y),
            BinaryOp::UMax => self.ins().umax(x, y),
            BinaryOp::SMulHi => self.ins().smulhi(x, y),
            BinaryOp::UMulHi => self.ins().umulhi(x, y),
            BinaryOp::FAdd => self.ins().fadd(x, y),
            BinaryOp::FSub => self.ins().fsub(x, y),
            BinaryOp::FMul => self.ins().fmul(x, y),
            BinaryOp::FDiv => self.ins().fdiv(x, y),
            BinaryOp::FMin => self.choose_number([x, y], [x, y], flags),
            BinaryOp::FMax => self.choose_number([y, x], [x, y], flags),
            BinaryOp::CopySign if ty.is_vector() => {
                let sign = self.constant(ty, 1 << (ty.lane_bits() - 1));
                self.ins().bitselect(sign, y, x)
            }
            BinaryOp::CopySign => self.ins().fcopysign(x, y),
        }
    }

    /// `x` if `low < high` or `y` is NaN, else `y`. Cranelift's own `fmin` prefers the NaN.
    /// `NO_NAN` in `flags` need only hold for `y`.
    fn choose_number(
        &mut self,
        [low, high]: [clif::Value; 2],
        [x, y]: [clif::Value; 2],
        flags: Flags,
    ) -> clif::Value {
        let less = self.ins().fcmp(FloatCC::LessThan, low, high);
        let chosen = self.choose(less, x, y);
        if flags.contains(Flags::NO_NAN) {
            return chosen;
        }
        let is_nan = self.ins().fcmp(FloatCC::Unordered, y, y);
        self.choose(is_nan, x, chosen)
    }

    /// Selects by a truth value, or by one part of a mask whose lanes are as wide as `x`'s.
    fn choose(&mut self, condition: clif::Value, x: clif::Value, y: clif::Value) -> clif::Value {
        let ty = self.type_of(x);
        if !self.type_of(condition).is_vector() {
            return self.ins().select(condition, x, y);
        }
        // Cranelift finds better instructions itself where it sees the comparison.
        let dfg = &self.cursor.func.dfg;
        let maker = dfg.value_def(condition).inst().map(|inst| dfg.insts[inst].opcode());
        let is_comparison = matches!(maker, Some(Opcode::Icmp | Opcode::Fcmp));
        if is_comparison || !self.isa.has_blendv_lowering(types::I8X16) {
            let condition = self.reinterpret(condition, ty);
            return self.ins().bitselect(condition, x, y);
        }
        let [condition, x, y] = [condition, x, y].map(|part| self.reinterpret(part, types::I8X16));
        let chosen = self.ins().blendv(condition, x, y);
        self.reinterpret(chosen, ty)
    }

    pub(super) fn select(&mut self, args: &[Value]) -> Parts {
        let [x, y] = self.get_all(&args[1..]);
        let lane = x.lane.as_int();
        if self.source.ty(args[0]).is_vector() {
            let mask = self.get_as(args[0], lane);
            return self.each_part([x, y, mask], |this, [x, y, mask]| this.choose(mask, x, y));
        }
        let condition = self.scalar(args[0]);
        self.each_part([x, y], |this, [x, y]| this.choose(condition, x, y))
    }

    pub(super) fn multiply_add(&mut self, args: &[Value], fused: bool) -> Parts {
        let operands = self.get_all(args);
        self.each_part(operands, |this, [x, y, z]| {
            if fused {
                return this.ins().fma(x, y, z);
            }
            let product = this.ins().fmul(x, y);
            this.ins().fadd(product, z)
        })
    }

    pub(super) fn compare_integers(&mut self, cmp: IntCmp, args: &[Value]) -> Parts {
        let ty = self.source.ty(args[0]);
        // As a signed number a true `i1` is -1, but we hold it as 1.
        let is_reversed = ty.is_bool() && !ty.is_vector() && cmp.is_signed();
        let condition = match if is_reversed { cmp.swapped() } else { cmp } {
            IntCmp::Eq => IntCC::Equal,
            IntCmp::Ne => IntCC::NotEqual,
            IntCmp::Slt => IntCC::SignedLessThan,
            IntCmp::Sle => IntCC::SignedLessThanOrEqual,
            IntCmp::Sgt => IntCC::SignedGreaterThan,
            IntCmp::Sge => IntCC::SignedGreaterThanOrEqual,
            IntCmp::Ult => IntCC::UnsignedLessThan,
            IntCmp::Ule => IntCC::UnsignedLessThanOrEqual,
            IntCmp::Ugt => IntCC::UnsignedGreaterThan,
            IntCmp::Uge => IntCC::UnsignedGreaterThanOrEqual,
        };
        let operands = self.get_all(args);
        self.each_part(operands, |this, [x, y]| this.ins().icmp(condition, x, y))
    }

    pub(super) fn compare_floats(&mut self, cmp: FloatCmp, args: &[Value]) -> Parts {
        // Two of the comparisons have no vector instruction, and hold when either of two others does.
        let (condition, alternative) = match cmp {
            FloatCmp::One => (FloatCC::LessThan, Some(FloatCC::GreaterThan)),
            FloatCmp::Ueq => (FloatCC::Unordered, Some(FloatCC::Equal)),
            FloatCmp::Oeq => (FloatCC::Equal, None),
            FloatCmp::Olt => (FloatCC::LessThan, None),
            FloatCmp::Ole => (FloatCC::LessThanOrEqual, None),
            FloatCmp::Ogt => (FloatCC::GreaterThan, None),
            FloatCmp::Oge => (FloatCC::GreaterThanOrEqual, None),
            FloatCmp::Ord => (FloatCC::Ordered, None),
            FloatCmp::Uno => (FloatCC::Unordered, None),
            FloatCmp::Une => (FloatCC::NotEqual, None),
            FloatCmp::Ult => (FloatCC::UnorderedOrLessThan, None),
            FloatCmp::Ule => (FloatCC::UnorderedOrLessThanOrEqual, None),
            FloatCmp::Ugt => (FloatCC::UnorderedOrGreaterThan, None),
            FloatCmp::Uge => (FloatCC::UnorderedOrGreaterThanOrEqual, None),
        };
        let operands = self.get_all(args);
        self.each_part(operands, |this, [x, y]| {
            if this.type_of(x).is_vector() && !arch::compares_vectors_by(condition) {
                let fails = this.ins().fcmp(condition.complement(), x, y);
                return this.ins().bnot(fails);
            }
            let holds = this.ins().fcmp(condition, x, y);
            let Some(alternative) = alternative else { return holds };
            let alternative = this.ins().fcmp(alternative, x, y);
            this.ins().bor(holds, alternative)
        })
    }
}

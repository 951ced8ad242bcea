//! Identities of arithmetic, comparisons and selects.

use super::Simplifier;
use crate::fold::int_compare;
use crate::{BinaryOp as B, CastOp, Flags, IntCmp, Op, Register, Type, Value, fold_lane};

const NONE: Flags = Flags::empty();
/// How far to look for what makes a number non-negative.
const SIGN_DEPTH: u32 = 4;

impl Simplifier<'_> {
    pub(super) fn binary(&mut self, op: B, [x, y]: [Value; 2], flags: Flags) -> Option<Value> {
        let ty = self.func.ty(x);
        if op.is_commutative() && self.func.as_const(x).is_some() && self.func.as_const(y).is_none()
        {
            return Some(self.emit_with(Op::Binary(op), ty, &[y, x], flags));
        }
        match (op, self.func.as_const(y)) {
            (_, Some(bits)) if op.is_float() => self.float_with_constant(op, x, bits, flags),
            (_, Some(bits)) => self.int_with_constant(op, x, bits, flags),
            (B::Sub | B::Xor, _) if x == y => Some(self.func.constant(ty, 0)),
            (B::And | B::Or | B::SMin | B::SMax | B::UMin | B::UMax, _) if x == y => Some(x),
            (B::Shl | B::LShr | B::AShr | B::RotL, _) => {
                let (amount, mask) = self.with_constant(y, Op::Binary(B::And))?;
                let needed = u64::from(ty.bits() - 1);
                (mask & needed == needed).then(|| self.emit(Op::Binary(op), ty, &[x, amount]))
            }
            _ => None,
        }
    }

    fn float_with_constant(&mut self, op: B, x: Value, bits: u64, flags: Flags) -> Option<Value> {
        let ty = self.func.ty(x);
        let number = ty.float_from_bits(bits);
        match op {
            B::FMul | B::FDiv if number == 1.0 => Some(x),
            B::FDiv => {
                // Dividing by a power of two is multiplying by its reciprocal, if that is finite.
                let is_power_of_two = number.is_normal()
                    && number.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
                let reciprocal = ty.float_to_bits(number.recip());
                let exact = is_power_of_two && ty.float_from_bits(reciprocal) * number == 1.0;
                exact.then(|| self.binary_imm(B::FMul, x, reciprocal, flags - Flags::CONTRACT))
            }
            _ => None,
        }
    }

    fn int_with_constant(&mut self, op: B, x: Value, bits: u64, flags: Flags) -> Option<Value> {
        let ty = self.func.ty(x);
        let (ones, width) = (ty.mask(), u64::from(ty.bits()));
        let shift = u64::from(bits.trailing_zeros());
        let is_min = bits == ones ^ (ones >> 1);
        let signed_flags = if is_min { NONE } else { flags & Flags::NSW };
        Some(match (op, bits) {
            (B::Add | B::Sub | B::Or | B::Xor | B::UMax, 0) | (B::Mul | B::SDiv | B::UDiv, 1) => x,
            (B::Shl | B::LShr | B::AShr | B::RotL, _) if bits.is_multiple_of(width) => x,
            (B::Shl | B::LShr | B::AShr | B::RotL, _) if bits > width => {
                self.binary_imm(op, x, bits % width, NONE)
            }
            (B::Mul | B::And | B::UMin, 0) | (B::SRem, 1) => self.func.constant(ty, 0),
            (B::And, _) if bits == ones => x,
            (B::Or, _) if bits == ones => self.func.constant(ty, ones),
            (B::Sub, _) => self.binary_imm(B::Add, x, bits.wrapping_neg(), signed_flags),
            (B::Mul, _) if bits.is_power_of_two() => {
                self.binary_imm(B::Shl, x, shift, signed_flags)
            }
            (B::SDiv | B::SRem, _) if ty.signed(bits) > 0 && self.is_natural(x) => {
                self.binary_imm(if op == B::SDiv { B::UDiv } else { B::URem }, x, bits, NONE)
            }
            (B::UDiv, _) if bits.is_power_of_two() => self.binary_imm(B::LShr, x, shift, NONE),
            (B::URem, _) if bits.is_power_of_two() => self.binary_imm(B::And, x, bits - 1, NONE),
            _ => return self.regroup(op, x, bits, flags),
        })
    }

    /// Whether the sign bit of the integer `x` is known to be clear.
    pub(super) fn is_natural(&self, x: Value) -> bool {
        self.is_natural_within(x, SIGN_DEPTH)
    }

    fn is_natural_within(&self, x: Value, depth: u32) -> bool {
        let inst = &self.func[x];
        let operand = |&arg: &Value| depth > 0 && self.is_natural_within(arg, depth - 1);
        match inst.op {
            Op::Const(bits) => inst.ty.signed(bits) >= 0,
            Op::Cast(CastOp::ZExt) | Op::Register(Register::LocalId | Register::GroupSize, _) => {
                true
            }
            Op::Binary(B::And | B::UMin | B::SMax) => inst.args.iter().any(operand),
            Op::Binary(B::LShr) => self
                .func
                .as_const(inst.args[1])
                .is_some_and(|by| !by.is_multiple_of(inst.ty.bits().into())),
            Op::Binary(B::SMin | B::Or | B::Xor) => inst.args.iter().all(operand),
            _ => false,
        }
    }

    /// Combines the constant of `x op bits` with one inside `x`.
    fn regroup(&mut self, op: B, x: Value, bits: u64, flags: Flags) -> Option<Value> {
        let ty = self.func.ty(x);
        let combine = |inner: u64| fold_lane(&Op::Binary(op), ty, ty, &[inner, bits]);
        match (op, self.func[x].op.clone()) {
            (B::Add | B::Mul | B::And | B::Or | B::Xor, Op::Binary(inner)) if inner == op => {
                let (base, first) = self.with_constant(x, Op::Binary(op))?;
                let total = combine(first)?;
                let exact = op == B::Add
                    && ty.signed(first).checked_add(ty.signed(bits)) == Some(ty.signed(total));
                let kept = if exact { flags & self.func[x].flags & Flags::NSW } else { NONE };
                Some(self.binary_imm(op, base, total, kept))
            }
            // In addresses, so that constants end up in the access.
            (B::Mul | B::Shl, Op::Binary(B::Add)) if ty == Type::I64 => {
                let (base, addend) = self.with_constant(x, Op::Binary(B::Add))?;
                let scaled = self.binary_imm(op, base, bits, NONE);
                Some(self.binary_imm(B::Add, scaled, combine(addend)?, NONE))
            }
            (B::Xor, Op::ICmp(cmp)) => {
                let args = self.func[x].args.clone();
                Some(self.emit(Op::ICmp(cmp.negated()), ty, &args))
            }
            // How optimised SPIR-V spells the extensions of an `int`.
            (B::AShr, Op::Binary(B::Shl)) if ty == Type::I64 && bits == 32 => {
                let (wide, _) =
                    self.with_constant(x, Op::Binary(B::Shl)).filter(|shift| shift.1 == 32)?;
                let narrow = self.emit(Op::Cast(CastOp::Trunc), Type::I32, &[wide]);
                Some(self.emit(Op::Cast(CastOp::SExt), ty, &[narrow]))
            }
            (B::And, _) if ty == Type::I64 && bits == u64::from(u32::MAX) => {
                let narrow = self.emit(Op::Cast(CastOp::Trunc), Type::I32, &[x]);
                Some(self.emit(Op::Cast(CastOp::ZExt), ty, &[narrow]))
            }
            (B::And, Op::Cast(CastOp::ZExt)) => {
                let possible = self.func.ty(self.func[x].args[0]).mask();
                (bits & possible == possible).then_some(x)
            }
            _ => None,
        }
    }

    pub(super) fn compare(&mut self, cmp: IntCmp, x: Value, y: Value) -> Option<Value> {
        let ty = self.func.ty(x);
        let result = ty.as_bool();
        if x == y {
            return Some(self.func.constant(result, int_compare(cmp, ty, 0, 0).into()));
        }
        if let (IntCmp::Eq | IntCmp::Ne, Some(left), Some(right)) =
            (cmp, self.two_valued(x), self.two_valued(y))
            && !ty.is_bool()
            && left.1 == right.1
            && left.1[0] != left.1[1]
        {
            let differs = self.emit(Op::Binary(B::Xor), result, &[left.0, right.0]);
            return Some(self.binary_imm(B::Xor, differs, (cmp == IntCmp::Eq).into(), NONE));
        }
        let Some(bits) = self.func.as_const(y) else {
            self.func.as_const(x)?;
            return Some(self.emit(Op::ICmp(cmp.swapped()), result, &[y, x]));
        };
        let (condition, outcomes) = self.two_valued(x)?;
        Some(match outcomes.map(|outcome| int_compare(cmp, ty, outcome, bits)) {
            [true, false] => condition,
            [false, true] => self.binary_imm(B::Xor, condition, 1, NONE),
            [always, _] => self.func.constant(result, always.into()),
        })
    }

    /// The condition that decides `x`, and the constants that `x` is when it holds and when not.
    fn two_valued(&self, x: Value) -> Option<(Value, [u64; 2])> {
        let inst = &self.func[x];
        let found = match (&inst.op, &inst.args[..]) {
            _ if inst.ty.is_bool() => (x, [1, 0]),
            (Op::Cast(CastOp::ZExt), &[condition]) => (condition, [1, 0]),
            (Op::Cast(CastOp::SExt), &[condition]) => (condition, [inst.ty.mask(), 0]),
            (Op::Select, &[condition, a, b]) => {
                (condition, [self.func.as_const(a)?, self.func.as_const(b)?])
            }
            _ => return None,
        };
        (self.func.ty(found.0) == inst.ty.as_bool()).then_some(found)
    }

    pub(super) fn select(&mut self, condition: Value, x: Value, y: Value) -> Option<Value> {
        let ty = self.func.ty(x);
        if let Some(bits) = self.func.as_const(condition) {
            return Some(if bits == 0 { y } else { x });
        }
        if x == y || self.func[y].op == Op::Undef {
            return Some(x);
        }
        if self.func[x].op == Op::Undef {
            return Some(y);
        }
        if let Some((opposite, _)) = self.with_constant(condition, Op::Binary(B::Xor)) {
            return Some(self.emit(Op::Select, ty, &[opposite, y, x]));
        }
        match (self.func.as_const(x), self.func.as_const(y)) {
            _ if ty != self.func.ty(condition) => None,
            (_, Some(0)) => Some(self.emit(Op::Binary(B::And), ty, &[condition, x])),
            (Some(1), _) => Some(self.emit(Op::Binary(B::Or), ty, &[condition, y])),
            _ => None,
        }
    }
}

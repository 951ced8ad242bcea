//! Division that cannot trap, and 8- and 16-bit arithmetic in 32 bits.

use crate::{
    BinaryOp as B, Builder, CastOp, Conversion, IntCmp, Op, Scalar, Target, Type, UnaryOp, Value,
};

/// Narrower vectors divide no faster than their lanes do one by one.
const MIN_DIVIDING_BITS: u32 = 256;

/// Makes a division for the host that cannot trap. CPUs divide no vectors of integers, but `f64`
/// holds a quotient of 32-bit numbers closely enough to truncate.
pub(super) fn divide_safely(b: &mut Builder<'_>, value: Value, target: &Target) -> Option<Value> {
    // Vectors are guarded too, so that a lane and a scalar agree on what is unspecified.
    guard_division(b, value);
    let inst = &b.func[value];
    let (x, y, ty) = (inst.args[0], inst.args[1], inst.ty);
    if !ty.is_vector() || target.vector_bits < MIN_DIVIDING_BITS {
        return None;
    }
    // LLVM multiplies for a constant divisor by itself, but takes 64-bit lanes one by one.
    if ty.bits() > 32 {
        return crate::gpu::multiply_for_division(b, value);
    }
    if b.func.as_const(y).is_some() {
        return None;
    }
    let is_remainder = matches!(inst.op, Op::Binary(B::SRem | B::URem));
    let (to_float, back) = match inst.op {
        Op::Binary(B::SDiv | B::SRem) => (CastOp::SiToFp, CastOp::FpToSi),
        _ => (CastOp::UiToFp, CastOp::FpToUi),
    };
    let [above, below] = [x, y].map(|each| b.cast(to_float, each, ty.with_scalar(Scalar::F64)));
    let exact = b.binary(B::FDiv, above, below);
    let quotient = b.cast(back, exact, ty);
    if !is_remainder {
        return Some(quotient);
    }
    let whole = b.binary(B::Mul, quotient, y);
    Some(b.binary(B::Sub, x, whole))
}

/// Makes the divisor 1 wherever the division would trap. Keeps the instruction.
pub(crate) fn guard_division(b: &mut Builder<'_>, value: Value) -> Option<Value> {
    let inst = &b.func[value];
    let (x, y, ty) = (inst.args[0], inst.args[1], inst.ty);
    let signed = matches!(inst.op, Op::Binary(B::SDiv | B::SRem));
    if b.func.as_const(y).is_some_and(|bits| bits != 0 && bits != ty.mask()) {
        return None;
    }
    let mut traps = b.icmp_imm(IntCmp::Eq, y, 0);
    if signed {
        let is_min = b.icmp_imm(IntCmp::Eq, x, 1 << (ty.bits() - 1));
        let is_minus_one = b.icmp_imm(IntCmp::Eq, y, u64::MAX);
        let overflows = b.binary(B::And, is_min, is_minus_one);
        traps = b.binary(B::Or, traps, overflows);
    }
    let one = b.constant(ty, 1);
    b.func[value].args[1] = b.select(traps, one, y);
    None
}

fn is_narrow(ty: Type) -> bool {
    matches!(ty.scalar, Scalar::I8 | Scalar::I16)
}

fn extend(b: &mut Builder<'_>, x: Value, signed: bool) -> Value {
    b.resize(x, b.ty(x).with_scalar(Scalar::I32), signed)
}

/// Does an operation on `i8` or `i16` in `i32`.
pub(super) fn widen(b: &mut Builder<'_>, value: Value) -> Option<Value> {
    let inst = &b.func[value];
    let (ty, x) = (inst.ty, *inst.args.first()?);
    if !is_narrow(ty) && !is_narrow(b.ty(x)) {
        return None;
    }
    let (wide, last) = (ty.with_scalar(Scalar::I32), inst.args[inst.args.len() - 1]);
    let result = match inst.op.clone() {
        Op::Unary(op) => unary(b, op, x),
        Op::Binary(op) => binary(b, op, x, last),
        Op::ICmp(cmp) => {
            let [x, y] = [x, last].map(|arg| extend(b, arg, cmp.is_signed()));
            return Some(b.icmp(cmp, x, y));
        }
        op @ Op::Cast(CastOp::FpToSi | CastOp::FpToUi) => b.push(op, wide, &[x]),
        Op::Convert(how) if is_narrow(ty) => convert(b, how, x, ty),
        op => {
            let signed = match op {
                Op::Cast(CastOp::SiToFp) => true,
                Op::Cast(CastOp::UiToFp) | Op::Switch(_) => false,
                Op::Convert(how) => how.from_signed,
                _ => return None,
            };
            b.func[value].args[0] = extend(b, x, signed);
            return None;
        }
    };
    Some(b.resize(result, ty, false))
}

fn unary(b: &mut Builder<'_>, op: UnaryOp, x: Value) -> Value {
    let width = u64::from(b.ty(x).bits());
    let mut x = extend(b, x, false);
    if op == UnaryOp::Ctz {
        x = b.binary_imm(B::Or, x, 1 << width);
    }
    let count = b.unary(op, x);
    if op == UnaryOp::Clz { b.binary_imm(B::Sub, count, 32 - width) } else { count }
}

fn binary(b: &mut Builder<'_>, op: B, x: Value, y: Value) -> Value {
    let width = u64::from(b.ty(x).bits());
    let signed = matches!(op, B::SDiv | B::SRem | B::AShr | B::SMin | B::SMax | B::SMulHi);
    let [x, mut y] = [x, y].map(|arg| extend(b, arg, signed));
    if matches!(op, B::Shl | B::LShr | B::AShr | B::RotL) {
        y = b.binary_imm(B::And, y, width - 1);
    }
    match op {
        B::SMulHi | B::UMulHi => {
            let product = b.binary(B::Mul, x, y);
            b.binary_imm(B::LShr, product, width)
        }
        B::RotL => {
            let shifted = b.binary(B::Shl, x, y);
            let wrapped = b.binary_imm(B::LShr, shifted, width);
            b.binary(B::Or, shifted, wrapped)
        }
        _ => b.binary(op, x, y),
    }
}

fn convert(b: &mut Builder<'_>, how: Conversion, x: Value, to: Type) -> Value {
    let wide = b.push(Op::Convert(how), to.with_scalar(Scalar::I32), &[x]);
    match (how.saturate, how.to_signed) {
        (false, _) => wide,
        (true, false) => b.binary_imm(B::UMin, wide, to.mask()),
        (true, true) => {
            let below_max = b.binary_imm(B::SMin, wide, to.mask() >> 1);
            b.binary_imm(B::SMax, below_max, !(to.mask() >> 1))
        }
    }
}

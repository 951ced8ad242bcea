//! The floating-point functions that take a few instructions and need no library.

use std::f64::consts::PI;

use offramp_ir::{
    BinaryOp, Builder, ExtOp, Flags, FloatCmp, IntCmp, Op, Target, Type, UnaryOp, Value,
};

use crate::convert::precision;
use crate::emit::{Emit, sign_bit};

/// Expands `op`, if it is one that works in its operands' own type, `half` included.
pub(crate) fn expand_exact(
    b: &mut Builder<'_>,
    target: &Target,
    op: ExtOp,
    ty: Type,
    args: &[Value],
) -> Option<Value> {
    Some(match (op, args) {
        (ExtOp::Fabs, &[x]) => b.fabs(x),
        (ExtOp::Ceil, &[x]) => b.unary(UnaryOp::Ceil, x),
        (ExtOp::Floor, &[x]) => b.unary(UnaryOp::Floor, x),
        (ExtOp::Rint, &[x]) => b.unary(UnaryOp::Rint, x),
        (ExtOp::Trunc, &[x]) => b.unary(UnaryOp::FTrunc, x),
        (ExtOp::Copysign, &[x, y]) => b.binary(BinaryOp::CopySign, x, y),
        (ExtOp::Fmax | ExtOp::FmaxCommon, &[x, y]) => b.binary(BinaryOp::FMax, x, y),
        (ExtOp::Fmin | ExtOp::FminCommon, &[x, y]) => b.binary(BinaryOp::FMin, x, y),
        (ExtOp::Fclamp, &[x, low, high]) => clamp(b, x, low, high),
        (ExtOp::Fma, &[x, y, z]) => fma(b, target, [x, y, z]),
        (ExtOp::Mad, &[x, y, z]) => b.mul_add(x, y, z),
        (ExtOp::Nextafter, &[x, y]) => next_after(b, x, y),
        (ExtOp::Nan, &[code]) => {
            let code = b.resize(code, ty.as_int(), false);
            let payload = b.binary_imm(BinaryOp::And, code, (1 << (precision(ty) - 2)) - 1);
            let bits = b.binary_imm(BinaryOp::Or, payload, ty.float_to_bits(f64::NAN));
            b.reinterpret(bits, ty)
        }
        _ => return None,
    })
}

/// Expands `op`, if it is a short formula. The operands are `f32` or `f64`.
pub(crate) fn expand_formula(
    b: &mut Builder<'_>,
    op: ExtOp,
    args: &[Value],
    flags: Flags,
) -> Option<Value> {
    let flags = flags | slack(op);
    Some(match (op, args) {
        (ExtOp::Sqrt | ExtOp::HalfSqrt | ExtOp::NativeSqrt, &[x]) => sqrt(b, x, flags),
        // Two correctly rounded steps stay within the 2 ulp that `rsqrt` is allowed.
        (ExtOp::Rsqrt, &[x]) => rsqrt(b, x, Flags::empty()),
        (ExtOp::HalfRsqrt | ExtOp::NativeRsqrt, &[x]) => rsqrt(b, x, flags),
        (ExtOp::HalfRecip | ExtOp::NativeRecip, &[x]) => reciprocal(b, x, flags),
        (ExtOp::HalfDivide | ExtOp::NativeDivide, &[x, y]) => divide(b, x, y, flags),
        (ExtOp::Degrees, &[x]) => b.binary_float(BinaryOp::FMul, x, 180.0 / PI),
        (ExtOp::Radians, &[x]) => b.binary_float(BinaryOp::FMul, x, PI / 180.0),
        (ExtOp::Mix, &[x, y, share]) => {
            let span = b.binary(BinaryOp::FSub, y, x);
            b.mul_add(span, share, x)
        }
        (ExtOp::Step, &[edge, x]) => {
            let (below, one) = (b.fcmp(FloatCmp::Olt, x, edge), b.float(b.ty(x), 1.0));
            b.select_imm(below, 0, one)
        }
        (ExtOp::Smoothstep, &[low, high, x]) => smooth_step(b, low, high, x),
        (ExtOp::Sign, &[x]) => sign(b, x),
        _ => return None,
    })
}

/// The accuracy that the `half_` and `native_` forms give up.
fn slack(op: ExtOp) -> Flags {
    match op.name().split_once('_') {
        Some(("half", _)) => Flags::RELAXED,
        Some(("native", _)) => Flags::RELAXED | Flags::APPROX,
        _ => Flags::empty(),
    }
}

/// `x * y + z`, rounded once. Through `f32`, a `half` result would be rounded twice; `f64` holds
/// every sum that comes near a tie exactly.
pub(crate) fn fma(b: &mut Builder<'_>, target: &Target, args: [Value; 3]) -> Value {
    let ty = b.ty(args[0]);
    let widen = ty.element() == Type::F16 && !target.f16_arithmetic;
    let args = args.map(|x| if widen { b.resize_float(x, Type::F64) } else { x });
    let result = b.push(Op::Fma, b.ty(args[0]), &args);
    b.resize_float(result, ty)
}

pub(crate) fn sqrt(b: &mut Builder<'_>, x: Value, flags: Flags) -> Value {
    b.push_with(Op::Unary(UnaryOp::Sqrt), b.ty(x), &[x], flags)
}

pub(crate) fn divide(b: &mut Builder<'_>, x: Value, y: Value, flags: Flags) -> Value {
    b.push_with(Op::Binary(BinaryOp::FDiv), b.ty(x), &[x, y], flags)
}

fn reciprocal(b: &mut Builder<'_>, x: Value, flags: Flags) -> Value {
    let one = b.float(b.ty(x), 1.0);
    divide(b, one, x, flags)
}

pub(crate) fn rsqrt(b: &mut Builder<'_>, x: Value, flags: Flags) -> Value {
    let root = sqrt(b, x, flags);
    reciprocal(b, root, flags)
}

fn clamp(b: &mut Builder<'_>, x: Value, low: Value, high: Value) -> Value {
    let raised = b.binary(BinaryOp::FMax, x, low);
    b.binary(BinaryOp::FMin, raised, high)
}

fn smooth_step(b: &mut Builder<'_>, low: Value, high: Value, x: Value) -> Value {
    let [zero, one, minus_two, three] = [0.0, 1.0, -2.0, 3.0].map(|n| b.float(b.ty(x), n));
    let (offset, span) = (b.binary(BinaryOp::FSub, x, low), b.binary(BinaryOp::FSub, high, low));
    let share = b.binary(BinaryOp::FDiv, offset, span);
    let t = clamp(b, share, zero, one);
    let (square, rest) = (b.binary(BinaryOp::FMul, t, t), b.mul_add(t, minus_two, three));
    b.binary(BinaryOp::FMul, square, rest)
}

fn sign(b: &mut Builder<'_>, x: Value) -> Value {
    let one = b.float(b.ty(x), 1.0);
    let unit = b.binary(BinaryOp::CopySign, one, x);
    let (is_zero, is_nan) = (b.fcmp_float(FloatCmp::Oeq, x, 0.0), b.fcmp(FloatCmp::Uno, x, x));
    let result = b.select(is_zero, x, unit);
    b.select_imm(is_nan, 0, result)
}

fn next_after(b: &mut Builder<'_>, x: Value, towards: Value) -> Value {
    let ty = b.ty(x);
    let (bits, goal_bits) = (b.bits_of(x), b.bits_of(towards));
    let rising = b.fcmp(FloatCmp::Olt, x, towards);
    let negative = b.icmp_imm(IntCmp::Slt, bits, 0);
    let outward = b.binary(BinaryOp::Xor, rising, negative);
    let inward_step = b.constant(ty.as_int(), u64::MAX);
    let step = b.select_imm(outward, 1, inward_step);
    let stepped = b.binary(BinaryOp::Add, bits, step);

    let goal_sign = b.binary_imm(BinaryOp::And, goal_bits, sign_bit(ty));
    let smallest = b.binary_imm(BinaryOp::Or, goal_sign, 1);
    let is_zero = b.fcmp_float(FloatCmp::Oeq, x, 0.0);
    let moved = b.select(is_zero, smallest, stepped);

    let arrived = b.fcmp(FloatCmp::Oeq, x, towards);
    let unordered = b.fcmp(FloatCmp::Uno, x, towards);
    let result = b.select(arrived, goal_bits, moved);
    let result = b.select_imm(unordered, ty.float_to_bits(f64::NAN), result);
    b.reinterpret(result, ty)
}

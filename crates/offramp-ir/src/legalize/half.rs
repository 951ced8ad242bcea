//! `f16` on targets with little or none of it.

use crate::{
    BinaryOp as B, Builder, CastOp, FloatCmp, Function, IntCmp, Op, Scalar, Target, UnaryOp, Value,
};

const SIGN: u64 = 0x8000;
const MAGNITUDE: u64 = 0x7fff;
const INFINITY: u64 = 0x7c00;
const QUIET_NAN: u64 = 0x7e00;
const FLOAT_INFINITY: u64 = 0x7f80_0000;
/// How many more mantissa bits a `float` has.
const EXTRA_BITS: u64 = 13;
/// How much larger the exponent bias of a `float` is.
const EXTRA_BIAS: u64 = 112;

fn cast_to(b: &mut Builder<'_>, op: CastOp, x: Value, scalar: Scalar) -> Value {
    b.cast(op, x, b.ty(x).with_scalar(scalar))
}

fn mentions_half(func: &Function) -> bool {
    func.values().any(|value| func.ty(value).scalar == Scalar::F16)
}

/// Does in `f32` what the target cannot do in `f16`. Twice the precision makes the second rounding
/// harmless.
pub(super) fn promote(func: &mut Function, target: &Target) {
    if !mentions_half(func) {
        return;
    }
    func.rewrite(|b, value| {
        let inst = b.func[value].clone();
        let x = *inst.args.first()?;
        let (from, to) = (b.ty(x).scalar, inst.ty.scalar);
        match inst.op {
            _ if from != Scalar::F16 && to != Scalar::F16 => return None,
            Op::Binary(B::FAdd | B::FSub | B::FMul) | Op::Fma | Op::MulAdd | Op::FCmp(_)
                if target.f16_arithmetic =>
            {
                return None;
            }
            Op::Cast(CastOp::FpExt | CastOp::FpTrunc)
                if from == Scalar::F32 || to == Scalar::F32 =>
            {
                return None;
            }
            Op::Cast(CastOp::Bitcast) => return None,
            Op::Cast(CastOp::FpTrunc) => {
                let odd = narrow_to_odd(b, x);
                return Some(cast_to(b, CastOp::FpTrunc, odd, Scalar::F16));
            }
            Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs) | Op::Binary(B::CopySign) => {
                return Some(change_sign(b, &inst));
            }
            Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::MulAdd | Op::FCmp(_) | Op::Cast(_) => {}
            _ => return None,
        }
        let widen = |&arg: &Value| match from {
            Scalar::F16 => cast_to(b, CastOp::FpExt, arg, Scalar::F32),
            _ => arg,
        };
        let args: Vec<_> = inst.args.iter().map(widen).collect();
        let wide = if to == Scalar::F16 { inst.ty.with_scalar(Scalar::F32) } else { inst.ty };
        let result = b.push(inst.op, wide, &args);
        Some(b.cast(CastOp::FpTrunc, result, inst.ty))
    });
}

fn change_sign(b: &mut Builder<'_>, inst: &crate::Inst) -> Value {
    let bits: Vec<_> = inst.args.iter().map(|&arg| b.reinterpret(arg, inst.ty.as_int())).collect();
    let mut result = match inst.op {
        Op::Unary(UnaryOp::FNeg) => b.binary_imm(B::Xor, bits[0], SIGN),
        _ => b.binary_imm(B::And, bits[0], MAGNITUDE),
    };
    if let Some(&other) = bits.get(1) {
        let sign = b.binary_imm(B::And, other, SIGN);
        result = b.binary(B::Or, result, sign);
    }
    b.reinterpret(result, inst.ty)
}

/// Rounds a `double` to the neighbouring `float` whose last bit is set, unless it is exact.
fn narrow_to_odd(b: &mut Builder<'_>, x: Value) -> Value {
    let nearest = cast_to(b, CastOp::FpTrunc, x, Scalar::F32);
    let back = cast_to(b, CastOp::FpExt, nearest, Scalar::F64);
    let [rounded, exact] = [back, x].map(|each| b.unary(UnaryOp::FAbs, each));
    let [too_large, inexact] = [FloatCmp::Ogt, FloatCmp::One].map(|cmp| {
        let holds = b.fcmp(cmp, rounded, exact);
        cast_to(b, CastOp::ZExt, holds, Scalar::I32)
    });
    let bits = cast_to(b, CastOp::Bitcast, nearest, Scalar::I32);
    let truncated = b.binary(B::Sub, bits, too_large);
    let odd = b.binary(B::Or, truncated, inexact);
    cast_to(b, CastOp::Bitcast, odd, Scalar::F32)
}

/// Converts with integer operations, and makes every `f16` an `i16`. Runs after [`promote`].
pub(super) fn erase(func: &mut Function) {
    if !mentions_half(func) {
        return;
    }
    for value in func.values() {
        if func.ty(value).scalar == Scalar::F16 {
            func[value].ty.scalar = Scalar::I16;
        }
    }
    func.index_constants();
    func.rewrite(|b, value| {
        let (x, to) = (*b.func[value].args.first()?, b.ty(value));
        match b.func[value].op {
            Op::Cast(CastOp::FpExt) if b.ty(x).is_int() => Some(extend(b, x)),
            Op::Cast(CastOp::FpTrunc) if to.is_int() => Some(truncate(b, x)),
            Op::Cast(CastOp::Bitcast) => (b.ty(x) == to).then_some(x),
            _ => None,
        }
    });
}

fn extend(b: &mut Builder<'_>, half: Value) -> Value {
    let half = cast_to(b, CastOp::ZExt, half, Scalar::I32);
    let magnitude = b.binary_imm(B::And, half, MAGNITUDE);
    let shifted = b.binary_imm(B::Shl, magnitude, EXTRA_BITS);
    // Multiplying corrects the bias and normalises subnormals at once.
    let unscaled = cast_to(b, CastOp::Bitcast, shifted, Scalar::F32);
    let scale = b.float(b.ty(unscaled), 2f64.powi(EXTRA_BIAS as i32));
    let finite = b.binary(B::FMul, unscaled, scale);
    let finite = cast_to(b, CastOp::Bitcast, finite, Scalar::I32);
    let special = b.binary_imm(B::Or, shifted, FLOAT_INFINITY);
    let is_special = b.icmp_imm(IntCmp::Uge, magnitude, INFINITY);
    let unsigned = b.select(is_special, special, finite);
    let sign = b.binary_imm(B::And, half, SIGN);
    let sign = b.binary_imm(B::Shl, sign, 16);
    let bits = b.binary(B::Or, unsigned, sign);
    cast_to(b, CastOp::Bitcast, bits, Scalar::F32)
}

fn truncate(b: &mut Builder<'_>, float: Value) -> Value {
    const SMALLEST_NORMAL: f32 = 1.0 / 16384.0;
    /// A unit in the last place of this number is the smallest subnormal `half`.
    const ALIGNER: f32 = 0.5;
    let absolute = b.unary(UnaryOp::FAbs, float);
    let magnitude = cast_to(b, CastOp::Bitcast, absolute, Scalar::I32);

    let aligned = b.binary_imm(B::FAdd, absolute, ALIGNER.to_bits().into());
    let aligned = cast_to(b, CastOp::Bitcast, aligned, Scalar::I32);
    let subnormal = b.binary_imm(B::Sub, aligned, ALIGNER.to_bits().into());

    let kept = b.binary_imm(B::LShr, magnitude, EXTRA_BITS);
    let is_odd = b.binary_imm(B::And, kept, 1);
    let almost_half = (1u64 << (EXTRA_BITS - 1)) - 1;
    let rebiased = b.binary_imm(B::Add, magnitude, almost_half.wrapping_sub(EXTRA_BIAS << 23));
    let rounded = b.binary(B::Add, rebiased, is_odd);
    let normal = b.binary_imm(B::LShr, rounded, EXTRA_BITS);
    let normal = b.binary_imm(B::UMin, normal, INFINITY);

    let is_subnormal = b.icmp_imm(IntCmp::Ult, magnitude, SMALLEST_NORMAL.to_bits().into());
    let number = b.select(is_subnormal, subnormal, normal);
    let is_nan = b.icmp_imm(IntCmp::Ugt, magnitude, FLOAT_INFINITY);
    let nan = b.constant(b.ty(number), QUIET_NAN);
    let unsigned = b.select(is_nan, nan, number);
    let bits = cast_to(b, CastOp::Bitcast, float, Scalar::I32);
    let sign = b.binary_imm(B::LShr, bits, 16);
    let sign = b.binary_imm(B::And, sign, SIGN);
    let half = b.binary(B::Or, unsigned, sign);
    cast_to(b, CastOp::Trunc, half, Scalar::I16)
}

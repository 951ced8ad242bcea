//! Functions that the hardware's `f32` estimate instructions answer well enough.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use offramp_ir::{Arch, BinaryOp, Builder, ExtOp, Flags, Op, Target, Type, UnaryOp, Value};

use crate::emit::Emit;
use crate::float::{divide, rsqrt};

/// Adding this to a small `f32` rounds it to an integer, which lands in the sum's low bits.
const ROUNDER: f64 = 1.5 / f32::EPSILON as f64;

/// What `f32` adds to its exponents.
const BIAS: f64 = (f32::MAX_EXP - 1) as f64;

/// Expands `op`, if the target's estimates meet the accuracy that it asks for.
pub(crate) fn expand(
    b: &mut Builder<'_>,
    target: &Target,
    op: ExtOp,
    args: &[Value],
    flags: Flags,
) -> Option<Value> {
    let first = *args.first().filter(|&&first| b.ty(first).element() == Type::F32)?;
    if target.root_estimate && matches!(op, ExtOp::Rsqrt | ExtOp::HalfRsqrt | ExtOp::NativeRsqrt) {
        // Lowering makes a refined estimate of this, which is as good as the exact steps.
        return Some(rsqrt(b, first, Flags::RELAXED));
    }
    if !target.estimates {
        return None;
    }
    Some(match (native_form(op, target, flags), args) {
        (ExtOp::NativeRsqrt, &[x]) => b.unary(UnaryOp::RsqrtEstimate, x),
        (ExtOp::Exp, &[x]) => reduced_exp2(b, x, LOG2_E),
        (ExtOp::Exp10, &[x]) => reduced_exp2(b, x, LOG2_10),
        (ExtOp::NativeExp2, &[x]) => b.unary(UnaryOp::Exp2Estimate, x),
        (ExtOp::NativeExp, &[x]) => scaled_exp2(b, x, LOG2_E),
        (ExtOp::NativeExp10, &[x]) => scaled_exp2(b, x, LOG2_10),
        (ExtOp::NativeLog2, &[x]) => b.unary(UnaryOp::Log2Estimate, x),
        (ExtOp::NativeLog, &[x]) => scaled_log2(b, x, LN_2),
        (ExtOp::NativeLog10, &[x]) => scaled_log2(b, x, LOG10_2),
        (ExtOp::NativeSin, &[x]) => b.unary(UnaryOp::SinEstimate, x),
        (ExtOp::NativeCos, &[x]) => b.unary(UnaryOp::CosEstimate, x),
        (ExtOp::NativeTan, &[x]) => {
            let (sin, cos) = (b.unary(UnaryOp::SinEstimate, x), b.unary(UnaryOp::CosEstimate, x));
            divide(b, sin, cos, Flags::RELAXED | Flags::APPROX)
        }
        (ExtOp::NativePowr, &[x, y]) => {
            let logarithm = b.unary(UnaryOp::Log2Estimate, x);
            let exponent = b.binary(BinaryOp::FMul, logarithm, y);
            b.unary(UnaryOp::Exp2Estimate, exponent)
        }
        _ => return None,
    })
}

/// The `native_` form of `op` where that is accurate enough, and otherwise `op`.
fn native_form(op: ExtOp, target: &Target, flags: Flags) -> ExtOp {
    let relaxed = flags.contains(Flags::APPROX);
    // NVIDIA's `rsqrt` and `ex2` are within 2 ulp and keep subnormals.
    let precise = target.arch == Arch::Nvptx;
    match op {
        ExtOp::HalfRsqrt => ExtOp::NativeRsqrt,
        ExtOp::HalfExp => ExtOp::NativeExp,
        ExtOp::HalfExp2 => ExtOp::NativeExp2,
        ExtOp::HalfExp10 => ExtOp::NativeExp10,
        ExtOp::Rsqrt if precise => ExtOp::NativeRsqrt,
        ExtOp::Exp2 if precise => ExtOp::NativeExp2,
        ExtOp::Exp if relaxed && precise => ExtOp::NativeExp,
        ExtOp::Exp10 if relaxed && precise => ExtOp::NativeExp10,
        ExtOp::Log if relaxed && precise => ExtOp::NativeLog,
        ExtOp::Log2 if relaxed && precise => ExtOp::NativeLog2,
        ExtOp::Sin if relaxed => ExtOp::NativeSin,
        ExtOp::Cos if relaxed => ExtOp::NativeCos,
        _ => op,
    }
}

fn scaled_exp2(b: &mut Builder<'_>, x: Value, factor: f64) -> Value {
    let exponent = b.binary_float(BinaryOp::FMul, x, factor);
    b.unary(UnaryOp::Exp2Estimate, exponent)
}

/// `2^(x * factor)` to full accuracy, as `2^n` times the estimate of `2^r`. `n` is held to the
/// normal exponents, so it is `r` that carries the result into overflow or underflow. What `f32`
/// drops of `factor` must be positive, or an infinite `x` would give NaN.
fn reduced_exp2(b: &mut Builder<'_>, x: Value, factor: f64) -> Value {
    let ty = b.ty(x);
    let leading = f64::from(factor as f32);
    let [leading, trailing, rounder] =
        [leading, factor - leading, ROUNDER + BIAS].map(|number| b.float(ty, number));
    let biased = b.push(Op::Fma, ty, &[x, leading, rounder]);
    let biased = b.binary_float(BinaryOp::FMax, biased, ROUNDER + 1.0);
    let biased = b.binary_float(BinaryOp::FMin, biased, ROUNDER + 2.0 * BIAS);
    let minus_n = b.binary(BinaryOp::FSub, rounder, biased);
    let r = b.push(Op::Fma, ty, &[x, leading, minus_n]);
    let r = b.push(Op::Fma, ty, &[x, trailing, r]);
    let estimate = b.push_with(Op::Unary(UnaryOp::Exp2Estimate), ty, &[r], Flags::APPROX);
    let bits = b.bits_of(biased);
    let power = b.binary_imm(BinaryOp::Shl, bits, (f32::MANTISSA_DIGITS - 1).into());
    let power = b.reinterpret(power, ty);
    b.binary(BinaryOp::FMul, estimate, power)
}

fn scaled_log2(b: &mut Builder<'_>, x: Value, factor: f64) -> Value {
    let logarithm = b.unary(UnaryOp::Log2Estimate, x);
    b.binary_float(BinaryOp::FMul, logarithm, factor)
}

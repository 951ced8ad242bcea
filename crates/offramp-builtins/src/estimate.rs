//! Functions that a GPU's `f32` estimate instructions answer well enough.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use offramp_ir::{Arch, BinaryOp, Builder, ExtOp, Flags, Target, Type, UnaryOp, Value};

use crate::emit::Emit;
use crate::float::divide;

/// Expands `op`, if the target's estimates meet the accuracy that it asks for.
pub(crate) fn expand(
    b: &mut Builder<'_>,
    target: &Target,
    op: ExtOp,
    args: &[Value],
    flags: Flags,
) -> Option<Value> {
    if !target.estimates || b.ty(*args.first()?).element() != Type::F32 {
        return None;
    }
    Some(match (native_form(op, target, flags), args) {
        (ExtOp::NativeRsqrt, &[x]) => b.unary(UnaryOp::RsqrtEstimate, x),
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

fn scaled_log2(b: &mut Builder<'_>, x: Value, factor: f64) -> Value {
    let logarithm = b.unary(UnaryOp::Log2Estimate, x);
    b.binary_float(BinaryOp::FMul, logarithm, factor)
}

//! Conversions with a rounding direction or saturation, from the plain casts.

use offramp_ir::{
    BinaryOp, Builder, CastOp, Conversion, FloatCmp, IntCmp, Op, Rounding, Target, Type, UnaryOp,
    Value,
};

use crate::emit::{Emit, int_range};

/// Converts `x` to `to`, which has as many lanes.
pub(crate) fn convert(
    b: &mut Builder<'_>,
    target: &Target,
    x: Value,
    to: Type,
    how: Conversion,
) -> Value {
    let from = b.ty(x);
    if target.rounding_conversions && needs_more_than_a_cast(from, to, how) {
        return b.push(Op::Convert(how), to, &[x]);
    }
    match (from.is_float(), to.is_float()) {
        (false, false) => int_to_int(b, x, to, how),
        (false, true) => int_to_float(b, x, to, how),
        (true, false) => float_to_int(b, x, to, how),
        (true, true) => float_to_float(b, x, to, how.rounding),
    }
}

/// Whether a conversion that involves a float differs from the plain cast.
fn needs_more_than_a_cast(from: Type, to: Type, how: Conversion) -> bool {
    let directed = how.rounding != Rounding::NearestEven;
    match (from.is_float(), to.is_float()) {
        (false, false) => false,
        (false, true) => directed && from.bits() > precision(to),
        (true, false) => how.saturate || how.rounding != Rounding::Zero,
        (true, true) => directed && from.bits() > to.bits(),
    }
}

/// The significant bits of a floating-point type.
pub(crate) fn precision(ty: Type) -> u32 {
    match ty.bits() {
        16 => 11,
        32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    }
}

pub(crate) fn int_to_int(b: &mut Builder<'_>, mut x: Value, to: Type, how: Conversion) -> Value {
    if how.saturate {
        let (from_min, from_max) = int_range(b.ty(x), how.from_signed);
        let (to_min, to_max) = int_range(to, how.to_signed);
        if (to_min as i64) > from_min as i64 {
            x = b.binary_imm(BinaryOp::SMax, x, to_min);
        }
        if to_max < from_max {
            let min = if how.from_signed { BinaryOp::SMin } else { BinaryOp::UMin };
            x = b.binary_imm(min, x, to_max);
        }
    }
    b.resize(x, to, how.from_signed)
}

fn float_to_int(b: &mut Builder<'_>, x: Value, to: Type, how: Conversion) -> Value {
    let x = b.promote_half(x);
    let x = match how.rounding {
        Rounding::Zero => x,
        Rounding::NearestEven => b.unary(UnaryOp::Rint, x),
        Rounding::Up => b.unary(UnaryOp::Ceil, x),
        Rounding::Down => b.unary(UnaryOp::Floor, x),
    };
    let result = b.cast(if how.to_signed { CastOp::FpToSi } else { CastOp::FpToUi }, x, to);
    if !how.saturate {
        return result;
    }
    let (min, max) = int_range(to, how.to_signed);
    // Both limits are zero or a power of two, so that every float type holds them exactly.
    let too_low = b.fcmp_float(FloatCmp::Ole, x, min as i64 as f64);
    let too_high = b.fcmp_float(FloatCmp::Oge, x, (u128::from(max) + 1) as f64);
    let is_nan = b.fcmp(FloatCmp::Uno, x, x);
    let result = b.select_imm(too_low, min, result);
    let result = b.select_imm(too_high, max, result);
    b.select_imm(is_nan, 0, result)
}

fn float_to_float(b: &mut Builder<'_>, x: Value, to: Type, rounding: Rounding) -> Value {
    let from = b.ty(x);
    let nearest = b.resize_float(x, to);
    if rounding == Rounding::NearestEven || to.bits() >= from.bits() {
        return nearest;
    }
    let back = b.resize_float(nearest, from);
    let (back_size, size) = (b.fabs(back), b.fabs(x));
    let miss = Miss {
        too_large: b.fcmp(FloatCmp::Ogt, back_size, size),
        too_small: b.fcmp(FloatCmp::Olt, back_size, size),
        negative: b.fcmp_float(FloatCmp::Olt, x, 0.0),
    };
    redirect(b, nearest, miss, rounding)
}

fn int_to_float(b: &mut Builder<'_>, x: Value, to: Type, how: Conversion) -> Value {
    let from = b.ty(x);
    if to.element() == Type::F16 {
        // Rounding twice is harmless: what `f32` cannot hold is far past the range of `f16`.
        let nearest = Conversion { rounding: Rounding::NearestEven, ..how };
        let single = int_to_float(b, x, to.with_scalar(Type::F32.scalar), nearest);
        return float_to_float(b, single, to, how.rounding);
    }
    let nearest = b.cast(if how.from_signed { CastOp::SiToFp } else { CastOp::UiToFp }, x, to);
    if !needs_more_than_a_cast(from, to, how) {
        return nearest;
    }
    let zero = b.constant(from, 0);
    let negative = b.icmp(if how.from_signed { IntCmp::Slt } else { IntCmp::Ult }, x, zero);
    let negated = b.binary(BinaryOp::Sub, zero, x);
    let size = b.select(negative, negated, x);
    let nearest_size = b.fabs(nearest);
    let overflows = b.fcmp_float(FloatCmp::Oge, nearest_size, 2f64.powi(from.bits() as i32));
    let back = b.cast(CastOp::FpToUi, nearest_size, from);
    let back = b.select_imm(overflows, u64::MAX, back);
    let larger = b.icmp(IntCmp::Ugt, back, size);
    let miss = Miss {
        too_large: b.binary(BinaryOp::Or, larger, overflows),
        too_small: b.icmp(IntCmp::Ult, back, size),
        negative,
    };
    redirect(b, nearest, miss, how.rounding)
}

/// How the magnitude of a result rounded to nearest compares with the exact one.
struct Miss {
    too_large: Value,
    too_small: Value,
    negative: Value,
}

/// Steps `nearest` to its neighbour where it was rounded against the direction asked for.
fn redirect(b: &mut Builder<'_>, nearest: Value, miss: Miss, rounding: Rounding) -> Value {
    let bits = b.bits_of(nearest);
    let mut step = |needed, by| {
        let stepped = b.binary_imm(BinaryOp::Add, bits, by);
        b.select(needed, stepped, bits)
    };
    let (inward, outward) = (step(miss.too_large, u64::MAX), step(miss.too_small, 1));
    let result = match rounding {
        Rounding::NearestEven => bits,
        Rounding::Zero => inward,
        Rounding::Up => b.select(miss.negative, inward, outward),
        Rounding::Down => b.select(miss.negative, outward, inward),
    };
    b.reinterpret(result, b.ty(nearest))
}

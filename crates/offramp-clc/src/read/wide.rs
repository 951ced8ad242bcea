//! 128-bit integers, as pairs of 64-bit halves.
//!
//! OpenCL C only reserves `long long`, but clang makes it 128 bits wide, and so any expression
//! with a literal such as `1ULL` in it. Programs are full of those.

use offramp_ir::{BinaryOp, Builder, CastOp, IntCmp, Op, Type, UnaryOp, Value};

use super::types::WIDE;
use crate::{Error, Result};

const HALF_BITS: u64 = 64;

/// The low half and the high half.
type Pair = [Value; 2];

fn split(b: &mut Builder<'_>, x: Value) -> Pair {
    [0, 1].map(|half| match b.func.const_lane(x, half.into()) {
        Some(bits) => b.constant(Type::I64, bits),
        None => b.extract(x, half),
    })
}

fn select(b: &mut Builder<'_>, condition: Value, x: Pair, y: Pair) -> Pair {
    [0, 1].map(|half| b.select(condition, x[half], y[half]))
}

/// All ones if `x` is negative, else zero.
fn sign(b: &mut Builder<'_>, x: Value) -> Value {
    b.binary_imm(BinaryOp::AShr, x, HALF_BITS - 1)
}

pub(super) fn binary(b: &mut Builder<'_>, op: BinaryOp, x: Value, y: Value) -> Result<Value> {
    let (x, y) = (split(b, x), split(b, y));
    let result = match op {
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => [0, 1].map(|h| b.binary(op, x[h], y[h])),
        BinaryOp::Add | BinaryOp::Sub => add_or_subtract(b, op, x, y),
        BinaryOp::Mul => multiply(b, x, y),
        BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => shift(b, op, x, y[0]),
        BinaryOp::UDiv => divide(b, x, y).0,
        BinaryOp::URem => divide(b, x, y).1,
        BinaryOp::SDiv | BinaryOp::SRem => {
            let (x_sign, y_sign) = (sign(b, x[1]), sign(b, y[1]));
            let (x, y) = (with_sign(b, x, x_sign), with_sign(b, y, y_sign));
            let (quotient, remainder) = divide(b, x, y);
            if op == BinaryOp::SRem {
                with_sign(b, remainder, x_sign)
            } else {
                let signs_differ = b.binary(BinaryOp::Xor, x_sign, y_sign);
                with_sign(b, quotient, signs_differ)
            }
        }
        _ => return Err(Error::Unreadable(format!("`{op}` of 128-bit integers"))),
    };
    Ok(b.build(&result))
}

fn add_or_subtract(b: &mut Builder<'_>, op: BinaryOp, x: Pair, y: Pair) -> Pair {
    let [low, high] = [0, 1].map(|half| b.binary(op, x[half], y[half]));
    let wrapped = if op == BinaryOp::Add { IntCmp::Ult } else { IntCmp::Ugt };
    let carry = b.icmp(wrapped, low, x[0]);
    let carry = b.resize(carry, Type::I64, false);
    [low, b.binary(op, high, carry)]
}

/// `x`, negated if `sign` is all ones.
fn with_sign(b: &mut Builder<'_>, x: Pair, sign: Value) -> Pair {
    let flipped = x.map(|half| b.binary(BinaryOp::Xor, half, sign));
    add_or_subtract(b, BinaryOp::Sub, flipped, [sign, sign])
}

fn multiply(b: &mut Builder<'_>, x: Pair, y: Pair) -> Pair {
    let mut high = b.binary(BinaryOp::UMulHi, x[0], y[0]);
    for (x, y) in [(x[0], y[1]), (x[1], y[0])] {
        let product = b.binary(BinaryOp::Mul, x, y);
        high = b.binary(BinaryOp::Add, high, product);
    }
    [b.binary(BinaryOp::Mul, x[0], y[0]), high]
}

fn shift(b: &mut Builder<'_>, op: BinaryOp, [low, high]: Pair, amount: Value) -> Pair {
    // Bits leave one half and enter the other. The IR takes amounts modulo the width.
    let (leaving, entered, along, against) = match op {
        BinaryOp::Shl => (low, high, BinaryOp::Shl, BinaryOp::LShr),
        _ => (high, low, BinaryOp::LShr, BinaryOp::Shl),
    };
    let left = b.binary(op, leaving, amount);
    let complement = b.not(amount);
    let crossing = b.binary_imm(against, leaving, 1);
    let crossing = b.binary(against, crossing, complement);
    let entered = b.binary(along, entered, amount);
    let entered = b.binary(BinaryOp::Or, entered, crossing);
    let fill = if op == BinaryOp::AShr { sign(b, high) } else { b.constant(Type::I64, 0) };
    let is_short = b.icmp_imm(IntCmp::Ult, amount, HALF_BITS);
    let [left, entered] = select(b, is_short, [left, entered], [fill, left]);
    if op == BinaryOp::Shl { [left, entered] } else { [entered, left] }
}

/// The unsigned quotient and remainder: one division if both operands fit in 64 bits, as they
/// nearly always do, and otherwise a bit at a time.
fn divide(b: &mut Builder<'_>, x: Pair, y: Pair) -> (Pair, Pair) {
    let [zero, one, width] = [0, 1, 2 * HALF_BITS].map(|bits| b.constant(Type::I64, bits));
    let highs = b.binary(BinaryOp::Or, x[1], y[1]);
    let is_narrow = b.icmp(IntCmp::Eq, highs, zero);
    let narrow = [BinaryOp::UDiv, BinaryOp::URem].map(|op| b.binary(op, x[0], y[0]));
    let quotient = select(b, is_narrow, [narrow[0], zero], x);
    let remainder = [b.select(is_narrow, narrow[1], zero), zero];
    let steps = b.select(is_narrow, zero, width);

    let slots = [(); 2].map(|()| b.slot(WIDE.bytes().into(), WIDE.bytes()));
    let save = |b: &mut Builder<'_>, pairs: [Pair; 2]| {
        for (slot, pair) in slots.into_iter().zip(pairs) {
            let value = b.build(&pair);
            b.store(slot, value, WIDE.bytes());
        }
    };
    let restore = |b: &mut Builder<'_>| {
        slots.map(|slot| {
            let value = b.load(WIDE, slot, WIDE.bytes());
            split(b, value)
        })
    };
    save(b, [quotient, remainder]);
    // The dividend shifts out of the quotient's place into the remainder's, as the quotient's
    // bits shift in. A remainder is never more than the part of the dividend seen so far.
    b.counted_loop(zero, steps, one, |b, _| {
        let [quotient, remainder] = restore(b);
        let top = b.binary_imm(BinaryOp::LShr, quotient[1], HALF_BITS - 1);
        let [mut quotient, mut remainder] =
            [quotient, remainder].map(|pair| add_or_subtract(b, BinaryOp::Add, pair, pair));
        remainder[0] = b.binary(BinaryOp::Or, remainder[0], top);
        let fits = compare_pairs(b, IntCmp::Uge, remainder, y);
        let reduced = add_or_subtract(b, BinaryOp::Sub, remainder, y);
        let remainder = select(b, fits, reduced, remainder);
        let bit = b.resize(fits, Type::I64, false);
        quotient[0] = b.binary(BinaryOp::Or, quotient[0], bit);
        save(b, [quotient, remainder]);
    });
    restore(b).into()
}

pub(super) fn compare(b: &mut Builder<'_>, cmp: IntCmp, x: Value, y: Value) -> Value {
    let (x, y) = (split(b, x), split(b, y));
    compare_pairs(b, cmp, x, y)
}

fn compare_pairs(b: &mut Builder<'_>, cmp: IntCmp, x: Pair, y: Pair) -> Value {
    let unsigned = match cmp {
        IntCmp::Slt => IntCmp::Ult,
        IntCmp::Sle => IntCmp::Ule,
        IntCmp::Sgt => IntCmp::Ugt,
        IntCmp::Sge => IntCmp::Uge,
        other => other,
    };
    let highs_are_equal = b.icmp(IntCmp::Eq, x[1], y[1]);
    let (by_low, by_high) = (b.icmp(unsigned, x[0], y[0]), b.icmp(cmp, x[1], y[1]));
    b.select(highs_are_equal, by_low, by_high)
}

/// Casts `x` to 128 bits.
pub(super) fn extend(b: &mut Builder<'_>, op: CastOp, x: Value) -> Result<Value> {
    let low = match op {
        CastOp::ZExt | CastOp::SExt => b.resize(x, Type::I64, op == CastOp::SExt),
        CastOp::PtrToInt => b.cast(op, x, Type::I64),
        _ => return Err(Error::unsupported("a conversion from floating point to `long long`")),
    };
    let high = if op == CastOp::SExt { sign(b, low) } else { b.constant(Type::I64, 0) };
    Ok(b.build(&[low, high]))
}

/// Casts the 128-bit `x` to `ty`.
pub(super) fn narrow(b: &mut Builder<'_>, op: CastOp, x: Value, ty: Type) -> Value {
    let x = split(b, x);
    match op {
        CastOp::UiToFp => to_float(b, x, ty),
        CastOp::SiToFp => {
            let sign = sign(b, x[1]);
            let magnitude = with_sign(b, x, sign);
            let magnitude = to_float(b, magnitude, ty);
            let negated = b.unary(UnaryOp::FNeg, magnitude);
            let is_negative = b.icmp_imm(IntCmp::Ne, sign, 0);
            b.select(is_negative, negated, magnitude)
        }
        _ => b.cast(op, x[0], ty),
    }
}

/// Shifts `x` down to 64 bits, keeping a sticky bit so that it is rounded once, and scales back.
fn to_float(b: &mut Builder<'_>, x: Pair, ty: Type) -> Value {
    let spare = b.unary(UnaryOp::Clz, x[1]);
    let width = b.constant(Type::I64, HALF_BITS);
    let excess = b.binary(BinaryOp::Sub, width, spare);
    let kept = shift(b, BinaryOp::LShr, x, excess);
    let restored = shift(b, BinaryOp::Shl, kept, excess);
    let is_inexact = b.icmp(IntCmp::Ne, restored[0], x[0]);
    let sticky = b.resize(is_inexact, Type::I64, false);
    let significand = b.binary(BinaryOp::Or, kept[0], sticky);
    let mut result = b.push(Op::Cast(CastOp::UiToFp), ty, &[significand]);
    // Two to the power of `excess` may not fit in 64 bits, but its two halves do.
    let first = b.binary_imm(BinaryOp::LShr, excess, 1);
    for exponent in [first, b.binary(BinaryOp::Sub, excess, first)] {
        let one = b.constant(Type::I64, 1);
        let power = b.binary(BinaryOp::Shl, one, exponent);
        let power = b.cast(CastOp::UiToFp, power, ty);
        result = b.binary(BinaryOp::FMul, result, power);
    }
    result
}

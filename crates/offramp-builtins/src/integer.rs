//! The integer functions.

use offramp_ir::{BinaryOp, Builder, Conversion, ExtOp, IntCmp, Rounding, Type, UnaryOp, Value};

use crate::convert::int_to_int;
use crate::emit::{Emit, int_range};

/// Expands `op`, if it is an integer function.
pub(crate) fn expand(b: &mut Builder<'_>, op: ExtOp, ty: Type, args: &[Value]) -> Option<Value> {
    let sign = if op.name().starts_with("s_") { SIGNED } else { UNSIGNED };
    Some(match (op, args) {
        (ExtOp::UAbs, &[x]) => x,
        (ExtOp::SAbs, &[x]) => {
            let zero = b.constant(ty, 0);
            let negated = b.binary(BinaryOp::Sub, zero, x);
            b.binary(BinaryOp::SMax, x, negated)
        }
        (ExtOp::SAbsDiff | ExtOp::UAbsDiff, &[x, y]) => {
            let (high, low) = (b.binary(sign.max, x, y), b.binary(sign.min, x, y));
            b.binary(BinaryOp::Sub, high, low)
        }
        (ExtOp::SAddSat, &[x, y]) => signed_add_sat(b, x, y),
        (ExtOp::SSubSat, &[x, y]) => signed_sub_sat(b, x, y),
        (ExtOp::UAddSat, &[x, y]) => unsigned_add_sat(b, x, y),
        (ExtOp::USubSat, &[x, y]) => {
            let high = b.binary(BinaryOp::UMax, x, y);
            b.binary(BinaryOp::Sub, high, y)
        }
        (ExtOp::SHadd | ExtOp::UHadd, &[x, y]) => {
            let (both, half) = (b.binary(BinaryOp::And, x, y), half_difference(b, sign, x, y));
            b.binary(BinaryOp::Add, both, half)
        }
        (ExtOp::SRhadd | ExtOp::URhadd, &[x, y]) => {
            let (either, half) = (b.binary(BinaryOp::Or, x, y), half_difference(b, sign, x, y));
            b.binary(BinaryOp::Sub, either, half)
        }
        (ExtOp::SClamp | ExtOp::UClamp, &[x, low, high]) => clamp(b, sign, x, low, high),
        (ExtOp::SMax | ExtOp::UMax, &[x, y]) => b.binary(sign.max, x, y),
        (ExtOp::SMin | ExtOp::UMin, &[x, y]) => b.binary(sign.min, x, y),
        (ExtOp::Clz, &[x]) => b.unary(UnaryOp::Clz, x),
        (ExtOp::Ctz, &[x]) => b.unary(UnaryOp::Ctz, x),
        (ExtOp::Popcount, &[x]) => b.unary(UnaryOp::Popcount, x),
        (ExtOp::Rotate, &[x, y]) => b.binary(BinaryOp::RotL, x, y),
        (ExtOp::SMulHi | ExtOp::UMulHi, &[x, y]) => b.binary(sign.mul_hi, x, y),
        (ExtOp::SMadHi | ExtOp::UMadHi, &[x, y, z]) => {
            let high = b.binary(sign.mul_hi, x, y);
            b.binary(BinaryOp::Add, high, z)
        }
        (ExtOp::SMadSat | ExtOp::UMadSat, &[x, y, z]) => mad_sat(b, sign, x, y, z),
        (ExtOp::SMul24 | ExtOp::UMul24, &[x, y]) => b.binary(BinaryOp::Mul, x, y),
        (ExtOp::SMad24 | ExtOp::UMad24, &[x, y, z]) => {
            let product = b.binary(BinaryOp::Mul, x, y);
            b.binary(BinaryOp::Add, product, z)
        }
        (ExtOp::SUpsample | ExtOp::UUpsample, &[high, low]) => {
            let (high, low) = (b.resize(high, ty, false), b.resize(low, ty, false));
            let high = b.binary_imm(BinaryOp::Shl, high, (ty.bits() / 2).into());
            b.binary(BinaryOp::Or, high, low)
        }
        _ => return None,
    })
}

/// The operators that depend on whether integers are signed.
#[derive(Clone, Copy)]
struct Signedness {
    signed: bool,
    min: BinaryOp,
    max: BinaryOp,
    mul_hi: BinaryOp,
    shift_right: BinaryOp,
}

const SIGNED: Signedness = Signedness {
    signed: true,
    min: BinaryOp::SMin,
    max: BinaryOp::SMax,
    mul_hi: BinaryOp::SMulHi,
    shift_right: BinaryOp::AShr,
};

const UNSIGNED: Signedness = Signedness {
    signed: false,
    min: BinaryOp::UMin,
    max: BinaryOp::UMax,
    mul_hi: BinaryOp::UMulHi,
    shift_right: BinaryOp::LShr,
};

fn clamp(b: &mut Builder<'_>, sign: Signedness, x: Value, low: Value, high: Value) -> Value {
    let raised = b.binary(sign.max, x, low);
    b.binary(sign.min, raised, high)
}

/// Half of the bits in which `x` and `y` differ.
fn half_difference(b: &mut Builder<'_>, sign: Signedness, x: Value, y: Value) -> Value {
    let differing = b.binary(BinaryOp::Xor, x, y);
    b.binary_imm(sign.shift_right, differing, 1)
}

fn unsigned_add_sat(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let room = b.not(x);
    let addend = b.binary(BinaryOp::UMin, y, room);
    b.binary(BinaryOp::Add, x, addend)
}

/// Clamps `y` to the room that `x` leaves on each side.
fn signed_add_sat(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let (min, max) = int_range(ty, true);
    let [low, high] = [(min, BinaryOp::SMin), (max, BinaryOp::SMax)].map(|(limit, side)| {
        let (limit, used) = (b.constant(ty, limit), b.binary_imm(side, x, 0));
        b.binary(BinaryOp::Sub, limit, used)
    });
    let addend = clamp(b, SIGNED, y, low, high);
    b.binary(BinaryOp::Add, x, addend)
}

/// `x - y` is `!(!x + y)`, and flipping the bits maps each limit to the other.
fn signed_sub_sat(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let flipped = b.not(x);
    let sum = signed_add_sat(b, flipped, y);
    b.not(sum)
}

fn mad_sat(b: &mut Builder<'_>, sign: Signedness, x: Value, y: Value, z: Value) -> Value {
    let ty = b.ty(x);
    let Some(wide) = Type::int(2 * ty.bits()) else {
        return mad_sat_in_halves(b, sign, x, y, z);
    };
    let [x, y, z] = [x, y, z].map(|value| b.resize(value, wide.with_lanes(ty.lanes), sign.signed));
    let product = b.binary(BinaryOp::Mul, x, y);
    let sum = b.binary(BinaryOp::Add, product, z);
    let how = Conversion {
        from_signed: sign.signed,
        to_signed: sign.signed,
        saturate: true,
        rounding: Rounding::Zero,
    };
    int_to_int(b, sum, ty, how)
}

/// For the widest type, whose exact result is a high and a low half.
fn mad_sat_in_halves(b: &mut Builder<'_>, sign: Signedness, x: Value, y: Value, z: Value) -> Value {
    let ty = b.ty(x);
    let (high, low) = (b.binary(sign.mul_hi, x, y), b.binary(BinaryOp::Mul, x, y));
    if !sign.signed {
        let (overflows, sum) = (b.icmp_imm(IntCmp::Ne, high, 0), unsigned_add_sat(b, low, z));
        return b.select_imm(overflows, u64::MAX, sum);
    }
    let sign_of = |b: &mut Builder<'_>, x| b.binary_imm(BinaryOp::AShr, x, (ty.bits() - 1).into());
    let sum = b.binary(BinaryOp::Add, low, z);
    let carries = b.icmp(IntCmp::Ult, sum, low);
    let (carry, z_high) = (b.resize(carries, ty, false), sign_of(b, z));
    let high = b.binary(BinaryOp::Add, high, z_high);
    let high = b.binary(BinaryOp::Add, high, carry);
    let (sum_sign, high_sign) = (sign_of(b, sum), sign_of(b, high));
    let fits = b.icmp(IntCmp::Eq, high, sum_sign);
    let limit = b.binary_imm(BinaryOp::Xor, high_sign, int_range(ty, true).1);
    b.select(fits, sum, limit)
}

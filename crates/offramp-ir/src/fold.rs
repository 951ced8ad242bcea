//! Evaluates operations on constants, one lane at a time.

use crate::{BinaryOp, CastOp, FloatCmp, IntCmp, Op, Scalar, Type, UnaryOp};

/// One lane of the result of `op`, whose first operand is a `from` and whose result is a `to`.
///
/// Lanes are bits, zero-extended. Gives `None` for an operation that does not work lane by lane,
/// and where the result is unspecified or differs between targets.
pub fn fold_lane(op: &Op, from: Type, to: Type, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Unary(op), &[x]) => unary(*op, to, x)?,
        (Op::Binary(op), &[x, y]) if op.is_float() => float_binary(*op, to, x, y)?,
        (Op::Binary(op), &[x, y]) => int_binary(*op, to, x, y)?,
        (Op::Fma | Op::MulAdd, &[x, y, z]) => fma(to, [x, y, z])?,
        (Op::ICmp(cmp), &[x, y]) => int_compare(*cmp, from, x, y).into(),
        (Op::FCmp(cmp), &[x, y]) => {
            float_compare(*cmp, from.float_from_bits(x), from.float_from_bits(y)).into()
        }
        (Op::Select, &[0, _, picked] | &[_, picked, _]) => picked,
        (Op::Cast(op), &[x]) => cast(*op, from, to, x)?,
        (Op::PtrAdd, &[x, y]) => x.wrapping_add(y),
        _ => return None,
    };
    Some(bits & to.mask())
}

fn sign_bit(ty: Type) -> u64 {
    ty.mask() ^ (ty.mask() >> 1)
}

/// `double` has more than twice the precision of the narrower types, so rounding the result of
/// a basic operation twice is harmless.
fn number(ty: Type, result: f64) -> Option<u64> {
    (!result.is_nan()).then(|| ty.float_to_bits(result))
}

fn unary(op: UnaryOp, ty: Type, x: u64) -> Option<u64> {
    let real = ty.float_from_bits(x);
    match op {
        UnaryOp::FNeg => Some(x ^ sign_bit(ty)),
        UnaryOp::FAbs => Some(x & !sign_bit(ty)),
        UnaryOp::Sqrt => number(ty, real.sqrt()),
        UnaryOp::Floor => number(ty, real.floor()),
        UnaryOp::Ceil => number(ty, real.ceil()),
        UnaryOp::FTrunc => number(ty, real.trunc()),
        UnaryOp::Rint => number(ty, real.round_ties_even()),
        UnaryOp::Clz => Some((x.leading_zeros() + ty.bits() - 64).into()),
        UnaryOp::Ctz => Some(x.trailing_zeros().min(ty.bits()).into()),
        UnaryOp::Popcount => Some(x.count_ones().into()),
        _ => None,
    }
}

fn float_binary(op: BinaryOp, ty: Type, x: u64, y: u64) -> Option<u64> {
    let (left, right) = (ty.float_from_bits(x), ty.float_from_bits(y));
    match op {
        BinaryOp::FAdd => number(ty, left + right),
        BinaryOp::FSub => number(ty, left - right),
        BinaryOp::FMul => number(ty, left * right),
        BinaryOp::FDiv => number(ty, left / right),
        BinaryOp::FMin => number(ty, left.min(right)),
        BinaryOp::FMax => number(ty, left.max(right)),
        BinaryOp::CopySign => Some((x & !sign_bit(ty)) | (y & sign_bit(ty))),
        _ => None,
    }
}

fn fma(ty: Type, args: [u64; 3]) -> Option<u64> {
    let [x, y, z] = args.map(|bits| ty.float_from_bits(bits));
    match ty.scalar {
        Scalar::F32 => number(ty, (x as f32).mul_add(y as f32, z as f32).into()),
        Scalar::F64 => number(ty, x.mul_add(y, z)),
        _ => None,
    }
}

fn int_binary(op: BinaryOp, ty: Type, x: u64, y: u64) -> Option<u64> {
    let (left, right) = (ty.signed(x), ty.signed(y));
    let width = u64::from(ty.bits());
    let amount = y.checked_rem(width)?;
    Some(match op {
        BinaryOp::Add => x.wrapping_add(y),
        BinaryOp::Sub => x.wrapping_sub(y),
        BinaryOp::Mul => x.wrapping_mul(y),
        BinaryOp::SDiv => left.checked_div(right)? as u64,
        BinaryOp::UDiv => x.checked_div(y)?,
        BinaryOp::SRem => left.checked_rem(right)? as u64,
        BinaryOp::URem => x.checked_rem(y)?,
        BinaryOp::And => x & y,
        BinaryOp::Or => x | y,
        BinaryOp::Xor => x ^ y,
        BinaryOp::Shl => x << amount,
        BinaryOp::LShr => x >> amount,
        BinaryOp::AShr => (left >> amount) as u64,
        BinaryOp::RotL => (x << amount) | (x >> ((width - amount) % width)),
        BinaryOp::SMin => left.min(right) as u64,
        BinaryOp::SMax => left.max(right) as u64,
        BinaryOp::UMin => x.min(y),
        BinaryOp::UMax => x.max(y),
        BinaryOp::SMulHi => ((i128::from(left) * i128::from(right)) >> width) as u64,
        BinaryOp::UMulHi => ((u128::from(x) * u128::from(y)) >> width) as u64,
        _ => return None,
    })
}

pub(crate) fn int_compare(cmp: IntCmp, ty: Type, x: u64, y: u64) -> bool {
    let order = if cmp.is_signed() { ty.signed(x).cmp(&ty.signed(y)) } else { x.cmp(&y) };
    match cmp {
        IntCmp::Eq => order.is_eq(),
        IntCmp::Ne => order.is_ne(),
        IntCmp::Slt | IntCmp::Ult => order.is_lt(),
        IntCmp::Sle | IntCmp::Ule => order.is_le(),
        IntCmp::Sgt | IntCmp::Ugt => order.is_gt(),
        IntCmp::Sge | IntCmp::Uge => order.is_ge(),
    }
}

fn float_compare(cmp: FloatCmp, x: f64, y: f64) -> bool {
    let Some(order) = x.partial_cmp(&y) else { return cmp >= FloatCmp::Uno };
    match cmp {
        FloatCmp::Oeq | FloatCmp::Ueq => order.is_eq(),
        FloatCmp::One | FloatCmp::Une => order.is_ne(),
        FloatCmp::Olt | FloatCmp::Ult => order.is_lt(),
        FloatCmp::Ole | FloatCmp::Ule => order.is_le(),
        FloatCmp::Ogt | FloatCmp::Ugt => order.is_gt(),
        FloatCmp::Oge | FloatCmp::Uge => order.is_ge(),
        FloatCmp::Ord => true,
        FloatCmp::Uno => false,
    }
}

fn cast(op: CastOp, from: Type, to: Type, x: u64) -> Option<u64> {
    let whole = from.float_from_bits(x).trunc();
    let range = 2f64.powi(to.bits() as i32);
    let to_float = |int: i128| match to.scalar {
        Scalar::F32 => (int as f32).to_bits().into(),
        _ => to.float_to_bits(int as f64),
    };
    match op {
        CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr => Some(x),
        CastOp::SExt => Some(from.signed(x) as u64),
        CastOp::FpExt | CastOp::FpTrunc => number(to, from.float_from_bits(x)),
        CastOp::FpToSi => {
            (-range / 2.0..range / 2.0).contains(&whole).then_some(whole as i64 as u64)
        }
        CastOp::FpToUi => (0.0..range).contains(&whole).then_some(whole as u64),
        CastOp::SiToFp => Some(to_float(from.signed(x).into())),
        CastOp::UiToFp => Some(to_float(x.into())),
        CastOp::Bitcast => (from.lanes == to.lanes).then_some(x),
        CastOp::Space => (x == 0).then_some(0),
    }
}

//! The types that the instructions of `OpenCL.std` take and give.

use super::operands::{is_number, is_pointer};
use crate::{ExtOp as E, Scalar, Type};

pub(super) fn accepts(op: E, ty: Type, args: &[Type]) -> bool {
    let ints = ty.with_scalar(Scalar::I32);
    let same = |count: usize| args.len() == count && args.iter().all(|&arg| arg == ty);
    let integer = ty.is_int() && !ty.is_bool();
    match (op, args) {
        (E::Fract | E::Modf | E::Sincos | E::Frexp | E::LgammaR, &[x, out]) => {
            ty.is_float() && x == ty && is_pointer(out)
        }
        (E::Remquo, &[x, y, out]) => ty.is_float() && x == ty && y == ty && is_pointer(out),
        (E::Ldexp | E::Pown | E::Rootn, _) => ty.is_float() && args == [ty, ints],
        (E::Ilogb, &[x]) => x.is_float() && ty == x.with_scalar(Scalar::I32),
        (E::Nan, &[code]) => ty.is_float() && code.is_int() && code.lanes == ty.lanes,
        (E::Cross, _) => ty.is_float() && same(2) && matches!(ty.lanes, 3 | 4),
        (E::Length | E::FastLength, &[x]) => ty.is_float() && ty == x.element(),
        (E::Distance | E::FastDistance, &[x, y]) => ty.is_float() && x == y && ty == x.element(),
        (E::UUpsample | E::SUpsample, &[high, low]) => {
            let widens = high.is_int() && high.bits() * 2 == ty.bits();
            integer && widens && high == low && high.lanes == ty.lanes
        }
        (E::Bitselect, _) => is_number(ty) && same(3),
        (E::Select, _) => is_number(ty) && args == [ty, ty, ty.as_int()],
        (E::Shuffle, &[x, mask]) => is_shuffle(x, mask, ty),
        (E::Shuffle2, &[x, y, mask]) => x == y && is_shuffle(x, mask, ty),
        (E::Printf, &[format, ..]) => is_pointer(format) && ty == Type::I32,
        (E::Prefetch, &[from, count]) => is_pointer(from) && count.is_int(),
        (E::Vloadn, &[Type::I64, from, Type::I32]) => is_number(ty) && is_pointer(from),
        (E::VloadHalf, &[Type::I64, from])
        | (E::VloadHalfn | E::VloadaHalfn, &[Type::I64, from, Type::I32]) => {
            ty.is_float() && is_pointer(from)
        }
        (E::Vstoren, &[x, Type::I64, to]) => is_number(x) && is_pointer(to) && ty.is_void(),
        (E::VstoreHalf | E::VstoreHalfn | E::VstoreaHalfn, &[x, Type::I64, to])
        | (E::VstoreHalfR | E::VstoreHalfnR | E::VstoreaHalfnR, &[x, Type::I64, to, Type::I32]) => {
            x.is_float() && is_pointer(to) && ty.is_void()
        }
        _ => match uniform_arity(op) {
            Some(count) if op <= E::FastNormalize => ty.is_float() && same(count),
            Some(count) => integer && same(count),
            None => false,
        },
    }
}

fn is_shuffle(x: Type, mask: Type, ty: Type) -> bool {
    is_number(ty) && x.scalar == ty.scalar && mask == ty.as_int()
}

/// How many operands `op` takes, if they and the result all have one type.
fn uniform_arity(op: E) -> Option<usize> {
    match op {
        E::Fract | E::Modf | E::Sincos | E::Frexp | E::LgammaR | E::Remquo => None,
        E::Ldexp | E::Pown | E::Rootn | E::Ilogb | E::Nan | E::UUpsample | E::SUpsample => None,
        E::Length | E::FastLength | E::Distance | E::FastDistance => None,
        _ if (E::Vloadn..=E::Select).contains(&op) => None,
        E::Fma | E::Mad | E::Fclamp | E::Mix | E::Smoothstep | E::SClamp | E::UClamp => Some(3),
        E::SMadHi | E::UMadHi | E::SMadSat | E::UMadSat | E::SMad24 | E::UMad24 => Some(3),
        E::Atan2 | E::Atan2pi | E::Copysign | E::Fdim | E::Fmax | E::Fmin | E::Fmod => Some(2),
        E::Hypot | E::Maxmag | E::Minmag | E::Nextafter | E::Pow | E::Powr | E::Remainder => {
            Some(2)
        }
        E::HalfDivide | E::HalfPowr | E::NativeDivide | E::NativePowr => Some(2),
        E::FmaxCommon | E::FminCommon | E::Step => Some(2),
        E::SAbs | E::UAbs | E::Clz | E::Ctz | E::Popcount => Some(1),
        _ if op <= E::FastNormalize => Some(1),
        _ => Some(2),
    }
}

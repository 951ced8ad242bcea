//! Indices that are affine in most vectors of work-items, though not in all: those that are
//! clamped, wrapped, or divided by the length of a row. A wrong guess costs only its test.

use super::Tile;
use super::shape::{Affine, Basis, Shape, is_tracked};
use crate::{BinaryOp as B, CastOp, Flags, Function, Inst, Op, UnaryOp, Value};

/// A constant period is worth a guess if it holds this many rows of a tile.
const MIN_PERIOD: u64 = 4;
/// How many floating-point steps may lie between an index and the id that it follows.
const MAX_FLOAT_STEPS: usize = 8;

/// The likely shape of `inst`, which is not sure to be affine.
pub(super) fn of(
    func: &Function,
    inst: &Inst,
    tile: Tile,
    shapes: &[Shape],
) -> Option<(Affine, Basis)> {
    if !is_tracked(inst.ty) || inst.ty.is_ptr() {
        return None;
    }
    let affine = |value: Value| shapes[value.index()].affine();
    let tested = |stride, per_row| (Affine::likely(stride, per_row, Flags::empty()), Basis::Tested);
    match (&inst.op, &inst.args[..]) {
        (&Op::Binary(op), &[x, y]) => {
            let (left, right) = (affine(x)?, affine(y)?);
            let (side, moving, fixed) = match (left.stride, right.stride) {
                (_, 0) => (0, left, y),
                (0, _) if op.is_commutative() => (1, right, x),
                _ => return None,
            };
            let per_row = left.per_row || right.per_row;
            if let Some(exact) = clamps(op) {
                return Some((
                    Affine::likely(moving.stride, per_row, exact),
                    Basis::Unclamped(side),
                ));
            }
            let span = moving.stride.unsigned_abs() * u64::from(tile.width);
            let keeps_stride = keeps_stride(op, func.as_const(fixed), span * MIN_PERIOD)?;
            Some(tested(if keeps_stride { moving.stride } else { 0 }, per_row))
        }
        (Op::Select, &[_, x, y]) => {
            let (x, y) = (affine(x)?, affine(y)?);
            let stride = if x.stride == 0 { y.stride } else { x.stride };
            (stride != 0).then(|| tested(stride, x.per_row || y.per_row))
        }
        (Op::Cast(CastOp::FpToSi | CastOp::FpToUi), &[x]) => {
            behind_float(func, x, shapes).map(|id| tested(id.stride, id.per_row))
        }
        _ => None,
    }
}

/// For a minimum or maximum, the sense in which it compares.
pub(super) fn clamps(op: B) -> Option<Flags> {
    match op {
        B::SMin | B::SMax => Some(Flags::NSW),
        B::UMin | B::UMax => Some(Flags::NUW),
        _ => None,
    }
}

/// Whether `x op y` usually has the stride of `x`, or else none, over runs of at least `run`.
fn keeps_stride(op: B, y: Option<u64>, run: u64) -> Option<bool> {
    let (period, keeps): (fn(u64) -> u64, _) = match op {
        B::URem | B::SRem => (|y| y, true),
        B::UDiv | B::SDiv => (|y| y, false),
        B::LShr | B::AShr => (|y| 1 << (y % 64), false),
        B::And => (|y| y & !y.wrapping_add(1), true),
        B::Xor | B::Or => (|y| y & y.wrapping_neg(), true),
        _ => return None,
    };
    y.is_none_or(|y| period(y) >= run).then_some(keeps)
}

/// The integer that the floating-point `x` was made from by adding uniform values and rounding.
fn behind_float(func: &Function, mut x: Value, shapes: &[Shape]) -> Option<Affine> {
    let is_uniform = |value: Value| shapes[value.index()].is_uniform();
    for _ in 0..MAX_FLOAT_STEPS {
        x = match (&func[x].op, &func[x].args[..]) {
            (Op::Cast(CastOp::SiToFp | CastOp::UiToFp), &[id]) => {
                return shapes[id.index()].affine();
            }
            (Op::Unary(UnaryOp::Floor | UnaryOp::Rint | UnaryOp::FTrunc), &[x]) => x,
            (Op::Binary(B::FAdd | B::FSub | B::FMin | B::FMax), &[x, y]) if is_uniform(y) => x,
            (Op::Binary(B::FAdd), &[x, y]) if is_uniform(x) => y,
            _ => return None,
        };
    }
    None
}

//! How a value differs between neighbouring work-items.

use super::{LANE_AXIS, Lanes, Tile};
use crate::{BinaryOp, CastOp, Flags, Function, Inst, Op, Register, Value};

/// More trailing zeros than this say nothing more about any vector.
const MAX_ZEROS: u32 = 16;
/// Larger strides are not tracked, so that a whole vector spans less than 2^31.
const MAX_STRIDE: i64 = 1 << 22;

/// Lane `k` of a row holds the value of its lane 0 plus `k * stride`, wrapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Affine {
    pub stride: i64,
    /// How many low bits of lane 0 are known to be zero.
    zeros: u32,
    /// `NSW` and `NUW`, if the lanes do not wrap in that sense.
    exact: Flags,
    /// Whether all this holds only when a test at run time says so.
    pub guarded: bool,
    /// Whether each row of the tile has its own lane 0.
    pub per_row: bool,
}

const EXACT: Flags = Flags::NSW.union(Flags::NUW);

/// What is known about a value across the lanes. Each variant says less than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Not analysed yet.
    Unknown,
    Affine(Affine),
    Varying,
}

impl From<Affine> for Shape {
    /// Forgets what is not worth tracking.
    fn from(affine: Affine) -> Self {
        let Affine { stride, guarded, per_row, .. } = affine;
        if stride.unsigned_abs() > MAX_STRIDE as u64 || (guarded && (stride == 0 || per_row)) {
            return Self::Varying;
        }
        let exact = if stride == 0 { EXACT } else { affine.exact & EXACT };
        Self::Affine(Affine { zeros: affine.zeros.min(MAX_ZEROS), exact, ..affine })
    }
}

impl Shape {
    fn uniform(zeros: u32) -> Self {
        Affine { stride: 0, zeros, exact: EXACT, guarded: false, per_row: false }.into()
    }

    pub(crate) fn affine(self) -> Option<Affine> {
        if let Self::Affine(affine) = self { Some(affine) } else { None }
    }

    pub(crate) fn is_uniform(self) -> bool {
        self.affine().is_some_and(Affine::is_uniform)
    }

    /// What holds of a value that all lanes take from the same one of two.
    pub(super) fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unknown, shape) | (shape, Self::Unknown) => shape,
            (Self::Affine(x), Self::Affine(y)) if x.stride == y.stride => x.meet(y).into(),
            _ => Self::Varying,
        }
    }

    /// Guards are not carried through phis and selects.
    pub(super) fn unguarded(self) -> Self {
        if self.affine().is_some_and(|affine| affine.guarded) { Self::Varying } else { self }
    }

    /// The shape of a value that floats.
    pub(super) fn of_floating(op: &Op) -> Self {
        match op {
            Op::Slot { .. } => Self::Varying,
            Op::Const(bits) => Self::uniform(bits.trailing_zeros()),
            Op::Undef => Self::uniform(MAX_ZEROS),
            _ => Self::uniform(0),
        }
    }

    /// The shape of any placed instruction but a phi.
    pub(super) fn of(func: &Function, inst: &Inst, lanes: Lanes, shapes: &[Self]) -> Self {
        match (&inst.op, lanes) {
            (&Op::Register(Register::LocalId, axis), Lanes::Tile(tile)) => {
                let is_across = matches!(axis, 0 | LANE_AXIS);
                let zeros = if is_across { tile.width.trailing_zeros() } else { 0 };
                let per_row = tile.rows > 1 && matches!(axis, 1 | LANE_AXIS);
                return Affine {
                    stride: is_across.into(),
                    zeros,
                    exact: EXACT,
                    guarded: false,
                    per_row,
                }
                .into();
            }
            (Op::Register(Register::LocalId, _), Lanes::Group) | (Op::Atomic(..), _) => {
                return Self::Varying;
            }
            _ if inst.flags.contains(Flags::VOLATILE) => return Self::Varying,
            _ => {}
        }
        let args = inst.args.iter().map(|arg| shapes[arg.index()].affine());
        let Some(args) = args.collect::<Option<smallvec::SmallVec<[Affine; 3]>>>() else {
            return Self::Varying;
        };
        let tracked = (inst.ty.is_ptr() || inst.ty.bits() >= 32)
            && !inst.ty.is_float()
            && !inst.ty.is_vector();
        let shape = match (&inst.op, &args[..]) {
            _ if !tracked => None,
            (Op::Binary(op), &[x, y]) => binary(*op, inst, func.as_const(inst.args[1]), x, y),
            (Op::PtrAdd, &[x, y]) => binary(BinaryOp::Add, inst, None, x, y),
            (Op::Cast(op), &[x]) => cast(*op, func, inst.args[0], x, lanes),
            (Op::Select, &[condition, x, y]) if condition.is_uniform() => {
                Some(Self::Affine(x).join(Self::Affine(y)).unguarded())
            }
            _ => None,
        };
        let all_uniform = args.iter().all(|arg| arg.is_uniform());
        shape.unwrap_or(if all_uniform { Self::uniform(0) } else { Self::Varying })
    }
}

fn binary(op: BinaryOp, inst: &Inst, constant: Option<u64>, x: Affine, y: Affine) -> Option<Shape> {
    let both = x.meet(y);
    let mut exact = inst.flags & both.exact;
    // The flag speaks of active lanes. It covers an idle lane 0 only if that holds the least value.
    if op == BinaryOp::Sub || x.stride < 0 || y.stride < 0 {
        exact -= Flags::NUW;
    }
    let (stride, zeros) = match (op, constant) {
        (BinaryOp::Add, _) => (x.stride + y.stride, both.zeros),
        (BinaryOp::Sub, _) => (x.stride - y.stride, both.zeros),
        (BinaryOp::Mul, Some(bits)) => {
            (x.stride.checked_mul(inst.ty.signed(bits))?, x.zeros + y.zeros)
        }
        (BinaryOp::Mul, None) if x.stride == 0 && y.stride == 0 => (0, x.zeros + y.zeros),
        (BinaryOp::Shl, Some(by @ 0..32)) => (x.stride << by, x.zeros + by as u32),
        // Setting bits that are clear in every lane is adding.
        (BinaryOp::Or, Some(bits)) if bits >> x.zeros.min(x.stride.trailing_zeros()) == 0 => {
            return Some(both.into());
        }
        _ => return None,
    };
    Some(Affine { stride, zeros, exact, ..both }.into())
}

fn cast(op: CastOp, func: &Function, operand: Value, x: Affine, lanes: Lanes) -> Option<Shape> {
    match op {
        CastOp::Trunc => Some(Affine { exact: Flags::empty(), ..x }.into()),
        CastOp::PtrToInt | CastOp::IntToPtr | CastOp::Space => Some(Shape::Affine(x)),
        CastOp::ZExt | CastOp::SExt if func.ty(operand).bits() == 32 => {
            let guarded = x.guarded || x.may_wrap(op, lanes);
            Some(Affine { exact: Flags::NSW, guarded, ..x }.into())
        }
        _ => None,
    }
}

impl Affine {
    fn is_uniform(self) -> bool {
        self.stride == 0 && !self.per_row
    }

    /// This stride, with only the other facts that hold of both.
    fn meet(self, other: Self) -> Self {
        Self {
            stride: self.stride,
            zeros: self.zeros.min(other.zeros),
            exact: self.exact & other.exact,
            guarded: self.guarded || other.guarded,
            per_row: self.per_row || other.per_row,
        }
    }

    /// Whether the value rises with x along the whole row, as signed or as unsigned.
    pub(super) fn rises(self, signed: bool) -> bool {
        let needed = if signed { Flags::NSW } else { Flags::NUW };
        self.stride > 0 && self.exact.contains(needed) && !self.guarded && !self.per_row
    }

    /// Whether the lanes may wrap in the sense that matters to the extension `op`.
    pub(super) fn may_wrap(self, op: CastOp, lanes: Lanes) -> bool {
        let Lanes::Tile(Tile { width, .. }) = lanes else { return false };
        let needed = if op == CastOp::SExt { Flags::NSW } else { Flags::NUW };
        let within_aligned_run =
            (0..1 << self.zeros).contains(&(self.stride * (i64::from(width) - 1)));
        !self.exact.contains(needed) && !within_aligned_run
    }
}

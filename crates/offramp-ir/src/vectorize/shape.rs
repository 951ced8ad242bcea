//! How a value differs between neighbouring work-items.

use super::{LANE_AXIS, Lanes, Tile, guess};
use crate::{BinaryOp, CastOp, Flags, Function, Inst, Op, Register, Type, Value};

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
    /// Whether all this holds only when a test at run time says so, and then of the active lanes.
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

/// Why an instruction's result is affine.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Basis {
    /// It follows from the shapes of the operands.
    Operands,
    /// It is a minimum or maximum that usually gives this operand.
    Unclamped(usize),
    /// It usually is, and only its lanes can tell.
    Tested,
}

impl From<Affine> for Shape {
    /// Forgets what is not worth tracking.
    fn from(affine: Affine) -> Self {
        let stride = affine.stride;
        if stride.unsigned_abs() > MAX_STRIDE as u64 {
            return Self::Varying;
        }
        let exact = if stride == 0 { EXACT } else { affine.exact & EXACT };
        Self::Affine(Affine { zeros: affine.zeros.min(MAX_ZEROS), exact, ..affine })
    }
}

impl Shape {
    fn uniform(zeros: u32) -> Self {
        Affine { zeros, ..Affine::UNIFORM }.into()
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
    pub(super) fn of(func: &Function, inst: &Inst, lanes: Lanes, shapes: &[Self]) -> (Self, Basis) {
        match (Self::derived(func, inst, lanes, shapes), lanes) {
            (Self::Varying, Lanes::Tile(tile)) => guess::of(func, inst, tile, shapes)
                .map_or((Self::Varying, Basis::Operands), |(likely, why)| (likely.into(), why)),
            (shape, _) => (shape, Basis::Operands),
        }
    }

    fn derived(func: &Function, inst: &Inst, lanes: Lanes, shapes: &[Self]) -> Self {
        let is_uniform = |arg: &Value| shapes[arg.index()].is_uniform();
        match (&inst.op, lanes) {
            (&Op::Register(Register::LocalId, axis), Lanes::Tile(tile)) => local_id(axis, tile),
            (Op::Register(Register::LocalId, _) | Op::LaneBallot, Lanes::Group) => Self::Varying,
            (_, Lanes::Group) if inst.flags.contains(Flags::RACY) => Self::Varying,
            (Op::Atomic(..), _) => Self::Varying,
            _ if inst.flags.contains(Flags::VOLATILE) => Self::Varying,
            // A tile that has these is one sub-group.
            (Op::LaneBallot, _) => Self::uniform(0),
            (Op::LaneShuffle, Lanes::Tile(_)) if inst.args.iter().any(is_uniform) => {
                Self::uniform(0)
            }
            _ => {
                let args = inst.args.iter().map(|arg| shapes[arg.index()].affine());
                let args = args.collect::<Option<smallvec::SmallVec<[Affine; 3]>>>();
                args.map_or(Self::Varying, |args| Self::of_affine(func, inst, lanes, &args))
            }
        }
    }

    fn of_affine(func: &Function, inst: &Inst, lanes: Lanes, args: &[Affine]) -> Self {
        let shape = match (&inst.op, args) {
            _ if !is_tracked(inst.ty) => None,
            (Op::Binary(op), &[x, y]) => {
                let constant = func.as_const(inst.args[1]);
                binary(*op, inst, constant, x, y)
                    .or_else(|| low_bits(*op, inst, constant?, x, lanes))
            }
            (Op::PtrAdd, &[x, y]) => binary(BinaryOp::Add, inst, None, x, y),
            (Op::Cast(op), &[x]) => cast(*op, func, inst.args[0], x, lanes),
            (Op::Select, &[condition, x, y]) if condition.is_uniform() => {
                Some(Self::Affine(x).join(Self::Affine(y)))
            }
            _ => None,
        };
        let is_arithmetic = is_tracked(inst.ty) && inst.op.is_lanewise();
        match shape {
            Some(shape) => shape,
            None if args.iter().all(|arg| arg.is_uniform()) => Self::uniform(0),
            None if is_arithmetic && args.iter().all(|arg| arg.stride == 0) => {
                args.iter().fold(Affine::UNIFORM, |all, &arg| all.meet(arg)).into()
            }
            None => Self::Varying,
        }
    }
}

/// Whether values of `ty` may have strides.
pub(super) fn is_tracked(ty: Type) -> bool {
    (ty.is_ptr() || ty.bits() >= 32) && !ty.is_float() && !ty.is_vector()
}

fn local_id(axis: u8, tile: Tile) -> Shape {
    let is_across = matches!(axis, 0 | LANE_AXIS);
    let zeros = if is_across { tile.width.trailing_zeros() } else { 0 };
    let per_row = tile.rows > 1 && matches!(axis, 1 | LANE_AXIS);
    Affine { stride: is_across.into(), zeros, per_row, ..Affine::UNIFORM }.into()
}

/// A mask or shift of a value whose lanes differ only in bits that it keeps or drops together, as
/// in `id % 32` and `id / 32`.
fn low_bits(op: BinaryOp, inst: &Inst, bits: u64, x: Affine, lanes: Lanes) -> Option<Shape> {
    let Lanes::Tile(tile) = lanes else { return None };
    let differing = (u64::try_from(x.span(tile)).ok()? + 1).next_power_of_two() - 1;
    if differing >> x.zeros != 0 || x.guarded {
        return None;
    }
    let shared = Affine { stride: 0, zeros: 0, ..x };
    match op {
        BinaryOp::And if bits & differing == differing => Some(Affine { exact: EXACT, ..x }.into()),
        BinaryOp::And if bits & differing == 0 => Some(Affine { stride: 0, ..x }.into()),
        BinaryOp::LShr | BinaryOp::AShr if bits < inst.ty.bits().into() => {
            (differing >> bits == 0).then(|| shared.into())
        }
        _ => None,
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
    const UNIFORM: Self =
        Self { stride: 0, zeros: 0, exact: EXACT, guarded: false, per_row: false };

    /// What holds if a test says so.
    pub(super) fn likely(stride: i64, per_row: bool, exact: Flags) -> Self {
        Self { stride, zeros: 0, exact, guarded: true, per_row }
    }

    fn is_uniform(self) -> bool {
        self.stride == 0 && !self.per_row && !self.guarded
    }

    /// How far the last lane of a row is from the first.
    pub(super) fn span(self, tile: Tile) -> i64 {
        self.stride * (i64::from(tile.width) - 1)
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
        let Lanes::Tile(tile) = lanes else { return false };
        let needed = if op == CastOp::SExt { Flags::NSW } else { Flags::NUW };
        let within_aligned_run = (0..1 << self.zeros).contains(&self.span(tile));
        !self.exact.contains(needed) && !within_aligned_run
    }
}

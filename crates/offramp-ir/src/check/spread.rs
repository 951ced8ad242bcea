//! Tests many indices at once: the lanes of a vector, and neighbouring accesses, by their two ends.

use smallvec::{SmallVec, smallvec};

use crate::{BinaryOp, Builder, CastOp, Function, IntCmp, Op, Scalar, Type, Value};

/// How many operands deep an index is followed.
const MAX_DEPTH: u32 = 6;

/// A sum of `i32` scalars, each with a factor.
type Terms = SmallVec<[(Value, i32); 4]>;

/// An `i32` scalar or vector as a sum of scalars, plus a constant for each lane. All of it wraps.
struct Spread {
    terms: Terms,
    steps: Vec<i32>,
}

impl Spread {
    fn of(func: &Function, value: Value, depth: u32) -> Option<Self> {
        let inst = Some(&func[value]).filter(|inst| inst.ty.scalar == Scalar::I32)?;
        let lanes = usize::from(inst.ty.lanes);
        let operand = |index: usize| Self::of(func, inst.args[index], depth.checked_sub(1)?);
        let by = inst.args.get(1).and_then(|&arg| func.as_const(arg));
        let taken_apart = || match (&inst.op, by) {
            (Op::Const(_) | Op::ConstVector(_), _) => {
                let steps = (0..lanes).filter_map(|lane| func.const_lane(value, lane));
                Some(Self { terms: Terms::new(), steps: steps.map(|bits| bits as i32).collect() })
            }
            (Op::Splat, _) => operand(0).map(|x| Self { steps: vec![x.steps[0]; lanes], ..x }),
            (Op::Binary(BinaryOp::Add), _) => Some(operand(0)?.plus(operand(1)?)),
            (Op::Binary(BinaryOp::Sub), _) => Some(operand(0)?.plus(operand(1)?.times(-1))),
            (Op::Binary(BinaryOp::Mul), Some(by)) => Some(operand(0)?.times(by as i32)),
            (Op::Binary(BinaryOp::Shl), Some(by @ 0..32)) => Some(operand(0)?.times(1 << by)),
            _ => None,
        };
        let whole = || Self { terms: smallvec![(value, 1)], steps: vec![0] };
        taken_apart().or_else(|| (lanes == 1).then(whole))
    }

    fn plus(mut self, other: Self) -> Self {
        self.terms.extend(other.terms);
        self.terms.sort_unstable();
        self.steps.iter_mut().zip(other.steps).for_each(|(x, y)| *x = x.wrapping_add(y));
        self
    }

    fn times(mut self, by: i32) -> Self {
        let numbers = self.terms.iter_mut().map(|term| &mut term.1).chain(&mut self.steps);
        numbers.for_each(|number| *number = number.wrapping_mul(by));
        self
    }

    fn base(&self, b: &mut Builder<'_>) -> Value {
        let zero = b.constant(Type::I32, 0);
        self.terms.iter().fold(zero, |sum, &(term, factor)| {
            let product = b.binary_imm(BinaryOp::Mul, term, factor as u64);
            b.binary(BinaryOp::Add, sum, product)
        })
    }

    fn build(&self, b: &mut Builder<'_>) -> Value {
        let base = self.base(b);
        let all = b.splat(base, self.steps.len() as u16);
        let steps: Vec<_> = self.steps.iter().map(|&step| step as u64).collect();
        let steps = b.func.constant_lanes(b.ty(all), &steps);
        b.binary(BinaryOp::Add, all, steps)
    }
}

/// `value` in the form that costs the common path least: the scalar that all its lanes hold, or a
/// vector that is computed again from scalars.
pub(super) fn for_rare_path(b: &mut Builder<'_>, value: Value) -> Value {
    let value = unsplat(b.func, value);
    let is_sum = b.ty(value).is_vector() && matches!(b.func[value].op, Op::Binary(_));
    let spread = is_sum.then(|| Spread::of(b.func, value, MAX_DEPTH));
    spread.flatten().map_or(value, |spread| spread.build(b))
}

/// The scalar that all lanes of `value` hold, or else `value`.
fn unsplat(func: &mut Function, value: Value) -> Value {
    match func[value].op {
        Op::Splat => func[value].args[0],
        Op::Const(bits) => func.constant(func.ty(value).element(), bits),
        _ => value,
    }
}

fn operands(func: &Function, value: Value, op: Op) -> Option<[Value; 2]> {
    if func[value].op == op { func[value].args[..].try_into().ok() } else { None }
}

/// A check that a 32-bit index lies within a window, in each active lane.
pub(super) struct WindowTest {
    /// The mask, for a vector.
    active: Option<Value>,
    index: Spread,
    below: IntCmp,
    limits: [Value; 2],
}

impl WindowTest {
    /// Recognises the condition `failed`.
    pub(super) fn of(func: &mut Function, failed: Value) -> Option<Self> {
        let (active, outside) = match operands(func, failed, Op::Binary(BinaryOp::And)) {
            Some([active, outside]) if func.ty(failed).is_vector() => (Some(active), outside),
            _ => (None, failed),
        };
        let [before, after] = operands(func, outside, Op::Binary(BinaryOp::Or))?;
        let Op::ICmp(below @ (IntCmp::Slt | IntCmp::Ult)) = func[before].op else { return None };
        let [index, first] = operands(func, before, Op::ICmp(below))?;
        let [same, last] = operands(func, after, Op::ICmp(below.swapped()))?;
        let limits = [first, last].map(|limit| unsplat(func, limit));
        let fits = index == same && limits.iter().all(|&limit| func.ty(limit) == Type::I32);
        let index = fits.then(|| Spread::of(func, index, MAX_DEPTH))??;
        Some(Self { active, index, below, limits })
    }

    /// Whether one test can speak for both.
    pub(super) fn is_beside(&self, other: &Self) -> bool {
        self.index.terms == other.index.terms && self.below == other.below
    }

    /// Whether any lane of any of these tests, which are beside each other, may be outside. Idle
    /// lanes count too.
    pub(super) fn may_fail(b: &mut Builder<'_>, tests: &[&Self]) -> Value {
        let widen = if tests[0].below.is_signed() { CastOp::SExt } else { CastOp::ZExt };
        let mut bases: Option<[Value; 2]> = None;
        for test in tests {
            let [first, last] = test.limits.map(|limit| b.cast(widen, limit, Type::I64));
            let steps = test.index.steps.iter().map(|&step| i64::from(step));
            let (least, greatest) = (steps.clone().min().unwrap_or(0), steps.max().unwrap_or(0));
            let start = b.binary_imm(BinaryOp::Sub, first, least as u64);
            let end = b.binary_imm(BinaryOp::Sub, last, (greatest - 1) as u64);
            bases = Some(bases.map_or([start, end], |all| {
                [b.binary(BinaryOp::SMax, all[0], start), b.binary(BinaryOp::SMin, all[1], end)]
            }));
        }
        let [start, end] = bases.expect("there is a test");
        let count = b.binary(BinaryOp::Sub, end, start);
        let count = b.binary_imm(BinaryOp::SMax, count, 0);
        // All so far is the same for the whole launch, and leaves every loop.
        let base = tests[0].index.base(b);
        let base = b.cast(widen, base, Type::I64);
        let position = b.binary(BinaryOp::Sub, base, start);
        b.icmp(IntCmp::Uge, position, count)
    }

    /// The condition, computed again.
    pub(super) fn failed(&self, b: &mut Builder<'_>) -> Value {
        let index = self.index.build(b);
        let [first, last] = self.limits.map(|limit| b.splat(limit, self.index.steps.len() as u16));
        let (before, after) =
            (b.icmp(self.below, index, first), b.icmp(self.below.swapped(), index, last));
        let outside = b.binary(BinaryOp::Or, before, after);
        self.active.map_or(outside, |active| b.binary(BinaryOp::And, active, outside))
    }
}

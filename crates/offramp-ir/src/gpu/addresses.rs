//! Addressing of neighbouring accesses from the first of them.
//!
//! After `a[row * n + k]`, the address of `a[row * n + (k + 1)]` is one displacement on. An assembler
//! cannot see this, as it does not know that the 32-bit sums never wrap.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::cfg::{Cfg, Dominators};
use crate::{BinaryOp, Block, Builder, CastOp, Flags, Function, Op, Space, Type, Value};

/// How deep an index is taken apart.
const MAX_DEPTH: usize = 7;
/// How many of the latest anchors for one index are tried.
const MAX_ANCHORS: usize = 4;

/// An integer, and the cast that takes it to 64 bits unless it has them.
type Factor = (Value, Option<CastOp>);

/// The product of one or two factors and a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Term {
    first: Factor,
    second: Option<Factor>,
    scale: u64,
}

/// A byte offset as a sum. Offsets that differ only in the constants of their indices have the
/// same `shared` terms.
#[derive(Clone, Default)]
struct Sum {
    shared: Vec<Term>,
    /// What a constant times a variable gave.
    own: Vec<Term>,
    constant: u64,
}

/// An address that others are found from. It is accessed where it is worked out, so its index cannot
/// have wrapped, as that of an address which is only worked out in case may have.
type Anchor = (Value, Block, Sum);

/// Rewrites each 64-bit address that differs only in constants from one that is always accessed first.
pub(crate) fn share_addresses(func: &mut Function) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut anchors: FxHashMap<(Value, Vec<Term>), Vec<Anchor>> = FxHashMap::default();
    let mut steps = FxHashMap::default();
    for &block in cfg.order() {
        let insts = || func[block].insts.iter().map(|&value| (value, &func[value]));
        let is_access = |op: &Op| matches!(op, Op::Load { .. } | Op::Store { .. });
        let accessed =
            insts().filter(|(_, inst)| is_access(&inst.op)).map(|(_, inst)| inst.args[0]);
        let accessed: FxHashSet<Value> = accessed.collect();
        for (value, inst) in insts().filter(|(_, inst)| inst.op == Op::PtrAdd) {
            if inst.ty.is_vector() || matches!(inst.ty.space(), Some(Space::Local | Space::Private))
            {
                continue;
            }
            let mut sum = Sum::of(func, (inst.args[1], None), MAX_DEPTH);
            if sum.shared.is_empty() {
                continue;
            }
            sum.shared.sort_unstable();
            let known = anchors.entry((inst.args[0], std::mem::take(&mut sum.shared))).or_default();
            let mut latest = known.iter().rev().take(MAX_ANCHORS);
            match latest.find(|(_, home, _)| dominators.dominates(*home, block)) {
                Some((anchor, _, from)) => drop(steps.insert(value, (*anchor, sum.beyond(from)))),
                None if accessed.contains(&value) => known.push((value, block, sum)),
                None => {}
            }
        }
    }
    func.rewrite(|b, value| {
        let (anchor, step) = steps.get(&value)?;
        let variable = step.own.iter().fold(*anchor, |pointer, term| {
            let bytes = term.build(b);
            b.ptr_add(pointer, bytes)
        });
        Some(b.ptr_offset(variable, step.constant.cast_signed()))
    });
}

impl Term {
    /// Builds a term of one factor.
    fn build(&self, b: &mut Builder<'_>) -> Value {
        let (value, cast) = self.first;
        let wide = cast.map_or(value, |cast| b.cast(cast, value, Type::I64));
        b.binary_imm(BinaryOp::Mul, wide, self.scale)
    }
}

impl Sum {
    /// `factor`, taken apart as far as its arithmetic cannot wrap.
    fn of(func: &Function, factor: Factor, depth: usize) -> Self {
        Self::parts(func, factor, depth).unwrap_or_else(|| Self {
            shared: vec![Term { first: factor, second: None, scale: 1 }],
            ..Self::default()
        })
    }

    fn parts(func: &Function, (value, cast): Factor, depth: usize) -> Option<Self> {
        let inst = &func[value];
        if let Some(bits) = func.as_const(value) {
            let is_signed = cast == Some(CastOp::SExt);
            let constant = if is_signed { inst.ty.signed(bits).cast_unsigned() } else { bits };
            return Some(Self { constant, ..Self::default() });
        }
        let depth = depth.checked_sub(1)?;
        let op = match (&inst.op, cast) {
            (Op::Cast(cast @ (CastOp::SExt | CastOp::ZExt)), None) => {
                return Some(Self::of(func, (inst.args[0], Some(*cast)), depth));
            }
            (Op::Binary(op), None) => op,
            (Op::Binary(op), Some(CastOp::SExt)) if inst.flags.contains(Flags::NSW) => op,
            (Op::Binary(op), Some(CastOp::ZExt)) if inst.flags.contains(Flags::NUW) => op,
            _ => return None,
        };
        let [x, y] = [0, 1].map(|index| (inst.args[index], cast));
        let split = |factor| Self::of(func, factor, depth);
        match (op, func.as_const(y.0)) {
            (BinaryOp::Add, _) => Some(split(x).plus(split(y))),
            (BinaryOp::Sub, _) => Some(split(x).plus(split(y).scaled(u64::MAX))),
            (BinaryOp::Shl, Some(amount)) => {
                Some(split(x).scaled(1 << (amount % u64::from(inst.ty.bits()))))
            }
            (BinaryOp::Mul, Some(_)) => Some(split(x).scaled(split(y).constant)),
            (BinaryOp::Mul, None) => {
                let (left, right) = (split(x), split(y));
                if left.constant == 0 && right.constant != 0 {
                    right.times(x)
                } else {
                    left.times(y)
                }
            }
            _ => None,
        }
    }

    fn plus(mut self, other: Self) -> Self {
        self.shared.extend(other.shared);
        self.own.extend(other.own);
        self.constant = self.constant.wrapping_add(other.constant);
        self
    }

    fn scaled(mut self, by: u64) -> Self {
        for term in self.shared.iter_mut().chain(&mut self.own) {
            term.scale = term.scale.wrapping_mul(by);
        }
        self.constant = self.constant.wrapping_mul(by);
        self
    }

    /// `None` if a shared term would have three factors, or one of its own two.
    fn times(mut self, factor: Factor) -> Option<Self> {
        if !self.own.is_empty() {
            return None;
        }
        for term in &mut self.shared {
            if term.second.is_some() {
                return None;
            }
            (term.first, term.second) = (term.first.min(factor), Some(term.first.max(factor)));
        }
        let scale = std::mem::take(&mut self.constant);
        self.own.extend((scale != 0).then_some(Term { first: factor, second: None, scale }));
        Some(self)
    }

    /// What to add to `other` to get this, given that both have the same shared terms.
    fn beyond(self, other: &Self) -> Self {
        let mut step = self.plus(other.clone().scaled(u64::MAX));
        step.own.sort_unstable();
        step.own.dedup_by(|next, kept| {
            let is_alike = next.first == kept.first;
            kept.scale = kept.scale.wrapping_add(if is_alike { next.scale } else { 0 });
            is_alike
        });
        step.own.retain(|term| term.scale != 0);
        step
    }
}

//! Splitting of constants out of array indices, so that neighbouring accesses share an address.
//!
//! `a[row * n + (k + 1)]` becomes `&a[row * n] + k + 1`: one displacement from the access before.
//! An assembler cannot do this, as it does not know that the 32-bit sums never wrap.

use rustc_hash::FxHashMap;

use crate::{BinaryOp, Builder, CastOp, Flags, Function, Op, Space, Type, Value};

/// How deep in an index a constant is looked for.
const MAX_DEPTH: usize = 7;

/// An integer, and the cast that takes it to 64 bits unless it has them.
type Factor = (Value, Option<CastOp>);

/// The product of one or two factors and a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Term {
    first: Factor,
    second: Option<Factor>,
    scale: u64,
}

/// A byte offset as a sum. Offsets that differ only in the constants of their indices have the
/// same `shared` terms.
#[derive(Default)]
struct Sum {
    shared: Vec<Term>,
    /// What a constant times a variable gave.
    own: Vec<Term>,
    constant: u64,
}

/// Rewrites the 64-bit addresses that have a constant in their index and a neighbour to share with.
pub(crate) fn share_addresses(func: &mut Function) {
    let split = |value: Value| {
        let inst = &func[value];
        let is_wide = !matches!(inst.ty.space(), None | Some(Space::Local | Space::Private));
        if inst.op != Op::PtrAdd || !is_wide || inst.ty.is_vector() {
            return None;
        }
        let sum = Sum::with_constant(func, (inst.args[1], None), MAX_DEPTH)?;
        (!sum.shared.is_empty()).then_some((value, (inst.args[0], sum)))
    };
    let mut sums: FxHashMap<_, _> = func.placed().filter_map(split).collect();
    let mut sharers: FxHashMap<_, usize> = FxHashMap::default();
    for (base, sum) in sums.values() {
        *sharers.entry((*base, sum.shared.clone())).or_default() += 1;
    }
    sums.retain(|_, (base, sum)| sharers[&(*base, sum.shared.clone())] > 1);
    func.rewrite(|b, value| {
        let (_, sum) = sums.get(&value)?;
        let terms = sum.shared.iter().chain(&sum.own);
        let variable = terms.fold(b.func[value].args[0], |pointer, term| {
            let bytes = term.build(b);
            b.ptr_add(pointer, bytes)
        });
        Some(b.ptr_offset(variable, sum.constant.cast_signed()))
    });
}

impl Term {
    fn build(&self, b: &mut Builder<'_>) -> Value {
        let widen = |b: &mut Builder<'_>, (value, cast): Factor| {
            cast.map_or(value, |cast| b.cast(cast, value, Type::I64))
        };
        let mut product = widen(b, self.first);
        if let Some(second) = self.second {
            let second = widen(b, second);
            product = b.binary(BinaryOp::Mul, product, second);
        }
        b.binary_imm(BinaryOp::Mul, product, self.scale)
    }
}

impl Sum {
    fn whole(factor: Factor) -> Self {
        Self { shared: vec![Term { first: factor, second: None, scale: 1 }], ..Self::default() }
    }

    /// `factor` as a sum, if that brings a constant to light.
    fn with_constant(func: &Function, (value, cast): Factor, depth: usize) -> Option<Self> {
        let inst = &func[value];
        if let Some(bits) = func.as_const(value) {
            let is_signed = cast == Some(CastOp::SExt);
            let constant = if is_signed { inst.ty.signed(bits).cast_unsigned() } else { bits };
            return Some(Self { constant, ..Self::default() });
        }
        let depth = depth.checked_sub(1)?;
        let op = match (&inst.op, cast) {
            (Op::Cast(cast @ (CastOp::SExt | CastOp::ZExt)), None) => {
                return Self::with_constant(func, (inst.args[0], Some(*cast)), depth);
            }
            (Op::Binary(op), None) => op,
            (Op::Binary(op), Some(CastOp::SExt)) if inst.flags.contains(Flags::NSW) => op,
            (Op::Binary(op), Some(CastOp::ZExt)) if inst.flags.contains(Flags::NUW) => op,
            _ => return None,
        };
        let [x, y] = [0, 1].map(|index| (inst.args[index], cast));
        let split = |factor| Self::with_constant(func, factor, depth);
        match (op, func.as_const(y.0)) {
            (BinaryOp::Add | BinaryOp::Sub, _) => {
                let (left, right) = (split(x), split(y));
                left.as_ref().or(right.as_ref())?;
                let sign = if *op == BinaryOp::Sub { u64::MAX } else { 1 };
                let right = right.unwrap_or_else(|| Self::whole(y)).scaled(sign);
                Some(left.unwrap_or_else(|| Self::whole(x)).plus(right))
            }
            (BinaryOp::Shl, Some(amount)) => {
                Some(split(x)?.scaled(1 << (amount % u64::from(inst.ty.bits()))))
            }
            (BinaryOp::Mul, Some(_)) => Some(split(x)?.scaled(split(y)?.constant)),
            (BinaryOp::Mul, None) => {
                split(x).and_then(|sum| sum.times(y)).or_else(|| split(y)?.times(x))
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

    /// `None` if a term would have three factors.
    fn times(mut self, factor: Factor) -> Option<Self> {
        for term in self.shared.iter_mut().chain(&mut self.own) {
            if term.second.replace(factor).is_some() {
                return None;
            }
        }
        let scale = std::mem::take(&mut self.constant);
        self.own.push(Term { first: factor, second: None, scale });
        Some(self)
    }
}

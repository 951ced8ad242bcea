//! Removes the checks that cannot fail, by the ranges of integers and by earlier checks.

use rustc_hash::FxHashMap;

use super::harden;
use crate::cfg::{self, Cfg, Dominators};
use crate::{BinaryOp, Block, CastOp, Function, IntCmp, Op, Register, Type, Value};

/// How many operands deep a range is worked out.
const MAX_DEPTH: u32 = 8;
/// How many ranges one check may ask for, and how many facts one value may have.
const BUDGET: u32 = 200;
const MAX_FACTS: usize = 8;

/// The least and the greatest that an integer can be, read as signed. A truth value is 0 or -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Range(i128, i128);

impl Range {
    fn full(ty: Type) -> Self {
        let half = 1 << (ty.bits().max(1) - 1);
        Self(-half, half - 1)
    }

    fn of(values: [i128; 4]) -> Self {
        values.into_iter().fold(Self(i128::MAX, i128::MIN), |all, one| all.union(Self(one, one)))
    }

    fn union(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    fn meet(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.min(other.1))
    }

    fn is_within(self, other: Self) -> bool {
        other.0 <= self.0 && self.1 <= other.1
    }

    /// The same bits, read as unsigned.
    fn unsigned(self, ty: Type) -> Self {
        let all = 1 << ty.bits();
        match self {
            Self(0.., _) => self,
            Self(least, greatest @ ..0) => Self(least + all, greatest + all),
            _ => Self(0, all - 1),
        }
    }
}

/// That a value compares so with another, wherever a block dominates.
type Fact = (Block, IntCmp, Value);

/// Drops each check whose condition is known to be false. Says nothing of loaded values but their
/// type. In safe mode it trusts no test made elsewhere on a value that the host may compute twice,
/// or that a GPU may load twice.
pub(super) fn remove_needless_checks(func: &mut Function, size: Option<[u32; 3]>, is_safe: bool) {
    let cfg = Cfg::new(func);
    let tree = Dominators::new(&cfg);
    let mut facts = find_facts(func, &cfg);
    if is_safe {
        let is_loaded = harden::loaded_values(func);
        facts.retain(|&value, _| func[value].op.is_phi() && !is_loaded[value.index()]);
    }
    let home = cfg::defining_blocks(func);
    let mut ranges = Ranges { func, tree: &tree, facts, home, size, budget: 0 };
    let mut passed: FxHashMap<Value, Block> = FxHashMap::default();
    let mut is_needless = vec![false; func.value_count()];
    for &block in tree.preorder() {
        for &value in &func[block].insts {
            let inst = &func[value];
            if let Op::Check(_) = inst.op {
                let failed = inst.args[0];
                ranges.budget = BUDGET;
                is_needless[value.index()] =
                    passed.get(&failed).is_some_and(|&earlier| tree.dominates(earlier, block))
                        || ranges.at(failed, block, MAX_DEPTH) == Range(0, 0);
                if !is_needless[value.index()] {
                    passed.insert(failed, block);
                }
            } else if is_safe && (inst.op.is_terminator() || matches!(inst.op, Op::Barrier { .. }))
            {
                passed.clear();
            }
        }
    }
    for block in func.blocks() {
        func[block].insts.retain(|value| !is_needless[value.index()]);
    }
}

/// What the branches say about the values that they compare.
fn find_facts(func: &Function, cfg: &Cfg) -> FxHashMap<Value, Vec<Fact>> {
    let mut facts: FxHashMap<Value, Vec<Fact>> = FxHashMap::default();
    for &block in cfg.order() {
        let &[pred] = cfg.predecessors(block) else { continue };
        let Some(end) = func.terminator(pred) else { continue };
        let holds = match func[end].op {
            Op::Branch([if_true, if_false]) if if_true != if_false => block == if_true,
            _ => continue,
        };
        let both = Op::Binary(if holds { BinaryOp::And } else { BinaryOp::Or });
        let mut pending = vec![func[end].args[0]];
        for _ in 0..MAX_FACTS {
            let Some(test) = pending.pop().map(|condition| &func[condition]) else { break };
            if test.op == both {
                pending.extend_from_slice(&test.args);
            } else if let (&Op::ICmp(cmp), &[x, y]) = (&test.op, &test.args[..]) {
                let cmp = if holds { cmp } else { cmp.negated() };
                facts.entry(x).or_default().push((block, cmp, y));
                facts.entry(y).or_default().push((block, cmp.swapped(), x));
            }
        }
    }
    facts.values_mut().for_each(|facts| facts.truncate(MAX_FACTS));
    facts
}

struct Ranges<'a> {
    func: &'a Function,
    tree: &'a Dominators,
    facts: FxHashMap<Value, Vec<Fact>>,
    home: Vec<Option<Block>>,
    size: Option<[u32; 3]>,
    budget: u32,
}

impl Ranges<'_> {
    /// The range of `value` as seen from `block`. Overflow flags are not believed.
    fn at(&mut self, value: Value, block: Block, depth: u32) -> Range {
        let ty = self.func.ty(value);
        let full = Range::full(ty);
        if let Some(bits) = self.func.as_const(value) {
            return Range(ty.signed(bits).into(), ty.signed(bits).into());
        }
        if depth == 0 || self.budget == 0 || !ty.is_int() || ty.is_vector() {
            return full;
        }
        self.budget -= 1;
        let own = self.computed(value, block, depth - 1).filter(|range| range.is_within(full));
        self.narrowed(value, own.unwrap_or(full), block, depth - 1)
    }

    /// `range`, less what the branches on the way to `block` rule out for `value`.
    fn narrowed(&mut self, value: Value, mut range: Range, block: Block, depth: u32) -> Range {
        for (from, cmp, other) in self.facts.get(&value).cloned().unwrap_or_default() {
            if !self.tree.dominates(from, block) {
                continue;
            }
            let Range(least, greatest) = self.at(other, from, depth);
            let strict =
                i128::from(matches!(cmp, IntCmp::Slt | IntCmp::Ult | IntCmp::Sgt | IntCmp::Ugt));
            let allowed = match cmp {
                IntCmp::Eq => Range(least, greatest),
                IntCmp::Slt | IntCmp::Sle => Range(range.0, greatest - strict),
                IntCmp::Sgt | IntCmp::Sge => Range(least + strict, range.1),
                IntCmp::Ult | IntCmp::Ule if least >= 0 => Range(0, greatest - strict),
                IntCmp::Ugt | IntCmp::Uge if least >= 0 && range.0 >= 0 => {
                    Range(least + strict, range.1)
                }
                IntCmp::Ne if (least, greatest) == (range.0, range.0) => {
                    Range(range.0 + 1, range.1)
                }
                IntCmp::Ne if (least, greatest) == (range.1, range.1) => {
                    Range(range.0, range.1 - 1)
                }
                _ => continue,
            };
            // Nothing is left only in code that never runs, where any range will do.
            range = Some(range.meet(allowed)).filter(|met| met.0 <= met.1).unwrap_or(range);
        }
        range
    }

    /// What the instruction's operands allow, before any wrapping.
    fn computed(&mut self, value: Value, block: Block, depth: u32) -> Option<Range> {
        let func = self.func;
        let inst = &func[value];
        let mut operand = |index: usize| self.at(inst.args[index], block, depth);
        match inst.op {
            Op::Binary(op) => binary(op, operand(0), operand(1), inst.ty),
            Op::ICmp(cmp) => never(cmp, operand(0), operand(1), func.ty(inst.args[0])),
            Op::Select => Some(operand(1).union(operand(2))),
            Op::Cast(CastOp::SExt | CastOp::Trunc) => Some(operand(0)),
            Op::Cast(CastOp::ZExt) => Some(operand(0).unsigned(func.ty(inst.args[0]))),
            Op::Register(Register::LocalId, axis) => {
                Some(Range(0, i128::from(*self.size?.get(usize::from(axis))?) - 1))
            }
            Op::Phi(_) => self.counter(value, depth).or_else(|| {
                inst.incoming().map(|(pred, x)| self.at(x, pred, depth / 2)).reduce(Range::union)
            }),
            _ => None,
        }
    }

    /// The range of a phi that steps one way, if a test keeps the step from wrapping.
    fn counter(&mut self, phi: Value, depth: u32) -> Option<Range> {
        let func = self.func;
        let [(entry, start), (_, next)] = func[phi].incoming().collect::<Vec<_>>()[..] else {
            return None;
        };
        let (&Op::Binary(op), &[counter, step]) = (&func[next].op, &func[next].args[..]) else {
            return None;
        };
        let block = self.home[next.index()].filter(|_| counter == phi)?;
        let (full, start) = (Range::full(func.ty(phi)), self.at(start, entry, depth));
        if matches!(op, BinaryOp::LShr | BinaryOp::AShr) && start.0 >= 0 {
            return Some(Range(0, start.1));
        }
        let step = self.at(step, block, depth);
        let assumed = match op {
            BinaryOp::Add if step.0 >= 0 => Range(start.0, full.1),
            BinaryOp::Add if step.1 <= 0 => Range(full.0, start.1),
            _ => return None,
        };
        let stepped = binary(op, self.narrowed(phi, assumed, block, depth), step, func.ty(phi))?;
        stepped.is_within(assumed).then_some(start.union(stepped))
    }
}

fn binary(op: BinaryOp, x: Range, y: Range, ty: Type) -> Option<Range> {
    let shift = (y.0 == y.1 && (0..i128::from(ty.bits())).contains(&y.0)).then_some(y.0 as u32);
    let are_natural = x.0 >= 0 && y.0 >= 0;
    Some(match op {
        BinaryOp::Add => Range(x.0 + y.0, x.1 + y.1),
        BinaryOp::Sub => Range(x.0 - y.1, x.1 - y.0),
        BinaryOp::Mul => Range::of([x.0 * y.0, x.0 * y.1, x.1 * y.0, x.1 * y.1]),
        BinaryOp::Shl => Range(x.0 << shift?, x.1 << shift?),
        BinaryOp::AShr => Range(x.0 >> shift?, x.1 >> shift?),
        BinaryOp::LShr => Range(x.unsigned(ty).0 >> shift?, x.unsigned(ty).1 >> shift?),
        BinaryOp::And | BinaryOp::UMin => {
            Range(0, [x, y].iter().filter(|each| each.0 >= 0).map(|each| each.1).min()?)
        }
        BinaryOp::Or | BinaryOp::Xor if are_natural => {
            Range(0, (x.1.max(y.1) as u128 + 1).next_power_of_two() as i128 - 1)
        }
        BinaryOp::SMin => Range(x.0.min(y.0), x.1.min(y.1)),
        BinaryOp::SMax => Range(x.0.max(y.0), x.1.max(y.1)),
        BinaryOp::SDiv | BinaryOp::UDiv if are_natural && y.0 > 0 => Range(x.0 / y.1, x.1 / y.0),
        BinaryOp::SRem if are_natural && y.0 > 0 => Range(0, y.1 - 1),
        BinaryOp::URem if y.0 > 0 => Range(0, y.1 - 1),
        _ => return None,
    })
}

/// The range of a comparison that is always false.
fn never(cmp: IntCmp, x: Range, y: Range, ty: Type) -> Option<Range> {
    let (x, y) = if cmp.is_signed() { (x, y) } else { (x.unsigned(ty), y.unsigned(ty)) };
    let is_false = match cmp {
        IntCmp::Slt | IntCmp::Ult => x.0 >= y.1,
        IntCmp::Sgt | IntCmp::Ugt => x.1 <= y.0,
        IntCmp::Ne => x == y && x.0 == x.1,
        _ => false,
    };
    (is_false && !ty.is_vector()).then_some(Range(0, 0))
}

#[cfg(test)]
mod tests {
    use super::{Range, binary, never};
    use crate::{BinaryOp, IntCmp, Op, Type, fold_lane};

    const TYPE: Type = Type::I8;

    /// Every pair of some ranges of bytes, the ends of the type among them.
    fn pairs() -> impl Iterator<Item = (Range, Range)> {
        const ENDS: [i128; 8] = [-128, -3, -1, 0, 1, 3, 9, 127];
        let ranges = || {
            ENDS.into_iter()
                .flat_map(|x| ENDS.into_iter().filter(move |&y| y >= x).map(move |y| Range(x, y)))
        };
        ranges().flat_map(move |x| ranges().map(move |y| (x, y)))
    }

    /// What `op` gives for some operands from the ranges.
    fn results(op: Op, ty: Type, x: Range, y: Range) -> impl Iterator<Item = i128> {
        let samples = |Range(least, greatest): Range| {
            (least..greatest).step_by(1 + (greatest - least) as usize / 12).chain([greatest])
        };
        let operands = samples(x).flat_map(move |x| samples(y).map(move |y| [x, y]));
        operands.filter_map(move |pair| {
            let bits = fold_lane(&op, TYPE, ty, &pair.map(|number| number as u64 & TYPE.mask()))?;
            Some(ty.signed(bits).into())
        })
    }

    #[test]
    fn a_range_holds_every_result() {
        let mut known = 0;
        for (&op, (x, y)) in BinaryOp::ALL.iter().flat_map(|op| pairs().map(move |pair| (op, pair)))
        {
            let range = binary(op, x, y, TYPE).filter(|range| range.is_within(Range::full(TYPE)));
            let Some(range) = range else { continue };
            known += 1;
            for result in results(Op::Binary(op), TYPE, x, y) {
                assert!(Range(result, result).is_within(range), "{x:?} {op} {y:?} gives {result}");
            }
        }
        assert!(known > 5000, "only {known} ranges are known");
    }

    #[test]
    fn a_comparison_that_is_called_false_never_holds() {
        let cases = IntCmp::ALL.iter().flat_map(|&cmp| pairs().map(move |(x, y)| (cmp, x, y)));
        let never: Vec<_> = cases.filter(|&(cmp, x, y)| never(cmp, x, y, TYPE).is_some()).collect();
        assert!(never.len() > 500, "only {} comparisons are known", never.len());
        for (cmp, x, y) in never {
            assert!(
                results(Op::ICmp(cmp), Type::I1, x, y).all(|result| result == 0),
                "{x:?} {cmp} {y:?}"
            );
        }
    }
}

//! Full unrolling of loops with a small, constant trip count.

use rustc_hash::FxHashMap;

use crate::cfg::{self, Structure};
use crate::{Block, Function, Op, Space, Value, fold_lane};

/// The most instructions that an unrolled loop may have.
const BUDGET: usize = 400;
/// The same for a loop that indexes a private array, which unrolling may turn into values.
const PRIVATE_ARRAY_BUDGET: usize = 4000;
/// How much one run may add to a function, besides doubling it.
const GROWTH: usize = 20_000;
/// How long a chain of instructions may lie between a counter and the loop's test.
const MAX_DEPTH: usize = 6;

/// Unrolls innermost loops that have one exit and no barrier, and says whether there were any.
pub fn unroll_loops(func: &mut Function) -> bool {
    unroll(func, false, is_innermost)
}

/// As [`unroll_loops`], for a target on which a barrier is an instruction like any other. If no
/// innermost loop can be unrolled, it tries those around them, whose counters may fix their trips.
pub(crate) fn unroll_loops_with_barriers(func: &mut Function) -> bool {
    unroll(func, true, is_innermost) || unroll(func, true, sets_inner_trips)
}

/// Values that are constant on one trip.
type Known = FxHashMap<Value, u64>;

/// Picks loops by their index, and never both a loop and one inside it.
type Choice = fn(&Function, &Structure, usize) -> bool;

fn is_innermost(_: &Function, structure: &Structure, id: usize) -> bool {
    structure.loops.all()[id].is_innermost
}

/// Whether the loop holds just one other, whose trips would be known if its own counters were.
fn sets_inner_trips(func: &Function, structure: &Structure, id: usize) -> bool {
    let loops = structure.loops.all();
    // A loop directly follows the last of those inside it.
    let Some(inner) = id.checked_sub(1).filter(|&inner| loops[inner].parent == Some(id)) else {
        return false;
    };
    let is_inner_header = |&&block: &&Block| structure.loops.headed_by(block).is_some();
    let is_alone = structure.loops.blocks(id).iter().filter(is_inner_header).count() == 2;
    let trips = || {
        let first = Shape::of(func, structure, id)?.starts(func, &Known::default());
        Shape::of(func, structure, inner)?.count_trips(func, first, BUDGET)
    };
    is_alone && trips().is_some()
}

fn unroll(func: &mut Function, copies_barriers: bool, is_chosen: Choice) -> bool {
    if Structure::new(func).loops.all().is_empty() {
        return false;
    }
    let structure = Structure::canonical(func);
    let mut allowance = GROWTH + func.value_count();
    let mut changed = false;
    let loops = 0..structure.loops.all().len();
    for id in loops.filter(|&id| is_chosen(func, &structure, id)).collect::<Vec<_>>() {
        let Some(shape) = Shape::of(func, &structure, id) else { continue };
        let (size, budget) = shape.measure(func, copies_barriers);
        let limit = budget.min(allowance) / size;
        if let Some(trips) = shape.count_trips(func, Known::default(), limit) {
            allowance -= trips * size;
            shape.unroll(func, trips);
            changed = true;
        }
    }
    func.compact();
    changed
}

/// A canonical loop whose only exit is tested on every trip.
struct Shape<'a> {
    blocks: &'a [Block],
    latch: Block,
    /// The branch that leaves the loop.
    test: Value,
    stay: Block,
    leave: Block,
    stays_if: u64,
}

impl<'a> Shape<'a> {
    fn of(func: &Function, structure: &'a Structure, id: usize) -> Option<Self> {
        let loops = &structure.loops;
        let (blocks, latch) = (loops.blocks(id), loops.all()[id].latches[0]);
        let exits =
            |block: &&Block| func.successors(**block).iter().any(|&to| !loops.contains(id, to));
        let [&exiting] = blocks.iter().filter(exits).collect::<Vec<_>>()[..] else { return None };
        let test =
            func.terminator(exiting).filter(|_| structure.dominators.dominates(exiting, latch))?;
        let Op::Branch([first, second]) = func[test].op else { return None };
        let first_stays = loops.contains(id, first);
        let (stay, leave) = if first_stays { (first, second) } else { (second, first) };
        Some(Self { blocks, latch, test, stay, leave, stays_if: first_stays.into() })
    }

    /// The loop's size, and how large it may become.
    fn measure(&self, func: &Function, copies_barriers: bool) -> (usize, usize) {
        let (mut size, mut budget) = (0, BUDGET);
        for &value in self.blocks.iter().flat_map(|&block| &func[block].insts) {
            match func[value].op {
                Op::Barrier { .. } if copies_barriers => {}
                Op::Barrier { .. } | Op::Group(..) | Op::AsyncCopy { .. } => return (1, 0),
                Op::PtrAdd if func.ty(value).space() == Some(Space::Private) => {
                    budget = PRIVATE_ARRAY_BUDGET;
                }
                // These grow when they are expanded.
                Op::Ext(op)
                    if op < crate::ExtOp::HalfCos
                        && op != crate::ExtOp::Fma
                        && op != crate::ExtOp::Mad =>
                {
                    size += 16
                }
                _ => {}
            }
            size += 1;
        }
        (size, budget)
    }

    /// The first value of each of the loop's phis that follows from the constants in `outer`.
    fn starts(&self, func: &Function, outer: &Known) -> Known {
        let start = |&phi: &Value| {
            let (_, entry) = func[phi].incoming().find(|entry| entry.0 != self.latch)?;
            Some((phi, evaluate(func, entry, outer, MAX_DEPTH)?))
        };
        func.phis(self.blocks[0]).iter().filter_map(start).collect()
    }

    /// How often the loop goes round, if that follows from `outer` and is below `limit`.
    fn count_trips(&self, func: &Function, outer: Known, limit: usize) -> Option<usize> {
        let mut known = self.starts(func, &outer);
        known.extend(&outer);
        for trips in 0..limit {
            if evaluate(func, func[self.test].args[0], &known, MAX_DEPTH)? != self.stays_if {
                return Some(trips);
            }
            let step = |&phi: &Value| {
                Some((
                    phi,
                    evaluate(func, func[phi].incoming_from(self.latch)?, &known, MAX_DEPTH)?,
                ))
            };
            known =
                func.phis(self.blocks[0]).iter().filter_map(step).chain(outer.clone()).collect();
        }
        None
    }

    /// Puts a copy of the body before the loop for each trip. The loop itself stays as the last,
    /// partial trip, so that values used after it keep their definitions.
    fn unroll(&self, func: &mut Function, trips: usize) {
        let header = self.blocks[0];
        let phis = func.phis(header).to_vec();
        func[self.test].args.clear();
        func[self.test].op = Op::Jump(self.stay);
        for _ in 0..trips {
            self.peel(func, &phis);
        }
        func[self.test].op = Op::Jump(self.leave);
        for phi in phis {
            func[phi].retain_incoming(|pred| pred != self.latch);
        }
    }

    fn peel(&self, func: &mut Function, phis: &[Value]) {
        let header = self.blocks[0];
        let blocks: FxHashMap<_, _> =
            self.blocks.iter().map(|&old| (old, func.add_block())).collect();
        let mut values = FxHashMap::default();
        let mut entry = header;
        for &phi in phis {
            if let Some((pred, start)) = func[phi].incoming().find(|entry| entry.0 != self.latch) {
                values.insert(phi, start);
                entry = pred;
            }
        }
        let mut copies = Vec::new();
        for &old in self.blocks {
            let skipped = if old == header { phis.len() } else { 0 };
            for index in skipped..func[old].insts.len() {
                let value = func[old].insts[index];
                copies.push(func.append(blocks[&old], func[value].clone()));
                values.insert(value, copies[copies.len() - 1]);
            }
        }
        let map = |value: Value| values.get(&value).copied().unwrap_or(value);
        for copy in copies {
            let inst = &mut func[copy];
            let is_phi = inst.op.is_phi();
            inst.args.iter_mut().for_each(|arg| *arg = map(*arg));
            for block in inst.op.blocks_mut().iter_mut().filter(|to| is_phi || **to != header) {
                *block = blocks[block];
            }
        }
        cfg::retarget(func, entry, header, blocks[&header]);
        for &phi in phis {
            let next = func[phi].incoming_from(self.latch).map_or(phi, map);
            func[phi].retain_incoming(|pred| pred == self.latch);
            func[phi].add_incoming(blocks[&self.latch], next);
        }
    }
}

fn evaluate(func: &Function, value: Value, known: &Known, depth: usize) -> Option<u64> {
    let inst = &func[value];
    if let Some(bits) = func.as_const(value).or_else(|| known.get(&value).copied()) {
        return Some(bits);
    }
    let depth = depth.checked_sub(1).filter(|_| inst.op.is_lanewise())?;
    let args = inst.args.iter().map(|&arg| evaluate(func, arg, known, depth));
    let args: smallvec::SmallVec<[u64; 3]> = args.collect::<Option<_>>()?;
    fold_lane(&inst.op, func.ty(inst.args[0]), inst.ty, &args)
}

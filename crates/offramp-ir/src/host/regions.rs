//! Cuts a kernel into regions.
//!
//! A *cut* is a block that the whole group enters together: the entry, the block after a barrier,
//! and blocks where paths from different cuts meet, if no work-item can be elsewhere then. Where
//! paths meet otherwise, their cuts share one region with several entries.

use rustc_hash::FxHashSet;

use crate::cfg::{self, Cfg, Dominators, Structure};
use crate::vectorize::{Divergence, Lanes};
use crate::{Block, Builder, Flags, Function, Op, Scope, Type, Value, passes};

/// Blocks that one loop over the work-items runs.
#[derive(Default)]
pub(super) struct Region {
    pub entries: Vec<Block>,
    /// In reverse post-order.
    pub blocks: Vec<Block>,
}

pub(super) struct Regions {
    pub all: Vec<Region>,
    /// The one block that returns. It is in no region.
    pub exit: Block,
    /// Whether work-items might not all reach the same barriers, so that each has to remember
    /// where it is.
    pub tracks_items: bool,
    is_cut: Vec<bool>,
    region_of: Vec<Option<usize>>,
    divergence: Option<Divergence>,
    /// The values that work-items may disagree on only because they are on different trips.
    by_trip: FxHashSet<Value>,
    /// Dominators of the graph in which each cut is entered only from a common root.
    within: Dominators,
}

impl Regions {
    /// Replaces the barriers of `func` by edges to cuts. With `in_turn` there are no other cuts.
    pub(super) fn new(func: &mut Function, in_turn: bool) -> Self {
        let exit = cfg::unify_returns(func);
        let mut cuts = vec![Block::ENTRY];
        func.rewrite(|b, value| {
            let Op::Barrier { execution: Scope::WorkGroup, .. } = b.func[value].op else {
                return None;
            };
            let after = b.add_block();
            b.jump(after);
            b.block = after;
            cuts.push(after);
            Some(value)
        });
        let has_barriers = cuts.len() > 1;
        let mut divergence = None;
        if has_barriers && !in_turn {
            mark_loads_after_waits(func, &cuts);
            divergence = Divergence::new(func, Lanes::Group);
        }
        let mut is_cut = vec![false; func.block_count()];
        cuts.iter().for_each(|cut| is_cut[cut.index()] = true);
        let cfg = Cfg::new(func);
        if let Some(divergence) = &divergence {
            remove_needless_copies(func, divergence);
            add_cuts(func, &cfg, divergence, exit, &mut is_cut);
        }
        let is_sure = |divergence: &Divergence| {
            cfg.order()
                .iter()
                .all(|&block| !is_cut[block.index()] || divergence.waiting(block).is_empty())
        };
        let tracks_items = has_barriers && !divergence.as_ref().is_some_and(is_sure);
        let (all, region_of) = group_blocks(func, &cfg, exit, &is_cut);
        let within = dominators_within(func, &is_cut);
        let by_trip = match &divergence {
            Some(divergence) if tracks_items => checked_loop_values(func, divergence),
            _ => FxHashSet::default(),
        };
        Self { all, exit, tracks_items, is_cut, region_of, divergence, by_trip, within }
    }

    pub(super) fn is_cut(&self, block: Block) -> bool {
        self.is_cut[block.index()]
    }

    pub(super) fn share_region(&self, first: Block, second: Block) -> bool {
        self.region_of[first.index()] == self.region_of[second.index()]
    }

    /// The cut at which all work-items go on from the region of `block`, if there is just one.
    pub(super) fn only_way_out(&self, func: &Function, block: Block) -> Option<Block> {
        let region = &self.all[self.region_of[block.index()]?];
        let targets = region.blocks.iter().flat_map(|&block| func.successors(block));
        let mut cuts = targets.copied().filter(|&to| self.is_cut(to));
        let first = cuts.next()?;
        cuts.all(|other| other == first).then_some(first)
    }

    /// Whether the kernel has a barrier.
    pub(super) fn has_cuts(&self) -> bool {
        self.all.len() > 1 || self.all[0].entries.len() > 1
    }

    /// Whether the whole group agrees on `value`.
    pub(super) fn is_uniform(&self, value: Value) -> bool {
        let agrees = |divergence: &Divergence| divergence.shape(value).is_uniform();
        self.divergence.as_ref().is_some_and(agrees) && !self.by_trip.contains(&value)
    }

    /// Whether `value` is what a work-item had when it left a loop, while others went on.
    pub(super) fn is_copy(&self, value: Value) -> bool {
        self.divergence.as_ref().is_some_and(|divergence| divergence.is_copy(value))
    }

    /// Whether a work-item in `block` has passed `earlier` since the last cut.
    pub(super) fn has_passed(&self, earlier: Block, block: Block) -> bool {
        self.within.dominates(Block(earlier.0 + 1), Block(block.0 + 1))
    }
}

/// Work-items that wait for each other, as for a lock, may read different values at one address
/// with no barrier between them. Marks the loads from such a wait to the next of `cuts`.
fn mark_loads_after_waits(func: &mut Function, cuts: &[Block]) {
    let ends = func.blocks().filter_map(|block| func.terminator(block));
    let decides = passes::needed_by(func, ends.collect());
    let polls = |&value: &Value| {
        let inst = &func[value];
        let sees_others = matches!(inst.op, Op::Atomic(..)) || inst.flags.contains(Flags::VOLATILE);
        sees_others && decides[value.index()]
    };
    let mut pending: Vec<_> =
        func.blocks().filter(|&block| func[block].insts.iter().any(polls)).collect();
    if pending.is_empty() {
        return;
    }
    let loops = Structure::new(func).loops;
    pending.retain(|&block| loops.innermost(block).is_some());
    let mut seen = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if !seen.insert(block) {
            continue;
        }
        pending.extend(func.successors(block).iter().filter(|next| !cuts.contains(next)));
        for value in func[block].insts.clone() {
            if matches!(func[value].op, Op::Load { .. }) {
                func[value].flags |= Flags::RACY;
            }
        }
    }
}

/// What the loops of a checked kernel compute. Work-items that meet at one barrier on different
/// trips pass its check, and an address made from another's counter is not the one that was checked.
fn checked_loop_values(func: &Function, divergence: &Divergence) -> FxHashSet<Value> {
    if !func.placed().any(|value| matches!(func[value].op, Op::Check(_))) {
        return FxHashSet::default();
    }
    let loops = &divergence.loops;
    let in_loops = loops.order().iter().filter(|&&block| loops.innermost(block).is_some());
    in_loops.flat_map(|&block| func[block].insts.iter().copied()).collect()
}

/// A copy out of a loop matters here only if it differs between work-items and its source does not.
fn remove_needless_copies(func: &mut Function, divergence: &Divergence) {
    func.rewrite(|b, value| {
        let source = divergence.is_copy(value).then(|| b.func[value].args[1])?;
        let [before, after] = [source, value].map(|each| divergence.shape(each).is_uniform());
        (before == after).then_some(source)
    });
}

fn add_cuts(func: &Function, cfg: &Cfg, divergence: &Divergence, exit: Block, is_cut: &mut [bool]) {
    let loops = &divergence.loops;
    let mut has_barrier = vec![false; loops.all().len()];
    for &block in cfg.order().iter().filter(|block| is_cut[block.index()]) {
        let mut around = loops.innermost(block);
        while let Some(id) = around.filter(|&id| !std::mem::replace(&mut has_barrier[id], true)) {
            around = loops.all()[id].parent;
        }
    }
    let can_cut = |block: Block| {
        block != exit && divergence.waiting(block).iter().all(|&other| other == exit)
    };
    let mut owner = vec![None; func.block_count()];
    for &block in loops.order() {
        let mut owners = cfg.predecessors(block).iter().filter_map(|pred| owner[pred.index()]);
        let first = owners.next();
        let repeats_barrier = loops.headed_by(block).is_some_and(|id| has_barrier[id]);
        let is_meeting = repeats_barrier || owners.any(|other| Some(other) != first);
        is_cut[block.index()] |= is_meeting && can_cut(block);
        owner[block.index()] =
            if is_cut[block.index()] || is_meeting { Some(block) } else { first };

        // The test of such a loop then runs once for the group, outside the loops over work-items.
        let is_test = |&value: &Value| {
            let op = &func[value].op;
            op.is_phi() || divergence.shape(value).is_uniform()
        };
        if repeats_barrier
            && is_cut[block.index()]
            && func.successors(block).len() > 1
            && func[block].insts.iter().all(is_test)
        {
            for &next in func.successors(block).iter().filter(|&&next| can_cut(next)) {
                is_cut[next.index()] = true;
            }
        }
    }
}

/// The components of the graph without its edges into cuts, and the one that each block is in.
fn group_blocks(
    func: &Function,
    cfg: &Cfg,
    exit: Block,
    is_cut: &[bool],
) -> (Vec<Region>, Vec<Option<usize>>) {
    let mut region_of = vec![None; func.block_count()];
    let mut regions: Vec<Region> = Vec::new();
    for &block in cfg.order().iter().filter(|&&block| block != exit) {
        let id = region_of[block.index()].unwrap_or_else(|| {
            regions.push(Region::default());
            regions.len() - 1
        });
        let mut pending = vec![block];
        while let Some(next) = pending.pop() {
            if region_of[next.index()].replace(id).is_none() {
                pending.extend(
                    func.successors(next).iter().filter(|&&to| to != exit && !is_cut[to.index()]),
                );
                pending.extend(cfg.predecessors(next).iter().filter(|_| !is_cut[next.index()]));
            }
        }
        regions[id].blocks.push(block);
        if is_cut[block.index()] {
            regions[id].entries.push(block);
        }
    }
    (regions, region_of)
}

/// Block `n` of the kernel is block `n + 1` of the result.
fn dominators_within(func: &Function, is_cut: &[bool]) -> Dominators {
    let mut graph = Function::new("", &[], Type::VOID);
    let mut b = Builder::new(&mut graph);
    let shifted = |block: Block| Block(block.0 + 1);
    let go_to = |b: &mut Builder<'_>, targets: Vec<Block>| {
        let table = crate::SwitchTable { cases: Vec::new(), targets };
        b.push(Op::Switch(Box::new(table)), Type::VOID, &[]);
    };
    go_to(&mut b, func.blocks().filter(|block| is_cut[block.index()]).map(shifted).collect());
    for block in func.blocks() {
        b.block = b.add_block();
        let targets = func.successors(block).iter().copied().filter(|to| !is_cut[to.index()]);
        go_to(&mut b, targets.map(shifted).collect());
    }
    Dominators::new(&cfg::Cfg::new(&graph))
}

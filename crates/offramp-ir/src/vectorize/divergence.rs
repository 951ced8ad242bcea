//! Which values and branches differ between work-items, and who waits where when they do.
//!
//! Work-items are imagined to go through the blocks in lockstep, always taking the earliest block
//! that any of them wants, in an order that keeps loops together. At a branch that they disagree
//! on, some *wait* at the later successor. This is the partial linearisation of Moll and Hack.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Tile;
use super::shape::{Basis, Shape};
use crate::cfg::{self, Loops, Structure};
use crate::{Block, Function, Inst, Op, Type, Value};

/// The most blocks that work-items may wait at together, and the most passes over the function.
/// Past either the analysis gives up, which keeps it linear.
const USUAL_LIMIT: usize = 48;

/// Which work-items are compared.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lanes {
    /// All of a work-group.
    Group,
    /// Those of one vector.
    Tile(Tile),
}

/// Blocks in the order in which they run.
pub(crate) type Waiting = SmallVec<[Block; 4]>;

/// The analysis of one function.
pub(crate) struct Divergence {
    pub loops: Loops,
    pub lanes: Lanes,
    shapes: Vec<Shape>,
    /// For each block, the others at which work-items may be waiting while it runs.
    waiting: Vec<Waiting>,
    /// The blocks that work-items may reach at different times.
    is_join: Vec<bool>,
    /// The blocks that may come up when no work-item wants them.
    may_be_idle: Vec<bool>,
    /// The loops that work-items may leave at different times.
    is_divergent: Vec<bool>,
    /// The copies through which values leave loops, with the outermost loop that each leaves.
    keeps: FxHashMap<Value, usize>,
    changed: bool,
    limit: usize,
}

impl Divergence {
    /// Analyses a reducible function with one return, which comes last.
    ///
    /// First gives each loop a preheader and a latch that only jump, and leads each value that is
    /// used outside its loop through a copy. Gives `None` if the control flow is too tangled.
    pub(crate) fn new(func: &mut Function, lanes: Lanes) -> Option<Self> {
        Self::within(func, lanes, USUAL_LIMIT)
    }

    /// As [`new`](Self::new), however long it takes. Fails only if a loop has no way out.
    pub(super) fn at_any_cost(func: &mut Function, lanes: Lanes) -> Option<Self> {
        Self::within(func, lanes, usize::MAX)
    }

    fn within(func: &mut Function, lanes: Lanes, limit: usize) -> Option<Self> {
        let loops = prepare_loops(func);
        let keeps = copy_escaping_values(func, &loops);
        let initial = |value: Value| match &func[value].op {
            op if op.floats() => Shape::of_floating(op),
            _ => Shape::Unknown,
        };
        let count = func.block_count();
        let mut this = Self {
            lanes,
            shapes: func.values().map(initial).collect(),
            waiting: vec![Waiting::new(); count],
            is_join: vec![false; count],
            may_be_idle: vec![false; count],
            is_divergent: vec![false; loops.all().len()],
            keeps,
            changed: false,
            limit,
            loops,
        };
        let order = this.loops.order().to_vec();
        if !func.successors(*order.last()?).is_empty() {
            return None;
        }
        for _ in 0..limit {
            for &block in &order {
                this.visit_values(func, block);
                this.visit_edges(func, block)?;
            }
            if !std::mem::take(&mut this.changed) {
                return Some(this);
            }
        }
        None
    }

    pub(crate) fn shape(&self, value: Value) -> Shape {
        self.shapes[value.index()]
    }

    /// Why the instruction `value` is affine, if it is.
    pub(super) fn basis(&self, func: &Function, value: Value) -> Basis {
        let is_guarded = self.shape(value).affine().is_some_and(|affine| affine.guarded);
        if !is_guarded || func[value].op.is_phi() {
            return Basis::Operands;
        }
        Shape::of(func, &func[value], self.lanes, &self.shapes).1
    }

    pub(crate) fn waiting(&self, block: Block) -> &[Block] {
        &self.waiting[block.index()]
    }

    pub(crate) fn may_be_idle(&self, block: Block) -> bool {
        self.may_be_idle[block.index()]
    }

    pub(crate) fn is_divergent(&self, id: usize) -> bool {
        self.is_divergent[id]
    }

    /// Whether `value` is one of the copies through which values leave loops.
    pub(crate) fn is_copy(&self, value: Value) -> bool {
        self.keeps.contains_key(&value)
    }

    /// Whether `value` is a copy that must keep what work-items had when they left a loop.
    pub(crate) fn keeps_lanes(&self, value: Value, block: Block) -> bool {
        let Some(&outermost) = self.keeps.get(&value) else { return false };
        let around = |&id: &usize| self.loops.all()[id].parent.filter(|_| id != outermost);
        std::iter::successors(self.loops.innermost(block), around).any(|id| self.is_divergent[id])
    }

    /// Whether all work-items in `block` leave it the same way.
    pub(crate) fn branches_uniformly(&self, func: &Function, block: Block) -> bool {
        let selector = func.terminator(block).and_then(|end| func[end].args.first());
        selector.is_none_or(|&selector| self.shape(selector).is_uniform())
    }

    /// Who waits once the work-items in `block` have gone to `targets`. The first runs next.
    pub(crate) fn after(&self, block: Block, targets: &[Block]) -> Waiting {
        let mut all: Waiting = self.waiting(block).iter().chain(targets).copied().collect();
        all.sort_unstable_by_key(|&each| self.loops.position(each));
        all.dedup();
        all
    }

    fn visit_values(&mut self, func: &Function, block: Block) {
        for &value in &func[block].insts {
            let inst = &func[value];
            let shape = match inst.op {
                Op::Phi(_) if self.is_join[block.index()] => Shape::Varying,
                Op::Phi(_) => {
                    inst.args.iter().map(|&arg| self.shape(arg)).fold(Shape::Unknown, Shape::join)
                }
                Op::Select if self.keeps_lanes(value, block) => Shape::Varying,
                _ => Shape::of(func, inst, self.lanes, &self.shapes).0,
            };
            let old = self.shape(value);
            self.shapes[value.index()] = old.join(shape);
            self.changed |= self.shape(value) != old;
        }
    }

    fn visit_edges(&mut self, func: &Function, block: Block) -> Option<()> {
        let targets = func.successors(block);
        if self.branches_uniformly(func, block) {
            targets.iter().try_for_each(|&target| self.follow(block, &[target]))?;
        } else {
            self.follow(block, targets)?;
        }
        if self.may_be_idle(block) {
            self.follow(block, &[])?;
        }
        Some(())
    }

    /// Notes the consequences of the work-items in `block` going to `targets`.
    fn follow(&mut self, block: Block, targets: &[Block]) -> Option<()> {
        let all = self.after(block, targets);
        let Some((&next, rest)) = all.split_first() else { return Some(()) };
        let mut set = |flag: &mut bool| self.changed |= !std::mem::replace(flag, true);
        for &target in targets {
            if self.waiting[block.index()].contains(&target) {
                set(&mut self.is_join[target.index()]);
            }
            // Those that go to `target` leave these loops while others may stay.
            let mut around = self.loops.innermost(block);
            while let Some(id) = around.filter(|&id| !self.loops.contains(id, target)) {
                if self.loops.contains(id, next) {
                    set(&mut self.is_divergent[id]);
                }
                around = self.loops.all()[id].parent;
            }
        }
        if targets != [next] {
            set(&mut self.may_be_idle[next.index()]);
        }
        let merged = self.after(next, rest);
        self.changed |= merged.len() != self.waiting(next).len();
        self.waiting[next.index()] = merged;
        (self.waiting(next).len() <= self.limit).then_some(())
    }
}

fn prepare_loops(func: &mut Function) -> Loops {
    let structure = Structure::canonical(func);
    let count = func.block_count();
    for each in structure.loops.all() {
        if func.successors(each.latches[0]).len() > 1 {
            cfg::merge_edges(func, &each.latches, each.header);
        }
    }
    if func.block_count() == count { structure.loops } else { Structure::new(func).loops }
}

/// A copy is a `select` of a constant, which simplification removes again.
fn copy_escaping_values(func: &mut Function, loops: &Loops) -> FxHashMap<Value, usize> {
    let mut keeps = FxHashMap::default();
    if loops.all().is_empty() {
        return keeps;
    }
    let home = cfg::defining_blocks(func);
    let always = func.constant(Type::I1, 1);
    let mut copies = FxHashMap::default();
    let mut added = vec![Vec::new(); func.block_count()];
    for &block in loops.order() {
        for user in func[block].insts.clone() {
            for index in 0..func[user].args.len() {
                let arg = func[user].args[index];
                let Some(defined) = home[arg.index()] else { continue };
                let used = if let Op::Phi(preds) = &func[user].op { preds[index] } else { block };
                let around = loops.around(defined);
                let Some(left) = around.take_while(|&id| !loops.contains(id, used)).last() else {
                    continue;
                };
                func[user].args[index] = *copies.entry((arg, left)).or_insert_with(|| {
                    let copy =
                        func.create(Inst::new(Op::Select, func.ty(arg), &[always, arg, arg]));
                    added[defined.index()].push(copy);
                    keeps.insert(copy, left);
                    copy
                });
            }
        }
    }
    for (block, copies) in func.blocks().zip(added).filter(|(_, copies)| !copies.is_empty()) {
        let end = func[block].insts.len() - 1;
        func[block].insts.splice(end..end, copies);
    }
    keeps
}

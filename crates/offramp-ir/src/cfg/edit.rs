//! Changes to the graph that keep phis right.

use rustc_hash::FxHashSet;

use super::{Cfg, Dominators, Loops};
use crate::{Block, Builder, Function, Op};

/// Makes the terminator of `block` go to `new` wherever it went to `old`. Phis are not touched.
pub(crate) fn retarget(func: &mut Function, block: Block, old: Block, new: Block) {
    if let Some(terminator) = func.terminator(block) {
        let targets = func[terminator].op.blocks_mut().iter_mut();
        targets.filter(|target| **target == old).for_each(|target| *target = new);
    }
}

/// Leads the edges from `preds` to `target` through one new block.
pub(crate) fn merge_edges(func: &mut Function, preds: &[Block], target: Block) -> Block {
    let middle = func.add_block();
    let moved: FxHashSet<_> = preds.iter().copied().collect();
    let mut b = Builder::at(func, middle);
    for phi in b.func.phis(target).to_vec() {
        let entries: Vec<_> =
            b.func[phi].incoming().filter(|entry| moved.contains(&entry.0)).collect();
        let merged = match entries[..] {
            [(_, only)] => only,
            _ => b.phi(b.ty(phi), &entries),
        };
        b.func[phi].retain_incoming(|pred| !moved.contains(&pred));
        b.func[phi].add_incoming(middle, merged);
    }
    b.jump(target);
    preds.iter().for_each(|&pred| retarget(func, pred, target, middle));
    middle
}

/// Makes every return a jump to one block.
pub(crate) fn unify_returns(func: &mut Function) -> Block {
    let exit = func.add_block();
    for end in func.blocks().filter_map(|block| func.terminator(block)).collect::<Vec<_>>() {
        if func[end].op == Op::Return {
            func[end].op = Op::Jump(exit);
        }
    }
    Builder::at(func, exit).ret(None);
    exit
}

/// Gives each loop that has no way out an edge to `exit`, which is never taken.
pub(crate) fn open_endless_loops(func: &mut Function, exit: Block) {
    let loops = Structure::new(func).loops;
    for (id, each) in loops.all().iter().enumerate() {
        let mut targets = loops.blocks(id).iter().flat_map(|&block| func.successors(block));
        if each.parent.is_none() && targets.all(|&to| loops.contains(id, to)) {
            let latch = merge_edges(func, &each.latches, each.header);
            let mut b = Builder::at(func, latch);
            b.func[latch].insts.pop();
            let always = b.constant(crate::Type::I1, 1);
            b.branch(always, each.header, exit);
        }
    }
}

/// Makes every edge into a block with phis a plain jump.
pub(crate) fn split_phi_edges(func: &mut Function) {
    let cfg = Cfg::new(func);
    let mut stand_in: Vec<Block> = func.blocks().collect();
    for &block in cfg.order() {
        if func.phis(block).is_empty() {
            continue;
        }
        for &pred in cfg.predecessors(block) {
            stand_in[pred.index()] = pred;
            if !func.terminator(pred).is_some_and(|end| matches!(func[end].op, Op::Jump(_))) {
                let middle = func.add_block();
                Builder::at(func, middle).jump(block);
                retarget(func, pred, block, middle);
                stand_in[pred.index()] = middle;
            }
        }
        for phi in func.phis(block).to_vec() {
            func[phi].op.blocks_mut().iter_mut().for_each(|pred| *pred = stand_in[pred.index()]);
        }
    }
}

/// A function's graph, dominators and loops.
#[derive(Debug)]
pub(crate) struct Structure {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Structure {
    pub(crate) fn new(func: &Function) -> Self {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        Self { cfg, dominators, loops }
    }

    /// Gives each loop one latch, and one *preheader* that goes only to the header.
    pub(crate) fn canonical(func: &mut Function) -> Self {
        let before = Self::new(func);
        for (id, each) in before.loops.all().iter().enumerate() {
            let preds = before.cfg.predecessors(each.header).iter().copied();
            let entries: Vec<_> = preds.filter(|&pred| !before.loops.contains(id, pred)).collect();
            if entries.len() > 1 || func.successors(entries[0]).len() > 1 {
                merge_edges(func, &entries, each.header);
            }
            if each.latches.len() > 1 {
                merge_edges(func, &each.latches, each.header);
            }
        }
        if func.block_count() == before.cfg.block_count() { before } else { Self::new(func) }
    }

    /// The preheader of a canonical loop.
    pub(crate) fn preheader(&self, id: usize) -> Block {
        self.cfg.predecessors(self.loops.all()[id].header)[0]
    }
}

//! The dominator tree, by the iterative method of Cooper, Harvey and Kennedy.

use smallvec::SmallVec;

use super::Cfg;
use crate::Block;

/// Which reachable blocks lie on every path to which.
#[derive(Clone, Debug)]
pub struct Dominators {
    parent: Vec<Option<Block>>,
    children: Vec<SmallVec<[Block; 4]>>,
    preorder: Vec<Block>,
    /// For each block, the range of `preorder` that it dominates.
    span: Vec<(u32, u32)>,
}

impl Dominators {
    /// Analyses the graph.
    pub fn new(cfg: &Cfg) -> Self {
        let parent = immediate_dominators(cfg);
        let mut children = vec![SmallVec::new(); parent.len()];
        let mut size = vec![1; parent.len()];
        for &block in cfg.order().iter().rev() {
            if let Some(above) = parent[block.index()] {
                size[above.index()] += size[block.index()];
                children[above.index()].push(block);
            }
        }
        let mut span = vec![(u32::MAX, 0); parent.len()];
        let mut preorder = Vec::with_capacity(cfg.order().len());
        let mut stack: Vec<Block> = cfg.order().first().copied().into_iter().collect();
        while let Some(block) = stack.pop() {
            let start = preorder.len() as u32;
            span[block.index()] = (start, start + size[block.index()]);
            preorder.push(block);
            stack.extend_from_slice(&children[block.index()]);
            children[block.index()].reverse();
        }
        Self { parent, children, preorder, span }
    }

    /// The immediate dominator; `None` for the entry and for unreachable blocks.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block.index()]
    }

    /// The blocks whose immediate dominator is `block`, in reverse post-order.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block.index()]
    }

    /// The reachable blocks, each followed by all that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// Whether every path to `below` passes `above`. A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, end) = self.span[above.index()];
        (start..end).contains(&self.span[below.index()].0)
    }

    /// For each block, the blocks just outside what it dominates.
    pub fn frontiers(&self, cfg: &Cfg) -> Vec<SmallVec<[Block; 4]>> {
        let mut frontiers = vec![SmallVec::new(); self.parent.len()];
        for &join in cfg.order() {
            for &pred in cfg.predecessors(join) {
                let mut runner = Some(pred);
                while let Some(block) = runner.filter(|_| runner != self.parent(join)) {
                    let frontier = &mut frontiers[block.index()];
                    if frontier.last() == Some(&join) {
                        break;
                    }
                    frontier.push(join);
                    runner = self.parent(block);
                }
            }
        }
        frontiers
    }
}

fn immediate_dominators(cfg: &Cfg) -> Vec<Option<Block>> {
    const UNKNOWN: usize = usize::MAX;
    let order = cfg.order();
    let mut above = vec![UNKNOWN; order.len()];
    if let Some(entry) = above.first_mut() {
        *entry = 0;
    }
    // The last search that passed each block, so that no search passes one twice.
    let (mut walked, mut search) = (vec![0; order.len()], 0usize);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, &block) in order.iter().enumerate().skip(1) {
            let preds = cfg.predecessors(block).iter().filter_map(|&pred| cfg.position(pred));
            let known = preds.map(|pred| pred as usize).filter(|&pred| above[pred] != UNKNOWN);
            search += 1;
            let common = known.reduce(|mut common, mut other| {
                while common != other && walked[other] != search {
                    let later = if common > other { &mut common } else { &mut other };
                    walked[*later] = search;
                    *later = above[*later];
                }
                common
            });
            let common = common.unwrap_or(UNKNOWN);
            changed |= std::mem::replace(&mut above[index], common) != common;
        }
    }
    let mut parent = vec![None; cfg.block_count()];
    for (block, &index) in order.iter().zip(&above).skip(1) {
        parent[block.index()] = Some(order[index]);
    }
    parent
}

//! Natural loops and their nesting.

use std::ops::Range;

use super::{Cfg, Dominators};
use crate::Block;

/// A cycle that is entered only through its header.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The block that dominates the rest.
    pub header: Block,
    /// The blocks inside that go back to the header.
    pub latches: Vec<Block>,
    /// The index of the loop around it.
    pub parent: Option<usize>,
    /// Whether no loop is inside it.
    pub is_innermost: bool,
    /// Its part of [`Loops::order`].
    pub range: Range<usize>,
}

/// The natural loops of a function, each before those around it.
#[derive(Clone, Debug)]
pub struct Loops {
    loops: Vec<Loop>,
    innermost: Vec<Option<usize>>,
    order: Vec<Block>,
    position: Vec<usize>,
}

impl Loops {
    /// Analyses the graph. Cycles with several entries are not loops.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let count = cfg.block_count();
        let (innermost, position) = (vec![None; count], vec![usize::MAX; count]);
        let mut this = Self { loops: Vec::new(), innermost, order: Vec::new(), position };
        let mut outermost = Vec::new();
        for &header in cfg.order().iter().rev() {
            let preds = cfg.predecessors(header).iter().copied();
            let latches: Vec<_> =
                preds.filter(|&pred| dominators.dominates(header, pred)).collect();
            if !latches.is_empty() {
                this.discover(cfg, header, latches, &mut outermost);
            }
        }
        this.arrange(cfg);
        this
    }

    /// Walks back from the latches, stepping over the loops already found.
    fn discover(
        &mut self,
        cfg: &Cfg,
        header: Block,
        latches: Vec<Block>,
        outermost: &mut Vec<usize>,
    ) {
        let id = self.loops.len();
        let mut pending = latches.clone();
        self.loops.push(Loop { header, latches, parent: None, is_innermost: true, range: 0..0 });
        self.innermost[header.index()] = Some(id);
        outermost.push(id);
        while let Some(block) = pending.pop() {
            let Some(mut inner) = self.innermost[block.index()] else {
                self.innermost[block.index()] = Some(id);
                pending.extend_from_slice(cfg.predecessors(block));
                continue;
            };
            while outermost[inner] != inner {
                inner = std::mem::replace(&mut outermost[inner], id);
            }
            if inner != id {
                outermost[inner] = id;
                self.loops[inner].parent = Some(id);
                self.loops[id].is_innermost = false;
                pending.extend_from_slice(cfg.predecessors(self.loops[inner].header));
            }
        }
    }

    fn arrange(&mut self, cfg: &Cfg) {
        let mut size = vec![0; self.loops.len()];
        self.innermost.iter().flatten().for_each(|&id| size[id] += 1);
        for (id, each) in self.loops.iter().enumerate() {
            if let Some(parent) = each.parent {
                size[parent] += size[id];
            }
        }
        // Each range grows from its start as its blocks and inner loops are met.
        let mut top_level = 0;
        let mut claim = |loops: &mut [Loop], owner: Option<usize>, count: usize| {
            let next = owner.map_or(&mut top_level, |id| &mut loops[id].range.end);
            std::mem::replace(next, *next + count)
        };
        self.order = cfg.order().to_vec();
        for &block in cfg.order() {
            if let Some(id) = self.headed_by(block) {
                let parent = self.loops[id].parent;
                let start = claim(&mut self.loops, parent, size[id]);
                self.loops[id].range = start..start;
            }
            let position = claim(&mut self.loops, self.innermost[block.index()], 1);
            self.order[position] = block;
            self.position[block.index()] = position;
        }
    }

    /// The loops, each before those around it.
    pub fn all(&self) -> &[Loop] {
        &self.loops
    }

    /// A reverse post-order in which the blocks of each loop are together.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Where the reachable `block` is in [`order`](Self::order).
    pub fn position(&self, block: Block) -> usize {
        self.position[block.index()]
    }

    /// The smallest loop that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<usize> {
        self.innermost[block.index()]
    }

    /// The loops that hold `block`, from the inside out.
    pub(crate) fn around(&self, block: Block) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(self.innermost(block), |&id| self.loops[id].parent)
    }

    /// The loop whose header is `block`.
    pub fn headed_by(&self, block: Block) -> Option<usize> {
        self.innermost(block).filter(|&id| self.loops[id].header == block)
    }

    /// The blocks of a loop, header first, with those of inner loops.
    pub fn blocks(&self, id: usize) -> &[Block] {
        &self.order[self.loops[id].range.clone()]
    }

    /// Whether `block` is in the loop.
    pub fn contains(&self, id: usize, block: Block) -> bool {
        self.position.get(block.index()).is_some_and(|at| self.loops[id].range.contains(at))
    }
}

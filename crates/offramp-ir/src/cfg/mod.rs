//! The control-flow graph: orders, predecessors, dominators and loops.

mod dominators;
mod edit;
mod loops;

pub use dominators::Dominators;
pub(crate) use edit::{
    Structure, merge_edges, open_endless_loops, retarget, split_phi_edges, unify_returns,
};
pub use loops::{Loop, Loops};

use crate::{Block, Function};

/// The reachable blocks, each before its successors except along back edges.
pub fn reverse_post_order(func: &Function) -> Vec<Block> {
    let mut order = Vec::with_capacity(func.block_count());
    if func.is_declaration() {
        return order;
    }
    let mut seen = vec![false; func.block_count()];
    seen[Block::ENTRY.index()] = true;
    // Visiting the last successor first puts the first successor first in the result.
    let mut stack = vec![(Block::ENTRY, func.successors(Block::ENTRY).iter().rev())];
    while let Some((block, successors)) = stack.last_mut() {
        match successors.find(|next| !seen[next.index()]) {
            Some(&next) => {
                seen[next.index()] = true;
                stack.push((next, func.successors(next).iter().rev()));
            }
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The order and predecessors of a function's reachable blocks, as they were when it was made.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<Block>,
    position: Vec<Option<u32>>,
    predecessors: Vec<smallvec::SmallVec<[Block; 4]>>,
}

impl Cfg {
    /// Analyses `func`.
    pub fn new(func: &Function) -> Self {
        let order = reverse_post_order(func);
        let mut position = vec![None; func.block_count()];
        let mut predecessors = vec![smallvec::SmallVec::new(); func.block_count()];
        for (index, &block) in order.iter().enumerate() {
            position[block.index()] = Some(index as u32);
            for successor in func.successors(block) {
                let list = &mut predecessors[successor.index()];
                if list.last() != Some(&block) {
                    list.push(block);
                }
            }
        }
        Self { order, position, predecessors }
    }

    /// The reachable blocks in reverse post-order.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Where `block` is in [`order`](Self::order), if it is reachable.
    pub fn position(&self, block: Block) -> Option<u32> {
        self.position[block.index()]
    }

    /// Whether some path from the entry leads to `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position(block).is_some()
    }

    /// The distinct reachable blocks that go to `block`, in reverse post-order.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    /// The size of a table indexed by block.
    pub fn block_count(&self) -> usize {
        self.position.len()
    }
}

/// The block of each instruction, indexed by value; `None` for those that are in none.
pub fn defining_blocks(func: &Function) -> Vec<Option<Block>> {
    let mut table = vec![None; func.value_count()];
    for block in func.blocks() {
        for value in &func[block].insts {
            table[value.index()] = Some(block);
        }
    }
    table
}

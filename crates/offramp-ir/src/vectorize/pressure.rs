//! How much a work-item keeps in vector registers at each instruction.

use super::Plan;
use crate::{Block, Op, Value, cfg};

impl Plan {
    /// Each instruction in the order of emission, with its block and the bytes that are alive there.
    /// A value counts as alive all the way from its definition to its last use.
    pub(super) fn live_bytes(&self) -> Vec<(Block, Value, u32)> {
        let (body, loops) = (&self.body, &self.divergence.loops);
        let (mut order, mut ends) = (Vec::new(), vec![0; body.block_count()]);
        for &block in loops.order() {
            order.extend(body[block].insts.iter().map(|&value| (block, value)));
            ends[block.index()] = order.len() - 1;
        }
        let home = cfg::defining_blocks(body);
        let mut last_use = vec![0; body.value_count()];
        for (position, &(block, user)) in order.iter().enumerate() {
            for (index, arg) in body[user].args.iter().enumerate() {
                let Some(home) = home[arg.index()] else { continue };
                let (block, position) = match &body[user].op {
                    Op::Phi(preds) => (preds[index], ends[preds[index].index()]),
                    _ => (block, position),
                };
                // The next trip of a loop needs again what comes from outside it.
                let outermost = loops.around(block).take_while(|&id| !loops.contains(id, home));
                let last_block = outermost.last().and_then(|id| loops.blocks(id).last());
                let until = last_block.map_or(position, |last| ends[last.index()]);
                last_use[arg.index()] = last_use[arg.index()].max(until);
            }
        }
        let (mut live, mut freed) = (0, vec![0; order.len()]);
        let step = |(position, (block, value)): (usize, (Block, Value))| {
            live -= freed[position];
            let (ty, until) = (body.ty(value), last_use[value.index()]);
            if until > position && !ty.is_bool() && self.takes_vector(value) {
                live += ty.bytes();
                freed[until] += ty.bytes();
            }
            (block, value, live)
        };
        order.into_iter().enumerate().map(step).collect()
    }
}

//! Emits a body's blocks in the order that [`Divergence`] worked out, each under its mask.
//!
//! Masks, the inputs of phis and values that cross blocks go through slots, so that nothing here
//! depends on dominance in the new graph. Promotion makes SSA of them afterwards.

use rustc_hash::FxHashMap;

use super::values::{Form, Key, Vectorizer};
use super::{Divergence, Items, Plan, row_end};
use crate::cfg::{Cfg, Dominators};
use crate::{BinaryOp, Block, Builder, Function, IntCmp, Op, Type, Value};

/// A longer block is skipped when no lane wants it.
const MAX_UNTESTED_INSTRUCTIONS: usize = 4;

/// A condition guards a body if at least one in this many instructions lies under it.
const GUARDED_SHARE: usize = 3;

/// Emits a body for a tile of work-items, and leaves the builder after it. May give a condition
/// under which the rest of the row has nothing to do.
pub(super) fn emit(
    b: &mut Builder<'_>,
    plan: &Plan,
    args: &[Value],
    items: &Items,
) -> Option<Value> {
    let Plan { body, divergence, .. } = plan;
    let heads: Vec<Block> = body.blocks().map(|_| b.add_block()).collect();
    let after = b.add_block();
    let mut v = Vectorizer::new(Builder::at(b.func, b.block), plan, args, items.first);
    let everyone = match items.row_end {
        Some(end) => {
            let (ids, end) = (v.ids(0), v.b.splat(end, v.width));
            v.b.icmp(IntCmp::Ult, ids, end)
        }
        None => v.mask,
    };
    // What the previous vector of work-items kept must not seem to be alive.
    for kept in body
        .placed()
        .filter(|&value| divergence.is_copy(value) && divergence.shape(value).affine().is_none())
    {
        let nothing = v.b.undef(v.type_of(kept, Form::Vector(0)));
        v.write(Key::Value(kept, Form::Vector(0)), nothing);
    }
    v.b.jump(heads[Block::ENTRY.index()]);
    let tree = Dominators::new(&Cfg::new(body));
    let rejoins = rejoins(body, divergence, &tree);
    let guarded = if plan.avoids_masks { under_guard(body, divergence, &tree) } else { &[] };
    let mut flow = Flow { v, heads, after, everyone, rejoins, moved_head: None, row_is_done: None };
    flow.copy_for_full_vectors(guarded);
    divergence.loops.order().iter().for_each(|&block| flow.block(block));
    let row_is_done = flow.row_is_done;
    b.block = after;
    row_is_done
}

/// For each block that runs under a mask, an earlier one whose lanes all come to it, and no others.
fn rejoins(body: &Function, divergence: &Divergence, tree: &Dominators) -> FxHashMap<Block, Block> {
    let loops = &divergence.loops;
    let fork_of = |join: Block| {
        let mut above = std::iter::successors(tree.parent(join), |&block| tree.parent(block));
        let fork = above.find(|&block| loops.innermost(block) == loops.innermost(join))?;
        let (start, end) = (loops.position(fork), loops.position(join));
        let stays = |&to: &Block| (start + 1..=end).contains(&loops.position(to));
        let is_enclosed = |&block: &Block| {
            tree.dominates(fork, block) && body.successors(block).iter().all(stays)
        };
        loops.order()[start..end].iter().all(is_enclosed).then_some((join, fork))
    };
    let masked = loops.order().iter().filter(|&&block| !divergence.waiting(block).is_empty());
    masked
        .filter(|&&block| loops.headed_by(block).is_none())
        .filter_map(|&join| fork_of(join))
        .collect()
}

/// The blocks under the innermost condition that covers most of the body, such as `id < n`.
fn under_guard<'a>(body: &Function, divergence: &'a Divergence, tree: &Dominators) -> &'a [Block] {
    let (loops, total) = (&divergence.loops, body.placed().count());
    let starts = loops.order().iter().enumerate().rev().filter(|&(_, &block)| {
        let is_chosen = |fork| {
            !divergence.branches_uniformly(body, fork) && body.successors(fork).contains(&block)
        };
        loops.innermost(block).is_none()
            && !divergence.waiting(block).is_empty()
            && tree.parent(block).is_some_and(is_chosen)
    });
    let mut covered = starts.map(|(start, &first)| {
        let rest = &loops.order()[start..];
        &rest[..rest.iter().take_while(|&&block| tree.dominates(first, block)).count()]
    });
    let size =
        |blocks: &[Block]| blocks.iter().map(|&block| body[block].insts.len()).sum::<usize>();
    covered.find(|blocks| GUARDED_SHARE * size(blocks) >= total).unwrap_or(&[])
}

struct Flow<'a> {
    v: Vectorizer<'a>,
    /// Where the code for each block of the body starts.
    heads: Vec<Block>,
    after: Block,
    /// The mask when no work-item waits.
    everyone: Value,
    rejoins: FxHashMap<Block, Block>,
    /// The block that has a second copy, and where its code for masks starts.
    moved_head: Option<(Block, Block)>,
    row_is_done: Option<Value>,
}

impl Flow<'_> {
    /// Emits `blocks`, which only the first leads to, once more for when every lane wants them.
    fn copy_for_full_vectors(&mut self, blocks: &[Block]) {
        let Some(&first) = blocks.first() else { return };
        let usual = self.heads.clone();
        blocks.iter().for_each(|block| self.heads[block.index()] = self.v.b.add_block());
        let (full, masked) = (self.heads[first.index()], self.v.b.add_block());
        self.v.enter(first, full);
        self.v.mask = self.v.b.constant(self.v.b.ty(self.everyone), 1);
        self.run(first);
        blocks[1..].iter().for_each(|&block| self.block(block));

        self.heads = usual;
        self.v.b.block = self.heads[first.index()];
        let key = self.rejoins.get(&first).map_or(Key::Mask(first), |&fork| Key::Ran(fork));
        let mask = self.v.read(key, self.v.b.ty(self.everyone));
        let is_full = self.v.b.push(Op::All, Type::I1, &[mask]);
        self.v.b.branch(is_full, full, masked);
        self.moved_head = Some((first, masked));
    }

    /// Emits `block` with the lanes that wait at it, if there are any.
    fn block(&mut self, block: Block) {
        let divergence = self.v.divergence;
        let moved = self.moved_head.filter(|moved| moved.0 == block);
        self.v.enter(block, moved.map_or(self.heads[block.index()], |moved| moved.1));
        let waiting = divergence.waiting(block);
        self.v.mask = self.everyone;
        let fork = self.rejoins.get(&block).copied();
        if !waiting.is_empty() {
            let key = fork.map_or(Key::Mask(block), Key::Ran);
            self.v.mask = self.v.read(key, self.v.b.ty(self.everyone));
        }
        let may_be_idle = !waiting.is_empty() && fork.is_none() && divergence.may_be_idle(block);
        if may_be_idle && !self.is_cheaper_to_run(block) {
            let (run, skip) = (self.v.b.add_block(), self.v.b.add_block());
            let wanted = self.v.b.push(Op::Any, Type::I1, &[self.v.mask]);
            self.v.b.branch(wanted, run, skip);
            self.v.b.block = skip;
            self.go_on(waiting);
            self.v.b.block = run;
        }
        self.run(block);
    }

    fn run(&mut self, block: Block) {
        let (body, divergence) = (self.v.body, self.v.divergence);
        self.v.write(Key::Ran(block), self.v.mask);
        let Some((&end, rest)) = body[block].insts.split_last() else { return };
        rest.iter().for_each(|&value| self.v.instruction(value));
        self.v.b.loc = body[end].loc;
        if block == Block::ENTRY
            && let Some((cmp, operands)) = row_end::find(body, divergence)
        {
            let [id, bound] = operands.map(|operand| self.v.get(operand, Form::Scalar(0)));
            self.row_is_done = Some(self.v.b.icmp(cmp, id, bound));
        }
        match body[end].op.targets() {
            [] => self.v.b.jump(self.after),
            _ if divergence.branches_uniformly(body, block) => self.uniform_branch(block, end),
            targets => {
                for (target, taken) in self.conditions(end) {
                    let mask = self.v.b.binary(BinaryOp::And, self.v.mask, taken);
                    self.send(block, target, mask);
                }
                self.go_on(&divergence.after(block, targets));
            }
        }
    }

    /// Whether `block` is harmless with no lane active, and goes on where skipping it would.
    fn is_cheaper_to_run(&self, block: Block) -> bool {
        let (body, insts) = (self.v.body, &self.v.body[block].insts);
        let rejoins = matches!(body.successors(block), [next] if self.v.divergence.waiting(block).contains(next));
        let is_harmless =
            |&value: &Value| body[value].op.is_pure() || body[value].op.is_terminator();
        rejoins && insts.len() <= MAX_UNTESTED_INSTRUCTIONS && insts.iter().all(is_harmless)
    }

    fn uniform_branch(&mut self, block: Block, end: Value) {
        let mut inst = self.v.body[end].clone();
        inst.args.iter_mut().for_each(|arg| *arg = self.v.get(*arg, Form::Scalar(0)));
        let from = self.v.b.block;
        let mut edges = FxHashMap::default();
        for target in inst.op.blocks_mut() {
            *target = *edges.entry(*target).or_insert_with(|| {
                self.v.b.block = self.v.b.add_block();
                self.send(block, *target, self.v.mask);
                self.go_on(&self.v.divergence.after(block, &[*target]));
                self.v.b.block
            });
        }
        self.v.b.func.append(from, inst);
    }

    /// Each distinct target of a terminator, with the lanes that would take it.
    fn conditions(&mut self, end: Value) -> Vec<(Block, Value)> {
        let inst = &self.v.body[end];
        let selector = self.v.get(inst.args[0], Form::Vector(0));
        let b = &mut self.v.b;
        let mut taken: Vec<Value> = match &inst.op {
            Op::Switch(table) => {
                table.cases.iter().map(|&case| b.icmp_imm(IntCmp::Eq, selector, case)).collect()
            }
            _ => vec![selector],
        };
        let none = b.constant(b.ty(selector).as_bool(), 0);
        let listed = taken.iter().fold(none, |any, &each| b.binary(BinaryOp::Or, any, each));
        taken.push(b.not(listed));
        let mut merged: Vec<(Block, Value)> = Vec::new();
        for (&target, taken) in inst.op.targets().iter().zip(taken) {
            match merged.iter_mut().find(|entry| entry.0 == target) {
                Some(entry) => entry.1 = b.binary(BinaryOp::Or, entry.1, taken),
                None => merged.push((target, taken)),
            }
        }
        merged
    }

    /// Sends the lanes of `mask` from `block` to `target`, to join any that wait there.
    fn send(&mut self, block: Block, target: Block, mask: Value) {
        let v = &mut self.v;
        let joins = v.divergence.waiting(block).contains(&target);
        for &phi in v.body.phis(target) {
            let Some(input) = v.body[phi].incoming_from(block) else { continue };
            for form in v.forms(phi) {
                let mut value = v.get(input, form);
                if joins {
                    let others = v.read(Key::Input(phi, form), v.b.ty(value));
                    value = v.blend(mask, value, others);
                }
                v.write(Key::Input(phi, form), value);
            }
        }
        let others = if joins { v.read(Key::Mask(target), v.b.ty(mask)) } else { mask };
        let all = v.b.binary(BinaryOp::Or, mask, others);
        v.write(Key::Mask(target), all);
    }

    /// Goes to the first of `wanted`. Where it expects lanes to wait and none do, says so.
    fn go_on(&mut self, wanted: &[Block]) {
        let v = &mut self.v;
        for &empty in v.divergence.waiting(wanted[0]).iter().filter(|block| !wanted.contains(block))
        {
            let nobody = v.b.constant(v.b.ty(self.everyone), 0);
            v.write(Key::Mask(empty), nobody);
            // Or the inputs from the previous trip round a loop would seem to be alive.
            for &phi in v.body.phis(empty) {
                for form in v.forms(phi) {
                    let nothing = v.b.undef(v.type_of(phi, form));
                    v.write(Key::Input(phi, form), nothing);
                }
            }
        }
        v.b.jump(self.heads[wanted[0].index()]);
    }
}

//! Gives every cycle a single entry.

use rustc_hash::FxHashSet;

use super::{demote, promote_slots};
use crate::cfg::{self, Cfg, Dominators};
use crate::{Block, Builder, Function, Type};

/// Puts a switch in front of each cycle that has several entries. Duplicates no code.
pub fn make_reducible(func: &mut Function) {
    if is_reducible(func) {
        return;
    }
    func.compact();
    let home = cfg::defining_blocks(func);
    demote(func, |value, user| home[value.index()] != Some(user), |_| true);
    let mut preds = predecessors(func);
    let mut regions = vec![func.blocks().collect::<Vec<_>>()];
    while let Some(region) = regions.pop() {
        for mut cycle in
            components(&region, &preds, func).into_iter().filter(|cycle| cycle.len() > 1)
        {
            let inside: FxHashSet<_> = cycle.iter().copied().collect();
            let is_entry =
                |block: &Block| preds[block.index()].iter().any(|pred| !inside.contains(pred));
            let entries: Vec<_> = cycle.iter().copied().filter(is_entry).collect();
            match entries[..] {
                [header] => cycle.retain(|&block| block != header),
                _ => dispatch(func, &entries, &mut preds),
            }
            regions.push(cycle);
        }
    }
    promote_slots(func);
}

fn is_reducible(func: &Function) -> bool {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    cfg.order().iter().all(|&block| {
        let forward = |&pred: &Block| cfg.position(pred) < cfg.position(block);
        cfg.predecessors(block)
            .iter()
            .all(|pred| forward(pred) || dominators.dominates(block, *pred))
    })
}

fn predecessors(func: &Function) -> Vec<Vec<Block>> {
    let cfg = Cfg::new(func);
    func.blocks().map(|block| cfg.predecessors(block).to_vec()).collect()
}

/// The strongly connected components of `region`, by Kosaraju's method.
fn components(region: &[Block], preds: &[Vec<Block>], func: &Function) -> Vec<Vec<Block>> {
    let mut unvisited: FxHashSet<_> = region.iter().copied().collect();
    let mut unassigned = unvisited.clone();
    let mut finished = Vec::new();
    let mut stack: Vec<_> = region.iter().map(|&block| (block, false)).collect();
    while let Some((block, done)) = stack.pop() {
        if done {
            finished.push(block);
        } else if unvisited.remove(&block) {
            stack.push((block, true));
            stack.extend(func.successors(block).iter().map(|&next| (next, false)));
        }
    }
    let collect = |root: Block| {
        let (mut component, mut pending) = (Vec::new(), vec![root]);
        while let Some(block) = pending.pop() {
            if unassigned.remove(&block) {
                component.push(block);
                pending.extend_from_slice(&preds[block.index()]);
            }
        }
        component
    };
    finished.into_iter().rev().map(collect).collect()
}

/// Leads every edge into `entries` through one switch. The new blocks are in no inner cycle.
fn dispatch(func: &mut Function, entries: &[Block], preds: &mut [Vec<Block>]) {
    let switch = func.add_block();
    let mut labels = Vec::new();
    let mut b = Builder::at(func, switch);
    for (label, &entry) in entries.iter().enumerate() {
        let label = b.constant(Type::I32, label as u64);
        // Edges from inside and outside the cycle must not share a block, which would be an entry.
        for pred in std::mem::replace(&mut preds[entry.index()], vec![switch]) {
            let stub = b.add_block();
            Builder::at(b.func, stub).jump(switch);
            cfg::retarget(b.func, pred, entry, stub);
            labels.push((stub, label));
        }
    }
    let label = b.phi(Type::I32, &labels);
    let cases: Vec<_> = (0..).zip(entries.iter().copied()).skip(1).collect();
    b.switch(label, &cases, entries[0]);
}

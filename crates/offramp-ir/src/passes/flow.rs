//! Control-flow simplification.

use super::Aliases;
use crate::cfg::{self, Cfg};
use crate::{BinaryOp, Block, Builder, Function, Op, UnaryOp, Value};

/// The most that the two arms of a branch and their selects may cost and still both be run.
const MAX_SPECULATED_COST: usize = 16;
/// What a division or square root costs, in additions.
const SLOW_COST: usize = 12;
/// Joins with more predecessors keep their branches, which bounds the work on their phis.
const MAX_JOIN_PREDECESSORS: usize = 16;

/// Folds constant branches, turns small conditionals into selects, merges straight-line blocks and
/// skips empty ones. Says whether anything changed. Leaves unreachable blocks for
/// [`Function::compact`].
pub fn simplify_flow(func: &mut Function) -> bool {
    let mut changed = fold_branches(func);
    changed |= skip_empty_blocks(func);
    if changed {
        func.compact();
    }
    let cfg = Cfg::new(func);
    let entries = func.blocks().map(|block| cfg.predecessors(block).len()).collect();
    let mut flow = Flow { func, entries, aliases: Aliases::default(), changed };
    // Inner conditionals first. Only short blocks are merged on the way up, or the tail of a long
    // chain would be copied once for each link.
    for &block in cfg.order().iter().rev() {
        while flow.select_arms(block).is_some() || flow.merge_next(block, 4 * MAX_SPECULATED_COST) {
        }
    }
    for &block in cfg.order() {
        while flow.merge_next(block, usize::MAX) {}
    }
    flow.aliases.apply(flow.func);
    flow.changed
}

fn fold_branches(func: &mut Function) -> bool {
    let mut changed = false;
    for block in func.blocks() {
        let Some(end) = func.terminator(block) else { continue };
        let inst = &func[end];
        let Some(&selector) = inst.args.first() else { continue };
        let taken = match (&inst.op, func.as_const(selector)) {
            (Op::Branch(targets), Some(bits)) => targets[usize::from(bits == 0)],
            (Op::Switch(table), Some(bits)) => {
                table.targets[table.cases.iter().take_while(|&&case| case != bits).count()]
            }
            (op, _) => match op.targets() {
                [first, rest @ ..] if rest.iter().all(|other| other == first) => *first,
                _ => continue,
            },
        };
        let old = std::mem::replace(&mut func[end].op, Op::Jump(taken));
        func[end].args.clear();
        for &dropped in old.targets().iter().filter(|&&target| target != taken) {
            for phi in func.phis(dropped).to_vec() {
                func[phi].retain_incoming(|pred| pred != block);
            }
        }
        changed = true;
    }
    changed
}

/// Sends edges past blocks that only jump, where no phi tells the edges apart.
fn skip_empty_blocks(func: &mut Function) -> bool {
    let order = cfg::reverse_post_order(func);
    let mut destination: Vec<Block> = func.blocks().collect();
    for &block in order.iter().skip(1).rev() {
        if let [only] = func[block].insts[..]
            && let Op::Jump(next) = func[only].op
            && func.phis(next).is_empty()
        {
            destination[block.index()] = destination[next.index()];
        }
    }
    let mut changed = false;
    for block in order {
        let Some(end) = func.terminator(block) else { continue };
        for target in func[end].op.blocks_mut() {
            changed |= std::mem::replace(target, destination[target.index()]) != *target;
        }
    }
    changed
}

struct Flow<'f> {
    func: &'f mut Function,
    /// How many predecessors each block has.
    entries: Vec<usize>,
    aliases: Aliases,
    changed: bool,
}

impl Flow<'_> {
    fn jump_target(&self, block: Block) -> Option<Block> {
        match self.func[self.func.terminator(block)?].op {
            Op::Jump(target) => Some(target),
            _ => None,
        }
    }

    /// Appends the block that only `block` jumps to, if it has at most `limit` instructions.
    fn merge_next(&mut self, block: Block, limit: usize) -> bool {
        let Some(next) = self.jump_target(block) else { return false };
        if next == block || self.entries[next.index()] != 1 || self.func[next].insts.len() > limit {
            return false;
        }
        self.func[block].insts.pop();
        for value in std::mem::take(&mut self.func[next].insts) {
            match self.func[value].incoming_from(block) {
                Some(only) => self.aliases.set(value, only),
                None => self.func[block].insts.push(value),
            }
        }
        for successor in self.func.successors(block).to_vec() {
            self.func.rename_predecessor(successor, next, block);
        }
        self.changed = true;
        true
    }

    /// What it costs to run `arm` unconditionally, and where it goes.
    fn speculation(&self, arm: Block) -> Option<(usize, Block)> {
        let next = self.jump_target(arm).filter(|_| self.entries[arm.index()] == 1)?;
        let (_, body) = self.func[arm].insts.split_last()?;
        let cost = |&value: &Value| match self.func[value].op {
            Op::Binary(op) if op.is_division() => None,
            Op::Binary(BinaryOp::FDiv) | Op::Unary(UnaryOp::Sqrt) | Op::Convert(_) => {
                Some(SLOW_COST)
            }
            ref op => op.is_pure().then_some(1),
        };
        Some((body.iter().map(cost).sum::<Option<usize>>()?, next))
    }

    /// Runs both arms of the branch that ends `block`, and picks between their results.
    fn select_arms(&mut self, block: Block) -> Option<()> {
        let end = self.func.terminator(block)?;
        let Op::Branch(targets @ [left, right]) = self.func[end].op else { return None };
        let (cost, join) = match (self.speculation(left), self.speculation(right)) {
            _ if left == right => return None,
            (Some(left), Some(right)) if left.1 == right.1 => (left.0 + right.0, left.1),
            (Some(arm), _) if arm.1 == right => arm,
            (_, Some(arm)) if arm.1 == left => arm,
            _ => return None,
        };
        let phis = self.func.phis(join).to_vec();
        if cost + phis.len() / 2 > MAX_SPECULATED_COST
            || self.entries[join.index()] > MAX_JOIN_PREDECESSORS
        {
            return None;
        }
        let condition = self.func[end].args[0];
        self.func[block].insts.pop();
        let sources = targets.map(|target| if target == join { block } else { target });
        for arm in sources.into_iter().filter(|&source| source != block) {
            let mut insts = std::mem::take(&mut self.func[arm].insts);
            insts.pop();
            self.func[block].insts.append(&mut insts);
        }
        let mut b = Builder::at(self.func, block);
        for phi in phis {
            let [x, y] = sources.map(|source| b.func[phi].incoming_from(source).unwrap_or(phi));
            let picked = if x == y { x } else { b.select(condition, x, y) };
            b.func[phi].retain_incoming(|pred| !sources.contains(&pred));
            b.func[phi].add_incoming(block, picked);
        }
        b.jump(join);
        self.entries[join.index()] -= 1;
        self.changed = true;
        Some(())
    }
}

//! Joining of the branches that `a && b` and `a || b` leave.
//!
//! Each branch that a warp may part at costs it a point of reconvergence, which is dearer than
//! working out a second condition that was not needed.

use crate::cfg::Cfg;
use crate::{BinaryOp, Block, Builder, Function, Op, Type, Value};

/// The most instructions that a second condition may take.
const MAX_CONDITION: usize = 3;

/// Makes one branch of two that share a destination, where the first guards only the second's test.
pub(super) fn join_branches(func: &mut Function) {
    let cfg = Cfg::new(func);
    for &block in cfg.order().iter().rev() {
        let is_joined = |side: usize| join(func, &cfg, block, side).is_some();
        (0..2).any(is_joined);
    }
    func.compact();
}

fn branch_of(func: &Function, block: Block) -> Option<(Value, [Block; 2])> {
    let end = &func[func.terminator(block)?];
    let Op::Branch(targets) = end.op else { return None };
    (targets[0] != targets[1]).then(|| (end.args[0], targets))
}

/// Takes the test of the block on this `side` of the branch of `block` into that branch.
fn join(func: &mut Function, cfg: &Cfg, block: Block, side: usize) -> Option<()> {
    let (first, targets) = branch_of(func, block)?;
    let (next, common) = (targets[side], targets[1 - side]);
    let (second, later) = branch_of(func, next).filter(|_| cfg.predecessors(next) == [block])?;
    let onward_side = 1 - later.iter().position(|&target| target == common)?;
    let onward = later[onward_side];
    let (_, test) = func[next].insts.split_last()?;
    let is_cheap = |&value: &Value| match &func[value].op {
        Op::Binary(op) => !op.is_division() && *op != BinaryOp::FDiv,
        op => matches!(op, Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) | Op::Select),
    };
    let agrees = |&phi: &Value| func[phi].incoming_from(block) == func[phi].incoming_from(next);
    if test.len() > MAX_CONDITION
        || !test.iter().all(is_cheap)
        || !func.phis(common).iter().all(agrees)
    {
        return None;
    }

    let mut test = std::mem::take(&mut func[next].insts);
    test.pop();
    func[block].insts.pop();
    func[block].insts.append(&mut test);
    for phi in func.phis(common).to_vec() {
        func[phi].retain_incoming(|pred| pred != next);
    }
    func.rename_predecessor(onward, next, block);
    let mut b = Builder::at(func, block);
    let mut taken = |condition: Value, side: usize| {
        let flip = b.constant(Type::I1, side as u64);
        b.binary(BinaryOp::Xor, condition, flip)
    };
    let (first, second) = (taken(first, side), taken(second, onward_side));
    let both = b.binary(BinaryOp::And, first, second);
    b.branch(both, onward, common);
    Some(())
}

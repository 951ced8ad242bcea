//! Finds bodies that do nothing from some work-item of a row on, as under `if (id < n)`.

use super::{Divergence, LANE_AXIS};
use crate::{BinaryOp as B, Block, CastOp, Function, IntCmp, Op, Register, Value};

/// How many blocks may lie between the test and the end for work-items that fail it.
const MAX_IDLE_BLOCKS: usize = 8;

/// How a value changes along a whole row. Its shape speaks of one vector only: there `id % 32` rises
/// and `id / 32` is uniform.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Course {
    Steady,
    /// From each vector to the next, it goes on as it does within one.
    Even,
    Uneven,
}

/// A comparison which, once it holds for a work-item, means that it and all that follow in its row
/// have nothing of their own to do.
pub(super) fn find(body: &Function, divergence: &Divergence) -> Option<(IntCmp, [Value; 2])> {
    let end = &body[body.terminator(Block::ENTRY)?];
    let Op::Branch([if_true, if_false]) = end.op else { return None };
    let test = &body[end.args[0]];
    let (&Op::ICmp(cmp), &[x, y]) = (&test.op, &test.args[..]) else { return None };
    let (cmp, id, bound) =
        if divergence.shape(x).is_uniform() { (cmp.swapped(), y, x) } else { (cmp, x, y) };
    let (beyond, idle) = match cmp {
        IntCmp::Slt | IntCmp::Sle | IntCmp::Ult | IntCmp::Ule => (cmp.negated(), if_false),
        IntCmp::Sgt | IntCmp::Sge | IntCmp::Ugt | IntCmp::Uge => (cmp, if_true),
        IntCmp::Eq => (IntCmp::Sgt, if_false),
        IntCmp::Ne => (IntCmp::Sgt, if_true),
    };
    let rises = divergence.shape(id).affine()?.rises(beyond.is_signed());
    let courses = courses(body, divergence);
    let is_limit = rises
        && courses[id.index()] == Course::Even
        && divergence.shape(bound).is_uniform()
        && courses[bound.index()] == Course::Steady;
    (is_limit && is_idle(body, divergence, Block::ENTRY) && stays_idle(body, divergence, idle))
        .then_some((beyond, [id, bound]))
}

/// The course of each value of the entry block.
fn courses(body: &Function, divergence: &Divergence) -> Vec<Course> {
    let mut courses = vec![Course::Steady; body.value_count()];
    for &value in &body[Block::ENTRY].insts {
        let inst = &body[value];
        let operands = inst.args.iter().map(|arg| courses[arg.index()]).max();
        let never_wraps =
            |signed| divergence.shape(inst.args[0]).affine().is_some_and(|x| x.rises(signed));
        courses[value.index()] = match (&inst.op, operands.unwrap_or(Course::Steady)) {
            (Op::Register(Register::LocalId, 0), _) => Course::Even,
            (Op::Register(Register::LocalId, LANE_AXIS) | Op::LaneBallot, _) => Course::Uneven,
            (_, Course::Steady) => Course::Steady,
            (Op::Binary(B::Add | B::Sub | B::Mul | B::Shl | B::Or) | Op::Select, course) => course,
            (Op::Cast(CastOp::SExt), course) if never_wraps(true) => course,
            (Op::Cast(CastOp::ZExt), course) if never_wraps(false) => course,
            _ => Course::Uneven,
        };
    }
    courses
}

/// Whether the only effects of `block` are to store what the group keeps once.
fn is_idle(body: &Function, divergence: &Divergence, block: Block) -> bool {
    body[block].insts.iter().map(|&value| &body[value]).all(|inst| match inst.op {
        Op::Store { .. } => {
            matches!(body[inst.args[0]].op, Op::Param(_))
                && divergence.shape(inst.args[1]).is_uniform()
        }
        Op::Cpu(_) => true,
        _ => !inst.has_effect() || inst.op.is_terminator(),
    })
}

fn stays_idle(body: &Function, divergence: &Divergence, mut block: Block) -> bool {
    for _ in 0..MAX_IDLE_BLOCKS {
        match *body.successors(block) {
            _ if !is_idle(body, divergence, block) => return false,
            [] => return true,
            [next] => block = next,
            _ => return false,
        }
    }
    false
}

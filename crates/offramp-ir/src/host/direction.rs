//! Along which axis a kernel's neighbouring work-items touch neighbouring memory.

use crate::{BinaryOp, Function, Inst, Op, Query, Space, cfg};

/// Neighbours that are farther apart than this many bytes share no cache line.
const NEAR_BYTES: u64 = 64;

/// About how much a value changes from one work-item to the next, in x and in y.
type Steps = [u64; 2];

/// Whether most of the flattened kernel's accesses suit groups that are long in y, as `a[x * n + y]`
/// does. This is a guess, for choosing a group size on the host.
pub fn walks_along_y(kernel: &Function) -> bool {
    let mut steps = vec![Steps::default(); kernel.value_count()];
    let mut leaps = [0_usize; 2];
    for &value in cfg::reverse_post_order(kernel).iter().flat_map(|&block| &kernel[block].insts) {
        let inst = &kernel[value];
        steps[value.index()] = [0, 1].map(|axis| step(kernel, inst, axis, &steps));
        if matches!(inst.op, Op::Load { .. } | Op::Store { .. })
            && kernel.ty(inst.args[0]).space() == Some(Space::Global)
        {
            for (count, step) in leaps.iter_mut().zip(steps[inst.args[0].index()]) {
                *count += usize::from(step > NEAR_BYTES);
            }
        }
    }
    leaps[0] > leaps[1]
}

fn step(kernel: &Function, inst: &Inst, axis: usize, steps: &[Steps]) -> u64 {
    let largest = inst.args.iter().map(|arg| steps[arg.index()][axis]).max().unwrap_or(0);
    let constant = inst.args.get(1).and_then(|&arg| kernel.as_const(arg));
    let factor = match inst.op {
        Op::Query(Query::GlobalId | Query::LocalId, asked) => {
            return (usize::from(asked) == axis).into();
        }
        Op::Binary(BinaryOp::Mul) => constant.map(|bits| inst.ty.signed(bits).unsigned_abs()),
        Op::Binary(BinaryOp::Shl) => constant.map(|bits| 1 << (bits % u64::from(u64::BITS))),
        Op::Load { .. } | Op::ICmp(_) => Some(0),
        _ => Some(1),
    };
    largest.saturating_mul(factor.unwrap_or(u64::MAX))
}

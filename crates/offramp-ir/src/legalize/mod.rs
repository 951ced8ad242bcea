//! Rewrites the operations that a [`Target`] lacks in terms of those that it has.

mod atomics;
mod cpu;
mod half;
mod integers;
mod memory;
mod root;
mod scalarize;
mod split;

pub(crate) use integers::guard_division;
pub(crate) use scalarize::{Accesses, scalarize};

use crate::{BinaryOp, Flags, Function, Op, Space, Target, Vectors, passes};

/// What has to be done while the function still describes one work-item.
pub(crate) fn early(func: &mut Function, target: &Target) {
    fuse_multiplies(func);
    func.rewrite(|b, value| match b.func[value].op {
        Op::MemCopy { .. } | Op::MemSet { .. } => Some(memory::expand_copy(b, value)),
        Op::ExtractDynamic | Op::InsertDynamic => Some(memory::expand_dynamic_lane(b, value)),
        Op::Atomic(..) => atomics::without_sharing(b, value, Space::Private)
            .or_else(|| atomics::expand(b, value, target)),
        Op::Binary(BinaryOp::FDiv) if target.root_estimate => root::refine_estimate(b, value),
        Op::Unreachable => {
            b.func[value].op = Op::Return;
            None
        }
        _ => None,
    });
    half::promote(func, target);
    if !target.f16_conversions {
        half::erase(func);
    }
}

/// What has to be done last, because other passes would undo it or need what it hides.
pub(crate) fn late(func: &mut Function, target: &Target) {
    if target.is_host() {
        // One thread runs the whole group.
        func.rewrite(|b, value| atomics::without_sharing(b, value, Space::Local));
        // What is constant needs neither guards nor instructions that the target lacks.
        passes::clean_up(func, &[]);
        func.rewrite(|b, value| match b.func[value].op {
            Op::Binary(op) if op.is_division() => integers::divide_safely(b, value, target),
            Op::Cpu(op) => cpu::expand(b, op, value, target),
            _ => None,
        });
        split::wide_vectors(func, target);
    }
    if target.literal_division {
        crate::gpu::divide_by_multiplying(func);
    }
    match target.vectors {
        Vectors::None => scalarize(func, Accesses::Scalar),
        Vectors::Memory => scalarize(func, Accesses::Aligned),
        Vectors::Any => {}
    }
    if !target.narrow_arithmetic {
        func.rewrite(integers::widen);
    }
    if passes::clean_up(func, &[]) {
        passes::clean_up(func, &[]);
    }
    if target.is_host() {
        passes::forward_lanes(func);
        passes::hoist_invariants(func);
        passes::simplify(func, &[]);
    }
    if target.vectors == Vectors::Memory {
        scalarize::rebuild_stored_vectors(func);
    }
    passes::remove_dead_code(func);
}

/// Makes a `muladd` of each product whose only use is a sum, where both allow it.
fn fuse_multiplies(func: &mut Function) {
    let uses = func.use_counts();
    func.rewrite(|b, value| {
        let inst = Some(&b.func[value]).filter(|inst| inst.flags.contains(Flags::CONTRACT))?;
        let Op::Binary(op @ (BinaryOp::FAdd | BinaryOp::FSub)) = inst.op else { return None };
        let side = inst.args.iter().position(|&arg| {
            let is_product = b.func[arg].op == Op::Binary(BinaryOp::FMul);
            is_product
                && b.func[arg].flags.contains(Flags::CONTRACT)
                && uses.get(arg.index()) == Some(&1)
        })?;
        let (product, ty, flags) = (&b.func[inst.args[side]], inst.ty, inst.flags);
        let (mut args, flags) =
            ([product.args[0], product.args[1], inst.args[1 - side]], flags & product.flags);
        if op == BinaryOp::FSub {
            let negated = if side == 0 { 2 } else { 0 };
            args[negated] = b.unary(crate::UnaryOp::FNeg, args[negated]);
        }
        Some(b.push_with(Op::MulAdd, ty, &args, flags))
    });
}

//! Atomics that a target lacks, and atomics that need not be atomic.

use crate::{AtomicOp, BinaryOp, Builder, IntCmp, Op, Order, Space, Target, Type, Value};

/// What the memory holds after `op`, given what it held and the operands after the pointer.
fn updated(b: &mut Builder<'_>, op: AtomicOp, old: Value, operands: &[Value]) -> Value {
    let binary = match op {
        AtomicOp::Load => return old,
        AtomicOp::Store | AtomicOp::Exchange => return operands[0],
        AtomicOp::CompareExchange => {
            let equal = b.icmp(IntCmp::Eq, old, operands[0]);
            return b.select(equal, operands[1], old);
        }
        AtomicOp::Add => BinaryOp::Add,
        AtomicOp::Sub => BinaryOp::Sub,
        AtomicOp::And => BinaryOp::And,
        AtomicOp::Or => BinaryOp::Or,
        AtomicOp::Xor => BinaryOp::Xor,
        AtomicOp::SMin => BinaryOp::SMin,
        AtomicOp::SMax => BinaryOp::SMax,
        AtomicOp::UMin => BinaryOp::UMin,
        AtomicOp::UMax => BinaryOp::UMax,
        AtomicOp::FAdd => BinaryOp::FAdd,
        AtomicOp::FMin => BinaryOp::FMin,
        AtomicOp::FMax => BinaryOp::FMax,
    };
    b.binary(binary, old, operands[0])
}

/// Makes a plain load and store of an atomic in `space`, which only one thread can reach.
pub(super) fn without_sharing(b: &mut Builder<'_>, value: Value, space: Space) -> Option<Value> {
    let Op::Atomic(op, ..) = b.func[value].op else { return None };
    let args = b.func[value].args.clone();
    let pointer = Some(args[0]).filter(|&pointer| b.ty(pointer).space() == Some(space))?;
    let ty = b.ty(args.get(1).copied().unwrap_or(value));
    let old = b.load(ty, pointer, ty.bytes());
    let new = updated(b, op, old, &args[1..]);
    if new != old {
        b.store(pointer, new, ty.bytes());
    }
    Some(old)
}

/// Makes a compare-exchange loop of a floating-point update.
pub(super) fn expand(b: &mut Builder<'_>, value: Value, target: &Target) -> Option<Value> {
    let Op::Atomic(op, order, scope) = b.func[value].op else { return None };
    if !matches!(op, AtomicOp::FMin | AtomicOp::FMax)
        && (op != AtomicOp::FAdd || target.atomic_float_add)
    {
        return None;
    }
    let (args, ty) = (b.func[value].args.clone(), b.ty(value));
    let bits: Type = ty.as_int();
    let first = b.push(Op::Atomic(AtomicOp::Load, Order::Relaxed, scope), bits, &args[..1]);
    let (before, attempt, done) = (b.block, b.add_block(), b.add_block());
    b.jump(attempt);
    b.block = attempt;
    let expected = b.phi(bits, &[(before, first)]);
    let old = b.reinterpret(expected, ty);
    let new = updated(b, op, old, &args[1..]);
    let new = b.reinterpret(new, bits);
    let found = b.push(
        Op::Atomic(AtomicOp::CompareExchange, order, scope),
        bits,
        &[args[0], expected, new],
    );
    b.func[expected].add_incoming(attempt, found);
    let succeeded = b.icmp(IntCmp::Eq, found, expected);
    b.branch(succeeded, done, attempt);
    b.block = done;
    Some(old)
}

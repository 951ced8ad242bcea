//! Makes one atomic of those with which all lanes update the same integer, such as a counter.

use super::Divergence;
use super::values::{Form, Vectorizer};
use crate::{AtomicOp, BinaryOp, Flags, Function, Op, Value};

/// How the operands of the atomic `value` combine, if they do, and the operand that changes nothing.
pub(super) fn combination(
    body: &Function,
    divergence: &Divergence,
    value: Value,
) -> Option<(BinaryOp, u64)> {
    let inst = &body[value];
    let Op::Atomic(op, ..) = inst.op else { return None };
    if inst.flags.contains(Flags::VOLATILE) || !divergence.shape(inst.args[0]).is_uniform() {
        return None;
    }
    let greatest_signed = inst.ty.mask() >> 1;
    Some(match op {
        AtomicOp::Add | AtomicOp::Sub => (BinaryOp::Add, 0),
        AtomicOp::And => (BinaryOp::And, u64::MAX),
        AtomicOp::Or => (BinaryOp::Or, 0),
        AtomicOp::Xor => (BinaryOp::Xor, 0),
        AtomicOp::SMin => (BinaryOp::SMin, greatest_signed),
        AtomicOp::SMax => (BinaryOp::SMax, !greatest_signed),
        AtomicOp::UMin => (BinaryOp::UMin, u64::MAX),
        AtomicOp::UMax => (BinaryOp::UMax, 0),
        _ => return None,
    })
    .filter(|_| inst.ty.is_int())
}

impl Vectorizer<'_> {
    /// Emits an atomic. Each lane gets what it would if the lanes took turns, lowest first.
    pub(super) fn atomic(&mut self, value: Value) {
        let combination = combination(self.body, self.divergence, value);
        let Some((op, neutral)) = combination.filter(|_| self.width > 1) else {
            return self.lane_by_lane(value);
        };
        let (inst, width) = (&self.body[value], self.width);
        let pointer = self.get(inst.args[0], Form::Scalar(0));
        let operands = self.get(inst.args[1], Form::Vector(0));
        let b = &mut self.b;
        let neutral = b.constant(b.ty(operands), neutral);
        let picks_below = |distance: u16| Vec::from_iter(width - distance..2 * width - distance);

        let mut running = b.select(self.mask, operands, neutral);
        for step in 0..width.ilog2() {
            let below = b.shuffle(neutral, running, &picks_below(1 << step));
            running = b.binary(op, running, below);
        }
        let total = b.extract(running, width - 1);
        let old = b.push_with(inst.op.clone(), inst.ty, &[pointer, total], inst.flags);

        let (old, earlier) = (b.splat(old, width), b.shuffle(neutral, running, &picks_below(1)));
        let subtracts = matches!(inst.op, Op::Atomic(AtomicOp::Sub, ..));
        let seen = b.binary(if subtracts { BinaryOp::Sub } else { op }, old, earlier);
        self.set(value, Form::Vector(0), seen);
    }
}

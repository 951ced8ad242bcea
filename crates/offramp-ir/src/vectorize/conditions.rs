//! Separates a loop's uniform test from the one that lanes disagree on, as in `i < n && x < 4`, so
//! that it stays out of the masks.

use super::Plan;
use crate::{BinaryOp, Builder, Function, Op};

/// Splits such branches of `body`, from which `plan` was made. Says whether there were any.
pub(super) fn separate(body: &mut Function, plan: &Plan) -> bool {
    let is_uniform = |value| plan.divergence.shape(value).is_uniform();
    let mut changed = false;
    for header in plan.divergence.loops.all().iter().map(|each| each.header) {
        let Some(end) = body.terminator(header) else { continue };
        let Op::Branch([if_true, if_false]) = body[end].op else { continue };
        let condition = body[end].args[0];
        let (Op::Binary(BinaryOp::And), &[x, y]) = (&body[condition].op, &body[condition].args[..])
        else {
            continue;
        };
        if is_uniform(x) == is_uniform(y) || if_true == if_false {
            continue;
        }
        let (shared, own) = if is_uniform(x) { (x, y) } else { (y, x) };
        let second = body.add_block();
        Builder::at(body, second).branch(own, if_true, if_false);
        (body[end].op, body[end].args[0]) = (Op::Branch([second, if_false]), shared);
        body.rename_predecessor(if_true, header, second);
        for phi in body.phis(if_false).to_vec() {
            let input = body[phi].incoming_from(header).unwrap_or(phi);
            body[phi].add_incoming(second, input);
        }
        changed = true;
    }
    changed
}

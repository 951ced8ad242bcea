//! Gathers the checks of a block into runs that one branch can guard.

use super::spread::WindowTest;
use crate::{BinaryOp, Builder, Function, Op, Type, Value};

/// How many instructions may wait for a later check to go first, and how many checks for company.
const MAX_DELAYED: usize = 256;
const MAX_BATCH: usize = 16;
/// Without a loop to leave, the limits of a shared test cost a GPU as much as this many checks.
const FEWEST_SHARING_ON_GPU: usize = 4;

/// Moves each check ahead of all before it in its block that it does not need, up to a barrier or
/// another check. A work-item that gets that far is bound to get to the check, so it only fails a
/// little sooner. That spares branches, and a GPU's assembler cannot move a load across one.
pub(super) fn advance_checks(func: &mut Function) {
    let mut is_needed = vec![false; func.value_count()];
    for block in func.blocks() {
        let (mut done, mut checks, mut delayed) = (Vec::new(), Vec::new(), Vec::<Value>::new());
        for value in std::mem::take(&mut func[block].insts) {
            let op = &func[value].op;
            let is_check = matches!(op, Op::Check(_));
            let mut must_flush = op.is_phi()
                || op.is_terminator()
                || matches!(op, Op::Barrier { .. } | Op::Fence(..))
                || delayed.len() == MAX_DELAYED;
            if is_check {
                is_needed[value.index()] = true;
                for &user in std::iter::once(&value).chain(delayed.iter().rev()) {
                    if is_needed[user.index()] {
                        func[user].args.iter().for_each(|arg| is_needed[arg.index()] = true);
                    }
                }
                let is_bound = |each: &Value| is_needed[each.index()] && !func[*each].op.is_pure();
                must_flush |= checks.len() == MAX_BATCH || delayed.iter().any(is_bound);
            }
            if must_flush {
                done.append(&mut checks);
                done.append(&mut delayed);
            }
            if is_check {
                done.extend(delayed.extract_if(.., |each| is_needed[each.index()]));
                checks.push(value);
            } else if must_flush {
                done.push(value);
            } else {
                delayed.push(value);
            }
        }
        func[block].insts = done;
    }
}

/// Whether any lane of `failed` holds.
pub(super) fn any_lane(b: &mut Builder<'_>, failed: Value) -> Value {
    if b.ty(failed).is_vector() { b.push(Op::Any, Type::I1, &[failed]) } else { failed }
}

/// A scalar condition that holds whenever any lane of `failed` does.
fn some_lane_may_hold(b: &mut Builder<'_>, failed: Value) -> Value {
    match (&b.func[failed].op, &b.func[failed].args[..]) {
        // What all lanes agree on, under the mask of its block.
        (Op::Binary(BinaryOp::And), &[_, own]) if b.func[own].op == Op::Splat => {
            b.func[own].args[0]
        }
        _ => any_lane(b, failed),
    }
}

/// Checks that follow each other directly.
pub(super) struct Batch {
    /// Each check, and the test of its window if a quicker one stands in for that.
    members: Vec<(Value, Option<WindowTest>)>,
}

impl Batch {
    pub(super) fn new(func: &mut Function, checks: &[Value], is_host: bool) -> Self {
        let tests: Vec<_> =
            checks.iter().map(|&check| WindowTest::of(func, func[check].args[0])).collect();
        let pays = |test: &WindowTest| {
            let sharing = tests.iter().flatten().filter(|other| other.is_beside(test));
            is_host || sharing.count() >= FEWEST_SHARING_ON_GPU
        };
        let kept: Vec<_> = tests.iter().map(|test| test.as_ref().is_some_and(pays)).collect();
        let tests = tests.into_iter().zip(kept).map(|(test, is_kept)| test.filter(|_| is_kept));
        Self { members: checks.iter().copied().zip(tests).collect() }
    }

    /// Whether some check is sure to fail if [`may_fail`](Self::may_fail) holds.
    pub(super) fn is_exact(&self, func: &Function) -> bool {
        let is_scalar = |check: Value| !func.ty(func[check].args[0]).is_vector();
        self.members.iter().all(|(check, test)| test.is_none() && is_scalar(*check))
    }

    /// A scalar condition that holds whenever one of the checks fails.
    pub(super) fn may_fail(&self, b: &mut Builder<'_>) -> Value {
        let tests: Vec<_> = self.members.iter().filter_map(|member| member.1.as_ref()).collect();
        let mut any = b.constant(Type::I1, 0);
        for (check, test) in &self.members {
            let own = match test {
                None => some_lane_may_hold(b, b.func[*check].args[0]),
                Some(test) => {
                    let sharing: Vec<_> =
                        tests.iter().copied().filter(|other| other.is_beside(test)).collect();
                    if !std::ptr::eq(sharing[0], test) {
                        continue;
                    }
                    WindowTest::may_fail(b, &sharing)
                }
            };
            any = b.binary(BinaryOp::Or, any, own);
        }
        any
    }

    /// The check at `position` and its own condition, which is computed where `b` is if need be.
    pub(super) fn exact(&self, b: &mut Builder<'_>, position: usize) -> (Value, Value) {
        let (check, test) = &self.members[position];
        let given = b.func[*check].args[0];
        (*check, test.as_ref().map_or(given, |test| test.failed(b)))
    }
}

//! Lays the lanes along y, for a body that walks through memory that way, as `a[x * n + y]` does.

use super::{Counter, Plan, plan};
use crate::{Function, Op, Register, Target};

/// Shorter columns fill too little of a vector.
const MIN_HEIGHT: u32 = 4;
/// Groups follow each other in x, so columns must cost less than this share of what rows do.
const MAX_COST_SHARE: f64 = 0.7;

/// The plan for `body` with x and y exchanged, if that is clearly better than `along_rows`.
pub(crate) fn plan_along_columns(
    body: &Function,
    along_rows: Option<&Plan>,
    counters: &[Counter],
    [width, height, depth]: [u32; 3],
    private_bytes: u64,
    target: &Target,
) -> Option<Plan> {
    if height < MIN_HEIGHT || along_rows.is_some_and(|rows| !rows.has_scattered_accesses()) {
        return None;
    }
    let mut turned = body.clone();
    for value in body.placed() {
        if let Op::Register(Register::LocalId, axis @ (0 | 1)) = &mut turned[value].op {
            *axis = 1 - *axis;
        }
    }
    let columns = plan(&turned, counters, Some([height, width, depth]), private_bytes, target);
    columns.ok().filter(|columns| match along_rows {
        Some(rows) => columns.item_cost(target) < MAX_COST_SHARE * rows.item_cost(target),
        None => !columns.has_scattered_accesses(),
    })
}

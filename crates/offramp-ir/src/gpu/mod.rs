//! Optimisations that a GPU's own assembler does not do.

mod addresses;
mod branches;
mod divide;
mod loads;
mod stride;
mod sums;
#[cfg(test)]
mod tests;

pub(crate) use divide::{divide_by_multiplying, multiply_for_division};
pub(crate) use loads::hoist_loop_tests;
pub(crate) use stride::unroll_counted_loops;

use crate::{Function, Global, passes};

/// How many levels of a nest of constant loops are unrolled here.
const UNROLLED_LEVELS: usize = 2;

/// Prepares a kernel that runs one work-item. The function is reducible and already simplified.
pub(crate) fn optimize(func: &mut Function, globals: &[Global]) {
    for _ in 0..UNROLLED_LEVELS {
        if !passes::unroll_loops_with_barriers(func) {
            break;
        }
        passes::optimize(func, globals);
    }
    branches::join_branches(func);
    divide_by_multiplying(func);
    passes::hoist_invariants(func);
    if loads::hoist_loop_tests(func) {
        passes::hoist_invariants(func);
    }
    unroll_counted_loops(func, &stride::STAGES);
    // Otherwise the copies of the old increments would merge with the new, and cost them their flags.
    passes::remove_dead_code(func);
    func.compact();
    passes::clean_up(func, globals);
    addresses::share_addresses(func);
    passes::remove_dead_code(func);
    sums::share_sums(func);
    passes::clean_up(func, globals);
    passes::hoist_invariants(func);
    func.compact();
}

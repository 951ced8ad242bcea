//! Optimisations that a GPU's own assembler does not do.

mod addresses;
mod divide;
mod loads;
mod stride;
#[cfg(test)]
mod tests;

pub(crate) use divide::divide_by_multiplying;
pub(crate) use loads::hoist_loop_tests;

use crate::{Function, Global, passes};

/// Prepares a kernel that runs one work-item. The function is reducible and already simplified.
pub(crate) fn optimize(func: &mut Function, globals: &[Global]) {
    if passes::unroll_loops_with_barriers(func) {
        passes::optimize(func, globals);
    }
    divide_by_multiplying(func);
    passes::hoist_invariants(func);
    if loads::hoist_loop_tests(func) {
        passes::hoist_invariants(func);
    }
    stride::unroll_counted_loops(func);
    // Otherwise the copies of the old increments would merge with the new, and cost them their flags.
    passes::remove_dead_code(func);
    func.compact();
    passes::clean_up(func, globals);
    addresses::share_addresses(func);
    passes::clean_up(func, globals);
    passes::hoist_invariants(func);
    func.compact();
}

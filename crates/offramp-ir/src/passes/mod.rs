//! Transformations that keep a function's meaning on every target.
//!
//! Each takes verified IR, runs in about linear time, and recurses only to a fixed depth.

mod dead_code;
mod flow;
mod forward;
mod hoist;
mod inline;
mod reducible;
mod simplify;
mod slots;
mod spaces;
mod unroll;

pub(crate) use dead_code::needed_by;
pub use dead_code::remove_dead_code;
pub use flow::simplify_flow;
pub(crate) use forward::forward_lanes;
pub use hoist::hoist_invariants;
pub(crate) use inline::splice;
pub use inline::{check_calls, inline_calls};
pub use reducible::make_reducible;
pub use simplify::simplify;
pub(crate) use slots::demote;
pub use slots::promote_slots;
pub use spaces::infer_spaces;
pub use unroll::unroll_loops;
pub(crate) use unroll::unroll_loops_with_barriers;

use crate::{FuncId, Function, Global, Linkage, Module, Result, Value};

/// How often [`optimize`] repeats its passes at most. Each round unrolls one level of a loop nest.
const MAX_ROUNDS: usize = 8;

/// Simplifies instructions and control flow once, and drops what that leaves unused. Says whether
/// the control flow changed.
pub fn clean_up(func: &mut Function, globals: &[Global]) -> bool {
    simplify(func, globals);
    remove_dead_code(func);
    let changed = simplify_flow(func);
    func.compact();
    changed
}

/// Runs the scalar passes on one function until they find little more.
pub fn optimize(func: &mut Function, globals: &[Global]) {
    if func.is_declaration() {
        return;
    }
    func.compact();
    promote_slots(func);
    for _ in 0..MAX_ROUNDS {
        let mut changed = clean_up(func, globals);
        changed |= promote_slots(func);
        changed |= infer_spaces(func);
        if !changed && !unroll_loops(func) {
            break;
        }
    }
    func.compact();
}

/// Inlines all that `root` calls into it, and optimises it.
///
/// # Errors
/// As [`inline_calls`].
pub fn flatten(module: &mut Module, root: FuncId) -> Result<()> {
    inline_calls(module, root)?;
    optimize(&mut module.functions[root.index()], &module.globals);
    Ok(())
}

/// Optimises every function, and flattens those that are exported.
///
/// # Errors
/// As [`inline_calls`].
pub fn optimize_module(module: &mut Module) -> Result<()> {
    for func in &mut module.functions {
        optimize(func, &module.globals);
    }
    for id in module.function_ids() {
        if matches!(module[id].linkage, Linkage::Export | Linkage::Weak) {
            flatten(module, id)?;
        }
    }
    Ok(())
}

/// Values that stand for others, to be substituted all at once.
#[derive(Default)]
pub(crate) struct Aliases(Vec<Option<Value>>);

impl Aliases {
    pub(crate) fn set(&mut self, old: Value, new: Value) {
        if self.0.len() <= old.index() {
            self.0.resize(old.index() + 1, None);
        }
        let new = self.resolve(new);
        self.0[old.index()] = (new != old).then_some(new);
    }

    #[inline]
    pub(crate) fn resolve(&self, mut value: Value) -> Value {
        while let Some(&Some(next)) = self.0.get(value.index()) {
            value = next;
        }
        value
    }

    pub(crate) fn apply(&self, func: &mut Function) {
        if !self.0.is_empty() {
            func.map_operands(|value| self.resolve(value));
        }
    }
}

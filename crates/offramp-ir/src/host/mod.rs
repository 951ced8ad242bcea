//! Turns a kernel into a function that runs a whole work-group on one thread.
//!
//! The kernel is cut into *regions* at its barriers ([`regions`]). Each region becomes a *body*
//! for one work-item ([`body`]), which is put in a loop over the group ([`group`]), vectorised if
//! it can be, and names the region that runs next. No block is copied. What lives across a cut is
//! recomputed if that is cheap, kept once if the whole group agrees on it, and otherwise kept in
//! memory for each work-item ([`storage`]). A region with a sub-group's shuffles, ballots or barriers
//! is always vectorised, one sub-group to a vector ([`ids`]).

mod abi;
mod arrays;
mod body;
mod direction;
mod group;
mod ids;
pub(crate) mod op;
mod regions;
mod storage;

pub(crate) use abi::lower_group_operations;
pub use direction::walks_along_y;
pub(crate) use ids::{LINEAR_AXIS, SUB_GROUP_AXIS};

use crate::{Flags, Function, Op, Target, passes};

/// What the group's function needs, and how it came about.
#[derive(Default)]
pub(crate) struct Outcome {
    pub arena_bytes_per_group: u64,
    pub arena_bytes_per_item: u64,
    pub explanation: Vec<String>,
}

/// Replaces `func`, which is reducible and has no parameters, by the function for a whole group.
/// With `in_turn`, each work-item gets from one barrier to the next before another sets out.
pub(crate) fn run_whole_group(
    func: &mut Function,
    group_size: Option<[u32; 3]>,
    static_local_bytes: u32,
    in_turn: bool,
    target: &Target,
) -> Outcome {
    // With each trip of such a loop spelled out, it is known which lanes take part.
    if group_size.is_some() && target.vector_bits > 0 && passes::unroll_loops_with_barriers(func) {
        passes::optimize(func, &[]);
    }
    // Stores that go round the cache are in no order, so they cannot hand data to another group.
    let cache_bytes = if may_signal(func) { 0 } else { target.cache_bytes };
    let target = &Target { cache_bytes, ..target.clone() };
    abi::lower_item_operations(func, static_local_bytes, target.sub_group_size);
    let regions = regions::Regions::new(func, in_turn);
    let storage = storage::Storage::new(func, &regions, target.vector_bits > 0);
    let (group, outcome) = group::build(func, &regions, &storage, group_size, target);
    *func = group;
    abi::lower_group_operations(func);
    func.compact();
    passes::promote_slots(func);
    passes::make_reducible(func);
    outcome
}

fn may_signal(func: &Function) -> bool {
    func.placed().map(|value| &func[value]).any(|inst| {
        matches!(inst.op, Op::Atomic(..) | Op::Fence(..)) || inst.flags.contains(Flags::VOLATILE)
    })
}

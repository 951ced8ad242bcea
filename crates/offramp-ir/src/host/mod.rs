//! Turns a kernel into a function that runs a whole work-group on one thread.
//!
//! The kernel is cut into *regions* at its barriers ([`regions`]). Each region becomes a *body*
//! for one work-item ([`body`]), which is put in a loop over the group ([`group`]), vectorised if
//! it can be, and names the region that runs next. No block is copied. What lives across a cut is
//! recomputed if that is cheap, kept once if the whole group agrees on it, and otherwise kept in
//! the worker's arena ([`storage`]), as private arrays always are.

mod abi;
mod arrays;
mod body;
mod group;
pub(crate) mod op;
mod regions;
mod storage;

use crate::{Function, Target};

/// What the group's function needs, and how it came about.
#[derive(Default)]
pub(crate) struct Outcome {
    pub arena_bytes_per_group: u64,
    pub arena_bytes_per_item: u64,
    pub explanation: Vec<String>,
}

/// Replaces `func`, which is reducible and has no parameters, by the function for a whole group.
pub(crate) fn run_whole_group(
    func: &mut Function,
    group_size: Option<[u32; 3]>,
    static_local_bytes: u32,
    target: &Target,
) -> Outcome {
    abi::lower_item_operations(func, static_local_bytes);
    let regions = regions::Regions::new(func);
    let storage = storage::Storage::new(func, &regions, target.vector_bits > 0);
    let (group, outcome) = group::build(func, &regions, &storage, group_size, target);
    *func = group;
    abi::lower_group_operations(func);
    func.compact();
    crate::passes::promote_slots(func);
    crate::passes::make_reducible(func);
    outcome
}

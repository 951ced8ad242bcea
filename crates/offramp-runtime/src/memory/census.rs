//! What checked mode needs to know of memory: which blocks are live, and when that changes.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use offramp_core::Address;

use super::Block;
use crate::Device;

static CHECKING: AtomicBool = AtomicBool::new(false);
static GENERATION: AtomicU64 = AtomicU64::new(0);

/// From now on freed memory waits in a quarantine, and [`allocations_generation`] counts.
pub(crate) fn start_checking() {
    if !is_checking() {
        CHECKING.store(true, Ordering::SeqCst);
    }
}

#[inline]
pub(super) fn is_checking() -> bool {
    CHECKING.load(Ordering::SeqCst)
}

/// Follows every change to what [`Device::allocations`] would give.
#[inline]
pub(super) fn note_change() {
    if is_checking() {
        GENERATION.fetch_add(1, Ordering::AcqRel);
    }
}

/// An [`Allocations`] that was taken after [`start_checking`] is current while it has this number.
pub(crate) fn allocations_generation() -> u64 {
    GENERATION.load(Ordering::Acquire)
}

/// An allocation, or a program's variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) address: Address,
    /// The size that its owner, or its last one, asked for.
    pub(crate) size: usize,
    pub(crate) writable: bool,
    /// Whether it has been freed, and not yet reused or given back to the driver.
    pub(crate) freed: bool,
}

/// The memory that the runtime manages, at one moment.
#[derive(Debug)]
pub(crate) struct Allocations {
    pub(crate) generation: u64,
    /// Disjoint, and in order of address.
    pub(crate) spans: Vec<Span>,
}

impl Device {
    /// The memory that this device's kernels can address. Adopted memory is not among it.
    pub(crate) fn allocations(self) -> Allocations {
        let generation = allocations_generation();
        let spans = Block::select(|block| block.start().is_local_to(self).then(|| block.span()));
        Allocations { generation, spans }
    }
}

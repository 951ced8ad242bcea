//! Allocations: small ones from the heap, large ones on huge pages.

use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicUsize, Ordering};

use offramp_core::{Error, Result};

use crate::os::{HUGE_PAGE, Mapping};

const ALIGNMENT: usize = 256;

/// Large blocks start at different offsets into their first page. Otherwise element `i` of every
/// array would compete for one cache set, and loads would seem to alias recent stores.
const STAGGER_STEP: usize = 4096 + ALIGNMENT;
const STAGGER_COUNT: usize = 16;

/// Allocates `size` bytes, which is not zero.
pub(crate) fn allocate(size: usize) -> Result<*mut u8> {
    if size >= HUGE_PAGE {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        let offset = SERIAL.fetch_add(1, Ordering::Relaxed) % STAGGER_COUNT * STAGGER_STEP;
        return Ok(Mapping::huge(size.saturating_add(offset))?.into_raw().wrapping_add(offset));
    }
    // SAFETY: the layout's size is not zero.
    let block = unsafe { alloc::alloc(small_layout(size)) };
    if block.is_null() {
        return Err(Error::OutOfMemory(format!("the host cannot allocate {size} bytes")));
    }
    Ok(block)
}

/// # Safety
/// `block` came from [`allocate`] with this `size`, and nothing uses it any more.
pub(crate) unsafe fn free(block: *mut u8, size: usize) {
    if size >= HUGE_PAGE {
        let offset = block.addr() % HUGE_PAGE;
        // SAFETY: this undoes `allocate`, whose mapping starts at a multiple of `HUGE_PAGE`.
        drop(unsafe { Mapping::from_raw(block.sub(offset), size + offset) });
    } else {
        // SAFETY: `allocate` used the same layout.
        unsafe { alloc::dealloc(block, small_layout(size)) };
    }
}

fn small_layout(size: usize) -> Layout {
    Layout::from_size_align(size.max(1), ALIGNMENT).expect("a small size cannot overflow")
}

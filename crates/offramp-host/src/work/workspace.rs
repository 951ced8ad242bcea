//! The stack and arena that one thread runs work-groups in.

use std::ffi::c_void;

use offramp_core::Result;

use crate::arch;
use crate::os::{Access, Mapping};

/// What the kernel ABI promises, and room for a signal handler and our own frames.
const STACK_BYTES: usize = (8 << 20) + (64 << 10);
/// Inaccessible memory on either side, so that an overrun faults instead of corrupting. Like the
/// other sizes here, it is a multiple of the largest page size.
const GUARD_BYTES: usize = 64 << 10;
const SMALLEST_ARENA: usize = 1 << 20;

const ARENA_OFFSET: usize = GUARD_BYTES + STACK_BYTES;

/// A stack that grows down from where an arena starts. Only the pages that kernels touch are
/// resident. The default value has neither.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    mapping: Option<Mapping>,
    capacity: usize,
}

impl Workspace {
    pub(crate) fn new(arena_bytes: usize) -> Result<Self> {
        // No machine maps this much, and stopping here keeps the sums below from overflowing.
        const TOO_LARGE: usize = 1 << 60;
        let capacity =
            arena_bytes.clamp(SMALLEST_ARENA, TOO_LARGE).next_multiple_of(SMALLEST_ARENA);
        let end = ARENA_OFFSET + capacity;
        let mut mapping = Mapping::stack(end + GUARD_BYTES)?;
        mapping.protect(0..GUARD_BYTES, Access::None)?;
        mapping.protect(end..end + GUARD_BYTES, Access::None)?;
        Ok(Self { mapping: Some(mapping), capacity })
    }

    /// The size of the arena, if there is one. `None` orders before every size.
    pub(crate) fn capacity(&self) -> Option<usize> {
        self.mapping.as_ref().map(|_| self.capacity)
    }

    /// Makes room for work that needs `arena_bytes`.
    pub(crate) fn reserve(&mut self, arena_bytes: Option<usize>) -> Result<()> {
        if let Some(bytes) = arena_bytes.filter(|_| arena_bytes > self.capacity()) {
            *self = Self::new(bytes)?;
        }
        Ok(())
    }

    pub(super) fn arena(&self) -> *mut u8 {
        let mapping = self.mapping.as_ref().expect("a launch reserves its workspace");
        mapping.start().wrapping_add(ARENA_OFFSET)
    }

    /// Calls `body` on this stack, in the default floating-point environment. A panic aborts.
    pub(super) fn enter<F: FnMut()>(&mut self, body: &mut F) {
        unsafe extern "C" fn call<F: FnMut()>(body: *mut c_void) {
            // SAFETY: this is the `&mut F` below.
            unsafe { (*body.cast::<F>())() }
        }
        // SAFETY: the stack ends at the page-aligned arena, and `&mut self` makes it ours alone.
        unsafe { arch::call_on_stack(std::ptr::from_mut(body).cast(), call::<F>, self.arena()) }
    }
}

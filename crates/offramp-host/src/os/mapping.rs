//! Anonymous memory straight from the kernel.

use std::ops::Range;
use std::{io, mem, ptr};

use offramp_core::{Error, Result};

/// The size and alignment of a transparent huge page where pages have 4 KiB. It is a multiple of
/// every other page size.
pub(crate) const HUGE_PAGE: usize = 2 << 20;

pub(crate) fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// What may be done with a range of pages, other than the initial reading and writing.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Access {
    None,
    Read,
    ReadExecute,
}

/// Zeroed, page-aligned memory that is unmapped on drop.
#[derive(Debug)]
pub(crate) struct Mapping {
    start: *mut u8,
    len: usize,
    /// Whether a drop frees the pages but leaves their addresses taken.
    keeps_addresses: bool,
}

// SAFETY: a mapping owns its pages, as a `Box` would, and gives out only raw pointers to them.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Maps `len` readable and writable bytes.
    pub(crate) fn new(len: usize) -> Result<Self> {
        Self::with_flags(len, 0)
    }

    /// Maps memory that is touched sparsely, so that huge pages would be wasted on it.
    pub(crate) fn stack(len: usize) -> Result<Self> {
        Self::with_flags(len, libc::MAP_STACK)
    }

    /// Maps `len` bytes at a multiple of [`HUGE_PAGE`], and asks for huge pages.
    pub(crate) fn huge(len: usize) -> Result<Self> {
        let mut spare = Self::new(len.saturating_add(HUGE_PAGE))?;
        let mut mapping = spare.split_off(spare.start.align_offset(HUGE_PAGE));
        drop(mapping.split_off(len.next_multiple_of(page_size())));
        // SAFETY: the range is ours and the advice leaves its contents alone. A refusal only means
        // small pages.
        unsafe { libc::madvise(mapping.start.cast(), mapping.len, libc::MADV_HUGEPAGE) };
        Ok(mapping)
    }

    fn with_flags(len: usize, flags: i32) -> Result<Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping at an address of the kernel's choice affects no other.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            let cause = io::Error::last_os_error();
            return Err(Error::OutOfMemory(format!("the host cannot map {len} bytes: {cause}")));
        }
        Ok(Self { start: start.cast(), len, keeps_addresses: false })
    }

    /// Keeps the first `at` bytes, a whole number of pages, and returns the rest.
    fn split_off(&mut self, at: usize) -> Self {
        let rest = Self { start: self.start.wrapping_add(at), len: self.len - at, ..*self };
        self.len = at;
        rest
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start
    }

    /// Restricts `range`, which starts on a page boundary.
    pub(crate) fn protect(&mut self, range: Range<usize>, access: Access) -> Result<()> {
        assert!(range.end <= self.len);
        let protection = match access {
            Access::None => libc::PROT_NONE,
            Access::Read => libc::PROT_READ,
            Access::ReadExecute => libc::PROT_READ | libc::PROT_EXEC,
        };
        let start = self.start.wrapping_add(range.start);
        // SAFETY: the range lies within this mapping, of which there is no other borrow.
        if unsafe { libc::mprotect(start.cast(), range.len(), protection) } != 0 {
            let cause = io::Error::last_os_error();
            return Err(Error::OutOfResources(format!(
                "the host cannot set the protection of memory to {access:?}: {cause}"
            )));
        }
        Ok(())
    }

    /// Keeps later mappings away from these addresses, even after this one is dropped.
    pub(crate) fn never_reuse_addresses(&mut self) {
        self.keeps_addresses = true;
    }

    /// Gives up ownership without unmapping.
    pub(crate) fn into_raw(self) -> *mut u8 {
        let start = self.start;
        mem::forget(self);
        start
    }

    /// # Safety
    /// `start` came from [`Self::into_raw`] on a mapping of `len` bytes, and is used only once.
    pub(crate) unsafe fn from_raw(start: *mut u8, len: usize) -> Self {
        Self { start, len, keeps_addresses: false }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.keeps_addresses {
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            // SAFETY: this value owns the range, which inaccessible pages now replace.
            unsafe { libc::mmap(self.start.cast(), self.len, libc::PROT_NONE, flags, -1, 0) };
        } else if self.len != 0 {
            // SAFETY: this value owns the range.
            unsafe { libc::munmap(self.start.cast(), self.len) };
        }
    }
}

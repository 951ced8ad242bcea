//! Device memory: tracked allocations for safe callers, raw ones for C, and the cache under both.

mod block;
mod census;
mod pool;
mod quarantine;
mod raw;
mod usage;

use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use offramp_core::sync::Mutex;
use offramp_core::sync::atomic::{AtomicBool, Ordering};
use offramp_core::{Address, Error, MemoryKind, Result};

pub(crate) use self::block::Block;
use self::block::Owner;
pub use self::block::{Region, RegionKind};
pub(crate) use self::census::{Allocations, Span, allocations_generation, start_checking};
pub(crate) use self::pool::Pools;
pub use self::raw::{free_all_raw, free_raw};
pub use self::usage::{Access, Use};
pub(crate) use self::usage::{INLINE_USES, claim};
use crate::timeline::{Point, Timeline};
use crate::{Device, Location, watcher};

/// An allocation whose uses the runtime orders. It reads as zeros until it is written.
///
/// Dropping the last clone while work uses it is safe: the block is reused only behind that work.
#[derive(Clone)]
pub struct Memory(Arc<Allocation>);

struct Allocation {
    block: ManuallyDrop<Arc<Block>>,
    len: usize,
    /// What keeps a program's variable or adopted memory in being. Other blocks come from the cache.
    owner: Option<Arc<dyn Send + Sync>>,
    /// Zeroing is put off until the first use, which often overwrites everything anyway.
    initialised: AtomicBool,
    initialising: Mutex<()>,
}

impl Device {
    /// Allocates `len` bytes, from the cache if it has a block that no work uses.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] if there is no room even with the cache given back.
    pub fn allocate(self, kind: MemoryKind, len: usize) -> Result<Memory> {
        Memory::new(self, kind, len, None)
    }

    /// Tracks `size` bytes at `address` that somebody else allocated. They are not zeroed. `owner`
    /// is dropped once the last clone of the result is gone and no work uses the memory.
    ///
    /// # Safety
    /// - The range is memory of this `kind` that the device's commands can reach.
    /// - It stays valid until `owner` is dropped or [`Memory::revoke`] returns. Until then nothing
    ///   else writes it while work of ours may use it, nor reads it while such work may write it.
    pub unsafe fn adopt(
        self,
        kind: MemoryKind,
        address: Address,
        size: usize,
        writable: bool,
        owner: Arc<dyn Send + Sync>,
    ) -> Memory {
        Memory::over(Block::foreign(self, kind, address, size, writable), size, Some(owner))
    }

    /// Allocates pinned memory that holds `bytes`.
    pub(crate) fn pinned_copy_of(self, bytes: &[u8]) -> Result<Memory> {
        let memory = self.allocate(MemoryKind::Pinned, bytes.len())?;
        memory.initialise(|| {
            // SAFETY: the block is this large, pinned and new, with no work pending on it.
            unsafe {
                (memory.address() as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
            };
            Ok(())
        })?;
        Ok(memory)
    }
}

impl Memory {
    /// With a `timeline`, a block that only that queue still uses will do.
    pub(crate) fn new(
        device: Device,
        kind: MemoryKind,
        len: usize,
        timeline: Option<&Timeline>,
    ) -> Result<Self> {
        let block = device.take_block(kind, len, timeline)?;
        block.give_to(Owner::Tracked, len);
        Ok(Self::over(block, len, None))
    }

    /// The variable at `address`, which is valid for as long as `owner` is.
    pub(crate) fn variable(
        device: Device,
        address: Address,
        size: usize,
        writable: bool,
        owner: Arc<dyn Send + Sync>,
    ) -> Self {
        Self::over(Block::variable(device, address, size, writable), size, Some(owner))
    }

    #[inline]
    fn over(block: Arc<Block>, len: usize, owner: Option<Arc<dyn Send + Sync>>) -> Self {
        Self(Arc::new(Allocation {
            block: ManuallyDrop::new(block),
            len,
            initialised: AtomicBool::new(len == 0 || owner.is_some()),
            owner,
            initialising: Mutex::new(()),
        }))
    }

    /// The device that it was allocated on.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.block.device
    }

    /// Where it lives.
    pub fn kind(&self) -> MemoryKind {
        self.0.block.kind
    }

    /// The address of its first byte. An allocation's is aligned to 256 bytes.
    #[inline]
    pub fn address(&self) -> Address {
        self.0.block.address
    }

    /// Its size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.len
    }

    /// The place `offset` bytes in, once `len` bytes from there are known to lie inside.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`].
    pub fn at(&self, offset: usize, len: usize) -> Result<Location> {
        self.device().expect_present()?;
        check_bounds(offset, len, self.size())?;
        Ok(self.start().add(offset))
    }

    /// The address `offset` bytes in, for a kernel of `device`.
    #[inline]
    pub(crate) fn pointer_for(&self, device: Device, offset: usize) -> Result<Address> {
        check_bounds(offset, 0, self.size())?;
        if device != self.device() {
            self.device().expect_present()?;
            self.start().expect_local_to(device)?;
        }
        Ok(self.address() + offset as Address)
    }

    /// A number that only its clones share, for as long as one of them lives.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn start(&self) -> Location {
        self.0.block.start()
    }

    /// Waits for the device work that conflicts with `access`, and refuses more of it until the
    /// result is dropped. Meanwhile the host may read or write at [`Memory::address`].
    ///
    /// # Errors
    /// If the host cannot address this memory, or another host access excludes this one.
    pub fn host_access(&self, access: Access) -> Result<HostAccess<'_>> {
        self.device().expect_present()?;
        if !self.start().is_host_addressable() {
            return Err(Error::Unsupported(format!(
                "the host cannot address device memory of {}\n\
                 help: copy the data out, or allocate pinned or managed memory",
                self.device()
            )));
        }
        if access != Access::Read {
            self.start().expect_writable()?;
        }
        self.initialise(|| {
            let earlier = self.0.block.ledger.pending();
            earlier.iter().try_for_each(Point::wait)?;
            self.0.block.ledger.keep_only(None);
            // SAFETY: the host addresses the block and its earlier owner's work is done. Every
            // other use initialises it first, and so waits for this.
            unsafe { std::ptr::write_bytes(self.address() as *mut u8, 0, self.size()) };
            Ok(())
        })?;
        let pending = self.0.block.ledger.lock().open_to_host(access)?;
        let guard = HostAccess { memory: self, access };
        pending.iter().try_for_each(Point::wait)?;
        self.wait_written()?;
        Ok(guard)
    }

    /// Waits for the last command that may write this memory.
    ///
    /// # Errors
    /// If the contents cannot be trusted: the device was lost first, or that command or one before
    /// it on its queue failed, and no sync has reported that.
    pub fn wait_written(&self) -> Result<()> {
        self.0.block.ledger.last_write().as_ref().map_or(Ok(()), Point::collect)
    }

    /// A number that changes whenever a command that may write this memory is enqueued, or the host
    /// is given the right to write it.
    pub fn writes(&self) -> u64 {
        self.0.block.ledger.writes()
    }

    /// Refuses all further use, through any clone, and waits until no work can touch the memory.
    /// A host view that is open stays so.
    pub fn revoke(&self) {
        let pending = self.0.block.ledger.lock().revoke();
        pending.iter().for_each(Point::outlast);
    }

    #[inline]
    pub(crate) fn is_initialised(&self) -> bool {
        self.0.initialised.load(Ordering::Acquire)
    }

    /// Runs `zero` unless the memory has been initialised. Other first uses wait for it.
    pub(crate) fn initialise(&self, zero: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.is_initialised() {
            let _alone = self.0.initialising.lock();
            if !self.is_initialised() {
                zero()?;
                self.0.initialised.store(true, Ordering::Release);
            }
        }
        Ok(())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        block.ledger.disown();
        match self.owner.take() {
            None => {
                block.disown();
                block.device.free_block(block);
            }
            Some(owner) => {
                block.forget();
                watcher::after(block.ledger.pending(), || drop(owner));
            }
        }
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of {:?} memory on {}", self.size(), self.kind(), self.device())
    }
}

/// The host's right to touch a [`Memory`]. If it is leaked, devices stay shut out.
#[derive(Debug)]
pub struct HostAccess<'a> {
    memory: &'a Memory,
    access: Access,
}

impl Drop for HostAccess<'_> {
    fn drop(&mut self) {
        self.memory.0.block.ledger.lock().close_to_host(self.access);
    }
}

#[inline]
pub(crate) fn check_bounds(offset: usize, len: usize, size: usize) -> Result<()> {
    match offset.checked_add(len) {
        Some(end) if end <= size => Ok(()),
        _ => Err(Error::OutOfBounds { offset, len, size }),
    }
}

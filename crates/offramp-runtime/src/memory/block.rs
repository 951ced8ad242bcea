//! Blocks of memory from a backend, and the table that finds one by any address inside it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use offramp_core::{Address, Error, MemoryKind, Result};
use parking_lot::RwLock;

use super::check_bounds;
use super::usage::Ledger;
use crate::{Device, Location};

/// Every block, cached ones too, so that reusing one does not touch the table.
static TABLE: RwLock<BTreeMap<Address, Arc<Block>>> = RwLock::new(BTreeMap::new());

pub(crate) struct Block {
    pub(crate) device: Device,
    pub(crate) kind: MemoryKind,
    pub(crate) address: Address,
    pub(crate) capacity: usize,
    pub(super) writable: bool,
    origin: RegionKind,
    /// The size that its raw owner asked for, or zero if it has no such owner.
    pub(super) raw_size: AtomicUsize,
    pub(crate) ledger: Ledger,
}

impl Block {
    pub(super) fn allocate(device: Device, kind: MemoryKind, capacity: usize) -> Result<Arc<Self>> {
        let address = device.backend().allocate(kind, capacity)?;
        let (origin, raw_size) = (RegionKind::Allocation, AtomicUsize::new(0));
        Ok(Self {
            device,
            kind,
            address,
            capacity,
            writable: true,
            origin,
            raw_size,
            ledger: Ledger::default(),
        }
        .enter())
    }

    /// Describes a variable of a loaded program, which must be forgotten before it is unloaded.
    pub(super) fn variable(
        device: Device,
        address: Address,
        size: usize,
        writable: bool,
    ) -> Arc<Self> {
        let (kind, origin, raw_size) =
            (MemoryKind::Device, RegionKind::Variable, AtomicUsize::new(size));
        Self {
            device,
            kind,
            address,
            capacity: size,
            writable,
            origin,
            raw_size,
            ledger: Ledger::default(),
        }
        .enter()
    }

    fn enter(self) -> Arc<Self> {
        let block = Arc::new(self);
        if block.capacity > 0 {
            TABLE.write().insert(block.address, Arc::clone(&block));
        }
        block
    }

    /// Takes the block out of the table.
    pub(super) fn forget(&self) {
        if self.capacity > 0 {
            TABLE.write().remove(&self.address);
        }
    }

    /// The place of the block's first byte.
    pub(crate) fn start(&self) -> Location {
        Location::device(self.device, self.kind, self.address, self.writable)
    }

    /// # Safety
    /// Nothing uses the block, or will.
    pub(super) unsafe fn release(&self) {
        self.forget();
        // SAFETY: the block came from this backend with these values, and is unused.
        unsafe { self.device.backend().free(self.kind, self.address, self.capacity) };
    }

    /// Calls `found` on the block that holds `address`, if there is one.
    pub(super) fn with<R>(address: Address, found: impl FnOnce(&Arc<Self>) -> R) -> Option<R> {
        let table = TABLE.read();
        let (base, block) = table.range(..=address).next_back()?;
        (address - base < block.capacity as Address).then(|| found(block))
    }

    /// The addresses of all raw allocations.
    pub(super) fn raw_addresses() -> Vec<Address> {
        let is_raw =
            |block: &&Arc<Self>| !block.is_variable() && block.raw_size.load(Ordering::Acquire) > 0;
        TABLE.read().values().filter(is_raw).map(|block| block.address).collect()
    }

    pub(super) fn is_variable(&self) -> bool {
        self.origin == RegionKind::Variable
    }
}

/// What a [`Region`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    /// A raw allocation.
    Allocation,
    /// A global variable of a loaded program, which has been looked up by name.
    Variable,
}

/// A live range of memory that a C caller may point into.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// The device that it was made on.
    pub device: Device,
    /// Where it lives.
    pub memory: MemoryKind,
    /// What it is.
    pub kind: RegionKind,
    /// Its first byte.
    pub base: Address,
    /// The size that was asked for.
    pub size: usize,
    start: Location,
}

impl Region {
    /// The region that holds `address`, or `None` for memory that the runtime does not manage.
    ///
    /// # Errors
    /// [`Error::InvalidAddress`] if the runtime manages it, but it is freed or beyond the end.
    pub fn find(address: Address) -> Result<Option<Self>> {
        let region = Block::with(address, |block| Self {
            device: block.device,
            memory: block.kind,
            kind: block.origin,
            base: block.address,
            size: block.raw_size.load(Ordering::Acquire),
            start: block.start(),
        });
        let reason = match region {
            Some(Self { size: 0, .. }) => "is in memory that has been freed",
            Some(Self { base, size, .. }) if address - base >= size as Address => {
                "is past the end of its allocation"
            }
            _ => return Ok(region),
        };
        Err(Error::InvalidAddress { address, reason })
    }

    /// The place at `address`, once `len` bytes from there are known to lie inside.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`].
    pub fn at(&self, address: Address, len: usize) -> Result<Location> {
        let offset = address.wrapping_sub(self.base) as usize;
        check_bounds(offset, len, self.size)?;
        Ok(self.start.add(offset))
    }
}

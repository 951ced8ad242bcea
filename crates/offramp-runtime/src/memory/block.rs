//! Blocks of memory from a backend, and the table that finds one by any address inside it.

use std::collections::BTreeMap;
use std::sync::Arc;

use offramp_core::sync::RwLock;
use offramp_core::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use offramp_core::{Address, Error, MemoryKind, Result, fork};

use super::census::{self, Span};
use super::check_bounds;
use super::usage::Ledger;
use crate::{Device, Location};

/// Every block, cached ones too, so that reusing one does not touch the table. A writer
/// postpones forks, so that a child inherits it whole.
static TABLE: RwLock<BTreeMap<Address, Arc<Block>>> = RwLock::new(BTreeMap::new());

/// Where a block's memory comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Backend,
    Variable,
    /// Somebody else's. It may overlap other blocks, so it is not in the table.
    Foreign,
}

/// Who has a block.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Owner {
    /// It is cached, or the runtime is using it for a copy.
    Nobody,
    /// A [`Memory`](super::Memory).
    Tracked,
    /// A caller who knows it by its address.
    Raw,
}

pub(crate) struct Block {
    pub(crate) device: Device,
    pub(crate) kind: MemoryKind,
    pub(crate) address: Address,
    pub(crate) capacity: usize,
    pub(super) writable: bool,
    origin: Origin,
    /// An [`Owner`].
    owner: AtomicU8,
    /// The size that its owner, or its last one, asked for.
    size: AtomicUsize,
    pub(crate) ledger: Ledger,
}

impl Block {
    fn new(device: Device, kind: MemoryKind, address: Address, capacity: usize) -> Self {
        Self {
            device,
            kind,
            address,
            capacity,
            writable: true,
            origin: Origin::Backend,
            owner: AtomicU8::new(Owner::Nobody as u8),
            size: AtomicUsize::new(capacity),
            ledger: Ledger::default(),
        }
    }

    pub(super) fn allocate(device: Device, kind: MemoryKind, capacity: usize) -> Result<Arc<Self>> {
        let address = device.backend().allocate(kind, capacity)?;
        Ok(Self::new(device, kind, address, capacity).enter())
    }

    /// Describes a variable of a loaded program, which must be forgotten before it is unloaded.
    pub(super) fn variable(
        device: Device,
        address: Address,
        size: usize,
        writable: bool,
    ) -> Arc<Self> {
        let (origin, owner) = (Origin::Variable, AtomicU8::new(Owner::Raw as u8));
        Self { writable, origin, owner, ..Self::new(device, MemoryKind::Device, address, size) }
            .enter()
    }

    /// Describes memory that the runtime did not allocate.
    pub(super) fn foreign(
        device: Device,
        kind: MemoryKind,
        address: Address,
        size: usize,
        writable: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            writable,
            origin: Origin::Foreign,
            ..Self::new(device, kind, address, size)
        })
    }

    fn is_listed(&self) -> bool {
        self.capacity > 0 && self.origin != Origin::Foreign
    }

    fn enter(self) -> Arc<Self> {
        let block = Arc::new(self);
        if block.is_listed() {
            let _whole = fork::postpone();
            TABLE.write().insert(block.address, Arc::clone(&block));
            census::note_change();
        }
        block
    }

    /// Takes the block out of the table.
    pub(super) fn forget(&self) {
        if self.is_listed() {
            let _whole = fork::postpone();
            TABLE.write().remove(&self.address);
            census::note_change();
        }
    }

    /// Hands the first `size` bytes of a block that has no owner to one.
    #[inline]
    pub(super) fn give_to(&self, owner: Owner, size: usize) {
        self.size.store(size, Ordering::Relaxed);
        self.owner.store(owner as u8, Ordering::Release);
        // If checking has not started by now, its first census is a whole compile away.
        std::sync::atomic::compiler_fence(Ordering::SeqCst);
        census::note_change();
    }

    /// Takes the block from its [`Owner::Tracked`].
    #[inline]
    pub(super) fn disown(&self) {
        self.owner.store(Owner::Nobody as u8, Ordering::Release);
        census::note_change();
    }

    /// Takes the block from its [`Owner::Raw`], and says whether it had one.
    pub(super) fn disown_raw(&self) -> bool {
        let (raw, nobody) = (Owner::Raw as u8, Owner::Nobody as u8);
        let taken = self.owner.compare_exchange(raw, nobody, Ordering::AcqRel, Ordering::Acquire);
        census::note_change();
        taken.is_ok()
    }

    fn belongs_to(&self, owner: Owner) -> bool {
        self.owner.load(Ordering::Acquire) == owner as u8
    }

    /// The size that its raw owner asked for, or zero if it has no such owner.
    fn raw_size(&self) -> usize {
        if self.belongs_to(Owner::Raw) { self.size.load(Ordering::Relaxed) } else { 0 }
    }

    pub(super) fn span(&self) -> Span {
        let freed = self.belongs_to(Owner::Nobody);
        let size = self.size.load(Ordering::Relaxed);
        Span { address: self.address, size, writable: self.writable, freed }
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

    /// What `pick` makes of each block in the table, in order of address.
    pub(super) fn select<R>(pick: impl Fn(&Self) -> Option<R>) -> Vec<R> {
        TABLE.read().values().filter_map(|block| pick(block)).collect()
    }

    /// The addresses of all raw allocations.
    pub(super) fn raw_addresses() -> Vec<Address> {
        Self::select(|block| {
            (!block.is_variable() && block.raw_size() > 0).then_some(block.address)
        })
    }

    pub(super) fn is_variable(&self) -> bool {
        self.origin == Origin::Variable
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
            kind: if block.is_variable() { RegionKind::Variable } else { RegionKind::Allocation },
            base: block.address,
            size: block.raw_size(),
            start: block.start(),
        });
        region.map_or(Ok(()), |region| region.device.expect_present())?;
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

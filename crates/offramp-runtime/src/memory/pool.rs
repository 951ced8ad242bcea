//! The caching allocator. A freed block waits here with the work that may still use it, and is
//! reused behind that work. The cache is bounded, and emptied when the device runs out.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use offramp_core::sync::Mutex;
use offramp_core::{Capabilities, DeviceInfo, Error, ErrorKind, MemoryKind, Result};

use super::quarantine::Quarantine;
use super::{Block, census};
use crate::Device;
use crate::timeline::{Point, Timeline};

/// Sizes are rounded up to a multiple of an eighth of their power of two, within these bounds.
const SMALLEST_STEP: usize = 256;
const LARGEST_STEP: usize = 2 << 20;
const STEPS_PER_DOUBLING: usize = 8;

/// The share of a device's own memory that its cache may hold.
const DEVICE_SHARE: u64 = 4;
/// The share of the system's memory. It is smaller, because the system swaps or kills under
/// pressure and does not tell.
const HOST_SHARE: u64 = 16;
const PINNED_LIMIT: usize = 2 << 30;

struct Cached {
    block: Arc<Block>,
    /// Orders all the pool's blocks by the time of their return.
    stamp: u64,
}

#[derive(Default)]
struct Shelves {
    /// By capacity; the most recently returned block is at the back.
    blocks: BTreeMap<usize, VecDeque<Cached>>,
    bytes: usize,
    clock: u64,
}

impl Shelves {
    #[inline]
    fn pop(
        &mut self,
        capacity: usize,
        pick: impl FnOnce(&mut VecDeque<Cached>) -> Option<Cached>,
    ) -> Option<Cached> {
        let cached = pick(self.blocks.get_mut(&capacity)?)?;
        self.bytes -= capacity;
        Some(cached)
    }

    fn pop_oldest(&mut self) -> Option<Cached> {
        self.blocks.retain(|_, shelf| !shelf.is_empty());
        let (&capacity, _) = self.blocks.iter().min_by_key(|(_, shelf)| shelf[0].stamp)?;
        self.pop(capacity, VecDeque::pop_front)
    }

    /// Returns a block that was taken from the front and is still in use.
    fn put_back(&mut self, cached: Cached) {
        self.bytes += cached.block.capacity;
        self.blocks.entry(cached.block.capacity).or_default().push_front(cached);
    }
}

/// Whether work on `timeline`, or any work if there is none, comes after `point` without a wait.
fn is_in_order(point: &Point, timeline: Option<&Timeline>) -> bool {
    timeline.is_some_and(|timeline| point.is_on(timeline)) || point.is_known_past()
}

/// The cache for one kind of memory. No driver call is made under its lock.
struct Pool {
    shelves: Mutex<Shelves>,
    limit: usize,
}

impl Pool {
    /// The block that was returned last, if it can be used as things stand.
    #[inline]
    fn take_newest(&self, capacity: usize, timeline: Option<&Timeline>) -> Option<Cached> {
        let is_usable = |cached: &mut Cached| {
            cached.block.ledger.is_ready(|point| is_in_order(point, timeline))
        };
        self.shelves.lock().pop(capacity, |shelf| shelf.pop_back_if(is_usable))
    }

    /// The block that was returned first, if the driver says that its work is over.
    fn take_oldest(&self, capacity: usize, timeline: Option<&Timeline>) -> Option<Cached> {
        let mut shelves = self.shelves.lock();
        // Past the limit, waiting keeps a caller that runs ahead from taking all memory.
        let is_over =
            if shelves.bytes > self.limit { Point::wait_for_device } else { Point::has_passed };
        let oldest = shelves.pop(capacity, VecDeque::pop_front)?;
        drop(shelves);
        if oldest
            .block
            .ledger
            .pending()
            .iter()
            .all(|point| is_in_order(point, timeline) || is_over(point))
        {
            oldest.block.ledger.keep_only(timeline);
            return Some(oldest);
        }
        self.shelves.lock().put_back(oldest);
        None
    }

    #[inline]
    fn put(&self, block: Arc<Block>) {
        let mut shelves = self.shelves.lock();
        shelves.clock += 1;
        shelves.bytes += block.capacity;
        let stamp = shelves.clock;
        let shelf = match shelves.blocks.get_mut(&block.capacity) {
            Some(shelf) => shelf,
            None => shelves.blocks.entry(block.capacity).or_default(),
        };
        shelf.push_back(Cached { block, stamp });
        if shelves.bytes > self.limit {
            drop(shelves);
            self.shrink(self.limit, Point::has_passed);
        }
    }

    /// Gives blocks back to the driver, oldest first, until at most `keep` bytes of those that
    /// are `is_over` remain. Returns the bytes given back.
    fn shrink(&self, keep: usize, is_over: fn(&Point) -> bool) -> usize {
        let (mut released, mut in_use) = (0, Vec::new());
        let next = || {
            let mut shelves = self.shelves.lock();
            if shelves.bytes > keep { shelves.pop_oldest() } else { None }
        };
        while let Some(cached) = next() {
            if cached.block.ledger.pending().iter().all(is_over) {
                released += cached.block.capacity;
                // SAFETY: the block has no owner, and the work that used it is over.
                unsafe { cached.block.release() };
            } else {
                in_use.push(cached);
            }
        }
        let mut shelves = self.shelves.lock();
        in_use.into_iter().rev().for_each(|cached| shelves.put_back(cached));
        released
    }
}

/// A device's caches.
pub(crate) struct Pools {
    device: Pool,
    pinned: Pool,
    managed: Pool,
    quarantine: Mutex<Quarantine>,
    max_allocation: u64,
}

impl Pools {
    pub(crate) fn new(info: &DeviceInfo, capabilities: Capabilities) -> Self {
        let share = if capabilities.contains(Capabilities::HOST_MEMORY) {
            HOST_SHARE
        } else {
            DEVICE_SHARE
        };
        let limit = (info.global_memory / share) as usize;
        let pool = |limit| Pool { shelves: Mutex::default(), limit };
        Self {
            device: pool(limit),
            pinned: pool(limit.min(PINNED_LIMIT)),
            managed: pool(limit),
            quarantine: Mutex::default(),
            max_allocation: info.max_allocation,
        }
    }

    fn of(&self, kind: MemoryKind) -> &Pool {
        match kind {
            MemoryKind::Device => &self.device,
            MemoryKind::Pinned => &self.pinned,
            MemoryKind::Managed => &self.managed,
        }
    }

    fn all(&self) -> [&Pool; 3] {
        [&self.device, &self.pinned, &self.managed]
    }
}

impl Device {
    /// Waits for the device work that uses cached blocks, and gives those back to the driver, with
    /// its spare events and queues. Returns how many bytes that was.
    pub fn trim(self) -> usize {
        let released = self.pools().quarantine.lock().release_all();
        released.into_iter().for_each(|block| self.cache_block(block));
        let bytes =
            self.pools().all().iter().map(|pool| pool.shrink(0, Point::wait_for_device)).sum();
        self.spare_events().release(self);
        self.spare_lanes().release(self);
        bytes
    }

    /// The bytes that are freed, but kept for reuse.
    pub fn cached_bytes(self) -> usize {
        let shelved: usize = self.pools().all().iter().map(|pool| pool.shelves.lock().bytes).sum();
        shelved + self.pools().quarantine.lock().bytes()
    }

    /// A block of at least `size` bytes that no work uses, other than work on `timeline`.
    #[inline]
    pub(crate) fn take_block(
        self,
        kind: MemoryKind,
        size: usize,
        timeline: Option<&Timeline>,
    ) -> Result<Arc<Block>> {
        self.expect_present()?;
        if size as u64 <= self.pools().max_allocation
            && let Some(cached) = self.pools().of(kind).take_newest(capacity_for(size), timeline)
        {
            return Ok(cached.block);
        }
        self.find_block(kind, size, timeline)
    }

    /// Keeps `block` for reuse behind the work in its ledger.
    #[inline]
    pub(crate) fn cache_block(self, block: Arc<Block>) {
        self.pools().of(block.kind).put(block);
    }

    /// Takes back a block whose address a caller has seen.
    #[inline]
    pub(super) fn free_block(self, block: Arc<Block>) {
        if census::is_checking() { self.quarantine(block) } else { self.cache_block(block) }
    }

    #[cold]
    fn quarantine(self, block: Arc<Block>) {
        let released = self.pools().quarantine.lock().admit(block);
        released.into_iter().for_each(|block| self.cache_block(block));
    }

    #[cold]
    fn find_block(
        self,
        kind: MemoryKind,
        size: usize,
        timeline: Option<&Timeline>,
    ) -> Result<Arc<Block>> {
        let most = self.pools().max_allocation;
        if size as u64 > most {
            return Err(Error::OutOfMemory(format!(
                "cannot allocate {size} bytes on {self}, whose largest allocation is {most} bytes"
            )));
        }
        if kind == MemoryKind::Managed
            && !self.capabilities().contains(Capabilities::MANAGED_MEMORY)
        {
            return Err(Error::Unsupported(format!("{self} has no managed memory")));
        }
        let capacity = capacity_for(size);
        match self.pools().of(kind).take_oldest(capacity, timeline) {
            Some(cached) => Ok(cached.block),
            None => self.with_room(|| Block::allocate(self, kind, capacity)),
        }
    }

    /// Runs `attempt`, and once more with the cache given back if it runs out of memory.
    /// It must not be called under a timeline's lock.
    pub(crate) fn with_room<T>(self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                let released = self.trim();
                tracing::debug!(device = %self, released, "out of memory; trimmed the cache");
                attempt()
            }
            other => other,
        }
    }
}

fn capacity_for(size: usize) -> usize {
    let size = size.max(1);
    let step = ((1 << size.ilog2()) / STEPS_PER_DOUBLING).clamp(SMALLEST_STEP, LARGEST_STEP);
    (size + step - 1) & !(step - 1)
}

#[cfg(test)]
mod tests {
    use super::{LARGEST_STEP, SMALLEST_STEP, capacity_for};

    #[test]
    fn rounding_wastes_little_and_is_stable() {
        let near_powers = (0..40).flat_map(|n| [(1 << n) - 1, 1 << n, (1 << n) + 1, 3 << n]);
        for size in near_powers {
            let capacity = capacity_for(size);
            assert!(capacity >= size.max(1));
            assert!(capacity - size <= (size / 8).clamp(SMALLEST_STEP, LARGEST_STEP), "{size}");
            assert_eq!(capacity_for(capacity), capacity);
        }
    }
}

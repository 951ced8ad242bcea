//! Generational handles: numbers that C callers hold, checked without touching freed memory.
//!
//! A handle packs its kind, a slot's index and that slot's generation. Slots never move and are
//! never freed, and a slot whose generations are used up is retired, so a stale handle is caught
//! however many objects come after it. A lookup locks only its own slot.

use std::fmt;
use std::marker::PhantomData;
use std::sync::OnceLock;

use crate::sync::atomic::{AtomicU32, Ordering};
use crate::sync::{Mutex, RwLock};
use crate::{Error, Result, fork};

const INDEX_BITS: u32 = 24;
const GENERATION_BITS: u32 = 32;
const TAG_SHIFT: u32 = INDEX_BITS + GENERATION_BITS;
const MAX_SLOTS: u32 = 1 << INDEX_BITS;
/// The generation of a slot that is never used again.
const RETIRED: u32 = u32::MAX;
/// Chunk `n` holds `FIRST_CHUNK << n` slots.
const FIRST_CHUNK: u32 = 32;
const CHUNKS: usize = (INDEX_BITS - FIRST_CHUNK.ilog2() + 1) as usize;

/// A type of object that handles stand for.
pub trait HandleKind {
    /// Tells this kind's handles from those of the API's other kinds. Never zero, which is what
    /// the top byte of an ordinary pointer holds.
    const TAG: u8;
    /// What the object is called in messages.
    const NAME: &'static str;
}

/// Why a handle was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HandleProblem {
    /// It is null.
    #[error("it is null")]
    Null,
    /// It stands for an object of another kind.
    #[error("it is a handle of another kind")]
    WrongKind,
    /// Its object is gone.
    #[error("its object has been destroyed")]
    Destroyed,
    /// No call ever returned it.
    #[error("it was never issued")]
    Unknown,
}

/// A pointer-sized name for a `T` in a [`HandleTable`]. Any bit pattern is safe to look up.
#[repr(transparent)]
pub struct Handle<T>(u64, PhantomData<fn() -> T>);

impl<T> Handle<T> {
    /// The handle that stands for nothing.
    pub const NULL: Self = Self::from_bits(0);

    /// Takes a caller's word for a handle; the table checks it.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits, PhantomData)
    }

    /// The number that a C caller sees.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// Whether this is [`Handle::NULL`].
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    fn index(self) -> u32 {
        self.0 as u32 % MAX_SLOTS
    }

    fn generation(self) -> u32 {
        (self.0 >> INDEX_BITS) as u32
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Handle<T> {}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}

struct Slot<T> {
    /// How many objects this slot has held before its present or next one.
    generation: u32,
    value: Option<T>,
}

/// A retired slot, which is what a forked child makes of one that another thread was changing.
impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self { generation: RETIRED, value: None }
    }
}

type Chunk<T> = Box<[RwLock<Slot<T>>]>;

/// The live objects of one kind. `T` is cheap to clone, such as a wrapper around an `Arc`.
pub struct HandleTable<T> {
    chunks: [OnceLock<Chunk<T>>; CHUNKS],
    reusable: Mutex<Vec<u32>>,
    /// The first slot that has never been used.
    fresh: AtomicU32,
}

impl<T: HandleKind> Default for HandleTable<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: HandleKind> HandleTable<T> {
    /// An empty table, which allocates nothing until it is used.
    pub const fn new() -> Self {
        const { assert!(T::TAG != 0, "tag zero would pass pointers off as handles") };
        Self {
            chunks: [const { OnceLock::new() }; CHUNKS],
            reusable: Mutex::new(Vec::new()),
            fresh: AtomicU32::new(0),
        }
    }

    /// Stores `value` under a handle that has never been issued before.
    ///
    /// # Errors
    /// [`Error::OutOfResources`] with 2^24 objects of this kind alive.
    pub fn insert(&self, value: T) -> Result<Handle<T>> {
        let index = self.vacant_index()?;
        let (chunk, offset) = locate(index);
        let slots = fork::get_or_init(&self.chunks[chunk], || {
            let vacant = |_| RwLock::new(Slot { generation: 0, value: None });
            (0..FIRST_CHUNK << chunk).map(vacant).collect()
        })?;
        let mut slot = slots[offset].write();
        if slot.generation == RETIRED {
            drop(slot);
            return self.insert(value);
        }
        slot.value = Some(value);
        let (tag, generation) = (u64::from(T::TAG), u64::from(slot.generation));
        Ok(Handle::from_bits(tag << TAG_SHIFT | generation << INDEX_BITS | u64::from(index)))
    }

    /// A clone of the object that `handle` stands for.
    ///
    /// # Errors
    /// [`Error::InvalidHandle`], here and in every method that takes a handle.
    #[inline]
    pub fn get(&self, handle: Handle<T>) -> Result<T>
    where
        T: Clone,
    {
        self.with(handle, T::clone)
    }

    /// Calls `read` on the object, which cannot be removed meanwhile. `read` must not block, nor
    /// use the same handle again.
    #[inline]
    pub fn with<R>(&self, handle: Handle<T>, read: impl FnOnce(&T) -> R) -> Result<R> {
        let slot = self.slot(handle)?.read();
        match &slot.value {
            Some(value) if slot.generation == handle.generation() => Ok(read(value)),
            _ => Err(mismatch(&slot, handle)),
        }
    }

    /// Takes the object out. `handle` is stale from now on.
    pub fn remove(&self, handle: Handle<T>) -> Result<T> {
        let mut slot = self.slot(handle)?.write();
        if slot.generation != handle.generation() {
            return Err(mismatch(&slot, handle));
        }
        self.vacate(&mut slot, handle.index()).ok_or_else(|| mismatch(&slot, handle))
    }

    /// Takes every object out. All handles issued so far are stale from now on.
    pub fn drain(&self) -> Vec<T> {
        let used = self.fresh.load(Ordering::Relaxed);
        let take = |index| self.vacate(&mut self.slot_at(index)?.write(), index);
        (0..used).filter_map(take).collect()
    }

    fn vacant_index(&self) -> Result<u32> {
        if let Some(index) = self.reusable.lock().pop() {
            return Ok(index);
        }
        let next = |fresh| (fresh < MAX_SLOTS).then_some(fresh + 1);
        self.fresh.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).map_err(|_| {
            let name = T::NAME;
            Error::OutOfResources(format!(
                "{MAX_SLOTS} {name} handles are in use, which is the limit; destroy some"
            ))
        })
    }

    fn vacate(&self, slot: &mut Slot<T>, index: u32) -> Option<T> {
        let value = slot.value.take()?;
        slot.generation += 1;
        if slot.generation != RETIRED {
            self.reusable.lock().push(index);
        }
        Some(value)
    }

    #[inline]
    fn slot(&self, handle: Handle<T>) -> Result<&RwLock<Slot<T>>> {
        let problem = match (handle.0 >> TAG_SHIFT) as u8 {
            tag if tag == T::TAG => match self.slot_at(handle.index()) {
                Some(slot) => return Ok(slot),
                None => HandleProblem::Unknown,
            },
            0 if handle.is_null() => HandleProblem::Null,
            0 => HandleProblem::Unknown,
            _ => HandleProblem::WrongKind,
        };
        Err(Error::InvalidHandle { expected: T::NAME, problem })
    }

    #[inline]
    fn slot_at(&self, index: u32) -> Option<&RwLock<Slot<T>>> {
        let (chunk, offset) = locate(index);
        self.chunks[chunk].get().map(|slots| &slots[offset])
    }
}

/// The chunk that holds slot `index`, and the slot's place in it.
#[inline]
fn locate(index: u32) -> (usize, usize) {
    let chunk = (index / FIRST_CHUNK + 1).ilog2();
    let first = FIRST_CHUNK * ((1 << chunk) - 1);
    (chunk as usize, (index - first) as usize)
}

#[cold]
fn mismatch<T: HandleKind>(slot: &Slot<T>, handle: Handle<T>) -> Error {
    let problem = if handle.generation() < slot.generation {
        HandleProblem::Destroyed
    } else {
        HandleProblem::Unknown
    };
    Error::InvalidHandle { expected: T::NAME, problem }
}

#[cfg(test)]
mod tests;

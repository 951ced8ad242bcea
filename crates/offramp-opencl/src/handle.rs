//! Handles: addresses of slots that start with the dispatch table, as the ICD loader demands.
//!
//! The loader reads a slot before we are called, so slots are never freed. A handle is checked by
//! its address alone, and locks only its own slot. It names its object for as long as the caller
//! holds a reference or another object does, as a kernel holds its program. Then the slot waits in
//! a quarantine, so that a stale handle is caught until [`QUARANTINE`] more of its kind have gone.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::{Arc, OnceLock, Weak};

use offramp_core::fork;
use offramp_core::sync::{Mutex, RwLock};
use opencl_sys::{cl_int, cl_uint};

use crate::error::{Error, Result, error};
use crate::ffi::{DISPATCH, Dispatch};

/// Any of OpenCL's handle types.
pub(crate) type Raw = *mut c_void;

const QUARANTINE: usize = 1024;
/// Chunk `n` holds `FIRST_CHUNK << n` slots.
const FIRST_CHUNK: usize = 16;
const CHUNKS: usize = 24;

/// A type that handles stand for. Implement it with [`object!`].
pub(crate) trait Object: Send + Sync + Sized + 'static {
    /// What it is called in messages.
    const NAME: &'static str;
    /// The code for a bad handle of this kind.
    const INVALID: cl_int;

    fn table() -> &'static Table<Self>;

    fn slot(&self) -> &Name<Self>;

    /// The handle, without a new reference.
    fn handle(&self) -> Raw {
        std::ptr::from_ref(self.slot().0).cast_mut().cast()
    }

    /// The references that the caller holds.
    fn references(&self) -> cl_uint {
        self.slot().0.entry.read().references
    }

    /// Gives the caller one more reference.
    fn retain(self: &Arc<Self>) -> Raw {
        let mut entry = self.slot().0.entry.write();
        entry.references = entry.references.saturating_add(1);
        entry.kept.get_or_insert_with(|| Arc::clone(self));
        self.handle()
    }

    /// Takes one of the caller's references back.
    fn release(self: Arc<Self>) -> Result {
        let mut entry = self.slot().0.entry.write();
        entry.references = entry.references.checked_sub(1).ok_or_else(invalid::<Self>)?;
        if entry.references == 0 {
            // `self` outlives the lock, so this does not run the object's destructor under it.
            entry.kept = None;
        }
        Ok(())
    }
}

/// Implements [`Object`] for a struct with a `name` field.
macro_rules! object {
    ($type:ty, $name:literal, $invalid:ident) => {
        impl $crate::handle::Object for $type {
            const NAME: &'static str = $name;
            const INVALID: opencl_sys::cl_int = opencl_sys::$invalid;

            fn table() -> &'static $crate::handle::Table<Self> {
                static TABLE: $crate::handle::Table<$type> = $crate::handle::Table::new();
                &TABLE
            }

            fn slot(&self) -> &$crate::handle::Name<Self> {
                &self.name
            }
        }
    };
}
pub(crate) use object;

#[repr(C)]
struct Slot<T> {
    dispatch: &'static Dispatch,
    entry: RwLock<Entry<T>>,
}

struct Entry<T> {
    object: Weak<T>,
    references: cl_uint,
    /// Set while the caller holds a reference.
    kept: Option<Arc<T>>,
}

impl<T> Default for Entry<T> {
    fn default() -> Self {
        Self { object: Weak::new(), references: 0, kept: None }
    }
}

/// An object's hold on its slot.
pub(crate) struct Name<T: Object>(&'static Slot<T>);

impl<T: Object> Drop for Name<T> {
    fn drop(&mut self) {
        self.0.entry.write().object = Weak::new();
        T::table().vacancies.lock().retired.push_back(self.0);
    }
}

struct Vacancies<T: 'static> {
    /// What is left of the newest chunk.
    fresh: &'static [Slot<T>],
    retired: VecDeque<&'static Slot<T>>,
}

impl<T> Default for Vacancies<T> {
    fn default() -> Self {
        Self { fresh: &[], retired: VecDeque::new() }
    }
}

/// The slots of one kind of object.
pub(crate) struct Table<T: 'static> {
    chunks: [OnceLock<Box<[Slot<T>]>>; CHUNKS],
    vacancies: Mutex<Vacancies<T>>,
}

impl<T: Object> Table<T> {
    pub(crate) const fn new() -> Self {
        Self {
            chunks: [const { OnceLock::new() }; CHUNKS],
            vacancies: Mutex::new(Vacancies { fresh: &[], retired: VecDeque::new() }),
        }
    }

    fn vacant_slot(&'static self) -> Result<&'static Slot<T>> {
        let mut vacancies = self.vacancies.lock();
        if vacancies.retired.len() > QUARANTINE
            && let Some(oldest) = vacancies.retired.pop_front()
        {
            return Ok(oldest);
        }
        if vacancies.fresh.is_empty() {
            let index = self.chunks.iter().position(|chunk| chunk.get().is_none());
            let index =
                index.ok_or_else(|| error!(CL_OUT_OF_HOST_MEMORY, "too many {}s", T::NAME))?;
            let vacant = |_| Slot { dispatch: &DISPATCH, entry: RwLock::default() };
            vacancies.fresh = fork::get_or_init(&self.chunks[index], || {
                (0..FIRST_CHUNK << index).map(vacant).collect()
            })?;
        }
        let (first, rest) = vacancies.fresh.split_at(1);
        vacancies.fresh = rest;
        Ok(&first[0])
    }

    #[inline]
    fn slot_at(&self, address: usize) -> Option<&Slot<T>> {
        self.chunks.iter().map_while(OnceLock::get).find_map(|chunk| {
            let offset = address.wrapping_sub(chunk.as_ptr().addr());
            let size = size_of::<Slot<T>>();
            chunk.get(offset / size).filter(|_| offset.is_multiple_of(size))
        })
    }
}

/// Makes an object to which the caller has no reference yet.
pub(crate) fn create<T: Object>(make: impl FnOnce(Name<T>) -> T) -> Result<Arc<T>> {
    let slot = T::table().vacant_slot()?;
    let object = Arc::new(make(Name(slot)));
    slot.entry.write().object = Arc::downgrade(&object);
    Ok(object)
}

/// The live object that `handle` names. Any bit pattern is safe to look up.
#[inline]
pub(crate) fn find<T: Object>(handle: Raw) -> Result<Arc<T>> {
    let slot = T::table().slot_at(handle.addr());
    slot.and_then(|slot| slot.entry.read().object.upgrade()).ok_or_else(invalid::<T>)
}

#[cold]
fn invalid<T: Object>() -> Error {
    Error::new(T::INVALID, format_args!("the {} is null, released or not offramp's", T::NAME))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::{Name, Object, QUARANTINE, create, find};

    struct Thing {
        name: Name<Self>,
    }
    object!(Thing, "thing", CL_INVALID_VALUE);

    #[test]
    fn a_slot_is_reused_only_after_the_quarantine() {
        let cycle = |_| {
            let handle = create(|name| Thing { name }).unwrap().retain();
            assert!(find::<Thing>(handle.wrapping_byte_add(8)).is_err());
            find::<Thing>(handle).unwrap().release().unwrap();
            assert!(find::<Thing>(handle).is_err());
            handle
        };
        let handles: Vec<_> = (0..3 * QUARANTINE).map(cycle).collect();
        assert_eq!(handles[..=QUARANTINE].iter().collect::<HashSet<_>>().len(), QUARANTINE + 1);
        assert_eq!(handles.iter().collect::<HashSet<_>>().len(), QUARANTINE + 1);
    }
}

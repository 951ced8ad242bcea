//! The memory behind a buffer and its sub-buffers: a copy at each site that has used it.
//!
//! With one device there is one copy and nothing to track. Otherwise the storage knows which copies
//! are current, and a command that needs another first moves the whole buffer there. That move
//! waits for every earlier use, so commands on disjoint sub-buffers of two devices stay correct.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use offramp_core::sync::{Mutex, MutexGuard};
use offramp_runtime::{self as rt, Blocking, ErrorKind, Location, MemoryKind, Pitched, Region};
use opencl_sys as cl;
use smallvec::SmallVec;

use super::{Context, Queue, Span};
use crate::error::{Error, Result, error};

/// What a command does to a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Nothing of the old contents is wanted.
    Replace,
}

pub(super) struct Storage {
    pub(super) context: Arc<Context>,
    pub(super) size: usize,
    /// By site.
    copies: SmallVec<[OnceLock<Location>; 2]>,
    /// The caller's memory, which serves as one or all of the copies.
    pub(super) given: Option<Location>,
    tracking: Option<Box<Mutex<Tracking>>>,
    /// The commands so far that write it, if they are counted.
    writes: Option<AtomicU64>,
}

#[derive(Default)]
struct Tracking {
    /// The sites whose copies are current, each with the command that brought it there.
    current: Vec<(usize, Option<rt::Event>)>,
    /// The last use on each queue, by the queue's id.
    uses: Vec<(u64, rt::Event)>,
}

impl Tracking {
    fn is_current(&self, site: usize) -> bool {
        self.current.iter().any(|(known, _)| *known == site)
    }
}

impl Storage {
    /// `given` is memory of the caller's that holds the contents. If it `is_shared`, every device
    /// uses it in place.
    pub(super) fn new(
        context: Arc<Context>,
        size: usize,
        given: Option<Location>,
        is_shared: bool,
    ) -> Self {
        let (devices, host) = (context.devices.len(), context.host_site());
        let copy = |site| {
            given.filter(|_| is_shared || site == host).map_or_else(OnceLock::new, OnceLock::from)
        };
        let moves = !is_shared && (devices > 1 || (given.is_some() && host == devices));
        let tracking = moves.then(|| {
            let current = given.map(|_| (host, None)).into_iter().collect();
            Box::new(Mutex::new(Tracking { current, uses: Vec::new() }))
        });
        Self {
            copies: (0..=devices).map(copy).collect(),
            context,
            size,
            given,
            tracking,
            writes: None,
        }
    }

    /// Gives it a [`revision`](Self::revision), for a texture that keeps a copy of its own.
    pub(super) fn count_writes(&mut self) {
        self.writes = Some(AtomicU64::new(0));
    }

    /// A number that changes whenever a command that writes it is issued.
    pub(super) fn revision(&self) -> Option<u64> {
        self.writes.as_ref().map(|writes| writes.load(Ordering::Acquire))
    }

    /// Copies the first contents to `to` on the first device.
    ///
    /// # Safety
    /// `from` is valid for the extent of `to`, which lies in the storage. No command has used that.
    pub(super) unsafe fn load(&self, from: Pitched, to: Span) -> Result {
        let (loader, dst) = (self.context.loader()?, to.at(self.at(0)?.add(to.start)));
        // SAFETY: the copy holds `to` and is unused, and the call blocks while `from` is read.
        unsafe { loader.copy_rect(dst, from, to.extent, &[], Blocking::Yes) }?;
        if let Some(tracking) = &self.tracking {
            tracking.lock().current = vec![(0, None)];
        }
        Ok(())
    }

    /// Where maps point. On a GPU this mirrors only the mapped ranges.
    pub(super) fn host_view(&self) -> Result<Location> {
        self.at(self.context.host_site())
    }

    /// Whether it must learn of each use, so that a recording cannot stand in for its commands.
    pub(super) fn is_watched(&self) -> bool {
        self.tracking.is_some() || self.writes.is_some()
    }

    /// Whether nothing has ever given it contents.
    pub(super) fn is_untouched(&self) -> bool {
        self.given.is_none()
            && self.copies[..self.context.devices.len()].iter().all(|copy| copy.get().is_none())
    }

    /// The copy at `site`, which need not be current.
    #[inline]
    pub(super) fn at(&self, site: usize) -> Result<Location> {
        self.copies[site].get().map_or_else(|| self.allocate(site), |copy| Ok(*copy))
    }

    fn allocate(&self, site: usize) -> Result<Location> {
        let address = match self.context.devices.get(site) {
            Some(device) => device.inner.allocate_raw(MemoryKind::Device, self.size),
            None => self.context.devices[0].inner.allocate_raw(MemoryKind::Pinned, self.size),
        };
        let address = address.map_err(|cause| match cause.kind() {
            ErrorKind::OutOfMemory => Error::new(cl::CL_MEM_OBJECT_ALLOCATION_FAILURE, cause),
            _ => cause.into(),
        })?;
        let region = Region::find(address)?;
        let region = region.ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "an allocation is lost"))?;
        let new = region.at(address, self.size)?;
        let copy = *self.copies[site].get_or_init(|| new);
        if copy.address() != address {
            rt::free_raw(address)?;
        }
        Ok(copy)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let given = self.given.map(Location::address);
        let addresses = self.copies.iter().filter_map(OnceLock::get).map(|copy| copy.address());
        for address in addresses.filter(|&address| Some(address) != given) {
            // Only the storage frees these, so each is live. Work in flight delays their reuse.
            let _ = rt::free_raw(address);
        }
    }
}

/// The buffers of one command, while it is being issued.
pub(super) struct Claims<'a> {
    queue: &'a Queue,
    movable: Vec<&'a Mutex<Tracking>>,
    placement: Option<MutexGuard<'a, ()>>,
}

impl<'a> Claims<'a> {
    #[inline]
    pub(super) fn new(queue: &'a Queue) -> Self {
        Self { queue, movable: Vec::new(), placement: None }
    }

    pub(super) fn context(&self) -> &'a Arc<Context> {
        &self.queue.context
    }

    /// The copy on the queue's device, which is current for the queue's next command.
    #[inline]
    pub(super) fn local(&mut self, storage: &'a Storage, access: Access) -> Result<Location> {
        let own = self.queue.site;
        self.at(storage, access, |_| own)
    }

    /// The copy that the host addresses, which is current for the queue's next command. Only a
    /// movable storage has one to offer if the queue is a GPU's.
    pub(super) fn on_host(&mut self, storage: &'a Storage, access: Access) -> Result<Location> {
        self.at(storage, access, |_| storage.context.host_site())
    }

    /// A current copy, wherever it is, for a transfer that is not worth moving the buffer for.
    pub(super) fn anywhere(&mut self, storage: &'a Storage, access: Access) -> Result<Location> {
        let own = self.queue.site;
        self.at(storage, access, |tracking| match tracking.current.first() {
            Some((other, _)) if !tracking.is_current(own) => *other,
            _ => own,
        })
    }

    #[inline]
    fn at(
        &mut self,
        storage: &'a Storage,
        access: Access,
        choose: impl FnOnce(&Tracking) -> usize,
    ) -> Result<Location> {
        if let Some(writes) = storage.writes.as_ref().filter(|_| access != Access::Read) {
            writes.fetch_add(1, Ordering::AcqRel);
        }
        let Some(tracking) = &storage.tracking else { return storage.at(self.queue.site) };
        self.placement.get_or_insert_with(|| self.queue.context.placement.lock());
        self.movable.push(tracking);
        let mut tracking = tracking.lock();
        let site = choose(&tracking);
        self.bring(storage, &mut tracking, site, access)
    }

    fn bring(
        &self,
        storage: &Storage,
        tracking: &mut Tracking,
        site: usize,
        access: Access,
    ) -> Result<Location> {
        let (lane, copy) = (&self.queue.lane, storage.at(site)?);
        match tracking.current.iter().find(|(known, _)| *known == site) {
            Some((_, arrival)) => arrival.iter().try_for_each(|event| lane.wait_for(event))?,
            None => {
                tracking.uses.iter().try_for_each(|(_, event)| lane.wait_for(event))?;
                if let Some(&(from, _)) =
                    tracking.current.first().filter(|_| access != Access::Replace)
                {
                    // SAFETY: both copies have this size and outlive the work on every queue, and
                    // the copy is ordered behind all uses so far.
                    unsafe { lane.copy(copy, storage.at(from)?, storage.size, &[], Blocking::No) }?;
                }
                let arrival = lane.position()?;
                tracking.uses = vec![(self.queue.id, arrival.clone())];
                tracking.current.push((site, Some(arrival)));
            }
        }
        if access != Access::Read {
            tracking.current.retain(|(known, _)| *known == site);
        }
        Ok(copy)
    }

    /// Runs `issue`, which puts the command on the queue, and notes it as a use of the buffers.
    #[inline]
    pub(super) fn issue(
        self,
        blocking: Blocking,
        issue: impl FnOnce(Blocking) -> rt::Result<()>,
    ) -> Result {
        let Some(placement) = self.placement else { return Ok(issue(blocking)?) };
        issue(Blocking::No)?;
        let (id, position) = (self.queue.id, self.queue.lane.position()?);
        for tracking in self.movable {
            let uses = &mut tracking.lock().uses;
            uses.retain(|(queue, event)| *queue != id && event.is_complete() != Ok(true));
            uses.push((id, position.clone()));
        }
        drop(placement);
        if blocking == Blocking::Yes {
            position.wait(None)?;
        }
        Ok(())
    }
}

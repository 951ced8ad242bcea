//! Who is using an allocation, and so what a new use must wait for.

use std::sync::Arc;

use offramp_core::sync::atomic::{AtomicBool, Ordering};
use offramp_core::sync::{Mutex, MutexGuard};
use offramp_core::{Error, Result};
use smallvec::SmallVec;

use super::Memory;
use crate::Event;
use crate::timeline::{Point, Points, Timeline};

/// A command with more allocations than this allocates to lock them.
pub(crate) const INLINE_USES: usize = 16;

/// What a command does to an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Only reads it.
    Read,
    /// May read and write any of it.
    Write,
    /// Writes every byte and reads none, so new memory need not be zeroed first.
    Overwrite,
}

/// One allocation that a command touches.
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    /// The allocation.
    pub memory: &'a Memory,
    /// What the command does to it.
    pub access: Access,
}

#[derive(Default)]
pub(super) struct Usage {
    write: Option<Point>,
    /// The last read on each queue since `write`.
    reads: SmallVec<[Point; 1]>,
    host_readers: usize,
    host_writer: bool,
    revoked: bool,
    /// How many uses have been allowed to write.
    writes: u64,
}

/// A block's [`Usage`]. It stays with the block from one owner to the next, which is what orders a
/// new owner's first use (always a write) behind the last owner's work.
#[derive(Default)]
pub(crate) struct Ledger {
    usage: Mutex<Usage>,
    /// If not, `usage` is empty, and the allocator need not look at it.
    written: AtomicBool,
}

impl Ledger {
    pub(super) fn lock(&self) -> MutexGuard<'_, Usage> {
        self.written.store(true, Ordering::Relaxed);
        self.usage.lock()
    }

    /// Notes work that may use the block in ways that nobody has declared.
    pub(crate) fn add_unknown_uses(&self, points: Points) {
        if !points.is_empty() {
            let mut usage = self.lock();
            usage.reads.retain(|read| !points.iter().any(|point| read.precedes(point)));
            usage.reads.extend(points);
        }
    }

    /// The work that may still touch the block.
    pub(super) fn pending(&self) -> Points {
        self.lock().conflicts(Access::Write)
    }

    pub(super) fn last_write(&self) -> Option<Point> {
        self.usage.lock().write.clone()
    }

    pub(super) fn writes(&self) -> u64 {
        self.usage.lock().writes
    }

    /// Forgets all work but that on `timeline`. It has ended, if only with its device, and its
    /// failure is no business of the next owner's.
    pub(super) fn keep_only(&self, timeline: Option<&Timeline>) {
        let is_kept = |point: &Point| timeline.is_some_and(|timeline| point.is_on(timeline));
        let mut usage = self.usage.lock();
        usage.write.take_if(|write| !is_kept(write));
        usage.reads.retain(|read| is_kept(read));
    }

    /// For a block with no owner: whether all its pending work `is_settled`.
    #[inline]
    pub(super) fn is_ready(&self, is_settled: impl Fn(&Point) -> bool) -> bool {
        if !self.written.load(Ordering::Relaxed) {
            return true;
        }
        let mut usage = self.usage.lock();
        if usage.conflicting(Access::Write).next().is_some() {
            return usage.conflicting(Access::Write).all(is_settled);
        }
        *usage = Usage::default();
        self.written.store(false, Ordering::Relaxed);
        true
    }

    /// Forgets the host views that the last owner leaked, and its revocation.
    #[inline]
    pub(super) fn disown(&self) {
        if self.written.load(Ordering::Relaxed) {
            let mut usage = self.usage.lock();
            (usage.host_readers, usage.host_writer, usage.revoked) = (0, false, false);
        }
    }
}

impl Usage {
    /// The work that must finish before `access`.
    fn conflicts(&self, access: Access) -> Points {
        self.conflicting(access).cloned().collect()
    }

    fn conflicting(&self, access: Access) -> impl Iterator<Item = &Point> {
        let reads = if access == Access::Read { &[][..] } else { &self.reads[..] };
        self.write.iter().chain(reads).filter(|point| !point.is_known_past())
    }

    /// Shuts conflicting device work out, and returns what the host must wait for.
    pub(super) fn open_to_host(&mut self, access: Access) -> Result<Points> {
        self.check_host(access)?;
        match access {
            Access::Read => self.host_readers += 1,
            Access::Write | Access::Overwrite => self.host_writer = true,
        }
        self.writes += u64::from(access != Access::Read);
        Ok(self.conflicts(access))
    }

    /// Shuts every later use out, and returns the work that has been let in.
    pub(super) fn revoke(&mut self) -> Points {
        self.revoked = true;
        self.conflicts(Access::Write)
    }

    pub(super) fn close_to_host(&mut self, access: Access) {
        match access {
            Access::Read => self.host_readers -= 1,
            Access::Write | Access::Overwrite => self.host_writer = false,
        }
    }

    #[inline]
    fn check_host(&self, access: Access) -> Result<()> {
        if self.host_writer || self.revoked || (self.host_readers > 0 && access != Access::Read) {
            return Err(excluded(self.revoked));
        }
        Ok(())
    }

    #[inline]
    fn add(
        &mut self,
        access: Access,
        timeline: &Arc<Timeline>,
        position: u64,
        after: &mut Vec<Event>,
    ) {
        self.writes += u64::from(access != Access::Read);
        let repeated = match access {
            // An earlier read on this queue has already been ordered after the write.
            Access::Read => self.reads.iter_mut().find(|read| read.is_on(timeline)),
            _ if self.reads.is_empty() => self.write.as_mut().filter(|write| write.is_on(timeline)),
            _ => None,
        };
        match repeated {
            Some(last) => last.position = position,
            None => self.add_new(access, timeline, position, after),
        }
    }

    fn add_new(
        &mut self,
        access: Access,
        timeline: &Arc<Timeline>,
        position: u64,
        after: &mut Vec<Event>,
    ) {
        let elsewhere = self.conflicting(access).filter(|point| !point.is_on(timeline));
        after.extend(elsewhere.cloned().map(Event::at));
        if access == Access::Read {
            self.reads.retain(|read| !read.is_known_past());
            self.reads.push(timeline.point(position));
            return;
        }
        self.reads.clear();
        match &mut self.write {
            Some(write) if write.is_on(timeline) => write.position = position,
            write => *write = Some(timeline.point(position)),
        }
    }
}

#[cold]
fn excluded(revoked: bool) -> Error {
    let reason = if revoked {
        "the buffer's memory was borrowed, and has gone back to its owner"
    } else {
        "the buffer is excluded from this use by a host view\nhelp: drop the view first"
    };
    Error::Busy(reason.into())
}

/// Notes that `position` makes `uses`, and adds to `after` the work on other queues that conflicts.
///
/// All the allocations are locked together, in address order. So two commands on two queues come
/// in the same order for every allocation that they share, and cannot wait for each other.
#[inline]
pub(crate) fn claim(
    uses: &[Use<'_>],
    timeline: &Arc<Timeline>,
    position: u64,
    after: &mut Vec<Event>,
) -> Result<()> {
    match uses {
        [] => Ok(()),
        [only] => {
            let mut usage = only.memory.0.block.ledger.lock();
            usage.check_host(only.access)?;
            usage.add(only.access, timeline, position, after);
            Ok(())
        }
        _ => claim_all(uses, timeline, position, after),
    }
}

fn claim_all(
    uses: &[Use<'_>],
    timeline: &Arc<Timeline>,
    position: u64,
    after: &mut Vec<Event>,
) -> Result<()> {
    let mut sorted: SmallVec<[Use<'_>; INLINE_USES]> = SmallVec::from_slice(uses);
    // The strongest access to each allocation comes first, and is the one that stays.
    sorted.sort_unstable_by_key(|one| (Arc::as_ptr(&one.memory.0), std::cmp::Reverse(one.access)));
    sorted.dedup_by_key(|one| Arc::as_ptr(&one.memory.0));

    let mut locked: SmallVec<[MutexGuard<'_, Usage>; INLINE_USES]> = SmallVec::new();
    for one in &sorted {
        let usage = one.memory.0.block.ledger.lock();
        usage.check_host(one.access)?;
        locked.push(usage);
    }
    for (usage, one) in locked.iter_mut().zip(&sorted) {
        usage.add(one.access, timeline, position, after);
    }
    Ok(())
}

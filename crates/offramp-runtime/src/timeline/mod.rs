//! A backend queue with its commands numbered.
//!
//! A command is *submitted* when it takes a position, *issued* when the driver has it, and
//! *completed* when somebody has seen it finish. While the last position has not been issued,
//! exactly one thread is feeding held commands to the driver.

mod failure;
mod feed;
mod op;
mod point;
mod wait;

use std::collections::VecDeque;
use std::sync::Arc;

use offramp_core::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use offramp_core::sync::{Condvar, Mutex, MutexGuard, RwLock};
use offramp_core::{Error, RawQueue, Result, fork};

use self::failure::Failures;
use self::feed::Step;
pub(crate) use self::feed::{Turn, is_in_task};
pub(crate) use self::op::{Op, OwnedCommand, Sequence, Task};
pub(crate) use self::point::{Point, Points};
use crate::event::Marker;
use crate::{Device, watcher};

/// Every timeline whose queue is open or still has work. A forked child has its parent's too.
static OPEN: RwLock<Vec<Arc<Timeline>>> = RwLock::new(Vec::new());

pub(crate) struct Timeline {
    device: Device,
    raw: RawQueue,
    /// The [`fork::generation`] whose threads serve it.
    process: u32,
    /// These two are written under the lock, and `issued` after any failure has been noted.
    submitted: AtomicU64,
    issued: AtomicU64,
    completed: AtomicU64,
    /// Whether `State::failures` holds any, so that waits need not take the lock to find out.
    failed: AtomicBool,
    /// Held for every call that adds to `raw`.
    state: Mutex<State>,
    /// Signalled when held commands have been issued.
    progress: Condvar,
}

#[derive(Default)]
struct State {
    held: VecDeque<Step>,
    /// Markers that were recorded to wait for a position, by the last position that they cover.
    /// The newest is always kept.
    markers: VecDeque<(u64, Arc<Marker>)>,
    failures: Failures,
    /// Failures of held commands whose callers are waiting to collect them.
    awaited_failures: Vec<(u64, Error)>,
}

impl Timeline {
    pub(crate) fn open(device: Device) -> Result<Arc<Self>> {
        Ok(Self::over(device, device.with_room(|| device.backend().create_queue())?))
    }

    /// The timeline of a new queue of the device's backend, which it destroys in the end.
    pub(crate) fn over(device: Device, raw: RawQueue) -> Arc<Self> {
        let timeline = Arc::new(Self {
            device,
            raw,
            process: fork::generation(),
            submitted: AtomicU64::new(0),
            issued: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            failed: AtomicBool::new(false),
            state: Mutex::default(),
            progress: Condvar::new(),
        });
        OPEN.write().push(Arc::clone(&timeline));
        timeline
    }

    /// The backend's queue.
    pub(crate) fn raw(&self) -> RawQueue {
        self.raw
    }

    /// Lets the timeline go once its work is done. Nothing is submitted afterwards.
    pub(crate) fn close(self: &Arc<Self>) {
        let closed = Arc::clone(self);
        watcher::after([self.tail()], move || {
            closed.judge_all();
            OPEN.write().retain(|open| !Arc::ptr_eq(open, &closed));
        });
    }

    /// The position of the last command so far.
    pub(crate) fn tail(self: &Arc<Self>) -> Point {
        self.point(self.submitted.load(Ordering::Acquire))
    }

    pub(crate) fn point(self: &Arc<Self>, position: u64) -> Point {
        Point { timeline: Arc::clone(self), position }
    }

    /// Whether it came through a `fork`. None of its work then runs, or ever will.
    #[inline]
    fn is_inherited(&self) -> bool {
        self.process != fork::generation()
    }

    #[inline]
    fn expect_ours(&self) -> Result<()> {
        if self.is_inherited() { Err(self.inherited()) } else { Ok(()) }
    }

    #[cold]
    fn inherited(&self) -> Error {
        self.device.expect_present().err().unwrap_or_else(|| {
            Error::Unavailable(
                "the queue, and the work on it that was not waited for, belong to the process that \
                 called fork\nhelp: wait for the work before the fork, and create a new queue after it"
                    .into(),
            )
        })
    }

    /// Whether `position` is known to be complete, without asking the driver.
    fn has_completed(&self, position: u64) -> bool {
        self.completed.load(Ordering::Acquire) >= position
    }

    #[inline]
    fn issued(&self) -> u64 {
        self.issued.load(Ordering::Acquire)
    }

    #[inline]
    fn note_issued(&self, position: u64, _locked: &MutexGuard<'_, State>) {
        self.issued.store(position, Ordering::Release);
    }

    fn note_completed(&self, position: u64) {
        self.completed.fetch_max(position, Ordering::AcqRel);
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // A marker takes no position, so the driver may still have the last one when every
        // position is complete. Nothing of ours is ahead of it, so the wait is short.
        if !self.is_inherited()
            && let Some((_, last)) = self.state.lock().markers.back()
        {
            let _ = last.wait(None);
        }
        // SAFETY: `OPEN` kept the timeline until its work was done or its device lost, its markers
        // have followed, and a thread that waits on it holds a reference.
        unsafe { self.device.backend().destroy_queue(self.raw) };
    }
}

/// The tail of every queue, of any device, that is not known to be idle.
pub(crate) fn busy_points() -> Points {
    let busy = |open: &&Arc<Timeline>| {
        !open.has_completed(open.submitted.load(Ordering::Acquire)) && !open.is_inherited()
    };
    OPEN.read().iter().filter(busy).map(Timeline::tail).collect()
}

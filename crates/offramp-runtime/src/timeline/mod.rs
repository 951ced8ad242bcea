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
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use offramp_core::{Error, RawQueue, Result};
use parking_lot::{Condvar, Mutex, RwLock};

use self::failure::Failures;
use self::feed::Step;
pub(crate) use self::feed::Turn;
pub(crate) use self::op::{Op, OwnedCommand, Sequence, Task};
pub(crate) use self::point::{Point, Points};
use crate::event::Marker;
use crate::{Device, watcher};

/// Every timeline whose queue is open or still has work.
static OPEN: RwLock<Vec<Arc<Timeline>>> = RwLock::new(Vec::new());

pub(crate) struct Timeline {
    device: Device,
    raw: RawQueue,
    /// Written under the lock.
    submitted: AtomicU64,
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
    issued: u64,
    held: VecDeque<Step>,
    /// Markers that were recorded to wait for a position, by the last position that they cover.
    markers: VecDeque<(u64, Arc<Marker>)>,
    failures: Failures,
    /// Failures of held commands whose callers are waiting to collect them.
    awaited_failures: Vec<(u64, Error)>,
}

impl Timeline {
    pub(crate) fn open(device: Device) -> Result<Arc<Self>> {
        let timeline = Arc::new(Self {
            device,
            raw: device.backend().create_queue()?,
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            failed: AtomicBool::new(false),
            state: Mutex::default(),
            progress: Condvar::new(),
        });
        OPEN.write().push(Arc::clone(&timeline));
        Ok(timeline)
    }

    /// Lets the timeline go once its work is done. Nothing is submitted afterwards.
    pub(crate) fn close(self: &Arc<Self>) {
        let closed = Arc::clone(self);
        watcher::after([self.tail()], move || {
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

    /// Whether `position` is known to be complete, without asking the driver.
    fn has_completed(&self, position: u64) -> bool {
        self.completed.load(Ordering::Acquire) >= position
    }

    fn note_completed(&self, position: u64) {
        self.completed.fetch_max(position, Ordering::AcqRel);
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // SAFETY: `OPEN` kept the timeline until its work was done or its device lost, and a
        // thread that waits on it holds a reference.
        unsafe { self.device.backend().destroy_queue(self.raw) };
    }
}

/// The tail of every queue, of any device, that is not known to be idle.
pub(crate) fn busy_points() -> Points {
    let busy = |open: &&Arc<Timeline>| !open.has_completed(open.submitted.load(Ordering::Acquire));
    OPEN.read().iter().filter(busy).map(Timeline::tail).collect()
}

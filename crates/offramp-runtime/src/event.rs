//! Events: positions on a queue that can be waited for, timed and watched.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use offramp_core::sync::Mutex;
use offramp_core::sync::atomic::{AtomicBool, Ordering};
use offramp_core::{Error, EventKind, RawEvent, RawQueue, Result};

use crate::timeline::Point;
use crate::{Device, watcher};

/// How many unused driver events of each kind a device keeps.
const MOST_SPARE: usize = 1024;

/// A device's unused driver events.
#[derive(Default)]
pub(crate) struct SpareEvents {
    plain: Mutex<Vec<RawEvent>>,
    timed: Mutex<Vec<RawEvent>>,
}

impl SpareEvents {
    /// Gives them back to the driver of `device`, whose events they are.
    pub(crate) fn release(&self, device: Device) {
        let spare = [&self.plain, &self.timed].map(|spare| std::mem::take(&mut *spare.lock()));
        for raw in spare.into_iter().flatten() {
            // SAFETY: a spare event has no user.
            unsafe { device.backend().destroy_event(raw) };
        }
    }

    fn of(&self, kind: EventKind) -> &Mutex<Vec<RawEvent>> {
        match kind {
            EventKind::Plain => &self.plain,
            EventKind::Timed => &self.timed,
        }
    }
}

/// A driver event, on loan from its device.
pub(crate) struct Marker {
    device: Device,
    raw: RawEvent,
    kind: EventKind,
    recorded: AtomicBool,
}

impl Marker {
    pub(crate) fn new(device: Device, kind: EventKind) -> Result<Self> {
        let spare = device.spare_events().of(kind).lock().pop();
        let raw = spare.map_or_else(|| device.backend().create_event(kind), Ok)?;
        Ok(Self { device, raw, kind, recorded: AtomicBool::new(false) })
    }

    /// # Safety
    /// `queue` is a live queue of the marker's device, to which the caller alone submits now. No
    /// other thread is using the marker.
    pub(crate) unsafe fn record(&self, queue: RawQueue) -> Result<()> {
        // SAFETY: the caller's promise is the backend's contract.
        unsafe { self.device.backend().record_event(queue, self.raw) }?;
        self.recorded.store(true, Ordering::Release);
        Ok(())
    }

    /// The driver event, once it has been recorded.
    pub(crate) fn raw(&self) -> Option<RawEvent> {
        self.recorded.load(Ordering::Acquire).then_some(self.raw)
    }

    /// Waits for what the marker was recorded behind, which is nothing if it never was.
    pub(crate) fn wait(&self, deadline: Option<Instant>) -> Result<bool> {
        // SAFETY: the event is recorded, and `self` keeps it alive.
        self.raw()
            .map_or(Ok(true), |raw| unsafe { self.device.backend().wait_event(raw, deadline) })
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        let mut spare = self.device.spare_events().of(self.kind).lock();
        if spare.len() < MOST_SPARE {
            spare.push(self.raw);
        } else {
            drop(spare);
            // SAFETY: this was the event's only owner.
            unsafe { self.device.backend().destroy_event(self.raw) };
        }
    }
}

/// Stands for the work that was on a queue when the event was made. It outlives that queue.
#[derive(Clone)]
pub struct Event {
    point: Point,
    /// Recorded exactly at `point`. Without one, waits may also cover some later work.
    marker: Option<Arc<Marker>>,
}

impl Event {
    pub(crate) fn at(point: Point) -> Self {
        Self { point, marker: None }
    }

    pub(crate) fn marked(point: Point, marker: Arc<Marker>) -> Self {
        Self { point, marker: Some(marker) }
    }

    /// The device of the event's queue.
    pub fn device(&self) -> Device {
        self.point.device()
    }

    /// Whether the work is done, without waiting.
    ///
    /// # Errors
    /// As [`Event::wait`], but a kernel's fault is left for the next wait to return too.
    pub fn is_complete(&self) -> Result<bool> {
        if !self.reached(Some(Instant::now()))? {
            return Ok(false);
        }
        self.point.timeline.check_failure(self.point.position).map(|()| true)
    }

    /// Waits for the work, until `deadline` at the latest.
    ///
    /// # Errors
    /// [`Error::Timeout`], a lost device, or a failure in the work that no
    /// [`Queue::sync`](crate::Queue::sync) has reported yet. An [`Error::KernelFault`] is returned
    /// by one wait only.
    pub fn wait(&self, deadline: Option<Instant>) -> Result<()> {
        if !self.reached(deadline)? {
            return Err(Error::Timeout);
        }
        self.point.timeline.take_fault(self.point.position)?;
        self.point.timeline.check_failure(self.point.position)
    }

    /// Calls `action` with the outcome when the work is done, on a thread of the runtime. Actions
    /// run one at a time, so a slow one delays the rest.
    ///
    /// # Errors
    /// If no thread can be started. `action` is then kept, and runs once one can be.
    pub fn on_complete(&self, action: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        watcher::watch(self.clone(), Box::new(action))
    }

    /// Drops `value` when the work is done: at once, if it is.
    pub fn keep_alive(&self, value: impl Send + 'static) {
        watcher::after([self.point.clone()], || drop(value));
    }

    /// Waits for both events, and gives the device's time from `start` to this one: zero if this
    /// one came first.
    ///
    /// # Errors
    /// Unless both are timed events of one device.
    pub fn since(&self, start: &Self) -> Result<Duration> {
        let device = self.device();
        start.device().expect_user("start event", device)?;
        let (from, to) = (start.timed()?, self.timed()?);
        // SAFETY: `timed` waited for both and checked their kind, and the events keep them alive.
        unsafe { device.backend().elapsed(from, to) }
    }

    fn timed(&self) -> Result<RawEvent> {
        let Some(marker) = self.marker.as_ref().filter(|marker| marker.kind == EventKind::Timed)
        else {
            return Err(Error::InvalidValue(
                "the event holds no time\nhelp: make it with `timed_event`".into(),
            ));
        };
        self.wait(None)?;
        // The queue may be known to have passed the event before the driver calls it complete.
        marker.wait(None)?;
        marker.raw().ok_or_else(|| Error::Driver("the event could not be recorded".into()))
    }

    pub(crate) fn point(&self) -> &Point {
        &self.point
    }

    /// Waits for the work, whether it succeeded or not; `false` if `deadline` came first.
    pub(crate) fn reached(&self, deadline: Option<Instant>) -> Result<bool> {
        self.point.timeline.wait(self.point.position, self.marker.as_deref(), deadline)
    }

    /// A recorded marker at or after this event, whose position must have been issued.
    pub(crate) fn marker(&self) -> Result<Arc<Marker>> {
        match self.marker.as_ref().filter(|marker| marker.raw().is_some()) {
            Some(marker) => Ok(Arc::clone(marker)),
            None => Ok(self.point.timeline.marker_covering(self.point.position)?.1),
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event at position {} of a queue on {}", self.point.position, self.device())
    }
}

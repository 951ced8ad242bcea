//! In-order queues.

mod push;
mod recording;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use offramp_core::sync::Mutex;
use offramp_core::{Error, EventKind, MemoryKind, Result};

pub use self::recording::Recording;
use self::recording::Tape;
use crate::event::Marker;
use crate::timeline::{Op, Task, Timeline};
use crate::trace::{self, Track, Work};
use crate::{Device, Event, Memory};

/// Whether a call returns only when its work is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocking {
    /// It returns at once. A later failure is reported by the queue's next sync.
    No,
    /// It waits, and reports its own failure.
    Yes,
}

/// Runs commands on one device, in order. Clones are the same queue.
///
/// Dropping the last clone does not wait: the work goes on, and its events stay usable.
#[derive(Clone)]
pub struct Queue {
    device: Device,
    sink: Arc<Sink>,
}

enum Sink {
    Live(Arc<Timeline>),
    /// Live, and each command's time goes on the trace.
    Timed(Arc<Timeline>, Arc<Track>),
    /// Commands are kept for a [`Recording`]; `None` once that is finished.
    Tape(Mutex<Option<Tape>>),
}

impl Drop for Sink {
    fn drop(&mut self) {
        if let Self::Live(timeline) | Self::Timed(timeline, _) = self {
            timeline.close();
        }
    }
}

impl Queue {
    pub(crate) fn new(device: Device) -> Result<Self> {
        Ok(Self::over(device, Timeline::open(device)?))
    }

    /// The queue that submits to `timeline`, which is of `device`, and closes it.
    pub(crate) fn over(device: Device, timeline: Arc<Timeline>) -> Self {
        let sink = if trace::times_commands() {
            Sink::Timed(timeline, Track::new(device))
        } else {
            Sink::Live(timeline)
        };
        Self { device, sink: Arc::new(sink) }
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Allocates like [`Device::allocate`], but may also take a block that earlier work on this
    /// queue still uses.
    pub fn allocate(&self, kind: MemoryKind, len: usize) -> Result<Memory> {
        let timeline = self.live("").ok();
        Memory::new(self.device, kind, len, timeline.map(Arc::as_ref))
    }

    /// Waits for all commands so far, until `deadline` at the latest.
    ///
    /// # Errors
    /// [`Error::Timeout`], a lost device, or, once, the first failure since the last sync.
    pub fn sync(&self, deadline: Option<Instant>) -> Result<()> {
        self.live("a sync")?.sync(deadline)
    }

    /// Whether all commands so far are done.
    pub fn is_idle(&self) -> Result<bool> {
        self.position()?.reached(Some(Instant::now()))
    }

    /// An event that covers the commands so far and no more.
    pub fn event(&self, kind: EventKind) -> Result<Event> {
        let timeline = self.live("an event")?;
        let marker = Arc::new(Marker::new(self.device, kind)?);
        let record = Op::Record(Arc::clone(&marker));
        // SAFETY: recording an event touches no memory.
        let position = unsafe { timeline.submit(record, &[], Vec::new(), Blocking::No) }?;
        Ok(Event::marked(timeline.point(position), marker))
    }

    /// An event for the commands so far that costs no call to the driver. In return, a wait for it
    /// may also cover commands that the driver has been given by then.
    pub fn position(&self) -> Result<Event> {
        Ok(Event::at(self.live("an event")?.tail()))
    }

    /// Holds later commands back until `event`, of any device, is complete. Does not block.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        let timeline = self.live("a wait for an event")?;
        if event.point().is_on(timeline) || event.point().is_known_past() {
            return Ok(());
        }
        // SAFETY: a wait touches no memory.
        unsafe { timeline.submit(Op::Nothing, &[], vec![event.clone()], Blocking::No) }.map(drop)
    }

    /// Calls `callback` on a thread of the runtime when the commands so far are done, and holds
    /// later ones back until it returns. It may block, and may use the runtime, but cannot wait for
    /// this queue. A panic in it becomes an error of the next sync.
    pub fn callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.live("a callback")?;
        let callback = Mutex::new(Some(callback));
        let task = Task::slow(move |turn| {
            turn.drain()?;
            if let Some(callback) = callback.lock().take() {
                callback();
            }
            Ok(())
        });
        // SAFETY: the task is safe code.
        unsafe { self.push_traced(Work::callback, Op::Task(task), &[], Blocking::No) }
    }

    /// The timeline, unless the queue only records; `what` is then refused.
    #[inline]
    pub(crate) fn live(&self, what: &str) -> Result<&Arc<Timeline>> {
        match &*self.sink {
            Sink::Live(timeline) | Sink::Timed(timeline, _) => Ok(timeline),
            Sink::Tape(_) => Err(unrecordable(what)),
        }
    }
}

fn unrecordable(what: &str) -> Error {
    Error::Unsupported(format!(
        "{what} cannot be recorded\nhelp: a recording takes launches, fills and copies between buffers"
    ))
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue on {}", self.device)
    }
}

//! The commands of one queue, each between two timed events until its time has been read.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use offramp_core::sync::Mutex;
use offramp_core::{Command, EventKind, Result};

use super::{Work, session};
use crate::event::Marker;
use crate::timeline::{Op, Timeline};
use crate::{Blocking, Device, Event, Use, clock};

/// The collector is woken for this many commands, while their events can still be recycled.
const BATCH: usize = 256;
/// With this many, the collector is falling behind, and whoever submits does its work.
const BACKLOG: usize = 4096;

pub(crate) struct Track {
    pub(super) device: Device,
    /// Given at the first command, so that the runtime's own queues take none.
    number: OnceLock<u64>,
    /// Keeps other threads' commands from between a command and its events.
    submitting: Mutex<()>,
    pending: Mutex<VecDeque<Timed>>,
    read: Mutex<Read>,
}

struct Timed {
    work: Work,
    start: Event,
    end: Event,
}

/// How far the track has been read, on the timeline's clock.
#[derive(Default)]
struct Read {
    end: Duration,
    replay_start: Duration,
}

impl Track {
    pub(crate) fn new(device: Device) -> Arc<Self> {
        let (number, submitting, pending, read) = Default::default();
        Arc::new(Self { device, number, submitting, pending, read })
    }

    /// Submits `op` between two timed events.
    ///
    /// # Safety
    /// As [`Timeline::submit`]. `timeline` is of the track's device.
    pub(crate) unsafe fn submit(
        self: &Arc<Self>,
        timeline: &Arc<Timeline>,
        work: Work,
        op: Op<Command<'_>>,
        uses: &[Use<'_>],
        blocking: Blocking,
    ) -> Result<()> {
        let session = session::current();
        self.number.get_or_init(|| session.add(Arc::clone(self)));
        let timed = || Marker::new(self.device, EventKind::Timed).map(Arc::new);
        let (start, end) = (timed()?, timed()?);
        let record = |marker: Arc<Marker>, uses| {
            let op = Op::Record(Arc::clone(&marker));
            // SAFETY: recording an event touches no memory.
            let position = unsafe { timeline.submit(op, uses, Vec::new(), Blocking::No) }?;
            Result::<_>::Ok(Event::marked(timeline.point(position), marker))
        };

        // A blocking command may wait for a callback that submits to this queue.
        let alone = (blocking == Blocking::No).then(|| self.submitting.lock());
        // With the command's uses, so that its time leaves out the wait for other queues.
        let start = record(start, uses)?;
        // SAFETY: the contracts are the same.
        unsafe { timeline.submit(op, uses, Vec::new(), blocking) }?;
        // The command is on its way, so a failure here is not the caller's.
        let Ok(end) = record(end, &[]) else { return Ok(()) };
        let mut pending = self.pending.lock();
        pending.push_back(Timed { work, start, end });
        let waiting = pending.len();
        drop((pending, alone));

        if waiting.is_multiple_of(BACKLOG) {
            self.collect(Instant::now());
        } else if waiting.is_multiple_of(BATCH) {
            session.hurry();
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pending.lock().is_empty()
    }

    /// Reports the commands so far that finish by `deadline`.
    pub(super) fn collect(&self, deadline: Instant) {
        let mut read = self.read.lock();
        let waiting = self.pending.lock().len();
        for _ in 0..waiting {
            let Some(timed) = self.pending.lock().pop_front() else { return };
            if timed.end.reached(Some(deadline)) == Ok(false) {
                return self.pending.lock().push_front(timed);
            }
            // The command of a lost device has no time.
            if let Ok((start, end)) = clock::interval(&timed.start, &timed.end) {
                self.report(&timed.work, start, end, &mut read);
            }
        }
    }

    fn report(&self, work: &Work, start: Instant, end: Instant, read: &mut Read) {
        let (epoch, queue) = (session::current().epoch, self.number.get().copied().unwrap_or(0));
        // Slices of a track cannot overlap, though the clocks' offset is measured anew at times.
        let start = start.saturating_duration_since(epoch).max(read.end);
        read.end = end.saturating_duration_since(epoch).max(start);
        work.report(self.device, queue, start, read.end);
        if work.starts_replay {
            read.replay_start = start;
        }
        if let Some(commands) = work.ends_replay {
            Work::replay(commands).report(self.device, queue, read.replay_start, read.end);
        }
    }
}

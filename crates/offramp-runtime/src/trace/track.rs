//! The commands of one queue, each between two timed events until its time has been read.
//!
//! A command and its events take one position, as a task. So nothing comes between them, they
//! follow the waits for other queues, and commands are ordered exactly as they are untimed.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use offramp_core::sync::Mutex;
use offramp_core::{EventKind, Result};

use super::{Work, session};
use crate::event::Marker;
use crate::timeline::{Op, OwnedCommand, Task, Turn};
use crate::{Device, clock};

/// The collector is woken for this many commands, while their events can still be recycled.
const BATCH: usize = 256;
/// With this many, the collector is falling behind, and whoever submits does its work.
const BACKLOG: usize = 4096;

pub(crate) struct Track {
    pub(super) device: Device,
    /// Given at the first command, so that the runtime's own queues take none.
    number: OnceLock<u64>,
    pending: Mutex<VecDeque<Timed>>,
    read: Mutex<Read>,
}

struct Timed {
    work: Work,
    start: Marker,
    end: Marker,
}

/// How far the track has been read, on the timeline's clock.
#[derive(Default)]
struct Read {
    end: Duration,
    replay_start: Duration,
}

impl Track {
    pub(crate) fn new(device: Device) -> Arc<Self> {
        let (number, pending, read) = Default::default();
        Arc::new(Self { device, number, pending, read })
    }

    /// `op`, with its time taken if it is a command or a task.
    ///
    /// # Safety
    /// The result goes only to the track's queue, under the promises that `op` needs.
    pub(crate) unsafe fn timed<C>(self: &Arc<Self>, work: Work, op: Op<OwnedCommand>) -> Op<C> {
        let track = Arc::clone(self);
        match op {
            Op::Command(command) => Op::Task(Task::quick(move |turn| {
                // SAFETY: the caller vouches for the command.
                track.time(&work, turn, |turn| unsafe { turn.submit(&command.get()) })
            })),
            Op::Task(Task { run, slow }) => {
                Op::Task(Task { run: Arc::new(move |turn| track.time(&work, turn, &*run)), slow })
            }
            Op::Sequence(sequence) => Op::Sequence(sequence),
            Op::Record(marker) => Op::Record(marker),
            Op::Nothing => Op::Nothing,
        }
    }

    /// Takes the time of what `body` does with `turn`, which is on the track's queue.
    pub(crate) fn time(
        self: &Arc<Self>,
        work: &Work,
        turn: &mut Turn<'_>,
        body: impl FnOnce(&mut Turn<'_>) -> Result<()>,
    ) -> Result<()> {
        let session = session::current();
        self.number.get_or_init(|| session.add(Arc::clone(self)));
        let mark = |turn: &mut Turn<'_>| {
            let marker = Marker::new(turn.device(), EventKind::Timed).ok()?;
            // SAFETY: the marker is new and of this device, and the queue is the turn's alone.
            turn.with_queue(|queue| unsafe { marker.record(queue) }).ok().map(|()| marker)
        };
        // A command that cannot be timed still runs.
        let start = mark(turn);
        body(turn)?;
        if let Some((start, end)) = start.zip(mark(turn)) {
            let mut pending = self.pending.lock();
            pending.push_back(Timed { work: work.clone(), start, end });
            if pending.len().is_multiple_of(BATCH) {
                session.hurry();
            }
        }
        Ok(())
    }

    /// Does the collector's work if that has fallen behind, so that memory stays bounded.
    pub(crate) fn keep_up(&self) {
        if self.pending.lock().len() >= BACKLOG {
            self.collect(Instant::now());
        }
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
            match timed.end.wait(Some(deadline)) {
                Ok(true) => {}
                Ok(false) => return self.pending.lock().push_front(timed),
                // The command of a lost device has no time.
                Err(_) => continue,
            }
            // SAFETY: both markers are timed, and the later one is complete.
            let interval = unsafe { clock::interval(self.device, &timed.start, &timed.end) };
            if let Ok((start, end)) = interval {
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

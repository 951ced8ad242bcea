//! Commands that are recorded once and replayed as one.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use offramp_core::sync::Mutex;
use offramp_core::{Command, Error, Result};
use smallvec::SmallVec;

use super::{Blocking, Queue, Sink};
use crate::memory::INLINE_USES;
use crate::timeline::{Op, OwnedCommand, Sequence, Task, Turn};
use crate::trace::Work;
use crate::{Access, Device, Kernel, Memory, Use};

/// What has been recorded so far.
#[derive(Default)]
pub(super) struct Tape {
    ops: Vec<(Op<OwnedCommand>, Option<Work>)>,
    /// By [`Memory::identity`], since two loans may start at one address.
    memory: HashMap<usize, (Memory, Access)>,
    kernels: Vec<Kernel>,
}

impl Tape {
    pub(super) fn add(&mut self, work: Option<Work>, op: Op<Command<'_>>, uses: &[Use<'_>]) {
        if !matches!(op, Op::Nothing) {
            self.ops.push((op.into_owned(), work));
        }
        for Use { memory, access } in uses {
            let entry = self.memory.entry(memory.identity());
            let (_, strongest) = entry.or_insert_with(|| ((*memory).clone(), Access::Read));
            *strongest = (*access).clamp(*strongest, Access::Write);
        }
    }
}

pub(super) fn finished() -> Error {
    Error::InvalidValue("the recording is finished, and its queue takes no more commands".into())
}

/// Commands, with the descriptions of those that go on the trace.
type Described = Arc<[(OwnedCommand, Option<Work>)]>;

/// What takes one position at a replay.
enum Part {
    Commands(Arc<Sequence>),
    /// A graph has no times for its commands, so these stay a list.
    Timed(Described),
    Task(Task, Option<Work>),
}

/// A sequence of commands that replays as one. It keeps its kernels and tracked memory alive.
pub struct Recording {
    device: Device,
    parts: Vec<Part>,
    memory: Vec<(Memory, Access)>,
    /// Their code is unloaded only after the work that is on the device when they are dropped.
    _kernels: Arc<[Kernel]>,
}

impl Device {
    /// A queue that runs nothing: it keeps its launches, fills and non-blocking copies for
    /// [`Queue::finish_recording`], and refuses everything else.
    pub fn recorder(self) -> Queue {
        Queue { device: self, sink: Arc::new(Sink::Tape(Mutex::new(Some(Tape::default())))) }
    }
}

impl Queue {
    /// Ends the recording of a [`Device::recorder`].
    ///
    /// # Errors
    /// On any other queue, and the second time.
    pub fn finish_recording(&self) -> Result<Recording> {
        let Sink::Tape(tape) = &*self.sink else {
            return Err(Error::InvalidValue("the queue is not recording".into()));
        };
        let mut tape = tape.lock().take().ok_or_else(finished)?;
        Work::mark_recording(tape.ops.iter_mut().filter_map(|(_, work)| work.as_mut()));
        let kernels = tape.kernels.into();
        Ok(Recording {
            device: self.device,
            parts: join(self.device, tape.ops, &kernels)?,
            memory: tape.memory.into_values().collect(),
            _kernels: kernels,
        })
    }

    /// Enqueues the commands of `recording`, ordered against other uses of its memory.
    ///
    /// # Errors
    /// If it belongs to another device, or a host view excludes it.
    pub fn replay(&self, recording: &Recording) -> Result<()> {
        recording.device.expect_user("recording", self.device)?;
        self.live("a replay")?;
        let uses: SmallVec<[Use<'_>; INLINE_USES]> = recording
            .memory
            .iter()
            .map(|(memory, access)| Use { memory, access: *access })
            .collect();
        recording.parts.iter().try_for_each(|part| {
            let (op, work) = match part {
                Part::Commands(sequence) => (Op::Sequence(Arc::clone(sequence)), &None),
                Part::Timed(commands) => (Op::Task(self.time_each(commands)), &None),
                Part::Task(task, work) => (Op::Task(task.clone()), work),
            };
            // SAFETY: whoever recorded each command vouched for every replay of it.
            unsafe { self.push_traced(|| work.clone(), op, &uses, Blocking::No) }
        })
    }

    /// The task that submits `commands` to this queue.
    #[cold]
    fn time_each(&self, commands: &Described) -> Task {
        let track = match &*self.sink {
            Sink::Timed(_, track) => Some(Arc::clone(track)),
            _ => None,
        };
        track.iter().for_each(|track| track.keep_up());
        let commands = Arc::clone(commands);
        Task::quick(move |turn| {
            commands.iter().try_for_each(|(command, work)| {
                // SAFETY: whoever recorded the command vouched for every replay of it.
                let submit = |turn: &mut Turn<'_>| unsafe { turn.submit(&command.get()) };
                match (&track, work) {
                    (Some(track), Some(work)) => track.time(work, turn, submit),
                    _ => submit(turn),
                }
            })
        })
    }

    /// Keeps `kernel` loaded for the recording that this queue makes, if it makes one.
    #[inline]
    pub(crate) fn keep_for_replay(&self, kernel: &Kernel) {
        if let Sink::Tape(tape) = &*self.sink
            && let Some(tape) = &mut *tape.lock()
            && !tape.kernels.contains(kernel)
        {
            tape.kernels.push(kernel.clone());
        }
    }
}

/// Joins each run of commands into one part.
fn join(
    device: Device,
    ops: Vec<(Op<OwnedCommand>, Option<Work>)>,
    kernels: &Arc<[Kernel]>,
) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut run = Vec::new();
    for (op, work) in ops.into_iter().chain([(Op::Nothing, None)]) {
        if let Op::Command(command) = op {
            run.push((command, work));
            continue;
        }
        if run.iter().any(|(_, work)| work.is_some()) {
            parts.push(Part::Timed(std::mem::take(&mut run).into()));
        } else if !run.is_empty() {
            let commands = run.drain(..).map(|(command, _)| command).collect();
            // SAFETY: the run is not empty, and each command was vouched for when it was recorded.
            let sequence = unsafe { Sequence::new(device, commands, Arc::clone(kernels)) }?;
            parts.push(Part::Commands(Arc::new(sequence)));
        }
        if let Op::Task(task) = op {
            parts.push(Part::Task(task, work));
        }
    }
    Ok(parts)
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "recording for {}", self.device)
    }
}

//! Commands that are recorded once and replayed as one.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use offramp_core::sync::Mutex;
use offramp_core::{Address, Command, Error, Result};
use smallvec::SmallVec;

use super::{Blocking, Queue, Sink};
use crate::memory::INLINE_USES;
use crate::timeline::{Op, OwnedCommand, Sequence};
use crate::trace::Work;
use crate::{Access, Device, Kernel, Memory, Use};

/// What has been recorded so far.
#[derive(Default)]
pub(super) struct Tape {
    steps: Vec<Step>,
    memory: HashMap<Address, (Memory, Access)>,
    kernels: Vec<Kernel>,
}

/// A command, and its description if commands are being timed.
type Step = (Op<OwnedCommand>, Option<Work>);

impl Tape {
    pub(super) fn add(&mut self, work: Option<Work>, op: Op<Command<'_>>, uses: &[Use<'_>]) {
        if !matches!(op, Op::Nothing) {
            self.steps.push((op.into_owned(), work));
        }
        for Use { memory, access } in uses {
            let entry = self.memory.entry(memory.address());
            let (_, strongest) = entry.or_insert_with(|| ((*memory).clone(), Access::Read));
            *strongest = (*access).clamp(*strongest, Access::Write);
        }
    }
}

pub(super) fn finished() -> Error {
    Error::InvalidValue("the recording is finished, and its queue takes no more commands".into())
}

/// A sequence of commands that replays as one. It keeps its kernels and tracked memory alive.
pub struct Recording {
    device: Device,
    steps: Vec<Step>,
    memory: Vec<(Memory, Access)>,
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
        let tape = tape.lock().take().ok_or_else(finished)?;
        let (mut steps, kernels) = (tape.steps, tape.kernels.into());
        // A graph has no times for its commands, so timed ones stay apart.
        if steps.iter().any(|(_, work)| work.is_some()) {
            Work::mark_recording(steps.iter_mut().filter_map(|(_, work)| work.as_mut()));
        } else {
            steps = join(self.device, steps, &kernels)?;
        }
        let memory = tape.memory.into_values().collect();
        Ok(Recording { device: self.device, steps, memory, _kernels: kernels })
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
        recording.steps.iter().try_for_each(|(op, work)| {
            let op = match op {
                Op::Command(command) => Op::Command(command.get()),
                Op::Sequence(sequence) => Op::Sequence(Arc::clone(sequence)),
                Op::Task(task) => Op::Task(task.clone()),
                Op::Record(_) | Op::Nothing => Op::Nothing,
            };
            // SAFETY: whoever recorded each command vouched for every replay of it.
            unsafe { self.push_traced(|| work.clone(), op, &uses, Blocking::No) }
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

/// Joins each run of commands into one sequence.
fn join(device: Device, steps: Vec<Step>, kernels: &Arc<[Kernel]>) -> Result<Vec<Step>> {
    let mut joined = Vec::new();
    let mut run = Vec::new();
    for op in steps.into_iter().map(|(op, _)| op).chain([Op::Nothing]) {
        if let Op::Command(command) = op {
            run.push(command);
            continue;
        }
        if !run.is_empty() {
            // SAFETY: the run is not empty, and each command was vouched for when it was recorded.
            let sequence =
                unsafe { Sequence::new(device, std::mem::take(&mut run), Arc::clone(kernels)) }?;
            joined.push((Op::Sequence(Arc::new(sequence)), None));
        }
        if let Op::Task(_) = op {
            joined.push((op, None));
        }
    }
    Ok(joined)
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "recording for {}", self.device)
    }
}

//! Commands that are recorded once and replayed as one.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use offramp_core::{Address, Command, Error, Result};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Blocking, Queue, Sink};
use crate::memory::INLINE_USES;
use crate::timeline::{Op, OwnedCommand, Sequence, Task};
use crate::{Access, Device, Kernel, Memory, Use};

/// What has been recorded so far.
#[derive(Default)]
pub(super) struct Tape {
    ops: Vec<Op<OwnedCommand>>,
    memory: HashMap<Address, (Memory, Access)>,
    kernels: Vec<Kernel>,
}

impl Tape {
    pub(super) fn add(&mut self, op: Op<Command<'_>>, uses: &[Use<'_>]) {
        self.ops.push(op.into_owned());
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

enum Part {
    Commands(Arc<Sequence>),
    Task(Task),
}

/// A sequence of commands that replays as one. It keeps its kernels and tracked memory alive.
pub struct Recording {
    device: Device,
    parts: Vec<Part>,
    memory: Vec<(Memory, Access)>,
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
        Ok(Recording {
            device: self.device,
            parts: join(self.device, tape.ops, &tape.kernels.into())?,
            memory: tape.memory.into_values().collect(),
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
            let op = match part {
                Part::Commands(sequence) => Op::Sequence(Arc::clone(sequence)),
                Part::Task(task) => Op::Task(task.clone()),
            };
            // SAFETY: whoever recorded each command vouched for every replay of it.
            unsafe { self.push(op, &uses, Blocking::No) }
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
fn join(device: Device, ops: Vec<Op<OwnedCommand>>, kernels: &Arc<[Kernel]>) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut run = Vec::new();
    for op in ops.into_iter().chain([Op::Nothing]) {
        if let Op::Command(command) = op {
            run.push(command);
            continue;
        }
        if !run.is_empty() {
            // SAFETY: the run is not empty, and each command was vouched for when it was recorded.
            let sequence =
                unsafe { Sequence::new(device, std::mem::take(&mut run), Arc::clone(kernels)) }?;
            parts.push(Part::Commands(Arc::new(sequence)));
        }
        if let Op::Task(task) = op {
            parts.push(Part::Task(task));
        }
    }
    Ok(parts)
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "recording for {}", self.device)
    }
}

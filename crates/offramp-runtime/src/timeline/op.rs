//! What can take a position on a timeline.

use std::sync::Arc;

use offramp_core::sync::Mutex;
use offramp_core::{Capabilities, Command, RawGraph, RawQueue, Result};

use super::Turn;
use crate::event::Marker;
use crate::{Device, Kernel, watcher};

pub(crate) type TaskBody = dyn Fn(&mut Turn<'_>) -> Result<()> + Send + Sync;

/// Host code that runs in a queue's order. Later commands are held until it returns.
#[derive(Clone)]
pub(crate) struct Task {
    pub(crate) run: Arc<TaskBody>,
    /// Whether it may take long, and so must not run on the thread of a caller who is not waiting.
    pub(crate) slow: bool,
}

impl Task {
    pub(crate) fn slow(run: impl Fn(&mut Turn<'_>) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { run: Arc::new(run), slow: true }
    }

    pub(crate) fn quick(run: impl Fn(&mut Turn<'_>) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { run: Arc::new(run), slow: false }
    }
}

/// One position's work. `C` is a borrowed command on the way in, and an owned one when held.
pub(crate) enum Op<C> {
    Command(C),
    Sequence(Arc<Sequence>),
    Record(Arc<Marker>),
    Task(Task),
    /// Only waits for its dependencies.
    Nothing,
}

impl Op<Command<'_>> {
    pub(crate) fn into_owned(self) -> Op<OwnedCommand> {
        match self {
            Self::Command(command) => Op::Command(OwnedCommand::new(command)),
            Self::Sequence(sequence) => Op::Sequence(sequence),
            Self::Record(marker) => Op::Record(marker),
            Self::Task(task) => Op::Task(task),
            Self::Nothing => Op::Nothing,
        }
    }
}

/// A command with its own copy of the bytes that it borrowed.
pub(crate) struct OwnedCommand {
    /// Borrows nothing: its slice is empty, and `bytes` stands in for it.
    bare: Command<'static>,
    bytes: Box<[u8]>,
}

impl OwnedCommand {
    fn new(command: Command<'_>) -> Self {
        let bytes = match command {
            Command::Launch { args: bytes, .. } | Command::Fill { pattern: bytes, .. } => bytes,
            Command::Copy { .. } | Command::CopyRect { .. } => &[],
        };
        Self { bare: with_bytes(command, &[]), bytes: bytes.into() }
    }

    pub(crate) fn get(&self) -> Command<'_> {
        with_bytes(self.bare, &self.bytes)
    }
}

fn with_bytes<'a>(command: Command<'_>, bytes: &'a [u8]) -> Command<'a> {
    match command {
        Command::Launch { kernel, grid, .. } => Command::Launch { kernel, grid, args: bytes },
        Command::Fill { dst, len, .. } => Command::Fill { dst, pattern: bytes, len },
        Command::Copy { dst, src, len } => Command::Copy { dst, src, len },
        Command::CopyRect { dst, src, width, rows } => Command::CopyRect { dst, src, width, rows },
    }
}

/// Recorded commands that are submitted as one.
pub(crate) struct Sequence {
    device: Device,
    form: Form,
    /// Stay loaded until the graph is gone.
    kernels: Arc<[Kernel]>,
}

enum Form {
    /// Submitted under the lock.
    Graph(RawGraph, Mutex<()>),
    List(Vec<OwnedCommand>),
}

impl Sequence {
    /// # Safety
    /// `commands` is not empty, and each keeps the rules of its variant on `device`.
    pub(crate) unsafe fn new(
        device: Device,
        commands: Vec<OwnedCommand>,
        kernels: Arc<[Kernel]>,
    ) -> Result<Self> {
        if !device.capabilities().contains(Capabilities::GRAPHS) {
            return Ok(Self { device, form: Form::List(commands), kernels });
        }
        let borrowed: Vec<Command<'_>> = commands.iter().map(OwnedCommand::get).collect();
        // SAFETY: the caller's promise is the backend's contract.
        let graph = device.with_room(|| unsafe { device.backend().create_graph(&borrowed) })?;
        Ok(Self { device, form: Form::Graph(graph, Mutex::default()), kernels })
    }

    /// # Safety
    /// As [`offramp_core::Backend::submit`] for each command.
    pub(super) unsafe fn submit(&self, queue: RawQueue) -> Result<()> {
        let backend = self.device.backend();
        match &self.form {
            Form::Graph(graph, lock) => {
                let _alone = lock.lock();
                // SAFETY: the caller vouches for the commands, and the lock makes this the only user.
                unsafe { backend.submit_graph(queue, *graph) }
            }
            Form::List(commands) => commands.iter().try_for_each(|command| {
                // SAFETY: the caller vouches for the commands.
                unsafe { backend.submit(queue, &command.get()) }
            }),
        }
    }
}

impl Drop for Sequence {
    fn drop(&mut self) {
        if let Form::Graph(graph, _) = self.form {
            let device = self.device;
            let kernels = std::mem::take(&mut self.kernels);
            watcher::retire(device, move || {
                // SAFETY: `retire` waits for every submission, and there can be no more.
                unsafe { device.backend().destroy_graph(graph) };
                drop(kernels);
            });
        }
    }
}

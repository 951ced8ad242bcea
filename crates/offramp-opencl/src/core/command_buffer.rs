//! Command buffers: commands that are given once and enqueued many times.
//!
//! They run in the order in which they were given, which meets every sync point.

use std::sync::{Arc, OnceLock};

use offramp_core::sync::Mutex;
use offramp_runtime::{Blocking, Recording};
use opencl_sys::cl_sync_point_khr;

use super::{Command, Event, Queue};
use crate::error::{Result, error, require};
use crate::ffi::Properties;
use crate::handle::{self, Name, object};

pub(crate) struct CommandBuffer {
    name: Name<Self>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) properties: Properties,
    /// `None` once it is finalized.
    draft: Mutex<Option<Vec<Command>>>,
    finished: OnceLock<Finished>,
}
object!(CommandBuffer, "command buffer", CL_INVALID_COMMAND_BUFFER_KHR);

struct Finished {
    /// Absent if a command cannot be recorded; all are then issued one by one.
    recording: Option<Recording>,
    /// These keep alive the buffers that the recording knows by address.
    commands: Vec<Command>,
}

impl CommandBuffer {
    pub(crate) fn create(queue: Arc<Queue>, properties: Properties) -> Result<Arc<Self>> {
        let draft = Mutex::new(Some(Vec::new()));
        handle::create(|name| Self { name, queue, properties, draft, finished: OnceLock::new() })
    }

    pub(crate) fn is_finalized(&self) -> bool {
        self.finished.get().is_some()
    }

    /// Adds `command` behind the sync points `waits`, and gives its own.
    pub(crate) fn add(
        &self,
        command: Command,
        waits: &[cl_sync_point_khr],
    ) -> Result<cl_sync_point_khr> {
        let mut draft = self.draft.lock();
        let commands = draft.as_mut().ok_or_else(finalized)?;
        require!(
            waits.iter().all(|&point| (1..=commands.len()).contains(&(point as usize))),
            CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
            "a sync point is not of this command buffer"
        );
        commands.push(command);
        Ok(commands.len() as cl_sync_point_khr)
    }

    pub(crate) fn finalize(&self) -> Result {
        let mut draft = self.draft.lock();
        let recording = self.record(draft.as_deref().ok_or_else(finalized)?)?;
        self.finished
            .get_or_init(|| Finished { recording, commands: draft.take().unwrap_or_default() });
        Ok(())
    }

    fn record(&self, commands: &[Command]) -> Result<Option<Recording>> {
        if commands.iter().any(Command::must_be_issued) {
            return Ok(None);
        }
        let recorder = self.queue.device.inner.recorder();
        commands
            .iter()
            .try_for_each(|command| command.issue(&self.queue, &recorder, None, Blocking::No))?;
        Ok(Some(recorder.finish_recording()?))
    }

    /// Issues the commands on `queue`, which has the context and device of the buffer's own.
    pub(super) fn replay(&self, queue: &Queue, event: Option<&Arc<Event>>) -> Result {
        let finished = self.finished.get();
        let finished =
            finished.ok_or_else(|| error!(CL_INVALID_OPERATION, "it is not finalized"))?;
        match &finished.recording {
            Some(recording) => Ok(queue.lane.replay(recording)?),
            None => finished
                .commands
                .iter()
                .try_for_each(|command| command.issue(queue, &queue.lane, event, Blocking::No)),
        }
    }
}

fn finalized() -> crate::error::Error {
    error!(CL_INVALID_OPERATION, "the command buffer has been finalized")
}

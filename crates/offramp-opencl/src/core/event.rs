//! Events. One is *held* while it is a user event without a status, or its command waits for one;
//! then it is *issued*, and the runtime knows how it goes on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use offramp_core::sync::{Condvar, Mutex};
use offramp_runtime::{self as rt, ErrorKind};
use opencl_sys::{self as cl, cl_command_type, cl_int};

use super::queue::Held;
use super::{Context, Queue, clock};
use crate::error::{Error, Result, error, require};
use crate::ffi::EventNotify;
use crate::handle::{self, Name, Object, object};

pub(crate) struct Event {
    name: Name<Self>,
    pub(crate) context: Arc<Context>,
    /// `None` for a user event.
    pub(crate) queue: Option<Arc<Queue>>,
    pub(crate) kind: cl_command_type,
    /// When its command was enqueued, on a queue that profiles.
    queued: Option<u64>,
    /// Set once, under the lock of `waiting`. An error is a negative status.
    outcome: OnceLock<std::result::Result<Issued, cl_int>>,
    waiting: Mutex<Waiting>,
    settled: Condvar,
    /// Whether a check has stopped its kernel. Set before the work is done.
    has_faulted: AtomicBool,
    times: OnceLock<Times>,
}
object!(Event, "event", CL_INVALID_EVENT);

/// What the runtime has been given.
#[derive(Default)]
pub(super) struct Issued {
    /// `None` if the work is known to be done.
    pub(super) end: Option<rt::Event>,
    /// On a queue that profiles: when it was issued, and a timed event before it.
    pub(super) start: Option<(u64, rt::Event)>,
}

/// What waits for a held event.
#[derive(Default)]
struct Waiting {
    commands: Vec<Arc<Held>>,
    callbacks: Vec<(cl_int, EventNotify)>,
}

/// The stages of a command on the host's clock.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub(crate) queued: u64,
    pub(crate) submitted: u64,
    pub(crate) started: u64,
    pub(crate) ended: u64,
}

impl Event {
    pub(crate) fn user(context: Arc<Context>) -> Result<Arc<Self>> {
        Self::create(context, None, cl::CL_COMMAND_USER)
    }

    pub(super) fn of_command(queue: &Arc<Queue>, kind: cl_command_type) -> Result<Arc<Self>> {
        Self::create(Arc::clone(&queue.context), Some(Arc::clone(queue)), kind)
    }

    fn create(
        context: Arc<Context>,
        queue: Option<Arc<Queue>>,
        kind: cl_command_type,
    ) -> Result<Arc<Self>> {
        handle::create(|name| Self {
            name,
            context,
            queued: queue.as_ref().is_some_and(|queue| queue.profiles()).then(clock::now),
            queue,
            kind,
            outcome: OnceLock::new(),
            waiting: Mutex::default(),
            settled: Condvar::new(),
            has_faulted: AtomicBool::new(false),
            times: OnceLock::new(),
        })
    }

    pub(super) fn is_held(&self) -> bool {
        self.outcome.get().is_none()
    }

    /// Whether it ended without its command being issued.
    pub(super) fn has_failed(&self) -> bool {
        matches!(self.outcome.get(), Some(Err(_)))
    }

    pub(super) fn note_fault(&self) {
        self.has_faulted.store(true, Ordering::Release);
    }

    /// The work in the runtime that it stands for, if there is any.
    pub(super) fn work(&self) -> Option<&rt::Event> {
        self.outcome.get()?.as_ref().ok()?.end.as_ref()
    }

    /// Makes `command` wait until this event is no longer held, if it is.
    pub(super) fn hold(&self, command: &Arc<Held>) {
        let mut waiting = self.waiting.lock();
        if self.is_held() {
            command.add_dependency();
            waiting.commands.push(Arc::clone(command));
        }
    }

    /// Gives a user event its status, and issues or fails the commands that waited for it.
    pub(crate) fn set_status(self: &Arc<Self>, status: cl_int) -> Result {
        let outcome = if status < 0 { Err(status) } else { Ok(Issued::default()) };
        let released = self.settle(outcome);
        let released =
            released.ok_or_else(|| error!(CL_INVALID_OPERATION, "the event has a status"))?;
        Held::release(released);
        Ok(())
    }

    /// Ends the time for which it is held, unless that has been done.
    pub(super) fn settle(
        self: &Arc<Self>,
        outcome: std::result::Result<Issued, cl_int>,
    ) -> Option<Released> {
        let mut waiting = self.waiting.lock();
        self.outcome.set(outcome).ok()?;
        self.settled.notify_all();
        Some(Released { event: Arc::clone(self), waiting: std::mem::take(&mut *waiting) })
    }

    pub(crate) fn status(&self) -> cl_int {
        match self.outcome.get() {
            None if self.queue.is_some() => cl::CL_QUEUED,
            None => cl::CL_SUBMITTED,
            Some(Err(status)) => *status,
            Some(Ok(_)) => match self.work().map_or(Ok(true), rt::Event::is_complete) {
                Ok(false) => cl::CL_SUBMITTED,
                outcome => self.final_status(outcome.map(drop)),
            },
        }
    }

    /// The runtime's `outcome` covers all earlier work, but a kernel's fault is only that kernel's.
    fn final_status(&self, outcome: rt::Result<()>) -> cl_int {
        match outcome {
            Err(error) if error.kind() != ErrorKind::KernelFault => Error::from(error).code,
            _ if self.has_faulted.load(Ordering::Acquire) => cl::CL_OUT_OF_RESOURCES,
            _ => cl::CL_COMPLETE,
        }
    }

    pub(super) fn wait_while_held(&self) {
        if self.is_held() {
            let mut waiting = self.waiting.lock();
            while self.is_held() {
                waiting = self.settled.wait(waiting);
            }
        }
    }

    /// Also fails for the fault of an earlier kernel, if no other wait has.
    pub(crate) fn wait(&self) -> Result {
        const FAILED: cl_int = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        self.wait_while_held();
        let outcome = self.work().map_or(Ok(()), |work| work.wait(None));
        let has_failed = self.has_failed() || self.final_status(outcome.clone()) < 0;
        match outcome.map_err(|cause| self.context.reported(cause.into())) {
            Ok(()) if has_failed => {
                Err(Error::new(FAILED, format_args!("an event has status {}", self.status())))
            }
            Err(error) if has_failed => Err(error.with_code(FAILED)),
            outcome => outcome,
        }
    }

    /// Calls `notify` when the event has reached or passed `status`: at once, if it has.
    pub(crate) fn on_status(self: &Arc<Self>, status: cl_int, notify: EventNotify) -> Result {
        let mut waiting = self.waiting.lock();
        if self.is_held() && self.status() > status {
            waiting.callbacks.push((status, notify));
            return Ok(());
        }
        drop(waiting);
        let (EventNotify(notify), now) = (notify, self.status());
        match self.work().filter(|_| now > status) {
            None => notify(self.handle(), if now < 0 { now } else { status }),
            Some(work) => {
                let event = Arc::clone(self);
                work.on_complete(move |outcome| {
                    let last = event.final_status(outcome);
                    notify(event.handle(), if last < 0 { last } else { status });
                })?;
            }
        }
        Ok(())
    }

    pub(crate) fn times(&self) -> Result<Times> {
        if let Some(times) = self.times.get() {
            return Ok(*times);
        }
        let (Some(queued), Some(Ok(Issued { start: Some((submitted, start)), end: Some(end) }))) =
            (self.queued, self.outcome.get())
        else {
            return Err(error!(
                CL_PROFILING_INFO_NOT_AVAILABLE,
                "the event's command was not timed"
            ));
        };
        require!(
            self.status() == cl::CL_COMPLETE,
            CL_PROFILING_INFO_NOT_AVAILABLE,
            "the command is not complete"
        );
        let started = clock::at(start.timestamp()?).max(*submitted);
        let ended = started + end.since(start)?.as_nanos() as u64;
        Ok(*self.times.get_or_init(|| Times { queued, submitted: *submitted, started, ended }))
    }
}

/// What waited for an event that is no longer held.
#[must_use]
pub(super) struct Released {
    event: Arc<Event>,
    waiting: Waiting,
}

impl Released {
    pub(super) fn take_commands(&mut self) -> Vec<Arc<Held>> {
        std::mem::take(&mut self.waiting.commands)
    }

    /// Calls the callbacks whose status has come, and leaves the others to the runtime.
    pub(super) fn notify(mut self) {
        self.waiting.callbacks.sort_by_key(|(status, _)| std::cmp::Reverse(*status));
        for (status, notify) in self.waiting.callbacks {
            if let Err(error) = self.event.on_status(status, notify) {
                self.event.context.report(&error);
            }
        }
    }
}

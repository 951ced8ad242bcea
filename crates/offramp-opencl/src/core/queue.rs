//! Command queues.
//!
//! Each has one in-order lane in the runtime. A command goes there at once, unless it depends on a
//! user event that has no status yet: it is then held here, and the thread that sets the status
//! issues it. An in-order queue holds what follows a held command too. An out-of-order queue lets
//! that pass, up to a held barrier.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use offramp_core::sync::Mutex;
use offramp_runtime::{self as rt, Blocking, EventKind};
use opencl_sys::{self as cl, cl_command_queue_properties, cl_command_type};

use super::event::{Issued, Released};
use super::{Command, Context, Device, Event, clock};
use crate::error::{Error, Result, require};
use crate::ffi::{Order, Properties};
use crate::handle::{self, Name, Object, object};

pub(crate) struct Queue {
    name: Name<Self>,
    pub(crate) context: Arc<Context>,
    pub(crate) device: Arc<Device>,
    pub(crate) flags: cl_command_queue_properties,
    pub(crate) properties: Properties,
    /// Unlike the handle, never that of another queue.
    pub(super) id: u64,
    /// The device's index in the context.
    pub(super) site: usize,
    pub(super) lane: rt::Queue,
    /// Whether the backlog has anything, so that most commands need not lock it.
    holds: AtomicBool,
    backlog: Mutex<Backlog>,
}
object!(Queue, "command queue", CL_INVALID_COMMAND_QUEUE);

#[derive(Default)]
struct Backlog {
    /// The events of the held commands, by their numbers.
    events: BTreeMap<u64, Arc<Event>>,
    /// The last held command that all later ones must follow.
    gate: Option<u64>,
    count: u64,
}

impl Queue {
    pub(crate) fn create(
        context: Arc<Context>,
        device: Arc<Device>,
        flags: cl_command_queue_properties,
        properties: Properties,
    ) -> Result<Arc<Self>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let site = context.index_of(&device)?;
        let lane = device.inner.queue().map_err(|cause| context.reported(cause.into()))?;
        handle::create(|name| Self {
            name,
            context,
            device,
            flags,
            properties,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            site,
            lane,
            holds: AtomicBool::new(false),
            backlog: Mutex::default(),
        })
    }

    pub(super) fn profiles(&self) -> bool {
        self.flags & cl::CL_QUEUE_PROFILING_ENABLE != 0
    }

    fn is_in_order(&self) -> bool {
        self.flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    /// Enqueues `command` and returns at once.
    #[inline]
    pub(crate) fn enqueue(
        self: &Arc<Self>,
        kind: cl_command_type,
        command: Command,
        order: Order,
    ) -> Result {
        self.run(kind, command, order, false)
    }

    /// Enqueues `command`, and waits for it if the call `blocks`.
    pub(crate) fn run(
        self: &Arc<Self>,
        kind: cl_command_type,
        command: Command,
        order: Order,
        blocks: bool,
    ) -> Result {
        let mut is_free = !self.holds.load(Ordering::Acquire);
        for event in &order.waits {
            self.context.expect_own("event", &event.context)?;
            is_free &= !event.is_held() && !event.has_failed();
        }
        let blocking = if blocks { Blocking::Yes } else { Blocking::No };
        if is_free && !order.event.is_wanted() {
            return self
                .issue(&command, &order.waits, None, blocking)
                .map_err(|error| self.context.reported(error));
        }
        let event = Event::of_command(self, kind)?;
        if is_free {
            let issued = self.issue_marked(&command, &order.waits, &event, blocking);
            let issued = issued.map_err(|error| self.context.reported(error))?;
            // Nobody else knows the event yet, so nothing waits for it.
            drop(event.settle(Ok(issued)));
        } else {
            command.prepare()?;
            self.hold(&event, command, order.waits.into_vec());
        }
        if blocks {
            event.wait()?;
        }
        if order.event.is_wanted() {
            order.event.set(event.retain());
        }
        Ok(())
    }

    /// Waits for all commands so far.
    pub(crate) fn finish(&self) -> Result {
        if self.holds.load(Ordering::Acquire) {
            let held: Vec<_> = self.backlog.lock().events.values().cloned().collect();
            held.iter().for_each(|event| event.wait_while_held());
        }
        let synced = self.lane.sync(None).map_err(Error::from);
        synced.map_err(|error| self.context.reported(error.with_code(cl::CL_OUT_OF_RESOURCES)))
    }

    #[inline]
    fn issue(
        &self,
        command: &Command,
        waits: &[Arc<Event>],
        event: Option<&Arc<Event>>,
        blocking: Blocking,
    ) -> Result {
        self.follow(waits)?;
        command.issue(self, &self.lane, event, blocking)
    }

    #[inline]
    fn follow(&self, waits: &[Arc<Event>]) -> Result {
        Ok(waits
            .iter()
            .filter_map(|event| event.work())
            .try_for_each(|work| self.lane.wait_for(work))?)
    }

    /// Issues `command` with the runtime's events that `event` needs.
    fn issue_marked(
        &self,
        command: &Command,
        waits: &[Arc<Event>],
        event: &Arc<Event>,
        blocking: Blocking,
    ) -> Result<Issued> {
        if !self.profiles() {
            self.issue(command, waits, Some(event), blocking)?;
            let end = (blocking == Blocking::No).then(|| self.lane.event(EventKind::Plain));
            return Ok(Issued { end: end.transpose()?, start: None });
        }
        command.prepare()?;
        self.follow(waits)?;
        let start = (clock::now(), self.lane.event(EventKind::Timed)?);
        command.issue(self, &self.lane, Some(event), blocking)?;
        Ok(Issued { end: Some(self.lane.event(EventKind::Timed)?), start: Some(start) })
    }

    /// Keeps `command` until none of the events that it depends on is held, which may be now.
    fn hold(self: &Arc<Self>, event: &Arc<Event>, command: Command, mut waits: Vec<Arc<Event>>) {
        let mut backlog = self.backlog.lock();
        let follows_all = waits.is_empty()
            && [cl::CL_COMMAND_MARKER, cl::CL_COMMAND_BARRIER].contains(&event.kind);
        if follows_all && !self.is_in_order() {
            waits.extend(backlog.events.values().cloned());
        } else {
            waits.extend(backlog.gate.and_then(|gate| backlog.events.get(&gate)).cloned());
        }
        backlog.count += 1;
        let number = backlog.count;
        backlog.events.insert(number, Arc::clone(event));
        if self.is_in_order() || event.kind == cl::CL_COMMAND_BARRIER {
            backlog.gate = Some(number);
        }
        self.holds.store(true, Ordering::Release);
        drop(backlog);

        let (queue, event) = (Arc::clone(self), Arc::clone(event));
        let held =
            Arc::new(Held { queue, event, number, command, waits, pending: AtomicUsize::new(1) });
        held.waits.iter().for_each(|event| event.hold(&held));
        if let Some(released) = held.remove_dependency() {
            Held::release(released);
        }
    }

    /// Takes `held` out of the backlog and gives its event the outcome. Both happen under one
    /// lock, so that neither a new command nor `finish` sees one without the other.
    fn settle(&self, held: &Held, outcome: Result<Issued>) -> Option<Released> {
        let mut backlog = self.backlog.lock();
        let released = held.event.settle(outcome.map_err(|error| error.code));
        backlog.events.remove(&held.number);
        self.holds.store(!backlog.events.is_empty(), Ordering::Release);
        released
    }
}

/// A command that the runtime has not been given.
pub(super) struct Held {
    queue: Arc<Queue>,
    event: Arc<Event>,
    number: u64,
    command: Command,
    waits: Vec<Arc<Event>>,
    /// How many of `waits` are held, plus one until all of them have been asked.
    pending: AtomicUsize,
}

impl Held {
    pub(super) fn add_dependency(&self) {
        self.pending.fetch_add(1, Ordering::AcqRel);
    }

    /// Issues or fails the command if this was its last dependency.
    fn remove_dependency(&self) -> Option<Released> {
        if self.pending.fetch_sub(1, Ordering::AcqRel) > 1 {
            return None;
        }
        self.queue.settle(self, self.issue())
    }

    fn issue(&self) -> Result<Issued> {
        require!(
            !self.waits.iter().any(|event| event.has_failed()),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "the command waited for an event that failed"
        );
        let issued = self.queue.issue_marked(&self.command, &self.waits, &self.event, Blocking::No);
        issued.map_err(|error| self.queue.context.reported(error))
    }

    /// Issues all that `first` sets free, directly or not. Callbacks come last, since they may
    /// wait for any of it.
    pub(super) fn release(first: Released) {
        let (mut fresh, mut done) = (VecDeque::from([first]), Vec::new());
        while let Some(mut released) = fresh.pop_front() {
            fresh.extend(
                released.take_commands().iter().filter_map(|held| held.remove_dependency()),
            );
            done.push(released);
        }
        done.into_iter().for_each(Released::notify);
    }
}

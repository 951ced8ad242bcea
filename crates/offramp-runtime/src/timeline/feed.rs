//! Getting work to the driver: at once when nothing stands in the way, and otherwise in order
//! from the list of held steps.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use offramp_core::sync::atomic::Ordering;
use offramp_core::sync::{MutexGuard, thread_local};
use offramp_core::{Command, Error, ErrorKind, Result};

use super::{Op, OwnedCommand, Point, State, Task, Timeline};
use crate::memory::{self, Use};
use crate::{Blocking, Device, Event, service};

thread_local! {
    /// The timeline whose task this thread is running.
    static RUNNING: Cell<*const Timeline> = const { Cell::new(std::ptr::null()) };
}

/// Whether this thread is running a task of any queue.
pub(crate) fn is_in_task() -> bool {
    !RUNNING.with(Cell::get).is_null()
}

/// A position that cannot go to the driver yet.
pub(super) struct Step {
    position: u64,
    /// Work on other queues that comes first.
    after: Vec<Event>,
    op: Op<OwnedCommand>,
    /// Whether its caller waits for it, and will collect its failure.
    blocking: Blocking,
}

impl Timeline {
    /// Gives `op` the next position, behind `after` and behind conflicting uses of `uses`.
    ///
    /// # Safety
    /// The commands of `op` keep the contract of [`offramp_core::Backend::submit`], given that
    /// order and that the memory in `uses` stays valid.
    pub(crate) unsafe fn submit(
        self: &Arc<Self>,
        op: Op<Command<'_>>,
        uses: &[Use<'_>],
        mut after: Vec<Event>,
        blocking: Blocking,
    ) -> Result<u64> {
        self.expect_ours()?;
        if blocking == Blocking::Yes {
            self.refuse_own_task()?;
        }
        let state = self.state.lock();
        let position = self.submitted.load(Ordering::Relaxed) + 1;
        let is_next = self.issued() + 1 == position;
        memory::claim(uses, self, position, &mut after)?;
        self.submitted.store(position, Ordering::Release);

        if is_next && after.is_empty() && !matches!(op, Op::Task(_)) {
            // SAFETY: everything that `op` must follow is on this queue already.
            let issued = unsafe { self.issue(&op, |command| *command, &state) };
            self.note_issued(position, &state);
            drop(state);
            if let Err(error) = issued {
                // SAFETY: the contracts are the same.
                return unsafe { self.resubmit(error, op, uses, blocking) };
            }
        } else {
            let step = Step { position, after, op: op.into_owned(), blocking };
            self.hold(step, is_next, state)?;
        }
        if blocking == Blocking::Yes {
            self.wait(position, None, None)?;
            self.check_results(position)?;
        }
        Ok(position)
    }

    /// Tries a command that the driver has refused again, if giving cached memory back may help.
    ///
    /// # Safety
    /// As [`Timeline::submit`].
    #[cold]
    unsafe fn resubmit(
        self: &Arc<Self>,
        error: Error,
        op: Op<Command<'_>>,
        uses: &[Use<'_>],
        blocking: Blocking,
    ) -> Result<u64> {
        if !matches!(op, Op::Command(_)) || !self.made_room(&error) {
            return Err(error);
        }
        // SAFETY: the contracts are the same.
        unsafe { self.submit(op, uses, Vec::new(), blocking) }
    }

    fn made_room(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::OutOfMemory && self.device.trim() > 0
    }

    /// Runs `step` as far as its caller may wait, and leaves the rest to a service thread.
    #[inline(never)]
    fn hold(
        self: &Arc<Self>,
        mut step: Step,
        is_next: bool,
        mut state: MutexGuard<'_, State>,
    ) -> Result<()> {
        let (position, blocking) = (step.position, step.blocking);
        if !is_next {
            state.held.push_back(step);
            return match blocking {
                Blocking::Yes => self.collect_outcome(position, state),
                Blocking::No => Ok(()),
            };
        }
        drop(state);
        let outcome = self.advance(&mut step, blocking);
        let mut state = self.state.lock();
        if outcome == Ok(false) {
            state.held.push_front(step);
        } else {
            self.note_issued(position, &state);
            self.progress.notify_all();
        }
        if !state.held.is_empty() {
            drop(state);
            let timeline = Arc::clone(self);
            if let Err(error) = service::spawn(move || timeline.feed(Self::advance_fully)) {
                self.feed(|_, _| Err(error.clone()));
            }
        }
        outcome.map(drop)
    }

    fn collect_outcome(&self, position: u64, mut state: MutexGuard<'_, State>) -> Result<()> {
        while self.issued() < position {
            state = self.progress.wait(state);
        }
        let mut own = state.awaited_failures.extract_if(.., |(at, _)| *at == position);
        own.next().map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Passes held steps to `run` until there are none.
    fn feed(self: &Arc<Self>, run: impl Fn(&Arc<Self>, &mut Step) -> Result<()>) {
        let mut next = self.state.lock().held.pop_front();
        while let Some(mut step) = next {
            let outcome = run(self, &mut step);
            let mut state = self.state.lock();
            match (outcome, step.blocking) {
                (Ok(()), _) => {}
                (Err(error), Blocking::Yes) => state.awaited_failures.push((step.position, error)),
                (Err(error), Blocking::No) => self.note_failure(&mut state, step.position, error),
            }
            self.note_issued(step.position, &state);
            next = state.held.pop_front();
            self.progress.notify_all();
        }
    }

    fn advance_fully(self: &Arc<Self>, step: &mut Step) -> Result<()> {
        self.advance(step, Blocking::Yes).map(drop)
    }

    /// Issues `step`, the first position that has not been; `false` if that would have to block.
    fn advance(self: &Arc<Self>, step: &mut Step, blocking: Blocking) -> Result<bool> {
        while let Some(event) = step.after.last() {
            if !self.order_after(event, blocking)? {
                return Ok(false);
            }
            step.after.pop();
        }
        match &step.op {
            Op::Task(task) if task.slow && blocking == Blocking::No => return Ok(false),
            Op::Task(task) => self.run_task(task, step.position)?,
            op => {
                // SAFETY: the step is in its turn and ordered after its dependencies, as `submit` asks.
                let issue = || unsafe { self.issue(op, OwnedCommand::get, &self.state.lock()) };
                issue().or_else(|error| {
                    let may_retry = matches!(op, Op::Command(_)) && self.made_room(&error);
                    if may_retry { issue() } else { Err(error) }
                })?;
            }
        }
        Ok(true)
    }

    /// Makes later commands follow `event`: in the driver if it knows both queues, and otherwise
    /// by waiting here.
    fn order_after(&self, event: &Event, blocking: Blocking) -> Result<bool> {
        let Point { timeline: other, position } = event.point();
        let deadline = (blocking == Blocking::No).then(Instant::now);
        if !self.device.shares_platform(other.device) {
            return event.reached(deadline);
        }
        if !other.wait_issued(*position, deadline)? {
            return Ok(false);
        }
        if other.has_completed(*position) || self.enqueue_wait(event).is_ok() {
            return Ok(true);
        }
        // Later commands count on this order, so it must hold even if the driver will not see to it.
        event.reached(deadline)
    }

    fn enqueue_wait(&self, event: &Event) -> Result<()> {
        let marker = event.marker()?;
        let _state = self.state.lock();
        // SAFETY: the marker is live and of this platform, and the lock is held.
        let wait = |raw| unsafe { self.device.backend().enqueue_wait(self.raw, raw) };
        marker.raw().map_or(Ok(()), wait)
    }

    /// # Safety
    /// As [`Timeline::submit`], and `op` is ordered after all that it must follow.
    unsafe fn issue<'a, C>(
        &self,
        op: &'a Op<C>,
        borrow: impl FnOnce(&'a C) -> Command<'a>,
        _locked: &MutexGuard<'_, State>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the commands, and the lock makes this the only submitter.
        // A marker is used by others only once its position has been issued.
        unsafe {
            match op {
                Op::Command(command) => self.device.backend().submit(self.raw, &borrow(command)),
                Op::Sequence(sequence) => sequence.submit(self.raw),
                Op::Record(marker) => marker.record(self.raw),
                Op::Task(_) | Op::Nothing => Ok(()),
            }
        }
    }

    fn run_task(self: &Arc<Self>, task: &Task, position: u64) -> Result<()> {
        let mut turn = Turn { timeline: self, position, drained: false };
        let outer = RUNNING.with(|running| running.replace(Arc::as_ptr(self)));
        let outcome = catch_unwind(AssertUnwindSafe(|| (task.run)(&mut turn)));
        RUNNING.with(|running| running.set(outer));
        let outcome = outcome.unwrap_or_else(|payload| Err(Error::from_panic(&*payload)));
        // A failure is noted under the lock, and must be there before the position counts as past.
        if turn.drained && outcome.is_ok() {
            self.note_completed(position);
        }
        outcome
    }

    /// Refuses a wait that could never end because this thread is what the queue waits for.
    pub(super) fn refuse_own_task(&self) -> Result<()> {
        if std::ptr::eq(RUNNING.with(Cell::get), self) {
            return Err(Error::Busy(
                "a host callback cannot wait for its own queue, which is waiting for the callback"
                    .into(),
            ));
        }
        Ok(())
    }
}

/// A task's use of its queue. Earlier commands have been issued, but may still be running.
pub(crate) struct Turn<'a> {
    timeline: &'a Arc<Timeline>,
    position: u64,
    drained: bool,
}

impl Turn<'_> {
    pub(crate) fn device(&self) -> Device {
        self.timeline.device
    }

    /// The point that passes when the task and what it submitted are done.
    pub(crate) fn point(&self) -> Point {
        self.timeline.point(self.position)
    }

    /// # Safety
    /// As [`offramp_core::Backend::submit`].
    pub(crate) unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        let backend = self.device().backend();
        // SAFETY: the caller vouches for the command, and nothing else submits meanwhile.
        self.with_queue(|queue| unsafe { backend.submit(queue, command) })
    }

    /// Lets `enqueue` add work to the driver's queue, which it has to itself.
    pub(crate) fn with_queue<R>(&mut self, enqueue: impl FnOnce(offramp_core::RawQueue) -> R) -> R {
        self.drained = false;
        let _state = self.timeline.state.lock();
        enqueue(self.timeline.raw)
    }

    /// Waits for all that the driver has been given.
    pub(crate) fn drain(&mut self) -> Result<()> {
        let timeline = self.timeline;
        // SAFETY: the timeline keeps its queue alive.
        unsafe { timeline.device.backend().wait_queue(timeline.raw, None) }?;
        timeline.note_completed(self.position - 1);
        self.drained = true;
        Ok(())
    }
}

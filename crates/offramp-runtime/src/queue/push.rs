//! The way of every command onto a queue.

use offramp_core::{Command, Result};

use super::{Blocking, Queue, Sink, recording, unrecordable};
use crate::timeline::Op;
use crate::trace::{self, Work};
use crate::{Access, Memory, Use};

impl Queue {
    /// Adds `op` to the queue or its recording, zeroing any new memory in `uses` first. It is the
    /// runtime's own business, and stays off the trace.
    ///
    /// # Safety
    /// As [`Timeline::submit`](crate::timeline::Timeline::submit), now or at every replay.
    #[inline]
    pub(crate) unsafe fn push(
        &self,
        op: Op<Command<'_>>,
        uses: &[Use<'_>],
        blocking: Blocking,
    ) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { self.push_traced(|| None, op, uses, blocking) }
    }

    /// As [`Queue::push`], for a command that the program asked for. `describe` is called only if
    /// commands are being timed.
    ///
    /// # Safety
    /// As [`Queue::push`].
    #[inline]
    pub(crate) unsafe fn push_traced<W: Into<Option<Work>>>(
        &self,
        describe: impl FnOnce() -> W,
        op: Op<Command<'_>>,
        uses: &[Use<'_>],
        blocking: Blocking,
    ) -> Result<()> {
        match &*self.sink {
            Sink::Live(timeline) if uses.iter().all(|one| one.memory.is_initialised()) => {
                // SAFETY: the caller's promise is the timeline's contract.
                unsafe { timeline.submit(op, uses, Vec::new(), blocking) }.map(drop)
            }
            _ => {
                let work = if self.is_timed() { describe().into() } else { None };
                // SAFETY: the contracts are the same.
                unsafe { self.initialise_and_push(work, op, uses, blocking) }
            }
        }
    }

    #[cold]
    fn is_timed(&self) -> bool {
        match &*self.sink {
            Sink::Live(_) => false,
            Sink::Timed(..) => true,
            Sink::Tape(_) => trace::times_commands(),
        }
    }

    /// # Safety
    /// As [`Queue::push`].
    #[inline(never)]
    unsafe fn initialise_and_push(
        &self,
        work: Option<Work>,
        op: Op<Command<'_>>,
        uses: &[Use<'_>],
        blocking: Blocking,
    ) -> Result<()> {
        let is_new = |one: &&Use<'_>| !one.memory.is_initialised();
        for one in uses.iter().filter(is_new) {
            if one.access != Access::Overwrite || self.is_recorder() {
                one.memory.initialise(|| self.zero(one.memory))?;
            }
        }
        // SAFETY: the contracts are the same.
        let outcome = unsafe { self.deliver(work, op, uses, blocking) };
        // A blocking command that reports an earlier kernel's fault has itself been done.
        if matches!(outcome, Ok(()) | Err(offramp_core::Error::KernelFault(_))) {
            uses.iter().filter(is_new).try_for_each(|one| one.memory.initialise(|| Ok(())))?;
        }
        outcome
    }

    /// Whether it only keeps its commands for a recording.
    pub(crate) fn is_recorder(&self) -> bool {
        matches!(*self.sink, Sink::Tape(_))
    }

    /// # Safety
    /// As [`Queue::push`].
    unsafe fn deliver(
        &self,
        work: Option<Work>,
        op: Op<Command<'_>>,
        uses: &[Use<'_>],
        blocking: Blocking,
    ) -> Result<()> {
        match (&*self.sink, work) {
            (Sink::Timed(timeline, track), Some(work)) => {
                track.keep_up();
                // SAFETY: the track is this timeline's, whose contract is the caller's promise.
                unsafe {
                    timeline.submit(track.timed(work, op.into_owned()), uses, Vec::new(), blocking)
                }
                .map(drop)
            }
            (Sink::Live(timeline) | Sink::Timed(timeline, _), _) => {
                // SAFETY: the caller's promise is the timeline's contract.
                unsafe { timeline.submit(op, uses, Vec::new(), blocking) }.map(drop)
            }
            (Sink::Tape(_), _) if blocking == Blocking::Yes => Err(unrecordable("a blocking copy")),
            (Sink::Tape(tape), work) => {
                tape.lock().as_mut().ok_or_else(recording::finished)?.add(work, op, uses);
                Ok(())
            }
        }
    }

    fn zero(&self, memory: &Memory) -> Result<()> {
        if self.is_recorder() || memory.device() != self.device {
            return memory.device().queue()?.zero(memory);
        }
        // A block is aligned and sized in whole words, which fill faster than bytes.
        const WORD: [u8; 4] = [0; 4];
        let len = memory.size().next_multiple_of(WORD.len());
        let fill = Op::Command(Command::Fill { dst: memory.address(), pattern: &WORD, len });
        let uses = [Use { memory, access: Access::Write }];
        let work = self.is_timed().then(|| Work::zero(len));
        // SAFETY: the fill stays inside the block, on its own device, and is ordered by `uses`.
        unsafe { self.deliver(work, fill, &uses, Blocking::No) }
    }
}

//! Failures of held commands, which no caller is there to be told of when they happen.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use offramp_core::{Error, ErrorKind, Result};

use super::{State, Timeline};

/// Past this many faults that nobody has waited for, later ones are dropped.
const MOST_FAULTS: usize = 1024;
/// Each verdict holds a little memory until it is given, so only this many may wait.
const MOST_VERDICTS: usize = 64;

/// Says whether finished work has faulted. It is quick, and takes no lock.
pub(crate) type Verdict = Box<dyn Fn() -> Result<()> + Send>;

/// Each is kept with its position.
#[derive(Default)]
pub(super) struct Failures {
    /// The first failure of any other kind. Events show it until a sync reports it.
    first: Option<(u64, Error)>,
    /// Kernels' faults, oldest first. The first wait that covers one takes it.
    faults: VecDeque<(u64, Error)>,
    /// What nobody has asked yet about launches that may have faulted, oldest first.
    verdicts: VecDeque<(u64, Verdict)>,
}

impl Failures {
    fn is_empty(&self) -> bool {
        self.first.is_none() && self.faults.is_empty() && self.verdicts.is_empty()
    }

    fn add_fault(&mut self, position: u64, error: Error) {
        if self.faults.len() < MOST_FAULTS {
            let earlier = self.faults.partition_point(|(at, _)| *at <= position);
            self.faults.insert(earlier, (position, error));
        }
    }

    fn earliest(&self, position: u64) -> Result<()> {
        let covered =
            self.first.iter().chain(self.faults.front()).filter(|(at, _)| *at <= position);
        covered.min_by_key(|(at, _)| *at).map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    fn take_faults(&mut self, position: u64) -> Result<()> {
        let covered = self.faults.partition_point(|(at, _)| *at <= position);
        self.faults.drain(..covered).next().map_or(Ok(()), |(_, error)| Err(error))
    }
}

impl Timeline {
    pub(super) fn note_failure(&self, state: &mut State, position: u64, error: Error) {
        let failures = &mut state.failures;
        if error.kind() != ErrorKind::KernelFault {
            tracing::warn!(device = %self.device, %error, "a queued command failed");
            failures.first.get_or_insert((position, error));
        } else {
            failures.add_fault(position, error);
        }
        self.failed.store(true, Ordering::Release);
    }

    /// Whether [`Timeline::judge_later`] may be given another verdict.
    pub(crate) fn takes_verdicts(&self) -> bool {
        let mut waiting = 0;
        let _ = self.with_failures(|failures| {
            waiting = failures.verdicts.len();
            Ok(())
        });
        waiting < MOST_VERDICTS
    }

    /// Has the first wait that covers `position` ask for `verdict`. Unlike a task, that holds back no
    /// later command and takes no thread. A wait on another thread that comes between the command
    /// and this call leaves the fault for the next wait.
    pub(crate) fn judge_later(&self, position: u64, verdict: Verdict) {
        let mut state = self.state.lock();
        let verdicts = &mut state.failures.verdicts;
        verdicts.insert(verdicts.partition_point(|(at, _)| *at <= position), (position, verdict));
        self.failed.store(true, Ordering::Release);
    }

    /// Asks for the last verdicts of a closed queue, and drops those whose work will never end. They
    /// hold memory whose ledger holds the timeline.
    pub(super) fn judge_all(&self) {
        let _ = self.with_failures(|_| Ok(()));
        let left = std::mem::take(&mut self.state.lock().failures.verdicts);
        drop(left);
    }

    /// Fails if a command up to `position` has, and that has not been reported for good.
    pub(crate) fn check_failure(&self, position: u64) -> Result<()> {
        self.with_failures(|failures| failures.earliest(position))
    }

    /// Reports, once, the first fault of a kernel up to `position`, and forgets the others.
    pub(crate) fn take_fault(&self, position: u64) -> Result<()> {
        self.with_failures(|failures| failures.take_faults(position))
    }

    /// For a caller who is about to read what the commands up to `position` wrote: as
    /// [`Timeline::take_fault`], and fails until the next sync if one of them was not run.
    pub(super) fn check_results(&self, position: u64) -> Result<()> {
        self.take_fault(position)?;
        match self.check_failure(position) {
            Err(Error::CallbackPanicked(_)) => Ok(()),
            outcome => outcome,
        }
    }

    /// Reports, once, the first failure of any kind up to `position`, and forgets the others.
    pub(super) fn take_failure(&self, position: u64) -> Result<()> {
        self.with_failures(|failures| {
            let outcome = failures.earliest(position);
            failures.first.take_if(|(at, _)| *at <= position);
            outcome.and(failures.take_faults(position))
        })
    }

    #[inline]
    fn with_failures(&self, report: impl FnOnce(&mut Failures) -> Result<()>) -> Result<()> {
        if !self.failed.load(Ordering::Acquire) {
            return Ok(());
        }
        let mut state = self.state.lock();
        let failures = &mut state.failures;
        // In a forked child, the memory that a verdict reads may not be mapped.
        let is_due = |at: u64| !self.is_inherited() && self.has_completed(at);
        let due = failures.verdicts.partition_point(|(at, _)| is_due(*at));
        let given: Vec<_> = failures.verdicts.drain(..due).collect();
        for (at, verdict) in &given {
            verdict().unwrap_or_else(|error| failures.add_fault(*at, error));
        }
        let outcome = report(failures);
        self.failed.store(!failures.is_empty(), Ordering::Release);
        // What the verdicts hold is released with no lock held.
        drop(state);
        outcome
    }
}

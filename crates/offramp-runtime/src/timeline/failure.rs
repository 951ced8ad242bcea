//! Failures of held commands, which no caller is there to be told of when they happen.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use offramp_core::{Error, ErrorKind, Result};

use super::{State, Timeline};

/// Past this many faults that nobody has waited for, later ones are dropped.
const MOST_FAULTS: usize = 1024;

/// Each is kept with its position.
#[derive(Default)]
pub(super) struct Failures {
    /// The first failure of any other kind. Events show it until a sync reports it.
    first: Option<(u64, Error)>,
    /// Kernels' faults, oldest first. The first wait that covers one takes it.
    faults: VecDeque<(u64, Error)>,
}

impl Failures {
    fn is_empty(&self) -> bool {
        self.first.is_none() && self.faults.is_empty()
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
        } else if failures.faults.len() < MOST_FAULTS {
            failures.faults.push_back((position, error));
        }
        self.failed.store(true, Ordering::Release);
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
        let outcome = report(&mut state.failures);
        self.failed.store(!state.failures.is_empty(), Ordering::Release);
        outcome
    }
}

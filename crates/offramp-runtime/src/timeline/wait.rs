//! Finding out that a position has passed, with as few driver events as possible.

use std::sync::Arc;
use std::time::Instant;

use offramp_core::sync::atomic::Ordering;
use offramp_core::{Error, EventKind, Result};

use super::Timeline;
use crate::event::Marker;

impl Timeline {
    /// Waits for all commands so far, and reports a failure among them.
    pub(crate) fn sync(&self, deadline: Option<Instant>) -> Result<()> {
        let position = self.submitted.load(Ordering::Acquire);
        if !self.wait(position, None, deadline)? {
            return Err(Error::Timeout);
        }
        self.take_failure(position)
    }

    /// Waits for `position`; `false` if `deadline` came first. `exact` is the marker that is
    /// recorded at that position, if there is one.
    pub(crate) fn wait(
        &self,
        position: u64,
        exact: Option<&Marker>,
        deadline: Option<Instant>,
    ) -> Result<bool> {
        if self.has_completed(position) {
            return Ok(true);
        }
        if !self.wait_issued(position, deadline)? {
            return Ok(false);
        }
        let is_tail = self.issued() == position;

        let (covered, reached) = if let Some(marker) = exact.filter(|marker| marker.raw().is_some())
        {
            (position, marker.wait(deadline)?)
        } else if self.has_completed(position) {
            return Ok(true);
        } else if !is_tail && let Ok((covered, marker)) = self.marker_covering(position) {
            (covered, marker.wait(deadline)?)
        } else {
            // With no marker to be had this still ends the wait, whose caller may free memory next.
            // SAFETY: `self` keeps its queue alive.
            (position, unsafe { self.device.backend().wait_queue(self.raw, deadline) }?)
        };
        if reached {
            self.note_completed(covered);
        }
        Ok(reached)
    }

    /// Waits until the driver has `position`; `false` if `deadline` came first.
    #[inline]
    pub(super) fn wait_issued(&self, position: u64, deadline: Option<Instant>) -> Result<bool> {
        self.expect_ours()?;
        if self.issued() >= position { Ok(true) } else { self.wait_for_feeder(position, deadline) }
    }

    fn wait_for_feeder(&self, position: u64, deadline: Option<Instant>) -> Result<bool> {
        let mut state = self.state.lock();
        while self.issued() < position {
            match deadline {
                Some(deadline) if deadline <= Instant::now() => return Ok(false),
                Some(deadline) => {
                    let left = deadline.saturating_duration_since(Instant::now());
                    state = self.progress.wait_for(&self.state, state, left);
                }
                None => {
                    self.refuse_own_task()?;
                    state = self.progress.wait(state);
                }
            }
        }
        Ok(true)
    }

    /// The earliest marker behind `position`, which has been issued, and the last position that it
    /// covers. If there is none, one is recorded behind all that the driver has.
    pub(crate) fn marker_covering(&self, position: u64) -> Result<(u64, Arc<Marker>)> {
        let mut state = self.state.lock();
        let first = state.markers.partition_point(|(covered, _)| *covered < position);
        if let Some(found) = state.markers.get(first) {
            return Ok(found.clone());
        }
        while state.markers.len() > 1 {
            let (covered, oldest) = &state.markers[0];
            if !self.has_completed(*covered) && !oldest.wait(Some(Instant::now()))? {
                break;
            }
            self.note_completed(*covered);
            state.markers.pop_front();
        }
        let marker = Arc::new(Marker::new(self.device, EventKind::Plain)?);
        // SAFETY: the lock is held, and nobody else has the marker yet.
        unsafe { marker.record(self.raw) }?;
        let entry = (self.issued(), marker);
        state.markers.push_back(entry.clone());
        Ok(entry)
    }
}

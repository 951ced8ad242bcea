//! A position on a timeline.

use std::sync::Arc;
use std::time::{Duration, Instant};

use offramp_core::{ErrorKind, Result};

use super::Timeline;
use crate::Device;

const RETRY_AFTER: Duration = Duration::from_millis(1);

pub(crate) type Points = Vec<Point>;

/// Stands for the commands of one queue up to and including `position`.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) position: u64,
}

impl Point {
    pub(crate) fn device(&self) -> Device {
        self.timeline.device
    }

    pub(crate) fn is_on(&self, timeline: &Timeline) -> bool {
        std::ptr::eq(&*self.timeline, timeline)
    }

    /// Whether `later` cannot pass before this point has.
    pub(crate) fn precedes(&self, later: &Self) -> bool {
        self.is_on(&later.timeline) && self.position <= later.position
    }

    /// Whether the point is known to have passed, without asking the driver.
    pub(crate) fn is_known_past(&self) -> bool {
        self.timeline.has_completed(self.position)
    }

    /// Whether the point has passed. On a lost device, and on a queue of the parent process, every
    /// point has, since nothing runs.
    pub(crate) fn has_passed(&self) -> bool {
        self.is_known_past()
            || self.has_ended(self.timeline.wait(self.position, None, Some(Instant::now())))
    }

    /// Waits for the point, unless that means waiting for the host, which may be waiting for the
    /// caller. Says whether it has passed.
    pub(crate) fn wait_for_device(&self) -> bool {
        let is_issued = self.timeline.is_inherited() || self.timeline.issued() >= self.position;
        is_issued && self.has_ended(self.wait().map(|()| true))
    }

    pub(crate) fn wait(&self) -> Result<()> {
        self.timeline.wait(self.position, None, None).map(drop)
    }

    /// Waits for the point, and fails if the work before it did not write what it should.
    pub(crate) fn collect(&self) -> Result<()> {
        self.wait()?;
        self.timeline.check_results(self.position)
    }

    /// Returns only when the work can touch no memory, however often waiting for it fails.
    pub(crate) fn outlast(&self) {
        while !self.has_ended(self.wait().map(|()| true)) {
            std::thread::sleep(RETRY_AFTER);
        }
    }

    fn has_ended(&self, waited: Result<bool>) -> bool {
        waited.unwrap_or_else(|error| {
            error.kind() == ErrorKind::DeviceLost || self.timeline.is_inherited()
        })
    }
}

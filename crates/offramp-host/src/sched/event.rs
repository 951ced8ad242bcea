//! Events, which are positions in a queue.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use offramp_core::{EventKind, Result};

use super::batch::Task;
use super::{Queue, lock};

/// The moment at which `queue` has completed `position` tasks.
#[derive(Clone)]
pub(super) struct Marker {
    pub(super) queue: Arc<Queue>,
    pub(super) position: u64,
}

impl Marker {
    pub(super) fn is_reached(&self) -> bool {
        self.queue.progress.completed() >= self.position
    }
}

/// When a queue reached a timed event.
#[derive(Default)]
pub(super) struct Stamp(Mutex<Option<Instant>>);

impl Stamp {
    pub(super) fn set(&self) {
        *lock(&self.0) = Some(Instant::now());
    }
}

pub(crate) struct Event {
    marker: Option<Marker>,
    stamp: Option<Arc<Stamp>>,
}

impl Event {
    pub(crate) fn new(kind: EventKind) -> Self {
        Self { marker: None, stamp: (kind == EventKind::Timed).then(Arc::default) }
    }

    pub(crate) fn record(&mut self, queue: &Arc<Queue>) -> Result<()> {
        if let Some(stamp) = &mut self.stamp {
            if Arc::get_mut(stamp).is_none() {
                // An earlier recording is pending, and would overwrite this one's time.
                *stamp = Arc::default();
            }
            if queue.is_empty() {
                stamp.set();
            } else {
                queue.push(Task::Stamp(Arc::clone(stamp)))?;
            }
        }
        let position = queue.submitted();
        match &mut self.marker {
            Some(marker) if Arc::ptr_eq(&marker.queue, queue) => marker.position = position,
            marker => *marker = Some(Marker { queue: Arc::clone(queue), position }),
        }
        Ok(())
    }

    /// Waits as [`wait`](super::wait()) does.
    pub(crate) fn wait(&self, deadline: Option<Instant>) -> Result<bool> {
        let Some(marker) = &self.marker else { return Ok(true) };
        super::wait(&marker.queue, marker.position, deadline)
    }

    /// Holds later work on `queue` back until this event completes.
    pub(crate) fn hold(&self, queue: &Arc<Queue>) -> Result<()> {
        match &self.marker {
            Some(marker) if !marker.is_reached() && !Arc::ptr_eq(&marker.queue, queue) => {
                marker.queue.pool.check_process()?;
                queue.push(Task::Await(marker.clone()))
            }
            _ => Ok(()),
        }
    }

    /// When a timed event completed.
    pub(crate) fn time(&self) -> Option<Instant> {
        *lock(&self.stamp.as_ref()?.0)
    }
}

//! The tools of a staged copy: a private driver queue, and pinned memory to pass bytes through.

use std::sync::Arc;

use offramp_core::sync::Mutex;
use offramp_core::{Command, MemoryKind, RawQueue, Result};

use super::Location;
use crate::Device;
use crate::event::Marker;
use crate::memory::Block;
use crate::timeline::Point;

/// A device's idle lanes.
#[derive(Default)]
pub(crate) struct SpareLanes(Mutex<Vec<RawQueue>>);

impl SpareLanes {
    /// Gives them back to the driver of `device`, whose lanes they are.
    pub(crate) fn release(&self, device: Device) {
        let spare = std::mem::take(&mut *self.0.lock());
        for raw in spare {
            // SAFETY: a lane is drained before it becomes a spare, and nobody else has it.
            unsafe { device.backend().destroy_queue(raw) };
        }
    }
}

/// A driver queue that one thread has to itself. Dropping it waits for its work.
pub(super) struct Lane {
    device: Device,
    raw: RawQueue,
}

impl Lane {
    pub(super) fn new(device: Device) -> Result<Self> {
        let spare = device.spare_lanes().0.lock().pop();
        let create = || device.with_room(|| device.backend().create_queue());
        Ok(Self { device, raw: spare.map_or_else(create, Ok)? })
    }

    /// # Safety
    /// As [`offramp_core::Backend::submit`].
    pub(super) unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller vouches for the command, and the queue is this lane's alone.
        unsafe { self.device.backend().submit(self.raw, command) }
    }

    pub(super) fn mark(&mut self, marker: &mut Marker) -> Result<()> {
        // SAFETY: both are borrowed exclusively; markers are made for the lane's own device.
        unsafe { marker.record(self.raw) }
    }

    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: only spare lanes are destroyed.
        unsafe { self.device.backend().wait_queue(self.raw, None) }.map(drop)
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // If the wait fails the device is lost, and whoever takes the lane next is told so.
        let _ = self.wait();
        self.device.spare_lanes().0.lock().push(self.raw);
    }
}

/// Pinned memory from the cache that no work is using. Declare it before the [`Lane`] that will,
/// so that the lane is dropped, and so drained, first.
pub(super) struct Bounce(Arc<Block>);

impl Bounce {
    pub(super) fn new(device: Device, size: usize) -> Result<Self> {
        device.take_block(MemoryKind::Pinned, size, None).map(Self)
    }

    pub(super) fn start(&self) -> Location {
        self.0.start()
    }

    /// Keeps the memory from being reused until `point` has passed.
    pub(super) fn use_until(&self, point: Point) {
        self.0.ledger.add_unknown_uses(vec![point]);
    }
}

impl Drop for Bounce {
    fn drop(&mut self) {
        self.0.device.cache_block(Arc::clone(&self.0));
    }
}

//! Commands that wait their turn, in storage that is reused.

use std::collections::VecDeque;
use std::sync::Arc;

use super::event::{Marker, Stamp};
use crate::abi::ALIGNMENT;
use crate::work::{Work, Workspace};

/// After a burst longer than this, the storage goes back to the allocator.
const MOST_KEPT: usize = 1 << 16;

/// One step of a queue.
pub(super) enum Task {
    /// Runs a command, whose payload starts at the given block of its batch.
    Run { work: Work, payload: usize },
    /// Gives the queue's drivers a larger workspace. It is mapped on submission, where a failure
    /// can be reported, so that running a command never fails.
    Adopt(Workspace),
    /// Holds the queue back until another reaches a position.
    Await(Marker),
    /// Notes the time.
    Stamp(Arc<Stamp>),
}

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Block([u8; ALIGNMENT]);

const _: () = assert!(align_of::<Block>() == ALIGNMENT);

#[derive(Default)]
pub(super) struct Batch {
    pub(super) tasks: VecDeque<Task>,
    payloads: Vec<Block>,
}

impl Batch {
    #[inline]
    pub(super) fn push_work(&mut self, work: Work, payload: &[u8]) {
        self.tasks.push_back(Task::Run { work, payload: self.payloads.len() });
        for bytes in payload.chunks(ALIGNMENT) {
            self.payloads.push_mut(Block([0; ALIGNMENT])).0[..bytes.len()].copy_from_slice(bytes);
        }
    }

    pub(super) fn payload(&self, block: usize) -> *const u8 {
        self.payloads[block..].as_ptr().cast()
    }

    /// Prepares a batch whose tasks have all been taken for new ones.
    pub(super) fn recycle(&mut self) {
        self.payloads.clear();
        if self.tasks.capacity().max(self.payloads.capacity()) > MOST_KEPT {
            *self = Self::default();
        }
    }
}

//! In checked mode a freed block is kept from reuse for a while, so that a stale address in it is
//! known for what it is.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Block;

/// The most blocks that one device keeps in quarantine.
pub(crate) const QUARANTINE_BLOCKS: usize = 1024;
/// The most bytes. The block that was freed last is kept whatever its size.
pub(crate) const QUARANTINE_BYTES: usize = 256 << 20;

/// Freed blocks, first in and first out.
#[derive(Default)]
pub(super) struct Quarantine {
    blocks: VecDeque<Arc<Block>>,
    bytes: usize,
}

impl Quarantine {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes `block` in, and returns the blocks that have to make room for it.
    pub(super) fn admit(&mut self, block: Arc<Block>) -> Vec<Arc<Block>> {
        self.bytes += block.capacity;
        let mut released = Vec::new();
        while (self.blocks.len() >= QUARANTINE_BLOCKS || self.bytes > QUARANTINE_BYTES)
            && let Some(oldest) = self.blocks.pop_front()
        {
            self.bytes -= oldest.capacity;
            released.push(oldest);
        }
        self.blocks.push_back(block);
        released
    }

    pub(super) fn release_all(&mut self) -> VecDeque<Arc<Block>> {
        std::mem::take(self).blocks
    }
}

//! Allocations that are known only by their address, as the C APIs hand them out.

use std::sync::Arc;

use offramp_core::{Address, Error, MemoryKind, Result};

use super::block::{Block, Owner};
use crate::Device;
use crate::timeline::busy_points;

impl Device {
    /// Allocates `size` bytes with unspecified contents, aligned to 256 bytes. The runtime does
    /// not order their uses. [`free_raw`] gives them back.
    ///
    /// # Errors
    /// A size of zero, and as [`Device::allocate`].
    pub fn allocate_raw(self, kind: MemoryKind, size: usize) -> Result<Address> {
        if size == 0 {
            return Err(Error::InvalidValue("cannot allocate 0 bytes".into()));
        }
        let block = self.take_block(kind, size, None)?;
        block.give_to(Owner::Raw, size);
        Ok(block.address)
    }
}

/// Frees the raw allocation that starts at `address`. Any queue may be using it, so the block is
/// reused only once every busy queue has passed the position that it has now.
///
/// # Errors
/// [`Error::InvalidAddress`] unless a live raw allocation starts there.
pub fn free_raw(address: Address) -> Result<()> {
    let claim = |block: &Arc<Block>| {
        if block.is_variable() {
            Err("is in a program's variable, not an allocation")
        } else if block.address != address {
            Err("is inside an allocation, not at its start")
        } else if !block.disown_raw() {
            Err("has already been freed")
        } else {
            Ok(Arc::clone(block))
        }
    };
    let block = Block::with(address, claim)
        .unwrap_or(Err("is not a live allocation"))
        .map_err(|reason| Error::InvalidAddress { address, reason })?;
    block.ledger.add_unknown_uses(busy_points());
    block.device.free_block(block);
    Ok(())
}

/// Frees every raw allocation, as [`free_raw`] would.
pub fn free_all_raw() {
    for address in Block::raw_addresses() {
        // It fails only if another thread has just freed the allocation.
        let _ = free_raw(address);
    }
}

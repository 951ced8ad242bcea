//! Copies and fills between any two places.
//!
//! What the queue's device can reach goes to it as a command. Everything else (pageable memory
//! with a GPU, GPUs of different vendors) becomes a task that passes the bytes through pinned memory.

mod fill;
mod lane;
mod location;
mod rect;
mod staging;

use offramp_core::{Address, Command, Error, Result};

pub(crate) use self::lane::SpareLanes;
pub use self::location::Location;
pub use self::rect::Pitched;
use crate::timeline::Op;
use crate::trace::Work;
use crate::{Blocking, Queue, Use};

impl Queue {
    /// Copies `len` bytes. Either side may belong to any device, or to none.
    ///
    /// # Safety
    /// Both ranges are valid until the copy is done (at every replay, on a recorder). Nothing
    /// writes `src` or touches `dst` meanwhile; for memory in `uses`, the runtime sees to all that.
    ///
    /// # Errors
    /// If the ranges overlap, or `dst` is read-only.
    pub unsafe fn copy(
        &self,
        dst: Location,
        src: Location,
        len: usize,
        uses: &[Use<'_>],
        blocking: Blocking,
    ) -> Result<()> {
        dst.expect_writable()?;
        let op = if len == 0 || dst.address == src.address {
            Op::Nothing
        } else if dst.address.abs_diff(src.address) < len as Address {
            return Err(Error::InvalidValue(format!(
                "cannot copy {len} bytes from {:#x} to {:#x}: the ranges overlap",
                src.address, dst.address
            )));
        } else if self.reaches(dst, src) {
            Op::Command(Command::Copy { dst: dst.address, src: src.address, len })
        } else {
            // SAFETY: the caller vouches for both ranges, which do not overlap.
            Op::Task(unsafe { staging::task(self.device(), dst, src, len) })
        };
        // SAFETY: as above, and the device reaches both sides of a command.
        unsafe { self.push_traced(|| Work::copy(dst, src, len), op, uses, blocking) }
    }

    /// Whether the device can be given a copy between these places as a command.
    fn reaches(&self, dst: Location, src: Location) -> bool {
        dst.is_reachable_from(self.device()) && src.is_reachable_from(self.device())
    }
}

//! A launch of a kernel, as a command.

use std::sync::Arc;

use offramp_runtime::{self as rt, Address, Blocking, ImageArg, Packed};
use smallvec::SmallVec;

use super::storage::Claims;
use super::{Access, Buffer};
use crate::error::Result;

/// A kernel with the arguments that it had when it was enqueued.
pub(crate) struct Launch {
    pub(super) kernel: rt::Kernel,
    pub(super) range: rt::Range,
    /// The device's index in the context.
    pub(super) site: usize,
    pub(super) block: SmallVec<[u8; 64]>,
    pub(super) local: SmallVec<[usize; 2]>,
    /// Each buffer or image, and the index of its parameter.
    pub(super) buffers: SmallVec<[(Arc<Buffer>, usize, Access); 4]>,
}

impl Launch {
    pub(super) fn prepare(&self) -> Result {
        Ok(self.kernel.prepare(&self.range)?)
    }

    #[inline]
    pub(super) fn issue<'a>(&'a self, mut claims: Claims<'a>, lane: &rt::Queue) -> Result {
        let mut block = SmallVec::<[u8; 256]>::from_slice(&self.block);
        for (buffer, param, access) in &self.buffers {
            let address = claims.local(buffer.storage(), *access)?.add(buffer.offset).address();
            if buffer.image().is_none() {
                let slot = &mut block[self.kernel.params()[*param].offset..];
                slot[..size_of::<Address>()].copy_from_slice(&address.to_ne_bytes());
            }
        }
        let images = self.images()?;
        let packed =
            Packed { args: &block, local: &self.local, images: &images, ..Packed::default() };
        // SAFETY: as for any command. Storage outlives the work on every queue.
        claims.issue(Blocking::No, |_| unsafe {
            lane.launch_with(&self.kernel, &self.range, &packed)
        })
    }

    #[inline]
    fn images(&self) -> Result<SmallVec<[ImageArg<'_>; 4]>> {
        let mut images = SmallVec::new();
        for (buffer, ..) in self.buffers.iter().filter(|(buffer, ..)| buffer.image().is_some()) {
            let revision = buffer.storage().revision();
            images.push(ImageArg { image: buffer.image_at(self.site)?, revision });
        }
        Ok(images)
    }
}

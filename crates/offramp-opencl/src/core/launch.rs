//! A launch of a kernel, as a command.

use std::sync::Arc;

use offramp_runtime::{self as rt, Address, Blocking, Bounds, Check, FaultHook, ImageArg, Packed};
use opencl_sys as cl;
use smallvec::SmallVec;

use super::storage::Claims;
use super::{Access, Buffer, Context, Event};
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
    #[inline]
    pub(super) fn is_checked(&self) -> bool {
        self.kernel.check() != Check::Off
    }

    pub(super) fn prepare(&self) -> Result {
        let (args, local, images) = (&self.block, &self.local, &self.images()?);
        let packed = Packed { args, local, images, ..Packed::default() };
        Ok(self.kernel.prepare_with(&self.range, &packed)?)
    }

    /// A fault that a check finds is the status of `event`.
    #[inline]
    pub(super) fn issue<'a>(
        &'a self,
        mut claims: Claims<'a>,
        lane: &rt::Queue,
        event: Option<&Arc<Event>>,
    ) -> Result {
        let mut block = SmallVec::<[u8; 256]>::from_slice(&self.block);
        for (buffer, param, access) in &self.buffers {
            let address = claims.local(buffer.storage(), *access)?.add(buffer.offset).address();
            if buffer.image().is_none() {
                let slot = &mut block[self.kernel.params()[*param].offset..];
                slot[..size_of::<Address>()].copy_from_slice(&address.to_ne_bytes());
            }
        }
        let images = self.images()?;
        let mut packed =
            Packed { args: &block, local: &self.local, images: &images, ..Packed::default() };
        let checks =
            self.is_checked().then(|| (self.bounds(), fault_hook(claims.context(), event)));
        if let Some((bounds, hook)) = &checks {
            (packed.bounds, packed.on_fault) = (bounds, Some(hook));
        }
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

    /// A kernel may touch its buffers and no more, though the allocation behind one is larger.
    fn bounds(&self) -> Vec<Bounds> {
        let buffers = self.buffers.iter().filter(|(buffer, ..)| buffer.image().is_none());
        let bounds = buffers.map(|(buffer, param, _)| Bounds {
            param: *param,
            size: buffer.size,
            writable: buffer.flags & cl::CL_MEM_READ_ONLY == 0,
        });
        bounds.collect()
    }
}

fn fault_hook(context: &Arc<Context>, event: Option<&Arc<Event>>) -> FaultHook {
    let (context, event) = (Arc::clone(context), event.map(Arc::downgrade).unwrap_or_default());
    Arc::new(move |fault| {
        if let Some(event) = event.upgrade() {
            event.note_fault();
        }
        context.report(&fault.clone().into());
    })
}

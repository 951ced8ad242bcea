//! Images. One is a buffer with a layout, so it is stored, moved and mapped as any buffer is.

use std::sync::{Arc, OnceLock};

use offramp_runtime::compiler::ir::image::Kind;
use offramp_runtime::{self as rt, ImageLayout};
use opencl_sys::{self as cl, cl_mem_flags};

use super::buffer::Contents;
use super::{Buffer, Context, Span};
use crate::error::{Result, error, require};
use crate::ffi::{HostPointer, Properties, Triple};

/// What makes a buffer an image.
pub(crate) struct Image {
    /// How the pixels lie in the storage, at every site.
    pub(crate) layout: ImageLayout,
    /// How the caller described them. Only the pitches differ, and only in memory of our own.
    pub(crate) stated: ImageLayout,
    /// As the kernels of each device see it.
    views: Box<[OnceLock<rt::Image>]>,
}

impl Image {
    fn new(context: &Context, layout: ImageLayout, stated: ImageLayout) -> Box<Self> {
        let views = context.devices.iter().map(|_| OnceLock::new()).collect();
        Box::new(Self { layout, stated, views })
    }

    /// The bytes of the `extent` pixels at `origin`, which lie inside.
    pub(crate) fn span(&self, origin: Triple, extent: Triple) -> Span {
        span_in(&self.layout, origin, extent)
    }
}

fn span_in(layout: &ImageLayout, origin: Triple, [width, rows, slices]: Triple) -> Span {
    Span {
        start: layout.offset_of(origin),
        extent: [width * layout.format().bytes(), rows, slices],
        row_pitch: layout.row_pitch(),
        slice_pitch: layout.slice_pitch(),
    }
}

impl Buffer {
    /// An image in memory of its own. `host` is laid out as `stated`, and is given exactly if
    /// `flags` say to use or copy it.
    pub(crate) fn create_image(
        context: &Arc<Context>,
        properties: Properties,
        flags: cl_mem_flags,
        stated: ImageLayout,
        host: Option<HostPointer>,
    ) -> Result<Arc<Self>> {
        let (kind, extent) = (stated.kind(), stated.extent());
        let (layout, size) = if flags & cl::CL_MEM_USE_HOST_PTR != 0 {
            (stated, stated.byte_len())
        } else {
            let device = context.devices[0].inner;
            let layout = ImageLayout::for_device(device, kind, stated.format(), extent)?;
            // A caller may touch the padding behind the last row of a map.
            (layout, layout.slice_pitch() * extent[2])
        };
        let most = context.largest_buffer();
        require!(
            size as u64 <= most,
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "the image takes {size} bytes, but a memory object has at most {most}"
        );
        let whole = |layout| span_in(layout, [0; 3], extent);
        let contents = host.map(|host| Contents { host, from: whole(&stated), to: whole(&layout) });
        let mut storage = Self::storage_for(context, flags, size, contents)?;
        if kind == Kind::D3 {
            storage.count_writes();
        }
        let image = Image::new(context, layout, stated);
        Self::owning(storage, properties, flags, Some(image))
    }

    /// An image in the memory of this buffer or image, which holds all its pixels.
    pub(crate) fn view_as_image(
        self: Arc<Self>,
        properties: Properties,
        flags: cl_mem_flags,
        stated: ImageLayout,
    ) -> Result<Arc<Self>> {
        let layout = match self.image() {
            Some(Image { layout: old, .. }) => {
                ImageLayout::new(old.kind(), stated.format(), old.extent(), old.row_pitch(), 0)?
            }
            None => stated,
        };
        let image = Image::new(&self.context, layout, stated);
        self.child(properties, flags, 0..layout.byte_len(), Some(image))
    }

    pub(crate) fn expect_image(&self) -> Result<&Image> {
        self.image().ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "a buffer is given for an image"))
    }

    /// The image for the kernels of the device at `site`. Its pixels need not be current there.
    pub(super) fn image_at(&self, site: usize) -> Result<&rt::Image> {
        let image = self.expect_image()?;
        if let Some(view) = image.views[site].get() {
            return Ok(view);
        }
        let start = self.storage().at(site)?.add(self.offset);
        let view = rt::Image::new(self.context.devices[site].inner, start, image.layout)?;
        Ok(image.views[site].get_or_init(|| view))
    }
}

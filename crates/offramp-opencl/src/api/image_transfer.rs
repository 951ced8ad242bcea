//! Reading, writing, copying, filling and mapping images, as rectangles of a buffer.

use std::sync::Arc;

use offramp_runtime::compiler::ir::image::Kind;
use offramp_runtime::encode_pixel;
use opencl_sys::{self as cl, cl_map_flags};

use super::buffer::{check_host_read, check_host_write};
use super::image_format::has_slices;
use super::{map, rect};
use crate::core::{Buffer, Command, Place, Queue, Rows, Span};
use crate::error::{Result, require};
use crate::ffi::{Colour, HostPointer, Layout, Order, Out, Pixels, Triple};
use crate::handle::Raw;

/// Pixels that lie inside an image. The layers of an array are slices, also those of a 1D array.
struct Region {
    image: Arc<Buffer>,
    kind: Kind,
    origin: Triple,
    extent: Triple,
    span: Span,
}

impl Region {
    fn new(queue: &Queue, image: Arc<Buffer>, pixels: Pixels) -> Result<Self> {
        let shape = image.expect_image()?;
        queue.context.expect_own("image", &image.context)?;
        let (kind, size) = (shape.layout.kind(), shape.layout.extent());
        let arrange = |[x, y, z]: Triple| if kind == Kind::D1Array { [x, z, y] } else { [x, y, z] };
        let (origin, extent) = (arrange(pixels.origin), arrange(pixels.region));
        let fits = |axis: usize| {
            extent[axis] > 0 && origin[axis].saturating_add(extent[axis]) <= size[axis]
        };
        require!(
            (0..3).all(fits),
            CL_INVALID_VALUE,
            "{:?} pixels at {:?} are not a region of an image of {:?}",
            pixels.region,
            pixels.origin,
            arrange(size)
        );
        Ok(Self { span: shape.span(origin, extent), image, kind, origin, extent })
    }

    fn rows(&self) -> Rows {
        Rows::new(Place::Buffer(Arc::clone(&self.image), self.span.start), self.span)
    }

    /// The same pixels in other memory, from `start` on and with these pitches.
    fn elsewhere(&self, start: usize, (row_pitch, slice_pitch): (usize, usize)) -> Result<Span> {
        require!(
            slice_pitch == 0 || has_slices(self.kind),
            CL_INVALID_VALUE,
            "a 1D or 2D image has a slice pitch of 0, not {slice_pitch}"
        );
        rect::span(Layout { origin: [start, 0, 0], row_pitch, slice_pitch }, self.span.extent)
    }

    /// The same pixels packed into `buffer`, from `offset` on.
    fn in_buffer(&self, queue: &Queue, buffer: &Arc<Buffer>, offset: usize) -> Result<Rows> {
        let is_its_own = self.image.parent().is_some_and(|parent| std::ptr::eq(parent, &**buffer));
        require!(
            !(is_its_own && self.kind == Kind::D1Buffer),
            CL_INVALID_MEM_OBJECT,
            "the image is made from the buffer that is the other side of the copy"
        );
        let packed = self.elsewhere(offset, (0, 0))?;
        let rows = rect::in_buffer(queue, Arc::clone(buffer), packed)?;
        rect::check_apart((&self.image, self.span), (buffer, packed))?;
        Ok(rows)
    }
}

pub(crate) fn read(
    queue: Arc<Queue>,
    image: Arc<Buffer>,
    blocks: bool,
    pixels: Pixels,
    pitches: (usize, usize),
    host: HostPointer,
    order: Order,
) -> Result {
    let region = Region::new(&queue, image, pixels)?;
    check_host_read(&region.image)?;
    let dst = rect::on_host(&queue, host, region.elsewhere(0, pitches)?)?;
    let command = Command::CopyRect { dst, src: region.rows(), extent: region.span.extent };
    queue.run(cl::CL_COMMAND_READ_IMAGE, command, order, blocks)
}

pub(crate) fn write(
    queue: Arc<Queue>,
    image: Arc<Buffer>,
    blocks: bool,
    pixels: Pixels,
    pitches: (usize, usize),
    host: HostPointer,
    order: Order,
) -> Result {
    let region = Region::new(&queue, image, pixels)?;
    check_host_write(&region.image)?;
    let src = rect::on_host(&queue, host, region.elsewhere(0, pitches)?)?;
    let command = Command::CopyRect { dst: region.rows(), src, extent: region.span.extent };
    queue.run(cl::CL_COMMAND_WRITE_IMAGE, command, order, blocks)
}

pub(crate) fn fill(
    queue: Arc<Queue>,
    image: Arc<Buffer>,
    colour: Colour<'_>,
    pixels: Pixels,
    order: Order,
) -> Result {
    queue.enqueue(cl::CL_COMMAND_FILL_IMAGE, fill_command(&queue, image, colour, pixels)?, order)
}

pub(super) fn fill_command(
    queue: &Queue,
    image: Arc<Buffer>,
    colour: Colour<'_>,
    pixels: Pixels,
) -> Result<Command> {
    let Region { image, origin, extent, .. } = Region::new(queue, image, pixels)?;
    let format = image.expect_image()?.layout.format();
    // SAFETY: the colour came with this image.
    let pixel = encode_pixel(format, unsafe { colour.for_order(format.order) });
    Ok(Command::FillImage { image, origin, extent, pixel })
}

pub(crate) fn copy(
    queue: Arc<Queue>,
    src: Arc<Buffer>,
    dst: Arc<Buffer>,
    pixels: [Pixels; 2],
    order: Order,
) -> Result {
    queue.enqueue(cl::CL_COMMAND_COPY_IMAGE, copy_command(&queue, src, dst, pixels)?, order)
}

pub(super) fn copy_command(
    queue: &Queue,
    src: Arc<Buffer>,
    dst: Arc<Buffer>,
    [from, to]: [Pixels; 2],
) -> Result<Command> {
    let formats = [src.expect_image()?.layout.format(), dst.expect_image()?.layout.format()];
    require!(
        formats[0] == formats[1],
        CL_IMAGE_FORMAT_MISMATCH,
        "the images of a copy have one format, not {formats:?}"
    );
    let (from, to) = (Region::new(queue, src, from)?, Region::new(queue, dst, to)?);
    rect::check_apart((&from.image, from.span), (&to.image, to.span))?;
    let [width, rows, slices] = from.span.extent;
    let (mut src, mut dst, mut extent) = (from.rows(), to.rows(), from.span.extent);
    if from.extent != to.extent {
        // The layers of a 1D array meet the rows of another type of image.
        let layered = if from.kind == Kind::D1Array { &mut src } else { &mut dst };
        (layered.row_pitch, extent) = (layered.slice_pitch, [width, rows * slices, 1]);
    }
    Ok(Command::CopyRect { dst, src, extent })
}

pub(crate) fn to_buffer(
    queue: Arc<Queue>,
    image: Arc<Buffer>,
    buffer: Arc<Buffer>,
    pixels: Pixels,
    offset: usize,
    order: Order,
) -> Result {
    let command = to_buffer_command(&queue, (image, pixels), (&buffer, offset))?;
    queue.enqueue(cl::CL_COMMAND_COPY_IMAGE_TO_BUFFER, command, order)
}

pub(super) fn to_buffer_command(
    queue: &Queue,
    (image, pixels): (Arc<Buffer>, Pixels),
    (buffer, offset): (&Arc<Buffer>, usize),
) -> Result<Command> {
    let region = Region::new(queue, image, pixels)?;
    let dst = region.in_buffer(queue, buffer, offset)?;
    Ok(Command::CopyRect { dst, src: region.rows(), extent: region.span.extent })
}

pub(crate) fn from_buffer(
    queue: Arc<Queue>,
    buffer: Arc<Buffer>,
    image: Arc<Buffer>,
    offset: usize,
    pixels: Pixels,
    order: Order,
) -> Result {
    let command = from_buffer_command(&queue, (&buffer, offset), (image, pixels))?;
    queue.enqueue(cl::CL_COMMAND_COPY_BUFFER_TO_IMAGE, command, order)
}

pub(super) fn from_buffer_command(
    queue: &Queue,
    (buffer, offset): (&Arc<Buffer>, usize),
    (image, pixels): (Arc<Buffer>, Pixels),
) -> Result<Command> {
    let region = Region::new(queue, image, pixels)?;
    let src = region.in_buffer(queue, buffer, offset)?;
    Ok(Command::CopyRect { dst: region.rows(), src, extent: region.span.extent })
}

pub(crate) fn map(
    queue: Arc<Queue>,
    image: Arc<Buffer>,
    blocks: bool,
    flags: cl_map_flags,
    pixels: Pixels,
    [row_pitch, slice_pitch]: [Out<usize>; 2],
    order: Order,
) -> Result<Raw> {
    let Region { image, kind, span, .. } = Region::new(&queue, image, pixels)?;
    require!(
        row_pitch.is_wanted() && (slice_pitch.is_wanted() || !has_slices(kind)),
        CL_INVALID_VALUE,
        "the place for a pitch is null"
    );
    let mapping = map::mapping(&image, flags, span)?;
    require!(
        !image.mappings.lock().iter().any(|other| mapping.clashes_with(other)),
        CL_INVALID_OPERATION,
        "some of the pixels are mapped for writing already"
    );
    let view = map::enqueue(&queue, cl::CL_COMMAND_MAP_IMAGE, &image, mapping, order, blocks)?;
    row_pitch.set(span.row_pitch);
    slice_pitch.set(if has_slices(kind) { span.slice_pitch } else { 0 });
    Ok(view)
}

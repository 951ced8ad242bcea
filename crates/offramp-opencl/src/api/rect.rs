//! Rectangular reads, writes and copies.

use std::sync::Arc;

use opencl_sys as cl;

use super::buffer::{check_host_read, check_host_write, check_use};
use super::transfer::host_place;
use crate::core::{Buffer, Command, Place, Queue, Rows, Span};
use crate::error::{Result, error, require};
use crate::ffi::{Boxes, HostPointer, Layout, Order, Triple};

/// One side of a copy of `region`, in bytes.
pub(super) fn span(layout: Layout, region: Triple) -> Result<Span> {
    require!(!region.contains(&0), CL_INVALID_VALUE, "the region {region:?} is empty");
    let overflow = || error!(CL_INVALID_VALUE, "the rectangle is larger than any memory");
    let [width, rows, slices] = region;
    let row_pitch = if layout.row_pitch == 0 { width } else { layout.row_pitch };
    require!(
        row_pitch >= width,
        CL_INVALID_VALUE,
        "rows of {width} bytes cannot be {row_pitch} apart"
    );
    let tightest = row_pitch.checked_mul(rows).ok_or_else(overflow)?;
    let slice_pitch = if layout.slice_pitch == 0 { tightest } else { layout.slice_pitch };
    require!(
        slice_pitch >= tightest,
        CL_INVALID_VALUE,
        "slices of {tightest} bytes cannot be {slice_pitch} apart"
    );
    let offset = |[x, y, z]: Triple| {
        z.checked_mul(slice_pitch)?.checked_add(y.checked_mul(row_pitch)?)?.checked_add(x)
    };
    let start = offset(layout.origin).ok_or_else(overflow)?;
    let len = offset([width, rows - 1, slices - 1]).ok_or_else(overflow)?;
    start.checked_add(len).ok_or_else(overflow)?;
    Ok(Span { start, extent: region, row_pitch, slice_pitch })
}

fn spans(boxes: &Boxes) -> Result<[Span; 2]> {
    Ok([span(boxes.sides[0], boxes.region)?, span(boxes.sides[1], boxes.region)?])
}

pub(super) fn in_buffer(queue: &Queue, buffer: Arc<Buffer>, span: Span) -> Result<Rows> {
    check_use(queue, &buffer, span.start, span.len())?;
    Ok(Rows::new(Place::Buffer(buffer, span.start), span))
}

pub(super) fn on_host(queue: &Queue, base: HostPointer, span: Span) -> Result<Rows> {
    require!(!base.0.is_null(), CL_INVALID_VALUE, "the host pointer is null");
    let start = HostPointer(base.0.wrapping_byte_add(span.start));
    Ok(Rows::new(host_place(queue, start, span.len())?, span))
}

/// Refuses a copy whose sides share a byte. Each span lies within its buffer.
pub(super) fn check_apart((src, from): (&Buffer, Span), (dst, to): (&Buffer, Span)) -> Result {
    let overlap =
        src.shares_storage(dst) && from.shifted(src.offset).overlaps(to.shifted(dst.offset));
    require!(!overlap, CL_MEM_COPY_OVERLAP, "the two rectangles of the copy overlap");
    Ok(())
}

pub(crate) fn read(
    queue: Arc<Queue>,
    buffer: Arc<Buffer>,
    blocks: bool,
    boxes: Boxes,
    host: HostPointer,
    order: Order,
) -> Result {
    check_host_read(&buffer)?;
    let [inside, outside] = spans(&boxes)?;
    let (src, dst) = (in_buffer(&queue, buffer, inside)?, on_host(&queue, host, outside)?);
    queue.run(
        cl::CL_COMMAND_READ_BUFFER_RECT,
        Command::CopyRect { dst, src, extent: boxes.region },
        order,
        blocks,
    )
}

pub(crate) fn write(
    queue: Arc<Queue>,
    buffer: Arc<Buffer>,
    blocks: bool,
    boxes: Boxes,
    host: HostPointer,
    order: Order,
) -> Result {
    check_host_write(&buffer)?;
    let [inside, outside] = spans(&boxes)?;
    let (dst, src) = (in_buffer(&queue, buffer, inside)?, on_host(&queue, host, outside)?);
    queue.run(
        cl::CL_COMMAND_WRITE_BUFFER_RECT,
        Command::CopyRect { dst, src, extent: boxes.region },
        order,
        blocks,
    )
}

pub(crate) fn copy(
    queue: Arc<Queue>,
    src: Arc<Buffer>,
    dst: Arc<Buffer>,
    boxes: Boxes,
    order: Order,
) -> Result {
    queue.enqueue(cl::CL_COMMAND_COPY_BUFFER_RECT, copy_command(&queue, src, dst, &boxes)?, order)
}

pub(super) fn copy_command(
    queue: &Queue,
    src: Arc<Buffer>,
    dst: Arc<Buffer>,
    boxes: &Boxes,
) -> Result<Command> {
    let [from, to] = spans(boxes)?;
    let pitches_differ = from.row_pitch != to.row_pitch && from.slice_pitch != to.slice_pitch;
    require!(
        !(Arc::ptr_eq(&src, &dst) && pitches_differ),
        CL_INVALID_VALUE,
        "one buffer has two layouts"
    );
    let command = Command::CopyRect {
        src: in_buffer(queue, Arc::clone(&src), from)?,
        dst: in_buffer(queue, Arc::clone(&dst), to)?,
        extent: boxes.region,
    };
    check_apart((&src, from), (&dst, to))?;
    Ok(command)
}

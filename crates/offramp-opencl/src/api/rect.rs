//! Rectangular reads, writes and copies.

use std::sync::Arc;

use opencl_sys as cl;

use super::buffer::{check_host_read, check_host_write, check_use};
use super::transfer::host_place;
use crate::core::{Buffer, Command, Place, Queue, Rows};
use crate::error::{Result, error, require};
use crate::ffi::{Boxes, HostPointer, Layout, Order, Triple};

/// One side of a copy, in bytes.
#[derive(Clone, Copy, Debug)]
struct Span {
    start: usize,
    /// From the first byte to just past the last.
    len: usize,
    row_pitch: usize,
    slice_pitch: usize,
}

impl Span {
    fn new(layout: Layout, region: Triple) -> Result<Self> {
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
        Ok(Self { start, len, row_pitch, slice_pitch })
    }

    fn rows(self, start: Place) -> Rows {
        Rows { start, row_pitch: self.row_pitch, slice_pitch: self.slice_pitch }
    }

    fn in_buffer(self, queue: &Queue, buffer: Arc<Buffer>) -> Result<Rows> {
        check_use(queue, &buffer, self.start, self.len)?;
        Ok(self.rows(Place::Buffer(buffer, self.start)))
    }

    fn on_host(self, queue: &Queue, base: HostPointer) -> Result<Rows> {
        require!(!base.0.is_null(), CL_INVALID_VALUE, "the host pointer is null");
        Ok(self.rows(host_place(
            queue,
            HostPointer(base.0.wrapping_byte_add(self.start)),
            self.len,
        )?))
    }

    /// Where each row starts, in rising order.
    fn row_starts(self, [_, rows, slices]: Triple) -> impl Iterator<Item = usize> {
        let slice =
            move |z| (0..rows).map(move |y| self.start + z * self.slice_pitch + y * self.row_pitch);
        (0..slices).flat_map(slice)
    }

    fn overlaps(self, other: Self, region: Triple) -> bool {
        if self.start + self.len <= other.start || other.start + other.len <= self.start {
            return false;
        }
        let (width, mut theirs) = (region[0], other.row_starts(region).peekable());
        self.row_starts(region).any(|ours| {
            while theirs.next_if(|start| start + width <= ours).is_some() {}
            theirs.peek().is_some_and(|&start| start < ours + width)
        })
    }
}

fn spans(boxes: &Boxes) -> Result<[Span; 2]> {
    Ok([Span::new(boxes.sides[0], boxes.region)?, Span::new(boxes.sides[1], boxes.region)?])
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
    let (src, dst) = (inside.in_buffer(&queue, buffer)?, outside.on_host(&queue, host)?);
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
    let (dst, src) = (inside.in_buffer(&queue, buffer)?, outside.on_host(&queue, host)?);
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
        src: from.in_buffer(queue, Arc::clone(&src))?,
        dst: to.in_buffer(queue, Arc::clone(&dst))?,
        extent: boxes.region,
    };
    let in_storage =
        |span: Span, buffer: &Buffer| Span { start: span.start + buffer.offset, ..span };
    let overlap = src.shares_storage(&dst)
        && in_storage(from, &src).overlaps(in_storage(to, &dst), boxes.region);
    require!(!overlap, CL_MEM_COPY_OVERLAP, "the two rectangles of the copy overlap");
    Ok(command)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::{Layout, Span};

    #[test]
    fn rectangles_overlap_exactly_when_they_share_a_byte() {
        let region = [2, 2, 2];
        let span = |x, row_pitch| {
            Span::new(Layout { origin: [x, 0, 0], row_pitch, slice_pitch: 16 }, region).unwrap()
        };
        let bytes = |span: Span| -> HashSet<_> {
            span.row_starts(region).flat_map(|row| [row, row + 1]).collect()
        };
        for (x, pitch) in (0..48).flat_map(|x| (2..8).map(move |pitch| (x, pitch))) {
            let (one, other) = (span(20, 5), span(x, pitch));
            assert_eq!(
                one.overlaps(other, region),
                !bytes(one).is_disjoint(&bytes(other)),
                "{other:?}"
            );
        }
    }
}

//! Copies of boxes of rows, and the general path between any two places.

use offramp_core::{Command, Error, Rect, Result};

use super::Location;
use super::lane::{Bounce, Lane};
use crate::timeline::{Op, Task};
use crate::trace::Work;
use crate::{Blocking, Device, Queue, Use};

/// About how many bytes pass through pinned memory at a time.
const BATCH: usize = 4 << 20;

/// One side of a copy of a box.
#[derive(Clone, Copy, Debug)]
pub struct Pitched {
    /// The first byte.
    pub start: Location,
    /// Bytes from one row to the next.
    pub row_pitch: usize,
    /// Bytes from one slice to the next.
    pub slice_pitch: usize,
}

impl Pitched {
    fn slice(self, index: usize) -> Rows {
        Rows { start: self.start.add(index * self.slice_pitch), pitch: self.row_pitch }
    }

    fn is_contiguous(self, [width, rows, slices]: [usize; 3]) -> bool {
        (rows == 1 || self.row_pitch == width) && (slices == 1 || self.slice_pitch == width * rows)
    }
}

#[derive(Clone, Copy)]
struct Rows {
    start: Location,
    pitch: usize,
}

impl Rows {
    fn skip(self, rows: usize) -> Self {
        Self { start: self.start.add(rows * self.pitch), ..self }
    }
}

impl Queue {
    /// Copies a box whose `extent` is its width in bytes, its rows and its slices.
    ///
    /// # Safety
    /// As [`Queue::copy`] for every row, and no row of `dst` overlaps one of `src`.
    ///
    /// # Errors
    /// If rows are closer together than they are wide, or `dst` is read-only.
    pub unsafe fn copy_rect(
        &self,
        dst: Pitched,
        src: Pitched,
        extent: [usize; 3],
        uses: &[Use<'_>],
        blocking: Blocking,
    ) -> Result<()> {
        let [width, rows, slices] = extent;
        if extent.contains(&0) || (dst.is_contiguous(extent) && src.is_contiguous(extent)) {
            // SAFETY: the box is one range on each side, which the caller vouches for.
            return unsafe {
                self.copy(dst.start, src.start, width * rows * slices, uses, blocking)
            };
        }
        dst.start.expect_writable()?;
        let pitch = dst.row_pitch.min(src.row_pitch);
        if pitch < width {
            return Err(Error::InvalidValue(format!(
                "rows of {width} bytes cannot be {pitch} bytes apart"
            )));
        }
        if !self.reaches(dst.start, src.start) {
            let task = Task::slow(move |turn| {
                turn.drain()?;
                // SAFETY: the caller vouches for the rows, and earlier commands are done.
                (0..slices)
                    .try_for_each(|z| unsafe { relay(dst.slice(z), src.slice(z), width, rows) })
            });
            let work = || Work::copy(dst.start, src.start, width * rows * slices);
            // SAFETY: as above.
            return unsafe { self.push_traced(work, Op::Task(task), uses, blocking) };
        }
        (0..slices).try_for_each(|z| {
            let blocking = if z + 1 == slices { blocking } else { Blocking::No };
            let copy = command(dst.slice(z), src.slice(z), width, rows);
            let work = || Work::copy(dst.start, src.start, width * rows).continued(z > 0);
            // SAFETY: the caller vouches for the rows, and the device reaches both sides.
            unsafe { self.push_traced(work, Op::Command(copy), uses, blocking) }
        })
    }
}

fn command(dst: Rows, src: Rows, width: usize, rows: usize) -> Command<'static> {
    let rect = |side: Rows| Rect { address: side.start.address, pitch: side.pitch };
    Command::CopyRect { dst: rect(dst), src: rect(src), width, rows }
}

/// Copies a range between any two places, and waits.
///
/// # Safety
/// Both ranges are valid, disjoint and the caller's alone to use.
pub(super) unsafe fn relay_range(dst: Location, src: Location, len: usize) -> Result<()> {
    let (dst, src) = (Rows { start: dst, pitch: BATCH }, Rows { start: src, pitch: BATCH });
    let (whole, rest) = (len / BATCH, len % BATCH);
    // SAFETY: the whole rows and the rest make up exactly the caller's ranges.
    unsafe {
        relay(dst, src, BATCH, whole)?;
        relay(dst.skip(whole), src.skip(whole), rest, 1)
    }
}

/// Copies rows between any two places, and waits.
///
/// # Safety
/// All rows are valid, disjoint and the caller's alone to use.
unsafe fn relay(dst: Rows, src: Rows, width: usize, rows: usize) -> Result<()> {
    if width == 0 || rows == 0 {
        return Ok(());
    }
    let batch = (BATCH / width).clamp(1, rows);
    let port =
        |side: Rows| side.start.remote().map(|device| Port::new(device, width, batch)).transpose();
    let (mut inlet, mut outlet) = (port(dst)?, port(src)?);
    for first in (0..rows).step_by(batch) {
        let (dst, src, count) = (dst.skip(first), src.skip(first), batch.min(rows - first));
        let from = outlet.as_ref().map_or(src, |port| port.rows);
        let to = inlet.as_ref().map_or(dst, |port| port.rows);
        // SAFETY: these are rows of the caller's or of a port, which holds `batch` of them. The
        // host addresses `from` and `to`, and touches them only while no port is busy.
        unsafe {
            outlet.as_mut().map_or(Ok(()), |port| port.run(&command(from, src, width, count)))?;
            for row in 0..count {
                let (from, to) = (from.skip(row).start, to.skip(row).start);
                std::ptr::copy_nonoverlapping(from.pointer(), to.pointer(), width);
            }
            inlet.as_mut().map_or(Ok(()), |port| port.run(&command(dst, to, width, count)))?;
        }
    }
    Ok(())
}

/// Where packed rows enter or leave a device.
struct Port {
    /// Dropped before the memory that it uses.
    lane: Lane,
    rows: Rows,
    _memory: Bounce,
}

impl Port {
    fn new(device: Device, width: usize, rows: usize) -> Result<Self> {
        let memory = Bounce::new(device, (width * rows).next_power_of_two())?;
        Ok(Self {
            lane: Lane::new(device)?,
            rows: Rows { start: memory.start(), pitch: width },
            _memory: memory,
        })
    }

    /// # Safety
    /// As [`offramp_core::Backend::submit`].
    unsafe fn run(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { self.lane.submit(command) }?;
        self.lane.wait()
    }
}

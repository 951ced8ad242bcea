//! Copies between pageable memory and a GPU, through pinned memory.
//!
//! A driver stages such copies on one thread, which cannot keep the bus busy. Here several threads
//! take chunks in turn, each filling one pinned buffer while the device moves its other one.

use std::ptr::copy_nonoverlapping;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use offramp_core::{Command, EventKind, Result, fork};

use super::lane::{Bounce, Lane};
use super::{Location, rect};
use crate::Device;
use crate::event::Marker;
use crate::timeline::{Task, Turn};

/// Up to this size a copy goes through the queue itself in one piece, which has the least latency.
const ONE_PIECE: usize = 256 << 10;
/// Chunks are powers of two within these bounds, so that the pinned cache serves every copy.
/// Each costs two calls under the driver's lock, which is what limits smaller ones.
const SMALLEST_CHUNK: usize = 256 << 10;
const LARGEST_CHUNK: usize = 2 << 20;
/// A thread is worth starting for this many bytes.
const BYTES_PER_THREAD: usize = 3 << 20;
/// With fewer chunks than this, a thread's copies hardly overlap the device's.
const CHUNKS_PER_THREAD: usize = 4;
const MOST_THREADS: usize = 16;

static THREADS: OnceLock<usize> = OnceLock::new();

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Upload,
    Download,
}

/// A copy of which exactly one side is `device`'s own memory.
#[derive(Clone, Copy)]
struct Staged {
    device: Device,
    direction: Direction,
    dst: Location,
    src: Location,
    len: usize,
}

/// The task that makes a copy which a queue of `device` cannot be given as a command.
///
/// # Safety
/// Whenever the task runs, both ranges are valid, disjoint and its alone to use.
pub(super) unsafe fn task(device: Device, dst: Location, src: Location, len: usize) -> Task {
    let staged = match (dst.remote(), src.remote()) {
        (Some(device), None) => Staged { device, direction: Direction::Upload, dst, src, len },
        (None, Some(device)) => Staged { device, direction: Direction::Download, dst, src, len },
        _ => {
            return Task::slow(move |turn| {
                turn.drain()?;
                // SAFETY: the caller vouches for the ranges, and earlier commands are done.
                unsafe { rect::relay_range(dst, src, len) }
            });
        }
    };
    match staged.direction {
        _ if len > ONE_PIECE || staged.device != device => Task::slow(move |turn| {
            turn.drain()?;
            staged.in_chunks()
        }),
        Direction::Upload => Task::quick(move |turn| staged.upload_in_queue(turn)),
        Direction::Download => Task::slow(move |turn| staged.download_in_queue(turn)),
    }
}

/// A `Staged` exists only inside [`task`], whose caller vouches for its ranges.
impl Staged {
    /// The device cannot reach the source, so no earlier command of its can be writing it.
    fn upload_in_queue(&self, turn: &mut Turn<'_>) -> Result<()> {
        let bounce = Bounce::new(turn.device(), self.len)?;
        bounce.use_until(turn.point());
        // SAFETY: the ranges are vouched for; the bounce buffer is idle, and is kept for the command.
        unsafe {
            copy_nonoverlapping(self.src.pointer(), bounce.start().pointer(), self.len);
            turn.submit(&command(self.dst, bounce.start(), self.len))
        }
    }

    fn download_in_queue(&self, turn: &mut Turn<'_>) -> Result<()> {
        let bounce = Bounce::new(turn.device(), self.len)?;
        bounce.use_until(turn.point());
        // SAFETY: as for an upload, and the bounce buffer is read only after the command is done.
        unsafe {
            turn.submit(&command(bounce.start(), self.src, self.len))?;
            turn.drain()?;
            copy_nonoverlapping(bounce.start().pointer(), self.dst.pointer(), self.len);
        }
        Ok(())
    }

    fn in_chunks(&self) -> Result<()> {
        let most = || std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let threads = (self.len / BYTES_PER_THREAD).clamp(1, *fork::get_or_init(&THREADS, most)?);
        let chunk = (self.len / (threads * CHUNKS_PER_THREAD)).next_power_of_two();
        let chunk = chunk.clamp(SMALLEST_CHUNK, LARGEST_CHUNK);
        let next = AtomicUsize::new(0);
        let work = || self.take_chunks(chunk, &next);
        std::thread::scope(|scope| {
            // The chunks of a thread that cannot be started fall to the others.
            let start = |_| {
                std::thread::Builder::new()
                    .name("offramp-copy".into())
                    .spawn_scoped(scope, fork::whole_thread(work))
                    .ok()
            };
            let helpers: Vec<_> = (1..threads).filter_map(start).collect();
            let own = work();
            let joined = helpers.into_iter().map(|helper| helper.join());
            joined
                .map(|outcome| outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .fold(own, Result::and)
        })
    }

    /// Copies the chunks at the offsets that `next` deals out, until there are none.
    fn take_chunks(&self, chunk: usize, next: &AtomicUsize) -> Result<()> {
        let bounce = Bounce::new(self.device, 2 * chunk)?;
        let slot = |half: usize| -> Result<Slot> {
            let marker = Marker::new(self.device, EventKind::Plain)?;
            Ok(Slot { buffer: bounce.start().add(half * chunk), marker, in_flight: None })
        };
        let (mut this, mut other) = (slot(0)?, slot(1)?);
        let mut lane = Lane::new(self.device)?;
        loop {
            let offset = next.fetch_add(chunk, Ordering::Relaxed);
            if offset >= self.len {
                return self.finish(&mut this).and_then(|()| self.finish(&mut other));
            }
            self.finish(&mut this)?;
            self.start(&mut lane, &mut this, offset, chunk.min(self.len - offset))?;
            std::mem::swap(&mut this, &mut other);
        }
    }

    /// Sets the device moving one chunk to or from the idle `slot`.
    fn start(&self, lane: &mut Lane, slot: &mut Slot, offset: usize, len: usize) -> Result<()> {
        // SAFETY: the chunk is inside the vouched ranges, and was dealt to this thread alone. The
        // slot is idle and large enough, and its memory outlives the lane.
        unsafe {
            lane.submit(&match self.direction {
                Direction::Upload => {
                    copy_nonoverlapping(self.src.add(offset).pointer(), slot.buffer.pointer(), len);
                    command(self.dst.add(offset), slot.buffer, len)
                }
                Direction::Download => command(slot.buffer, self.src.add(offset), len),
            })?;
        }
        slot.in_flight = Some((offset, len));
        lane.mark(&mut slot.marker)
    }

    /// Makes `slot` idle, delivering what it has received.
    fn finish(&self, slot: &mut Slot) -> Result<()> {
        let Some((offset, len)) = slot.in_flight.take() else { return Ok(()) };
        slot.marker.wait(None)?;
        if self.direction == Direction::Download {
            // SAFETY: the device has filled the slot with this thread's chunk of the vouched range.
            unsafe {
                copy_nonoverlapping(slot.buffer.pointer(), self.dst.add(offset).pointer(), len)
            };
        }
        Ok(())
    }
}

/// Half of a thread's pinned memory.
struct Slot {
    buffer: Location,
    marker: Marker,
    /// The offset and length of the chunk that the device is moving.
    in_flight: Option<(usize, usize)>,
}

fn command(dst: Location, src: Location, len: usize) -> Command<'static> {
    Command::Copy { dst: dst.address, src: src.address, len }
}

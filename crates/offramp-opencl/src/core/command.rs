//! Commands as data, so that one can be issued now, held for later or recorded.
//!
//! Whoever builds a command has checked every range against its buffer, and takes host memory only
//! from a [`HostPointer`]. OpenCL leaves races, and what a kernel does, to the caller.

use std::sync::Arc;

use offramp_runtime::{self as rt, Address, Blocking, Location, Pitched, Region};
use smallvec::SmallVec;

use super::storage::Claims;
use super::{Access, Buffer, CommandBuffer, Device, Event, Launch, Mapping, Queue, Span};
use crate::error::Result;
use crate::ffi::{HostPointer, Triple};

/// One end of a transfer.
pub(crate) enum Place {
    Buffer(Arc<Buffer>, usize),
    Host(Location),
}

/// One end of a rectangular copy.
pub(crate) struct Rows {
    pub(crate) start: Place,
    pub(crate) row_pitch: usize,
    pub(crate) slice_pitch: usize,
}

type HostFunction = dyn Fn(&[Address]) + Send + Sync;

/// Host code that is given the addresses of some buffers.
pub(crate) struct HostCall {
    pub(crate) buffers: Vec<Arc<Buffer>>,
    pub(crate) function: Arc<HostFunction>,
}

pub(crate) enum Command {
    /// Only takes its place in the order.
    Nothing,
    Copy {
        dst: Place,
        src: Place,
        len: usize,
    },
    CopyRect {
        dst: Rows,
        src: Rows,
        extent: Triple,
    },
    Fill {
        dst: Place,
        pattern: SmallVec<[u8; 16]>,
        len: usize,
    },
    FillImage {
        image: Arc<Buffer>,
        origin: Triple,
        extent: Triple,
        pixel: SmallVec<[u8; 16]>,
    },
    Map(Arc<Buffer>, Mapping),
    Unmap(Arc<Buffer>, Mapping),
    Migrate {
        buffers: Vec<Arc<Buffer>>,
        to_host: bool,
        keep_contents: bool,
    },
    Launch(Launch),
    Host(HostCall),
    Replay(Arc<CommandBuffer>),
}

/// The place of `len` bytes at a caller's pointer. A GPU copies faster if it knows them as its own.
pub(super) fn locate<'a>(
    mut devices: impl Iterator<Item = &'a Arc<Device>>,
    pointer: HostPointer,
    len: usize,
) -> Result<Location> {
    let plain = Location::host(pointer.0.cast());
    if devices.all(|device| device.inner.has_host_memory()) {
        return Ok(plain);
    }
    let region = Region::find(plain.address())?;
    Ok(region.map_or(Ok(plain), |region| region.at(plain.address(), len))?)
}

impl Place {
    pub(crate) fn host(queue: &Queue, pointer: HostPointer, len: usize) -> Result<Self> {
        locate([&queue.device].into_iter(), pointer, len).map(Self::Host)
    }

    /// The location, for a command that overwrites `written` bytes there, or else only reads.
    #[inline]
    fn claim<'a>(&'a self, claims: &mut Claims<'a>, written: Option<usize>) -> Result<Location> {
        match self {
            Self::Host(location) => Ok(*location),
            Self::Buffer(buffer, offset) => {
                let access = written.map_or(Access::Read, |len| buffer.overwriting(len));
                Ok(claims.local(buffer.storage(), access)?.add(buffer.offset + offset))
            }
        }
    }

    fn is_watched(&self) -> bool {
        matches!(self, Self::Buffer(buffer, _) if buffer.storage().is_watched())
    }
}

impl Rows {
    /// The rows of `span`, whose first is at `start`.
    pub(crate) fn new(start: Place, span: Span) -> Self {
        Self { start, row_pitch: span.row_pitch, slice_pitch: span.slice_pitch }
    }

    fn claim<'a>(&'a self, claims: &mut Claims<'a>, written: Option<usize>) -> Result<Pitched> {
        let Self { row_pitch, slice_pitch, .. } = *self;
        Ok(Pitched { start: self.start.claim(claims, written)?, row_pitch, slice_pitch })
    }
}

impl Command {
    /// Whether a buffer or an event must learn of each run, so that it cannot be recorded.
    pub(super) fn must_be_issued(&self) -> bool {
        match self {
            Self::Nothing => false,
            Self::Copy { dst, src, .. } => dst.is_watched() || src.is_watched(),
            Self::CopyRect { dst, src, .. } => dst.start.is_watched() || src.start.is_watched(),
            Self::Fill { dst, .. } => dst.is_watched(),
            Self::FillImage { image, .. } => image.storage().is_watched(),
            Self::Launch(launch) => {
                launch.is_checked()
                    || launch.buffers.iter().any(|(buffer, ..)| buffer.storage().is_watched())
            }
            _ => true,
        }
    }

    /// Does the slow work that is no part of the command's own time, and finds the errors in it.
    pub(crate) fn prepare(&self) -> Result {
        match self {
            Self::Launch(launch) => launch.prepare(),
            _ => Ok(()),
        }
    }

    /// Puts the command on `lane`: that of `queue`, or a recorder for its device. `event` is
    /// the one that stands for this run, if there is any.
    #[inline]
    pub(super) fn issue(
        &self,
        queue: &Queue,
        lane: &rt::Queue,
        event: Option<&Arc<Event>>,
        blocking: Blocking,
    ) -> Result {
        let mut claims = Claims::new(queue);
        let wait = |blocking| match blocking {
            Blocking::Yes => lane.position()?.wait(None),
            Blocking::No => Ok(()),
        };
        match self {
            Self::Nothing => claims.issue(blocking, wait),
            Self::Copy { dst, src, len } => {
                let (src, dst) =
                    (src.claim(&mut claims, None)?, dst.claim(&mut claims, Some(*len))?);
                // SAFETY: see the module's comment. Storage outlives the work on every queue.
                claims
                    .issue(blocking, |blocking| unsafe { lane.copy(dst, src, *len, &[], blocking) })
            }
            Self::CopyRect { dst, src, extent } => {
                let src = src.claim(&mut claims, None)?;
                let dst = dst.claim(&mut claims, Some(extent.iter().product()))?;
                // SAFETY: as for a copy.
                claims.issue(blocking, |blocking| unsafe {
                    copy_rows(lane, dst, src, *extent, blocking)
                })
            }
            Self::Fill { dst, pattern, len } => {
                let dst = dst.claim(&mut claims, Some(*len))?;
                // SAFETY: as for a copy.
                claims.issue(Blocking::No, |_| unsafe { lane.fill(dst, pattern, *len, &[]) })
            }
            Self::FillImage { image, origin, extent, pixel } => {
                let access = image.overwriting(extent.iter().product::<usize>() * pixel.len());
                let start = claims.local(image.storage(), access)?.add(image.offset);
                let pixels = (start, &image.expect_image()?.layout);
                // SAFETY: as for a copy.
                claims.issue(Blocking::No, |_| unsafe {
                    lane.fill_image(pixels, *origin, *extent, pixel, &[])
                })
            }
            Self::Map(buffer, mapping @ Mapping { view, span, .. }) => {
                let Some(src) = source_of_map(queue, &mut claims, buffer, mapping)? else {
                    return claims.issue(blocking, wait);
                };
                let src = span.at(src.add(buffer.offset + span.start));
                // SAFETY: as for a copy.
                claims.issue(blocking, |blocking| unsafe {
                    copy_rows(lane, span.at(*view), src, span.extent, blocking)
                })
            }
            Self::Unmap(_, Mapping { access: Access::Read, .. }) => Ok(()),
            Self::Unmap(buffer, Mapping { view, span, .. }) => {
                let dst = claims.anywhere(buffer.storage(), Access::Write)?;
                let dst = span.at(dst.add(buffer.offset + span.start));
                // SAFETY: as for a copy.
                claims.issue(blocking, |blocking| unsafe {
                    copy_rows(lane, dst, span.at(*view), span.extent, blocking)
                })
            }
            Self::Migrate { buffers, to_host, keep_contents } => {
                for buffer in buffers {
                    let access =
                        if *keep_contents { Access::Read } else { buffer.overwriting(buffer.size) };
                    let claim = if *to_host { Claims::on_host } else { Claims::local };
                    claim(&mut claims, buffer.storage(), access)?;
                }
                claims.issue(blocking, wait)
            }
            Self::Launch(launch) => launch.issue(claims, lane, event),
            Self::Host(call) => call.issue(claims, lane),
            Self::Replay(buffer) => buffer.replay(queue, event),
        }
    }
}

/// Copies a box. Nothing moves if it is in place already, as the map of a buffer on the CPU is.
///
/// # Safety
/// As [`rt::Queue::copy_rect`], but the two sides may be the same.
unsafe fn copy_rows(
    lane: &rt::Queue,
    dst: Pitched,
    src: Pitched,
    extent: Triple,
    blocking: Blocking,
) -> rt::Result<()> {
    let [width, rows, slices] = extent;
    let is_in_place = dst.start.address() == src.start.address()
        && (rows == 1 || dst.row_pitch == src.row_pitch)
        && (slices == 1 || dst.slice_pitch == src.slice_pitch);
    // A copy of one range onto itself only takes its place in the order.
    let extent = if is_in_place { [width, 1, 1] } else { extent };
    // SAFETY: the caller's promise.
    unsafe { lane.copy_rect(dst, src, extent, &[], blocking) }
}

/// The copy from which a map takes its contents, if it needs any.
fn source_of_map<'a>(
    queue: &Queue,
    claims: &mut Claims<'a>,
    buffer: &'a Buffer,
    mapping: &Mapping,
) -> Result<Option<Location>> {
    let storage = buffer.storage();
    if queue.device.inner.has_host_memory() {
        // The view is this device's copy, and a later move must not overwrite the caller's writes.
        return claims.local(storage, Access::Read).map(Some);
    }
    if mapping.access == Access::Replace || storage.is_untouched() {
        return Ok(None);
    }
    claims.anywhere(storage, Access::Read).map(Some)
}

impl HostCall {
    fn issue<'a>(&'a self, mut claims: Claims<'a>, lane: &rt::Queue) -> Result {
        let mut addresses = Vec::new();
        for buffer in &self.buffers {
            addresses
                .push(claims.local(buffer.storage(), Access::Write)?.add(buffer.offset).address());
        }
        let function = Arc::clone(&self.function);
        claims.issue(Blocking::No, |_| lane.callback(move || function(&addresses)))
    }
}

//! Commands as data, so that one can be issued now, held for later or recorded.
//!
//! Whoever builds a command has checked every range against its buffer, and takes host memory only
//! from a [`HostPointer`]. OpenCL leaves races, and what a kernel does, to the caller.

use std::sync::Arc;

use offramp_runtime::{self as rt, Address, Blocking, Location, Pitched, Region};
use smallvec::SmallVec;

use super::storage::Claims;
use super::{Access, Buffer, CommandBuffer, Device, Mapping, Queue};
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

/// A kernel with the arguments that it had when it was enqueued.
pub(crate) struct Launch {
    pub(super) kernel: rt::Kernel,
    pub(super) range: rt::Range,
    pub(super) block: SmallVec<[u8; 64]>,
    pub(super) local: SmallVec<[usize; 2]>,
    /// Each buffer, and where in the block its address goes.
    pub(super) buffers: SmallVec<[(Arc<Buffer>, usize, Access); 4]>,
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

    fn is_movable(&self) -> bool {
        matches!(self, Self::Buffer(buffer, _) if buffer.storage().is_movable())
    }
}

impl Rows {
    fn claim<'a>(&'a self, claims: &mut Claims<'a>, written: Option<usize>) -> Result<Pitched> {
        let Self { row_pitch, slice_pitch, .. } = *self;
        Ok(Pitched { start: self.start.claim(claims, written)?, row_pitch, slice_pitch })
    }
}

impl Command {
    /// Whether it may have to move a buffer first, and so cannot be recorded ahead of time.
    pub(super) fn depends_on_placement(&self) -> bool {
        match self {
            Self::Nothing => false,
            Self::Copy { dst, src, .. } => dst.is_movable() || src.is_movable(),
            Self::CopyRect { dst, src, .. } => dst.start.is_movable() || src.start.is_movable(),
            Self::Fill { dst, .. } => dst.is_movable(),
            Self::Launch(launch) => {
                launch.buffers.iter().any(|(buffer, ..)| buffer.storage().is_movable())
            }
            _ => true,
        }
    }

    /// Does the slow work that is no part of the command's own time, and finds the errors in it.
    pub(crate) fn prepare(&self) -> Result {
        match self {
            Self::Launch(launch) => Ok(launch.kernel.prepare(&launch.range)?),
            _ => Ok(()),
        }
    }

    /// Puts the command on `lane`: that of `queue`, or a recorder for its device.
    #[inline]
    pub(super) fn issue(&self, queue: &Queue, lane: &rt::Queue, blocking: Blocking) -> Result {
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
                    lane.copy_rect(dst, src, *extent, &[], blocking)
                })
            }
            Self::Fill { dst, pattern, len } => {
                let dst = dst.claim(&mut claims, Some(*len))?;
                // SAFETY: as for a copy.
                claims.issue(Blocking::No, |_| unsafe { lane.fill(dst, pattern, *len, &[]) })
            }
            Self::Map(buffer, mapping) => match source_of_map(queue, &mut claims, buffer, mapping)?
            {
                Some(src) => {
                    let (Mapping { view, len, .. }, src) =
                        (*mapping, src.add(buffer.offset + mapping.offset));
                    // SAFETY: as for a copy. Where the view is the buffer itself, nothing moves.
                    claims.issue(blocking, |blocking| unsafe {
                        lane.copy(view, src, len, &[], blocking)
                    })
                }
                None => claims.issue(blocking, wait),
            },
            Self::Unmap(_, Mapping { access: Access::Read, .. }) => Ok(()),
            Self::Unmap(buffer, Mapping { view, offset, len, .. }) => {
                let dst =
                    claims.anywhere(buffer.storage(), Access::Write)?.add(buffer.offset + offset);
                // SAFETY: as for a map.
                claims.issue(blocking, |blocking| unsafe {
                    lane.copy(dst, *view, *len, &[], blocking)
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
            Self::Launch(launch) => launch.issue(claims, lane),
            Self::Host(call) => call.issue(claims, lane),
            Self::Replay(buffer) => buffer.replay(queue),
        }
    }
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

impl Launch {
    #[inline]
    fn issue<'a>(&'a self, mut claims: Claims<'a>, lane: &rt::Queue) -> Result {
        let mut block = SmallVec::<[u8; 256]>::from_slice(&self.block);
        for (buffer, offset, access) in &self.buffers {
            let address = claims.local(buffer.storage(), *access)?.add(buffer.offset).address();
            block[*offset..][..size_of::<Address>()].copy_from_slice(&address.to_ne_bytes());
        }
        // SAFETY: see the module's comment. Storage outlives the work on every queue.
        claims.issue(Blocking::No, |_| unsafe {
            lane.launch_packed(&self.kernel, &self.range, &block, &self.local, &[])
        })
    }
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

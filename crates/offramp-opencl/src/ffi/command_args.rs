//! Rust values for the groups of C arguments that commands take.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::{self as cl, cl_uint};
use smallvec::SmallVec;

use super::args::{FromC, List, Out, Properties, slice};
use crate::core::{CommandBuffer, Event};
use crate::error::{Result, require};
use crate::handle::{self, Raw};

/// An origin or a region.
pub(crate) type Triple = [usize; 3];

/// # Safety
/// `sizes` is null or points at three.
pub(super) unsafe fn triple(sizes: *const usize) -> Result<Triple> {
    require!(!sizes.is_null(), CL_INVALID_VALUE, "an origin or the region is null");
    // SAFETY: the caller's promise.
    Ok(unsafe { sizes.cast::<Triple>().read() })
}

/// The sizes of a launch. Each has one to three elements.
pub(crate) struct Sizes<'a> {
    pub(crate) dimensions: cl_uint,
    pub(crate) offset: Option<&'a [usize]>,
    pub(crate) global: Option<&'a [usize]>,
    pub(crate) local: Option<&'a [usize]>,
}

type RawSizes = (cl_uint, *const usize, *const usize, *const usize);

impl FromC<RawSizes> for Sizes<'_> {
    #[inline]
    unsafe fn from_c((dimensions, offset, global, local): RawSizes) -> Result<Self> {
        require!(
            (1..=3).contains(&dimensions),
            CL_INVALID_WORK_DIMENSION,
            "a launch has 1 to 3 dimensions, not {dimensions}"
        );
        // SAFETY: each array has an element for each dimension.
        let read = |data| unsafe { slice(data, dimensions as usize) };
        Ok(Self { dimensions, offset: read(offset), global: read(global), local: read(local) })
    }
}

/// How a command is ordered: the events that it waits for, and the place for its own.
pub(crate) struct Order {
    pub(crate) waits: SmallVec<[Arc<Event>; 2]>,
    pub(crate) event: Out<Raw>,
}

impl Order {
    pub(crate) fn with_event(event: Out<Raw>) -> Self {
        Self { waits: SmallVec::new(), event }
    }
}

impl FromC<(cl_uint, *const Raw, *mut Raw)> for Order {
    #[inline]
    unsafe fn from_c((len, data, event): (cl_uint, *const Raw, *mut Raw)) -> Result<Self> {
        let recode = |error: crate::error::Error| error.with_code(cl::CL_INVALID_EVENT_WAIT_LIST);
        let mut order = Self::with_event(Out(event));
        // SAFETY: the contracts are the same.
        for &raw in unsafe { List::from_c((len, data)) }.map_err(recode)?.0 {
            order.waits.push(handle::find(raw).map_err(recode)?);
        }
        Ok(order)
    }
}

/// A host function with its argument block, and the offsets in it that take buffers' addresses.
pub(crate) struct NativeCall<'a> {
    pub(crate) function: Arc<dyn Fn(*mut c_void) + Send + Sync>,
    pub(crate) args: &'a [u8],
    pub(crate) buffers: Vec<(Raw, usize)>,
}

type NativeFunction = Option<unsafe extern "C" fn(*mut c_void)>;
type RawNativeCall = (NativeFunction, *mut c_void, usize, cl_uint, *const Raw, *mut *const c_void);

impl FromC<RawNativeCall> for NativeCall<'_> {
    unsafe fn from_c(
        (function, args, size, count, buffers, places): RawNativeCall,
    ) -> Result<Self> {
        let function = super::callback::given(function)?;
        require!(args.is_null() == (size == 0), CL_INVALID_VALUE, "{size} bytes are at {args:p}");
        // SAFETY: the block has `size` bytes, and both arrays have `count` elements.
        let (block, List(buffers), List(places)) = unsafe {
            let block = slice(args.cast_const().cast::<u8>(), size).unwrap_or_default();
            (block, List::from_c((count, buffers))?, List::from_c((count, places.cast_const()))?)
        };
        let offsets = places.iter().map(|place| place.addr().wrapping_sub(args.addr()));
        Ok(Self {
            // SAFETY: the caller passes a function that takes a copy of its block.
            function: Arc::new(move |copy| unsafe { function(copy) }),
            args: block,
            buffers: buffers.iter().copied().zip(offsets).collect(),
        })
    }
}

/// The two sides of a rectangular copy, in the order of their parameters, and its size.
pub(crate) struct Boxes {
    pub(crate) sides: [Layout; 2],
    pub(crate) region: Triple,
}

/// One side of a rectangular copy. A pitch of zero stands for the tightest one.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) origin: Triple,
    pub(crate) row_pitch: usize,
    pub(crate) slice_pitch: usize,
}

type RawBoxes = (*const usize, *const usize, *const usize, usize, usize, usize, usize);

impl FromC<RawBoxes> for Boxes {
    unsafe fn from_c(raw: RawBoxes) -> Result<Self> {
        let (first, second, region, first_row, first_slice, second_row, second_slice) = raw;
        // SAFETY: the caller passes three sizes in each.
        let read = |sizes| unsafe { triple(sizes) };
        let sides = [
            Layout { origin: read(first)?, row_pitch: first_row, slice_pitch: first_slice },
            Layout { origin: read(second)?, row_pitch: second_row, slice_pitch: second_slice },
        ];
        Ok(Self { sides, region: read(region)? })
    }
}

/// The command buffer that a `clCommand` function adds to, with the arguments that must be empty.
pub(crate) struct Recorder {
    pub(crate) buffer: Arc<CommandBuffer>,
    pub(crate) queue: Raw,
    pub(crate) properties: Properties,
}

impl FromC<(Raw, Raw, *const u64)> for Recorder {
    unsafe fn from_c((buffer, queue, properties): (Raw, Raw, *const u64)) -> Result<Self> {
        // SAFETY: the contracts are the same.
        let properties = unsafe { Properties::from_c(properties) }?;
        Ok(Self { buffer: handle::find(buffer)?, queue, properties })
    }
}

/// How a recorded command is ordered: the sync points that it waits for, and the place for its own.
pub(crate) struct SyncPoints<'a> {
    pub(crate) waits: &'a [cl_uint],
    pub(crate) point: Out<cl_uint>,
    pub(crate) wants_mutable_handle: bool,
}

type RawSyncPoints = (cl_uint, *const cl_uint, *mut cl_uint, *mut Raw);

impl FromC<RawSyncPoints> for SyncPoints<'_> {
    unsafe fn from_c((len, data, point, mutable): RawSyncPoints) -> Result<Self> {
        // SAFETY: the contracts are the same.
        let List(waits) = unsafe { List::from_c((len, data)) }
            .map_err(|error| error.with_code(cl::CL_INVALID_SYNC_POINT_WAIT_LIST_KHR))?;
        Ok(Self { waits, point: Out(point), wants_mutable_handle: !mutable.is_null() })
    }
}

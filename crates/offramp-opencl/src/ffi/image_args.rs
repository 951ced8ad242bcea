//! Rust values for the C arguments of commands on images.

use std::ffi::c_void;
use std::marker::PhantomData;

use offramp_runtime::compiler::ir::image::ChannelOrder;

use super::args::{FromC, Out};
use super::command_args::{Triple, triple};
use crate::error::{Result, require};

/// A box of an image, as OpenCL gives it.
#[derive(Clone, Copy)]
pub(crate) struct Pixels {
    pub(crate) origin: Triple,
    pub(crate) region: Triple,
}

impl FromC<(*const usize, *const usize)> for Pixels {
    unsafe fn from_c((origin, region): (*const usize, *const usize)) -> Result<Self> {
        // SAFETY: the caller passes three sizes in each.
        unsafe { Ok(Self { origin: triple(origin)?, region: triple(region)? }) }
    }
}

/// The source and the destination of a copy.
impl FromC<(*const usize, *const usize, *const usize)> for [Pixels; 2] {
    unsafe fn from_c(
        (from, to, region): (*const usize, *const usize, *const usize),
    ) -> Result<Self> {
        // SAFETY: the contracts are the same.
        unsafe { Ok([Pixels::from_c((from, region))?, Pixels::from_c((to, region))?]) }
    }
}

/// The places for a row pitch and a slice pitch.
impl FromC<(*mut usize, *mut usize)> for [Out<usize>; 2] {
    unsafe fn from_c((row, slice): (*mut usize, *mut usize)) -> Result<Self> {
        Ok([Out(row), Out(slice)])
    }
}

/// The colour of a fill, whose size depends on the image.
#[derive(Clone, Copy)]
pub(crate) struct Colour<'a>(*const u32, PhantomData<&'a u32>);

impl FromC<*const c_void> for Colour<'_> {
    unsafe fn from_c(raw: *const c_void) -> Result<Self> {
        require!(!raw.is_null(), CL_INVALID_VALUE, "the colour is null");
        Ok(Self(raw.cast(), PhantomData))
    }
}

impl Colour<'_> {
    /// The bits of red, green, blue and alpha.
    ///
    /// # Safety
    /// `order` is that of the image that the colour was given for.
    pub(crate) unsafe fn for_order(self, order: ChannelOrder) -> [u32; 4] {
        // SAFETY: the caller passes one number for a depth image, and four for any other.
        unsafe {
            match order {
                ChannelOrder::Depth => [self.0.read_unaligned(), 0, 0, 0],
                _ => self.0.cast::<[u32; 4]>().read_unaligned(),
            }
        }
    }
}

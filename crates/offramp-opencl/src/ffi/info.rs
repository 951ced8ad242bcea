//! The answer to a `clGet*Info` query. Only this knows the rules for sizes and null pointers.

use std::ffi::c_void;

use opencl_sys::{self as cl, cl_name_version, cl_version};

use super::Out;
use super::args::FromC;
use crate::error::{Result, require};

pub(crate) struct InfoOut {
    room: usize,
    data: *mut u8,
    size: Out<usize>,
}

impl FromC<(usize, *mut c_void, *mut usize)> for InfoOut {
    unsafe fn from_c((room, data, size): (usize, *mut c_void, *mut usize)) -> Result<Self> {
        Ok(Self { room, data: data.cast(), size: Out(size) })
    }
}

impl InfoOut {
    /// The size of the buffer, if there is one.
    pub(crate) fn room(&self) -> Option<usize> {
        (!self.data.is_null()).then_some(self.room)
    }

    pub(crate) fn value<T: Copy>(self, value: T) -> Result {
        self.slice(&[value])
    }

    pub(crate) fn flag(self, value: bool) -> Result {
        self.value(cl::cl_bool::from(value))
    }

    pub(crate) fn text(self, text: impl AsRef<[u8]>) -> Result {
        self.slice(&[text.as_ref(), &[0]].concat())
    }

    pub(crate) fn slice<T: Copy>(self, values: &[T]) -> Result {
        if self.accept(size_of_val(values))? {
            // SAFETY: whoever made this vouched for `room` bytes, and the answer fits.
            unsafe { self.data.copy_from(values.as_ptr().cast(), size_of_val(values)) };
        }
        Ok(())
    }

    /// Answers `CL_PROGRAM_BINARIES`, whose buffer holds a pointer to room for each of `blobs`.
    ///
    /// # Safety
    /// That is the query, and the caller was told these sizes.
    pub(crate) unsafe fn scatter(self, blobs: &[&[u8]]) -> Result {
        if self.accept(blobs.len() * size_of::<*mut u8>())? {
            for (index, blob) in blobs.iter().enumerate() {
                // SAFETY: there is a pointer for each blob, which is null or has room for it.
                unsafe {
                    let place = self.data.cast::<*mut u8>().add(index).read_unaligned();
                    if !place.is_null() {
                        place.copy_from(blob.as_ptr(), blob.len());
                    }
                }
            }
        }
        Ok(())
    }

    /// Reports the answer's size, and says whether the answer itself is wanted.
    fn accept(&self, size: usize) -> Result<bool> {
        let (wanted, room) = (!self.data.is_null(), self.room);
        require!(
            !wanted || room >= size,
            CL_INVALID_VALUE,
            "the answer has {size} bytes, not {room}"
        );
        self.size.set(size);
        Ok(wanted)
    }
}

pub(crate) fn name_version(name: &str, version: cl_version) -> cl_name_version {
    let mut entry = cl_name_version { version, name: [0; cl::CL_NAME_VERSION_MAX_NAME_SIZE] };
    entry.name[..name.len()].copy_from_slice(name.as_bytes());
    entry
}

//! Pointers from the caller.
//!
//! `Out`, `In` and `Text` have no constructor: they arrive only as parameters of a C entry point,
//! whose caller promises that each is null or valid until the call returns.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;
use std::{fmt, slice};

use crate::abi::Code;
use crate::status::{Failure, Result};

#[cold]
pub(crate) fn null(name: &str) -> Failure {
    Failure::new(Code::INVALID_NULL_POINTER, format!("{name} is null"))
}

/// The address in the parameter called `name`, unless it is null.
pub(crate) fn address(pointer: *const c_void, name: &str) -> Result<u64> {
    if pointer.is_null() { Err(null(name)) } else { Ok(pointer.expose_provenance() as u64) }
}

/// Refuses `count` elements at `pointer` if they cannot fit in the address space.
pub(crate) fn check_extent<T>(pointer: *const T, count: usize, name: &str) -> Result {
    let size = count.checked_mul(size_of::<T>()).filter(|&size| isize::try_from(size).is_ok());
    if size.and_then(|size| pointer.addr().checked_add(size)).is_some() {
        return Ok(());
    }
    let details = format!("a size of {count} at {name} runs past the end of the address space");
    Err(Failure::new(Code::INVALID_SIZE, details))
}

/// The array in the parameter called `name`.
///
/// # Safety
/// `pointer` is null, or points to `count` elements that stay unchanged during `'a`.
pub(crate) unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    address(pointer.cast(), name)?;
    check_extent(pointer, count, name)?;
    // SAFETY: the pointer is not null, and the caller vouches for the elements.
    Ok(unsafe { slice::from_raw_parts(pointer, count) })
}

/// Where a result goes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Out<T>(*mut T);

/// An [`Out`] that is not null.
pub(crate) struct Place<T>(NonNull<T>);

impl<T> Out<T> {
    pub(crate) fn check(self, name: &str) -> Result<Place<T>> {
        NonNull::new(self.0).map(Place).ok_or_else(|| null(name))
    }
}

impl<T> Place<T> {
    /// Ends a successful call, which is the only kind that writes its result.
    pub(crate) fn finish(self, value: T) -> Result {
        // SAFETY: the C caller promised room for a `T`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

impl<T> fmt::Debug for Out<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A structure that the caller has filled in.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub(crate) fn read(self, name: &str) -> Result<T> {
        address(self.0.cast(), name)?;
        // SAFETY: it is not null, so the C caller promised a `T`.
        Ok(unsafe { self.0.read_unaligned() })
    }
}

impl<T: Copy + fmt::Debug> fmt::Debug for In<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)?;
        self.read("").map_or(Ok(()), |value| write!(f, " ({value:?})"))
    }
}

/// A C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

impl Text {
    pub(crate) fn read(&self, name: &str) -> Result<Cow<'_, str>> {
        address(self.0.cast(), name)?;
        // SAFETY: it is not null, so the C caller promised a terminated string.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_string_lossy())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)?;
        self.read("").map_or(Ok(()), |text| write!(f, " ({text:?})"))
    }
}

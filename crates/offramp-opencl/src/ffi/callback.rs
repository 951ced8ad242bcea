//! C callbacks with their user data, as closures. OpenCL lets any thread call them.

use std::ffi::{CString, c_char, c_void};

use opencl_sys::{cl_int, cl_uint};

use super::args::FromC;
use crate::error::{Result, error, require};
use crate::handle::Raw;

/// A pointer that only its owner's code follows.
#[derive(Clone, Copy)]
struct UserData(usize);

impl UserData {
    fn new(pointer: *mut c_void) -> Self {
        Self(pointer.expose_provenance())
    }

    fn get(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

pub(super) fn given<F>(function: Option<F>) -> Result<F> {
    function.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is null"))
}

/// A callback that may be left out, but not while its user data is given.
impl<F, T: FromC<(Option<F>, *mut c_void)>> FromC<(Option<F>, *mut c_void)> for Option<T> {
    unsafe fn from_c((function, data): (Option<F>, *mut c_void)) -> Result<Self> {
        if function.is_none() {
            require!(data.is_null(), CL_INVALID_VALUE, "there is user data, but no callback");
            return Ok(None);
        }
        // SAFETY: the contracts are the same.
        unsafe { T::from_c((function, data)) }.map(Some)
    }
}

/// Tells of an object: that it is built, or gone.
pub(crate) struct Notify(pub(crate) Box<dyn FnOnce(Raw) + Send>);

pub(super) type NotifyFunction = Option<unsafe extern "C" fn(Raw, *mut c_void)>;

impl FromC<(NotifyFunction, *mut c_void)> for Notify {
    unsafe fn from_c((function, data): (NotifyFunction, *mut c_void)) -> Result<Self> {
        let (function, data) = (given(function)?, UserData::new(data));
        // SAFETY: the caller passes a function that takes a handle and this data.
        Ok(Self(Box::new(move |object| unsafe { function(object, data.get()) })))
    }
}

/// Tells of an event's status.
pub(crate) struct EventNotify(pub(crate) Box<dyn FnOnce(Raw, cl_int) + Send>);

pub(super) type EventFunction = Option<unsafe extern "C" fn(Raw, cl_int, *mut c_void)>;

impl FromC<(EventFunction, *mut c_void)> for EventNotify {
    unsafe fn from_c((function, data): (EventFunction, *mut c_void)) -> Result<Self> {
        let (function, data) = (given(function)?, UserData::new(data));
        // SAFETY: the caller passes a function that takes an event, a status and this data.
        Ok(Self(Box::new(move |event, status| unsafe { function(event, status, data.get()) })))
    }
}

/// Tells of a failure in a context.
pub(crate) struct ContextNotify(pub(crate) Box<dyn Fn(&str) + Send + Sync>);

pub(super) type ContextFunction =
    Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

impl FromC<(ContextFunction, *mut c_void)> for ContextNotify {
    unsafe fn from_c((function, data): (ContextFunction, *mut c_void)) -> Result<Self> {
        let (function, data) = (given(function)?, UserData::new(data));
        Ok(Self(Box::new(move |message| {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            // SAFETY: the caller passes a function that takes a string, no details and this data.
            unsafe { function(message.as_ptr(), std::ptr::null(), 0, data.get()) }
        })))
    }
}

type FreeCall = dyn Fn(Raw, &mut [Raw]) + Send + Sync;

/// Frees shared memory in the caller's own way, given the queue and the pointers.
pub(crate) struct SvmFree(pub(crate) Option<Box<FreeCall>>);

pub(super) type SvmFreeFunction = Option<unsafe extern "C" fn(Raw, cl_uint, *mut Raw, *mut c_void)>;

impl FromC<(SvmFreeFunction, *mut c_void)> for SvmFree {
    unsafe fn from_c((function, data): (SvmFreeFunction, *mut c_void)) -> Result<Self> {
        let data = UserData::new(data);
        Ok(Self(function.map(|function| -> Box<FreeCall> {
            // SAFETY: the caller passes a function that takes a queue, its pointers and this data.
            Box::new(move |queue, pointers| unsafe {
                function(queue, pointers.len() as cl_uint, pointers.as_mut_ptr(), data.get());
            })
        })))
    }
}

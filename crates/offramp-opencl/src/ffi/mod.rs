//! The C boundary: entry points, the dispatch table, and the only code that reads or writes
//! through a caller's pointers, apart from the commands that are given them.

mod args;
mod callback;
mod command_args;
mod exports;
mod image_args;
mod info;

use std::panic::{AssertUnwindSafe, catch_unwind};

use opencl_sys::{self as cl, cl_int};

pub(crate) use self::args::{
    Blobs, Bytes, HostPointer, Input, List, ListOut, Out, Properties, Sources, Text,
};
pub(crate) use self::callback::{ContextNotify, EventNotify, Notify, SvmFree};
pub(crate) use self::command_args::{
    Boxes, Layout, NativeCall, Order, Recorder, Sizes, SyncPoints, Triple,
};
pub(crate) use self::exports::{DISPATCH, Dispatch, extension_function};
pub(crate) use self::image_args::{Colour, Pixels};
pub(crate) use self::info::{InfoOut, name_version};
use crate::error::{Result, error};
use crate::handle::Raw;

/// What a call that returns a pointer gives back. A failed link has both a program and an error.
pub(crate) struct Created {
    pub(crate) pointer: Raw,
    pub(crate) outcome: Result,
}

impl From<Raw> for Created {
    fn from(pointer: Raw) -> Self {
        Self { pointer, outcome: Ok(()) }
    }
}

/// Puts a call of `function` on the timeline, and keeps a panic from reaching C.
#[inline(always)]
fn guard<T>(function: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let traced = || {
        let _call = offramp_runtime::trace::call(function);
        body()
    };
    catch_unwind(AssertUnwindSafe(traced))
        .unwrap_or_else(|_| Err(error!(CL_OUT_OF_RESOURCES, "a bug in offramp caused a panic")))
}

#[inline(always)]
fn code(function: &str, outcome: Result) -> cl_int {
    outcome.map_or_else(|error| log(function, &error), |()| cl::CL_SUCCESS)
}

#[cold]
fn log(function: &str, error: &crate::error::Error) -> cl_int {
    tracing::info!(code = error.code, "{function}: {error}");
    error.code
}

#[inline(always)]
fn pointer(function: &str, result: Result<impl Into<Created>>, status: Out<cl_int>) -> Raw {
    let created = result
        .map_or_else(|error| Created { pointer: Raw::default(), outcome: Err(error) }, Into::into);
    status.set(code(function, created.outcome));
    created.pointer
}

//! The answers for features that no device offers: pipes, device-side queues, sub-devices and
//! sharing with graphics APIs.

use std::sync::Arc;

use crate::core::{Context, Device};
use crate::error::{Error, Result, error};
use crate::handle::Raw;

fn absent() -> Error {
    error!(CL_INVALID_OPERATION, "no device of offramp has this optional feature")
}

pub(crate) fn operation<T>(_: Arc<T>) -> Result {
    Err(absent())
}

pub(crate) fn create(_: Arc<Context>) -> Result<Raw> {
    Err(absent())
}

pub(crate) fn pipe() -> Result {
    Err(error!(CL_INVALID_MEM_OBJECT, "there are no pipes"))
}

pub(crate) fn partition(_: Arc<Device>) -> Result {
    Err(error!(CL_INVALID_VALUE, "the device cannot be partitioned"))
}

pub(crate) fn graphics_context() -> Result {
    Err(absent())
}

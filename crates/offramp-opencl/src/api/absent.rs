//! The answers for features that no device offers: images, pipes, device-side queues, sub-devices
//! and sharing with graphics APIs.

use std::sync::Arc;

use opencl_sys::{cl_image_format, cl_mem_flags, cl_uint};

use crate::core::{Context, Device, Queue};
use crate::error::{Error, Result, error, require};
use crate::ffi::Out;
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

pub(crate) fn map_image(_: Arc<Queue>) -> Result<Raw> {
    Err(absent())
}

pub(crate) fn image_formats(
    _: Arc<Context>,
    _flags: cl_mem_flags,
    _kind: cl_uint,
    room: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result {
    require!(room > 0 || !formats.is_wanted(), CL_INVALID_VALUE, "the list has no room");
    count.set(0);
    Ok(())
}

pub(crate) fn memory_object() -> Result {
    Err(error!(CL_INVALID_MEM_OBJECT, "there are no images and no pipes"))
}

pub(crate) fn sampler() -> Result {
    Err(error!(CL_INVALID_SAMPLER, "there are no samplers"))
}

pub(crate) fn partition(_: Arc<Device>) -> Result {
    Err(error!(CL_INVALID_VALUE, "the device cannot be partitioned"))
}

pub(crate) fn graphics_context() -> Result {
    Err(absent())
}

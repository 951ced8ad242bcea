//! Images and samplers.

use std::ffi::c_void;

use opencl_sys::{
    cl_bitfield, cl_bool, cl_command_queue, cl_context, cl_event, cl_image_desc, cl_image_format,
    cl_mem, cl_properties, cl_sampler, cl_uint,
};

use crate::api::{image, image_format, image_transfer, release, retain, sampler};
use crate::core::Sampler;

entry_points! { dispatched:
    clCreateImage(context: cl_context, flags: cl_bitfield, format: *const cl_image_format,
        description: *const cl_image_desc, host: *mut c_void) -> status => image::create;
    clCreateImageWithProperties(context: cl_context, properties: *const cl_properties,
        flags: cl_bitfield, format: *const cl_image_format, description: *const cl_image_desc,
        host: *mut c_void) -> status => image::create_with_properties;
    clCreateImage2D(context: cl_context, flags: cl_bitfield, format: *const cl_image_format,
        width: usize, height: usize, row_pitch: usize, host: *mut c_void)
        -> status => image::create_2d;
    clCreateImage3D(context: cl_context, flags: cl_bitfield, format: *const cl_image_format,
        width: usize | height: usize | depth: usize, row_pitch: usize, slice_pitch: usize,
        host: *mut c_void) -> status => image::create_3d;
    clGetSupportedImageFormats(context: cl_context, flags: cl_bitfield, kind: cl_uint,
        room: cl_uint | list: *mut cl_image_format | count: *mut cl_uint)
        => image_format::supported;
    clGetImageInfo(image: cl_mem,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => image::info;

    clEnqueueReadImage(queue: cl_command_queue, image: cl_mem, blocking: cl_bool,
        origin: *const usize | region: *const usize, row_pitch: usize | slice_pitch: usize,
        host: *mut c_void,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => image_transfer::read;
    clEnqueueWriteImage(queue: cl_command_queue, image: cl_mem, blocking: cl_bool,
        origin: *const usize | region: *const usize, row_pitch: usize | slice_pitch: usize,
        host: *const c_void,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => image_transfer::write;
    clEnqueueFillImage(queue: cl_command_queue, image: cl_mem, colour: *const c_void,
        origin: *const usize | region: *const usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => image_transfer::fill;
    clEnqueueCopyImage(queue: cl_command_queue, src: cl_mem, dst: cl_mem,
        from: *const usize | to: *const usize | region: *const usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => image_transfer::copy;
    clEnqueueCopyImageToBuffer(queue: cl_command_queue, image: cl_mem, buffer: cl_mem,
        origin: *const usize | region: *const usize, offset: usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event)
        => image_transfer::to_buffer;
    clEnqueueCopyBufferToImage(queue: cl_command_queue, buffer: cl_mem, image: cl_mem,
        offset: usize, origin: *const usize | region: *const usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event)
        => image_transfer::from_buffer;
    clEnqueueMapImage(queue: cl_command_queue, image: cl_mem, blocking: cl_bool, flags: cl_bitfield,
        origin: *const usize | region: *const usize,
        row_pitch: *mut usize | slice_pitch: *mut usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event)
        -> status => image_transfer::map;

    clCreateSampler(context: cl_context, normalized: cl_bool, addressing: cl_uint, filter: cl_uint)
        -> status => sampler::create;
    clCreateSamplerWithProperties(context: cl_context, properties: *const cl_properties)
        -> status => sampler::create_with_properties;
    clRetainSampler(sampler: cl_sampler) => retain::<Sampler>;
    clReleaseSampler(sampler: cl_sampler) => release::<Sampler>;
    clGetSamplerInfo(sampler: cl_sampler,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => sampler::info;
}

//! The functions of extensions, which callers look up by name.

use std::ffi::c_void;

use opencl_sys::{
    cl_command_buffer_khr, cl_command_queue, cl_context, cl_device_id, cl_event, cl_kernel, cl_mem,
    cl_platform_id, cl_properties, cl_uint,
};

use crate::api::{command_buffer, platform, program, queue, release, retain};
use crate::core::CommandBuffer;

entry_points! { by_name:
    clIcdGetPlatformIDsKHR(room: cl_uint | list: *mut cl_platform_id | count: *mut cl_uint)
        => platform::list;
    clCreateProgramWithILKHR(context: cl_context, il: *const c_void | size: usize)
        -> status => program::from_il;
    clCreateCommandQueueWithPropertiesKHR(context: cl_context, device: cl_device_id,
        properties: *const cl_properties) -> status => queue::create_with_properties;

    clCreateCommandBufferKHR(len: cl_uint | queues: *const cl_command_queue,
        properties: *const cl_properties) -> status => command_buffer::create;
    clRetainCommandBufferKHR(buffer: cl_command_buffer_khr) => retain::<CommandBuffer>;
    clReleaseCommandBufferKHR(buffer: cl_command_buffer_khr) => release::<CommandBuffer>;
    clFinalizeCommandBufferKHR(buffer: cl_command_buffer_khr) => command_buffer::finalize;
    clGetCommandBufferInfoKHR(buffer: cl_command_buffer_khr,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => command_buffer::info;
    clEnqueueCommandBufferKHR(len: cl_uint | queues: *mut cl_command_queue,
        buffer: cl_command_buffer_khr,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => command_buffer::enqueue;

    clCommandBarrierWithWaitListKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::barrier;
    clCommandCopyBufferKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        src: cl_mem, dst: cl_mem, src_offset: usize, dst_offset: usize, size: usize,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::copy;
    clCommandCopyBufferRectKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        src: cl_mem, dst: cl_mem,
        first_origin: *const usize | second_origin: *const usize | region: *const usize
            | first_row: usize | first_slice: usize | second_row: usize | second_slice: usize,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::copy_rect;
    clCommandFillBufferKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        dst: cl_mem, pattern: *const c_void | pattern_size: usize, offset: usize, size: usize,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::fill;
    clCommandSVMMemcpyKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        dst: *mut c_void, src: *const c_void, size: usize,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::svm_copy;
    clCommandSVMMemFillKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        dst: *mut c_void, pattern: *const c_void | pattern_size: usize, size: usize,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::svm_fill;
    clCommandNDRangeKernelKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        kernel: cl_kernel,
        dimensions: cl_uint | offset: *const usize | global: *const usize | local: *const usize,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::launch;

    clCommandCopyBufferToImageKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        src: cl_mem, dst: cl_mem, offset: usize, origin: *const usize | region: *const usize,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::copy_to_image;
    clCommandCopyImageKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        src: cl_mem, dst: cl_mem, from: *const usize | to: *const usize | region: *const usize,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::copy_image;
    clCommandCopyImageToBufferKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        src: cl_mem, dst: cl_mem, origin: *const usize | region: *const usize, offset: usize,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::copy_from_image;
    clCommandFillImageKHR(
        buffer: cl_command_buffer_khr | queue: cl_command_queue | properties: *const cl_properties,
        dst: cl_mem, colour: *const c_void, origin: *const usize | region: *const usize,
        count: cl_uint | waits: *const cl_uint | point: *mut cl_uint | mutable: *mut *mut c_void)
        => command_buffer::fill_image;
}

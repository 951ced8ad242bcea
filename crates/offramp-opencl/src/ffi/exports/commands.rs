//! The `clEnqueue` functions.

use std::ffi::c_void;

use opencl_sys::{cl_bitfield, cl_bool, cl_command_queue, cl_event, cl_kernel, cl_mem, cl_uint};

use crate::api::{launch, map, queue, rect, svm, transfer};
use crate::ffi::callback::SvmFreeFunction;

entry_points! { dispatched:
    clEnqueueReadBuffer(queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool,
        offset: usize, size: usize, host: *mut c_void,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => transfer::read;
    clEnqueueWriteBuffer(queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool,
        offset: usize, size: usize, host: *const c_void,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => transfer::write;
    clEnqueueCopyBuffer(queue: cl_command_queue, src: cl_mem, dst: cl_mem,
        src_offset: usize, dst_offset: usize, size: usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => transfer::copy;
    clEnqueueFillBuffer(queue: cl_command_queue, buffer: cl_mem,
        pattern: *const c_void | pattern_size: usize, offset: usize, size: usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => transfer::fill;
    clEnqueueMigrateMemObjects(queue: cl_command_queue, len: cl_uint | buffers: *const cl_mem,
        flags: cl_bitfield,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => transfer::migrate;

    clEnqueueReadBufferRect(queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool,
        first_origin: *const usize | second_origin: *const usize | region: *const usize
            | first_row: usize | first_slice: usize | second_row: usize | second_slice: usize,
        host: *mut c_void,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => rect::read;
    clEnqueueWriteBufferRect(queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool,
        first_origin: *const usize | second_origin: *const usize | region: *const usize
            | first_row: usize | first_slice: usize | second_row: usize | second_slice: usize,
        host: *const c_void,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => rect::write;
    clEnqueueCopyBufferRect(queue: cl_command_queue, src: cl_mem, dst: cl_mem,
        first_origin: *const usize | second_origin: *const usize | region: *const usize
            | first_row: usize | first_slice: usize | second_row: usize | second_slice: usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => rect::copy;

    clEnqueueMapBuffer(queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool,
        flags: cl_bitfield, offset: usize, size: usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) -> status => map::map;
    clEnqueueUnmapMemObject(queue: cl_command_queue, buffer: cl_mem, pointer: *mut c_void,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => map::unmap;

    clEnqueueSVMFree(queue: cl_command_queue, len: cl_uint | pointers: *mut *mut c_void,
        free: SvmFreeFunction | data: *mut c_void,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => svm::enqueue_free;
    clEnqueueSVMMemcpy(queue: cl_command_queue, blocking: cl_bool,
        dst: *mut c_void, src: *const c_void, size: usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => svm::copy;
    clEnqueueSVMMemFill(queue: cl_command_queue, dst: *mut c_void,
        pattern: *const c_void | pattern_size: usize, size: usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => svm::fill;
    clEnqueueSVMMap(queue: cl_command_queue, blocking: cl_bool, flags: cl_bitfield,
        pointer: *mut c_void, size: usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => svm::map;
    clEnqueueSVMUnmap(queue: cl_command_queue, pointer: *mut c_void,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => svm::unmap;
    clEnqueueSVMMigrateMem(queue: cl_command_queue,
        len: cl_uint | pointers: *mut *const c_void | sizes: *const usize, flags: cl_bitfield,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => svm::migrate;

    clEnqueueNDRangeKernel(queue: cl_command_queue, kernel: cl_kernel,
        dimensions: cl_uint | offset: *const usize | global: *const usize | local: *const usize,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => launch::range;
    clEnqueueTask(queue: cl_command_queue, kernel: cl_kernel,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => launch::task;
    clEnqueueNativeKernel(queue: cl_command_queue,
        function: Option<unsafe extern "C" fn(*mut c_void)> | args: *mut c_void | size: usize
            | len: cl_uint | buffers: *const cl_mem | places: *mut *const c_void,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => launch::native;

    clEnqueueMarkerWithWaitList(queue: cl_command_queue,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => queue::marker;
    clEnqueueBarrierWithWaitList(queue: cl_command_queue,
        count: cl_uint | waits: *const cl_event | event: *mut cl_event) => queue::barrier;
    clEnqueueMarker(queue: cl_command_queue, event: *mut cl_event) => queue::plain_marker;
    clEnqueueBarrier(queue: cl_command_queue) => queue::plain_barrier;
    clEnqueueWaitForEvents(queue: cl_command_queue, count: cl_uint | waits: *const cl_event)
        => queue::wait_for_events;
}

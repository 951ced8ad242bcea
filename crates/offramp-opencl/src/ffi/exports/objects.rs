//! Platforms, devices, contexts, queues, buffers and events.

use std::ffi::{c_char, c_void};

use opencl_sys::{
    cl_bitfield, cl_bool, cl_command_queue, cl_context, cl_device_id, cl_event, cl_int, cl_mem,
    cl_platform_id, cl_properties, cl_uint, cl_ulong,
};

use crate::api::{buffer, context, device, event, platform, queue, release, retain, svm};
use crate::core::{Buffer, Context, Event, Queue};
use crate::ffi::callback::{ContextFunction, EventFunction, NotifyFunction};

entry_points! { dispatched:
    clGetPlatformIDs(room: cl_uint | list: *mut cl_platform_id | count: *mut cl_uint)
        => platform::list;
    clGetPlatformInfo(platform: cl_platform_id,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => platform::info;
    clGetExtensionFunctionAddress(name: *const c_char) -> pointer => platform::function;
    clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, name: *const c_char)
        -> pointer => platform::function_of;
    clUnloadCompiler() => platform::unload_compiler;
    clUnloadPlatformCompiler(platform: cl_platform_id) => platform::unload_compiler_of;

    clGetDeviceIDs(platform: cl_platform_id, types: cl_bitfield,
        room: cl_uint | list: *mut cl_device_id | count: *mut cl_uint) => device::list;
    clGetDeviceInfo(device: cl_device_id,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => device::info;
    clRetainDevice(device: cl_device_id) => device::check;
    clReleaseDevice(device: cl_device_id) => device::check;
    clGetHostTimer(device: cl_device_id, host: *mut cl_ulong) => device::host_timer;
    clGetDeviceAndHostTimer(device: cl_device_id, own: *mut cl_ulong, host: *mut cl_ulong)
        => device::both_timers;

    clCreateContext(properties: *const isize, count: cl_uint | devices: *const cl_device_id,
        notify: ContextFunction | data: *mut c_void) -> status => context::create;
    clCreateContextFromType(properties: *const isize, types: cl_bitfield,
        notify: ContextFunction | data: *mut c_void) -> status => context::create_from_type;
    clRetainContext(context: cl_context) => retain::<Context>;
    clReleaseContext(context: cl_context) => release::<Context>;
    clGetContextInfo(context: cl_context,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => context::info;
    clSetContextDestructorCallback(context: cl_context,
        notify: NotifyFunction | data: *mut c_void) => context::on_destruction;

    clCreateCommandQueue(context: cl_context, device: cl_device_id, flags: cl_bitfield)
        -> status => queue::create;
    clCreateCommandQueueWithProperties(context: cl_context, device: cl_device_id,
        properties: *const cl_properties) -> status => queue::create_with_properties;
    clRetainCommandQueue(queue: cl_command_queue) => retain::<Queue>;
    clReleaseCommandQueue(queue: cl_command_queue) => release::<Queue>;
    clGetCommandQueueInfo(queue: cl_command_queue,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => queue::info;
    clSetCommandQueueProperty(queue: cl_command_queue, flags: cl_bitfield; cl_bool, *mut cl_bitfield)
        => queue::set_property;
    clFlush(queue: cl_command_queue) => queue::flush;
    clFinish(queue: cl_command_queue) => queue::finish;

    clCreateBuffer(context: cl_context, flags: cl_bitfield, size: usize, host: *mut c_void)
        -> status => buffer::create;
    clCreateBufferWithProperties(context: cl_context, properties: *const cl_properties,
        flags: cl_bitfield, size: usize, host: *mut c_void)
        -> status => buffer::create_with_properties;
    clCreateSubBuffer(parent: cl_mem, flags: cl_bitfield, kind: cl_uint | region: *const c_void)
        -> status => buffer::create_part;
    clRetainMemObject(buffer: cl_mem) => retain::<Buffer>;
    clReleaseMemObject(buffer: cl_mem) => release::<Buffer>;
    clGetMemObjectInfo(buffer: cl_mem,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => buffer::info;
    clSetMemObjectDestructorCallback(buffer: cl_mem, notify: NotifyFunction | data: *mut c_void)
        => buffer::on_destruction;
    clSVMAlloc(context: cl_context, flags: cl_bitfield, size: usize, alignment: cl_uint)
        -> pointer => svm::allocate;
    clSVMFree(context: cl_context, pointer: *mut c_void) -> () => svm::free;

    clCreateUserEvent(context: cl_context) -> status => event::create_user;
    clSetUserEventStatus(event: cl_event, status: cl_int) => event::set_status;
    clRetainEvent(event: cl_event) => retain::<Event>;
    clReleaseEvent(event: cl_event) => release::<Event>;
    clWaitForEvents(count: cl_uint | events: *const cl_event) => event::wait;
    clGetEventInfo(event: cl_event,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => event::info;
    clGetEventProfilingInfo(event: cl_event,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => event::profile;
    clSetEventCallback(event: cl_event, status: cl_int, notify: EventFunction | data: *mut c_void)
        => event::on_status;
}

//! The functions of features that no device offers. Each gives the error that OpenCL names for it.

use std::ffi::c_void;

use opencl_sys::{
    cl_bitfield, cl_command_queue, cl_context, cl_device_id, cl_event, cl_int, cl_mem, cl_program,
    cl_properties, cl_uint,
};

use crate::api::absent::{self, create, operation};
use crate::api::device;
use crate::core::{Buffer, Context, Program, Queue};
use crate::ffi::callback::NotifyFunction;

entry_points! { dispatched:
    clCreatePipe(context: cl_context; cl_bitfield, cl_uint, cl_uint, *const isize)
        -> status => create;
    clGetPipeInfo(; cl_mem, cl_uint, usize, *mut c_void, *mut usize) => absent::pipe;
    clSetDefaultDeviceCommandQueue(context: cl_context; cl_device_id, cl_command_queue)
        => operation::<Context>;
    clSetProgramReleaseCallback(program: cl_program; NotifyFunction, *mut c_void)
        => operation::<Program>;

    clCreateSubDevices(device: cl_device_id; *const isize, cl_uint, *mut cl_device_id, *mut cl_uint)
        => absent::partition;
    clCreateSubDevicesEXT(device: cl_device_id; *const cl_properties, cl_uint, *mut cl_device_id,
        *mut cl_uint) => absent::partition;
    clRetainDeviceEXT(device: cl_device_id) => device::check;
    clReleaseDeviceEXT(device: cl_device_id) => device::check;

    clCreateFromGLBuffer(context: cl_context; cl_bitfield, cl_uint) -> status => create;
    clCreateFromGLRenderbuffer(context: cl_context; cl_bitfield, cl_uint) -> status => create;
    clCreateFromGLTexture(context: cl_context; cl_bitfield, cl_uint, cl_int, cl_uint)
        -> status => create;
    clCreateFromGLTexture2D(context: cl_context; cl_bitfield, cl_uint, cl_int, cl_uint)
        -> status => create;
    clCreateFromGLTexture3D(context: cl_context; cl_bitfield, cl_uint, cl_int, cl_uint)
        -> status => create;
    clCreateEventFromGLsyncKHR(context: cl_context; *mut c_void) -> status => create;
    clGetGLObjectInfo(buffer: cl_mem; *mut cl_uint, *mut cl_uint) => operation::<Buffer>;
    clGetGLTextureInfo(buffer: cl_mem; cl_uint, usize, *mut c_void, *mut usize)
        => operation::<Buffer>;
    clGetGLContextInfoKHR(; *const isize, cl_uint, usize, *mut c_void, *mut usize)
        => absent::graphics_context;
    clEnqueueAcquireGLObjects(queue: cl_command_queue; cl_uint, *const cl_mem,
        cl_uint, *const cl_event, *mut cl_event) => operation::<Queue>;
    clEnqueueReleaseGLObjects(queue: cl_command_queue; cl_uint, *const cl_mem,
        cl_uint, *const cl_event, *mut cl_event) => operation::<Queue>;
    clCreateFromEGLImageKHR(context: cl_context; *mut c_void, *mut c_void, cl_bitfield,
        *const isize) -> status => create;
    clCreateEventFromEGLSyncKHR(context: cl_context; *mut c_void, *mut c_void) -> status => create;
    clEnqueueAcquireEGLObjectsKHR(queue: cl_command_queue; cl_uint, *const cl_mem,
        cl_uint, *const cl_event, *mut cl_event) => operation::<Queue>;
    clEnqueueReleaseEGLObjectsKHR(queue: cl_command_queue; cl_uint, *const cl_mem,
        cl_uint, *const cl_event, *mut cl_event) => operation::<Queue>;
}

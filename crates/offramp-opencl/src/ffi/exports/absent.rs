//! The functions of features that no device offers. Each gives the error that OpenCL names for it.

use std::ffi::c_void;

use opencl_sys::{
    cl_bitfield, cl_bool, cl_command_queue, cl_context, cl_device_id, cl_event, cl_image_desc,
    cl_image_format, cl_int, cl_mem, cl_program, cl_properties, cl_sampler, cl_uint,
};

use crate::api::absent::{self, create, operation};
use crate::api::device;
use crate::core::{Buffer, Context, Program, Queue};
use crate::ffi::callback::NotifyFunction;

entry_points! { dispatched:
    clCreateImage(context: cl_context;
        cl_bitfield, *const cl_image_format, *const cl_image_desc, *mut c_void) -> status => create;
    clCreateImageWithProperties(context: cl_context; *const cl_properties,
        cl_bitfield, *const cl_image_format, *const cl_image_desc, *mut c_void) -> status => create;
    clCreateImage2D(context: cl_context; cl_bitfield, *const cl_image_format,
        usize, usize, usize, *mut c_void) -> status => create;
    clCreateImage3D(context: cl_context; cl_bitfield, *const cl_image_format,
        usize, usize, usize, usize, usize, *mut c_void) -> status => create;
    clGetSupportedImageFormats(context: cl_context, flags: cl_bitfield, kind: cl_uint,
        room: cl_uint, formats: *mut cl_image_format, count: *mut cl_uint) => absent::image_formats;
    clGetImageInfo(; cl_mem, cl_uint, usize, *mut c_void, *mut usize) => absent::memory_object;
    clEnqueueReadImage(queue: cl_command_queue; cl_mem, cl_bool, *const usize, *const usize,
        usize, usize, *mut c_void, cl_uint, *const cl_event, *mut cl_event) => operation::<Queue>;
    clEnqueueWriteImage(queue: cl_command_queue; cl_mem, cl_bool, *const usize, *const usize,
        usize, usize, *const c_void, cl_uint, *const cl_event, *mut cl_event) => operation::<Queue>;
    clEnqueueFillImage(queue: cl_command_queue; cl_mem, *const c_void, *const usize, *const usize,
        cl_uint, *const cl_event, *mut cl_event) => operation::<Queue>;
    clEnqueueCopyImage(queue: cl_command_queue; cl_mem, cl_mem, *const usize, *const usize,
        *const usize, cl_uint, *const cl_event, *mut cl_event) => operation::<Queue>;
    clEnqueueCopyImageToBuffer(queue: cl_command_queue; cl_mem, cl_mem, *const usize, *const usize,
        usize, cl_uint, *const cl_event, *mut cl_event) => operation::<Queue>;
    clEnqueueCopyBufferToImage(queue: cl_command_queue; cl_mem, cl_mem, usize, *const usize,
        *const usize, cl_uint, *const cl_event, *mut cl_event) => operation::<Queue>;
    clEnqueueMapImage(queue: cl_command_queue; cl_mem, cl_bool, cl_bitfield, *const usize,
        *const usize, *mut usize, *mut usize, cl_uint, *const cl_event, *mut cl_event)
        -> status => absent::map_image;

    clCreateSampler(context: cl_context; cl_bool, cl_uint, cl_uint) -> status => create;
    clCreateSamplerWithProperties(context: cl_context; *const cl_properties) -> status => create;
    clRetainSampler(; cl_sampler) => absent::sampler;
    clReleaseSampler(; cl_sampler) => absent::sampler;
    clGetSamplerInfo(; cl_sampler, cl_uint, usize, *mut c_void, *mut usize) => absent::sampler;

    clCreatePipe(context: cl_context; cl_bitfield, cl_uint, cl_uint, *const isize)
        -> status => create;
    clGetPipeInfo(; cl_mem, cl_uint, usize, *mut c_void, *mut usize) => absent::memory_object;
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

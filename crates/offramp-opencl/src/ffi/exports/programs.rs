//! Programs and kernels.

use std::ffi::{c_char, c_void};

use opencl_sys::{cl_context, cl_device_id, cl_int, cl_kernel, cl_program, cl_uint};

use crate::api::{build, kernel, kernel_info, program, release, retain};
use crate::core::{Kernel, Program};
use crate::ffi::callback::NotifyFunction;

entry_points! { dispatched:
    clCreateProgramWithSource(context: cl_context,
        count: cl_uint | strings: *mut *const c_char | lengths: *const usize)
        -> status => program::from_source;
    clCreateProgramWithIL(context: cl_context, il: *const c_void | size: usize)
        -> status => program::from_il;
    clCreateProgramWithBinary(context: cl_context,
        count: cl_uint | devices: *const cl_device_id | lengths: *const usize
            | binaries: *mut *const u8 | statuses: *mut cl_int)
        -> status => program::from_binaries;
    clCreateProgramWithBuiltInKernels(context: cl_context,
        count: cl_uint | devices: *const cl_device_id; *const c_char)
        -> status => program::from_built_in_kernels;
    clRetainProgram(program: cl_program) => retain::<Program>;
    clReleaseProgram(program: cl_program) => release::<Program>;
    clSetProgramSpecializationConstant(program: cl_program, id: cl_uint,
        size: usize | value: *const c_void) => program::specialize;
    clGetProgramInfo(program: cl_program,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => program::info;
    clGetProgramBuildInfo(program: cl_program, device: cl_device_id,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => program::build_info;

    clBuildProgram(program: cl_program, count: cl_uint | devices: *const cl_device_id,
        options: *const c_char, notify: NotifyFunction | data: *mut c_void) => build::build;
    clCompileProgram(program: cl_program, count: cl_uint | devices: *const cl_device_id,
        options: *const c_char,
        len: cl_uint | headers: *const cl_program | names: *mut *const c_char,
        notify: NotifyFunction | data: *mut c_void) => build::compile;
    clLinkProgram(context: cl_context, count: cl_uint | devices: *const cl_device_id,
        options: *const c_char, len: cl_uint | inputs: *const cl_program,
        notify: NotifyFunction | data: *mut c_void) -> status => build::link;

    clCreateKernel(program: cl_program, name: *const c_char) -> status => kernel::create;
    clCreateKernelsInProgram(program: cl_program,
        room: cl_uint | list: *mut cl_kernel | count: *mut cl_uint) => kernel::create_all;
    clCloneKernel(kernel: cl_kernel) -> status => kernel::duplicate;
    clRetainKernel(kernel: cl_kernel) => retain::<Kernel>;
    clReleaseKernel(kernel: cl_kernel) => release::<Kernel>;
    clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize | value: *const c_void)
        => kernel::set_arg;
    clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, pointer: *const c_void)
        => kernel::set_pointer;
    clSetKernelExecInfo(kernel: cl_kernel, name: cl_uint, size: usize | value: *const c_void)
        => kernel::set_exec_info;
    clGetKernelInfo(kernel: cl_kernel,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => kernel_info::info;
    clGetKernelArgInfo(kernel: cl_kernel, index: cl_uint,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => kernel_info::arg;
    clGetKernelWorkGroupInfo(kernel: cl_kernel, device: cl_device_id,
        name: cl_uint, room: usize | value: *mut c_void | size: *mut usize) => kernel_info::group;
    clGetKernelSubGroupInfo(kernel: cl_kernel, device: cl_device_id, name: cl_uint,
        input_size: usize | input: *const c_void,
        room: usize | value: *mut c_void | size: *mut usize) => kernel_info::sub_group;
    clGetKernelSubGroupInfoKHR(kernel: cl_kernel, device: cl_device_id, name: cl_uint,
        input_size: usize | input: *const c_void,
        room: usize | value: *mut c_void | size: *mut usize) => kernel_info::sub_group;
}

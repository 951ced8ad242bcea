//! Creating kernels and setting their arguments.

use std::sync::Arc;

use offramp_runtime::compiler::ir::image::ChannelOrder;
use offramp_runtime::compiler::ir::{Access, ImageType};
use offramp_runtime::{Address, Param, ParamKind};
use opencl_sys::{self as cl, cl_uint};

use crate::core::{Argument, Buffer, Kernel, Program, Sampler};
use crate::error::{Result, error, require};
use crate::ffi::{Bytes, HostPointer, ListOut, Text};
use crate::handle::{self, Object, Raw};

pub(crate) fn create(program: Arc<Program>, Text(name): Text) -> Result<Raw> {
    let executables = program.executables()?;
    let name = name.ok_or_else(|| error!(CL_INVALID_VALUE, "the kernel's name is null"))?;
    Ok(Kernel::create(program, &executables, &name)?.retain())
}

pub(crate) fn create_all(program: Arc<Program>, out: ListOut) -> Result {
    let executables = program.executables()?;
    let mut names = executables[0].0.kernel_names();
    names.retain(|name| {
        executables[1..].iter().all(|(other, _)| other.kernel_names().contains(name))
    });
    if let Some(room) = out.room() {
        require!(
            room >= names.len(),
            CL_INVALID_VALUE,
            "there are {} kernels, not {room}",
            names.len()
        );
        let create = |name: &&str| Kernel::create(Arc::clone(&program), &executables, name);
        out.fill(names.iter().map(create).collect::<Result<Vec<_>>>()?.iter().map(Object::retain));
    }
    out.count.set(names.len() as cl_uint);
    Ok(())
}

pub(crate) fn duplicate(kernel: Arc<Kernel>) -> Result<Raw> {
    Ok(kernel.duplicate()?.retain())
}

#[inline]
pub(super) fn param(kernel: &Kernel, index: cl_uint) -> Result<&Param> {
    let (params, name) = (kernel.params(), kernel.function_name());
    params
        .get(index as usize)
        .ok_or_else(|| error!(CL_INVALID_ARG_INDEX, "`{name}` has {} parameters", params.len()))
}

pub(crate) fn set_arg(kernel: Arc<Kernel>, index: cl_uint, value: Bytes<'_>) -> Result {
    let (param, Bytes { data, size }) = (param(&kernel, index)?, value);
    let set = |argument: Argument<'_>| kernel.set(index as usize, argument);
    if param.kind == ParamKind::Local {
        require!(data.is_none(), CL_INVALID_ARG_VALUE, "local memory has a size, but no value");
        require!(size > 0, CL_INVALID_ARG_SIZE, "argument {index} needs some local memory");
        set(Argument::Local(size));
        return Ok(());
    }
    let wanted = if param.kind == ParamKind::Value { param.size } else { size_of::<Raw>() };
    require!(
        size == wanted,
        CL_INVALID_ARG_SIZE,
        "argument {index} has {wanted} bytes, not {size}"
    );
    if param.kind == ParamKind::Value {
        set(Argument::Bytes(
            data.ok_or_else(|| error!(CL_INVALID_ARG_VALUE, "argument {index} is null"))?,
        ));
        return Ok(());
    }
    let handle: Raw =
        std::ptr::without_provenance_mut(data.map_or(0, bytemuck::pod_read_unaligned));
    let context = &kernel.program.context;
    if param.kind == ParamKind::Sampler {
        let sampler = handle::find::<Sampler>(handle)?;
        let own = context.expect_own("sampler", &sampler.context);
        own.map_err(|error| error.with_code(cl::CL_INVALID_SAMPLER))?;
        set(Argument::Bytes(&sampler.modes.to_bits().to_le_bytes()));
    } else if handle.is_null() && param.kind != ParamKind::Image {
        set(Argument::Bytes(&[0; size_of::<Address>()]));
    } else {
        let buffer = handle::find::<Buffer>(handle)?;
        let own = context.expect_own("memory object", &buffer.context);
        own.map_err(|error| error.with_code(cl::CL_INVALID_MEM_OBJECT))?;
        match kernel.info.args[index as usize].image {
            Some(declared) => check_image(&buffer, declared)?,
            None => buffer.expect_plain()?,
        }
        set(Argument::Buffer(&buffer));
    }
    Ok(())
}

/// Refuses an image that a parameter of the `declared` type cannot take.
fn check_image(image: &Buffer, declared: ImageType) -> Result {
    let layout = &image.expect_image()?.layout;
    let depth = layout.format().order == ChannelOrder::Depth;
    let given = ImageType { shape: layout.kind(), depth, ..declared };
    require!(
        given == declared,
        CL_INVALID_MEM_OBJECT,
        "the image is an {}, but the parameter is an {}",
        given.name(),
        declared.name()
    );
    let forbidden = match declared.access {
        Access::WriteOnly => cl::CL_MEM_READ_ONLY,
        Access::ReadWrite => cl::CL_MEM_READ_ONLY | cl::CL_MEM_WRITE_ONLY,
        Access::ReadOnly | Access::None => cl::CL_MEM_WRITE_ONLY,
    };
    require!(
        image.flags & forbidden == 0,
        CL_INVALID_ARG_VALUE,
        "the image's flags do not suit a {} parameter",
        declared.access
    );
    Ok(())
}

pub(crate) fn set_pointer(
    kernel: Arc<Kernel>,
    index: cl_uint,
    HostPointer(pointer): HostPointer,
) -> Result {
    let is_pointer = matches!(param(&kernel, index)?.kind, ParamKind::Global | ParamKind::Constant);
    require!(
        is_pointer,
        CL_INVALID_ARG_VALUE,
        "parameter {index} is not a pointer to global or constant memory"
    );
    let address = pointer.expose_provenance() as Address;
    let is_shared = address == 0 || kernel.program.context.shared_bytes_at(address).is_some();
    require!(is_shared, CL_INVALID_ARG_VALUE, "{pointer:p} is not in shared memory of the context");
    kernel.set(index as usize, Argument::Bytes(&address.to_ne_bytes()));
    Ok(())
}

/// A kernel reaches all shared memory of its context without being told of it.
pub(crate) fn set_exec_info(
    _: Arc<Kernel>,
    name: cl::cl_kernel_exec_info,
    value: Bytes<'_>,
) -> Result {
    match (name, value.data) {
        (cl::CL_KERNEL_EXEC_INFO_SVM_PTRS, None) if value.size == 0 => Ok(()),
        (cl::CL_KERNEL_EXEC_INFO_SVM_PTRS, Some(_))
            if value.size.is_multiple_of(size_of::<Raw>()) =>
        {
            Ok(())
        }
        (cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, Some(flag))
            if flag.len() == size_of::<cl::cl_bool>() =>
        {
            require!(
                flag.iter().all(|&byte| byte == 0),
                CL_INVALID_OPERATION,
                "kernels reach only shared memory"
            );
            Ok(())
        }
        _ => Err(error!(
            CL_INVALID_VALUE,
            "a kernel has no setting {name:#x} of {} bytes", value.size
        )),
    }
}

//! Asking about kernels.

use std::sync::Arc;

use offramp_runtime::compiler::ir::{Access, KernelInfo, Qualifiers};
use offramp_runtime::{self as rt, ParamKind};
use opencl_sys::{self as cl, cl_uint, cl_ulong};

use super::device::preferred_multiple;
use super::kernel::param;
use crate::core::{Device, Kernel, Origin};
use crate::error::{Error, Result, error, require};
use crate::ffi::{Bytes, InfoOut};
use crate::handle::Object;

pub(crate) fn info(kernel: Arc<Kernel>, name: cl::cl_kernel_info, out: InfoOut) -> Result {
    match name {
        cl::CL_KERNEL_FUNCTION_NAME => out.text(kernel.function_name()),
        cl::CL_KERNEL_NUM_ARGS => out.value(kernel.params().len() as cl_uint),
        cl::CL_KERNEL_REFERENCE_COUNT => out.value(kernel.references()),
        cl::CL_KERNEL_CONTEXT => out.value(kernel.program.context.handle()),
        cl::CL_KERNEL_PROGRAM => out.value(kernel.program.handle()),
        cl::CL_KERNEL_ATTRIBUTES => match kernel.program.origin {
            Origin::Source(_) | Origin::Link => out.text(attributes(&kernel.info)),
            Origin::Il { .. } | Origin::Binaries(_) => out.text(""),
        },
        _ => Err(Error::unknown_query("kernel", name)),
    }
}

fn attributes(info: &KernelInfo) -> String {
    let sized = |name: &str, [x, y, z]: [u32; 3]| format!("{name}({x},{y},{z})");
    let all = [
        info.vec_type_hint.as_ref().map(|name| format!("vec_type_hint({name})")),
        info.group_size_hint.map(|size| sized("work_group_size_hint", size)),
        info.required_group_size.map(|size| sized("reqd_work_group_size", size)),
    ];
    all.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub(crate) fn arg(
    kernel: Arc<Kernel>,
    index: cl_uint,
    name: cl::cl_kernel_arg_info,
    out: InfoOut,
) -> Result {
    let (kind, arg) = (param(&kernel, index)?.kind, &kernel.info.args[index as usize]);
    require!(
        !arg.type_name.is_empty(),
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        "the program does not describe its parameters"
    );
    match name {
        cl::CL_KERNEL_ARG_NAME => out.text(&arg.name),
        cl::CL_KERNEL_ARG_TYPE_NAME => out.text(&arg.type_name),
        cl::CL_KERNEL_ARG_ACCESS_QUALIFIER => out.value(match arg.access {
            Access::None => cl::CL_KERNEL_ARG_ACCESS_NONE,
            Access::ReadOnly => cl::CL_KERNEL_ARG_ACCESS_READ_ONLY,
            Access::WriteOnly => cl::CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            Access::ReadWrite => cl::CL_KERNEL_ARG_ACCESS_READ_WRITE,
        }),
        cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER => out.value(match kind {
            ParamKind::Global | ParamKind::Image => cl::CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ParamKind::Constant => cl::CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ParamKind::Local => cl::CL_KERNEL_ARG_ADDRESS_LOCAL,
            _ => cl::CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        cl::CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let bits = [
                (Qualifiers::CONST, cl::CL_KERNEL_ARG_TYPE_CONST),
                (Qualifiers::RESTRICT, cl::CL_KERNEL_ARG_TYPE_RESTRICT),
                (Qualifiers::VOLATILE, cl::CL_KERNEL_ARG_TYPE_VOLATILE),
            ];
            let set = bits.into_iter().filter(|(qualifier, _)| arg.qualifiers.contains(*qualifier));
            // The bindings give this bit field 32 bits, but it has 64.
            out.value::<cl::cl_bitfield>(set.map(|(_, bit)| u64::from(bit)).sum())
        }
        _ => Err(Error::unknown_query("kernel's parameter", name)),
    }
}

/// The device that a query means, which may be left out if there is only one, and its kernel.
fn instance(kernel: &Kernel, device: Option<Arc<Device>>) -> Result<(Arc<Device>, &rt::Kernel)> {
    let device = match (device, kernel.program.devices.as_slice()) {
        (Some(device), _) => device,
        (None, [only]) => Arc::clone(only),
        (None, _) => return Err(error!(CL_INVALID_DEVICE, "the kernel has several devices")),
    };
    let instance = kernel.on(&device).map_err(|error| error.with_code(cl::CL_INVALID_DEVICE))?;
    Ok((device, instance))
}

fn largest_group(instance: &rt::Kernel) -> Result<usize> {
    let required =
        instance.required_group_size().map(|size| size.into_iter().fold(1, u32::saturating_mul));
    Ok(instance.limits()?.max_group_size.min(required.unwrap_or(u32::MAX)) as usize)
}

pub(crate) fn group(
    kernel: Arc<Kernel>,
    device: Option<Arc<Device>>,
    name: cl::cl_kernel_work_group_info,
    out: InfoOut,
) -> Result {
    let (device, instance) = instance(&kernel, device)?;
    match name {
        cl::CL_KERNEL_WORK_GROUP_SIZE => out.value(largest_group(instance)?),
        cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            out.value(instance.required_group_size().unwrap_or_default().map(|size| size as usize))
        }
        cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => out.value(preferred_multiple(&device)),
        cl::CL_KERNEL_LOCAL_MEM_SIZE => out.value::<cl_ulong>(
            kernel.local_argument_bytes().saturating_add(instance.limits()?.static_local.into()),
        ),
        cl::CL_KERNEL_PRIVATE_MEM_SIZE => out.value::<cl_ulong>(instance.limits()?.private_bytes),
        _ => Err(Error::unknown_query("kernel's work-group", name)),
    }
}

pub(crate) fn sub_group(
    kernel: Arc<Kernel>,
    device: Option<Arc<Device>>,
    name: cl::cl_kernel_sub_group_info,
    input: Bytes<'_>,
    out: InfoOut,
) -> Result {
    let (device, instance) = instance(&kernel, device)?;
    let usual = device.inner.info().sub_group_size;
    let width = kernel.info.required_sub_group_size.unwrap_or(usual).max(1) as usize;
    match name {
        cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => out.value(product(&input, 3)?.min(width)),
        cl::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => out.value(product(&input, 3)?.div_ceil(width)),
        cl::CL_KERNEL_MAX_NUM_SUB_GROUPS => out.value(largest_group(instance)?.div_ceil(width)),
        cl::CL_KERNEL_COMPILE_NUM_SUB_GROUPS => out.value::<usize>(0),
        cl::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let count = product(&input, 1)?;
            let group = match instance.required_group_size() {
                Some(required) => required.map(|size| size as usize),
                None => [count.saturating_mul(width), 1, 1],
            };
            let items: usize = group.iter().product();
            let fits =
                (1..=largest_group(instance)?).contains(&items) && items.div_ceil(width) == count;
            let group = if fits { group } else { [0; 3] };
            // The size of the buffer says how many dimensions are meant.
            let dimensions = out.room().map_or(3, |bytes| bytes / size_of::<usize>());
            out.slice(&group[..dimensions.clamp(1, 3)])
        }
        _ => Err(Error::unknown_query("kernel's sub-group", name)),
    }
}

/// The product of the sizes in `input`, of which there are one to `most`.
fn product(input: &Bytes<'_>, most: usize) -> Result<usize> {
    let sizes = input.data.unwrap_or_default().chunks_exact(size_of::<usize>());
    let is_whole = sizes.remainder().is_empty() && (1..=most).contains(&sizes.len());
    require!(is_whole, CL_INVALID_VALUE, "the query takes 1 to {most} sizes");
    Ok(sizes.map(bytemuck::pod_read_unaligned).fold(1, usize::saturating_mul))
}

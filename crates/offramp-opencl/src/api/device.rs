//! Devices.

use std::sync::Arc;

use offramp_runtime::compiler::ir::image::Kind;
use offramp_runtime::{FloatCaps, ImageLayout, PRINTF_BUFFER_BYTES};
use opencl_sys::{
    self as cl, cl_bitfield, cl_device_info, cl_device_type, cl_uint, cl_ulong, make_version,
};

use super::{platform, queue};
use crate::core::{Device, Platform, clock};
use crate::error::{Error, Result, require};
use crate::ffi::{InfoOut, ListOut, Out, name_version};
use crate::handle::{Object, Raw};

const KNOWN_TYPES: cl_device_type = cl::CL_DEVICE_TYPE_DEFAULT
    | cl::CL_DEVICE_TYPE_CPU
    | cl::CL_DEVICE_TYPE_GPU
    | cl::CL_DEVICE_TYPE_ACCELERATOR
    | cl::CL_DEVICE_TYPE_CUSTOM;

/// What GPUs take, less room for the hidden arguments.
const MAX_PARAMETER_BYTES: usize = 3840;
/// Constant memory is global memory that is only read, so this is a promise and not a limit.
const CONSTANT_BUFFER_BYTES: cl_ulong = 1 << 20;
const CONSTANT_ARGUMENTS: cl_uint = 64;
/// Only the size of all arguments limits these, so they are the least that OpenCL asks for.
const READ_IMAGE_ARGUMENTS: cl_uint = 128;
const WRITE_IMAGE_ARGUMENTS: cl_uint = 64;
const SAMPLER_ARGUMENTS: cl_uint = 16;
const VARIABLE_BYTES: usize = 16 << 20;
const SPIRV_MINOR_VERSIONS: std::ops::RangeInclusive<u32> = 0..=4;
const LANGUAGE_VERSIONS: [(u32, u32); 4] = [(1, 0), (1, 1), (1, 2), (3, 0)];
/// The form that OpenCL gives for a driver that has not been certified.
const NEVER_CERTIFIED: &str = "v0000-01-01-00";
const DRIVER_UUID: [u8; cl::CL_UUID_SIZE_KHR] = *b"offramp opencl 1";

const ATOMICS: cl_bitfield = cl::CL_DEVICE_ATOMIC_ORDER_RELAXED
    | cl::CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | cl::CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | cl::CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | cl::CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

/// The devices of these types. The default one is the most preferred.
pub(super) fn of_types(types: cl_device_type) -> Result<Vec<Arc<Device>>> {
    let is_known = types == cl::CL_DEVICE_TYPE_ALL || (types != 0 && types & !KNOWN_TYPES == 0);
    require!(is_known, CL_INVALID_DEVICE_TYPE, "{types:#x} is not a set of device types");
    let is_wanted = |(index, device): &(usize, &Arc<Device>)| {
        types & device.kind() != 0 || (*index == 0 && types & cl::CL_DEVICE_TYPE_DEFAULT != 0)
    };
    let all = Platform::get()?.devices()?.iter().enumerate();
    let found: Vec<_> = all.filter(is_wanted).map(|(_, device)| Arc::clone(device)).collect();
    require!(!found.is_empty(), CL_DEVICE_NOT_FOUND, "there is no device of type {types:#x}");
    Ok(found)
}

pub(crate) fn list(_: Option<Arc<Platform>>, types: cl_device_type, out: ListOut) -> Result {
    platform::check_room(&out)?;
    out.count.set(0);
    let devices = of_types(types)?;
    out.fill(devices.iter().map(|device| device.handle()));
    out.count.set(devices.len() as cl_uint);
    Ok(())
}

/// Retaining or releasing a device does nothing else.
pub(crate) fn check(_: Arc<Device>) -> Result {
    Ok(())
}

pub(crate) fn host_timer(_: Arc<Device>, host: Out<cl_ulong>) -> Result {
    require!(host.is_wanted(), CL_INVALID_VALUE, "the place for the time is null");
    host.set(clock::now());
    Ok(())
}

/// A device's times are reported on the host's clock, so the two agree.
pub(crate) fn both_timers(_: Arc<Device>, own: Out<cl_ulong>, host: Out<cl_ulong>) -> Result {
    require!(own.is_wanted() && host.is_wanted(), CL_INVALID_VALUE, "a place for the time is null");
    let now = clock::now();
    own.set(now);
    host.set(now);
    Ok(())
}

pub(crate) fn info(device: Arc<Device>, name: cl_device_info, out: InfoOut) -> Result {
    let (platform, info) = (Platform::get()?, device.inner.info());
    let (is_host, widths) = (device.inner.has_host_memory(), info.vector_widths);
    match name {
        cl::CL_DEVICE_TYPE => out.value(device.kind()),
        cl::CL_DEVICE_PLATFORM => out.value(platform.handle()),
        cl::CL_DEVICE_NAME => out.text(&info.name),
        cl::CL_DEVICE_VENDOR => out.text(&info.vendor),
        cl::CL_DEVICE_VENDOR_ID => out.value::<cl_uint>(info.vendor_id),
        cl::CL_DEVICE_UUID_KHR => out.value(info.uuid),
        cl::CL_DRIVER_UUID_KHR => out.value(DRIVER_UUID),
        cl::CL_DEVICE_LUID_KHR => out.value([0u8; cl::CL_LUID_SIZE_KHR]),
        cl::CL_DRIVER_VERSION => {
            let generator =
                device.inner.generator().map_or("no code generator", |found| found.code.name());
            out.text(format!("{} ({generator})", platform::RELEASE))
        }
        cl::CL_DEVICE_PROFILE => out.text(platform::PROFILE),
        cl::CL_DEVICE_VERSION => out.text(platform::version_text(platform.device_version())),
        cl::CL_DEVICE_NUMERIC_VERSION => out.value(platform.device_version()),
        cl::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => out.text(NEVER_CERTIFIED),
        cl::CL_DEVICE_EXTENSIONS => platform::extension_names(&device.profile, out),
        cl::CL_DEVICE_EXTENSIONS_WITH_VERSION => platform::extension_versions(&device.profile, out),
        cl::CL_DEVICE_AVAILABLE => out.flag(device.inner.expect_present().is_ok()),
        cl::CL_DEVICE_REFERENCE_COUNT => out.value::<cl_uint>(1),

        cl::CL_DEVICE_MAX_COMPUTE_UNITS => out.value::<cl_uint>(info.compute_units),
        cl::CL_DEVICE_MAX_CLOCK_FREQUENCY => out.value::<cl_uint>(info.core_clock_mhz),
        cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => out.value(info.max_group_extent.len() as cl_uint),
        cl::CL_DEVICE_MAX_WORK_ITEM_SIZES => {
            out.value(info.max_group_extent.map(|size| size as usize))
        }
        cl::CL_DEVICE_MAX_WORK_GROUP_SIZE => out.value(info.max_group_size as usize),
        cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => out.value(preferred_multiple(&device)),
        // A kernel may ask the CPU for sub-groups of one.
        cl::CL_DEVICE_MAX_NUM_SUB_GROUPS if is_host => out.value::<cl_uint>(info.max_group_size),
        cl::CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            out.value::<cl_uint>(info.max_group_size.div_ceil(info.sub_group_size))
        }
        cl::CL_DEVICE_MAX_PARAMETER_SIZE => out.value(MAX_PARAMETER_BYTES),
        cl::CL_DEVICE_PRINTF_BUFFER_SIZE => out.value::<usize>(PRINTF_BUFFER_BYTES),
        cl::CL_DEVICE_PROFILING_TIMER_RESOLUTION => out.value(clock::resolution() as usize),
        cl::CL_DEVICE_EXECUTION_CAPABILITIES => out.value::<cl_bitfield>(
            cl::CL_EXEC_KERNEL | if is_host { cl::CL_EXEC_NATIVE_KERNEL } else { 0 },
        ),
        cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES
        | cl::CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            out.value(queue::SUPPORTED)
        }
        cl::CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => {
            out.value(cl::CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR)
        }

        // Work-items are what fills a vector unit, so scalar code is as good as any.
        cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
        | cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        | cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
        | cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        | cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => out.value::<cl_uint>(1),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => out.value::<cl_uint>(widths.char),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => out.value::<cl_uint>(widths.short),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_INT => out.value::<cl_uint>(widths.int),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => out.value::<cl_uint>(widths.long),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => out.value::<cl_uint>(widths.half.max(1)),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => out.value::<cl_uint>(widths.float),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => out.value::<cl_uint>(widths.double),
        cl::CL_DEVICE_HALF_FP_CONFIG => out.value(float_config(half_caps(info.half_caps))),
        cl::CL_DEVICE_SINGLE_FP_CONFIG => out.value(float_config(info.single_caps)),
        cl::CL_DEVICE_DOUBLE_FP_CONFIG => {
            out.value(float_config(info.double_caps - FloatCaps::CORRECTLY_ROUNDED_DIVIDE_SQRT))
        }

        cl::CL_DEVICE_ADDRESS_BITS => out.value::<cl_uint>(info.address_bits),
        cl::CL_DEVICE_GLOBAL_MEM_SIZE => out.value::<cl_ulong>(info.global_memory),
        cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE => out.value::<cl_ulong>(device.largest_buffer()),
        cl::CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => out.value::<cl_uint>(cl::CL_READ_WRITE_CACHE),
        cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => out.value::<cl_ulong>(info.cache_size),
        cl::CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => out.value::<cl_uint>(info.cache_line),
        cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN => out.value(Device::ALIGNMENT as cl_uint * u8::BITS),
        cl::CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => out.value(Device::ALIGNMENT as cl_uint),
        cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => out.value(CONSTANT_BUFFER_BYTES),
        cl::CL_DEVICE_MAX_CONSTANT_ARGS => out.value(CONSTANT_ARGUMENTS),
        cl::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | cl::CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => out.value(VARIABLE_BYTES),
        cl::CL_DEVICE_LOCAL_MEM_TYPE => {
            out.value::<cl_uint>(if is_host { cl::CL_GLOBAL } else { cl::CL_LOCAL })
        }
        cl::CL_DEVICE_LOCAL_MEM_SIZE => out.value::<cl_ulong>(info.local_memory),
        cl::CL_DEVICE_ERROR_CORRECTION_SUPPORT => out.flag(info.error_correction),
        cl::CL_DEVICE_HOST_UNIFIED_MEMORY => out.flag(is_host),
        cl::CL_DEVICE_ENDIAN_LITTLE => out.flag(cfg!(target_endian = "little")),
        cl::CL_DEVICE_SVM_CAPABILITIES => out.value(cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
        cl::CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => out.value(ATOMICS),
        cl::CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            out.value(ATOMICS | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        _ => language_info(&device, name, out),
    }
}

fn language_info(device: &Device, name: cl_device_info, out: InfoOut) -> Result {
    match name {
        cl::CL_DEVICE_COMPILER_AVAILABLE
        | cl::CL_DEVICE_LINKER_AVAILABLE
        | cl::CL_DEVICE_PREFERRED_INTEROP_USER_SYNC
        | cl::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | cl::CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | cl::CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => out.flag(true),
        cl::CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            out.flag(device.has_independent_sub_groups())
        }
        // The last version that has no optional features to ask about.
        cl::CL_DEVICE_OPENCL_C_VERSION => out.text("OpenCL C 1.2 "),
        cl::CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => out.value(make_version(1, 2, 0)),
        cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS => out.value(
            LANGUAGE_VERSIONS
                .map(|(major, minor)| name_version("OpenCL C", make_version(major, minor, 0))),
        ),
        cl::CL_DEVICE_OPENCL_C_FEATURES => {
            let feature = |name: &String| name_version(name, make_version(3, 0, 0));
            out.slice(&device.profile.features.iter().map(feature).collect::<Vec<_>>())
        }
        cl::CL_DEVICE_IL_VERSION => out.text(
            SPIRV_MINOR_VERSIONS
                .map(|minor| format!("SPIR-V_1.{minor}"))
                .collect::<Vec<_>>()
                .join(" "),
        ),
        cl::CL_DEVICE_ILS_WITH_VERSION => {
            let il = |minor| name_version("SPIR-V", make_version(1, minor, 0));
            out.slice(&SPIRV_MINOR_VERSIONS.map(il).collect::<Vec<_>>())
        }
        _ => image_info(name, out),
    }
}

fn image_info(name: cl_device_info, out: InfoOut) -> Result {
    let most = ImageLayout::max_extent;
    match name {
        cl::CL_DEVICE_IMAGE_SUPPORT => out.flag(true),
        cl::CL_DEVICE_MAX_READ_IMAGE_ARGS => out.value(READ_IMAGE_ARGUMENTS),
        cl::CL_DEVICE_MAX_WRITE_IMAGE_ARGS | cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            out.value(WRITE_IMAGE_ARGUMENTS)
        }
        cl::CL_DEVICE_MAX_SAMPLERS => out.value(SAMPLER_ARGUMENTS),
        // In pixels.
        cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT | cl::CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            out.value::<cl_uint>(1)
        }
        cl::CL_DEVICE_IMAGE2D_MAX_WIDTH => out.value(most(Kind::D2)[0]),
        cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT => out.value(most(Kind::D2)[1]),
        cl::CL_DEVICE_IMAGE3D_MAX_WIDTH => out.value(most(Kind::D3)[0]),
        cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT => out.value(most(Kind::D3)[1]),
        cl::CL_DEVICE_IMAGE3D_MAX_DEPTH => out.value(most(Kind::D3)[2]),
        cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => out.value(most(Kind::D1Buffer)[0]),
        cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => out.value(most(Kind::D2Array)[2]),
        _ => absent_info(name, out),
    }
}

/// The queries whose answer is that there is no such thing.
fn absent_info(name: cl_device_info, out: InfoOut) -> Result {
    match name {
        cl::CL_DEVICE_PIPE_SUPPORT | cl::CL_DEVICE_LUID_VALID_KHR => out.flag(false),
        cl::CL_DEVICE_MAX_PIPE_ARGS
        | cl::CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | cl::CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | cl::CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | cl::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | cl::CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | cl::CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | cl::CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_NODE_MASK_KHR => out.value::<cl_uint>(0),
        cl::CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | cl::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | cl::CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | cl::CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => out.value::<cl_bitfield>(0),
        cl::CL_DEVICE_PARTITION_PROPERTIES | cl::CL_DEVICE_PARTITION_TYPE => {
            out.value::<cl::cl_device_partition_property>(0)
        }
        cl::CL_DEVICE_PARENT_DEVICE => out.value(Raw::default()),
        cl::CL_DEVICE_BUILT_IN_KERNELS => out.text(""),
        cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => out.slice::<cl::cl_name_version>(&[]),
        _ => Err(Error::unknown_query("device", name)),
    }
}

/// A warp, or the floats of one of the CPU's vectors.
pub(super) fn preferred_multiple(device: &Device) -> usize {
    let info = device.inner.info();
    info.sub_group_size.max(info.vector_widths.float) as usize
}

/// Where the hardware has no 16-bit arithmetic, the compiler does it in 32 bits.
fn half_caps(native: FloatCaps) -> FloatCaps {
    let emulated = FloatCaps::DENORM
        | FloatCaps::INF_NAN
        | FloatCaps::ROUND_TO_NEAREST
        | FloatCaps::SOFT_FLOAT;
    if native.is_empty() { emulated } else { native }
}

fn float_config(caps: FloatCaps) -> cl::cl_device_fp_config {
    let bits = [
        (FloatCaps::DENORM, cl::CL_FP_DENORM),
        (FloatCaps::INF_NAN, cl::CL_FP_INF_NAN),
        (FloatCaps::ROUND_TO_NEAREST, cl::CL_FP_ROUND_TO_NEAREST),
        (FloatCaps::ROUND_TO_ZERO, cl::CL_FP_ROUND_TO_ZERO),
        (FloatCaps::ROUND_TO_INF, cl::CL_FP_ROUND_TO_INF),
        (FloatCaps::FMA, cl::CL_FP_FMA),
        (FloatCaps::SOFT_FLOAT, cl::CL_FP_SOFT_FLOAT),
        (FloatCaps::CORRECTLY_ROUNDED_DIVIDE_SQRT, cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
    ];
    bits.into_iter().filter(|(cap, _)| caps.contains(*cap)).map(|(_, bit)| bit).sum()
}

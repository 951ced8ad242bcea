//! Describes the host as a device.

use offramp_core::{DeviceInfo, DeviceType, FloatCaps, VectorWidths};

use crate::arch;
use crate::os::machine::{self, CpuInfo};

/// As on current GPUs, so that a launch written for one runs here.
const MAX_GROUP_SIZE: u32 = 1024;
/// More than any current GPU has, and still within a core's share of the cache.
const LOCAL_MEMORY: u64 = 256 << 10;
/// The product fits 64 bits, so the groups of a launch can be numbered.
const MAX_GROUP_COUNT: [u32; 3] = [u32::MAX, 0xffff, 0xffff];

const NOMINAL_CLOCK_MHZ: u32 = 1000;
const NOMINAL_CACHE: u64 = 8 << 20;
const NOMINAL_CACHE_LINE: u32 = 64;

pub(crate) fn describe(threads: u32) -> DeviceInfo {
    let cpu = CpuInfo::read();
    let identity = arch::identify(&cpu);

    let mut info = DeviceInfo::default();
    info.device_type = DeviceType::Host;
    info.platform = crate::PLATFORM.name;
    info.target = arch::target();
    info.name = identity.name.unwrap_or_else(|| info.target.processor.clone());
    info.vendor = identity.vendor.unwrap_or_else(|| "unknown".to_owned());
    info.vendor_id = identity.vendor_id;
    info.driver_version = machine::kernel_release().unwrap_or_else(|| "unknown".to_owned());
    info.uuid = *b"offramp host cpu";

    info.compute_units = threads;
    info.max_group_size = MAX_GROUP_SIZE;
    info.max_group_extent = [MAX_GROUP_SIZE; 3];
    info.max_group_count = MAX_GROUP_COUNT;
    info.max_grid_extent =
        MAX_GROUP_COUNT.map(|count| u64::from(count) * u64::from(MAX_GROUP_SIZE));
    // A bad setting is reported when a kernel is compiled, since native ones do not depend on it.
    let level = crate::kernel_level().ok().flatten().unwrap_or(&info.target.processor);
    info.vector_widths = vector_widths(arch::vector_bytes(level));
    // A sub-group is the lanes of one vector.
    info.sub_group_size = info.vector_widths.int;

    info.double_caps =
        FloatCaps::all() - FloatCaps::SOFT_FLOAT - FloatCaps::CORRECTLY_ROUNDED_DIVIDE_SQRT;
    info.single_caps = info.double_caps | FloatCaps::CORRECTLY_ROUNDED_DIVIDE_SQRT;
    info.half_caps = info.double_caps | FloatCaps::SOFT_FLOAT;

    info.core_clock_mhz = cpu.clock_mhz().unwrap_or(NOMINAL_CLOCK_MHZ);
    // Only root may read the memory's own clock, and callers divide by this one.
    info.memory_clock_mhz = info.core_clock_mhz;
    info.address_bits = usize::BITS;
    info.global_memory = machine::memory();
    info.max_allocation = info.global_memory;
    info.local_memory = LOCAL_MEMORY;
    info.cache_size = machine::last_level_cache().unwrap_or(NOMINAL_CACHE);
    info.cache_line = machine::cache_line().unwrap_or(NOMINAL_CACHE_LINE);
    info.error_correction = machine::has_error_correction();
    info
}

fn vector_widths(bytes: u32) -> VectorWidths {
    let mut widths = VectorWidths::default();
    widths.char = bytes;
    widths.short = bytes / 2;
    widths.int = bytes / 4;
    widths.long = bytes / 8;
    widths.float = bytes / 4;
    widths.double = bytes / 8;
    widths
}

//! What a device is and what it can do, as plain data.

/// The kind of processor behind a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceType {
    /// The CPU that runs this program.
    #[default]
    Host,
    /// A graphics or compute processor with memory of its own.
    Gpu,
}

bitflags::bitflags! {
    /// What a device's arithmetic of one floating-point width supports. Empty means no arithmetic.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FloatCaps: u32 {
        /// Subnormal numbers.
        const DENORM = 1 << 0;
        /// Infinities and quiet NaNs.
        const INF_NAN = 1 << 1;
        /// Rounding to the nearest even value.
        const ROUND_TO_NEAREST = 1 << 2;
        /// Rounding towards zero.
        const ROUND_TO_ZERO = 1 << 3;
        /// Rounding towards either infinity.
        const ROUND_TO_INF = 1 << 4;
        /// Fused multiply-add.
        const FMA = 1 << 5;
        /// The arithmetic is done in software.
        const SOFT_FLOAT = 1 << 6;
        /// Correctly rounded division and square root.
        const CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7;
    }
}

/// How many elements of each scalar type one native vector holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VectorWidths {
    /// 8-bit integers.
    pub char: u32,
    /// 16-bit integers.
    pub short: u32,
    /// 32-bit integers.
    pub int: u32,
    /// 64-bit integers.
    pub long: u32,
    /// 16-bit floats; zero without native half arithmetic.
    pub half: u32,
    /// 32-bit floats.
    pub float: u32,
    /// 64-bit floats.
    pub double: u32,
}

impl VectorWidths {
    /// The widths of a processor whose work-items compute on scalars.
    pub const SCALAR: Self =
        Self { char: 1, short: 1, int: 1, long: 1, half: 1, float: 1, double: 1 };
}

/// The machine code that a device runs, in LLVM's words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    /// The first part of the target triple, such as `x86_64`, `nvptx64` or `amdgcn`.
    pub architecture: String,
    /// The processor, such as `znver4`, `sm_90` or `gfx90a`.
    pub processor: String,
    /// The features, as the vendor spells them: `avx2` for a CPU, `xnack-` for a GPU.
    pub features: Vec<String>,
}

/// A description of one device, from its driver or the operating system.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// CPU or GPU.
    pub device_type: DeviceType,
    /// The platform's name: `host`, `cuda` or `hip`.
    pub platform: &'static str,
    /// The product's name.
    pub name: String,
    /// The maker's name.
    pub vendor: String,
    /// The maker's PCI id.
    pub vendor_id: u32,
    /// The version of the driver, or of the operating system's kernel on the host.
    pub driver_version: String,
    /// Identifies the device across processes.
    pub uuid: [u8; 16],
    /// The machine code that it runs.
    pub target: Target,
    /// Multiprocessors, or threads that run kernels on the host.
    pub compute_units: u32,
    /// The most work-items in one work-group.
    pub max_group_size: u32,
    /// The most work-items along each axis of a work-group.
    pub max_group_extent: [u32; 3],
    /// The most work-groups along each axis of a launch.
    pub max_group_count: [u32; 3],
    /// The most work-items along each axis of a launch.
    pub max_grid_extent: [u64; 3],
    /// How many work-items run in lock step: a warp or wavefront, or 1.
    pub sub_group_size: u32,
    /// What 16-bit floating-point arithmetic supports.
    pub half_caps: FloatCaps,
    /// What 32-bit floating-point arithmetic supports.
    pub single_caps: FloatCaps,
    /// What 64-bit floating-point arithmetic supports.
    pub double_caps: FloatCaps,
    /// Native vector widths.
    pub vector_widths: VectorWidths,
    /// The highest core clock in MHz.
    pub core_clock_mhz: u32,
    /// The memory clock in MHz.
    pub memory_clock_mhz: u32,
    /// The width of a pointer in bits.
    pub address_bits: u32,
    /// The largest single allocation in bytes.
    pub max_allocation: u64,
    /// Global memory in bytes.
    pub global_memory: u64,
    /// The most local (shared) memory that one work-group can use, in bytes.
    pub local_memory: u64,
    /// The last-level cache in bytes.
    pub cache_size: u64,
    /// A cache line in bytes.
    pub cache_line: u32,
    /// Whether memory has error correction turned on.
    pub error_correction: bool,
}

bitflags::bitflags! {
    /// The optional parts of the [`Backend`](crate::Backend) contract that a backend meets.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Capabilities: u32 {
        /// Its memory is ordinary process memory, and its commands reach all such memory.
        const HOST_MEMORY = 1 << 0;
        /// It allocates [`MemoryKind::Managed`](crate::MemoryKind::Managed) memory.
        const MANAGED_MEMORY = 1 << 1;
        /// Fills take a pattern of any width, not only 1, 2 or 4 bytes.
        const ANY_FILL_PATTERN = 1 << 2;
        /// It turns commands into graphs.
        const GRAPHS = 1 << 3;
    }
}

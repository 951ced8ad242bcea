//! What a code generator can translate, as plain data.

use crate::KernelInfo;
use crate::host::op::CpuOp;

/// The largest sub-group that a kernel may require of the host.
const MAX_HOST_SUB_GROUP: u32 = 64;

named_enum! {
    /// A family of processors.
    Arch {
        /// The CPU that the process runs on.
        Host: "host",
        /// NVIDIA's PTX.
        Nvptx: "nvptx",
        /// AMD's GPUs.
        Amdgcn: "amdgcn",
    }
}

named_enum! {
    /// Which vector types and operations reach a generator.
    Vectors {
        /// None.
        None: "none",
        /// Only for wide accesses: a `load` used by nothing but `extract`, and a `store` of a
        /// `build`. Such a vector has 2 or 4 lanes of numbers, at most 16 bytes, and is aligned
        /// to its size.
        Memory: "memory",
        /// Every type and operation.
        Any: "any",
    }
}

/// A processor as one generator sees it. Passes rewrite whatever it lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The family.
    pub arch: Arch,
    /// The model, in the generator's words: `sm_90`, `gfx942`, `znver4`.
    pub processor: String,
    /// Anything else that the generator wants to know about the model, in its own words.
    pub features: String,
    /// Which vectors the generator takes.
    pub vectors: Vectors,
    /// The width of a vector register, for vectorising across work-items; 0 turns that off.
    pub vector_bits: u32,
    /// How many vector registers there are.
    pub vector_registers: u32,
    /// The work-items in a sub-group.
    pub sub_group_size: u32,
    /// Whether `fma` is one instruction. Generators take it either way.
    pub fma: bool,
    /// Whether `f16` has `fadd`, `fsub`, `fmul`, `fma`, `muladd` and `fcmp`. Every other use of
    /// `f16` but moving, converting to and from wider floats, and casting its bits, goes via `f32`.
    pub f16_arithmetic: bool,
    /// Whether `f16` converts to and from `f32`. If not, no `f16` reaches the generator at all.
    /// Conversion to and from `f64` never does, except as a `convert`.
    pub f16_conversions: bool,
    /// Whether `convert` is core when its operand or result is floating-point.
    pub rounding_conversions: bool,
    /// Whether the `_estimate` operators are core.
    pub estimates: bool,
    /// Whether `rsqrt_estimate` alone is core, good to 14 bits, for subnormal numbers too.
    pub root_estimate: bool,
    /// Whether atomic `fadd` is core. If not, it becomes a compare-exchange loop.
    pub atomic_float_add: bool,
    /// Whether `i8` and `i16` have arithmetic and comparisons. If not, they are only moved,
    /// selected, and cast to and from other integers; all else goes via `i32`.
    pub narrow_arithmetic: bool,
    /// Whether the generator would really divide by a constant, so that passes should multiply
    /// instead. They always do for GPUs.
    pub literal_division: bool,
    /// The size of the host's last cache, which larger outputs go round; 0 if they never do.
    pub cache_bytes: u64,
    /// The host's instructions that the generator takes.
    pub cpu_ops: &'static [CpuOp],
}

impl Target {
    /// The target with the fewest primitives, for a generator to add to.
    pub fn baseline(arch: Arch, processor: impl Into<String>) -> Self {
        Self {
            arch,
            processor: processor.into(),
            features: String::new(),
            vectors: Vectors::None,
            vector_bits: 0,
            vector_registers: 16,
            sub_group_size: 1,
            fma: false,
            f16_arithmetic: false,
            f16_conversions: false,
            rounding_conversions: false,
            estimates: false,
            root_estimate: false,
            atomic_float_add: false,
            narrow_arithmetic: false,
            literal_division: false,
            cache_bytes: 0,
            cpu_ops: &[],
        }
    }

    /// The target as `kernel` sees it. On the host a kernel may require a sub-group size of its
    /// own: any power of two up to 64.
    pub fn for_kernel(&self, kernel: &KernelInfo) -> Self {
        let is_possible =
            |size: &u32| self.is_host() && size.is_power_of_two() && *size <= MAX_HOST_SUB_GROUP;
        let required = kernel.required_sub_group_size.filter(is_possible);
        Self { sub_group_size: required.unwrap_or(self.sub_group_size), ..self.clone() }
    }

    /// Whether one call of the generated function runs a whole work-group.
    pub fn is_host(&self) -> bool {
        self.arch == Arch::Host
    }
}

//! NVIDIA's processors, and what each has.

use offramp_ir::{Arch, Target, Vectors};

const WARP_SIZE: u32 = 32;

/// Compute capabilities, each with the first PTX version that has both it and all that we emit.
const KNOWN: [Processor; 13] = [
    Processor { sm: 50, ptx: (6, 2) },
    Processor { sm: 53, ptx: (6, 2) },
    Processor { sm: 60, ptx: (6, 2) },
    Processor { sm: 70, ptx: (6, 2) },
    Processor { sm: 75, ptx: (6, 3) },
    Processor { sm: 80, ptx: (7, 0) },
    Processor { sm: 86, ptx: (7, 1) },
    Processor { sm: 87, ptx: (7, 4) },
    Processor { sm: 89, ptx: (7, 8) },
    Processor { sm: 90, ptx: (7, 8) },
    Processor { sm: 100, ptx: (8, 6) },
    Processor { sm: 103, ptx: (8, 8) },
    Processor { sm: 120, ptx: (8, 7) },
];

/// A target that PTX can name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Processor {
    pub(crate) sm: u32,
    pub(crate) ptx: (u32, u32),
}

impl Processor {
    /// The newest known target whose PTX runs on `name`. A driver compiles PTX for any later GPU.
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let number = name.strip_prefix("sm_")?;
        let sm: u32 = number.strip_suffix(['a', 'f']).unwrap_or(number).parse().ok()?;
        KNOWN.into_iter().rfind(|known| known.sm <= sm)
    }

    pub(crate) fn describe(self, name: &str) -> Target {
        Target {
            vectors: Vectors::Memory,
            sub_group_size: WARP_SIZE,
            fma: true,
            f16_arithmetic: self.sm >= 53,
            f16_conversions: true,
            rounding_conversions: true,
            estimates: true,
            atomic_float_add: self.sm >= 60,
            ..Target::baseline(Arch::Nvptx, name)
        }
    }

    /// Whether atomic operations take a scope.
    pub(crate) fn has_atomic_scopes(self) -> bool {
        self.sm >= 60
    }

    /// Whether accesses and fences take a memory order.
    pub(crate) fn has_memory_orders(self) -> bool {
        self.sm >= 70
    }

    /// Whether a kernel can take more than 4 KiB of arguments.
    pub(crate) fn has_large_args(self) -> bool {
        self.sm >= 70
    }
}

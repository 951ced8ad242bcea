//! Operations that only lowering for the host makes.

use crate::{Scalar, Type};

named_enum! {
    /// An instruction that some CPUs have. A generator sees only those of
    /// [`Target::cpu_ops`](crate::Target); lowering rewrites the others.
    CpuOp {
        /// `[i32 vector, i32 indices]`: for each index, that lane. The lanes number a power of two,
        /// and an index is taken modulo that.
        Permute: "permute",
        /// `[i1 vector] -> i64`: a bit for each lane that is true. The lanes number a power of two.
        MaskBits: "mask_bits",
        /// `[pointer]`: starts to fetch a cache line. Any address will do.
        Prefetch: "prefetch",
        /// `[pointer, vector]`: a store round the cache. The pointer is a multiple of the vector's
        /// size or of 64. Other threads may not see it before the launch has ended.
        StreamStore: "stream_store",
    }
}

impl CpuOp {
    /// Whether the result depends on nothing but the operands, with no effect.
    pub(crate) fn is_pure(self) -> bool {
        matches!(self, Self::Permute | Self::MaskBits)
    }

    /// Whether the operation can take `args` and give a `ty`.
    pub(crate) fn accepts(self, ty: Type, args: &[Type]) -> bool {
        match (self, args) {
            (Self::Permute, &[x, indices]) => {
                let is_words = ty.scalar == Scalar::I32 && ty.is_vector();
                is_words && ty.lanes.is_power_of_two() && x == ty && indices == ty
            }
            (Self::MaskBits, &[mask]) => {
                mask.is_bool()
                    && (2..=64).contains(&mask.lanes)
                    && mask.lanes.is_power_of_two()
                    && ty == Type::I64
            }
            (Self::Prefetch, &[pointer]) => {
                pointer.is_ptr() && !pointer.is_vector() && ty.is_void()
            }
            (Self::StreamStore, &[pointer, data]) => {
                Self::Prefetch.accepts(ty, &[pointer]) && data.is_vector() && !data.is_bool()
            }
            _ => false,
        }
    }
}

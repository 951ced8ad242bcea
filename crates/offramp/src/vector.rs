//! OpenCL C's vector types, with their size and alignment, for arguments and buffer elements.
//!
//! As in OpenCL C, a vector of three is stored as one of four.
//!
//! ```
//! use offramp::vector::{Float3, Float4};
//!
//! let position = Float3::from([1.0, 2.0, 3.0]);
//! assert_eq!(position, Float4([1.0, 2.0, 3.0, 0.0]));
//! assert_eq!((position[2], align_of::<Float4>()), (3.0, 16));
//! ```

use std::ops::{Deref, DerefMut};

use crate::{Pod, Zeroable, f16};

macro_rules! vector {
    ($name:ident, $lane:ty, $lanes:literal, $bytes:literal) => {
        #[doc = concat!("A vector of ", $lanes, " `", stringify!($lane), "`.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align($bytes))]
        pub struct $name(pub [$lane; $lanes]);

        const _: () = assert!(size_of::<[$lane; $lanes]>() == $bytes);

        // SAFETY: it is an array of numbers whose size is its alignment, so it has no padding.
        unsafe impl Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl Pod for $name {}

        impl From<[$lane; $lanes]> for $name {
            fn from(lanes: [$lane; $lanes]) -> Self {
                Self(lanes)
            }
        }

        impl From<$name> for [$lane; $lanes] {
            fn from(vector: $name) -> Self {
                vector.0
            }
        }

        impl Deref for $name {
            type Target = [$lane; $lanes];

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }
    };
}

/// Declares the vectors of each lane type. A name is followed by its size.
macro_rules! vectors {
    ($($lane:ty: $two:ident $size2:literal, $three:ident, $four:ident $size4:literal,
       $eight:ident $size8:literal, $sixteen:ident $size16:literal;)*) => {$(
        vector!($two, $lane, 2, $size2);
        vector!($four, $lane, 4, $size4);
        vector!($eight, $lane, 8, $size8);
        vector!($sixteen, $lane, 16, $size16);

        #[doc = concat!("A vector of 3 `", stringify!($lane), "` and a lane of padding.")]
        pub type $three = $four;

        impl From<[$lane; 3]> for $four {
            fn from([x, y, z]: [$lane; 3]) -> Self {
                Self([x, y, z, Zeroable::zeroed()])
            }
        }
    )*};
}

vectors! {
    i8: Char2 2, Char3, Char4 4, Char8 8, Char16 16;
    u8: Uchar2 2, Uchar3, Uchar4 4, Uchar8 8, Uchar16 16;
    i16: Short2 4, Short3, Short4 8, Short8 16, Short16 32;
    u16: Ushort2 4, Ushort3, Ushort4 8, Ushort8 16, Ushort16 32;
    i32: Int2 8, Int3, Int4 16, Int8 32, Int16 64;
    u32: Uint2 8, Uint3, Uint4 16, Uint8 32, Uint16 64;
    i64: Long2 16, Long3, Long4 32, Long8 64, Long16 128;
    u64: Ulong2 16, Ulong3, Ulong4 32, Ulong8 64, Ulong16 128;
    f16: Half2 4, Half3, Half4 8, Half8 16, Half16 32;
    f32: Float2 8, Float3, Float4 16, Float8 32, Float16 64;
    f64: Double2 16, Double3, Double4 32, Double8 64, Double16 128;
}

//! The constants and structures of `OffloadAPI.h`.

use std::ffi::{c_char, c_void};
use std::fmt;

use offramp_core::Handle;

use crate::objects::DeviceObject;

/// Declares C enumerations. They are not Rust enums, because a caller can pass any value.
macro_rules! enumerations {
    ($($name:ident = $c_name:ident, $prefix:literal { $($member:ident = $value:literal,)* })*) => {
        $(
            #[doc = concat!("`", stringify!($c_name), "`.")]
            #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
            #[repr(transparent)]
            pub(crate) struct $name(pub(crate) u32);

            impl $name {
                $(pub(crate) const $member: Self = Self($value);)*
            }

            impl fmt::Debug for $name {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    match *self {
                        $(Self::$member => f.write_str(concat!($prefix, stringify!($member))),)*
                        Self(other) => write!(f, "({}){other}", stringify!($c_name)),
                    }
                }
            }
        )*

        /// Each enumeration's name and prefix in C, and its members.
        #[cfg(test)]
        const ENUMERATIONS: &[(&str, &str, &[(&str, u32)])] =
            &[$((stringify!($c_name), $prefix, &[$((stringify!($member), $value)),*])),*];
    };
}

enumerations! {
    AllocType = ol_alloc_type_t, "OL_ALLOC_TYPE_" {
        HOST = 0,
        DEVICE = 1,
        MANAGED = 2,
    }
    FloatFlag = ol_device_fp_capability_flag_t, "OL_DEVICE_FP_CAPABILITY_FLAG_" {
        CORRECTLY_ROUNDED_DIVIDE_SQRT = 1,
        ROUND_TO_NEAREST = 2,
        ROUND_TO_ZERO = 4,
        ROUND_TO_INF = 8,
        INF_NAN = 16,
        DENORM = 32,
        FMA = 64,
        SOFT_FLOAT = 128,
    }
    DeviceKey = ol_device_info_t, "OL_DEVICE_INFO_" {
        TYPE = 0,
        PLATFORM = 1,
        NAME = 2,
        PRODUCT_NAME = 3,
        UID = 4,
        VENDOR = 5,
        DRIVER_VERSION = 6,
        MAX_WORK_GROUP_SIZE = 7,
        MAX_WORK_GROUP_SIZE_PER_DIMENSION = 8,
        MAX_WORK_SIZE = 9,
        MAX_WORK_SIZE_PER_DIMENSION = 10,
        VENDOR_ID = 11,
        NUM_COMPUTE_UNITS = 12,
        MAX_CLOCK_FREQUENCY = 13,
        MEMORY_CLOCK_RATE = 14,
        ADDRESS_BITS = 15,
        MAX_MEM_ALLOC_SIZE = 16,
        GLOBAL_MEM_SIZE = 17,
        WORK_GROUP_LOCAL_MEM_SIZE = 18,
        SINGLE_FP_CONFIG = 19,
        DOUBLE_FP_CONFIG = 20,
        HALF_FP_CONFIG = 21,
        NATIVE_VECTOR_WIDTH_CHAR = 22,
        NATIVE_VECTOR_WIDTH_SHORT = 23,
        NATIVE_VECTOR_WIDTH_INT = 24,
        NATIVE_VECTOR_WIDTH_LONG = 25,
        NATIVE_VECTOR_WIDTH_FLOAT = 26,
        NATIVE_VECTOR_WIDTH_DOUBLE = 27,
        NATIVE_VECTOR_WIDTH_HALF = 28,
    }
    DeviceType = ol_device_type_t, "OL_DEVICE_TYPE_" {
        DEFAULT = 0,
        ALL = 1,
        GPU = 2,
        CPU = 3,
        HOST = 4,
    }
    Code = ol_errc_t, "OL_ERRC_" {
        SUCCESS = 0,
        UNKNOWN = 1,
        HOST_IO = 2,
        INVALID_BINARY = 3,
        INVALID_NULL_POINTER = 4,
        INVALID_ARGUMENT = 5,
        NOT_FOUND = 6,
        OUT_OF_RESOURCES = 7,
        INVALID_SIZE = 8,
        INVALID_ENUMERATION = 9,
        HOST_TOOL_NOT_FOUND = 10,
        INVALID_VALUE = 11,
        UNIMPLEMENTED = 12,
        UNSUPPORTED = 13,
        ASSEMBLE_FAILURE = 14,
        COMPILE_FAILURE = 15,
        LINK_FAILURE = 16,
        BACKEND_FAILURE = 17,
        UNINITIALIZED = 18,
        INVALID_NULL_HANDLE = 19,
        INVALID_PLATFORM = 20,
        INVALID_DEVICE = 21,
        INVALID_QUEUE = 22,
        INVALID_EVENT = 23,
        SYMBOL_KIND = 24,
    }
    EventKey = ol_event_info_t, "OL_EVENT_INFO_" {
        QUEUE = 0,
        IS_COMPLETE = 1,
    }
    MemoryKey = ol_mem_info_t, "OL_MEM_INFO_" {
        DEVICE = 0,
        BASE = 1,
        SIZE = 2,
        TYPE = 3,
    }
    Backend = ol_platform_backend_t, "OL_PLATFORM_BACKEND_" {
        UNKNOWN = 0,
        CUDA = 1,
        AMDGPU = 2,
        LEVEL_ZERO = 3,
        HOST = 4,
    }
    PlatformKey = ol_platform_info_t, "OL_PLATFORM_INFO_" {
        NAME = 0,
        VENDOR_NAME = 1,
        VERSION = 2,
        BACKEND = 3,
    }
    QueueKey = ol_queue_info_t, "OL_QUEUE_INFO_" {
        DEVICE = 0,
        EMPTY = 1,
    }
    SymbolKey = ol_symbol_info_t, "OL_SYMBOL_INFO_" {
        KIND = 0,
        GLOBAL_VARIABLE_ADDRESS = 1,
        GLOBAL_VARIABLE_SIZE = 2,
    }
    SymbolKind = ol_symbol_kind_t, "OL_SYMBOL_KIND_" {
        KERNEL = 0,
        GLOBAL_VARIABLE = 1,
    }
}

/// `ol_device_iterate_cb_t`.
pub(crate) type DeviceCallback = unsafe extern "C" fn(Handle<DeviceObject>, *mut c_void) -> bool;

/// `ol_host_function_cb_t`.
pub(crate) type HostFunction = unsafe extern "C" fn(*mut c_void);

/// `ol_dimensions_t`: x, y and z.
pub(crate) type Dimensions = [u32; 3];

/// `ol_error_struct_t`.
#[repr(C)]
pub(crate) struct ErrorStruct {
    pub(crate) code: Code,
    pub(crate) details: *const c_char,
}

// SAFETY: `details` points to text that is never changed or freed.
unsafe impl Sync for ErrorStruct {}

/// `ol_kernel_launch_size_args_t`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct LaunchSize {
    pub(crate) dimensions: usize,
    pub(crate) num_groups: Dimensions,
    pub(crate) group_size: Dimensions,
    pub(crate) dyn_shared_memory: usize,
}

#[cfg(test)]
mod tests;

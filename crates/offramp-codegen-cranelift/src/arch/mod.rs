//! What differs between Cranelift's back ends. Each is one module with the same exports.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
use self::aarch64 as native;
pub(crate) use self::native::{
    ARCHITECTURE, BASELINE, VECTOR_REGISTERS, compares_vectors_by, has_byte_shuffle,
    relocation_type, truncate_floats,
};
#[cfg(target_arch = "x86_64")]
use self::x86_64 as native;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("the built-in code generator supports only x86-64 and AArch64");

//! Everything that depends on the instruction set. Each architecture is one module with the same
//! exports.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod relocation;
#[cfg(target_arch = "x86_64")]
mod x86_64;

/// AArch64's relocations are plain arithmetic, so they are tested on any machine.
#[cfg(all(test, not(target_arch = "aarch64")))]
#[path = "aarch64/relocation.rs"]
mod aarch64_relocation;

#[cfg(target_arch = "aarch64")]
use self::aarch64 as native;
pub(crate) use self::native::{
    ELF_MACHINE, HAS_STREAMING_COPY, LEVEL_CHOICES, call_on_stack, copy_streaming, identify,
    levels_up_to, publish_code, relocate, stub, target, vector_bytes,
};
pub(crate) use self::relocation::{RelocationInputs, STUB_BYTES};
#[cfg(target_arch = "x86_64")]
use self::x86_64 as native;

#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little"))))]
compile_error!("the host backend supports only x86-64 and little-endian AArch64");

/// Which processor this is, as far as the kernel tells.
pub(crate) struct Identity {
    pub(crate) name: Option<String>,
    pub(crate) vendor: Option<String>,
    /// The vendor's PCI id, or 0.
    pub(crate) vendor_id: u32,
}

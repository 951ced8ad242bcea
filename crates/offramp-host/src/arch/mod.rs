//! Everything that depends on the instruction set. Each architecture is one module with the same
//! exports.

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86_64::{
    ELF_MACHINE, STUB_BYTES, call_on_stack, copy_streaming, relocate, stub, target, vector_bytes,
};

#[cfg(not(target_arch = "x86_64"))]
compile_error!("the host backend supports only x86-64");

/// The addresses that a relocation may be computed from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RelocationInputs {
    /// The field that is patched.
    pub(crate) place: u64,
    /// The symbol.
    pub(crate) symbol: u64,
    /// A word near the code that holds the symbol's address.
    pub(crate) slot: u64,
    /// Where a call to the symbol goes: itself if it is near, or else a stub.
    pub(crate) callee: u64,
    pub(crate) addend: i64,
}

//! Links one AMDGPU object file into a code object: the shared object that ROCm's loader takes.
//!
//! libLLVM has no linker, but one self-contained object needs little of one. Its sections are
//! merged by kind, every symbol binds within it, and the only relocation left for the loader adds
//! the load address to a pointer.

mod input;
mod output;
mod relocate;
#[cfg(test)]
mod tests;

use crate::{Error, Result};

/// Links the relocatable `object`.
pub(crate) fn link(object: &[u8]) -> Result<Vec<u8>> {
    output::write(input::Input::read(object)?)
}

/// Any failure of the `object` crate, or of ours, as a link error.
fn failure(cause: impl ToString) -> Error {
    Error::Link(cause.to_string())
}

//! Loading bytes of whatever format, as liboffload's callers hand them over.

use offramp_binary::{Format, identify};
use offramp_compiler::spirv::ReadOptions;
use offramp_core::{Error, Result};

use super::{Module, Program};
use crate::{Device, trace};

impl Device {
    /// Loads native code, SPIR-V, or LLVM bitcode for the device's own triple.
    ///
    /// # Safety
    /// As [`Device::load_native`].
    ///
    /// # Errors
    /// [`Error::InvalidBinary`], or [`Error::Unavailable`] without the code generator that it needs.
    pub unsafe fn load_any(self, bytes: &[u8]) -> Result<Program> {
        match identify(bytes) {
            Some(Format::SpirV) => self.program(&whole_module(bytes)?),
            // SAFETY: the caller vouches for the code, which is only translated.
            Some(Format::LlvmBitcode) => unsafe { self.load_native(&self.translate(bytes)?) },
            // SAFETY: the contracts are the same.
            _ => unsafe { self.load_native(bytes) },
        }
    }

    /// Checks that [`Device::load_any`] takes `bytes`, without loading them.
    pub fn check_any(self, bytes: &[u8]) -> Result<()> {
        match identify(bytes) {
            Some(Format::SpirV) => whole_module(bytes).and_then(|_| self.generator()).map(drop),
            Some(Format::LlvmBitcode) => self.check_native(&self.translate(bytes)?),
            _ => self.check_native(bytes),
        }
    }

    fn translate(self, bitcode: &[u8]) -> Result<Vec<u8>> {
        let _span = trace::compile(format_args!("compile bitcode"));
        self.compile_bitcode(bitcode)
    }
}

fn whole_module(spirv: &[u8]) -> Result<Module> {
    let module = Module::from_spirv(spirv, &ReadOptions::default())?;
    module.executable().map_err(|error| match error {
        Error::InvalidBinary(_) => error,
        other => Error::InvalidBinary(other.to_string()),
    })?;
    Ok(module)
}

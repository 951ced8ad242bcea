//! Translates lowered kernels to PTX, which NVIDIA's driver compiles. It needs no toolkit or LLVM.
//!
//! - One pass, one virtual register for each value. The driver's assembler allocates registers,
//!   schedules and drops dead code, so nothing here does.
//! - The PTX version is the oldest that can name the processor, so that old drivers take it.
//! - Local and private pointers are 32 bits wide in registers. Address 0 is in use in both spaces,
//!   so null is `i32::MIN` there, and the top bit flips when a pointer becomes an integer.
//! - `i8` and `i16` live in 32-bit registers whose upper bits are unspecified.
//!
//! In PTX's words, local memory is `.shared` and private memory is `.local`.

mod arithmetic;
mod control;
mod convert;
mod emitter;
mod logic;
mod memory;
mod module;
mod operand;
mod processor;
mod sync;
mod texture;

use offramp_ir::{Arch, CodeGenerator, Error, LoweredKernel, Result, Target};

use crate::processor::Processor;

/// The code generator for NVIDIA GPUs from `sm_50` on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ptx;

impl CodeGenerator for Ptx {
    fn name(&self) -> &str {
        "ptx"
    }

    fn identity(&self) -> String {
        concat!("ptx ", env!("CARGO_PKG_VERSION")).into()
    }

    fn target(&self, arch: Arch, processor: &str) -> Option<Target> {
        let known = Processor::parse(processor).filter(|_| arch == Arch::Nvptx)?;
        Some(known.describe(processor))
    }

    fn generate(&self, kernel: &LoweredKernel, target: &Target) -> Result<Vec<u8>> {
        self.listing(kernel, target).map(String::into_bytes)
    }

    fn listing(&self, kernel: &LoweredKernel, target: &Target) -> Result<String> {
        let processor = Processor::parse(&target.processor).ok_or_else(|| {
            Error::Codegen(format!("`{}` is not sm_50 or a later NVIDIA GPU", target.processor))
        })?;
        module::write(kernel, processor)
    }
}

//! The built-in code generator for the host: a lowered kernel in, a relocatable ELF object out.
//!
//! - It needs nothing installed and compiles quickly. LLVM, where present, makes faster code.
//! - It only selects instructions and allocates registers: all optimisation is done on offramp's IR.
//! - It takes vectors of any length. Cranelift's are 128 bits, so a value becomes a list of such
//!   parts, and an operation that has no vector instruction is done lane by lane.
//! - The object follows the host kernel ABI of `offramp_host.h`. It imports only `fma` and the
//!   rounding functions, and only on a processor that lacks those instructions.
//! - What is particular to x86-64 or AArch64 is in `arch`.

mod arch;
mod elf;
mod isa;
mod translate;

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use offramp_ir::{Arch, CodeGenerator, Error, LoweredKernel, Result, Target};

/// The Cranelift code generator.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cranelift;

impl CodeGenerator for Cranelift {
    fn name(&self) -> &str {
        "cranelift"
    }

    fn identity(&self) -> String {
        format!("cranelift {}", cranelift_codegen::VERSION)
    }

    fn target(&self, arch: Arch, processor: &str) -> Option<Target> {
        (arch == Arch::Host).then(|| isa::describe(processor).ok()).flatten()
    }

    fn generate(&self, kernel: &LoweredKernel, target: &Target) -> Result<Vec<u8>> {
        without_panics(|| {
            let isa = isa::for_target(target)?;
            let constants = elf::Constants::of(kernel);
            let function = translate::translate(kernel, &constants, &*isa)?;
            let mut context = Context::for_function(function);
            let compiled = context.compile(&*isa, &mut ControlPlane::default());
            elf::write(kernel, &constants, compiled.map_err(|error| failure(error.inner))?)
        })
    }

    /// The kernel in Cranelift's IR, checked by its verifier.
    fn listing(&self, kernel: &LoweredKernel, target: &Target) -> Result<String> {
        without_panics(|| {
            let isa = isa::for_target(target)?;
            let constants = elf::Constants::of(kernel);
            let function = translate::translate(kernel, &constants, &*isa)?;
            cranelift_codegen::verify_function(&function, &*isa).map_err(failure)?;
            Ok(function.display().to_string())
        })
    }
}

fn failure(cause: impl Display) -> Error {
    Error::Codegen(format!("Cranelift: {cause}"))
}

/// Cranelift reports some of its limits by panicking.
fn without_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Err(failure(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("it panicked")))
    })
}

//! Tests of the IR through its public interface.

mod files;
mod machine;
mod modules;
mod precision;
mod random;

use offramp_ir::check::Mode;
use offramp_ir::lower::{Lowered, Variables, Variant, lower_kernel};
use offramp_ir::{Arch, FuncId, Module, Result, Target, Vectors, passes};

/// A CPU with vector registers of `vector_bits`.
fn host(vector_bits: u32) -> Target {
    let baseline = Target::baseline(Arch::Host, "");
    Target {
        vectors: Vectors::Any,
        vector_bits,
        vector_registers: 32,
        narrow_arithmetic: true,
        ..baseline
    }
}

/// Lowers the first kernel of a module that uses no built-in functions.
fn lower(module: &Module, group_size: Option<[u32; 3]>, target: &Target) -> Result<Lowered> {
    lower_checking(module, group_size, target, Mode::Off)
}

fn lower_checking(
    module: &Module,
    group_size: Option<[u32; 3]>,
    target: &Target,
    check: Mode,
) -> Result<Lowered> {
    let variables = Variables::new(module)?;
    let mut part =
        module.extract(&module.kernels().take(1).collect::<Vec<_>>(), variables.addressed());
    passes::flatten(&mut part, FuncId(0))?;
    let mut variant = Variant::default();
    (variant.group_size, variant.check) = (group_size, check);
    let target = target.for_kernel(part.functions[0].kernel.as_ref().expect("it is a kernel"));
    lower_kernel(part, &variables, &variant, &target)
}

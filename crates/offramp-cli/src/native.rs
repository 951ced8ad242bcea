//! The code that `offramp compile` generates for a processor, which need not be present.
//!
//! Each kernel is compiled alone, as the runtime does it, in the variant that takes any group size.

use anyhow::{Context as _, Result, bail, ensure};
use offramp_codegen_llvm::Llvm;
use offramp_codegen_ptx::Ptx;
use offramp_compiler::ir::LoweredKernel;
use offramp_compiler::{Arch, CodeGenerator, Program, Target, Variant};

const DEFAULT_NVIDIA: &str = "sm_80";
const DEFAULT_AMD: &str = "gfx942";
/// The generators' name for the CPU of this process.
const THIS_CPU: &str = "";

/// Some kernels of a program, by index; at least one.
pub(crate) struct Kernels {
    program: Program,
    chosen: Vec<usize>,
}

fn target(generator: &dyn CodeGenerator, arch: Arch, processor: &str) -> Result<Target> {
    let target = generator.target(arch, &processor.to_lowercase());
    target.with_context(|| format!("`{processor}` is not a known {arch} processor"))
}

impl Kernels {
    /// The kernel called `name`, or all of them.
    pub(crate) fn select(program: Program, name: Option<&str>) -> Result<Self> {
        let names: Vec<_> = program.kernels().iter().map(|kernel| kernel.name.as_str()).collect();
        ensure!(!names.is_empty(), "there are no kernels");
        let chosen = match name.map(|name| (name, names.iter().position(|&known| known == name))) {
            None => (0..names.len()).collect(),
            Some((_, Some(index))) => vec![index],
            Some((name, None)) => {
                bail!("no kernel is called `{name}`; there are: {}", names.join(", "))
            }
        };
        Ok(Self { program, chosen })
    }

    /// One module with all the kernels.
    pub(crate) fn ptx(&self, processor: Option<&str>) -> Result<String> {
        let target = target(&Ptx, Arch::Nvptx, processor.unwrap_or(DEFAULT_NVIDIA))?;
        Ok(join_ptx(&self.listings(&Ptx, &target)?))
    }

    pub(crate) fn llvm_ir(&self, processor: Option<&str>) -> Result<String> {
        self.through_llvm(Arch::Host, processor.unwrap_or(THIS_CPU))
    }

    /// What the vectoriser does with each region of each kernel, when LLVM generates the code.
    pub(crate) fn explain(
        &self,
        processor: Option<&str>,
        group_size: Option<[u32; 3]>,
    ) -> Result<String> {
        let target = target(&Llvm::find()?, Arch::Host, processor.unwrap_or(THIS_CPU))?;
        let mut variant = Variant::default();
        variant.group_size = group_size;
        let mut text = String::new();
        for &index in &self.chosen {
            let name = &self.program.kernels()[index].name;
            let lowered = self
                .program
                .lower(index, &variant, &target)
                .with_context(|| format!("kernel `{name}`"))?;
            text += &format!("kernel {name}\n");
            text.extend(lowered.explanation.iter().map(|line| format!("  {line}\n")));
        }
        Ok(text)
    }

    pub(crate) fn amd_assembly(&self, processor: Option<&str>) -> Result<String> {
        self.through_llvm(Arch::Amdgcn, processor.unwrap_or(DEFAULT_AMD))
    }

    pub(crate) fn amd_code_object(&self, processor: Option<&str>) -> Result<Vec<u8>> {
        let [index] = self.chosen[..] else {
            bail!(
                "a code object holds one kernel, and there are {}; pick one with --kernel",
                self.chosen.len()
            );
        };
        let llvm = Llvm::find()?;
        let target = target(&llvm, Arch::Amdgcn, processor.unwrap_or(DEFAULT_AMD))?;
        Ok(llvm.generate(&self.lower(index, &target)?, &target)?)
    }

    /// A module for each kernel, one after another.
    fn through_llvm(&self, arch: Arch, processor: &str) -> Result<String> {
        let llvm = Llvm::find()?;
        Ok(self.listings(&llvm, &target(&llvm, arch, processor)?)?.join("\n"))
    }

    fn listings(&self, generator: &dyn CodeGenerator, target: &Target) -> Result<Vec<String>> {
        let listing = |&index| Ok(generator.listing(&self.lower(index, target)?, target)?);
        self.chosen.iter().map(listing).collect()
    }

    fn lower(&self, index: usize, target: &Target) -> Result<LoweredKernel> {
        let kernel = &self.program.kernels()[index];
        let mut variant = Variant::default();
        variant.group_size = kernel.info.required_group_size;
        let lowered = self.program.lower(index, &variant, target);
        Ok(lowered.with_context(|| format!("kernel `{}`", kernel.name))?.kernel)
    }
}

/// Makes one module of the generator's, each of which has a header and its own `$constant` tables.
fn join_ptx(modules: &[String]) -> String {
    let parts = || modules.iter().filter_map(|module| module.split_once("\n\n"));
    // Headers differ only in their version, and every version in use has one digit on each side.
    let header = parts().map(|(header, _)| header).max().unwrap_or_default();
    let body = |(index, (_, body)): (usize, (&str, &str))| {
        body.replace("$constant", &format!("$constant{index}_"))
    };
    format!("{header}\n\n{}", parts().enumerate().map(body).collect::<Vec<_>>().join("\n"))
}

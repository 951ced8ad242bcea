//! The portable kernels' sources, and the SPIR-V that each producer makes of them.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};
use offramp::Module;

use super::producers::FOREIGN;
use crate::kernels::run;

/// The options for every source.
pub(super) const OPTIONS: &str = "-cl-std=CL3.0";

/// The sources whose kernels check themselves, and pass.
const SELF_CHECKING: [&str; 11] = [
    "scalars",
    "vectors",
    "structs",
    "spaces",
    "control",
    "barriers",
    "atomics",
    "transfers",
    "groups",
    "subgroups",
    "builtins",
];
const OTHERS: [&str; 4] = ["failing", "programs", "library", "client"];

fn read(file: &str) -> Result<String> {
    let path = Path::new(crate::kernels::SOURCES).join("portable").join(file);
    fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

/// The text of `name`.cl, with its header in place and its lines numbered as they were.
fn source(name: &str) -> Result<String> {
    const INCLUDE: &str = "#include \"check.h\"";
    let text = read(&format!("{name}.cl"))?;
    if !text.contains(INCLUDE) {
        return Ok(text);
    }
    Ok(format!("{}#line 1\n{}", read("check.h")?, text.replace(INCLUDE, "")))
}

/// Who writes the SPIR-V.
#[derive(Clone, Copy, Debug)]
pub(super) enum Producer {
    /// LLVM's SPIR-V back end.
    Clang,
    /// Khronos's translator.
    Translator,
}

/// Some sources, and how they become SPIR-V without offramp.
pub(super) struct Route {
    pub(super) producer: Producer,
    pub(super) level: &'static str,
    pub(super) sources: &'static [&'static str],
}

impl Route {
    pub(super) fn file(&self, name: &str) -> String {
        format!("{name}.{:?}{}.spv", self.producer, self.level)
    }

    fn build(&self, directory: &Path, name: &str) -> Result<()> {
        let (flags, output) = (format!("{OPTIONS} {} -w {name}.cl", self.level), self.file(name));
        if let Producer::Clang = self.producer {
            return run(
                directory,
                &format!("clang-22 --target=spirv64 {flags} -c -o {output}"),
                &[],
            );
        }
        let clang = "clang-15 --target=spir64 -Xclang -no-opaque-pointers -emit-llvm";
        run(directory, &format!("{clang} {flags} -S -o {name}.ll"), &[])?;
        let path = directory.join(format!("{name}.ll"));
        fs::write(&path, fs::read_to_string(&path)?.lines().map(thaw).collect::<String>())?;
        run(directory, &format!("{clang} {name}.ll -c -o {name}.bc"), &[])?;
        run(directory, &format!("llvm-spirv-15 {name}.bc -o {output}"), &[])
    }
}

/// Rewrites a `freeze`, which the translator refuses, as a selection between equals.
fn thaw(line: &str) -> String {
    match line.split_once(" = freeze ") {
        Some((result, value)) => format!("{result} = select i1 true, {value}, {value}\n"),
        None => format!("{line}\n"),
    }
}

/// Writes every source and its SPIR-V into `directory`.
pub(crate) fn build(directory: &Path) -> Result<()> {
    for name in SELF_CHECKING.into_iter().chain(OTHERS) {
        let text = source(name)?;
        let module = Module::library(&text, OPTIONS).with_context(|| format!("{name}.cl"))?;
        fs::write(directory.join(format!("{name}.spv")), module.to_spirv()?)?;
        fs::write(directory.join(format!("{name}.cl")), text)?;
    }
    for route in FOREIGN {
        route.sources.iter().try_for_each(|name| route.build(directory, name))?;
    }
    fs::write(directory.join("specialised.spvasm"), read("specialised.spvasm")?)?;
    run(directory, "spirv-as --target-env spv1.0 specialised.spvasm -o specialised.spv", &[])
}

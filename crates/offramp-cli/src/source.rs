//! Reading OpenCL C or SPIR-V, for the subcommands that compile.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use offramp_compiler::Module;
use offramp_compiler::cache::Cache;
use offramp_compiler::clc::types::{ANNOTATION, Interface};
use offramp_compiler::clc::{Clang, Keep, Options, Profile, Request};
use offramp_compiler::spirv::{ReadOptions, annotation};

use crate::{input, output};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Define a macro.
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Search a directory for headers.
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<String>,
    /// OpenCL's build options, such as "-cl-std=CL1.2 -Werror".
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    options: String,
}

impl Flags {
    /// Reads the `bytes` of the file at `path`, and passes clang's warnings on.
    pub(crate) fn read(&self, path: &Path, bytes: &[u8], keep: Keep) -> Result<Module> {
        if is_spirv(path, bytes) {
            self.expect_none("SPIR-V")?;
            return Ok(offramp_compiler::read(bytes, &ReadOptions::default())?);
        }
        if let Some(format) = offramp_binary::identify(bytes) {
            bail!("found {format}, but only OpenCL C and SPIR-V can be compiled");
        }
        let (options, profile) = (self.options()?, Profile::default());
        let request = Request { path: Some(path), keep, ..Request::new(bytes, &options, &profile) };
        let (module, warnings) = offramp_compiler::compile_source(&request, &Cache::from_env()?)?;
        output::note(warnings);
        Ok(module)
    }

    /// What the file's own type names stand for, if `module`, which was read from it, has any.
    /// SPIR-V from other producers does not say.
    pub(crate) fn interface(
        &self,
        path: &Path,
        bytes: &[u8],
        module: &Module,
    ) -> Result<Option<Interface>> {
        if !Interface::is_needed(module) {
            return Ok(None);
        }
        if is_spirv(path, bytes) {
            let read = |text: String| {
                Interface::from_text(&text).context("its argument types are damaged")
            };
            return annotation::find(bytes, ANNOTATION).map(read).transpose();
        }
        let (options, profile) = (self.options()?, Profile::default());
        let request = Request { path: Some(path), ..Request::new(bytes, &options, &profile) };
        Ok(Some(Clang::find()?.interface(&request)?.0))
    }

    /// Refuses any of the flags for a file of this `format`.
    pub(crate) fn expect_none(&self, format: impl std::fmt::Display) -> Result<()> {
        ensure!(
            self.defines.is_empty() && self.include_dirs.is_empty() && self.options.is_empty(),
            "-D, -I and --options apply to source, and this is {format}"
        );
        Ok(())
    }

    fn options(&self) -> Result<Options> {
        // Quoted, a value is one word whatever it holds.
        let word = |flag, value: &str| {
            format!(r#" {flag} "{}""#, value.replace('\\', r"\\").replace('"', r#"\""#))
        };
        let defines = self.defines.iter().map(|define| word("-D", define));
        let directories = self.include_dirs.iter().map(|directory| word("-I", directory));
        let words: String = defines.chain(directories).collect();
        Ok(Options::parse_newest(&format!("{words} {}", self.options))?)
    }
}

fn is_spirv(path: &Path, bytes: &[u8]) -> bool {
    offramp_compiler::is_portable(bytes) || input::extension(path) == "spv"
}

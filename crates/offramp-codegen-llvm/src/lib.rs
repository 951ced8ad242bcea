//! offramp's code generator for the host and for AMD GPUs, through a libLLVM found at run time.
//!
//! # Design
//! - **Nothing links LLVM.** [`Llvm::find`] looks only at file names, and the library is loaded
//!   when code is first wanted, so a cache hit never pays for it.
//! - **Kernels go in as text.** That needs a few dozen functions of the C API, and LLVM's parser
//!   upgrades older syntax, so one translation serves every release from 18 on.
//! - **LLVM cannot end the process or print.** It runs on a thread that a fatal error abandons,
//!   and bitcode from outside is compiled in a child process.
//! - **AMD code objects are linked here**, since libLLVM has no linker. They are checked with
//!   LLVM's tools, and have not been run on AMD hardware.

mod bitcode;
mod error;
mod library;
mod link;
mod target;
mod translate;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use offramp_ir::{Arch, CodeGenerator, LoweredKernel, Target};

pub use error::{Error, Result};
use library::{Api, FileKind, Location, Machine, Module};

/// One libLLVM, which is loaded on first use. Any number of threads may compile with it at once.
pub struct Llvm {
    location: Location,
    api: OnceLock<Result<Arc<Api>>>,
}

impl Llvm {
    /// Finds the library that `OFFRAMP_LLVM` names, or else the system's newest, or else the
    /// newest among rustup's toolchains. Does not load it.
    ///
    /// # Errors
    /// [`Error::Disabled`], [`Error::InvalidSetting`] or [`Error::NotFound`].
    pub fn find() -> Result<Self> {
        Ok(Self { location: Location::find()?, api: OnceLock::new() })
    }

    /// The library at `path`. Does not load it.
    ///
    /// # Safety
    /// If the file is a shared library, it is a libLLVM or has harmless initialisers.
    ///
    /// # Errors
    /// [`Error::Load`] if there is no such file.
    pub unsafe fn at(path: &Path) -> Result<Self> {
        let refuse =
            |error: std::io::Error| Error::Load { path: path.into(), reason: error.to_string() };
        Ok(Self { location: Location::at(path).map_err(refuse)?, api: OnceLock::new() })
    }

    /// The library's file.
    pub fn path(&self) -> &Path {
        &self.location.path
    }

    /// Loads the library, and gives its major, minor and patch numbers.
    ///
    /// # Errors
    /// [`Error::Load`].
    pub fn version(&self) -> Result<[u32; 3]> {
        Ok(self.api()?.version)
    }

    /// The kernel as LLVM IR text, after LLVM has optimised it.
    ///
    /// # Errors
    /// The library cannot be loaded, does not know the target, or fails on the kernel.
    pub fn ir_text(&self, kernel: &LoweredKernel, target: &Target) -> Result<String> {
        self.compile(kernel, target, |module, _| Ok(module.text()))
    }

    /// The kernel as the target's assembly text.
    ///
    /// # Errors
    /// As [`ir_text`](Self::ir_text).
    pub fn assembly(&self, kernel: &LoweredKernel, target: &Target) -> Result<String> {
        let text = self
            .compile(kernel, target, |module, machine| module.emit(machine, FileKind::Assembly))?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// Compiles `bitcode` for a GPU's own triple: to PTX that ends in a NUL for a `processor` such
    /// as `sm_90`, or to a code object for one such as `gfx942`.
    ///
    /// # Errors
    /// [`Error::InvalidModule`] for damaged bitcode or that of a newer LLVM, [`Error::WrongTarget`]
    /// for another device's, and otherwise as [`ir_text`](Self::ir_text).
    pub fn compile_bitcode(&self, bitcode: &[u8], arch: Arch, processor: &str) -> Result<Vec<u8>> {
        bitcode::compile(self.api()?, bitcode, arch, processor)
    }

    fn api(&self) -> Result<Arc<Api>> {
        self.api
            .get_or_init(|| library::between_forks(|| Api::load(self.path())).map(Arc::new))
            .clone()
    }

    /// Translates and optimises `kernel`, and hands the module to `finish`.
    fn compile<T: Send + 'static>(
        &self,
        kernel: &LoweredKernel,
        target: &Target,
        finish: fn(Module<'_>, &Machine<'_>) -> Result<T>,
    ) -> Result<T> {
        let api = self.api()?;
        let spec = target::machine(&api, target)?;
        let body = translate::translate(kernel, target)?;
        let passes = target::passes(target.arch);
        library::on_own_thread(move || {
            let machine = Machine::new(&api, &spec)?;
            let (layout, triple) = (machine.layout(), spec.triple.to_string_lossy());
            let text =
                format!("target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n{body}");
            let mut module = Module::parse(&api, text.as_bytes())?;
            module.optimize(&machine, passes)?;
            finish(module, &machine)
        })
    }
}

impl CodeGenerator for Llvm {
    fn name(&self) -> &str {
        "llvm"
    }

    fn identity(&self) -> String {
        format!("llvm {} {}", env!("CARGO_PKG_VERSION"), self.location.identity)
    }

    fn target(&self, arch: Arch, processor: &str) -> Option<Target> {
        target::describe(arch, processor)
    }

    fn prepare(&self) {
        drop(self.api());
    }

    /// A relocatable object for the host, or a code object for an AMD GPU.
    fn generate(&self, kernel: &LoweredKernel, target: &Target) -> offramp_ir::Result<Vec<u8>> {
        let object =
            self.compile(kernel, target, |module, machine| module.emit(machine, FileKind::Object))?;
        Ok(if target.is_host() { object } else { link::link(&object)? })
    }

    /// LLVM IR for the host, or assembly for an AMD GPU.
    fn listing(&self, kernel: &LoweredKernel, target: &Target) -> offramp_ir::Result<String> {
        let text = if target.is_host() { Self::ir_text } else { Self::assembly };
        Ok(text(self, kernel, target)?)
    }
}

//! Portable code that belongs to no device.

use std::fmt;
use std::sync::{Arc, OnceLock};

use offramp_compiler::cache::Cache;
use offramp_compiler::clc::Request;
use offramp_compiler::ir;
use offramp_compiler::spirv::ReadOptions;
use offramp_core::{Error, Result, fork};

use crate::{Device, trace};

/// A translation unit or a linked program. Clones are the same module.
#[derive(Clone)]
pub struct Module(Arc<Shared>);

struct Shared {
    code: Arc<ir::Module>,
    log: String,
    executable: OnceLock<Result<Arc<offramp_compiler::Program>>>,
}

impl Module {
    /// Wraps code that the compiler has read, with the warnings that it gave.
    pub fn new(code: ir::Module, log: String) -> Self {
        Self(Arc::new(Shared { code: Arc::new(code), log, executable: OnceLock::new() }))
    }

    /// Reads SPIR-V.
    ///
    /// # Errors
    /// [`Error::InvalidBinary`] names what is invalid or unsupported in it.
    pub fn from_spirv(bytes: &[u8], options: &ReadOptions) -> Result<Self> {
        let _span = trace::compile(format_args!("read SPIR-V"));
        let code = offramp_compiler::read(bytes, options).map_err(|error| match error {
            offramp_compiler::Error::Unsupported(text) => Error::InvalidBinary(text),
            other => convert(other),
        })?;
        Ok(Self::new(code, String::new()))
    }

    /// Compiles OpenCL C through clang, or takes the result from the disk cache.
    ///
    /// # Errors
    /// [`Error::Compile`] with clang's diagnostics, [`Error::InvalidValue`] for bad options, and
    /// [`Error::Unavailable`] without clang.
    pub fn from_source(request: &Request<'_>) -> Result<Self> {
        Self::from_source_for(request, None)
    }

    /// Like [`Module::from_source`], for a module that is about to run on `device`. While clang
    /// runs, that device's code generator is loaded, which can take as long.
    ///
    /// # Errors
    /// As for [`Module::from_source`].
    pub fn from_source_for(request: &Request<'_>, device: Option<Device>) -> Result<Self> {
        let _span = trace::compile(format_args!("compile OpenCL C"));
        let prepare = || {
            if let Some(Ok(generator)) = device.map(Device::generator) {
                let _whole = fork::postpone();
                generator.code.prepare();
            }
        };
        let (code, log) =
            offramp_compiler::compile_source_while(request, cache()?, prepare).map_err(convert)?;
        Ok(Self::new(code, log))
    }

    /// Joins modules into one, which may still have imports.
    ///
    /// # Errors
    /// [`Error::Compile`] for a symbol that is defined twice, or with two types.
    pub fn link<'a>(modules: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let _span = trace::compile(format_args!("link"));
        let parts = modules.into_iter().map(|module| module.code().clone()).collect();
        Ok(Self::new(offramp_compiler::link(parts).map_err(convert)?, String::new()))
    }

    /// The module as SPIR-V.
    pub fn to_spirv(&self) -> Result<Vec<u8>> {
        offramp_compiler::write_spirv(&self.0.code).map_err(convert)
    }

    /// The warnings from compiling its source.
    pub fn log(&self) -> &str {
        &self.0.log
    }

    /// Its code.
    pub fn code(&self) -> &ir::Module {
        &self.0.code
    }

    /// The module as a whole program, with its kernels' signatures.
    ///
    /// # Errors
    /// [`Error::Compile`] for an unresolved import or recursion.
    pub fn executable(&self) -> Result<&Arc<offramp_compiler::Program>> {
        let build = || {
            let program = offramp_compiler::Program::new(Arc::clone(&self.0.code));
            program.map(Arc::new).map_err(convert)
        };
        fork::get_or_init(&self.0.executable, build)?.as_ref().map_err(Error::clone)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.code();
        let kernels: Vec<&str> = code.kernels().map(|id| code[id].name.as_str()).collect();
        write!(f, "module with kernels {kernels:?}")
    }
}

pub(super) fn cache() -> Result<&'static Cache> {
    static CACHE: OnceLock<Result<Cache>> = OnceLock::new();
    fork::get_or_init(&CACHE, Cache::from_env)?.as_ref().map_err(Error::clone)
}

pub(super) fn convert(error: offramp_compiler::Error) -> Error {
    use offramp_compiler::Error as Cause;
    match error {
        Cause::InvalidBinary(text) => Error::InvalidBinary(text),
        Cause::Unsupported(text) => Error::Unsupported(text),
        Cause::Specialization(text) | Cause::InvalidOptions(text) => Error::InvalidValue(text),
        Cause::NoCompiler(text) => Error::Unavailable(text),
        other => Error::Compile(other.to_string()),
    }
}

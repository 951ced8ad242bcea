//! The ways to get a portable module, and to save one.

use crate::cache::Cache;
use crate::error::contain;
use crate::{Error, Module, Result, clc, ir, spirv};

const SPIRV_MAGIC: u32 = 0x0723_0203;

/// Whether `bytes` start as something that [`read`] takes.
pub fn is_portable(bytes: &[u8]) -> bool {
    let magics = [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()];
    Module::is_encoded(bytes) || magics.iter().any(|magic| bytes.starts_with(magic))
}

/// Reads SPIR-V, or the bytes of [`Module::to_bytes`].
///
/// # Errors
/// If the bytes are neither, or use something unsupported, or a specialisation does not fit.
pub fn read(bytes: &[u8], options: &spirv::ReadOptions) -> Result<Module> {
    contain(|| {
        if Module::is_encoded(bytes) {
            return Module::from_bytes(bytes)
                .map_err(|error| Error::InvalidBinary(error.to_string()));
        }
        let mut module = spirv::read_with(bytes, options)?;
        // Some producers leave built-ins as calls of their mangled names.
        if module.functions.iter().any(ir::Function::is_declaration) {
            clc::resolve_builtins(&mut module)?;
            ir::verify(&module)?;
        }
        Ok(module)
    })
}

/// Compiles OpenCL C with the installed clang, or takes the result from `cache`. Gives the module
/// and the warnings.
///
/// # Errors
/// If there is no clang, or the source or options are wrong.
pub fn compile_source(request: &clc::Request<'_>, cache: &Cache) -> Result<(Module, String)> {
    compile_source_while(request, cache, || ())
}

/// Like [`compile_source`], and if clang has to run, calls `meanwhile` while it does.
///
/// # Errors
/// As for [`compile_source`].
pub fn compile_source_while(
    request: &clc::Request<'_>,
    cache: &Cache,
    meanwhile: impl FnOnce(),
) -> Result<(Module, String)> {
    contain(|| {
        let compiled = clc::Clang::find()?.compile_cached_while(request, cache, meanwhile)?;
        Ok((Module::from_bytes(&compiled.bytes)?, compiled.log))
    })
}

/// Joins modules. The result may still import symbols.
///
/// # Errors
/// If two define one name, or disagree about its type.
pub fn link(modules: Vec<Module>) -> Result<Module> {
    contain(|| Ok(ir::link(modules)?))
}

/// Writes a module as SPIR-V.
///
/// # Errors
/// If it holds something that SPIR-V cannot say.
pub fn write_spirv(module: &Module) -> Result<Vec<u8>> {
    contain(|| Ok(spirv::write(module)?))
}

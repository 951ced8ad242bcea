//! clang, LLVM and the cache.

use std::fs::DirBuilder;
use std::io::Write as _;
use std::os::unix::fs::DirBuilderExt as _;

use anyhow::Result;
use offramp_codegen_llvm::{Error as LlvmError, Llvm};
use offramp_compiler::cache::Cache;
use offramp_compiler::clc::{Clang, Options, Profile, Request};

use super::{Finding, Status, correct, variable};
use crate::{cache, probe, units};

/// As the cache makes its directory.
const PRIVATE_MODE: u32 = 0o700;

/// A tool that is missing is a warning, unless `setting` asked for a particular one.
fn missing(setting: &str) -> Status {
    if variable(setting).is_some() { Status::Failed } else { Status::Warning }
}

pub(super) fn clang() -> Finding {
    let clang = match Clang::find() {
        Ok(clang) => clang,
        Err(error) => return Finding::new("clang", missing("OFFRAMP_CLANG"), error),
    };
    // Past the cache, which would answer for a clang that no longer runs.
    let compile = || -> Result<()> {
        let (options, profile) = (Options::parse("")?, Profile::default());
        clang.compile(&Request::new(probe::SOURCE.as_bytes(), &options, &profile))?;
        Ok(())
    };
    let program = clang.program().display();
    match compile() {
        Ok(()) => Finding::new("clang", Status::Ok, format_args!("{program}: compiled OpenCL C")),
        Err(error) => {
            let detail = format_args!("{program} does not compile OpenCL C\n{error:#}");
            Finding::new("clang", Status::Failed, detail)
                .or_fix("reinstall it, or set OFFRAMP_CLANG to the path of another")
        }
    }
}

pub(super) fn llvm() -> Finding {
    const WITHOUT: &str = "without it, the host runs Cranelift's slower code, and AMD GPUs only \
        native kernels";
    match Llvm::find().and_then(|llvm| Ok((llvm.version()?, llvm))) {
        Ok(([major, minor, patch], llvm)) => {
            let detail = format!("{}: version {major}.{minor}.{patch}", llvm.path().display());
            Finding::new("LLVM", Status::Ok, detail)
        }
        Err(error) => {
            let status = match error {
                LlvmError::Disabled => Status::Absent,
                _ => missing("OFFRAMP_LLVM"),
            };
            let mut finding = Finding::new("LLVM", status, error).or_fix("unset OFFRAMP_LLVM");
            finding.detail += &format!("\n{WITHOUT}");
            finding
        }
    }
}

pub(super) fn cache() -> Finding {
    let cache = match Cache::from_env() {
        Ok(cache) => cache,
        Err(error) => {
            return Finding::new("cache", Status::Failed, error)
                .or_fix(correct("OFFRAMP_CACHE_SIZE"));
        }
    };
    let Some(directory) = cache.directory() else {
        return Finding::new("cache", Status::Absent, cache::WHY_OFF).or_fix(
            "to compile each kernel only once, set OFFRAMP_CACHE_DIR and OFFRAMP_CACHE_SIZE",
        );
    };
    let try_out = || {
        DirBuilder::new().recursive(true).mode(PRIVATE_MODE).create(directory)?;
        tempfile::tempfile_in(directory)?.write_all(probe::SOURCE.as_bytes())?;
        cache.usage()
    };
    let place = directory.display();
    match try_out() {
        Ok(usage) => {
            let (used, limit) =
                (cache::contents(usage.entries, usage.bytes), units::size(cache.limit()));
            Finding::new("cache", Status::Ok, format_args!("{place}: {used}, up to {limit}"))
        }
        Err(error) => {
            let detail =
                format_args!("cannot write to {place}, so each run compiles anew: {error}");
            Finding::new("cache", Status::Warning, detail)
                .or_fix("make it writable, or set OFFRAMP_CACHE_DIR to a directory that is")
        }
    }
}

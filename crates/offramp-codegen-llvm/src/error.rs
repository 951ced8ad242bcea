//! What can go wrong.

use std::path::PathBuf;

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no LLVM, or no code.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// `OFFRAMP_LLVM` is `none`.
    #[error("LLVM is turned off by OFFRAMP_LLVM=none")]
    Disabled,
    /// `OFFRAMP_LLVM` names no file.
    #[error("OFFRAMP_LLVM is `{value}` ({reason}); it takes the path of a libLLVM, or `none`")]
    InvalidSetting {
        /// The variable's value.
        value: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The search found no library.
    #[error(
        "found no libLLVM {oldest} or later; tried:\n  {tried}\n\
         help: install one (such as the package libllvm22), or set OFFRAMP_LLVM to its path",
        oldest = crate::library::OLDEST_MAJOR,
        tried = tried.join("\n  ")
    )]
    NotFound {
        /// The places searched, as patterns.
        tried: Vec<String>,
    },
    /// The file is not a library that this crate can use.
    #[error(
        "cannot use {path} as LLVM: {reason}\n\
         help: set OFFRAMP_LLVM to the path of another libLLVM, or to `none`"
    )]
    Load {
        /// The library.
        path: PathBuf,
        /// The loader's message, or what the library lacks.
        reason: String,
    },
    /// This LLVM cannot generate code for the target.
    #[error("LLVM {version} cannot generate code for {target}: {reason}")]
    UnsupportedTarget {
        /// LLVM's major version.
        version: u32,
        /// The triple or processor.
        target: String,
        /// What it lacks.
        reason: String,
    },
    /// The kernel holds something that is not a core operation of the target.
    #[error("cannot translate {0} to LLVM IR")]
    Untranslatable(String),
    /// The bytes are not a valid LLVM module.
    #[error("invalid LLVM module: {0}")]
    InvalidModule(String),
    /// The bitcode is for another kind of device.
    #[error("the bitcode is for `{found}`, but this device needs `{expected}`")]
    WrongTarget {
        /// The module's triple or processor.
        found: String,
        /// The device's.
        expected: String,
    },
    /// LLVM reported an error, or gave up, while it compiled.
    #[error("LLVM failed: {0}")]
    Compile(String),
    /// LLVM's object file cannot be made into a code object.
    #[error("cannot link the AMD code object: {0}")]
    Link(String),
}

impl From<Error> for offramp_ir::Error {
    fn from(error: Error) -> Self {
        Self::Codegen(error.to_string())
    }
}

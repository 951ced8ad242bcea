//! The compiler's errors, sorted by what the caller can do about them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{clc, ir, spirv};

/// The result of a step of the compiler.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no code. Each variant holds the whole message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are not a valid module.
    #[error("{0}")]
    InvalidBinary(String),
    /// Compiling or linking failed. The text is the log.
    #[error("{0}")]
    Compile(String),
    /// The program is valid, but uses something that offramp or the target lacks.
    #[error("{0}")]
    Unsupported(String),
    /// A value does not fit its specialisation constant.
    #[error("{0}")]
    Specialization(String),
    /// The build options are malformed.
    #[error("{0}")]
    InvalidOptions(String),
    /// Source needs clang, and there is none.
    #[error("{0}")]
    NoCompiler(String),
}

impl From<ir::Error> for Error {
    fn from(error: ir::Error) -> Self {
        match error {
            ir::Error::Decode(_) => Self::InvalidBinary(error.to_string()),
            ir::Error::Unsupported(message) => Self::Unsupported(message),
            _ => Self::Compile(error.to_string()),
        }
    }
}

impl From<clc::Error> for Error {
    fn from(error: clc::Error) -> Self {
        let kind = match error {
            clc::Error::InvalidOptions(_) => Self::InvalidOptions,
            clc::Error::NoClang(_) => Self::NoCompiler,
            _ => Self::Compile,
        };
        kind(error.to_string())
    }
}

impl From<spirv::Error> for Error {
    fn from(error: spirv::Error) -> Self {
        let kind = match error.kind() {
            spirv::ErrorKind::Unsupported | spirv::ErrorKind::Unwritable => Self::Unsupported,
            spirv::ErrorKind::Specialization => Self::Specialization,
            _ => Self::InvalidBinary,
        };
        kind(error.to_string())
    }
}

/// Runs `step`, and makes an error of a panic. Steps change only data that they own.
pub(crate) fn contain<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
        Err(Error::Compile(format!("internal compiler error, please report it: {cause}")))
    })
}

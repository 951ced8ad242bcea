//! A failure: OpenCL's code for it, and the reason in words.

use std::fmt;

use offramp_runtime::ErrorKind;
use opencl_sys::{self as cl, cl_int};

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub(crate) code: cl_int,
    /// Set if the runtime's error is the cause.
    pub(crate) kind: Option<ErrorKind>,
    reason: Box<str>,
}

impl Error {
    #[cold]
    pub(crate) fn new(code: cl_int, reason: impl fmt::Display) -> Self {
        Self { code, kind: None, reason: reason.to_string().into() }
    }

    /// The same reason under the code that another call gives it.
    pub(crate) fn with_code(self, code: cl_int) -> Self {
        Self { code, ..self }
    }

    /// As [`with_code`](Self::with_code), unless memory ran out or the device failed. The caller's
    /// arguments are then not to blame, and every call has the same code for it.
    pub(crate) fn blaming(self, code: cl_int) -> Self {
        match self.kind {
            Some(ErrorKind::OutOfMemory | ErrorKind::DeviceLost) => self,
            _ => self.with_code(code),
        }
    }

    pub(crate) fn unknown_query(object: &str, name: u32) -> Self {
        Self::new(cl::CL_INVALID_VALUE, format_args!("{name:#x} is not a query of a {object}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl From<offramp_runtime::Error> for Error {
    fn from(error: offramp_runtime::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::InvalidValue
            | ErrorKind::InvalidAddress
            | ErrorKind::InvalidSetting
            | ErrorKind::OutOfBounds
            | ErrorKind::WrongDevice => cl::CL_INVALID_VALUE,
            ErrorKind::InvalidBinary => cl::CL_INVALID_BINARY,
            ErrorKind::InvalidArguments => cl::CL_INVALID_KERNEL_ARGS,
            ErrorKind::InvalidGroupSize => cl::CL_INVALID_WORK_GROUP_SIZE,
            ErrorKind::InvalidGrid => cl::CL_INVALID_GLOBAL_WORK_SIZE,
            ErrorKind::Compile => cl::CL_INVALID_PROGRAM_EXECUTABLE,
            ErrorKind::Busy | ErrorKind::Unsupported => cl::CL_INVALID_OPERATION,
            _ => cl::CL_OUT_OF_RESOURCES,
        };
        Self { kind: Some(error.kind()), ..Self::new(code, error) }
    }
}

/// An [`Error`] from the name of its code and a format string.
macro_rules! error {
    ($code:ident, $($reason:tt)+) => {
        $crate::error::Error::new(opencl_sys::$code, format_args!($($reason)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error::error!($($error)+));
        }
    };
}

pub(crate) use {error, require};

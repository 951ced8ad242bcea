//! The one error type, and the kinds that the C APIs map to their codes.

use std::fmt;

use crate::HandleProblem;

/// A result whose error is [`Error`] unless stated otherwise.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Anything that can go wrong. The message says what was found, what was expected and what to do.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A C handle does not name a live object of the expected kind.
    #[error("invalid {expected} handle: {problem}")]
    InvalidHandle {
        /// The kind of object that the call takes.
        expected: &'static str,
        /// What is wrong with the handle.
        problem: HandleProblem,
    },
    /// The bytes are not a program that this device can load.
    #[error("invalid binary: {0}")]
    InvalidBinary(String),
    /// A value is out of its range, or makes no sense for the call.
    #[error("{0}")]
    InvalidValue(String),
    /// A launch's arguments do not match the kernel's parameters.
    #[error("wrong arguments for `{kernel}`: {reason}")]
    InvalidArguments {
        /// The kernel's name.
        kernel: String,
        /// What was given and what the kernel takes.
        reason: String,
    },
    /// A work-group is empty, or larger than the device or the kernel allows.
    #[error("{0}")]
    InvalidGroupSize(String),
    /// A launch has more work-groups than the device allows.
    #[error("{0}")]
    InvalidGrid(String),
    /// An access runs past the end of its allocation.
    #[error("{len} bytes at offset {offset} run past the end of an allocation of {size} bytes")]
    OutOfBounds {
        /// Where the access starts within the allocation.
        offset: usize,
        /// The length of the access.
        len: usize,
        /// The size of the allocation.
        size: usize,
    },
    /// An address is not one that the call can take: never allocated, freed, or not a base.
    #[error("address {address:#x} {reason}")]
    InvalidAddress {
        /// The address that was given.
        address: u64,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// Objects of two different devices were used together.
    #[error("the {object} belongs to {owner}, but the queue to {user}")]
    WrongDevice {
        /// The kind of object that is out of place.
        object: &'static str,
        /// The device that it was made on.
        owner: String,
        /// The device that it was used on.
        user: String,
    },
    /// A kernel, variable or device of that name does not exist.
    #[error("{0}")]
    NotFound(String),
    /// An allocation failed, even after cached memory was given back.
    #[error("out of memory: {0}")]
    OutOfMemory(String),
    /// Something other than memory ran out: registers, local memory, threads or handles.
    #[error("{0}")]
    OutOfResources(String),
    /// Compiling or linking failed. The text is the compiler's log.
    #[error("{0}")]
    Compile(String),
    /// The object is in use in a way that excludes this call.
    #[error("{0}")]
    Busy(String),
    /// A wait reached its time limit. The work goes on.
    #[error("the work did not finish within the time limit")]
    Timeout,
    /// The device or this build cannot do what was asked.
    #[error("{0}")]
    Unsupported(String),
    /// A platform or tool cannot be used: its driver, a symbol in it, or its devices are missing.
    #[error("{0}")]
    Unavailable(String),
    /// The device faulted. Every later call on it fails in the same way.
    #[error("device lost: {0}")]
    DeviceLost(String),
    /// The driver failed for a reason that has no kind of its own.
    #[error("{0}")]
    Driver(String),
    /// A host callback panicked.
    #[error("a host callback panicked: {0}")]
    CallbackPanicked(String),
    /// A check stopped a kernel's mistake. The text is the report. The queue stays usable.
    #[error("{0}")]
    KernelFault(String),
    /// An environment variable holds a value that it does not take.
    #[error("{variable} is `{value}`, but it takes {expected}")]
    InvalidSetting {
        /// The variable's name.
        variable: &'static str,
        /// What it holds.
        value: String,
        /// The values that it takes.
        expected: &'static str,
    },
}

/// The kind and the message, since this is what `unwrap` shows, and a `main` that returns an error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

/// The class of an [`Error`], without its details. Each kind is the variant of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each kind is documented at the `Error` variant of its name")]
pub enum ErrorKind {
    InvalidHandle,
    InvalidBinary,
    InvalidValue,
    InvalidArguments,
    InvalidGroupSize,
    InvalidGrid,
    OutOfBounds,
    InvalidAddress,
    WrongDevice,
    NotFound,
    OutOfMemory,
    OutOfResources,
    Compile,
    Busy,
    Timeout,
    Unsupported,
    Unavailable,
    DeviceLost,
    Driver,
    CallbackPanicked,
    InvalidSetting,
    KernelFault,
}

impl Error {
    /// The class of this error, for code that reacts to it.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::InvalidHandle { .. } => ErrorKind::InvalidHandle,
            Self::InvalidBinary(_) => ErrorKind::InvalidBinary,
            Self::InvalidValue(_) => ErrorKind::InvalidValue,
            Self::InvalidArguments { .. } => ErrorKind::InvalidArguments,
            Self::InvalidGroupSize(_) => ErrorKind::InvalidGroupSize,
            Self::InvalidGrid(_) => ErrorKind::InvalidGrid,
            Self::OutOfBounds { .. } => ErrorKind::OutOfBounds,
            Self::InvalidAddress { .. } => ErrorKind::InvalidAddress,
            Self::WrongDevice { .. } => ErrorKind::WrongDevice,
            Self::NotFound(_) => ErrorKind::NotFound,
            Self::OutOfMemory(_) => ErrorKind::OutOfMemory,
            Self::OutOfResources(_) => ErrorKind::OutOfResources,
            Self::Compile(_) => ErrorKind::Compile,
            Self::Busy(_) => ErrorKind::Busy,
            Self::Timeout => ErrorKind::Timeout,
            Self::Unsupported(_) => ErrorKind::Unsupported,
            Self::Unavailable(_) => ErrorKind::Unavailable,
            Self::DeviceLost(_) => ErrorKind::DeviceLost,
            Self::Driver(_) => ErrorKind::Driver,
            Self::CallbackPanicked(_) => ErrorKind::CallbackPanicked,
            Self::KernelFault(_) => ErrorKind::KernelFault,
            Self::InvalidSetting { .. } => ErrorKind::InvalidSetting,
        }
    }

    /// Describes a caught panic by its message.
    pub fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Self::CallbackPanicked(text.unwrap_or("no message").to_owned())
    }
}

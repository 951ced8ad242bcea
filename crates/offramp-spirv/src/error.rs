//! What can be wrong with a module.

use std::fmt;

use spirv::Op;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a module could not be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}: {message}{}", place.map(|place| format!(" ({place})")).unwrap_or_default())]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
    place: Option<Place>,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The module breaks a rule of SPIR-V.
    #[error("invalid SPIR-V")]
    Invalid,
    /// The module may be valid, but needs something that offramp lacks.
    #[error("unsupported SPIR-V")]
    Unsupported,
    /// The module is past one of the [`limits`](crate::limits).
    #[error("SPIR-V past a limit")]
    TooLarge,
    /// A value given for a specialisation constant does not fit the module.
    #[error("bad specialisation constant")]
    Specialization,
    /// The IR holds something that SPIR-V cannot say.
    #[error("cannot write SPIR-V")]
    Unwritable,
}

/// The instruction at which an error was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Place {
    op: Op,
    word: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in Op{:?} at word {}", self.op, self.word)
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message: message.into(), place: None }
    }

    /// Names the instruction at fault, unless a more exact one is already named.
    pub(crate) fn at(mut self, op: Op, word: u32) -> Self {
        self.place.get_or_insert(Place { op, word });
        self
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Makes an [`Error`] of the named kind from a format string.
macro_rules! error {
    ($kind:ident, $($format:tt)*) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($format)*))
    };
}

/// Returns an [`Error`] of the named kind.
macro_rules! bail {
    ($($args:tt)*) => {
        return Err($crate::error::error!($($args)*))
    };
}

/// Returns an [`Error`] of the named kind unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($args:tt)*) => {
        if !$condition {
            $crate::error::bail!($($args)*);
        }
    };
}

pub(crate) use {bail, ensure, error};

//! Why a source did not become a module.

/// A result whose error is [`Error`] unless stated otherwise.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a source did not become a module. The message is fit to be the build log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The build options are not ones that OpenCL defines.
    #[error("invalid build options: {0}")]
    InvalidOptions(String),
    /// No usable clang was found. The message says what to install.
    #[error("{0}")]
    NoClang(String),
    /// The source has errors. The text is clang's diagnostics.
    #[error("{0}")]
    Rejected(String),
    /// clang crashed, ran past its time limit, or could not be given its files.
    #[error("{0}")]
    ClangFailed(String),
    /// The source is valid, but uses something that is not implemented or is past a limit.
    #[error("{0}")]
    Unsupported(String),
    /// clang wrote something that the reader does not understand.
    #[error("cannot read clang's output: {0}")]
    Unreadable(String),
}

impl Error {
    /// Names something that valid OpenCL C may use, but that is not implemented.
    pub(crate) fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::Unsupported(format!("the program uses {what}, which offramp does not support"))
    }

    /// Says where in the source the cause lies.
    pub(crate) fn at(self, place: &str) -> Self {
        match self {
            Self::Unsupported(message) => Self::Unsupported(format!("{place}: {message}")),
            Self::Unreadable(message) => Self::Unreadable(format!("{place}: {message}")),
            other => other,
        }
    }
}

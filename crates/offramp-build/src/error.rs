//! Why there are no bindings.

use std::fmt;
use std::path::Path;

/// Why there are no bindings. The message names the file, and for a fault in a kernel its line.
#[derive(Clone, Debug)]
pub struct Error(String);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    /// Names `file`, unless the message starts with it already, as clang's do.
    pub(crate) fn in_file(file: &Path, message: impl fmt::Display) -> Self {
        let (file, message) = (file.display(), message.to_string());
        if message.starts_with(&format!("{file}:")) {
            return Self(message);
        }
        Self(format!("{file}: {message}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

//! Why a file cannot be used.

use crate::{Format, Target};

/// The result of reading a binary.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file cannot be used. The text of each is a whole message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are no bytes at all.
    #[error("the binary is empty")]
    Empty,
    /// The bytes are of no format that holds kernels.
    #[error("not a kernel binary: {found}")]
    Unrecognised {
        /// What they look like.
        found: String,
    },
    /// The format is known, but the file is truncated, damaged or of a version that is not read.
    #[error("invalid {format}: {reason}")]
    Invalid {
        /// What the file claims to be.
        format: Format,
        /// What is wrong, and where.
        reason: String,
    },
    /// A native image was needed, and this format is not one.
    #[error("{0} is not a native image")]
    NotNative(Format),
    /// The file is sound, but holds nothing for the device.
    #[error("{format} for {}; this device is {device}", list(found))]
    WrongTarget {
        /// The file's format.
        format: Format,
        /// What its images run on.
        found: Vec<Target>,
        /// What was asked for.
        device: Target,
    },
    /// One of the errors above, met while looking for an image for a device.
    #[error("{cause}; this device is {device} and takes {}", device.native_formats())]
    Unsuitable {
        /// What is wrong with the file.
        cause: Box<Error>,
        /// What was asked for.
        device: Target,
    },
}

fn list(targets: &[Target]) -> String {
    let mut names: Vec<_> = targets.iter().map(Target::id).collect();
    names.sort();
    names.dedup();
    if names.is_empty() { "no target".to_owned() } else { names.join(", ") }
}

/// What a parser found wrong, before the format's name is put in front.
#[derive(Debug)]
pub(crate) struct Flaw(pub(crate) String);

pub(crate) type Parsed<T> = Result<T, Flaw>;

/// Makes a [`Flaw`] from a format string.
macro_rules! flaw {
    ($($text:tt)*) => { $crate::error::Flaw(format!($($text)*)) };
}
pub(crate) use flaw;

impl From<object::read::Error> for Flaw {
    fn from(error: object::read::Error) -> Self {
        Self(error.to_string())
    }
}

/// Names the format in which a flaw was found.
pub(crate) trait Within<T> {
    fn within(self, format: Format) -> Result<T>;
}

impl<T> Within<T> for Parsed<T> {
    fn within(self, format: Format) -> Result<T> {
        self.map_err(|Flaw(reason)| Error::Invalid { format, reason })
    }
}

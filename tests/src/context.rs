//! What a test is given, and how it ends.

use std::fmt::{Debug, Display};

use offramp::{Device, ErrorKind, Queue};

use crate::kernels::Kernels;

/// How a test ends, unless it panics.
pub type Outcome<T = ()> = Result<T, Stop>;

/// Why a test did not pass.
#[derive(Debug)]
pub enum Stop {
    /// It does not apply here, for this reason.
    Skipped(String),
    /// A call that should have worked did not.
    Failed(String),
}

impl<E: Display> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

/// One test's surroundings.
pub struct Context<'a> {
    /// The device under test.
    pub device: Device,
    /// A new queue on it.
    pub queue: Queue,
    /// The prebuilt kernels.
    pub kernels: &'a Kernels,
}

/// Ends a test that does not apply.
pub(crate) fn skip<T>(reason: &str) -> Outcome<T> {
    Err(Stop::Skipped(reason.to_owned()))
}

/// Asserts that `result` is an error of `kind` whose message holds each of `words`.
#[track_caller]
pub(crate) fn assert_error<T: Debug>(result: offramp::Result<T>, kind: ErrorKind, words: &[&str]) {
    let error = result.expect_err("the call should fail");
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "`{word}` is not in: {error}");
    }
}

/// Asserts that two long slices are equal, naming only the first difference.
#[track_caller]
pub(crate) fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len(), "lengths");
    if found != expected {
        let index = found.iter().zip(expected).position(|(a, b)| a != b).unwrap_or_default();
        panic!("element {index} is {:?}, not {:?}", found[index], expected[index]);
    }
}

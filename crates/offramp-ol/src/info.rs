//! The rules that all `olGet*Info` and `olGet*InfoSize` functions share.

use std::ffi::c_void;

use offramp_core::Handle;

use crate::abi::{Code, Dimensions};
use crate::pointer::{self, Out};
use crate::status::{Failure, Result, nonzero};

/// An object that answers queries.
pub(crate) trait Subject: Copy {
    type Key;

    /// Refuses a null object.
    fn check(self) -> Result;

    /// The one table behind both functions.
    fn answer(self, key: Self::Key) -> Result<Answer>;
}

/// An object that has a handle and answers queries.
pub(crate) trait Described: crate::objects::Object {
    type Key;

    fn answer(&self, key: Self::Key) -> Result<Answer>;
}

impl<T: Described> Subject for Handle<T> {
    type Key = T::Key;

    fn check(self) -> Result {
        Ok(T::table().with(self, |_| ())?)
    }

    fn answer(self, key: T::Key) -> Result<Answer> {
        T::get(self)?.answer(key)
    }
}

/// The bytes of a property's value.
pub(crate) struct Answer(Vec<u8>);

impl From<&str> for Answer {
    fn from(text: &str) -> Self {
        Self(text.bytes().chain([0]).collect())
    }
}

impl From<bool> for Answer {
    fn from(value: bool) -> Self {
        Self(vec![value.into()])
    }
}

impl From<u32> for Answer {
    fn from(value: u32) -> Self {
        Self(value.to_ne_bytes().into())
    }
}

impl From<u64> for Answer {
    fn from(value: u64) -> Self {
        Self(value.to_ne_bytes().into())
    }
}

impl From<usize> for Answer {
    fn from(value: usize) -> Self {
        Self(value.to_ne_bytes().into())
    }
}

impl From<Dimensions> for Answer {
    fn from(value: Dimensions) -> Self {
        Self(value.map(u32::to_ne_bytes).concat())
    }
}

impl<T> From<Handle<T>> for Answer {
    fn from(handle: Handle<T>) -> Self {
        handle.to_bits().into()
    }
}

/// # Safety
/// `value` is null or has room for `room` bytes.
pub(crate) unsafe fn get<S: Subject>(
    subject: S,
    key: S::Key,
    room: usize,
    value: *mut c_void,
) -> Result {
    nonzero(room, "PropSize")?;
    subject.check()?;
    pointer::address(value, "PropValue")?;
    let Answer(bytes) = subject.answer(key)?;
    if bytes.len() > room {
        let details = format!("PropSize is {room}, but the value takes {} bytes", bytes.len());
        return Err(Failure::new(Code::INVALID_SIZE, details));
    }
    // SAFETY: the caller's buffer is not null and is large enough.
    unsafe { value.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    Ok(())
}

pub(crate) fn size<S: Subject>(subject: S, key: S::Key, out: Out<usize>) -> Result {
    subject.check()?;
    let out = out.check("PropSizeRet")?;
    out.finish(subject.answer(key)?.0.len())
}

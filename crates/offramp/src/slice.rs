//! Borrowed parts of a buffer.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use offramp_runtime::{Access, Location, Memory, Use};

use crate::{Buffer, Error, Pod, Result};

/// Elements of a [`Buffer`] that a command reads. `&buffer` converts to one of the whole.
#[derive(Clone, Copy, Debug)]
pub struct Slice<'a, T> {
    pub(crate) memory: &'a Memory,
    start: usize,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// Elements of a [`Buffer`] that a command writes. `&mut buffer` converts to one of the whole.
///
/// ```
/// let queue = offramp::Device::best()?.queue()?;
/// let mut buffer = queue.upload(&[1, 2, 0, 0])?;
/// let (front, back) = offramp::SliceMut::from(&mut buffer).split_at(2)?;
/// queue.copy(back, front)?;
/// assert_eq!(queue.download(buffer.slice(1..)?)?, [2, 1, 2]);
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Debug)]
pub struct SliceMut<'a, T>(pub(crate) Slice<'a, T>);

impl<'a, T: Pod> Slice<'a, T> {
    /// All of `memory`, which is an aligned array of `T`.
    #[inline]
    pub(crate) fn whole(memory: &'a Memory) -> Self {
        Self { memory, start: 0, len: memory.size() / Buffer::<T>::ELEMENT, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Some of the elements.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            let len = self.len;
            return Err(Error::InvalidValue(format!(
                "{start}..{end} is not a range within {len} elements"
            )));
        }
        Ok(Self { start: self.start + start, len: end - start, ..self })
    }

    pub(crate) fn byte_offset(&self) -> usize {
        self.start * size_of::<T>()
    }

    pub(crate) fn byte_len(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// Where the elements are, and the use of a command that reads them.
    pub(crate) fn source(&self) -> Result<(Location, Use<'a>)> {
        let location = self.memory.at(self.byte_offset(), self.byte_len())?;
        Ok((location, Use { memory: self.memory, access: Access::Read }))
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Some of the elements.
    pub fn slice_mut(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }

    /// The elements before `middle`, and the rest.
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        Ok((Self(self.0.slice(..middle)?), Self(self.0.slice(middle..)?)))
    }

    /// Where the elements are, and the use of a command that replaces them all.
    pub(crate) fn destination(&self) -> Result<(Location, Use<'a>)> {
        let (location, Use { memory, .. }) = self.0.source()?;
        let is_whole = self.0.byte_len() == memory.size();
        Ok((
            location,
            Use { memory, access: if is_whole { Access::Overwrite } else { Access::Write } },
        ))
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for Slice<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::whole(&buffer.memory)
    }
}

impl<'a, T: Pod> From<&'a mut Buffer<T>> for SliceMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        Self(Slice::from(&*buffer))
    }
}

impl<'a, T: Pod> From<SliceMut<'a, T>> for Slice<'a, T> {
    fn from(slice: SliceMut<'a, T>) -> Self {
        slice.0
    }
}

impl<'a, T: Pod> From<&'a mut SliceMut<'_, T>> for SliceMut<'a, T> {
    fn from(slice: &'a mut SliceMut<'_, T>) -> Self {
        Self(slice.0)
    }
}

impl<'a, T: Pod> From<&'a mut Buffer<T>> for Slice<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        Self::from(&*buffer)
    }
}

impl<'a, T: Pod> From<&'a SliceMut<'_, T>> for Slice<'a, T> {
    fn from(slice: &'a SliceMut<'_, T>) -> Self {
        slice.0
    }
}

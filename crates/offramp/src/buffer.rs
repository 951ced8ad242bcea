//! Typed memory, and the host's views of it.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, RangeBounds};

use offramp_runtime::{Access, HostAccess, Memory};

use crate::{Device, Error, Pod, Result, Slice, SliceMut};

/// Every allocation is aligned to this.
const ALIGNMENT: usize = 256;

/// An array of `T` that a device can use. It starts as zeros.
///
/// Commands take `&Buffer` to read it and `&mut Buffer` to write it. The borrow ends with the call;
/// from there on the runtime orders conflicting uses, a whole buffer at a time.
///
/// ```
/// let queue = offramp::Device::best()?.queue()?;
/// let mut buffer = queue.buffer::<u32>(4)?;
/// queue.fill(buffer.slice_mut(1..3)?, 7)?;
/// assert_eq!(queue.download(&buffer)?, [0, 7, 7, 0]);
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Debug)]
pub struct Buffer<T> {
    pub(crate) memory: Memory,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Buffer<T> {
    #[inline]
    pub(crate) fn new(len: usize, allocate: impl FnOnce(usize) -> Result<Memory>) -> Result<Self> {
        const { assert!(align_of::<T>() <= ALIGNMENT, "elements are aligned to at most 256 bytes") };
        let bytes = len.checked_mul(Self::ELEMENT).ok_or_else(|| {
            Error::OutOfMemory(format!("{len} elements of {} bytes overflow a size", Self::ELEMENT))
        })?;
        Ok(Self { memory: allocate(bytes)?, element: PhantomData })
    }

    /// Gives a type to memory that is not from the allocator.
    pub(crate) fn over(name: &str, memory: Memory) -> Result<Self> {
        let (size, address) = (memory.size(), memory.address());
        if !size.is_multiple_of(Self::ELEMENT) || !address.is_multiple_of(align_of::<T>() as u64) {
            return Err(Error::InvalidValue(format!(
                "`{name}` is {size} bytes at {address:#x}, which is not an array of {}",
                std::any::type_name::<T>()
            )));
        }
        Ok(Self { memory, element: PhantomData })
    }

    pub(crate) const ELEMENT: usize = {
        assert!(size_of::<T>() > 0, "elements cannot be zero-sized");
        size_of::<T>()
    };

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.memory.size() / Self::ELEMENT
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that it was allocated on.
    pub fn device(&self) -> Device {
        Device(self.memory.device())
    }

    /// The address that kernels see, for pointers that are stored in memory. The runtime neither
    /// zeroes, orders nor keeps a buffer for a kernel that reaches it only that way.
    pub fn address(&self) -> u64 {
        self.memory.address()
    }

    /// Some of the elements, to read.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        Slice::from(self).slice(range)
    }

    /// Some of the elements, to write.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        SliceMut::from(self).slice_mut(range)
    }

    /// Waits for the commands that write the buffer, and lends it to the host with no copy. While
    /// the view lives, a command that would write the buffer is refused.
    ///
    /// # Errors
    /// If the buffer is in a GPU's own memory.
    pub fn view(&self) -> Result<View<'_, T>> {
        Ok(View { _access: self.memory.host_access(Access::Read)?, buffer: self })
    }

    /// Waits for all commands that use the buffer, and lends it to the host with no copy. While the
    /// view lives, a replay that would use the buffer is refused.
    ///
    /// # Errors
    /// If the buffer is in a GPU's own memory.
    pub fn view_mut(&mut self) -> Result<ViewMut<'_, T>> {
        Ok(ViewMut(View { _access: self.memory.host_access(Access::Write)?, buffer: self }))
    }

    fn pointer(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.address() as usize)
    }
}

/// A [`Buffer`] as an ordinary slice.
///
/// ```
/// let device = offramp::Device::best()?;
/// let (mut from, mut to) = (device.pinned_buffer::<u8>(3)?, device.pinned_buffer(3)?);
/// from.view_mut()?.copy_from_slice(b"abc");
/// device.queue()?.copy(&mut to, &from)?;
/// assert_eq!(*to.view()?, *b"abc");
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Debug)]
pub struct View<'a, T> {
    buffer: &'a Buffer<T>,
    _access: HostAccess<'a>,
}

/// A [`Buffer`] as an ordinary mutable slice.
#[derive(Debug)]
pub struct ViewMut<'a, T>(View<'a, T>);

impl<T: Pod> Deref for View<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is initialised, aligned and this long, any bits are a `T`, and nothing
        // else writes it while the view holds its access.
        unsafe { std::slice::from_raw_parts(self.buffer.pointer(), self.buffer.len()) }
    }
}

impl<T: Pod> Deref for ViewMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Pod> DerefMut for ViewMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for reading, and this view's access shuts every other use out.
        unsafe { std::slice::from_raw_parts_mut(self.0.buffer.pointer(), self.0.buffer.len()) }
    }
}

//! Copies and fills.

use std::pin::Pin;

use offramp_runtime::{Blocking, EventKind, Location, trace};

use crate::{Buffer, Error, Event, Pod, Queue, Result, Slice, SliceMut};

impl Queue {
    /// Allocates a buffer that holds `data`, and waits for the copy.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let _call = trace::call("Queue::upload");
        let mut buffer = self.buffer(data.len())?;
        self.write(&mut buffer, data)?;
        Ok(buffer)
    }

    /// Waits for the commands so far, and copies `src` into a new vector.
    pub fn download<'a, T: Pod>(&self, src: impl Into<Slice<'a, T>>) -> Result<Vec<T>> {
        let _call = trace::call("Queue::download");
        let src = src.into();
        let mut data = zeroed(src.len())?;
        self.read(&mut data, src)?;
        Ok(data)
    }

    /// Copies `src` to `dst`, which is as long, behind the commands so far, and waits.
    pub fn write<'a, T: Pod>(&self, dst: impl Into<SliceMut<'a, T>>, src: &[T]) -> Result<()> {
        let _call = trace::call("Queue::write");
        // SAFETY: the copy blocks, so `src` is borrowed for as long as it runs.
        unsafe { self.copy_in(&dst.into(), src, Blocking::Yes) }
    }

    /// Copies `src` to `dst`, which is as long, behind the commands so far, and waits.
    pub fn read<'a, T: Pod>(&self, dst: &mut [T], src: impl Into<Slice<'a, T>>) -> Result<()> {
        let _call = trace::call("Queue::read");
        // SAFETY: the copy blocks, so `dst` is borrowed for as long as it runs.
        unsafe { self.copy_out(dst, src.into(), Blocking::Yes) }
    }

    /// Enqueues a copy of `src` to `dst`, which is as long. The transfer gives `src` back.
    pub fn write_async<'a, T: Pod + Send>(
        &self,
        dst: impl Into<SliceMut<'a, T>>,
        src: Vec<T>,
    ) -> Result<Transfer<T>> {
        let _call = trace::call("Queue::write_async");
        let dst = dst.into();
        // SAFETY: the transfer keeps the vector, untouched, until the copy is done.
        self.transfer(src, |data| unsafe { self.copy_in(&dst, data, Blocking::No) })
    }

    /// Enqueues a copy of `src` into a new vector, which the transfer gives.
    pub fn read_async<'a, T: Pod + Send>(
        &self,
        src: impl Into<Slice<'a, T>>,
    ) -> Result<Transfer<T>> {
        let _call = trace::call("Queue::read_async");
        let src = src.into();
        // SAFETY: the transfer keeps the vector, untouched, until the copy is done.
        self.transfer(zeroed(src.len())?, |data| unsafe { self.copy_out(data, src, Blocking::No) })
    }

    /// Enqueues a copy of `src` to `dst`, which is as long. Each may be on any device.
    pub fn copy<'a, 'b, T: Pod>(
        &self,
        dst: impl Into<SliceMut<'a, T>>,
        src: impl Into<Slice<'b, T>>,
    ) -> Result<()> {
        let _call = trace::call("Queue::copy");
        let (dst, src) = (dst.into(), src.into());
        same_length(dst.len(), src.len())?;
        let ((to, write), (from, read)) = (dst.destination()?, src.source()?);
        // SAFETY: both ranges are inside tracked memory, which is listed.
        unsafe { self.0.copy(to, from, src.byte_len(), &[write, read], Blocking::No) }
    }

    /// Enqueues a write of `value` to every element of `dst`.
    pub fn fill<'a, T: Pod>(&self, dst: impl Into<SliceMut<'a, T>>, value: T) -> Result<()> {
        let _call = trace::call("Queue::fill");
        let dst = dst.into();
        let (to, write) = dst.destination()?;
        // SAFETY: the range is inside tracked memory, which is listed.
        unsafe { self.0.fill(to, bytemuck::bytes_of(&value), dst.0.byte_len(), &[write]) }
    }

    /// # Safety
    /// `src` stays valid and unwritten until the copy is done.
    unsafe fn copy_in<T: Pod>(
        &self,
        dst: &SliceMut<'_, T>,
        src: &[T],
        blocking: Blocking,
    ) -> Result<()> {
        same_length(dst.len(), src.len())?;
        let (to, write) = dst.destination()?;
        let from = Location::host(src.as_ptr().cast());
        // SAFETY: one side is tracked and listed, and the caller vouches for the other.
        unsafe { self.0.copy(to, from, size_of_val(src), &[write], blocking) }
    }

    /// # Safety
    /// `dst` stays valid and untouched until the copy is done.
    unsafe fn copy_out<T: Pod>(
        &self,
        dst: &mut [T],
        src: Slice<'_, T>,
        blocking: Blocking,
    ) -> Result<()> {
        same_length(dst.len(), src.len())?;
        let (from, read) = src.source()?;
        let to = Location::host(dst.as_mut_ptr().cast());
        // SAFETY: one side is tracked and listed, and the caller vouches for the other.
        unsafe { self.0.copy(to, from, src.byte_len(), &[read], blocking) }
    }

    /// Lets `start` enqueue a copy with `data`, which is then kept until the queue gets there.
    fn transfer<T: Pod + Send>(
        &self,
        mut data: Vec<T>,
        start: impl FnOnce(&mut [T]) -> Result<()>,
    ) -> Result<Transfer<T>> {
        // A recorder, which would keep the address past the vector's life, has no position.
        self.0.position()?;
        let started = start(&mut data);
        let mut transfer = Transfer { event: Event(self.0.position()?), data: Some(data) };
        started?;
        transfer.event = Event(self.0.event(EventKind::Plain)?);
        Ok(transfer)
    }
}

pub(crate) fn zeroed<T: Pod>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
        Error::OutOfMemory(format!(
            "the host has no room for {len} elements of {} bytes",
            size_of::<T>()
        ))
    })
}

fn same_length(dst: usize, src: usize) -> Result<()> {
    if dst == src {
        return Ok(());
    }
    Err(Error::InvalidValue(format!(
        "cannot copy {src} elements to {dst}\nhelp: slice the longer side to the length of the other"
    )))
}

/// A copy that is under way, and owns the vector on its host side. Wait for it, or `.await` it, to
/// get the vector. Dropping it lets the copy finish.
///
/// ```
/// let queue = offramp::Device::best()?.queue()?;
/// let mut buffer = queue.buffer(3)?;
/// let upload = queue.write_async(&mut buffer, vec![1, 2, 3])?;
/// let download = queue.read_async(&buffer)?;
/// assert_eq!(download.wait()?, upload.wait()?);
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Debug)]
pub struct Transfer<T: Pod + Send> {
    event: Event,
    data: Option<Vec<T>>,
}

impl<T: Pod + Send> Transfer<T> {
    /// The event that completes with the copy.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Waits for the copy, and gives the vector.
    pub fn wait(mut self) -> Result<Vec<T>> {
        self.event.wait()?;
        Ok(self.data.take().unwrap_or_default())
    }
}

impl<T: Pod + Send + Sync> IntoFuture for Transfer<T> {
    type Output = Result<Vec<T>>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send + Sync>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            self.event.clone().await?;
            self.wait()
        })
    }
}

impl<T: Pod + Send> Drop for Transfer<T> {
    fn drop(&mut self) {
        if let Some(data) = self.data.take() {
            self.event.0.keep_alive(data);
        }
    }
}

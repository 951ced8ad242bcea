//! Queues: launches, ordering and recording.

use std::time::{Duration, Instant};

use offramp_runtime::{EventKind, MemoryKind, trace};

use crate::{Args, Buffer, Device, Event, Kernel, Pod, Range, Result};

/// Runs commands on one device, in order and asynchronously. Clones are the same queue.
///
/// Dropping it does not wait: its work goes on, and its events stay usable.
///
/// ```
/// let device = offramp::Device::best()?;
/// let (first, second) = (device.queue()?, device.queue()?);
/// let mut buffer = first.buffer::<u8>(2)?;
/// first.fill(&mut buffer, 7)?;
/// // The other queue waits for that write, and no event is needed.
/// assert_eq!(second.download(&buffer)?, [7, 7]);
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Queue(pub(crate) offramp_runtime::Queue);

impl Queue {
    /// The device that it runs on.
    pub fn device(&self) -> Device {
        Device(self.0.device())
    }

    /// Allocates like [`Device::buffer`], but in the queue's order: the buffer may take the memory
    /// of a dropped one that earlier commands of this queue still use.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let _call = trace::call("Queue::buffer");
        Buffer::new(len, |bytes| self.0.allocate(MemoryKind::Device, bytes))
    }

    /// Enqueues `kernel` over `range`. The count, sizes and kinds of `args` are checked first.
    ///
    /// ```
    /// let device = offramp::Device::best()?;
    /// let program = device.compile("kernel void mark(global int *x) { x[get_global_id(0)] = 1; }")?;
    /// let (queue, mark) = (device.queue()?, program.kernel("mark")?);
    /// let mut x = queue.buffer::<i32>(3)?;
    /// // SAFETY: there is an element for each work-item.
    /// unsafe { queue.launch(&mark, x.len(), (&mut x,)) }?;
    /// assert_eq!(queue.download(&x)?, [1, 1, 1]);
    /// # Ok::<(), offramp::Error>(())
    /// ```
    ///
    /// # Safety
    /// Unlike [`Queue::run`], this trusts the kernel. With this range and these arguments (and at
    /// every replay, if the launch is being recorded) the kernel must:
    /// - stay inside the slices that it is given, and write only those that are borrowed mutably;
    /// - reach other memory, its program's variables too, only while that is valid and nothing
    ///   else is using it;
    /// - have no other undefined behaviour.
    #[inline]
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        range: impl Into<Range>,
        args: impl Args,
    ) -> Result<()> {
        let _call = trace::call("Queue::launch");
        let range = range.into();
        // SAFETY: the caller vouches for the kernel, and `args` states the access to each buffer.
        args.with_raw(|args| unsafe { self.0.launch(&kernel.0, &range.0, args) })
    }

    /// Waits for all commands so far.
    ///
    /// # Errors
    /// A lost device, or the first failure of a command since the last sync.
    pub fn sync(&self) -> Result<()> {
        let _call = trace::call("Queue::sync");
        self.0.sync(None)
    }

    /// Waits as [`Queue::sync`] does, but gives up with [`Error::Timeout`](crate::Error::Timeout).
    pub fn sync_timeout(&self, timeout: Duration) -> Result<()> {
        let _call = trace::call("Queue::sync_timeout");
        self.0.sync(Instant::now().checked_add(timeout))
    }

    /// Whether all commands so far are done.
    pub fn is_idle(&self) -> Result<bool> {
        self.0.is_idle()
    }

    /// An event that completes with the commands so far.
    pub fn event(&self) -> Result<Event> {
        self.0.event(EventKind::Plain).map(Event)
    }

    /// An event that also notes the device's time, for [`Event::since`].
    pub fn timed_event(&self) -> Result<Event> {
        self.0.event(EventKind::Timed).map(Event)
    }

    /// Holds later commands back until `event`, of any queue and device, completes. Does not block.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.0.wait_for(&event.0)
    }

    /// Calls `callback` on another thread when the commands so far are done, and holds later ones
    /// back until it returns. It may block and may use offramp, but cannot wait for this queue.
    /// A panic in it becomes an error of the next [`Queue::sync`].
    ///
    /// ```
    /// let queue = offramp::Device::best()?.queue()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// queue.callback(move || sender.send("done").unwrap())?;
    /// queue.sync()?;
    /// assert_eq!(receiver.try_recv(), Ok("done"));
    /// # Ok::<(), offramp::Error>(())
    /// ```
    pub fn callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.0.callback(callback)
    }

    /// Enqueues the commands of `recording` as one, ordered against other uses of its buffers.
    pub fn replay(&self, recording: &Recording) -> Result<()> {
        let _call = trace::call("Queue::replay");
        self.0.replay(&recording.0)
    }
}

/// Commands that [replay](Queue::replay) as one, at a fraction of the cost of enqueueing each.
/// It keeps its kernels and buffers alive.
#[derive(Debug)]
pub struct Recording(offramp_runtime::Recording);

impl Device {
    /// Records the launches, fills and copies between buffers that `commands` puts on its queue.
    /// None of them runs now, and that queue refuses every other command.
    ///
    /// ```
    /// # let device = offramp::Device::best()?;
    /// let (mut a, mut b) = (device.buffer::<u8>(3)?, device.buffer::<u8>(3)?);
    /// let recording = device.record(|queue| {
    ///     queue.fill(&mut a, 7)?;
    ///     queue.copy(&mut b, &a)
    /// })?;
    ///
    /// let queue = device.queue()?;
    /// queue.replay(&recording)?;
    /// assert_eq!(queue.download(&b)?, [7, 7, 7]);
    /// # Ok::<(), offramp::Error>(())
    /// ```
    pub fn record(self, commands: impl FnOnce(&Queue) -> Result<()>) -> Result<Recording> {
        let _call = trace::call("Device::record");
        let recorder = Queue(self.0.recorder());
        commands(&recorder)?;
        recorder.0.finish_recording().map(Recording)
    }
}

//! The [`Backend`] over any [`Driver`].

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use offramp_core::{
    Address, Backend, Capabilities, Command, DeviceInfo, Error, EventKind, KernelLimits,
    MemoryKind, Pixels, RawEvent, RawGraph, RawKernel, RawModule, RawQueue, RawTexture, Rect,
    Result, Sampling, wait,
};

use crate::image::Image;
use crate::queue::{EVENT_DISABLE_TIMING, Queue, is_done};
use crate::{Calls, Driver, FillValue, KernelAttribute, call, launch};

const EVENT_DEFAULT: u32 = 0;
/// Drivers keep a rectangle's pitches and height in 32 signed bits.
const MAX_RECT_EXTENT: usize = i32::MAX as usize;

/// One GPU.
pub struct Device<D> {
    driver: D,
    info: DeviceInfo,
    capabilities: Capabilities,
    /// The first fault, which every later call reports.
    lost: OnceLock<Error>,
}

/// What a [`RawModule`] points to. Drivers may read the image for as long as it is loaded.
struct Module<D: Driver> {
    handle: *mut D::Module,
    image: Image,
}

fn handle<T>(raw: usize) -> *mut T {
    std::ptr::with_exposed_provenance_mut(raw)
}

fn symbol_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::NotFound(format!("no symbol can be named {name:?}")))
}

/// # Safety
/// `raw` came from `create_queue` of a `Device<D>`, and stays live for `'a`.
unsafe fn queue_of<'a, D: Driver>(raw: RawQueue) -> &'a Queue<D> {
    // SAFETY: it is the address of a boxed queue.
    unsafe { &*handle(raw.0) }
}

impl<D: Driver> Device<D> {
    /// A backend for the device that `driver` controls.
    pub fn boxed(driver: D, info: DeviceInfo, has_managed_memory: bool) -> Box<dyn Backend> {
        let mut capabilities = Capabilities::GRAPHS;
        capabilities.set(Capabilities::MANAGED_MEMORY, has_managed_memory);
        Box::new(Self { driver, info, capabilities, lost: OnceLock::new() })
    }

    /// Runs `work` with the device current, and leaves the thread as it was found.
    #[inline]
    fn with_device<T>(&self, work: impl FnOnce(&Calls<D>) -> Result<T>) -> Result<T> {
        if let Some(fault) = self.lost.get() {
            return Err(fault.clone());
        }
        let previous = self.driver.enter().map_err(|error| self.remember(error))?;
        let result = work(self.driver.calls());
        if let Some(previous) = previous {
            // SAFETY: this thread entered the device above.
            unsafe { self.driver.leave(previous) };
        }
        result.map_err(|error| self.remember(error))
    }

    /// As [`Device::with_device`], for one call that names a stream or an event.
    #[inline]
    fn with_handle<T>(&self, work: impl Fn(&Calls<D>) -> Result<T>) -> Result<T> {
        if self.lost.get().is_none() && self.driver.may_skip_entering() {
            match work(self.driver.calls()) {
                Err(Error::Driver(_)) => {}
                result => return result.map_err(|error| self.remember(error)),
            }
        }
        self.with_device(work)
    }

    /// Releases something. A failure has no remedy: the driver has gone, or the device is lost and
    /// the next call that can fail says so.
    fn release(&self, work: impl FnOnce(&Calls<D>) -> Result<()>) {
        let _ = self.with_device(work);
    }

    #[cold]
    fn remember(&self, error: Error) -> Error {
        match error {
            Error::DeviceLost(cause) => {
                let named = || Error::DeviceLost(format!("{}: {cause}", self.info.name));
                self.lost.get_or_init(named).clone()
            }
            other => other,
        }
    }

    /// # Safety
    /// The device is current (for a launch, unless [`Driver::may_skip_entering`]), and the contract
    /// of [`Backend::submit`] holds.
    #[inline]
    unsafe fn enqueue(&self, stream: *mut D::Stream, command: &Command<'_>) -> Result<()> {
        // SAFETY: each arm passes a command on under the rules of its variant.
        unsafe {
            match *command {
                Command::Launch { kernel, ref grid, args } => {
                    launch(self.driver.calls(), stream, handle(kernel.0), grid, args)
                }
                Command::Copy { dst, src, len } => self.driver.copy(stream, dst, src, len),
                Command::CopyRect { dst, src, width, rows } => {
                    self.copy_rect(stream, dst, src, width, rows)
                }
                Command::Fill { dst, pattern, len } => {
                    self.driver.fill(stream, dst, fill_value(pattern)?, len / pattern.len())
                }
            }
        }
    }

    /// Cuts a rectangular copy into pieces that the driver can describe.
    ///
    /// # Safety
    /// As [`Device::enqueue`].
    unsafe fn copy_rect(
        &self,
        stream: *mut D::Stream,
        dst: Rect,
        src: Rect,
        width: usize,
        rows: usize,
    ) -> Result<()> {
        let step = if dst.pitch.max(src.pitch) > MAX_RECT_EXTENT { 1 } else { MAX_RECT_EXTENT };
        for first in (0..rows).step_by(step) {
            let skip =
                |rect: Rect| Rect { address: rect.address + (first * rect.pitch) as u64, ..rect };
            // SAFETY: these rows lie within the caller's rectangles.
            unsafe {
                match step.min(rows - first) {
                    1 => self.driver.copy(stream, skip(dst).address, skip(src).address, width),
                    rows => self.driver.copy_rect(stream, skip(dst), skip(src), width, rows),
                }
            }?;
        }
        Ok(())
    }

    /// # Safety
    /// The device is current, `stream` is idle, and the contract of [`Backend::create_graph`] holds.
    unsafe fn capture(
        &self,
        stream: *mut D::Stream,
        commands: &[Command<'_>],
    ) -> Result<*mut D::Executable> {
        let calls = self.driver.calls();
        let mut graph = null_mut();
        // SAFETY: the commands are only captured. The capture is ended whatever happens to them,
        // and an instantiated graph does not depend on the graph that it was made from.
        unsafe {
            call!(calls.begin_capture(stream, D::RELAXED_CAPTURE))?;
            let captured = commands.iter().try_for_each(|command| self.enqueue(stream, command));
            let ended = call!(calls.end_capture(stream, &raw mut graph));
            let executable = captured.and(ended).and_then(|()| self.driver.instantiate(graph));
            if !graph.is_null() {
                self.release(|calls| call!(calls.destroy_graph(graph)));
            }
            executable
        }
    }
}

fn fill_value(pattern: &[u8]) -> Result<FillValue> {
    match *pattern {
        [a] => Ok(FillValue::U8(a)),
        [a, b] => Ok(FillValue::U16(u16::from_le_bytes([a, b]))),
        [a, b, c, d] => Ok(FillValue::U32(u32::from_le_bytes([a, b, c, d]))),
        _ => Err(Error::Unsupported(format!(
            "the driver fills with patterns of 1, 2 or 4 bytes, not {}",
            pattern.len()
        ))),
    }
}

impl<D: Driver> Backend for Device<D> {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Address> {
        // SAFETY: the device is current, and allocating asks nothing else.
        self.with_device(|_| unsafe { self.driver.allocate(kind, size) })
    }

    unsafe fn free(&self, kind: MemoryKind, address: Address, _size: usize) {
        // SAFETY: the caller says that the allocation is live and unused.
        self.release(|_| unsafe { self.driver.free(kind, address) });
    }

    unsafe fn load_module(&self, code: &[u8]) -> Result<RawModule> {
        let image = Image::new(code);
        // SAFETY: the caller vouches for the code, and the module owns the image from here on.
        let handle = self.with_device(|_| unsafe { self.driver.load(image.bytes()) })?;
        Ok(RawModule(Box::into_raw(Box::new(Module::<D> { handle, image })).expose_provenance()))
    }

    unsafe fn unload_module(&self, module: RawModule) {
        // SAFETY: `load_module` made the box, and the caller gives it up with nothing using it.
        unsafe {
            let module = Box::from_raw(handle::<Module<D>>(module.0));
            let unload = |_: &_| self.driver.unload(module.handle, module.image.bytes());
            if self.with_device(unload).is_err() {
                // The driver may still hold the module, and with it a pointer to the image.
                std::mem::forget(module);
            }
        }
    }

    unsafe fn kernel(&self, module: RawModule, name: &str) -> Result<(RawKernel, KernelLimits)> {
        let name = symbol_name(name)?;
        // SAFETY: the module is loaded, and so is the kernel that is found in it.
        self.with_device(|calls| unsafe {
            let module = (*handle::<Module<D>>(module.0)).handle;
            let mut kernel = null_mut();
            call!(calls.get_function(&raw mut kernel, module, name.as_ptr()))?;
            let read = |which| self.driver.attribute(kernel, which).map(i32::cast_unsigned);
            let limits = KernelLimits {
                max_group_size: read(KernelAttribute::MaxGroupSize)?,
                static_local: read(KernelAttribute::StaticLocal)?,
                private_bytes: read(KernelAttribute::PrivateBytes)?.into(),
                registers: read(KernelAttribute::Registers)?,
            };
            let free_local = self.info.local_memory.saturating_sub(limits.static_local.into());
            self.driver.allow_dynamic_local(kernel, free_local.try_into().unwrap_or(i32::MAX))?;
            Ok((RawKernel(kernel.expose_provenance()), limits))
        })
    }

    unsafe fn variable(&self, module: RawModule, name: &str) -> Result<Address> {
        let name = symbol_name(name)?;
        // SAFETY: the module is loaded.
        self.with_device(|_| unsafe {
            self.driver.variable((*handle::<Module<D>>(module.0)).handle, &name)
        })
    }

    unsafe fn active_groups(
        &self,
        kernel: RawKernel,
        group_size: u32,
        dynamic_local: u32,
    ) -> Result<u32> {
        let (size, local) = (group_size.cast_signed(), dynamic_local as usize);
        let mut groups = 0;
        // SAFETY: the kernel is loaded.
        self.with_device(|calls| unsafe {
            call!(calls.active_groups(&raw mut groups, handle(kernel.0), size, local))
        })?;
        Ok(groups.cast_unsigned())
    }

    fn create_queue(&self) -> Result<RawQueue> {
        // SAFETY: the device is current.
        self.with_device(|calls| unsafe { Queue::new(calls) }).map(Queue::into_raw)
    }

    unsafe fn adopt_queue(&self, stream: usize, owner: Box<dyn Send + Sync>) -> Result<RawQueue> {
        self.with_device(|_| Ok(Queue::<D>::over(handle(stream), Some(owner)).into_raw()))
    }

    unsafe fn native_queue(&self, queue: RawQueue) -> Option<usize> {
        // SAFETY: the queue is live.
        let queue = unsafe { queue_of::<D>(queue) };
        queue.is_shared.store(true, Ordering::Relaxed);
        Some(queue.stream.expose_provenance())
    }

    unsafe fn destroy_queue(&self, queue: RawQueue) {
        // SAFETY: `create_queue` made the box, and the caller gives it up with its stream idle.
        unsafe {
            let queue = Box::from_raw(handle::<Queue<D>>(queue.0));
            if queue.owner.is_none() {
                self.release(|calls| call!(calls.destroy_stream(queue.stream)));
            }
        }
    }

    unsafe fn submit(&self, queue: RawQueue, command: &Command<'_>) -> Result<()> {
        // SAFETY: the driver can tell the device, and the rest is the caller's promise.
        let enqueue = |calls: &_| unsafe {
            self.enqueue(queue_of::<D>(queue).for_more_work(calls)?, command)
        };
        match command {
            Command::Launch { .. } => self.with_handle(enqueue),
            _ => self.with_device(enqueue),
        }
    }

    unsafe fn wait_queue(&self, queue: RawQueue, deadline: Option<Instant>) -> Result<bool> {
        // SAFETY: the queue stays live during the call, and gives up the event that it hands over.
        self.with_handle(|calls| unsafe {
            let destroy =
                |event: *mut D::Event| self.destroy_event(RawEvent(event.expose_provenance()));
            queue_of(queue).wait(calls, deadline, destroy)
        })
    }

    fn create_event(&self, kind: EventKind) -> Result<RawEvent> {
        let flags = match kind {
            EventKind::Plain => EVENT_DISABLE_TIMING,
            EventKind::Timed => EVENT_DEFAULT,
        };
        let mut event = null_mut();
        // SAFETY: the driver only writes the new handle.
        self.with_device(|calls| unsafe { call!(calls.create_event(&raw mut event, flags)) })?;
        Ok(RawEvent(event.expose_provenance()))
    }

    unsafe fn destroy_event(&self, event: RawEvent) {
        // SAFETY: the caller gives the event up. Drivers keep a pending one until it completes.
        self.release(|calls| unsafe { call!(calls.destroy_event(handle(event.0))) });
    }

    unsafe fn record_event(&self, queue: RawQueue, event: RawEvent) -> Result<()> {
        // SAFETY: both handles are live and belong to this device.
        self.with_handle(|calls| unsafe {
            call!(calls.record_event(handle(event.0), queue_of(queue).for_more_work(calls)?))
        })
    }

    unsafe fn wait_event(&self, event: RawEvent, deadline: Option<Instant>) -> Result<bool> {
        // SAFETY: the event stays live during the call.
        self.with_handle(|calls| unsafe {
            wait::poll(deadline, || is_done(&calls.query_event, handle(event.0)))
        })
    }

    unsafe fn enqueue_wait(&self, queue: RawQueue, event: RawEvent) -> Result<()> {
        // SAFETY: both handles are live, and drivers take an event of any of their devices.
        self.with_device(|calls| unsafe {
            let stream = queue_of(queue).for_more_work(calls)?;
            call!(calls.stream_wait_event(stream, handle(event.0), 0))
        })
    }

    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are live, timed and complete.
        self.with_device(|calls| unsafe {
            call!(calls.elapsed_time(&raw mut milliseconds, handle(start.0), handle(end.0)))
        })?;
        // The conversion refuses a negative time, which is to read as zero.
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    unsafe fn create_graph(&self, commands: &[Command<'_>]) -> Result<RawGraph> {
        let queue = self.create_queue()?;
        // SAFETY: the stream is new and private, and a capture puts no work on it.
        unsafe {
            let stream = queue_of::<D>(queue).stream;
            let executable = self.with_device(|_| self.capture(stream, commands));
            self.destroy_queue(queue);
            Ok(RawGraph(executable?.expose_provenance()))
        }
    }

    unsafe fn submit_graph(&self, queue: RawQueue, graph: RawGraph) -> Result<()> {
        // SAFETY: the caller vouches for every command of the graph.
        self.with_handle(|calls| unsafe {
            call!(calls.launch_graph(handle(graph.0), queue_of(queue).for_more_work(calls)?))
        })
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) {
        // SAFETY: the caller gives up a graph that has finished.
        self.release(|calls| unsafe { call!(calls.destroy_executable(handle(graph.0))) });
    }

    fn takes_texture(&self, pixels: &Pixels) -> bool {
        self.driver.takes_texture(pixels)
    }

    unsafe fn create_texture(&self, pixels: &Pixels, sampling: Sampling) -> Result<RawTexture> {
        // SAFETY: the device is current, and takes these pixels.
        self.with_device(|_| unsafe { self.driver.create_texture(pixels, sampling) })
    }

    unsafe fn refresh_texture(
        &self,
        queue: RawQueue,
        texture: RawTexture,
        pixels: &Pixels,
    ) -> Result<()> {
        // SAFETY: the device is current, and the caller vouches for the copy.
        self.with_device(|calls| unsafe {
            self.driver.refresh_texture(queue_of(queue).for_more_work(calls)?, texture, pixels)
        })
    }

    unsafe fn destroy_texture(&self, texture: RawTexture) {
        // SAFETY: the caller gives up a texture that nothing uses.
        self.release(|_| unsafe { self.driver.destroy_texture(texture) });
    }

    unsafe fn register_host(&self, address: Address, size: usize, writable: bool) -> Result<()> {
        // SAFETY: the device is current, and the caller keeps the range mapped.
        self.with_device(|_| unsafe { self.driver.register_host(address, size, writable) })
    }

    unsafe fn unregister_host(&self, address: Address) {
        // SAFETY: the range is registered and unused.
        self.release(|_| unsafe { self.driver.unregister_host(address) });
    }
}

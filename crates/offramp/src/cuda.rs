//! Sharing contexts, streams and memory with [cudarc](https://docs.rs/cudarc) 0.19, and through it
//! with cuBLAS, cuDNN and the rest. Nothing here copies.
//!
//! | | Borrow theirs | Lend ours |
//! |---|---|---|
//! | Context | [`Device::from_cudarc`] | [`Device::cudarc_context`] |
//! | Stream | [`Queue::from_cudarc`] | [`Queue::cudarc_stream`] |
//! | Memory | [`Buffer::from_cudarc`], [`Lender::cudarc`] | [`Queue::with_cudarc`] |
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let queue = offramp::Device::find("cuda")?.queue()?;
//! let stream = queue.cudarc_stream()?;
//! let (x, mut y) = (queue.upload(&[1.0f32, 2.0])?, queue.buffer::<f32>(2)?);
//! queue.with_cudarc(|cuda| -> Result<(), Box<dyn std::error::Error>> {
//!     // Any call that takes a `DevicePtr` will do, such as cuBLAS's `gemm`.
//!     Ok(stream.memcpy_dtod(&cuda.read(&x)?, &mut cuda.write(&mut y)?)?)
//! })?;
//! assert_eq!(queue.download(&y)?, [1.0, 2.0]);
//! # Ok(())
//! # }
//! ```

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, DriverError,
    SyncOnDrop,
};
use offramp_runtime::{Access, Memory, MemoryKind, Use};

use crate::{Buffer, Device, Error, Lender, Pod, Queue, Result, Slice, SliceMut};

/// The handle that stands for a different stream on each thread.
const PER_THREAD_STREAM: usize = 2;

/// Each stream that cudarc and a queue share, with what keeps a lent one in being. An entry goes
/// at the first call after its stream's last handle has.
fn shared_streams() -> MutexGuard<'static, Vec<(Weak<CudaStream>, Option<Keeper>)>> {
    static SHARED: Mutex<Vec<(Weak<CudaStream>, Option<Keeper>)>> = Mutex::new(Vec::new());
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    shared.retain(|(stream, _)| stream.strong_count() > 0);
    shared
}

/// The queue, and a second stream, without which cudarc would not order its own memory by events.
type Keeper = (Queue, Arc<CudaStream>);

fn driver_error(error: DriverError) -> Error {
    Error::Driver(format!("cudarc failed: {error}"))
}

impl Device {
    /// The device that `context` is on.
    ///
    /// # Errors
    /// If it is not the device's primary context, which [`CudaContext::new`] gives, or
    /// `OFFRAMP_DEVICE` hides the device.
    pub fn from_cudarc(context: &CudaContext) -> Result<Self> {
        if !context.is_primary() {
            return Err(Error::Unsupported(
                "offramp works in a device's primary context, and this is another\n\
                 help: make the context with `CudaContext::new`"
                    .into(),
            ));
        }
        Self::find(&format!("cuda:{}", context.ordinal()))
    }

    /// The context that this device works in. As cudarc always does, this makes it current on the
    /// calling thread.
    ///
    /// # Errors
    /// If this is not an NVIDIA GPU.
    pub fn cudarc_context(self) -> Result<Arc<CudaContext>> {
        let ordinal = self.id().strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok());
        let refusal = || Error::Unsupported(format!("{self} is not a CUDA device"));
        CudaContext::new(ordinal.ok_or_else(refusal)?).map_err(driver_error)
    }
}

impl Queue {
    /// A queue whose commands go to `stream`.
    ///
    /// # Errors
    /// As [`Device::from_cudarc`], and for the per-thread stream, since any thread may feed a queue.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        let device = Device::from_cudarc(stream.context())?;
        let handle = stream.cu_stream().expose_provenance();
        if handle == PER_THREAD_STREAM {
            return Err(Error::Unsupported("a queue cannot use CUDA's per-thread stream".into()));
        }
        // SAFETY: the stream is of the device's primary context, and the clone keeps it alive.
        let queue = unsafe { device.0.adopt_stream(handle, Box::new(Arc::clone(stream))) }?;
        shared_streams().push((Arc::downgrade(stream), None));
        Ok(Self(queue))
    }

    /// The stream that this queue's commands go to, for cudarc to add work to. It stays valid for
    /// as long as it is held.
    ///
    /// Commands behind a callback or a large pageable copy reach the stream later than their calls.
    /// [`Queue::with_cudarc`] waits until they have.
    ///
    /// # Errors
    /// If this is not a live queue of an NVIDIA GPU.
    pub fn cudarc_stream(&self) -> Result<Arc<CudaStream>> {
        let (device, handle) = (self.device(), self.0.native_stream()?.unwrap_or_default());
        let mut shared = shared_streams();
        let is_ours = |stream: &Arc<CudaStream>| {
            stream.cu_stream().addr() == handle
                && Device::from_cudarc(stream.context()) == Ok(device)
        };
        if let Some(known) = shared.iter().filter_map(|(stream, _)| stream.upgrade()).find(is_ours)
        {
            return Ok(known);
        }
        let context = device.cudarc_context()?;
        let second = context.new_stream().map_err(driver_error)?;
        // SAFETY: the stream is of this context, and the list keeps its queue while the wrapper
        // lives. Our memory reaches cudarc only through `with_cudarc`, which orders it.
        let stream =
            unsafe { context.wrap_borrowed_stream(std::ptr::with_exposed_provenance_mut(handle)) };
        shared.push((Arc::downgrade(&stream), Some((self.clone(), second))));
        Ok(stream)
    }

    /// Lends buffers to cudarc for the length of `body`. What it does with them on this queue's
    /// [stream](Queue::cudarc_stream) is ordered like one of the queue's commands, and nothing
    /// waits. Work on any other stream is waited for.
    ///
    /// Hold that stream between calls. Otherwise each wraps it anew, and cudarc waits for the device.
    ///
    /// # Errors
    /// That of `body`, or as [`Queue::cudarc_stream`].
    pub fn with_cudarc<R, E: From<Error>>(
        &self,
        body: impl FnOnce(&Sharer<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let stream = self.cudarc_stream()?;
        self.0.declare_uses(&[])?;
        body(&Sharer { queue: self, stream, lent: RefCell::default() })
    }
}

/// Lends buffers to cudarc until the closure of [`Queue::with_cudarc`] ends.
#[derive(Debug)]
pub struct Sharer<'queue> {
    queue: &'queue Queue,
    stream: Arc<CudaStream>,
    lent: RefCell<Vec<(Memory, Access)>>,
}

impl Sharer<'_> {
    /// The queue's stream.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// `slice` as a [`DevicePtr`].
    ///
    /// # Errors
    /// If the queue's device cannot address it.
    pub fn read<'a, T: Pod>(&'a self, slice: impl Into<Slice<'a, T>>) -> Result<Shared<'a, T>> {
        self.share(slice.into(), Access::Read)
    }

    /// `slice` as a [`DevicePtrMut`].
    ///
    /// # Errors
    /// As [`Sharer::read`], and if the host is viewing it.
    pub fn write<'a, T: Pod>(
        &'a self,
        slice: impl Into<SliceMut<'a, T>>,
    ) -> Result<SharedMut<'a, T>> {
        self.share(slice.into().0, Access::Write).map(SharedMut)
    }

    fn share<'a, T: Pod>(&'a self, slice: Slice<'a, T>, access: Access) -> Result<Shared<'a, T>> {
        let memory = slice.memory;
        if memory.kind() != MemoryKind::Device {
            // The host could view it between our declarations, while cudarc's work runs.
            return Err(Error::Unsupported("only a GPU's own memory can be lent to cudarc".into()));
        }
        self.queue.0.declare_uses(&[Use { memory, access }])?;
        self.lent.borrow_mut().push((memory.clone(), access));
        let address = memory.address() + slice.byte_offset() as u64;
        Ok(Shared { address, len: slice.len(), stream: &self.stream, element: PhantomData })
    }
}

impl Drop for Sharer<'_> {
    fn drop(&mut self) {
        let lent = self.lent.get_mut().iter();
        let uses: Vec<Use<'_>> =
            lent.map(|(memory, access)| Use { memory, access: *access }).collect();
        if self.queue.0.declare_uses(&uses).is_err() {
            // Nothing else stops the memory from being reused under cudarc's work.
            self.stream.context().record_err(self.stream.synchronize());
        }
    }
}

/// Elements of a [`Buffer`] that cudarc may read.
#[derive(Debug)]
pub struct Shared<'a, T> {
    address: CUdeviceptr,
    len: usize,
    stream: &'a Arc<CudaStream>,
    element: PhantomData<&'a [T]>,
}

/// Elements of a [`Buffer`] that cudarc may read and write.
#[derive(Debug)]
pub struct SharedMut<'a, T>(Shared<'a, T>);

impl<T> DeviceSlice<T> for Shared<'_, T> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.stream
    }
}

impl<T> DevicePtr<T> for Shared<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        if stream.cu_stream() == self.stream.cu_stream() {
            return (self.address, SyncOnDrop::Sync(None));
        }
        stream.context().record_err(self.stream.synchronize());
        (self.address, SyncOnDrop::sync_stream(stream))
    }
}

impl<T> DeviceSlice<T> for SharedMut<'_, T> {
    fn len(&self) -> usize {
        self.0.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.0.stream
    }
}

impl<T> DevicePtr<T> for SharedMut<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.0.device_ptr(stream)
    }
}

impl<T> DevicePtrMut<T> for SharedMut<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.0.device_ptr(stream)
    }
}

/// Waits for the work that writes `slice`, and gives its address.
fn settle<T>(slice: &CudaSlice<T>) -> Result<u64> {
    let (address, _) = slice.device_ptr(slice.stream());
    slice.stream().synchronize().map(|()| address).map_err(driver_error)
}

/// Waits for all the work that uses `slice`, and gives its address.
fn settle_mut<T>(slice: &mut CudaSlice<T>) -> Result<u64> {
    let stream = Arc::clone(slice.stream());
    let (address, _) = slice.device_ptr_mut(&stream);
    stream.synchronize().map(|()| address).map_err(driver_error)
}

impl<T: Pod + Send + Sync> Buffer<T> {
    /// Waits for cudarc's work on `slice`, and takes it over. It is freed after its last use.
    ///
    /// # Errors
    /// As [`Device::from_cudarc`].
    pub fn from_cudarc(mut slice: CudaSlice<T>) -> Result<Self> {
        let device = Device::from_cudarc(slice.context())?;
        let (address, size) = (settle_mut(&mut slice)?, slice.num_bytes());
        // SAFETY: the memory is the device's, idle, and owned by the slice, which nobody else has.
        let memory =
            unsafe { device.0.adopt(MemoryKind::Device, address, size, true, Arc::new(slice)) };
        Self::over("the slice", memory)
    }
}

impl<'data> Lender<'data> {
    /// Waits for cudarc's work that writes `slice`, and lends it for commands to read.
    ///
    /// # Errors
    /// As [`Device::from_cudarc`].
    pub fn cudarc<T: Pod>(&self, slice: &'data CudaSlice<T>) -> Result<Slice<'_, T>> {
        let (device, address) = (Device::from_cudarc(slice.context())?, settle(slice)?);
        // SAFETY: the slice is borrowed, and so unwritten, until after the lender drops its loans.
        let loan = unsafe { device.0.borrow_device(address, slice.num_bytes(), false) }?;
        Ok(Slice::whole(self.keep(loan)))
    }

    /// Waits for cudarc's work on `slice`, and lends it for commands to read and write.
    ///
    /// # Errors
    /// As [`Device::from_cudarc`].
    pub fn cudarc_mut<T: Pod>(&self, slice: &'data mut CudaSlice<T>) -> Result<SliceMut<'_, T>> {
        let (device, address) = (Device::from_cudarc(slice.context())?, settle_mut(slice)?);
        // SAFETY: the slice is idle, and borrowed exclusively until after the lender drops its loans.
        let loan = unsafe { device.0.borrow_device(address, slice.num_bytes(), true) }?;
        Ok(SliceMut(Slice::whole(self.keep(loan))))
    }
}

//! Finding devices.

use std::fmt;

use offramp_runtime::{MemoryKind, PlatformStatus};

use crate::{Buffer, DeviceInfo, Pod, Queue, Result, runtime};

/// Every platform of this build, present or not, the most preferred first.
///
/// ```
/// for platform in offramp::platforms() {
///     match platform.devices() {
///         Ok(devices) => println!("{}: {devices:?}", platform.name()),
///         Err(reason) => println!("{} is absent: {reason}", platform.name()),
///     }
/// }
/// ```
pub fn platforms() -> impl Iterator<Item = Platform> {
    runtime().platforms().iter().map(Platform)
}

/// A family of devices behind one driver.
#[derive(Clone, Copy)]
pub struct Platform(&'static PlatformStatus);

impl Platform {
    /// `cuda`, `hip` or `host`.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// Its devices. The first call opens the driver.
    ///
    /// # Errors
    /// The reason why the platform is absent.
    pub fn devices(self) -> Result<Vec<Device>> {
        Ok(self.0.devices()?.iter().copied().map(Device).collect())
    }
}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "platform {}", self.name())
    }
}

/// A processor that runs kernels: a GPU, or the host's CPU with all its cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device(pub(crate) offramp_runtime::Device);

impl Device {
    /// Every device, GPUs first.
    pub fn all() -> Vec<Self> {
        runtime().devices().map(Self).collect()
    }

    /// The first GPU, or the host if there is none.
    pub fn best() -> Result<Self> {
        runtime().best_device().map(Self)
    }

    /// The host. Touches no GPU driver.
    pub fn host() -> Result<Self> {
        Self::find("host")
    }

    /// The device with this [`id`](Device::id), such as `cuda:1`, or a platform's first, such as
    /// `cuda`. Opens only that platform's driver.
    pub fn find(id: &str) -> Result<Self> {
        runtime().device(id).map(Self)
    }

    /// Its platform and its index there, such as `cuda:0`.
    pub fn id(self) -> String {
        self.0.id()
    }

    /// Describes the device.
    pub fn info(self) -> &'static DeviceInfo {
        self.0.info()
    }

    /// Creates an in-order queue.
    pub fn queue(self) -> Result<Queue> {
        self.0.queue().map(Queue)
    }

    /// Allocates `len` zeroed elements in the device's own memory.
    pub fn buffer<T: Pod>(self, len: usize) -> Result<Buffer<T>> {
        Buffer::new(len, |bytes| self.0.allocate(MemoryKind::Device, bytes))
    }

    /// Allocates `len` zeroed elements in page-locked host memory. The host can
    /// [view](Buffer::view) it, kernels can reach it, and copies with it run at the bus's full speed.
    pub fn pinned_buffer<T: Pod>(self, len: usize) -> Result<Buffer<T>> {
        Buffer::new(len, |bytes| self.0.allocate(MemoryKind::Pinned, bytes))
    }

    /// Allocates `len` zeroed elements that the driver moves to whichever side uses them.
    pub fn managed_buffer<T: Pod>(self, len: usize) -> Result<Buffer<T>> {
        Buffer::new(len, |bytes| self.0.allocate(MemoryKind::Managed, bytes))
    }

    /// The bytes of dropped buffers that are kept for reuse.
    pub fn cached_bytes(self) -> usize {
        self.0.cached_bytes()
    }

    /// Gives the [cached bytes](Device::cached_bytes) back to the driver, for other libraries and
    /// processes to use, and returns their number. An allocation that runs out does this itself.
    pub fn trim(self) -> usize {
        self.0.trim()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

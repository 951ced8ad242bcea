//! Finding devices.

use std::fmt;

use offramp_runtime::{MemoryKind, PlatformStatus, trace};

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

    /// Its devices. The first call opens the driver, unless `OFFRAMP_DEVICE` leaves the platform out.
    ///
    /// # Errors
    /// The reason why the platform is absent, or none of its devices is selected.
    pub fn devices(self) -> Result<Vec<Device>> {
        Ok(self.0.devices()?.iter().copied().map(Device).collect())
    }

    /// Makes `platforms` the process's only ones, for tests with a backend of their own. Returns
    /// `false`, and does nothing, once a device has been asked for. Not part of the stable API.
    ///
    /// # Safety
    /// Their backends keep the contract of `offramp_core::Backend`, which the runtime trusts.
    #[doc(hidden)]
    pub unsafe fn install(platforms: &[offramp_runtime::Platform]) -> bool {
        crate::registry::install(platforms)
    }
}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "platform {}", self.name())
    }
}

/// A processor that runs kernels: a GPU, or the host's CPU with all its cores.
///
/// Whoever runs the program can set `OFFRAMP_DEVICE` to a [selector](Device::select). The program
/// then sees only those devices, in that order. `CUDA_VISIBLE_DEVICES` and `HIP_VISIBLE_DEVICES`
/// apply before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device(pub(crate) offramp_runtime::Device);

impl Device {
    /// Every device, the most preferred first: by default, GPUs and then the host.
    pub fn all() -> Vec<Self> {
        let _call = trace::call("Device::all");
        runtime().devices().map(Self).collect()
    }

    /// The most preferred device: by default, the first GPU, or the host if there is none.
    ///
    /// # Errors
    /// If `OFFRAMP_DEVICE` is not a selector, or no device is left; the message says why.
    pub fn best() -> Result<Self> {
        let _call = trace::call("Device::best");
        runtime().best_device().map(Self)
    }

    /// The host. Touches no GPU driver.
    pub fn host() -> Result<Self> {
        Self::find("host")
    }

    /// The first device that a [selector](Device::select) matches, such as `cuda:1`, `gpu` or
    /// `name=H100,cpu`. Opens no more drivers than it takes to find it.
    pub fn find(selector: &str) -> Result<Self> {
        let _call = trace::call("Device::find");
        runtime().device(selector).map(Self)
    }

    /// The devices that `selector` matches, in its order. It is a list of these, with commas, in
    /// which letter case and spaces do not matter:
    ///
    /// | Term | Devices |
    /// |---|---|
    /// | `all`, `gpu`, `cpu` | those of that type |
    /// | `cuda`, `hip`, `host` | those of that platform |
    /// | `cuda:1` | the one with that [`id`](Device::id) |
    /// | `gpu:1` | the second GPU, of whichever vendor |
    /// | `gpu:rank`, `cuda:rank` | the one for this process's [local rank](Device::for_local_rank) |
    /// | `name=H100` | those whose name contains the text |
    ///
    /// ```
    /// use offramp::{Device, DeviceType};
    ///
    /// let devices = Device::select("cpu, gpu")?;
    /// assert_eq!(devices[0].info().device_type, DeviceType::Host);
    /// # Ok::<(), offramp::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is not a selector, or no term matches a device; the message says what there is.
    pub fn select(selector: &str) -> Result<Vec<Self>> {
        let _call = trace::call("Device::select");
        Ok(runtime().select(selector)?.into_iter().map(Self).collect())
    }

    /// This process's device in an MPI or Slurm job: the ranks on one machine take its GPUs in
    /// turn, or share the host if it has none. Outside a job, it is [the best](Device::best).
    ///
    /// The rank comes from the variable that Open MPI, MVAPICH, MPICH, Intel MPI or Slurm sets, so
    /// this needs no MPI library and may be called before `MPI_Init`.
    ///
    /// ```
    /// let device = offramp::Device::for_local_rank()?;
    /// assert!(offramp::Device::all().contains(&device));
    /// # Ok::<(), offramp::Error>(())
    /// ```
    pub fn for_local_rank() -> Result<Self> {
        let _call = trace::call("Device::for_local_rank");
        runtime().device_for_local_rank().map(Self)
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
        let _call = trace::call("Device::queue");
        self.0.queue().map(Queue)
    }

    /// Allocates `len` zeroed elements in the device's own memory.
    pub fn buffer<T: Pod>(self, len: usize) -> Result<Buffer<T>> {
        let _call = trace::call("Device::buffer");
        Buffer::new(len, |bytes| self.0.allocate(MemoryKind::Device, bytes))
    }

    /// Allocates `len` zeroed elements in page-locked host memory. The host can
    /// [view](Buffer::view) it, kernels can reach it, and copies with it run at the bus's full speed.
    pub fn pinned_buffer<T: Pod>(self, len: usize) -> Result<Buffer<T>> {
        let _call = trace::call("Device::pinned_buffer");
        Buffer::new(len, |bytes| self.0.allocate(MemoryKind::Pinned, bytes))
    }

    /// Allocates `len` zeroed elements that the driver moves to whichever side uses them.
    pub fn managed_buffer<T: Pod>(self, len: usize) -> Result<Buffer<T>> {
        let _call = trace::call("Device::managed_buffer");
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

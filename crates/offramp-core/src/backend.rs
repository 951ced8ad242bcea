//! The contract between the runtime and one vendor's driver.

use std::time::{Duration, Instant};

use crate::{
    Address, Capabilities, Command, DeviceInfo, Error, Pixels, RawTexture, Result, Sampling,
};

/// A family of devices behind one driver.
#[derive(Clone, Copy, Debug)]
pub struct Platform {
    /// A short lower-case name, which device names such as `cuda:0` start with.
    pub name: &'static str,
    /// Opens the driver and describes its devices, without creating a context or a thread.
    /// Called at most once. The error says why the platform is absent; the list is never empty.
    pub discover: fn() -> Result<Vec<Box<dyn Backend>>>,
}

macro_rules! raw_handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub usize);
    )*};
}

raw_handles! {
    /// A backend's name for an in-order queue.
    RawQueue;
    /// A backend's name for a marker in a queue.
    RawEvent;
    /// A backend's name for loaded native code.
    RawModule;
    /// A backend's name for a kernel, valid while its module is loaded.
    RawKernel;
    /// A backend's name for a sequence of commands that is submitted as one.
    RawGraph;
}

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// On the device: for kernels and copies only.
    Device,
    /// Page-locked host memory, which every device of the platform reaches at the same address.
    Pinned,
    /// One address that is valid on both sides; the driver moves the pages.
    Managed,
}

/// Whether an event records the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// Only orders work, which is cheaper.
    Plain,
    /// Can be passed to [`Backend::elapsed`].
    Timed,
}

/// What a loaded kernel needs, and so what its launches may ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelLimits {
    /// The most work-items in a group.
    pub max_group_size: u32,
    /// Local memory that the kernel declares, in bytes for each group.
    pub static_local: u32,
    /// Private memory outside registers, in bytes for each work-item.
    pub private_bytes: u64,
    /// Registers for each work-item, or zero where the device has no such limit.
    pub registers: u32,
}

/// One device's primitives, unchecked and as thin as its driver allows.
///
/// Any method may be called from any thread, and from many at once. Only `submit`, `submit_graph`,
/// `record_event` and `enqueue_wait` on one queue are never concurrent with each other.
///
/// Every raw handle passed in is live and was made by this backend, unless a method says otherwise.
/// Errors are only those that no caller could foresee: exhausted resources, code that the driver
/// refuses, a lost device. Methods that release things cannot fail, also while the process exits.
pub trait Backend: Send + Sync {
    /// Describes the device.
    fn info(&self) -> &DeviceInfo;

    /// The optional parts of this contract that the backend meets.
    fn capabilities(&self) -> Capabilities;

    /// Allocates `size` bytes (never zero) with unspecified contents, aligned to 256 bytes.
    /// The runtime caches blocks, so this need not be quick.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] when giving memory back might help.
    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Address>;

    /// Gives an allocation back.
    ///
    /// # Safety
    /// The arguments are those of one live allocation, which nothing uses any more.
    unsafe fn free(&self, kind: MemoryKind, address: Address, size: usize);

    /// Loads native code and runs its global constructors. Copies what it keeps of `code`.
    ///
    /// # Safety
    /// `code` is one whole, uncompressed image for this device's target whose bounds were checked,
    /// and it is sound to run.
    unsafe fn load_module(&self, code: &[u8]) -> Result<RawModule>;

    /// Runs the module's global destructors, waits for them and unloads it.
    ///
    /// # Safety
    /// No unfinished command and no graph uses the module.
    unsafe fn unload_module(&self, module: RawModule);

    /// Finds a kernel that the image declares. Launches may then ask for all the local memory that
    /// the kernel leaves free.
    ///
    /// # Safety
    /// `module` is loaded.
    unsafe fn kernel(&self, module: RawModule, name: &str) -> Result<(RawKernel, KernelLimits)>;

    /// Finds the address of a global variable that the image declares.
    ///
    /// # Safety
    /// `module` is loaded.
    unsafe fn variable(&self, module: RawModule, name: &str) -> Result<Address>;

    /// How many groups of this shape one compute unit runs at once.
    ///
    /// # Safety
    /// `kernel` is loaded, and the shape is within its limits.
    unsafe fn active_groups(
        &self,
        kernel: RawKernel,
        group_size: u32,
        dynamic_local: u32,
    ) -> Result<u32>;

    /// Creates an in-order queue that is ordered against no other.
    fn create_queue(&self) -> Result<RawQueue>;

    /// Destroys a queue. Events recorded on it stay usable.
    ///
    /// # Safety
    /// Its work has finished (or the device is lost), and no thread waits on it.
    unsafe fn destroy_queue(&self, queue: RawQueue);

    /// Enqueues `command` behind the work on `queue`, and copies what it borrows before returning.
    /// The work makes progress whether or not anybody waits.
    ///
    /// # Safety
    /// - `command` keeps the rules stated on its variant.
    /// - Its kernel, and all memory that it reaches, stay valid until it completes.
    /// - Nothing unordered against it writes what it reads, or touches what it writes.
    unsafe fn submit(&self, queue: RawQueue, command: &Command<'_>) -> Result<()>;

    /// Waits for the work that is on `queue` now; `false` if `deadline` came first. A deadline in
    /// the past makes this a poll. A long wait sleeps.
    ///
    /// # Safety
    /// `queue` stays live during the call.
    unsafe fn wait_queue(&self, queue: RawQueue, deadline: Option<Instant>) -> Result<bool>;

    /// Creates an event, which may be recorded many times.
    fn create_event(&self, kind: EventKind) -> Result<RawEvent>;

    /// Destroys an event. It may be pending, and queues may be waiting for it.
    ///
    /// # Safety
    /// No other call is using `event`.
    unsafe fn destroy_event(&self, event: RawEvent);

    /// Makes `event` stand for the work that is on `queue` now. Its earlier recording may be
    /// pending: waits that were enqueued for that one are not affected.
    ///
    /// # Safety
    /// No other call is using `event`.
    unsafe fn record_event(&self, queue: RawQueue, event: RawEvent) -> Result<()>;

    /// Waits for `event` as [`Backend::wait_queue`] does for a queue.
    ///
    /// # Safety
    /// `event` has been recorded, and stays live during the call.
    unsafe fn wait_event(&self, event: RawEvent, deadline: Option<Instant>) -> Result<bool>;

    /// Holds later work on `queue` back until `event` completes, without blocking the caller.
    ///
    /// # Safety
    /// `event` has been recorded, by any backend of this platform.
    unsafe fn enqueue_wait(&self, queue: RawQueue, event: RawEvent) -> Result<()>;

    /// The device's time from `start` to `end`, or zero if `end` came first.
    ///
    /// # Safety
    /// Both are [`EventKind::Timed`] and complete.
    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration>;

    /// Turns `commands` (never empty) into a graph that runs them in order. Runs none of them.
    /// A backend with [`Capabilities::GRAPHS`] overrides the three graph methods.
    ///
    /// # Safety
    /// Each command keeps the rules stated on its variant.
    unsafe fn create_graph(&self, _commands: &[Command<'_>]) -> Result<RawGraph> {
        Err(no_graphs(self.info()))
    }

    /// Enqueues a graph behind the work on `queue`.
    ///
    /// # Safety
    /// As [`Backend::submit`] for each of its commands. No other call is using `graph`.
    unsafe fn submit_graph(&self, _queue: RawQueue, _graph: RawGraph) -> Result<()> {
        Err(no_graphs(self.info()))
    }

    /// Destroys a graph.
    ///
    /// # Safety
    /// Every submission of it has finished.
    unsafe fn destroy_graph(&self, _graph: RawGraph) {}

    /// Whether texture units can sample these pixels, which are in the device's own memory. A
    /// backend that ever says so overrides the three methods after this.
    fn takes_texture(&self, _pixels: &Pixels) -> bool {
        false
    }

    /// Creates a texture. It touches no pixels.
    ///
    /// # Safety
    /// The backend takes `pixels`.
    unsafe fn create_texture(&self, _pixels: &Pixels, _sampling: Sampling) -> Result<RawTexture> {
        Err(no_textures(self.info()))
    }

    /// Enqueues a copy of `pixels` into the volume texture that was made from them.
    ///
    /// # Safety
    /// As [`Backend::submit`] for a command that reads the pixels and writes the texture.
    unsafe fn refresh_texture(
        &self,
        _queue: RawQueue,
        _texture: RawTexture,
        _pixels: &Pixels,
    ) -> Result<()> {
        Err(no_textures(self.info()))
    }

    /// Destroys a texture.
    ///
    /// # Safety
    /// No unfinished command uses it.
    unsafe fn destroy_texture(&self, _texture: RawTexture) {}

    /// Makes `size` bytes (never zero) of the process's memory [`MemoryKind::Pinned`]. Never called
    /// under [`Capabilities::HOST_MEMORY`].
    ///
    /// # Safety
    /// The range stays mapped until it is unregistered.
    unsafe fn register_host(&self, _address: Address, _size: usize, _writable: bool) -> Result<()> {
        Err(Error::Unsupported(format!(
            "{} cannot borrow the program's memory\nhelp: upload it, or use a pinned buffer",
            self.info().name
        )))
    }

    /// Undoes [`Backend::register_host`].
    ///
    /// # Safety
    /// A range is registered at `address`, and nothing uses it any more.
    unsafe fn unregister_host(&self, _address: Address) {}

    /// Makes a queue of another library's stream. Destroying that queue only drops `owner`.
    ///
    /// # Safety
    /// `stream` is a stream of this device, which lives as long as `owner`.
    unsafe fn adopt_queue(&self, _stream: usize, _owner: Box<dyn Send + Sync>) -> Result<RawQueue> {
        Err(Error::Unsupported(format!("{} has no streams to share", self.info().name)))
    }

    /// The driver's stream under `queue`, if there is one.
    ///
    /// # Safety
    /// `queue` stays live during the call.
    unsafe fn native_queue(&self, _queue: RawQueue) -> Option<usize> {
        None
    }
}

fn no_textures(info: &DeviceInfo) -> Error {
    Error::Unsupported(format!("{} has no texture units", info.name))
}

fn no_graphs(info: &DeviceInfo) -> Error {
    Error::Unsupported(format!("{} has no command graphs", info.name))
}

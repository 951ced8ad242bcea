//! A device: a backend, and what the runtime keeps for it.

use std::fmt;
use std::sync::OnceLock;

use offramp_core::{Backend, Capabilities, DeviceInfo, Error, Result, fork};

use crate::event::SpareEvents;
use crate::fork::Orphan;
use crate::memory::{self, Pools};
use crate::program::check_setting;
use crate::transfer::SpareLanes;
use crate::{Check, Generator, Queue, Toolchain};

struct Shared {
    backend: &'static dyn Backend,
    /// The [`fork::generation`] in which the backend was opened.
    process: u32,
    orphan: Orphan,
    info: &'static DeviceInfo,
    capabilities: Capabilities,
    index: u32,
    toolchain: Toolchain,
    generator: OnceLock<Result<Generator>>,
    pools: Pools,
    events: SpareEvents,
    lanes: SpareLanes,
}

/// A processor that runs kernels. Devices last as long as the process.
#[derive(Clone, Copy)]
pub struct Device(&'static Shared);

impl Device {
    pub(crate) fn new(backend: Box<dyn Backend>, index: u32, toolchain: Toolchain) -> Self {
        let _whole = fork::postpone();
        // Memory that is freed before the first kernel is made must be known as freed too.
        if check_setting().is_ok_and(|check| check != Check::Off) {
            memory::start_checking();
        }
        let backend: &'static dyn Backend = Box::leak(backend);
        Self(Box::leak(Box::new(Shared {
            process: fork::generation(),
            orphan: Orphan { info: backend.info(), capabilities: backend.capabilities() },
            info: backend.info(),
            capabilities: backend.capabilities(),
            pools: Pools::new(backend.info(), backend.capabilities()),
            backend,
            index,
            toolchain,
            generator: OnceLock::new(),
            events: SpareEvents::default(),
            lanes: SpareLanes::default(),
        })))
    }

    /// Describes the device.
    pub fn info(self) -> &'static DeviceInfo {
        self.0.info
    }

    /// The optional things that its backend can do.
    pub fn capabilities(self) -> Capabilities {
        self.0.capabilities
    }

    /// The name that finds it again, such as `cuda:0`.
    pub fn id(self) -> String {
        format!("{}:{}", self.info().platform, self.0.index)
    }

    /// Creates an in-order queue.
    pub fn queue(self) -> Result<Queue> {
        Queue::new(self)
    }

    /// What compiles portable programs for it.
    ///
    /// # Errors
    /// Why nothing can.
    pub fn generator(self) -> Result<&'static Generator> {
        let choose = || (self.0.toolchain.generator)(self.info());
        fork::get_or_init(&self.0.generator, choose)?.as_ref().map_err(Error::clone)
    }

    pub(crate) fn compile_bitcode(self, bitcode: &[u8]) -> Result<Vec<u8>> {
        fork::check()?;
        let _whole = fork::postpone();
        (self.0.toolchain.bitcode)(self.info(), bitcode)
    }

    /// Whether all of its memory is ordinary process memory.
    pub fn has_host_memory(self) -> bool {
        self.0.capabilities.contains(Capabilities::HOST_MEMORY)
    }

    pub(crate) fn shares_platform(self, other: Self) -> bool {
        self == other || self.info().platform == other.info().platform
    }

    /// Refuses an `object` of this device on a queue of another.
    #[inline]
    pub(crate) fn expect_user(self, object: &'static str, user: Self) -> Result<()> {
        if self == user { Ok(()) } else { Err(self.wrong_user(object, user)) }
    }

    #[cold]
    pub(crate) fn wrong_user(self, object: &'static str, user: Self) -> Error {
        Error::WrongDevice { object, owner: self.to_string(), user: user.to_string() }
    }

    #[inline]
    pub(crate) fn backend(self) -> &'static dyn Backend {
        if self.is_orphaned() { &self.0.orphan } else { self.0.backend }
    }

    /// Refuses a device that a `fork` has left behind, whose mappings may be gone too.
    #[inline]
    pub fn expect_present(self) -> Result<()> {
        if self.is_orphaned() { self.0.orphan.refuse() } else { Ok(()) }
    }

    #[inline]
    fn is_orphaned(self) -> bool {
        self.0.process != fork::generation() && self.0.orphan.is_needed()
    }

    pub(crate) fn pools(self) -> &'static Pools {
        &self.0.pools
    }

    pub(crate) fn spare_events(self) -> &'static SpareEvents {
        &self.0.events
    }

    pub(crate) fn spare_lanes(self) -> &'static SpareLanes {
        &self.0.lanes
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.id(), self.info().name)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

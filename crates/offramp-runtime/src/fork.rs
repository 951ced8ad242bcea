//! What stands in for a backend in a forked child that cannot use it.
//!
//! A GPU's driver works only in the process that opened it: in a child its calls fail, hang or
//! touch mappings that are gone. So the child gets this instead, which refuses all that can fail
//! and leaves the parent's objects alone.

use std::time::{Duration, Instant};

use offramp_core::{
    Address, Backend, Capabilities, Command, DeviceInfo, Error, EventKind, KernelLimits,
    MemoryKind, RawEvent, RawGraph, RawKernel, RawModule, RawQueue, Result, fork,
};

pub(crate) struct Orphan {
    pub(crate) info: &'static DeviceInfo,
    pub(crate) capabilities: Capabilities,
}

impl Orphan {
    /// In a child, whether the real backend cannot be used. The host's starts new threads there.
    #[cold]
    pub(crate) fn is_needed(&self) -> bool {
        !self.capabilities.contains(Capabilities::HOST_MEMORY) || fork::check().is_err()
    }

    #[cold]
    pub(crate) fn refuse<T>(&self) -> Result<T> {
        fork::check()?;
        let DeviceInfo { name, platform, .. } = self.info;
        Err(Error::Unavailable(format!(
            "{name} cannot be used in this process, which was forked after the {platform} driver \
             was opened\nhelp: fork before looking for devices, or start a new program instead"
        )))
    }
}

impl Backend for Orphan {
    fn info(&self) -> &DeviceInfo {
        self.info
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    fn allocate(&self, _: MemoryKind, _: usize) -> Result<Address> {
        self.refuse()
    }

    unsafe fn free(&self, _: MemoryKind, _: Address, _: usize) {}

    unsafe fn load_module(&self, _: &[u8]) -> Result<RawModule> {
        self.refuse()
    }

    unsafe fn unload_module(&self, _: RawModule) {}

    unsafe fn kernel(&self, _: RawModule, _: &str) -> Result<(RawKernel, KernelLimits)> {
        self.refuse()
    }

    unsafe fn variable(&self, _: RawModule, _: &str) -> Result<Address> {
        self.refuse()
    }

    unsafe fn active_groups(&self, _: RawKernel, _: u32, _: u32) -> Result<u32> {
        self.refuse()
    }

    fn create_queue(&self) -> Result<RawQueue> {
        self.refuse()
    }

    unsafe fn destroy_queue(&self, _: RawQueue) {}

    unsafe fn submit(&self, _: RawQueue, _: &Command<'_>) -> Result<()> {
        self.refuse()
    }

    unsafe fn wait_queue(&self, _: RawQueue, _: Option<Instant>) -> Result<bool> {
        self.refuse()
    }

    fn create_event(&self, _: EventKind) -> Result<RawEvent> {
        self.refuse()
    }

    unsafe fn destroy_event(&self, _: RawEvent) {}

    unsafe fn record_event(&self, _: RawQueue, _: RawEvent) -> Result<()> {
        self.refuse()
    }

    unsafe fn wait_event(&self, _: RawEvent, _: Option<Instant>) -> Result<bool> {
        self.refuse()
    }

    unsafe fn enqueue_wait(&self, _: RawQueue, _: RawEvent) -> Result<()> {
        self.refuse()
    }

    unsafe fn elapsed(&self, _: RawEvent, _: RawEvent) -> Result<Duration> {
        self.refuse()
    }

    unsafe fn create_graph(&self, _: &[Command<'_>]) -> Result<RawGraph> {
        self.refuse()
    }
}

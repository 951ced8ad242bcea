//! The host device: each raw handle is the address of a boxed object.

use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use offramp_core::{
    Address, Backend, Capabilities, Command, DeviceInfo, EventKind, KernelLimits, MemoryKind,
    RawEvent, RawKernel, RawModule, RawQueue, Result,
};

use crate::loader::{Module, Naming};
use crate::sched::{self, Event, PoolCell, Queue};
use crate::work::{self, Work};
use crate::{info, memory};

pub(crate) struct Host {
    info: DeviceInfo,
    pool: PoolCell,
    naming: Naming,
}

impl Host {
    pub(crate) fn new(threads: u32, naming: Naming) -> Self {
        Self { info: info::describe(threads), pool: PoolCell::default(), naming }
    }
}

fn into_handle<T>(object: T) -> usize {
    Box::into_raw(Box::new(object)).expose_provenance()
}

/// # Safety
/// `handle` came from [`into_handle`] for a `T` that lives through `'a` and is not changed.
unsafe fn borrow<'a, T>(handle: usize) -> &'a T {
    // SAFETY: the caller's promise.
    unsafe { &*ptr::with_exposed_provenance(handle) }
}

/// # Safety
/// `handle` came from [`into_handle`] for a `T`, and is never used again.
unsafe fn take<T>(handle: usize) -> Box<T> {
    // SAFETY: the caller's promise.
    unsafe { Box::from_raw(ptr::with_exposed_provenance_mut(handle)) }
}

impl Backend for Host {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::HOST_MEMORY | Capabilities::MANAGED_MEMORY | Capabilities::ANY_FILL_PATTERN
    }

    fn allocate(&self, _kind: MemoryKind, size: usize) -> Result<Address> {
        Ok(memory::allocate(size)?.expose_provenance() as Address)
    }

    unsafe fn free(&self, _kind: MemoryKind, address: Address, size: usize) {
        // SAFETY: the arguments are those of one live allocation that nothing uses.
        unsafe { memory::free(work::pointer(address), size) }
    }

    unsafe fn load_module(&self, code: &[u8]) -> Result<RawModule> {
        // SAFETY: the caller vouches for the code.
        Ok(RawModule(into_handle(unsafe { Module::load(code, self.naming) }?)))
    }

    unsafe fn unload_module(&self, module: RawModule) {
        // SAFETY: the module is live and nothing uses it.
        drop(unsafe { take::<Module>(module.0) });
    }

    unsafe fn kernel(&self, module: RawModule, name: &str) -> Result<(RawKernel, KernelLimits)> {
        // SAFETY: the module is loaded.
        let kernel = unsafe { borrow::<Module>(module.0) }.kernel(name)?;
        let limits = KernelLimits {
            max_group_size: self.info.max_group_size,
            static_local: kernel.descriptor.static_local_bytes.try_into().unwrap_or(u32::MAX),
            private_bytes: kernel.descriptor.item_scratch_bytes,
            registers: 0,
        };
        Ok((RawKernel(ptr::from_ref(kernel).expose_provenance()), limits))
    }

    unsafe fn variable(&self, module: RawModule, name: &str) -> Result<Address> {
        // SAFETY: the module is loaded.
        Ok(unsafe { borrow::<Module>(module.0) }.symbol(name)?.expose_provenance() as Address)
    }

    unsafe fn active_groups(&self, _: RawKernel, _size: u32, _local: u32) -> Result<u32> {
        // A thread finishes one group before it starts the next.
        Ok(1)
    }

    fn create_queue(&self) -> Result<RawQueue> {
        let pool = self.pool.get(self.info.compute_units as usize);
        Ok(RawQueue(into_handle(Queue::new(pool))))
    }

    unsafe fn destroy_queue(&self, queue: RawQueue) {
        // SAFETY: the queue is live and no thread waits on it.
        unsafe { take::<Arc<Queue>>(queue.0) }.retire();
    }

    unsafe fn submit(&self, queue: RawQueue, command: &Command<'_>) -> Result<()> {
        // SAFETY: the handles are live, and the caller keeps what the command reaches valid and
        // free of races until it completes.
        unsafe {
            let (work, payload) = Work::new(command, self.info.cache_size as usize);
            borrow::<Arc<Queue>>(queue.0).submit(work, payload)
        }
    }

    unsafe fn wait_queue(&self, queue: RawQueue, deadline: Option<Instant>) -> Result<bool> {
        // SAFETY: the queue stays live during the call.
        let queue = unsafe { borrow::<Arc<Queue>>(queue.0) };
        sched::wait(queue, queue.submitted(), deadline)
    }

    fn create_event(&self, kind: EventKind) -> Result<RawEvent> {
        Ok(RawEvent(into_handle(Event::new(kind))))
    }

    unsafe fn destroy_event(&self, event: RawEvent) {
        // SAFETY: no other call is using the event, and tasks hold their own copy of its marker.
        drop(unsafe { take::<Event>(event.0) });
    }

    unsafe fn record_event(&self, queue: RawQueue, event: RawEvent) -> Result<()> {
        let event = ptr::with_exposed_provenance_mut::<Event>(event.0);
        // SAFETY: both are live, and no other call is using the event.
        unsafe { (*event).record(borrow(queue.0)) }
    }

    unsafe fn wait_event(&self, event: RawEvent, deadline: Option<Instant>) -> Result<bool> {
        // SAFETY: the event stays live, and is not recorded while a call is using it.
        unsafe { borrow::<Event>(event.0) }.wait(deadline)
    }

    unsafe fn enqueue_wait(&self, queue: RawQueue, event: RawEvent) -> Result<()> {
        // SAFETY: both are live, and the event is not recorded while a call is using it.
        unsafe { borrow::<Event>(event.0).hold(borrow(queue.0)) }
    }

    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        // SAFETY: both are live, and not recorded while a call is using them.
        let [start, end] = [start, end].map(|event| unsafe { borrow::<Event>(event.0) }.time());
        Ok(start
            .zip(end)
            .map_or(Duration::ZERO, |(start, end)| end.saturating_duration_since(start)))
    }
}

//! Contexts, and their shared virtual memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use offramp_core::sync::{Mutex, RwLock};
use offramp_runtime::{self as rt, Address, Capabilities, ErrorKind, MemoryKind};

use super::{Destructors, Device};
use crate::error::{Error, Result, error, require};
use crate::ffi::{ContextNotify, Properties};
use crate::handle::{self, Name, Object, object};

pub(crate) struct Context {
    name: Name<Self>,
    /// Never empty, and each is there once.
    pub(crate) devices: Vec<Arc<Device>>,
    pub(crate) properties: Properties,
    pub(crate) destructors: Destructors,
    notify: Option<ContextNotify>,
    /// Held while a command that uses movable buffers is issued.
    pub(super) placement: Mutex<()>,
    /// The size of each shared allocation, by its address.
    shared: RwLock<BTreeMap<Address, usize>>,
    /// Made at its first use in each process, since a forked child cannot use its parent's.
    loader: Mutex<Option<rt::Queue>>,
}
object!(Context, "context", CL_INVALID_CONTEXT);

impl Context {
    pub(crate) fn create(
        devices: Vec<Arc<Device>>,
        properties: Properties,
        notify: Option<ContextNotify>,
    ) -> Result<Arc<Self>> {
        for device in &devices {
            let present = device.inner.expect_present();
            present.map_err(|reason| Error::new(opencl_sys::CL_DEVICE_NOT_AVAILABLE, reason))?;
        }
        handle::create(|name| Self {
            name,
            devices,
            properties,
            destructors: Destructors::default(),
            notify,
            placement: Mutex::new(()),
            shared: RwLock::default(),
            loader: Mutex::per_process(None),
        })
    }

    /// Refuses an `object` that belongs to the context `owner`, if that is another.
    #[inline]
    pub(crate) fn expect_own(&self, object: &str, owner: &Self) -> Result {
        require!(
            std::ptr::eq(self, owner),
            CL_INVALID_CONTEXT,
            "the {object} is of another context"
        );
        Ok(())
    }

    pub(crate) fn index_of(&self, device: &Device) -> Result<usize> {
        let index = self.devices.iter().position(|own| **own == *device);
        index.ok_or_else(|| error!(CL_INVALID_DEVICE, "{} is not in the context", device.inner))
    }

    /// A buffer has a site on each device, by the device's index. This is the one that the host
    /// addresses: the CPU's, or else one more.
    pub(super) fn host_site(&self) -> usize {
        let host = self.devices.iter().position(|device| device.inner.has_host_memory());
        host.unwrap_or(self.devices.len())
    }

    pub(crate) fn largest_buffer(&self) -> u64 {
        self.devices.iter().map(|device| device.largest_buffer()).max().unwrap_or(0)
    }

    /// Tells the context's callback why a command failed.
    pub(crate) fn report(&self, error: &Error) {
        if let Some(ContextNotify(notify)) = &self.notify {
            notify(&error.to_string());
        }
    }

    /// Gives `error` back after reporting it. A kernel's fault was reported when it was found.
    #[cold]
    pub(crate) fn reported(&self, error: Error) -> Error {
        if error.kind != Some(ErrorKind::KernelFault) {
            self.report(&error);
        }
        error
    }

    /// A queue on the first device, for the initial contents of buffers.
    pub(super) fn loader(&self) -> Result<rt::Queue> {
        let mut loader = self.loader.lock();
        match &*loader {
            Some(queue) => Ok(queue.clone()),
            None => Ok(loader.insert(self.devices[0].inner.queue()?).clone()),
        }
    }

    /// Allocates memory that has one address on the host and on every device of the context.
    pub(crate) fn allocate_shared(&self, size: usize) -> Result<Address> {
        let devices = self.devices.iter().map(|device| device.inner);
        let mut gpus = devices.filter(|device| !device.has_host_memory());
        let address = match gpus.next() {
            None => self.devices[0].inner.allocate_raw(MemoryKind::Device, size)?,
            Some(gpu) => {
                require!(
                    gpus.all(|other| other.info().platform == gpu.info().platform),
                    CL_INVALID_OPERATION,
                    "GPUs of different vendors share no memory"
                );
                let is_managed = gpu.capabilities().contains(Capabilities::MANAGED_MEMORY);
                gpu.allocate_raw(
                    if is_managed { MemoryKind::Managed } else { MemoryKind::Pinned },
                    size,
                )?
            }
        };
        self.shared.write().insert(address, size);
        Ok(address)
    }

    pub(crate) fn free_shared(&self, address: Address) -> Result {
        let known = self.shared.write().remove(&address).is_some();
        require!(known, CL_INVALID_VALUE, "{address:#x} is not a shared allocation of the context");
        Ok(rt::free_raw(address)?)
    }

    /// The bytes from `address` to the end of the shared allocation that it points into or just past.
    pub(crate) fn shared_bytes_at(&self, address: Address) -> Option<usize> {
        let shared = self.shared.read();
        let (base, size) = shared.range(..=address).next_back()?;
        size.checked_sub((address - base) as usize)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        for &address in self.shared.read().keys() {
            // Only the context frees these, so each is live.
            let _ = rt::free_raw(address);
        }
        let handle = self.handle();
        self.destructors.run(handle);
    }
}

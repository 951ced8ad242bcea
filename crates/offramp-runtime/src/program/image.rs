//! Native code that a backend has loaded.

use std::sync::Arc;

use offramp_core::{Address, KernelLimits, RawKernel, RawModule, Result};

use crate::{Device, watcher};

/// Unloaded once it is dropped and the work that was on its device's queues then is done, so a
/// launch need not count a reference.
pub(super) struct Image {
    device: Device,
    raw: RawModule,
}

/// A kernel that a backend can launch.
pub(super) struct Entry {
    pub(super) raw: RawKernel,
    pub(super) limits: KernelLimits,
    _image: Arc<Image>,
}

impl Image {
    /// # Safety
    /// As [`offramp_core::Backend::load_module`].
    pub(super) unsafe fn load(device: Device, code: &[u8]) -> Result<Arc<Self>> {
        // SAFETY: the contracts are the same.
        let raw = device.with_room(|| unsafe { device.backend().load_module(code) })?;
        tracing::debug!(%device, bytes = code.len(), "loaded native code");
        Ok(Arc::new(Self { device, raw }))
    }

    pub(super) fn device(&self) -> Device {
        self.device
    }

    pub(super) fn entry(self: &Arc<Self>, name: &str) -> Result<Entry> {
        // SAFETY: the module is loaded while `self` lives.
        let (raw, limits) = unsafe { self.device.backend().kernel(self.raw, name) }?;
        Ok(Entry { raw, limits, _image: Arc::clone(self) })
    }

    pub(super) fn variable(&self, name: &str) -> Result<Address> {
        // SAFETY: the module is loaded while `self` lives.
        unsafe { self.device.backend().variable(self.raw, name) }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let Self { device, raw } = *self;
        // SAFETY: `retire` waits for every launch, and a recording would still hold the module.
        watcher::retire(device, move || unsafe { device.backend().unload_module(raw) });
    }
}

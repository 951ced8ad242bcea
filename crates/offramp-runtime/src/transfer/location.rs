//! A place in memory, with what decides who can reach it.

use offramp_core::{Address, Error, MemoryKind, Result};

use crate::Device;

/// An address, and whose memory it is in.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    /// `None` for the process's ordinary, pageable memory.
    owner: Option<(Device, MemoryKind)>,
    pub(super) address: Address,
    writable: bool,
}

impl Location {
    /// A place in the process's ordinary memory.
    pub fn host(pointer: *const u8) -> Self {
        Self { owner: None, address: pointer.expose_provenance() as Address, writable: true }
    }

    pub(crate) fn device(
        device: Device,
        kind: MemoryKind,
        address: Address,
        writable: bool,
    ) -> Self {
        Self { owner: Some((device, kind)), address, writable }
    }

    /// The place `offset` bytes further on. Bounds are the caller's business.
    #[expect(clippy::should_implement_trait, reason = "named after the pointer method")]
    pub fn add(self, offset: usize) -> Self {
        Self { address: self.address.wrapping_add(offset as Address), ..self }
    }

    /// The address.
    pub fn address(self) -> Address {
        self.address
    }

    /// The kind of allocation that it is in; `None` for pageable memory.
    pub(crate) fn kind(self) -> Option<MemoryKind> {
        self.owner.map(|(_, kind)| kind)
    }

    /// Whether the host can read and write it with ordinary loads and stores.
    pub fn is_host_addressable(self) -> bool {
        self.remote().is_none()
    }

    /// Whether the commands and kernels of `device` can address it.
    #[inline]
    pub fn is_reachable_from(self, device: Device) -> bool {
        match self.owner {
            Some((owner, _)) if owner.shares_platform(device) => true,
            _ => device.has_host_memory() && self.is_host_addressable(),
        }
    }

    /// The device that has to be asked for these bytes, if the host cannot address them.
    pub(super) fn remote(self) -> Option<Device> {
        let (device, kind) = self.owner?;
        (kind == MemoryKind::Device && !device.has_host_memory()).then_some(device)
    }

    pub(super) fn pointer(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address as usize)
    }

    pub(crate) fn expect_writable(self) -> Result<()> {
        if self.writable {
            return Ok(());
        }
        Err(Error::InvalidAddress {
            address: self.address,
            reason: "is in a read-only variable or buffer",
        })
    }

    /// Whether a kernel or fill on `device` can address it. Another GPU's own memory is out of their
    /// reach, though not of a copy's.
    pub(crate) fn is_local_to(self, device: Device) -> bool {
        self.is_reachable_from(device) && self.remote().is_none_or(|owner| owner == device)
    }

    pub(crate) fn expect_local_to(self, device: Device) -> Result<()> {
        if self.is_local_to(device) {
            return Ok(());
        }
        Err(match self.owner {
            Some((owner, _)) => owner.wrong_user("buffer", device),
            None => Error::InvalidAddress {
                address: self.address,
                reason: "is not in memory that the queue's device can address",
            },
        })
    }
}

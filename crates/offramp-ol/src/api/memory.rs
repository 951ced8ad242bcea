//! Allocations.

use std::ffi::c_void;

use offramp_core::Handle;
use offramp_runtime::{MemoryKind, Region, RegionKind};

use super::device;
use crate::abi::{AllocType, Code, MemoryKey};
use crate::info::{Answer, Subject};
use crate::objects::{DeviceObject, Object as _};
use crate::pointer::{self, Out};
use crate::status::{Failure, Result, nonzero, unknown};

pub(crate) fn allocate(
    device: Handle<DeviceObject>,
    kind: AllocType,
    size: usize,
    out: Out<u64>,
) -> Result {
    nonzero(size, "Size")?;
    let device = DeviceObject::get(device)?.device;
    let out = out.check("AllocationOut")?;
    let kind = match kind {
        AllocType::HOST => MemoryKind::Pinned,
        AllocType::DEVICE => MemoryKind::Device,
        AllocType::MANAGED => MemoryKind::Managed,
        _ => return Err(unknown(kind)),
    };
    out.finish(device.allocate_raw(kind, size)?)
}

pub(crate) fn free(address: *const c_void) -> Result {
    Ok(offramp_runtime::free_raw(pointer::address(address, "Address")?)?)
}

impl Subject for *const c_void {
    type Key = MemoryKey;

    fn check(self) -> Result {
        pointer::address(self, "Ptr").map(drop)
    }

    fn answer(self, key: MemoryKey) -> Result<Answer> {
        let region = Region::find(self.addr() as u64).ok().flatten();
        let Some(region) = region.filter(|region| region.kind == RegionKind::Allocation) else {
            let details = format!("address {self:p} is not in a live allocation from olMemAlloc");
            return Err(Failure::new(Code::NOT_FOUND, details));
        };
        Ok(match key {
            MemoryKey::DEVICE => device::handle_of(region.device).into(),
            MemoryKey::BASE => region.base.into(),
            MemoryKey::SIZE => region.size.into(),
            MemoryKey::TYPE => match region.memory {
                MemoryKind::Pinned => AllocType::HOST.0.into(),
                MemoryKind::Device => AllocType::DEVICE.0.into(),
                MemoryKind::Managed => AllocType::MANAGED.0.into(),
            },
            _ => return Err(unknown(key)),
        })
    }
}

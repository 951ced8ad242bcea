//! Copies and fills.

use std::ffi::c_void;

use offramp_core::{Error, Handle};
use offramp_runtime::{Blocking, Device, Location, Queue, Region};

use super::device::is_host;
use super::{queue, registration};
use crate::abi::Code;
use crate::objects::{DeviceObject, Object as _, QueueObject};
use crate::pointer;
use crate::status::{Failure, Result, nonzero};

const SMALL_UPLOAD: usize = 64 << 10;
const NOT_ALLOCATED: &str = "is not in a live allocation or a variable of a device";

/// Checks `size` bytes at `pointer`, which the caller says are on `device`.
fn locate(
    pointer: *const c_void,
    size: usize,
    device: Handle<DeviceObject>,
    name: &str,
) -> Result<Location> {
    let address = pointer.addr() as u64;
    let on_host = is_host(DeviceObject::get(device)?.device);
    let reason = match Region::find(address)? {
        Some(region) => {
            let location = region.at(address, size)?;
            if !on_host || location.is_host_addressable() {
                return Ok(location);
            }
            "is in a GPU's memory, but the device given for it is the host"
        }
        None => {
            pointer::check_extent(pointer.cast::<u8>(), size, name)?;
            if on_host || registration::covers(device, address, address + size as u64) {
                return Ok(Location::host(pointer.cast()));
            }
            NOT_ALLOCATED
        }
    };
    Err(Error::InvalidAddress { address, reason }.into())
}

/// Blocks where NVIDIA's driver does, which clients may rely on: for a GPU's copy of pageable
/// memory, unless it is a small upload. That also saves handing the copy to another thread.
fn blocking(device: Device, dst: Location, src: Location, size: usize) -> Blocking {
    let pageable = |side: Location| side.is_host_addressable() && !side.is_reachable_from(device);
    if pageable(dst) || (pageable(src) && size > SMALL_UPLOAD) {
        Blocking::Yes
    } else {
        Blocking::No
    }
}

/// # Safety
/// Memory that the runtime does not know is valid for `size` bytes, and nothing races with the
/// copy, until it is done.
pub(crate) unsafe fn copy(
    queue: Handle<QueueObject>,
    dst: *mut c_void,
    dst_device: Handle<DeviceObject>,
    src: *const c_void,
    src_device: Handle<DeviceObject>,
    size: usize,
) -> Result {
    let devices = [DeviceObject::get(dst_device)?.device, DeviceObject::get(src_device)?.device];
    pointer::address(dst, "DstPtr")?;
    pointer::address(src, "SrcPtr")?;
    let queue = QueueObject::get_optional(queue)?.map(|object| object.queue);
    let gpu = devices.into_iter().find(|&device| !is_host(device));
    if gpu.is_none() && queue.as_ref().is_some_and(|queue| !is_host(queue.device())) {
        let details = "a copy from host to host takes no queue, or one of the host device";
        return Err(Failure::new(Code::INVALID_ARGUMENT, details));
    }
    if size == 0 {
        return Ok(());
    }
    let dst = locate(dst, size, dst_device, "DstPtr")?;
    let src = locate(src, size, src_device, "SrcPtr")?;
    // SAFETY: the runtime's memory is checked, and kept while queues are busy. The caller vouches
    // for the rest.
    let submit =
        |queue: &Queue, blocking| Ok(unsafe { queue.copy(dst, src, size, &[], blocking) }?);
    match queue {
        Some(queue) => submit(&queue, blocking(queue.device(), dst, src, size)),
        None => queue::on_spare(gpu.unwrap_or(devices[0]), |queue| submit(queue, Blocking::Yes)),
    }
}

/// # Safety
/// `pattern` is null or has `width` bytes, and nothing races with the fill.
pub(crate) unsafe fn fill(
    queue: Handle<QueueObject>,
    dst: *mut c_void,
    width: usize,
    pattern: *const u8,
    size: usize,
) -> Result {
    nonzero(width, "PatternSize")?;
    if !size.is_multiple_of(width) {
        let details =
            format!("FillSize is {size}, which is not a multiple of PatternSize, {width}");
        return Err(Failure::new(Code::INVALID_SIZE, details));
    }
    let address = pointer::address(dst, "Ptr")?;
    // SAFETY: the caller vouches for the pattern.
    let pattern = unsafe { pointer::array(pattern, width, "PatternPtr") }?;
    let queue = QueueObject::get_optional(queue)?;
    let region =
        Region::find(address)?.ok_or(Error::InvalidAddress { address, reason: NOT_ALLOCATED })?;
    let dst = region.at(address, size)?;
    // SAFETY: the range is in a live allocation, which is kept while queues are busy.
    queue::submit(queue, region.device, |queue| Ok(unsafe { queue.fill(dst, pattern, size, &[]) }?))
}

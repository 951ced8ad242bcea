//! `olMemRegister`: counted ranges of the caller's memory, for each device.
//!
//! Nothing is pinned, as on upstream's NVIDIA side. Copies of such memory are staged like any other.

use std::collections::BTreeMap;
use std::ffi::c_void;

use offramp_core::sync::Mutex;
use offramp_core::{Error, Handle};

use crate::objects::{DeviceObject, Object as _};
use crate::pointer::{self, Out};
use crate::status::{Result, nonzero};

struct Registration {
    end: u64,
    users: usize,
}

/// By device handle and start. The ranges of one device do not overlap.
type Ranges = BTreeMap<(u64, u64), Registration>;

static RANGES: Mutex<Ranges> = Mutex::new(Ranges::new());

/// The last range of `device` that has a byte in `start..end`, and where it starts.
fn last_within(
    ranges: &mut Ranges,
    device: Handle<DeviceObject>,
    start: u64,
    end: u64,
) -> Option<(u64, &mut Registration)> {
    let device = device.to_bits();
    let (&(_, base), found) = ranges.range_mut((device, 0)..(device, end)).next_back()?;
    (found.end > start).then_some((base, found))
}

pub(crate) fn register(
    device: Handle<DeviceObject>,
    memory: *const c_void,
    size: usize,
    _flags: u32,
    out: Out<u64>,
) -> Result {
    nonzero(size, "Size")?;
    DeviceObject::get(device)?;
    let start = pointer::address(memory, "Ptr")?;
    let out = out.check("PinnedPtr")?;
    pointer::check_extent(memory.cast::<u8>(), size, "Ptr")?;

    let end = start + size as u64;
    let mut ranges = RANGES.lock();
    match last_within(&mut ranges, device, start, end) {
        Some((base, found)) if base <= start && end <= found.end => found.users += 1,
        Some(_) => {
            let reason = "starts a range that partly overlaps a registered one";
            return Err(Error::InvalidAddress { address: start, reason }.into());
        }
        None => drop(ranges.insert((device.to_bits(), start), Registration { end, users: 1 })),
    }
    out.finish(start)
}

pub(crate) fn unregister(device: Handle<DeviceObject>, memory: *const c_void) -> Result {
    DeviceObject::get(device)?;
    let address = pointer::address(memory, "Ptr")?;
    let mut ranges = RANGES.lock();
    let (base, found) = last_within(&mut ranges, device, address, address.saturating_add(1))
        .ok_or(Error::InvalidAddress { address, reason: "is not registered with this device" })?;
    found.users -= 1;
    if found.users == 0 {
        ranges.remove(&(device.to_bits(), base));
    }
    Ok(())
}

/// Whether one registered range holds all of `start..end`.
pub(super) fn covers(device: Handle<DeviceObject>, start: u64, end: u64) -> bool {
    last_within(&mut RANGES.lock(), device, start, end)
        .is_some_and(|(base, found)| base <= start && end <= found.end)
}

pub(super) fn forget_all() {
    RANGES.lock().clear();
}

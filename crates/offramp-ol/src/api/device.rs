//! Devices and platforms.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::c_void;

use offramp_core::sync::Mutex;
use offramp_core::{Handle, fork};
use offramp_runtime::{Device, DeviceInfo, FloatCaps};

use crate::abi::{Backend, DeviceCallback, DeviceKey, DeviceType, FloatFlag, PlatformKey};
use crate::info::{Answer, Described};
use crate::objects::{DeviceObject, Object as _, PlatformObject};
use crate::pointer;
use crate::status::{Result, unknown};

/// The version of the API, which is all that upstream reports, and then who implements it.
const VERSION: &str = concat!("v0.0.1 (offramp ", env!("CARGO_PKG_VERSION"), ")");

const FLOAT_FLAGS: [(FloatCaps, FloatFlag); 8] = [
    (FloatCaps::CORRECTLY_ROUNDED_DIVIDE_SQRT, FloatFlag::CORRECTLY_ROUNDED_DIVIDE_SQRT),
    (FloatCaps::ROUND_TO_NEAREST, FloatFlag::ROUND_TO_NEAREST),
    (FloatCaps::ROUND_TO_ZERO, FloatFlag::ROUND_TO_ZERO),
    (FloatCaps::ROUND_TO_INF, FloatFlag::ROUND_TO_INF),
    (FloatCaps::INF_NAN, FloatFlag::INF_NAN),
    (FloatCaps::DENORM, FloatFlag::DENORM),
    (FloatCaps::FMA, FloatFlag::FMA),
    (FloatCaps::SOFT_FLOAT, FloatFlag::SOFT_FLOAT),
];

/// Every device and its handle, from the first iteration until the last shutdown.
static LISTED: Mutex<Vec<(Device, Handle<DeviceObject>)>> = Mutex::new(Vec::new());

/// # Safety
/// `callback` may be called with `data`.
pub(crate) unsafe fn iterate(callback: Option<DeviceCallback>, data: *mut c_void) -> Result {
    let callback = callback.ok_or_else(|| pointer::null("Callback"))?;
    for (_, handle) in list()? {
        // SAFETY: the caller vouches for both.
        if !unsafe { callback(handle, data) } {
            break;
        }
    }
    Ok(())
}

fn list() -> Result<Vec<(Device, Handle<DeviceObject>)>> {
    fork::check()?;
    let _whole = fork::postpone();
    let mut listed = LISTED.lock();
    if listed.is_empty() {
        offramp::runtime().check_selection()?;
        let mut platforms = HashMap::new();
        let describe = |device: Device| -> Result<_> {
            let platform = match platforms.entry(device.info().platform) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(place) => *place.insert(PlatformObject::of(device.info()).issue()?),
            };
            Ok((device, DeviceObject { device, platform }.issue()?))
        };
        *listed = offramp::runtime().devices().map(describe).collect::<Result<_>>()?;
    }
    Ok(listed.clone())
}

pub(super) fn handle_of(device: Device) -> Handle<DeviceObject> {
    LISTED.lock().iter().find(|entry| entry.0 == device).map_or(Handle::NULL, |entry| entry.1)
}

/// Ends the handles of all devices and platforms, and gives the devices that had one.
pub(super) fn forget_all() -> Vec<Device> {
    let mut listed = LISTED.lock();
    PlatformObject::table().drain();
    DeviceObject::table().drain();
    listed.drain(..).map(|(device, _)| device).collect()
}

pub(super) fn is_host(device: Device) -> bool {
    device.info().device_type == offramp_runtime::DeviceType::Host
}

impl PlatformObject {
    fn of(info: &'static DeviceInfo) -> Self {
        let (backend, name) = match info.platform {
            "cuda" => (Backend::CUDA, "CUDA"),
            "hip" => (Backend::AMDGPU, "AMDGPU"),
            "host" => (Backend::HOST, "Host"),
            other => (Backend::UNKNOWN, other),
        };
        Self { backend, name, vendor: &info.vendor }
    }
}

impl Described for PlatformObject {
    type Key = PlatformKey;

    fn answer(&self, key: PlatformKey) -> Result<Answer> {
        Ok(match key {
            PlatformKey::NAME => self.name.into(),
            PlatformKey::VENDOR_NAME => self.vendor.into(),
            PlatformKey::VERSION => VERSION.into(),
            PlatformKey::BACKEND => self.backend.0.into(),
            _ => return Err(unknown(key)),
        })
    }
}

impl Described for DeviceObject {
    type Key = DeviceKey;

    fn answer(&self, key: DeviceKey) -> Result<Answer> {
        let info = self.device.info();
        let (platform, widths) = (PlatformObject::of(info), info.vector_widths);
        let work_size =
            info.max_grid_extent.map(|extent| u32::try_from(extent).unwrap_or(u32::MAX));
        Ok(match key {
            DeviceKey::TYPE if is_host(self.device) => DeviceType::HOST.0.into(),
            DeviceKey::TYPE => DeviceType::GPU.0.into(),
            DeviceKey::PLATFORM => self.platform.into(),
            // Upstream calls an AMD device by its processor.
            DeviceKey::NAME if platform.backend == Backend::AMDGPU => {
                info.target.processor.as_str().into()
            }
            DeviceKey::NAME | DeviceKey::PRODUCT_NAME => info.name.as_str().into(),
            DeviceKey::UID if is_host(self.device) => "HOST".into(),
            DeviceKey::UID => {
                format!("{}-{:032x}", platform.name, u128::from_be_bytes(info.uuid)).as_str().into()
            }
            DeviceKey::VENDOR => info.vendor.as_str().into(),
            DeviceKey::DRIVER_VERSION => info.driver_version.as_str().into(),
            DeviceKey::MAX_WORK_GROUP_SIZE => info.max_group_size.into(),
            DeviceKey::MAX_WORK_GROUP_SIZE_PER_DIMENSION => info.max_group_extent.into(),
            DeviceKey::MAX_WORK_SIZE => work_size.into_iter().fold(1, u32::saturating_mul).into(),
            DeviceKey::MAX_WORK_SIZE_PER_DIMENSION => work_size.into(),
            DeviceKey::VENDOR_ID => info.vendor_id.into(),
            DeviceKey::NUM_COMPUTE_UNITS => info.compute_units.into(),
            DeviceKey::MAX_CLOCK_FREQUENCY => info.core_clock_mhz.into(),
            DeviceKey::MEMORY_CLOCK_RATE => info.memory_clock_mhz.into(),
            DeviceKey::ADDRESS_BITS => info.address_bits.into(),
            DeviceKey::MAX_MEM_ALLOC_SIZE => info.max_allocation.into(),
            DeviceKey::GLOBAL_MEM_SIZE => info.global_memory.into(),
            DeviceKey::WORK_GROUP_LOCAL_MEM_SIZE => info.local_memory.into(),
            DeviceKey::SINGLE_FP_CONFIG => float_flags(info.single_caps).into(),
            DeviceKey::DOUBLE_FP_CONFIG => float_flags(info.double_caps).into(),
            DeviceKey::HALF_FP_CONFIG => float_flags(info.half_caps).into(),
            DeviceKey::NATIVE_VECTOR_WIDTH_CHAR => widths.char.into(),
            DeviceKey::NATIVE_VECTOR_WIDTH_SHORT => widths.short.into(),
            DeviceKey::NATIVE_VECTOR_WIDTH_INT => widths.int.into(),
            DeviceKey::NATIVE_VECTOR_WIDTH_LONG => widths.long.into(),
            DeviceKey::NATIVE_VECTOR_WIDTH_FLOAT => widths.float.into(),
            DeviceKey::NATIVE_VECTOR_WIDTH_DOUBLE => widths.double.into(),
            DeviceKey::NATIVE_VECTOR_WIDTH_HALF => widths.half.into(),
            _ => return Err(unknown(key)),
        })
    }
}

fn float_flags(caps: FloatCaps) -> u32 {
    FLOAT_FLAGS.iter().filter(|(cap, _)| caps.contains(*cap)).map(|(_, flag)| flag.0).sum()
}

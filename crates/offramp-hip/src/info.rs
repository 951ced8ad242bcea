//! Describes a device.

use std::fmt;

use hip_sys::hiprt::{hipDeviceAttribute_t as Attribute, hipDeviceProp_t, hipUUID};
use offramp_core::{DeviceInfo, DeviceType, FloatCaps, Result, VectorWidths};
use offramp_driver::{call, text};

use crate::api::Api;

const AMD_PCI_ID: u32 = 0x1002;
const CACHE_LINE: u32 = 64;

/// The version of the HIP runtime.
#[derive(Clone, Copy)]
pub(crate) struct Version {
    pub(crate) major: i32,
    minor: i32,
    patch: i32,
}

impl Version {
    pub(crate) fn of(api: &Api) -> Result<Self> {
        let mut packed = 0;
        // SAFETY: the runtime only writes the number.
        unsafe { call!(api.hipRuntimeGetVersion(&raw mut packed)) }?;
        let (release, patch) = (packed / 100_000, packed % 100_000);
        Ok(Self { major: release / 100, minor: release % 100, patch })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// Asks the runtime about one device.
pub(crate) struct Query {
    pub(crate) api: &'static Api,
    pub(crate) device: i32,
}

impl Query {
    pub(crate) fn describe(&self, version: Version) -> Result<DeviceInfo> {
        let mut info = DeviceInfo::default();
        info.driver_version = version.to_string();
        self.identity(&mut info)?;
        self.processor(&mut info)?;
        self.launch_limits(&mut info)?;
        self.memory(&mut info)?;
        Ok(info)
    }

    pub(crate) fn has_managed_memory(&self) -> Result<bool> {
        Ok(self.get(Attribute::hipDeviceAttributeManagedMemory)? != 0)
    }

    fn get(&self, attribute: Attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the runtime only writes the value.
        unsafe { call!(self.api.hipDeviceGetAttribute(&raw mut value, attribute, self.device)) }?;
        Ok(value.cast_unsigned())
    }

    fn identity(&self, info: &mut DeviceInfo) -> Result<()> {
        let mut uuid = hipUUID { bytes: [0; 16] };
        // SAFETY: the structure holds only numbers and pointers, so zeros are a value of it. Each
        // call only writes its output.
        let properties = unsafe {
            let mut properties: hipDeviceProp_t = std::mem::zeroed();
            call!(self.api.get_properties(&raw mut properties, self.device))?;
            call!(self.api.hipDeviceGetUuid(&raw mut uuid, self.device))?;
            properties
        };
        // A target id, such as `gfx90a:sramecc+:xnack-`.
        let target_id = text(&properties.gcnArchName);
        let mut parts = target_id.split(':').map(str::to_owned);
        info.target.architecture = "amdgcn".into();
        info.target.processor = parts.next().unwrap_or_default();
        info.target.features = parts.collect();
        info.device_type = DeviceType::Gpu;
        info.platform = crate::PLATFORM.name;
        info.name = text(&properties.name);
        if info.name.is_empty() {
            // The runtime has no name for a product that is newer than its tables.
            info.name = format!("AMD {}", info.target.processor);
        }
        info.vendor = "AMD".into();
        info.vendor_id = AMD_PCI_ID;
        info.uuid = uuid.bytes.map(|byte| byte.to_ne_bytes()[0]);
        Ok(())
    }

    fn processor(&self, info: &mut DeviceInfo) -> Result<()> {
        info.address_bits = 64;
        info.compute_units = self.get(Attribute::hipDeviceAttributeMultiprocessorCount)?;
        info.sub_group_size = self.get(Attribute::hipDeviceAttributeWarpSize)?;
        info.core_clock_mhz = self.get(Attribute::hipDeviceAttributeClockRate)? / 1000;
        info.single_caps = FloatCaps::all() - FloatCaps::SOFT_FLOAT;
        info.double_caps = info.single_caps;
        info.half_caps = info.single_caps - FloatCaps::CORRECTLY_ROUNDED_DIVIDE_SQRT;
        info.vector_widths = VectorWidths::SCALAR;
        Ok(())
    }

    fn launch_limits(&self, info: &mut DeviceInfo) -> Result<()> {
        info.max_group_size = self.get(Attribute::hipDeviceAttributeMaxThreadsPerBlock)?;
        info.max_group_extent = [
            self.get(Attribute::hipDeviceAttributeMaxBlockDimX)?,
            self.get(Attribute::hipDeviceAttributeMaxBlockDimY)?,
            self.get(Attribute::hipDeviceAttributeMaxBlockDimZ)?,
        ];
        info.max_group_count = [
            self.get(Attribute::hipDeviceAttributeMaxGridDimX)?,
            self.get(Attribute::hipDeviceAttributeMaxGridDimY)?,
            self.get(Attribute::hipDeviceAttributeMaxGridDimZ)?,
        ];
        // A dispatch packet counts the work-items of each axis in 32 bits.
        info.max_grid_extent = std::array::from_fn(|axis| {
            info.max_group_count[axis].saturating_mul(info.max_group_extent[axis]).into()
        });
        Ok(())
    }

    fn memory(&self, info: &mut DeviceInfo) -> Result<()> {
        let mut total = 0;
        // SAFETY: the runtime only writes the size.
        unsafe { call!(self.api.hipDeviceTotalMem(&raw mut total, self.device)) }?;
        info.global_memory = total as u64;
        info.max_allocation = total as u64;
        info.local_memory = self.get(Attribute::hipDeviceAttributeMaxSharedMemoryPerBlock)?.into();
        info.cache_size = self.get(Attribute::hipDeviceAttributeL2CacheSize)?.into();
        info.cache_line = CACHE_LINE;
        info.memory_clock_mhz = self.get(Attribute::hipDeviceAttributeMemoryClockRate)? / 1000;
        info.error_correction = self.get(Attribute::hipDeviceAttributeEccEnabled)? != 0;
        Ok(())
    }
}

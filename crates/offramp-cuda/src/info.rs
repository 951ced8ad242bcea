//! Describes a device, without creating a context.

use cudarc::driver::sys::{CUdevice, CUdevice_attribute as Attribute, CUuuid};
use offramp_core::{DeviceInfo, DeviceType, FloatCaps, Result, VectorWidths};
use offramp_driver::{call, text};

use crate::api::Api;
use crate::texture::TextureLimits;

const NVIDIA_PCI_ID: u32 = 0x10de;
const CACHE_LINE: u32 = 128;
const NAME_CAPACITY: usize = 256;
/// The first compute capability with half-precision arithmetic.
const FIRST_WITH_HALF: (u32, u32) = (5, 3);

/// Asks the driver about one device.
pub(crate) struct Query {
    pub(crate) api: &'static Api,
    pub(crate) device: CUdevice,
}

impl Query {
    pub(crate) fn describe(&self) -> Result<DeviceInfo> {
        let mut info = DeviceInfo::default();
        self.identity(&mut info)?;
        self.processor(&mut info)?;
        self.launch_limits(&mut info)?;
        self.memory(&mut info)?;
        Ok(info)
    }

    /// Without concurrent access, touching managed memory while any kernel runs is a crash.
    pub(crate) fn has_managed_memory(&self) -> Result<bool> {
        Ok(self.get(Attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0)
    }

    /// Whether the device sees registered host memory at the host's own address.
    pub(crate) fn shares_host_addresses(&self) -> Result<bool> {
        Ok(self.get(Attribute::CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)? != 0)
    }

    pub(crate) fn texture_limits(&self) -> Result<TextureLimits> {
        let get = |attribute| self.get(attribute).map(|value| value as usize);
        Ok(TextureLimits {
            base_alignment: self.get(Attribute::CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?.into(),
            pitch_alignment: get(Attribute::CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)?,
            flat: [
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH)?,
            ],
            volume: [
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH)?,
            ],
        })
    }

    fn get(&self, attribute: Attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the driver only writes the value.
        unsafe { call!(self.api.cuDeviceGetAttribute(&raw mut value, attribute, self.device)) }?;
        Ok(value.cast_unsigned())
    }

    fn identity(&self, info: &mut DeviceInfo) -> Result<()> {
        let Self { api, device } = *self;
        let mut name = [0; NAME_CAPACITY];
        let mut uuid = CUuuid { bytes: [0; 16] };
        let mut version = 0;
        // SAFETY: each call only writes its output, and is told the length of the name's buffer.
        unsafe {
            call!(api.cuDeviceGetName(name.as_mut_ptr(), NAME_CAPACITY as i32, device))?;
            call!(api.cuDeviceGetUuid_v2(&raw mut uuid, device))?;
            call!(api.cuDriverGetVersion(&raw mut version))?;
        }
        info.device_type = DeviceType::Gpu;
        info.platform = crate::PLATFORM.name;
        info.name = text(&name);
        info.vendor = "NVIDIA".into();
        info.vendor_id = NVIDIA_PCI_ID;
        info.driver_version = format!("{}.{}", version / 1000, version % 1000 / 10);
        info.uuid = uuid.bytes.map(|byte| byte.to_ne_bytes()[0]);
        Ok(())
    }

    fn processor(&self, info: &mut DeviceInfo) -> Result<()> {
        let major = self.get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = self.get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        info.target.architecture = "nvptx64".into();
        info.target.processor = format!("sm_{major}{minor}");
        info.address_bits = 64;
        info.compute_units = self.get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        info.sub_group_size = self.get(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?;
        info.core_clock_mhz = self.get(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? / 1000;
        info.single_caps = FloatCaps::all() - FloatCaps::SOFT_FLOAT;
        info.double_caps = info.single_caps;
        info.vector_widths = VectorWidths::SCALAR;
        if (major, minor) >= FIRST_WITH_HALF {
            info.half_caps = FloatCaps::DENORM
                | FloatCaps::INF_NAN
                | FloatCaps::ROUND_TO_NEAREST
                | FloatCaps::FMA;
        } else {
            info.vector_widths.half = 0;
        }
        Ok(())
    }

    fn launch_limits(&self, info: &mut DeviceInfo) -> Result<()> {
        info.max_group_size = self.get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        info.max_group_extent = [
            self.get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            self.get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            self.get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ];
        info.max_group_count = [
            self.get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            self.get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            self.get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ];
        info.max_grid_extent = std::array::from_fn(|axis| {
            u64::from(info.max_group_count[axis]) * u64::from(info.max_group_extent[axis])
        });
        Ok(())
    }

    fn memory(&self, info: &mut DeviceInfo) -> Result<()> {
        let mut total = 0;
        // SAFETY: the driver only writes the size.
        unsafe { call!(self.api.cuDeviceTotalMem_v2(&raw mut total, self.device)) }?;
        info.global_memory = total as u64;
        info.max_allocation = total as u64;
        let local = self.get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
        let opt_in = self.get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        info.local_memory = local.max(opt_in).into();
        info.cache_size = self.get(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into();
        info.cache_line = CACHE_LINE;
        info.memory_clock_mhz = self.get(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)? / 1000;
        info.error_correction = self.get(Attribute::CU_DEVICE_ATTRIBUTE_ECC_ENABLED)? != 0;
        Ok(())
    }
}

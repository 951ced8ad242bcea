//! The one platform and its devices, which last as long as the process.

use std::io::Write as _;
use std::sync::{Arc, OnceLock};

use offramp_core::{fork, setting};
use offramp_runtime::compiler::clc::Profile;
use offramp_runtime::{self as rt, DeviceType};
use opencl_sys::{self as cl, cl_device_type, cl_version, make_version};

use crate::error::{Error, Result};
use crate::handle::{self, Name, Object, object};

const VERSION_1_0: cl_version = make_version(1, 0, 0);
const VERSION_1_2: cl_version = make_version(1, 2, 0);
const VERSION_3_0: cl_version = make_version(3, 0, 0);

/// The extensions of the API. Those of the language are the compiler's [`Profile`].
const API_EXTENSIONS: &[(&str, cl_version)] = &[
    ("cl_khr_command_buffer", make_version(0, 9, 8)),
    ("cl_khr_create_command_queue", VERSION_1_0),
    ("cl_khr_device_uuid", VERSION_1_0),
    ("cl_khr_extended_versioning", VERSION_1_0),
    ("cl_khr_icd", VERSION_1_0),
    ("cl_khr_il_program", VERSION_1_0),
    ("cl_khr_image2d_from_buffer", VERSION_1_0),
    ("cl_khr_spirv_linkonce_odr", VERSION_1_0),
    ("cl_khr_spirv_no_integer_wrap_decoration", VERSION_1_0),
    ("cl_khr_srgb_image_writes", VERSION_1_0),
];

/// Sub-groups themselves are a feature of OpenCL C 3.0. This extension also promises that each makes
/// progress while another spins, which the CPU does not keep.
const INDEPENDENT_SUB_GROUPS: &str = "cl_khr_subgroups";

pub(crate) struct Platform {
    name: Name<Self>,
    /// The version of OpenCL that it claims to be.
    pub(crate) version: cl_version,
    /// What every device offers.
    pub(crate) profile: Profile,
    devices: OnceLock<Result<Vec<Arc<Device>>>>,
}
object!(Platform, "platform", CL_INVALID_PLATFORM);

impl Platform {
    /// # Errors
    /// With a bad setting there is no platform.
    pub(crate) fn get() -> Result<&'static Arc<Self>> {
        static PLATFORM: OnceLock<Result<Arc<Platform>>> = OnceLock::new();
        fork::get_or_init(&PLATFORM, Self::create)?.as_ref().map_err(Error::clone)
    }

    fn create() -> Result<Arc<Self>> {
        // The clock starts here, where no fork can come between.
        super::clock::now();
        let version = wanted_version().map_err(|reason| {
            // The loader drops a driver without a word, so nothing else would tell the user.
            let _ = writeln!(std::io::stderr(), "offramp: {reason}");
            Error::new(cl::CL_PLATFORM_NOT_FOUND_KHR, reason)
        })?;
        let mut profile = Profile::default();
        if version < VERSION_3_0 {
            profile.opencl_version = 120;
        }
        let own = API_EXTENSIONS.iter().map(|(name, _)| (*name).to_owned());
        profile.extensions.extend(own);
        profile.extensions.retain(|name| name != INDEPENDENT_SUB_GROUPS);
        handle::create(|name| Self { name, version, profile, devices: OnceLock::new() })
    }

    /// The version of OpenCL that its devices claim.
    pub(crate) fn device_version(&self) -> cl_version {
        if self.version < VERSION_3_0 { VERSION_1_2 } else { VERSION_3_0 }
    }

    pub(crate) fn extension_version(name: &str) -> cl_version {
        let own = API_EXTENSIONS.iter().find(|(known, _)| *known == name);
        own.map_or(VERSION_1_0, |(_, version)| *version)
    }

    /// The most preferred first.
    pub(crate) fn devices(&self) -> Result<&[Arc<Device>]> {
        let wrap = |inner: rt::Device| {
            let mut profile = self.profile.clone();
            if inner.info().device_type != DeviceType::Host {
                profile.extensions.push(INDEPENDENT_SUB_GROUPS.to_owned());
            }
            handle::create(|name| Device { name, inner, profile })
        };
        let discover = || offramp::runtime().devices().map(wrap).collect();
        fork::get_or_init(&self.devices, discover)?.as_deref().map_err(Error::clone)
    }
}

fn wanted_version() -> rt::Result<cl_version> {
    let parse = |text: &str| match text {
        "1.2" => Some(VERSION_1_2),
        "2.0" => Some(make_version(2, 0, 0)),
        "2.1" => Some(make_version(2, 1, 0)),
        "3.0" => Some(VERSION_3_0),
        _ => None,
    };
    let version = setting::read("OFFRAMP_OPENCL_VERSION", "1.2, 2.0, 2.1 or 3.0", parse)?;
    Ok(version.unwrap_or(VERSION_3_0))
}

pub(crate) struct Device {
    name: Name<Self>,
    pub(crate) inner: rt::Device,
    pub(crate) profile: Profile,
}
object!(Device, "device", CL_INVALID_DEVICE);

impl Device {
    /// In bytes: what buffers and sub-buffers are aligned to, and the size of the largest type.
    pub(crate) const ALIGNMENT: usize = 128;

    pub(crate) fn kind(&self) -> cl_device_type {
        match self.inner.info().device_type {
            DeviceType::Host => cl::CL_DEVICE_TYPE_CPU,
            _ => cl::CL_DEVICE_TYPE_GPU,
        }
    }

    pub(crate) fn has_independent_sub_groups(&self) -> bool {
        self.profile.extensions.iter().any(|name| name == INDEPENDENT_SUB_GROUPS)
    }

    /// Half of the memory, since the rest of the program needs some too.
    pub(crate) fn largest_buffer(&self) -> u64 {
        let info = self.inner.info();
        info.max_allocation.min(info.global_memory / 2)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.handle() == other.handle()
    }
}

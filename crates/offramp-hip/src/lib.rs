//! offramp's backend for AMD GPUs, on the HIP module API. It has not run on AMD hardware: it is
//! tested against a stand-in library, and against the real one on a machine with no GPU.
//!
//! - The HIP runtime, version 5 or later, is opened at discovery.
//! - hip-sys supplies the types and signatures. Calls go through a table of our own, so nothing
//!   links the library.
//! - Every call puts back the device that was current on the calling thread.
//! - HIP runs a code object's constructors and destructors itself.
//! - Streams, events, launches and graphs are those of [`offramp_driver`].

mod api;
mod driver;
mod exit;
mod info;

use offramp_core::{Backend, Error, Platform, Result};
use offramp_driver::{Device, call};

use crate::api::Api;
use crate::driver::Hip;
use crate::info::{Query, Version};

/// AMD's GPUs.
pub const PLATFORM: Platform = Platform { name: "hip", discover };

/// Earlier runtimes number the device attributes differently.
const OLDEST_MAJOR_VERSION: i32 = 5;

fn discover() -> Result<Vec<Box<dyn Backend>>> {
    let api = Api::load(&api::LIBRARY_PATHS)?;
    let mut count = 0;
    // SAFETY: the runtime only writes the count. It starts itself on the first call, and this call
    // says "no device" where `hipInit` says "invalid device".
    unsafe { call!(api.hipGetDeviceCount(&raw mut count)) }
        .map_err(|error| Error::Unavailable(error.to_string()))?;
    if count == 0 {
        return Err(Error::Unavailable("the HIP runtime found no device".into()));
    }
    let version = Version::of(api)?;
    if version.major < OLDEST_MAJOR_VERSION {
        return Err(Error::Unavailable(format!(
            "the HIP runtime is version {version}; install {OLDEST_MAJOR_VERSION}.2 or later"
        )));
    }
    exit::watch();
    (0..count).map(|device| open(api, version, device)).collect()
}

fn open(api: &'static Api, version: Version, device: i32) -> Result<Box<dyn Backend>> {
    let query = Query { api, device };
    Ok(Device::boxed(Hip::new(api, device), query.describe(version)?, query.has_managed_memory()?))
}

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

use std::path::Path;

use offramp_core::{Backend, Error, Platform, Result, setting};
use offramp_driver::{Device, call};

use crate::api::Api;
use crate::driver::Hip;
use crate::info::{Query, Version};

/// AMD's GPUs.
pub const PLATFORM: Platform = Platform { name: "hip", discover };

/// Earlier runtimes number the device attributes differently.
const OLDEST_MAJOR_VERSION: i32 = 5;

/// The HIP runtime reaches GPUs through one of these: Linux's own driver, or WSL's.
const KERNEL_DRIVERS: [&str; 2] = ["/dev/kfd", "/dev/dxg"];

/// Opens the runtime that `OFFRAMP_HIP` names, or else the installed one. That takes milliseconds,
/// so it is left alone on a machine where it could find no GPU.
fn load() -> Result<&'static Api> {
    let named = setting::read("OFFRAMP_HIP", "a path", |path| Some(path.to_owned()))?;
    if let Some(path) = named {
        return Api::load(&[&path]);
    }
    if !KERNEL_DRIVERS.iter().any(|driver| Path::new(driver).exists()) {
        let reason =
            format!("AMD's kernel driver is not loaded: there is no {}", KERNEL_DRIVERS[0]);
        return Err(Error::Unavailable(reason));
    }
    Api::load(&api::LIBRARY_PATHS)
}

fn discover() -> Result<Vec<Box<dyn Backend>>> {
    let api = load()?;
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

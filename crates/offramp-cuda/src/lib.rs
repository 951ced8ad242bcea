//! offramp's backend for NVIDIA GPUs, on the CUDA driver API.
//!
//! - The driver is opened at discovery. No toolkit is needed to build or to run.
//! - cudarc supplies the types and signatures. Calls go through a table of our own, because
//!   cudarc's wrappers panic on a missing symbol and return an enum that a newer driver can exceed.
//! - A device uses its primary context, which it shares with any other CUDA code in the process.
//!   It retains the context on first use, never changes its flags, and puts back the context that
//!   was current on the calling thread.
//! - Streams, events, launches and graphs are those of [`offramp_driver`].

mod api;
mod driver;
mod hooks;
mod info;
mod texture;

use offramp_core::{Backend, Error, Platform, Result};
use offramp_driver::{Device, call};

use crate::api::Api;
use crate::driver::Cuda;

/// NVIDIA's GPUs.
pub const PLATFORM: Platform = Platform { name: "cuda", discover };

fn discover() -> Result<Vec<Box<dyn Backend>>> {
    let api = Api::load()?;
    let mut count = 0;
    // SAFETY: the driver is initialised first, and then only writes the count.
    unsafe { call!(api.cuInit(0)).and_then(|()| call!(api.cuDeviceGetCount(&raw mut count))) }
        .map_err(|error| Error::Unavailable(error.to_string()))?;
    if count == 0 {
        return Err(Error::Unavailable("the NVIDIA driver found no device".into()));
    }
    (0..count).map(|ordinal| open(api, ordinal)).collect()
}

fn open(api: &'static Api, ordinal: i32) -> Result<Box<dyn Backend>> {
    let mut device = 0;
    // SAFETY: the driver only writes the device's number.
    unsafe { call!(api.cuDeviceGet(&raw mut device, ordinal)) }?;
    let query = info::Query { api, device };
    Ok(Device::boxed(Cuda::new(&query)?, query.describe()?, query.has_managed_memory()?))
}

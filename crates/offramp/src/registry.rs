//! The backends that this build's features select.

use std::sync::OnceLock;

use offramp_core::fork;
use offramp_runtime::{Platform, Runtime};

use crate::toolchain::TOOLCHAIN;

/// The most preferred first.
const PLATFORMS: &[Platform] = &[
    #[cfg(feature = "cuda-unversioned")]
    offramp_cuda::PLATFORM,
    #[cfg(feature = "hip")]
    offramp_hip::PLATFORM,
    #[cfg(feature = "host")]
    offramp_host::PLATFORM,
];

/// What a selector may name, whatever the features.
const NAMES: &[&str] = &["cuda", "hip", "host"];

static RUNTIME: OnceLock<Runtime> = OnceLock::new();

/// The process's one runtime.
pub fn runtime() -> &'static Runtime {
    fork::get_or_init_unchecked(&RUNTIME, || Runtime::with_names(PLATFORMS, TOOLCHAIN, NAMES))
}

/// Replaces this build's platforms, unless the runtime exists already.
pub(crate) fn install(platforms: &[Platform]) -> bool {
    RUNTIME.set(Runtime::with_names(platforms, TOOLCHAIN, NAMES)).is_ok()
}

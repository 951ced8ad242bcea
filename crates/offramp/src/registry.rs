//! The backends that this build's features select.

use std::sync::LazyLock;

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

/// The process's one runtime.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new(PLATFORMS, TOOLCHAIN));
    &RUNTIME
}

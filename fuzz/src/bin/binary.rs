//! Native binaries and their containers.

#![no_main]

use offramp_binary::{Target, inspect, select};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(error) = inspect(bytes) {
        assert!(!error.to_string().is_empty());
    }
    let devices = [
        Target::new("nvptx64", "sm_90", [""; 0]),
        Target::new("amdgcn", "gfx90a", ["sramecc+", "xnack-"]),
        Target::new("x86_64", "any", ["avx2"]),
    ];
    for image in devices.iter().filter_map(|device| select(bytes, device).ok()) {
        for kernel in &image.kernels {
            let size = kernel.args_size();
            assert!(kernel.params.iter().all(|param| param.offset + param.size <= size));
        }
    }
});

//! The backend against NVIDIA's driver, for what the device suite cannot see.

use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUcontext, CUresult};
use offramp_core::{Backend, ErrorKind, MemoryKind};

fn current_context() -> CUcontext {
    let mut context = null_mut();
    // SAFETY: the driver only writes the handle.
    assert_eq!(unsafe { sys::cuCtxGetCurrent(&raw mut context) }, CUresult::CUDA_SUCCESS);
    context
}

/// The flags of the first device's primary context, and whether it exists.
fn primary_state() -> (u32, bool) {
    let (mut flags, mut active) = (0, 0);
    // SAFETY: the driver only writes the two numbers.
    let status = unsafe { sys::cuDevicePrimaryCtxGetState(0, &raw mut flags, &raw mut active) };
    assert_eq!(status, CUresult::CUDA_SUCCESS);
    (flags, active != 0)
}

/// One test, because its first step needs a process in which nothing has used the GPU.
#[test]
fn the_backend_is_a_guest_in_the_process() {
    let devices = match (offramp_cuda::PLATFORM.discover)() {
        Ok(devices) => devices,
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Unavailable);
            return eprintln!("skipped, for want of an NVIDIA GPU: {error}");
        }
    };
    let (flags, is_active) = primary_state();
    assert!(!is_active, "discovery made a context");
    leaves_the_current_context_alone(&*devices[0]);
    assert_eq!(primary_state(), (flags, true));
    reports_the_compilers_log(&*devices[0]);
}

fn leaves_the_current_context_alone(device: &dyn Backend) {
    device.allocate(MemoryKind::Device, 4).unwrap();
    assert!(current_context().is_null());
    let mut own = null_mut();
    // SAFETY: the driver only writes the handle.
    assert_eq!(unsafe { sys::cuCtxCreate_v2(&raw mut own, 0, 0) }, CUresult::CUDA_SUCCESS);
    let error = device.allocate(MemoryKind::Device, 1 << 50).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert_eq!(current_context(), own);
}

fn reports_the_compilers_log(device: &dyn Backend) {
    let ptx =
        ".version 6.2\n.target sm_50\n.address_size 64\n.entry k()\n{\nmov.u32 %gone, 1;\n}\n";
    // SAFETY: the text is whole, and never runs.
    let error = unsafe { device.load_module(ptx.as_bytes()) }.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidBinary);
    assert!(error.to_string().contains("%gone"), "{error}");
}

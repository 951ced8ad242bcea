//! The driver's entry points. All of them exist from CUDA 11.4 on.

use std::ffi::{c_char, c_void};

use cudarc::driver::sys::{
    self, CUDA_ARRAY3D_DESCRIPTOR, CUDA_MEMCPY3D, CUDA_RESOURCE_DESC, CUDA_RESOURCE_VIEW_DESC,
    CUDA_TEXTURE_DESC, CUarray, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent,
    CUfunction, CUfunction_attribute, CUgraph, CUgraphExec, CUjit_option, CUmodule, CUstream,
    CUstreamCaptureMode, CUtexObject, CUuuid,
};
use offramp_core::Result;
use offramp_driver::{Library, Status, StatusNames, table};

/// The unversioned name comes second: it may be the toolkit's stub.
const LIBRARY_PATHS: [&str; 2] = ["libcuda.so.1", "libcuda.so"];

table! {
    /// The functions of `libcuda`.
    struct Api from extern "Rust" sys {
        cuInit(u32);
        cuDriverGetVersion(*mut i32);
        cuDeviceGetCount(*mut i32);
        cuDeviceGet(*mut CUdevice, i32);
        cuDeviceGetName(*mut c_char, i32, CUdevice);
        cuDeviceGetUuid_v2(*mut CUuuid, CUdevice);
        cuDeviceTotalMem_v2(*mut usize, CUdevice);
        cuDeviceGetAttribute(*mut i32, CUdevice_attribute, CUdevice);
        cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
        cuCtxGetCurrent(*mut CUcontext);
        cuCtxSetCurrent(CUcontext);

        cuMemAlloc_v2(*mut CUdeviceptr, usize);
        cuMemAllocManaged(*mut CUdeviceptr, usize, u32);
        cuMemFree_v2(CUdeviceptr);
        cuMemHostAlloc(*mut *mut c_void, usize, u32);
        cuMemFreeHost(*mut c_void);
        cuMemHostRegister_v2(*mut c_void, usize, u32);
        cuMemHostUnregister(*mut c_void);
        cuMemcpyAsync(CUdeviceptr, CUdeviceptr, usize, CUstream);
        cuMemcpy3DAsync_v2(*const CUDA_MEMCPY3D, CUstream);
        cuMemsetD8Async(CUdeviceptr, u8, usize, CUstream);
        cuMemsetD16Async(CUdeviceptr, u16, usize, CUstream);
        cuMemsetD32Async(CUdeviceptr, u32, usize, CUstream);

        cuArray3DCreate_v2(*mut CUarray, *const CUDA_ARRAY3D_DESCRIPTOR);
        cuArrayDestroy(CUarray);
        cuTexObjectCreate(
            *mut CUtexObject, *const CUDA_RESOURCE_DESC, *const CUDA_TEXTURE_DESC,
            *const CUDA_RESOURCE_VIEW_DESC,
        );
        cuTexObjectDestroy(CUtexObject);

        cuModuleLoadDataEx(*mut CUmodule, *const c_void, u32, *mut CUjit_option, *mut *mut c_void);
        cuModuleUnload(CUmodule);
        cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
        cuModuleGetGlobal_v2(*mut CUdeviceptr, *mut usize, CUmodule, *const c_char);
        cuFuncGetAttribute(*mut i32, CUfunction_attribute, CUfunction);
        cuFuncSetAttribute(CUfunction, CUfunction_attribute, i32);
        cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut i32, CUfunction, i32, usize);
        cuLaunchKernel(
            CUfunction, u32, u32, u32, u32, u32, u32, u32,
            CUstream, *mut *mut c_void, *mut *mut c_void,
        );

        cuStreamCreate(*mut CUstream, u32);
        cuStreamDestroy_v2(CUstream);
        cuStreamQuery(CUstream);
        cuStreamSynchronize(CUstream);
        cuStreamWaitEvent(CUstream, CUevent, u32);
        cuEventCreate(*mut CUevent, u32);
        cuEventDestroy_v2(CUevent);
        cuEventRecord(CUevent, CUstream);
        cuEventQuery(CUevent);

        cuStreamBeginCapture_v2(CUstream, CUstreamCaptureMode);
        cuStreamEndCapture(CUstream, *mut CUgraph);
        cuGraphDestroy(CUgraph);
        cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, u64);
        cuGraphLaunch(CUgraphExec, CUstream);
        cuGraphExecDestroy(CUgraphExec);
    }
    unchecked {
        // The bindings give an enum, which a newer driver could exceed.
        cuStreamIsCapturing(CUstream, *mut u32);
        cuEventElapsedTime(*mut f32, CUevent, CUevent);
    }
}

type GetErrorName = unsafe extern "C" fn(Status, *mut *const c_char) -> Status;

impl Api {
    /// Opens the driver, without initialising it.
    pub(crate) fn load() -> Result<&'static Self> {
        // SAFETY: a library of this name is NVIDIA's driver. Its `cuGetErrorName` takes any code,
        // and writes a static string or null.
        unsafe {
            let library = Library::open("the NVIDIA driver", &LIBRARY_PATHS)?;
            let get_name: GetErrorName = library.function("cuGetErrorName")?;
            let names = StatusNames::new(move |status| {
                let mut name = std::ptr::null();
                let _ = get_name(status, &raw mut name);
                name
            });
            Ok(Box::leak(Box::new(Self::resolve(&library, names)?)))
        }
    }
}

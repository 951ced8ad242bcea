//! The runtime's entry points. All of them exist from HIP 5.2 on.

use std::ffi::{c_char, c_void};
use std::ops::Deref;

use hip_sys::hiprt::{
    self, hipDeviceAttribute_t, hipDeviceProp_t, hipEvent_t, hipFunction_attribute, hipFunction_t,
    hipGraph_t, hipGraphExec_t, hipGraphNode_t, hipMemcpyKind, hipModule_t, hipStream_t,
    hipStreamCaptureMode, hipUUID,
};
use offramp_core::Result;
use offramp_driver::{Entry, Library, Status, StatusNames, table};

/// The newest version first. ROCm's own directory is often not on the loader's path.
pub(crate) const LIBRARY_PATHS: [&str; 5] = [
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "libamdhip64.so.5",
    "libamdhip64.so",
    "/opt/rocm/lib/libamdhip64.so",
];

table! {
    /// The functions that have one name in every version.
    struct Table from extern "C" hiprt {
        hipRuntimeGetVersion(*mut i32);
        hipGetDeviceCount(*mut i32);
        hipDeviceGetUuid(*mut hipUUID, i32);
        hipDeviceTotalMem(*mut usize, i32);
        hipDeviceGetAttribute(*mut i32, hipDeviceAttribute_t, i32);
        hipGetDevice(*mut i32);
        hipSetDevice(i32);

        hipMalloc(*mut *mut c_void, usize);
        hipMallocManaged(*mut *mut c_void, usize, u32);
        hipFree(*mut c_void);
        hipHostMalloc(*mut *mut c_void, usize, u32);
        hipHostFree(*mut c_void);
        hipMemcpyAsync(*mut c_void, *const c_void, usize, hipMemcpyKind, hipStream_t);
        hipMemcpy2DAsync(
            *mut c_void, usize, *const c_void, usize, usize, usize, hipMemcpyKind, hipStream_t,
        );
        hipMemsetD8Async(*mut c_void, u8, usize, hipStream_t);
        hipMemsetD16Async(*mut c_void, u16, usize, hipStream_t);
        hipMemsetD32Async(*mut c_void, i32, usize, hipStream_t);

        hipModuleLoadData(*mut hipModule_t, *const c_void);
        hipModuleUnload(hipModule_t);
        hipModuleGetFunction(*mut hipFunction_t, hipModule_t, *const c_char);
        hipModuleGetGlobal(*mut *mut c_void, *mut usize, hipModule_t, *const c_char);
        hipFuncGetAttribute(*mut i32, hipFunction_attribute, hipFunction_t);
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(*mut i32, hipFunction_t, i32, usize);
        hipModuleLaunchKernel(
            hipFunction_t, u32, u32, u32, u32, u32, u32, u32,
            hipStream_t, *mut *mut c_void, *mut *mut c_void,
        );

        hipStreamCreateWithFlags(*mut hipStream_t, u32);
        hipStreamDestroy(hipStream_t);
        hipStreamQuery(hipStream_t);
        hipStreamWaitEvent(hipStream_t, hipEvent_t, u32);
        hipEventCreateWithFlags(*mut hipEvent_t, u32);
        hipEventDestroy(hipEvent_t);
        hipEventRecord(hipEvent_t, hipStream_t);
        hipEventQuery(hipEvent_t);
        hipEventElapsedTime(*mut f32, hipEvent_t, hipEvent_t);

        hipStreamBeginCapture(hipStream_t, hipStreamCaptureMode);
        hipStreamEndCapture(hipStream_t, *mut hipGraph_t);
        hipGraphDestroy(hipGraph_t);
        hipGraphInstantiate(
            *mut hipGraphExec_t, hipGraph_t, *mut hipGraphNode_t, *mut c_char, usize,
        );
        hipGraphLaunch(hipGraphExec_t, hipStream_t);
        hipGraphExecDestroy(hipGraphExec_t);
    }
}

type GetErrorName = unsafe extern "C" fn(Status) -> *const c_char;
type GetProperties = unsafe extern "C" fn(*mut hipDeviceProp_t, i32) -> Status;

/// The functions of `libamdhip64`.
pub(crate) struct Api {
    table: Table,
    /// Fills in the structure of HIP 5, which later versions export under a name of its own.
    pub(crate) get_properties: Entry<GetProperties>,
}

impl Deref for Api {
    type Target = Table;

    fn deref(&self) -> &Table {
        &self.table
    }
}

impl Api {
    /// Opens the first of `paths` that loads.
    pub(crate) fn load(paths: &[&str]) -> Result<&'static Self> {
        // SAFETY: a library of such a name is the HIP runtime. Its `hipGetErrorName` takes any code
        // and returns a static string.
        unsafe {
            let library = Library::open("the HIP runtime", paths)?;
            let get_name: GetErrorName = library.function("hipGetErrorName")?;
            let names = StatusNames::new(move |status| get_name(status));
            let table = Table::resolve(&library, names)?;
            let get_properties = library
                .entry("hipGetDevicePropertiesR0000", names)
                .or_else(|_| library.entry("hipGetDeviceProperties", names))?;
            Ok(Box::leak(Box::new(Self { table, get_properties })))
        }
    }
}

#[cfg(test)]
mod tests {
    use offramp_core::ErrorKind;
    use offramp_driver::call;

    use super::{Api, LIBRARY_PATHS};

    #[test]
    fn every_symbol_resolves_in_the_installed_runtime_and_it_answers() {
        let api = Api::load(&LIBRARY_PATHS).unwrap_or_else(|error| panic!("{error}"));
        let mut count = 0;
        // SAFETY: the runtime only writes the count.
        match unsafe { call!(api.hipGetDeviceCount(&raw mut count)) } {
            Ok(()) => assert!(count > 0),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
                assert!(error.to_string().contains("hipErrorNoDevice"), "{error}");
                assert_eq!(crate::discover().err().map(|why| why.kind()), Some(error.kind()));
            }
        }
    }

    #[test]
    fn a_library_without_the_functions_is_refused() {
        let error = Api::load(&["libc.so.6"]).err().expect("libc is not HIP");
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert!(error.to_string().contains("`hipGetErrorName`"), "{error}");
    }
}

//! The parts of a backend that are particular to HIP.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use hip_sys::hiprt::{
    self, hipFunction_attribute as Attribute, hipFunction_t, hipGraph_t, hipGraphExec_t,
    hipMemcpyKind, hipModule_t, hipStream_t, hipStreamCaptureMode,
};
use offramp_core::{Address, MemoryKind, Rect, Result, fork};
use offramp_driver::{Calls, Driver, FillValue, KernelAttribute, call};

use crate::api::Api;
use crate::exit;

/// Coherent, so that the host sees a kernel's writes once any event behind it has completed.
const PINNED_FLAGS: u32 =
    hiprt::hipHostMallocPortable | hiprt::hipHostMallocMapped | hiprt::hipHostMallocCoherent;
const MANAGED_FLAGS: u32 = hiprt::hipMemAttachGlobal;
const BY_ADDRESS: hipMemcpyKind = hipMemcpyKind::hipMemcpyDefault;

/// One AMD GPU.
pub(crate) struct Hip {
    api: &'static Api,
    calls: Calls<Self>,
    device: i32,
}

impl Hip {
    pub(crate) fn new(api: &'static Api, device: i32) -> Self {
        let calls = Calls {
            create_stream: api.hipStreamCreateWithFlags,
            destroy_stream: api.hipStreamDestroy,
            query_stream: api.hipStreamQuery,
            stream_wait_event: api.hipStreamWaitEvent,
            create_event: api.hipEventCreateWithFlags,
            destroy_event: api.hipEventDestroy,
            record_event: api.hipEventRecord,
            query_event: api.hipEventQuery,
            elapsed_time: api.hipEventElapsedTime,
            get_function: api.hipModuleGetFunction,
            active_groups: api.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
            launch: api.hipModuleLaunchKernel,
            begin_capture: api.hipStreamBeginCapture,
            end_capture: api.hipStreamEndCapture,
            destroy_graph: api.hipGraphDestroy,
            launch_graph: api.hipGraphLaunch,
            destroy_executable: api.hipGraphExecDestroy,
            is_capturing: None,
        };
        Self { api, calls, device }
    }
}

fn pointer(address: Address) -> *mut c_void {
    address as *mut c_void
}

impl Driver for Hip {
    type Stream = hiprt::ihipStream_t;
    type Event = hiprt::ihipEvent_t;
    type Module = hiprt::ihipModule_t;
    type Function = hiprt::ihipModuleSymbol_t;
    type Graph = hiprt::ihipGraph;
    type Executable = hiprt::hipGraphExec;
    type CaptureMode = hipStreamCaptureMode;
    type Previous = i32;

    const RELAXED_CAPTURE: hipStreamCaptureMode = hipStreamCaptureMode::hipStreamCaptureModeRelaxed;
    const END_OF_OPTIONS: usize = 3;

    fn calls(&self) -> &Calls<Self> {
        &self.calls
    }

    #[inline]
    fn enter(&self) -> Result<Option<i32>> {
        exit::check()?;
        let mut current = 0;
        // SAFETY: the runtime only writes the number.
        unsafe { call!(self.api.hipGetDevice(&raw mut current)) }?;
        if current == self.device {
            return Ok(None);
        }
        // SAFETY: the call takes any number.
        unsafe { call!(self.api.hipSetDevice(self.device)) }?;
        Ok(Some(current))
    }

    #[inline]
    unsafe fn leave(&self, previous: i32) {
        // SAFETY: the call takes any number, and cannot fail for one that was current.
        let _ = unsafe { (self.api.hipSetDevice.function)(previous) };
    }

    unsafe fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Address> {
        let mut memory = null_mut();
        let out = &raw mut memory;
        // SAFETY: the runtime only writes the pointer.
        unsafe {
            match kind {
                MemoryKind::Device => call!(self.api.hipMalloc(out, size)),
                MemoryKind::Managed => call!(self.api.hipMallocManaged(out, size, MANAGED_FLAGS)),
                MemoryKind::Pinned => call!(self.api.hipHostMalloc(out, size, PINNED_FLAGS)),
            }
        }?;
        Ok(memory as Address)
    }

    unsafe fn free(&self, kind: MemoryKind, address: Address) -> Result<()> {
        let memory = pointer(address);
        // SAFETY: the allocation is live and unused, and goes back the way it came.
        unsafe {
            match kind {
                MemoryKind::Device | MemoryKind::Managed => call!(self.api.hipFree(memory)),
                MemoryKind::Pinned => call!(self.api.hipHostFree(memory)),
            }
        }
    }

    unsafe fn load(&self, image: &[u8]) -> Result<hipModule_t> {
        let mut module = null_mut();
        // SAFETY: the caller vouches for the code, and keeps it in place.
        unsafe { call!(self.api.hipModuleLoadData(&raw mut module, image.as_ptr().cast())) }?;
        Ok(module)
    }

    unsafe fn unload(&self, module: hipModule_t, _image: &[u8]) -> Result<()> {
        // The library may use the dynamic linker here, whose lock a forked child would find held.
        let _whole = fork::postpone();
        // SAFETY: the module is loaded and unused.
        unsafe { call!(self.api.hipModuleUnload(module)) }
    }

    unsafe fn variable(&self, module: hipModule_t, name: &CStr) -> Result<Address> {
        let (mut memory, mut size) = (null_mut(), 0);
        // SAFETY: the module is loaded. The size is not optional before HIP 6.
        unsafe {
            call!(self.api.hipModuleGetGlobal(
                &raw mut memory,
                &raw mut size,
                module,
                name.as_ptr()
            ))
        }?;
        Ok(memory as Address)
    }

    unsafe fn attribute(&self, kernel: hipFunction_t, which: KernelAttribute) -> Result<i32> {
        let attribute = match which {
            KernelAttribute::MaxGroupSize => Attribute::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            KernelAttribute::StaticLocal => Attribute::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            KernelAttribute::PrivateBytes => Attribute::HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
            KernelAttribute::Registers => Attribute::HIP_FUNC_ATTRIBUTE_NUM_REGS,
        };
        let mut value = 0;
        // SAFETY: the kernel is loaded.
        unsafe { call!(self.api.hipFuncGetAttribute(&raw mut value, attribute, kernel)) }?;
        Ok(value)
    }

    unsafe fn copy(
        &self,
        stream: hipStream_t,
        dst: Address,
        src: Address,
        len: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            call!(self.api.hipMemcpyAsync(pointer(dst), pointer(src), len, BY_ADDRESS, stream))
        }
    }

    unsafe fn copy_rect(
        &self,
        stream: hipStream_t,
        dst: Rect,
        src: Rect,
        width: usize,
        rows: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for both rectangles.
        unsafe {
            call!(self.api.hipMemcpy2DAsync(
                pointer(dst.address),
                dst.pitch,
                pointer(src.address),
                src.pitch,
                width,
                rows,
                BY_ADDRESS,
                stream
            ))
        }
    }

    unsafe fn fill(
        &self,
        stream: hipStream_t,
        dst: Address,
        value: FillValue,
        count: usize,
    ) -> Result<()> {
        let (api, dst) = (self.api, pointer(dst));
        // SAFETY: the caller vouches for the range and its alignment.
        unsafe {
            match value {
                FillValue::U8(value) => call!(api.hipMemsetD8Async(dst, value, count, stream)),
                FillValue::U16(value) => call!(api.hipMemsetD16Async(dst, value, count, stream)),
                FillValue::U32(value) => {
                    call!(api.hipMemsetD32Async(dst, value.cast_signed(), count, stream))
                }
            }
        }
    }

    unsafe fn instantiate(&self, graph: hipGraph_t) -> Result<hipGraphExec_t> {
        let mut executable = null_mut();
        // SAFETY: the graph is live, and the three outputs for diagnostics are optional.
        unsafe {
            call!(self.api.hipGraphInstantiate(
                &raw mut executable,
                graph,
                null_mut(),
                null_mut(),
                0
            ))
        }?;
        Ok(executable)
    }
}

//! The parts of a backend that are particular to CUDA.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{self, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

use cudarc::driver::sys::{
    self, CUDA_MEMCPY3D, CUcontext, CUdevice, CUfunction, CUfunction_attribute as Attribute,
    CUgraph, CUgraphExec, CUjit_option, CUmemorytype, CUmodule, CUstream, CUstreamCaptureMode,
};
use offramp_core::{Address, Error, MemoryKind, Pixels, RawTexture, Rect, Result, Sampling};
use offramp_driver::{Calls, Driver, FillValue, KernelAttribute, call, text};

use crate::api::Api;
use crate::info::Query;
use crate::texture::TextureLimits;
use crate::{hooks, texture};

const JIT_LOG_CAPACITY: usize = 16 << 10;
const PINNED_FLAGS: u32 = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
const LENT_FLAGS: u32 = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
const MANAGED_FLAGS: u32 = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;

/// One NVIDIA GPU.
pub(crate) struct Cuda {
    pub(crate) api: &'static Api,
    calls: Calls<Self>,
    device: CUdevice,
    /// The primary context, or null before first use. It is never released.
    context: AtomicPtr<sys::CUctx_st>,
    pub(crate) hook_workspace: Mutex<hooks::Workspace>,
    texture_limits: TextureLimits,
    shares_host_addresses: bool,
}

impl Cuda {
    pub(crate) fn new(query: &Query) -> Result<Self> {
        let Query { api, device } = *query;
        let calls = Calls {
            create_stream: api.cuStreamCreate,
            destroy_stream: api.cuStreamDestroy_v2,
            query_stream: api.cuStreamQuery,
            stream_wait_event: api.cuStreamWaitEvent,
            create_event: api.cuEventCreate,
            destroy_event: api.cuEventDestroy_v2,
            record_event: api.cuEventRecord,
            query_event: api.cuEventQuery,
            elapsed_time: api.cuEventElapsedTime,
            get_function: api.cuModuleGetFunction,
            active_groups: api.cuOccupancyMaxActiveBlocksPerMultiprocessor,
            launch: api.cuLaunchKernel,
            begin_capture: api.cuStreamBeginCapture_v2,
            end_capture: api.cuStreamEndCapture,
            destroy_graph: api.cuGraphDestroy,
            launch_graph: api.cuGraphLaunch,
            destroy_executable: api.cuGraphExecDestroy,
            is_capturing: Some(api.cuStreamIsCapturing),
        };
        Ok(Self {
            api,
            calls,
            device,
            context: AtomicPtr::default(),
            hook_workspace: Mutex::default(),
            texture_limits: query.texture_limits()?,
            shares_host_addresses: query.shares_host_addresses()?,
        })
    }

    #[inline]
    fn current_context(&self) -> Result<CUcontext> {
        let mut current = null_mut();
        // SAFETY: the driver only writes the handle.
        unsafe { call!(self.api.cuCtxGetCurrent(&raw mut current)) }?;
        Ok(current)
    }

    /// Threads that race here get the same context; an extra reference to it does no harm.
    #[cold]
    fn retain_context(&self) -> Result<CUcontext> {
        let mut context = null_mut();
        // SAFETY: the driver only writes the handle.
        unsafe { call!(self.api.cuDevicePrimaryCtxRetain(&raw mut context, self.device)) }?;
        self.context.store(context, Ordering::Release);
        Ok(context)
    }

    /// Loads an image, and puts the log of the driver's compiler into any refusal.
    ///
    /// # Safety
    /// As [`Driver::load`].
    unsafe fn load_with_log(&self, image: &[u8]) -> Result<CUmodule> {
        let mut log: Vec<c_char> = vec![0; JIT_LOG_CAPACITY];
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        let mut module = null_mut();
        // SAFETY: the image is whole and terminated, and each option has its value.
        let loaded = unsafe {
            call!(self.api.cuModuleLoadDataEx(
                &raw mut module,
                image.as_ptr().cast(),
                options.len() as u32,
                options.as_mut_ptr(),
                values.as_mut_ptr()
            ))
        };
        match (loaded, text(&log)) {
            (Ok(()), _) => Ok(module),
            (Err(Error::InvalidBinary(reason)), log) if !log.is_empty() => {
                Err(Error::InvalidBinary(format!("{reason}\n{log}")))
            }
            (Err(error), _) => Err(error),
        }
    }
}

impl Driver for Cuda {
    type Stream = sys::CUstream_st;
    type Event = sys::CUevent_st;
    type Module = sys::CUmod_st;
    type Function = sys::CUfunc_st;
    type Graph = sys::CUgraph_st;
    type Executable = sys::CUgraphExec_st;
    type CaptureMode = CUstreamCaptureMode;
    type Previous = CUcontext;

    const RELAXED_CAPTURE: CUstreamCaptureMode =
        CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    const END_OF_OPTIONS: usize = 0;

    fn calls(&self) -> &Calls<Self> {
        &self.calls
    }

    #[inline]
    fn enter(&self) -> Result<Option<CUcontext>> {
        let mut context = self.context.load(Ordering::Acquire);
        if context.is_null() {
            context = self.retain_context()?;
        }
        let current = self.current_context()?;
        if current == context {
            return Ok(None);
        }
        // SAFETY: the context is retained. Setting a context replaces the top of the thread's
        // stack, and setting null in `leave` pops it.
        unsafe { call!(self.api.cuCtxSetCurrent(context)) }?;
        Ok(Some(current))
    }

    /// On a thread with no context, the driver takes the stream's or answers "invalid context".
    /// Setting a context and clearing it again would add about a tenth to a launch.
    #[inline]
    fn may_skip_entering(&self) -> bool {
        let own = self.context.load(Ordering::Relaxed);
        self.current_context().is_ok_and(|current| current.is_null() || current == own)
    }

    #[inline]
    unsafe fn leave(&self, previous: CUcontext) {
        // SAFETY: it was current a moment ago. This fails only if its owner has destroyed it.
        let _ = unsafe { (self.api.cuCtxSetCurrent.function)(previous) };
    }

    unsafe fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Address> {
        let mut address = 0;
        let out = &raw mut address;
        // SAFETY: the driver only writes the address, and a host pointer is as wide as one.
        unsafe {
            match kind {
                MemoryKind::Device => call!(self.api.cuMemAlloc_v2(out, size)),
                MemoryKind::Managed => call!(self.api.cuMemAllocManaged(out, size, MANAGED_FLAGS)),
                MemoryKind::Pinned => {
                    call!(self.api.cuMemHostAlloc(out.cast(), size, PINNED_FLAGS))
                }
            }
        }?;
        Ok(address)
    }

    unsafe fn free(&self, kind: MemoryKind, address: Address) -> Result<()> {
        // SAFETY: the allocation is live and unused, and goes back the way it came.
        unsafe {
            match kind {
                MemoryKind::Device | MemoryKind::Managed => call!(self.api.cuMemFree_v2(address)),
                MemoryKind::Pinned => call!(self.api.cuMemFreeHost(address as *mut c_void)),
            }
        }
    }

    unsafe fn load(&self, image: &[u8]) -> Result<CUmodule> {
        let constructor = hooks::find(image)?.constructor;
        // SAFETY: the caller vouches for the code. If its constructors fail, nothing else has seen
        // the module.
        unsafe {
            let module = self.load_with_log(image)?;
            if let Err(error) = hooks::run(self, module, constructor.as_ref()) {
                let _ = call!(self.api.cuModuleUnload(module));
                return Err(error);
            }
            Ok(module)
        }
    }

    unsafe fn unload(&self, module: CUmodule, image: &[u8]) -> Result<()> {
        let destructor = hooks::find(image)?.destructor;
        // SAFETY: the module is loaded, and unused once its destructors have finished.
        unsafe {
            let destructed = hooks::run(self, module, destructor.as_ref());
            destructed.and(call!(self.api.cuModuleUnload(module)))
        }
    }

    unsafe fn variable(&self, module: CUmodule, name: &CStr) -> Result<Address> {
        let mut address = 0;
        // SAFETY: the module is loaded, and the size is optional.
        unsafe {
            call!(self.api.cuModuleGetGlobal_v2(
                &raw mut address,
                null_mut(),
                module,
                name.as_ptr()
            ))
        }?;
        Ok(address)
    }

    unsafe fn attribute(&self, kernel: CUfunction, which: KernelAttribute) -> Result<i32> {
        let attribute = match which {
            KernelAttribute::MaxGroupSize => Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            KernelAttribute::StaticLocal => Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            KernelAttribute::PrivateBytes => Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
            KernelAttribute::Registers => Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS,
        };
        let mut value = 0;
        // SAFETY: the kernel is loaded.
        unsafe { call!(self.api.cuFuncGetAttribute(&raw mut value, attribute, kernel)) }?;
        Ok(value)
    }

    unsafe fn allow_dynamic_local(&self, kernel: CUfunction, bytes: i32) -> Result<()> {
        let attribute = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the kernel is loaded.
        unsafe { call!(self.api.cuFuncSetAttribute(kernel, attribute, bytes)) }
    }

    unsafe fn copy(&self, stream: CUstream, dst: Address, src: Address, len: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe { call!(self.api.cuMemcpyAsync(dst, src, len, stream)) }
    }

    /// Uses the three-dimensional copy, because the two-dimensional one may refuse any pitch that
    /// the driver did not choose.
    unsafe fn copy_rect(
        &self,
        stream: CUstream,
        dst: Rect,
        src: Rect,
        width: usize,
        rows: usize,
    ) -> Result<()> {
        let copy = describe_copy(dst, src, width, rows);
        // SAFETY: the caller vouches for both rectangles.
        unsafe { call!(self.api.cuMemcpy3DAsync_v2(&raw const copy, stream)) }
    }

    unsafe fn fill(
        &self,
        stream: CUstream,
        dst: Address,
        value: FillValue,
        count: usize,
    ) -> Result<()> {
        let api = self.api;
        // SAFETY: the caller vouches for the range and its alignment.
        unsafe {
            match value {
                FillValue::U8(value) => call!(api.cuMemsetD8Async(dst, value, count, stream)),
                FillValue::U16(value) => call!(api.cuMemsetD16Async(dst, value, count, stream)),
                FillValue::U32(value) => call!(api.cuMemsetD32Async(dst, value, count, stream)),
            }
        }
    }

    unsafe fn instantiate(&self, graph: CUgraph) -> Result<CUgraphExec> {
        let mut executable = null_mut();
        // SAFETY: the graph is live.
        unsafe { call!(self.api.cuGraphInstantiateWithFlags(&raw mut executable, graph, 0)) }?;
        Ok(executable)
    }

    fn takes_texture(&self, pixels: &Pixels) -> bool {
        self.texture_limits.allow(pixels)
    }

    unsafe fn create_texture(&self, pixels: &Pixels, sampling: Sampling) -> Result<RawTexture> {
        // SAFETY: the contracts are the same.
        unsafe { texture::create(self.api, pixels, sampling) }
    }

    unsafe fn refresh_texture(
        &self,
        stream: CUstream,
        texture: RawTexture,
        pixels: &Pixels,
    ) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { texture::refresh(self.api, stream, texture, pixels) }
    }

    unsafe fn destroy_texture(&self, texture: RawTexture) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { texture::destroy(self.api, texture) }
    }

    unsafe fn register_host(&self, address: Address, size: usize, writable: bool) -> Result<()> {
        if !self.shares_host_addresses {
            return Err(Error::Unsupported(
                "this GPU cannot reach the program's memory at its own address".into(),
            ));
        }
        // SAFETY: the caller keeps the range mapped.
        let register = |access: u32| unsafe {
            call!(self.api.cuMemHostRegister_v2(address as *mut c_void, size, LENT_FLAGS | access))
        };
        // A page that is locked read-only cannot be locked for writing too, as a neighbouring loan
        // may need. So that flag is only for pages that the process itself cannot write.
        match register(0) {
            Err(Error::Driver(_) | Error::Unsupported(_)) if !writable => {
                register(sys::CU_MEMHOSTREGISTER_READ_ONLY)
            }
            outcome => outcome,
        }
    }

    unsafe fn unregister_host(&self, address: Address) -> Result<()> {
        // SAFETY: the range is registered and unused.
        unsafe { call!(self.api.cuMemHostUnregister(address as *mut c_void)) }
    }
}

/// A copy of one slice of `rows` rows, each `width` bytes.
pub(crate) fn describe_copy(dst: Rect, src: Rect, width: usize, rows: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        srcHost: ptr::null(),
        srcDevice: src.address,
        srcArray: null_mut(),
        reserved0: null_mut(),
        srcPitch: src.pitch,
        srcHeight: rows,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        dstHost: null_mut(),
        dstDevice: dst.address,
        dstArray: null_mut(),
        reserved1: null_mut(),
        dstPitch: dst.pitch,
        dstHeight: rows,
        WidthInBytes: width,
        Height: rows,
        Depth: 1,
    }
}

//! The peer: the CUDA driver API, called directly.

use std::ffi::c_void;
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use cudarc::driver::sys;

/// Calls the driver and checks its answer.
macro_rules! cuda {
    ($function:ident($($argument:expr),*)) => {{
        // SAFETY: `Raw` passes only its own live handles, and pointers to memory of the stated size.
        let status = unsafe { sys::$function($($argument),*) };
        ensure!(status == sys::CUresult::CUDA_SUCCESS, "{} failed: {status:?}", stringify!($function));
    }};
}

/// A stream, the `mix_in` kernel and its word of state, on the first device's primary context.
pub(crate) struct Raw {
    stream: sys::CUstream,
    kernel: sys::CUfunction,
    state: sys::CUdeviceptr,
}

pub(crate) struct Graph(sys::CUgraphExec);

/// Device memory of this size.
pub(crate) struct Block(sys::CUdeviceptr, usize);

impl Raw {
    /// `image` is a whole cubin for the device.
    pub(crate) fn new(image: &[u8]) -> Result<Self> {
        let (mut context, mut module, mut kernel, mut stream) =
            (null_mut(), null_mut(), null_mut(), null_mut());
        cuda!(cuDevicePrimaryCtxRetain(&raw mut context, 0));
        cuda!(cuCtxSetCurrent(context));
        cuda!(cuModuleLoadData(&raw mut module, image.as_ptr().cast()));
        cuda!(cuModuleGetFunction(&raw mut kernel, module, c"mix_in".as_ptr()));
        cuda!(cuStreamCreate(&raw mut stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32));
        Ok(Self { stream, kernel, state: Self::allocate(4)?.0 })
    }

    pub(crate) fn launch(&self) -> Result<()> {
        let (mut state, mut value) = (self.state, 1u32);
        let mut params: [*mut c_void; 2] = [(&raw mut state).cast(), (&raw mut value).cast()];
        cuda!(cuLaunchKernel(
            self.kernel,
            1,
            1,
            1,
            1,
            1,
            1,
            0,
            self.stream,
            params.as_mut_ptr(),
            null_mut()
        ));
        Ok(())
    }

    pub(crate) fn sync(&self) -> Result<()> {
        cuda!(cuStreamSynchronize(self.stream));
        Ok(())
    }

    pub(crate) fn record(&self, launches: u32) -> Result<Graph> {
        let (mut graph, mut executable) = (null_mut(), null_mut());
        cuda!(cuStreamBeginCapture_v2(
            self.stream,
            sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED
        ));
        (0..launches).try_for_each(|_| self.launch())?;
        cuda!(cuStreamEndCapture(self.stream, &raw mut graph));
        cuda!(cuGraphInstantiateWithFlags(&raw mut executable, graph, 0));
        Ok(Graph(executable))
    }

    pub(crate) fn replay(&self, graph: &Graph) -> Result<()> {
        cuda!(cuGraphLaunch(graph.0, self.stream));
        Ok(())
    }

    pub(crate) fn allocate(size: usize) -> Result<Block> {
        let mut address = 0;
        cuda!(cuMemAlloc_v2(&raw mut address, size));
        Ok(Block(address, size))
    }

    pub(crate) fn free(block: Block) -> Result<()> {
        cuda!(cuMemFree_v2(block.0));
        Ok(())
    }

    pub(crate) fn write(&self, block: &Block, bytes: &[u8]) -> Result<()> {
        cuda!(cuMemcpyHtoDAsync_v2(
            block.0,
            bytes.as_ptr().cast(),
            bytes.len().min(block.1),
            self.stream
        ));
        self.sync()
    }

    pub(crate) fn read(&self, bytes: &mut [u8], block: &Block) -> Result<()> {
        cuda!(cuMemcpyDtoHAsync_v2(
            bytes.as_mut_ptr().cast(),
            block.0,
            bytes.len().min(block.1),
            self.stream
        ));
        self.sync()
    }
}

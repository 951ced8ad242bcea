//! Global constructors and destructors, which NVIDIA's driver leaves to its caller.
//!
//! LLVM gives each one a variable that holds its address, and adds a kernel that calls everything
//! in an array between two pointers. We build that array and launch the kernel.

use std::ffi::CString;
use std::ptr::null_mut;

use cudarc::driver::sys::{CUmodule, CUstream, CUstream_flags};
use offramp_binary::{Hook, HookTable};
use offramp_core::{Address, Error, Grid, MemoryKind, Result};
use offramp_driver::{Driver, call, launch};

use crate::driver::Cuda;

const ONE_WORK_ITEM: Grid = Grid { groups: [1; 3], group_size: [1; 3], dynamic_local: 0 };
const POINTER_SIZE: usize = size_of::<Address>();

/// What an image runs when it is loaded and unloaded.
#[derive(Default)]
pub(crate) struct Hooks {
    pub(crate) constructor: Option<Hook>,
    pub(crate) destructor: Option<Hook>,
}

pub(crate) fn find(image: &[u8]) -> Result<Hooks> {
    let binary =
        offramp_binary::inspect(image).map_err(|error| Error::InvalidBinary(error.to_string()))?;
    let image = binary.images.into_iter().next();
    Ok(image.map_or_else(Hooks::default, |image| Hooks {
        constructor: image.constructor,
        destructor: image.destructor,
    }))
}

/// Runs `hook`, if there is one, on a stream of its own and waits for it.
///
/// # Safety
/// The device is current, and `hook` describes `module`, which nothing else is using.
pub(crate) unsafe fn run(cuda: &Cuda, module: CUmodule, hook: Option<&Hook>) -> Result<()> {
    let Some(hook) = hook else { return Ok(()) };
    let api = cuda.api;
    let entries = hook.table.as_ref().map_or(0, |table| table.entries.len());
    let mut stream = null_mut();
    // SAFETY: the array has room for the table and its two bounds, and both it and the stream are
    // released only after the wait.
    unsafe {
        call!(api.cuStreamCreate(&raw mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
        let array = cuda.allocate(MemoryKind::Pinned, (entries + 2) * POINTER_SIZE);
        let result = array.and_then(|array| {
            let enqueued = enqueue(cuda, stream, module, hook, array);
            let finished = call!(api.cuStreamSynchronize(stream));
            enqueued.and(finished).and(cuda.free(MemoryKind::Pinned, array))
        });
        result.and(call!(api.cuStreamDestroy_v2(stream)))
    }
}

/// # Safety
/// As [`run`]. `array` is pinned memory with room for two pointers more than the hook's table.
unsafe fn enqueue(
    cuda: &Cuda,
    stream: CUstream,
    module: CUmodule,
    hook: &Hook,
    array: Address,
) -> Result<()> {
    let name = c_name(&hook.kernel)?;
    let mut kernel = null_mut();
    // SAFETY: the hook's kernel takes no arguments, and finds its table filled in before it runs.
    unsafe {
        if let Some(table) = &hook.table {
            publish(cuda, stream, module, table, array)?;
        }
        call!(cuda.api.cuModuleGetFunction(&raw mut kernel, module, name.as_ptr()))?;
        launch(cuda.calls(), stream, kernel, &ONE_WORK_ITEM, &[])
    }
}

/// Gathers the table's entries into `array`, and points the module's two bounds at it.
///
/// # Safety
/// As [`enqueue`].
unsafe fn publish(
    cuda: &Cuda,
    stream: CUstream,
    module: CUmodule,
    table: &HookTable,
    array: Address,
) -> Result<()> {
    let slot = |index: usize| array + (index * POINTER_SIZE) as Address;
    let count = table.entries.len();
    // SAFETY: each variable holds one pointer. The two slots behind the entries are host memory
    // that carries the bounds to the device.
    unsafe {
        let variable = |name: &str| cuda.variable(module, &c_name(name)?);
        for (index, entry) in table.entries.iter().enumerate() {
            cuda.copy(stream, slot(index), variable(entry)?, POINTER_SIZE)?;
        }
        (slot(count) as *mut [Address; 2]).write([slot(0), slot(count)]);
        cuda.copy(stream, variable(&table.start)?, slot(count), POINTER_SIZE)?;
        cuda.copy(stream, variable(&table.end)?, slot(count + 1), POINTER_SIZE)
    }
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::InvalidBinary(format!("a symbol is named {name:?}")))
}

//! Global constructors and destructors, which NVIDIA's driver leaves to its caller.
//!
//! LLVM gives each one a variable that holds its address, and adds a kernel that calls everything
//! in an array between two pointers. We build that array and launch the kernel.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::PoisonError;

use cudarc::driver::sys::{CUmodule, CUstream, CUstream_flags};
use offramp_binary::{Hook, HookTable};
use offramp_core::{Address, Error, Grid, MemoryKind, Result};
use offramp_driver::{Driver, call, launch};

use crate::driver::Cuda;

const ONE_WORK_ITEM: Grid = Grid { groups: [1; 3], group_size: [1; 3], dynamic_local: 0 };
const POINTER_SIZE: usize = size_of::<Address>();
const POINTERS_IN_A_PAGE: usize = 4096 / POINTER_SIZE;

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

/// A device's stream and array for running hooks. They are made for the first hook and then kept,
/// because pinning memory takes longer than loading a module.
#[derive(Default)]
pub(crate) struct Workspace {
    stream: Option<usize>,
    /// Pinned memory, and how many pointers it holds.
    array: Option<(Address, usize)>,
}

impl Workspace {
    /// # Safety
    /// The device is current.
    unsafe fn stream(&mut self, cuda: &Cuda) -> Result<CUstream> {
        if let Some(stream) = self.stream {
            return Ok(stream as CUstream);
        }
        let (mut stream, flags) = (null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: the driver only writes the handle.
        unsafe { call!(cuda.api.cuStreamCreate(&raw mut stream, flags)) }?;
        self.stream = Some(stream as usize);
        Ok(stream)
    }

    /// # Safety
    /// The device is current, and the stream is idle.
    unsafe fn array(&mut self, cuda: &Cuda, pointers: usize) -> Result<Address> {
        if let Some((small, _)) = self.array.take_if(|(_, capacity)| *capacity < pointers) {
            // SAFETY: only work on the stream ever used it.
            unsafe { cuda.free(MemoryKind::Pinned, small) }?;
        }
        if let Some((array, _)) = self.array {
            return Ok(array);
        }
        let capacity = pointers.next_multiple_of(POINTERS_IN_A_PAGE);
        // SAFETY: the device is current.
        let array = unsafe { cuda.allocate(MemoryKind::Pinned, capacity * POINTER_SIZE) }?;
        self.array = Some((array, capacity));
        Ok(array)
    }
}

/// Runs `hook`, if there is one, and waits for it.
///
/// # Safety
/// The device is current, and `hook` describes `module`, which nothing else is using.
pub(crate) unsafe fn run(cuda: &Cuda, module: CUmodule, hook: Option<&Hook>) -> Result<()> {
    let Some(hook) = hook else { return Ok(()) };
    let entries = hook.table.as_ref().map_or(0, |table| table.entries.len());
    let mut workspace = cuda.hook_workspace.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the array has room for the table and its two bounds. The stream is idle whenever the
    // lock is free.
    unsafe {
        let stream = workspace.stream(cuda)?;
        let enqueued = enqueue(cuda, stream, module, hook, workspace.array(cuda, entries + 2)?);
        enqueued.and(call!(cuda.api.cuStreamSynchronize(stream)))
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

//! What a vendor's crate supplies.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use offramp_core::{Address, Error, Grid, MemoryKind, Pixels, RawTexture, Rect, Result, Sampling};

use crate::{Entry, Status, call};

macro_rules! calls {
    ($($(#[$doc:meta])* $name:ident($($parameter:ty),* $(,)?);)*) => {
        /// The entry points that have the same signature and meaning in every driver.
        pub struct Calls<D: Driver> {$(
            $(#[$doc])*
            pub $name: Entry<unsafe extern "C" fn($($parameter),*) -> Status>,
        )*
            /// Gives a number that is not zero while a stream is being captured into a graph. A driver
            /// without it shares no streams.
            pub is_capturing:
                Option<Entry<unsafe extern "C" fn(*mut D::Stream, *mut u32) -> Status>>,
        }
    };
}

calls! {
    /// Creates a stream with the given flags.
    create_stream(*mut *mut D::Stream, u32);
    /// Destroys a stream.
    destroy_stream(*mut D::Stream);
    /// Polls a stream.
    query_stream(*mut D::Stream);
    /// Makes a stream wait for an event.
    stream_wait_event(*mut D::Stream, *mut D::Event, u32);
    /// Creates an event with the given flags.
    create_event(*mut *mut D::Event, u32);
    /// Destroys an event.
    destroy_event(*mut D::Event);
    /// Records an event on a stream.
    record_event(*mut D::Event, *mut D::Stream);
    /// Polls an event.
    query_event(*mut D::Event);
    /// Gives the milliseconds between two events.
    elapsed_time(*mut f32, *mut D::Event, *mut D::Event);
    /// Finds a kernel by name.
    get_function(*mut *mut D::Function, *mut D::Module, *const c_char);
    /// Gives the groups of a size and an amount of dynamic local memory that fit a compute unit.
    active_groups(*mut i32, *mut D::Function, i32, usize);
    /// Launches a kernel: groups, group size, dynamic local memory, stream, arguments.
    launch(
        *mut D::Function, u32, u32, u32, u32, u32, u32, u32,
        *mut D::Stream, *mut *mut c_void, *mut *mut c_void,
    );
    /// Starts capturing what is submitted to a stream.
    begin_capture(*mut D::Stream, D::CaptureMode);
    /// Ends a capture and gives its graph.
    end_capture(*mut D::Stream, *mut *mut D::Graph);
    /// Destroys a graph.
    destroy_graph(*mut D::Graph);
    /// Launches an instantiated graph.
    launch_graph(*mut D::Executable, *mut D::Stream);
    /// Destroys an instantiated graph.
    destroy_executable(*mut D::Executable);
}

/// A figure that the driver knows about a kernel.
#[derive(Clone, Copy, Debug)]
pub enum KernelAttribute {
    /// The most work-items in a group.
    MaxGroupSize,
    /// Declared local memory in bytes.
    StaticLocal,
    /// Private memory outside registers in bytes.
    PrivateBytes,
    /// Registers for each work-item.
    Registers,
}

/// The element that a fill repeats.
#[derive(Clone, Copy, Debug)]
pub enum FillValue {
    /// One byte.
    U8(u8),
    /// Two bytes.
    U16(u16),
    /// Four bytes.
    U32(u32),
}

/// One device as its vendor's driver presents it: the parts in which drivers differ.
///
/// # Safety of the methods
/// Each `unsafe` method is called between [`Driver::enter`] and [`Driver::leave`], under the
/// contract of the [`Backend`](offramp_core::Backend) method or
/// [`Command`](offramp_core::Command) that it serves.
#[expect(clippy::missing_safety_doc, reason = "one contract covers every method")]
pub trait Driver: Send + Sync + Sized + 'static {
    /// What a stream handle points to.
    type Stream;
    /// What an event handle points to.
    type Event;
    /// What a module handle points to.
    type Module;
    /// What a kernel handle points to.
    type Function;
    /// What a graph handle points to.
    type Graph;
    /// What the handle of an instantiated graph points to.
    type Executable;
    /// The bindings' type for capture modes.
    type CaptureMode;
    /// What was current on a thread before [`Driver::enter`].
    type Previous;

    /// The capture mode that restricts no thread.
    const RELAXED_CAPTURE: Self::CaptureMode;
    /// The marker that ends a launch's list of options.
    const END_OF_OPTIONS: usize;

    /// The entry points that all drivers share.
    fn calls(&self) -> &Calls<Self>;

    /// Makes the device current on this thread. Returns what it replaced, unless it was current.
    fn enter(&self) -> Result<Option<Self::Previous>>;

    /// Whether a launch, or a call on an event, is worth trying without [`Driver::enter`]. Such a
    /// call must then either work, or do nothing and fail with [`Error::Driver`].
    fn may_skip_entering(&self) -> bool {
        false
    }

    /// Undoes [`Driver::enter`].
    unsafe fn leave(&self, previous: Self::Previous);

    /// Allocates memory.
    unsafe fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Address>;

    /// Frees memory.
    unsafe fn free(&self, kind: MemoryKind, address: Address) -> Result<()>;

    /// Loads a module and runs its constructors. `image` is aligned, has a zero byte behind it, and
    /// stays in place until the module is unloaded.
    unsafe fn load(&self, image: &[u8]) -> Result<*mut Self::Module>;

    /// Runs the destructors of the module that was loaded from `image`, and unloads it.
    unsafe fn unload(&self, module: *mut Self::Module, image: &[u8]) -> Result<()>;

    /// Finds a global variable.
    unsafe fn variable(&self, module: *mut Self::Module, name: &CStr) -> Result<Address>;

    /// Reads a figure about a kernel.
    unsafe fn attribute(&self, kernel: *mut Self::Function, which: KernelAttribute) -> Result<i32>;

    /// Lets launches of `kernel` ask for up to `bytes` of dynamic local memory, where the driver
    /// has a lower limit by default.
    unsafe fn allow_dynamic_local(&self, _kernel: *mut Self::Function, _bytes: i32) -> Result<()> {
        Ok(())
    }

    /// Enqueues a copy, whose direction follows from the addresses.
    unsafe fn copy(
        &self,
        stream: *mut Self::Stream,
        dst: Address,
        src: Address,
        len: usize,
    ) -> Result<()>;

    /// Enqueues a rectangular copy whose pitches and row count fit an `i32`.
    unsafe fn copy_rect(
        &self,
        stream: *mut Self::Stream,
        dst: Rect,
        src: Rect,
        width: usize,
        rows: usize,
    ) -> Result<()>;

    /// Enqueues a fill of `count` elements.
    unsafe fn fill(
        &self,
        stream: *mut Self::Stream,
        dst: Address,
        value: FillValue,
        count: usize,
    ) -> Result<()>;

    /// Makes a graph launchable.
    unsafe fn instantiate(&self, graph: *mut Self::Graph) -> Result<*mut Self::Executable>;

    /// Whether texture units can sample `pixels`. If they never can, the next three are not called.
    fn takes_texture(&self, _pixels: &Pixels) -> bool {
        false
    }

    /// Creates a texture.
    unsafe fn create_texture(&self, _pixels: &Pixels, _sampling: Sampling) -> Result<RawTexture> {
        Err(not_offered("textures"))
    }

    /// Enqueues a copy of a volume's pixels into its texture.
    unsafe fn refresh_texture(
        &self,
        _stream: *mut Self::Stream,
        _texture: RawTexture,
        _pixels: &Pixels,
    ) -> Result<()> {
        Err(not_offered("textures"))
    }

    /// Destroys a texture.
    unsafe fn destroy_texture(&self, _texture: RawTexture) -> Result<()> {
        Err(not_offered("textures"))
    }

    /// Locks the process's memory and maps it at its own address.
    unsafe fn register_host(&self, _address: Address, _size: usize, _writable: bool) -> Result<()> {
        Err(not_offered("borrowing the program's memory"))
    }

    /// Undoes [`Driver::register_host`].
    unsafe fn unregister_host(&self, _address: Address) -> Result<()> {
        Err(not_offered("borrowing the program's memory"))
    }
}

fn not_offered(what: &str) -> Error {
    Error::Unsupported(format!("offramp does not offer {what} on this vendor's GPUs"))
}

/// Enqueues a kernel with its arguments in one block.
///
/// # Errors
/// The driver's.
///
/// # Safety
/// The device is current unless [`Driver::may_skip_entering`], and the rules of
/// [`Command::Launch`](offramp_core::Command) hold.
#[inline]
pub unsafe fn launch<D: Driver>(
    calls: &Calls<D>,
    stream: *mut D::Stream,
    kernel: *mut D::Function,
    grid: &Grid,
    args: &[u8],
) -> Result<()> {
    const BUFFER_POINTER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    let marker = std::ptr::without_provenance_mut::<c_void>;
    let mut size = args.len();
    let mut options = [
        marker(BUFFER_POINTER),
        args.as_ptr().cast_mut().cast(),
        marker(BUFFER_SIZE),
        (&raw mut size).cast(),
        marker(D::END_OF_OPTIONS),
    ];
    let options = if args.is_empty() { null_mut() } else { options.as_mut_ptr() };
    let Grid { groups: [x, y, z], group_size: [width, height, depth], dynamic_local } = *grid;
    // SAFETY: the caller vouches for the launch. The driver only reads `options` and `args`, and
    // has copied them when it returns.
    unsafe {
        call!(calls.launch(
            kernel,
            x,
            y,
            z,
            width,
            height,
            depth,
            dynamic_local,
            stream,
            null_mut(),
            options
        ))
    }
}

//! The C entry points.
//!
//! rustc puts every `#[no_mangle]` function in a version script of its own that has no version, and
//! clients ask for `VERS1.0`. So each exported symbol is instead one jump, written in assembly, to
//! an ordinary function; `exports.map` gives those symbols their version. A `WithCodeLoc` twin is a
//! second name for the same jump: its extra, last argument is the caller's to clean up.

use std::any::Any;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use offramp_core::Handle;

use crate::abi::{
    AllocType, Code, DeviceCallback, DeviceKey, EventKey, HostFunction, LaunchSize, MemoryKey,
    PlatformKey, QueueKey, SymbolKey, SymbolKind,
};
use crate::api::{device, launch, lifetime, memory, program, queue, registration, transfer};
use crate::objects::{
    DeviceObject, EventObject, PlatformObject, ProgramObject, QueueObject, SymbolObject,
};
use crate::pointer::{In, Out, Text};
use crate::status::{Failure, Result, Status};
use crate::{info, trace};

type PlatformHandle = Handle<PlatformObject>;
type DeviceHandle = Handle<DeviceObject>;
type QueueHandle = Handle<QueueObject>;
type EventHandle = Handle<EventObject>;
type ProgramHandle = Handle<ProgramObject>;
type SymbolHandle = Handle<SymbolObject>;

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {function}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {function}"
    };
}

macro_rules! define {
    ($($part:expr),*) => {
        concat!(".globl ", $($part,)* "\n.type ", $($part,)* ", %function\n", $($part,)* ":")
    };
}

/// Exports each C function, with the header's parameter names, as a call of a Rust one.
macro_rules! exports {
    ($($name:ident($($arg:ident: $type:ty),*) => $body:path;)*) => {$(
        #[expect(non_snake_case, reason = "the names are the header's, and are traced")]
        unsafe extern "C" fn $name($($arg: $type),*) -> Status {
            let _call = offramp_runtime::trace::call(stringify!($name));
            // SAFETY: the C caller promises what the header asks, and no body needs more.
            #[allow(unused_unsafe, reason = "only some bodies take bare pointers")]
            let result = guard(stringify!($name), || unsafe { $body($($arg),*) });
            if trace::is_enabled() {
                trace::print(stringify!($name), &[$((stringify!($arg), &$arg)),*], &result);
            }
            result.err().map(Failure::into_status)
        }

        std::arch::global_asm!(
            ".balign 4",
            define!(stringify!($name)),
            define!(stringify!($name), "WithCodeLoc"),
            jump!(),
            function = sym $name,
        );
    )*};
}

/// Runs a call's body if the library is started, and keeps a panic from reaching C.
#[inline(always)]
fn guard(name: &str, body: impl FnOnce() -> Result) -> Result {
    if name != "olInit" {
        lifetime::expect_started()?;
    }
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(internal_error(&*panic)))
}

#[cold]
fn internal_error(panic: &(dyn Any + Send)) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
    Failure::new(Code::UNKNOWN, format!("internal error in offramp: {text}"))
}

exports! {
    olInit() => lifetime::init;
    olShutDown() => lifetime::shut_down;

    olIterateDevices(Callback: Option<DeviceCallback>, UserData: *mut c_void) => device::iterate;
    olGetDeviceInfo(
        Device: DeviceHandle, PropName: DeviceKey, PropSize: usize, PropValue: *mut c_void
    ) => info::get;
    olGetDeviceInfoSize(
        Device: DeviceHandle, PropName: DeviceKey, PropSizeRet: Out<usize>
    ) => info::size;
    olGetPlatformInfo(
        Platform: PlatformHandle, PropName: PlatformKey, PropSize: usize, PropValue: *mut c_void
    ) => info::get;
    olGetPlatformInfoSize(
        Platform: PlatformHandle, PropName: PlatformKey, PropSizeRet: Out<usize>
    ) => info::size;

    olMemAlloc(
        Device: DeviceHandle, Type: AllocType, Size: usize, AllocationOut: Out<u64>
    ) => memory::allocate;
    olMemFree(Address: *const c_void) => memory::free;
    olGetMemInfo(
        Ptr: *const c_void, PropName: MemoryKey, PropSize: usize, PropValue: *mut c_void
    ) => info::get;
    olGetMemInfoSize(Ptr: *const c_void, PropName: MemoryKey, PropSizeRet: Out<usize>) => info::size;
    olMemRegister(
        Device: DeviceHandle, Ptr: *const c_void, Size: usize, Flags: u32, PinnedPtr: Out<u64>
    ) => registration::register;
    olMemUnregister(Device: DeviceHandle, Ptr: *const c_void) => registration::unregister;
    olMemcpy(
        Queue: QueueHandle, DstPtr: *mut c_void, DstDevice: DeviceHandle, SrcPtr: *const c_void,
        SrcDevice: DeviceHandle, Size: usize
    ) => transfer::copy;
    olMemFill(
        Queue: QueueHandle, Ptr: *mut c_void, PatternSize: usize, PatternPtr: *const u8,
        FillSize: usize
    ) => transfer::fill;

    olCreateQueue(Device: DeviceHandle, Queue: Out<QueueHandle>) => queue::create;
    olDestroyQueue(Queue: QueueHandle) => queue::destroy;
    olSyncQueue(Queue: QueueHandle) => queue::sync;
    olGetQueueInfo(
        Queue: QueueHandle, PropName: QueueKey, PropSize: usize, PropValue: *mut c_void
    ) => info::get;
    olGetQueueInfoSize(Queue: QueueHandle, PropName: QueueKey, PropSizeRet: Out<usize>) => info::size;
    olLaunchHostFunction(
        Queue: QueueHandle, Callback: Option<HostFunction>, UserData: *mut c_void
    ) => queue::call;

    olCreateEvent(Queue: QueueHandle, Event: Out<EventHandle>) => queue::create_event;
    olDestroyEvent(Event: EventHandle) => queue::destroy_event;
    olSyncEvent(Event: EventHandle) => queue::sync_event;
    olWaitEvents(Queue: QueueHandle, Events: *const EventHandle, NumEvents: usize) => queue::wait_for;
    olGetEventInfo(
        Event: EventHandle, PropName: EventKey, PropSize: usize, PropValue: *mut c_void
    ) => info::get;
    olGetEventInfoSize(Event: EventHandle, PropName: EventKey, PropSizeRet: Out<usize>) => info::size;

    olCreateProgram(
        Device: DeviceHandle, ProgData: *const u8, ProgDataSize: usize, Program: Out<ProgramHandle>
    ) => program::create;
    olIsValidBinary(
        Device: DeviceHandle, ProgData: *const u8, ProgDataSize: usize, Valid: Out<bool>
    ) => program::is_valid;
    olDestroyProgram(Program: ProgramHandle) => program::destroy;
    olGetSymbol(
        Program: ProgramHandle, Name: Text, Kind: SymbolKind, Symbol: Out<SymbolHandle>
    ) => program::symbol;
    olGetSymbolInfo(
        Symbol: SymbolHandle, PropName: SymbolKey, PropSize: usize, PropValue: *mut c_void
    ) => info::get;
    olGetSymbolInfoSize(
        Symbol: SymbolHandle, PropName: SymbolKey, PropSizeRet: Out<usize>
    ) => info::size;

    olLaunchKernel(
        Queue: QueueHandle, Device: DeviceHandle, Kernel: SymbolHandle, ArgumentsData: *const u8,
        ArgumentsSize: usize, LaunchSizeArgs: In<LaunchSize>
    ) => launch::launch;
    olCalculateOptimalOccupancy(
        Device: DeviceHandle, Kernel: SymbolHandle, SharedMemory: usize, GroupSize: Out<usize>
    ) => launch::occupancy;
}

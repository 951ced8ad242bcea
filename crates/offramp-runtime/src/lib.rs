//! Every rule and optimisation of offramp that is the same for all vendors, with untyped memory.
//! The `offramp` crate and the C libraries are translations onto it; it is not a stable API.
//!
//! - **The runtime validates, and backends trust.** Nothing reaches a [`Backend`] unchecked.
//! - **Work is tracked by position.** Each command takes the next number on its queue. Memory
//!   remembers the positions that use it, and a driver event is recorded only when somebody asks.
//! - **Commands go straight to the driver** unless they wait on the host. Then the queue holds
//!   them and a thread of ours feeds them on, so a driver's stream never waits for user code.
//! - **Nothing waits in `Drop`.** What is dropped while in use is released when the work is done.
//!
//! [`Backend`]: offramp_core::Backend

mod clock;
mod device;
mod event;
mod fork;
mod image;
mod interop;
mod log;
mod memory;
mod platform;
mod program;
mod queue;
mod select;
mod service;
mod timeline;
pub mod trace;
mod transfer;
mod watcher;

pub use device::Device;
pub use event::Event;
pub use image::{Image, ImageArg, ImageLayout, encode_pixel};
pub use interop::Loan;
pub use memory::{Access, HostAccess, Memory, Region, RegionKind, Use, free_all_raw, free_raw};
pub use offramp_compiler as compiler;
pub use offramp_core::{
    Address, Capabilities, DeviceInfo, DeviceType, Error, ErrorKind, EventKind, FloatCaps,
    KernelLimits, MemoryKind, Platform, Result, Target, VectorWidths,
};
pub use platform::{PlatformStatus, Runtime};
pub use program::{
    Arg, Bounds, Check, FaultHook, Generator, Kernel, Module, Occupancy, PRINTF_BUFFER_BYTES,
    Packed, Param, ParamKind, Program, Range, Toolchain,
};
pub use queue::{Blocking, Queue, Recording};
pub use transfer::{Location, Pitched};
pub use watcher::after_pending_work;

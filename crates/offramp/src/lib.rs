//! Runs kernels on NVIDIA GPUs, AMD GPUs and every core of the CPU, with no vendor SDK.
//! The AMD backend has not been run on AMD hardware.
//!
//! ```
//! let device = offramp::Device::best()?;
//! let queue = device.queue()?;
//!
//! let mut numbers = queue.upload(&[1u32, 2, 3, 4])?;
//! queue.fill(numbers.slice_mut(2..)?, 9)?;
//! assert_eq!(queue.download(&numbers)?, [1, 2, 9, 9]);
//! # Ok::<(), offramp::Error>(())
//! ```
//!
//! - Only loading native code and launching a kernel are `unsafe`.
//! - A [`Buffer`] starts as zeros. Commands that conflict on one run in the order of their calls,
//!   on whatever queues and devices. Dropping anything while work uses it is safe, and never waits.
//! - Everything is `Send + Sync`.
//! - Drivers are opened when their devices are first asked for. A missing one removes its
//!   platform, and [`platforms`] says why.

mod args;
mod buffer;
mod device;
mod event;
mod module;
mod program;
mod queue;
mod range;
mod registry;
mod slice;
mod toolchain;
mod transfer;

pub use args::{Arg, Args, Local};
pub use buffer::{Buffer, View, ViewMut};
pub use bytemuck::{Pod, Zeroable};
pub use device::{Device, Platform, platforms};
pub use event::{Event, EventFuture};
pub use module::Module;
pub use offramp_runtime::{
    DeviceInfo, DeviceType, Error, ErrorKind, FloatCaps, Occupancy, Param, ParamKind, Result,
    Target, VectorWidths,
};
pub use program::{Kernel, Program};
pub use queue::{Queue, Recording};
pub use range::{Extent, Range};
pub use slice::{Slice, SliceMut};
pub use transfer::Transfer;

/// The untyped runtime with this build's backends, for offramp's own C libraries and tools.
/// Not part of the stable API.
#[doc(hidden)]
pub use registry::runtime;

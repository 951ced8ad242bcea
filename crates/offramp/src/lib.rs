//! Runs kernels on NVIDIA GPUs, AMD GPUs and every core of the CPU, with no vendor SDK.
//! The AMD backend has not been run on AMD hardware.
//!
//! ```
//! let device = offramp::Device::best()?;
//! let program = device.compile(
//!     "kernel void saxpy(float a, global const float *x, global float *y) {
//!          size_t i = get_global_id(0);
//!          y[i] += a * x[i];
//!      }",
//! )?;
//!
//! let queue = device.queue()?;
//! let x = queue.upload(&[1.0f32, 2.0, 3.0])?;
//! let mut y = queue.upload(&[0.5f32; 3])?;
//! queue.run(&program.kernel("saxpy")?.checked()?, x.len(), (2.0f32, &x, &mut y))?;
//! assert_eq!(queue.download(&y)?, [2.5, 4.5, 6.5]);
//! # Ok::<(), offramp::Error>(())
//! ```
//!
//! - `offramp-build` turns `.cl` files into typed functions, so that the call above becomes
//!   `kernels.saxpy(&queue, n, 2.0, &x, &mut y)` and needs no clang at run time.
//! - Only loading native code and [launching](Queue::launch) an unchecked kernel are `unsafe`.
//! - A [`Buffer`] starts as zeros. Commands that conflict on one run in the order of their calls,
//!   on whatever queues and devices. Dropping anything while work uses it is safe, and never waits.
//! - Everything that can be kept is `Send + Sync`.
//! - Drivers are opened when their devices are first asked for. A missing one removes its
//!   platform, and [`platforms`] says why.

mod args;
mod buffer;
mod checked;
#[cfg(feature = "cuda-unversioned")]
pub mod cuda;
mod device;
mod event;
mod image;
mod lend;
mod module;
mod program;
mod queue;
mod range;
mod registry;
mod slice;
mod toolchain;
mod transfer;
pub mod vector;

pub use args::{Arg, Args, Local};
pub use buffer::{Buffer, View, ViewMut};
pub use bytemuck::{Pod, Zeroable};
pub use checked::{Check, CheckedKernel};
pub use device::{Device, Platform, platforms};
pub use event::{Event, EventFuture};
pub use half::f16;
pub use image::{Image, Sampler, Shape};
pub use lend::Lender;
pub use module::Module;
pub use offramp_runtime::compiler::ir::image::{
    Addressing, ChannelOrder, ChannelType, Filter, Format,
};
pub use offramp_runtime::{
    DeviceInfo, DeviceType, Error, ErrorKind, FloatCaps, Occupancy, Param, ParamKind, Result,
    Target, VectorWidths,
};
pub use program::{Kernel, Program};
pub use queue::{Queue, Recording};
pub use range::{Extent, Range};
pub use slice::{Slice, SliceMut};
pub use transfer::Transfer;

/// Includes the bindings that `offramp-build` generated in the build script, or those that it
/// generated under the given name.
#[macro_export]
macro_rules! include_kernels {
    () => {
        $crate::include_kernels!("kernels");
    };
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/offramp/", $name, ".rs"));
    };
}

/// The untyped runtime with this build's backends, for offramp's own C libraries and tools.
/// Not part of the stable API.
#[doc(hidden)]
pub use registry::runtime;

/// Runs the guide's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;

//! The words that every offramp crate shares: errors, checked handles, device descriptions and
//! the [`Backend`] trait.
//!
//! - This crate knows no vendor and no file format. A device is plain data, read once.
//! - The runtime validates and backends trust: each [`Backend`] method states what its caller owes.
//! - C callers hold [`Handle`]s, which are checked without touching freed memory.
//! - Locks come from [`sync`], so that they survive a [`fork`] and can be model-checked.

mod backend;
mod command;
mod error;
pub mod fork;
mod handle;
mod info;
pub mod setting;
pub mod sync;
mod texture;
pub mod wait;

pub use backend::{
    Backend, EventKind, KernelLimits, MemoryKind, Platform, RawEvent, RawGraph, RawKernel,
    RawModule, RawQueue,
};
pub use command::{Address, Command, Grid, Rect};
pub use error::{Error, ErrorKind, Result};
pub use handle::{Handle, HandleKind, HandleProblem, HandleTable};
pub use info::{Capabilities, DeviceInfo, DeviceType, FloatCaps, Target, VectorWidths};
pub use texture::{Edge, Pixels, RawTexture, Sampling, Texel};

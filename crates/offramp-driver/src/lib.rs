//! What backends for CUDA-style driver APIs have in common.
//!
//! CUDA and HIP agree on streams, events, launches and graphs down to the numbers of their status
//! codes. So [`Device`] implements [`Backend`](offramp_core::Backend) once, and a vendor's crate
//! supplies a table of [`Calls`] and, as a [`Driver`], the parts that differ.
//!
//! - A driver is opened at run time and never closed, so calls made while the process exits still
//!   find its code.
//! - Every symbol is resolved at discovery. Nothing can be found missing later.
//! - Entry points return a plain integer. The bindings' status types are Rust enums, for which a
//!   code from a newer driver would be undefined behaviour.

mod device;
mod driver;
mod image;
mod library;
mod queue;
mod status;

pub use device::Device;
pub use driver::{Calls, Driver, FillValue, KernelAttribute, launch};
pub use library::{Entry, Library, text};
pub use status::{Status, StatusNames};

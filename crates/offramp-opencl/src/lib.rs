//! An OpenCL 3.0 driver over offramp's runtime. Its interface is C: see `docs/opencl.md`.
//!
//! - **Three layers.** `ffi` turns C arguments into Rust values, `api` validates them, and `core`
//!   holds the objects and does the work. Devices, memory and compilation are the runtime's.
//! - **Handles are checked without being followed**, so a released or foreign one is an error.
//! - **A command goes to the runtime on the caller's thread**, and makes a driver event only if the
//!   caller asks for an event. Only commands that wait for a user event are held here.
//! - **Buffers cost nothing to track on one device.** In a context of several they move on demand.
//! - **An image is a buffer with a layout**, and its commands are that buffer's rectangles.
//! - **An error keeps its reason.** The code goes to the caller, and the text to the log.

mod api;
mod core;
mod error;
mod ffi;
mod handle;

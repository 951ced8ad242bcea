//! Makes Rust functions of OpenCL C kernels, for the `offramp` crate.
//!
//! In the `main` of `build.rs`:
//!
//! ```no_run
//! offramp_build::compile(["src/saxpy.cl"]);
//! ```
//!
//! `offramp::include_kernels!()` then defines `Kernels`, with the SPIR-V embedded and two methods
//! for each kernel, and a Rust type for each struct, union and enumeration that a kernel takes:
//!
//! ```text
//! let kernels = Kernels::new(device)?;
//! kernels.saxpy(&queue, n, 2.0, &x, &mut y)?;                      // checked, and safe
//! unsafe { kernels.saxpy_unchecked(&queue, n, 2.0, &x, &mut y) }?; // at full speed
//! ```
//!
//! Compiling OpenCL C needs clang. A `.spv` file from `offramp compile` gives the same functions
//! and needs none. [`Build`] has the options.
//!
//! # Design
//! - **Only the front end runs in the build script.** Native code is made on the machine that runs
//!   the program, so a build needs no device and compiles no code generator.
//! - **The functions describe the embedded bytes.** Source is first made SPIR-V and read back, and
//!   whether an argument is `&` or `&mut` comes from that code, not from `const`.
//! - **Layouts are clang's**, and the generated code asserts each size and offset.
//! - **Safety does not rest on this crate.** The safe functions call `offramp`'s safe launch, which
//!   checks everything again.

mod builder;
mod cargo;
mod emit;
mod error;
mod unit;

use std::path::Path;

pub use builder::{Build, Output};
pub use error::Error;

/// Compiles `.cl` and `.spv` files for `offramp::include_kernels!()`. Call it from `build.rs`.
///
/// Paths are relative to the package. Cargo shows any warning or error, fails the build after an
/// error, and runs the script again when one of the files or a header changes.
pub fn compile(files: impl IntoIterator<Item = impl AsRef<Path>>) {
    Build::new().files(files).compile();
}

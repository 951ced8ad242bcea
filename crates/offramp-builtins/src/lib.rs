//! OpenCL's built-in functions, written once for every code generator.
//!
//! [`expand`] replaces them with core operations of [`offramp_ir`], and [`printf`] reads what
//! kernels print. [`expand_images`] does the same for images, once their formats are known.
//!
//! # Design
//! - **One math library**, in scalar OpenCL C, under `library/`. Its compiled form is checked in
//!   and embedded, so building this crate needs no clang; `cargo xtask builtins` renews it. A
//!   function is decoded when a kernel first uses it.
//! - **No branches and no tables** on common paths, so that the library vectorises with the kernel
//!   around it. The exceptions are the reduction of huge angles and the loop in the remainders.
//!   Every target must have a fused multiply-add.
//! - **`half` is computed as `float`** and rounded, except where that would change the result.
//! - **Short functions are built here**, in Rust, once for all types and vector widths: integer,
//!   common and geometric functions, conversions, vector loads and shuffles.
//! - **Collectives need two primitives**, a lane shuffle and a ballot, and assume nothing about
//!   which lanes are active.

mod convert;
mod copy;
mod emit;
mod estimate;
mod expand;
mod float;
mod geometric;
mod group;
mod image;
mod integer;
mod library;
mod math;
pub mod printf;
mod vector;

pub use expand::{MAX_GROUP_SIZE, expand};
pub use image::expand_images;

//! The kernel compiler as one pipeline.
//!
//! [`read`] and [`compile_source`] give a portable [`Module`], and [`link`] joins several. A
//! [`Program`] is a module with nothing missing; it compiles one [`Variant`] of one kernel at a
//! time, for a [`Target`], with a [`CodeGenerator`].
//!
//! # Design
//! - **Bytes in, bytes out.** Nothing here knows of devices, queues or threads.
//! - **Work is done per kernel, on demand.** Making a program optimises nothing, so a large source
//!   costs only what its launched kernels use, and a cache hit costs a hash.
//! - **No panic escapes.** A fault in the compiler is an [`Error::Compile`].

mod error;
mod front;
mod program;
mod signature;

pub use error::{Error, Result};
pub use front::{compile_source, compile_source_while, is_portable, link, read, write_spirv};
pub use offramp_builtins::printf;
pub use offramp_cache as cache;
pub use offramp_clc as clc;
pub use offramp_ir as ir;
pub use offramp_ir::lower::{
    Bindings, Buffers, Geometry, Hidden, Launch, Lowered, Param, Variable, Variables, Variant,
};
pub use offramp_ir::{Arch, CodeGenerator, Module, Target};
pub use offramp_spirv as spirv;
pub use program::{Native, Program};
pub use signature::Signature;

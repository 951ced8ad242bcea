//! The OpenCL C front end of offramp: source in, an [`offramp_ir::Module`] out.
//!
//! ```
//! use offramp_clc::{Clang, Options, Profile, Request};
//!
//! let source = b"kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }";
//! let (options, profile) = (Options::parse("-DVALUE=7")?, Profile::default());
//! let compiled = Clang::find()?.compile(&Request::new(source, &options, &profile))?;
//! assert_eq!(compiled.module.kernels().count(), 1);
//! # Ok::<(), offramp_clc::Error>(())
//! ```
//!
//! # Design
//! - **clang is a child process**, run once for each compile. Nothing links to it, and its crash
//!   or hang is an error.
//! - **We read its unoptimised LLVM IR as text.** That is a small and stable language, which
//!   keeps the types of arguments and the orders of atomics. clang's SPIR-V loses both.
//! - **Only what is used is parsed.** The text is first cut into definitions, and a body is read
//!   when something that is kept refers to it.
//! - **Built-in functions are a pass of their own**, [`resolve_builtins`], since SPIR-V from some
//!   producers calls them by their mangled names too.
//! - **Options are data.** A user's option string is parsed, never forwarded.

mod builtins;
mod clang;
mod error;
mod find;
mod includes;
mod invocation;
mod options;
mod profile;
mod read;
mod request;
mod samplers;
mod size;
pub mod types;

pub use builtins::resolve_builtins;
pub use clang::{Clang, Compiled, Encoded};
pub use error::{Error, Result};
pub use includes::Includes;
pub use options::{Options, Standard};
pub use profile::Profile;
pub use request::{Header, Keep, Request};

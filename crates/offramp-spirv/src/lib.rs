//! Reads OpenCL-flavour SPIR-V into offramp's IR, and writes the IR as SPIR-V.
//!
//! # Design
//! - **The input is not trusted.** The decoder checks every access, nothing recurses deeper than a
//!   stated limit, and nothing is allocated on a module's say-so beyond the [`limits`]. What
//!   [`read`] returns has passed the IR's verifier.
//! - **It is not a validator.** Producers write flawed modules, so the reader takes anything whose
//!   meaning is clear and refuses the rest.
//! - **There is no SPIR-V data model.** Words go straight to IR instructions and back. What the two
//!   directions share is a set of tables that pair the operations of one with those of the other.
//! - **A struct or array value is the address of memory that does not change**, because the IR has
//!   no aggregates. Its passes turn that memory back into values.
//! - **The writer is deterministic**, and asks only for the version, capabilities and extensions
//!   that the module uses.

pub mod annotation;
mod error;
mod handle;
pub mod limits;
mod mapping;
mod notes;
mod read;
mod write;

pub use error::{Error, ErrorKind};
pub use read::{EXTENSIONS, ReadOptions, Specialization, read, read_with};
pub use write::write;

//! x86-64 under the System V ABI.

mod call;
mod features;
mod relocation;
mod stream;

pub(crate) use call::call_on_stack;
pub(crate) use features::{target, vector_bytes};
pub(crate) use relocation::{ELF_MACHINE, STUB_BYTES, relocate, stub};
pub(crate) use stream::copy_streaming;

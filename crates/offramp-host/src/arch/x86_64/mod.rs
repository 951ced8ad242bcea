//! x86-64 under the System V ABI.

mod call;
mod features;
mod relocation;
mod stream;

use object::elf;

pub(crate) use self::call::call_on_stack;
pub(crate) use self::features::{LEVEL_CHOICES, identify, levels_up_to, target, vector_bytes};
pub(crate) use self::relocation::{relocate, stub};
pub(crate) use self::stream::copy_streaming;

/// The `e_machine` of code that runs here.
pub(crate) const ELF_MACHINE: elf::Machine = elf::EM_X86_64;

/// Whether [`copy_streaming`] differs from a plain copy.
pub(crate) const HAS_STREAMING_COPY: bool = true;

/// Makes `code`, which was just written, ready to run. Here instruction fetches see every store.
pub(crate) fn publish_code(_code: &[u8]) {}

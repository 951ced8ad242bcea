//! AArch64 under Arm's procedure call standard, AAPCS64.

mod call;
mod features;
mod relocation;

pub(crate) use std::ptr::copy_nonoverlapping as copy_streaming;

use object::elf;

pub(crate) use self::call::{call_on_stack, publish_code};
pub(crate) use self::features::{LEVEL_CHOICES, identify, levels_up_to, target, vector_bytes};
pub(crate) use self::relocation::{relocate, stub};

/// The `e_machine` of code that runs here.
pub(crate) const ELF_MACHINE: elf::Machine = elf::EM_AARCH64;

/// Whether [`copy_streaming`] differs from a plain copy. Arm's cores notice a long run of stores,
/// and stop reading its destination, by themselves.
pub(crate) const HAS_STREAMING_COPY: bool = false;

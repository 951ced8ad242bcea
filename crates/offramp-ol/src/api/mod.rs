//! The bodies of the C functions.
//!
//! Each checks in upstream's order: conditions on values, null handles, null pointers, the rest.

pub(crate) mod device;
pub(crate) mod launch;
pub(crate) mod lifetime;
pub(crate) mod memory;
pub(crate) mod program;
pub(crate) mod queue;
pub(crate) mod registration;
pub(crate) mod transfer;

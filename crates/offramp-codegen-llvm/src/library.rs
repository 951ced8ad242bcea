//! libLLVM: finding it, loading it, and running it where its failures do no harm.

mod api;
mod contain;
mod search;
mod session;

pub(crate) use api::Api;
pub(crate) use contain::{between_forks, in_child_process, on_own_thread};
pub(crate) use search::Location;
pub(crate) use session::{FileKind, Machine, MachineSpec, Module};

/// The oldest release that reads the IR which this crate writes.
pub(crate) const OLDEST_MAJOR: u32 = 18;

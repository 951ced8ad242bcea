//! What the commands do, as numbered pieces that any thread may run in any order.

mod launch;
mod transfer;
mod workspace;

use std::ops::Range;

use offramp_core::{Address, Command};

pub(crate) use self::launch::Launch;
use self::transfer::{Copy, Fill};
pub(crate) use self::workspace::Workspace;

/// One command, without the bytes that it borrows: its *payload* of arguments or pattern.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Work {
    Launch(Launch),
    Copy(Copy),
    Fill(Fill),
}

impl Work {
    /// Splits `command` into work and payload. `cache_size` is that of the last level.
    ///
    /// # Safety
    /// A launch's kernel is loaded.
    #[inline]
    pub(crate) unsafe fn new<'a>(command: &Command<'a>, cache_size: usize) -> (Self, &'a [u8]) {
        match *command {
            Command::Launch { kernel, grid, args } => {
                // SAFETY: the handle is the address of a kernel, whose module is loaded.
                let kernel = unsafe { &*std::ptr::with_exposed_provenance(kernel.0) };
                (Self::Launch(Launch::new(kernel, grid)), args)
            }
            Command::Copy { dst, src, len } => {
                (Self::Copy(Copy::flat(dst, src, len, cache_size)), &[])
            }
            Command::CopyRect { dst, src, width, rows } => {
                (Self::Copy(Copy::rect(dst, src, width, rows, cache_size)), &[])
            }
            Command::Fill { dst, pattern, len } => {
                (Self::Fill(Fill::new(dst, pattern.len(), len, cache_size)), pattern)
            }
        }
    }

    /// How many pieces there are: at least one.
    pub(crate) fn pieces(&self) -> u64 {
        match self {
            Self::Launch(launch) => launch.groups(),
            Self::Copy(copy) => copy.pieces(),
            Self::Fill(fill) => fill.pieces(),
        }
    }

    /// Whether even the lightest work of this size lasts longer than waking a worker does.
    pub(crate) fn is_large(&self) -> bool {
        const WORK_ITEMS: u64 = 1 << 17;
        const TRANSFER_PIECES: u64 = 16;
        match self {
            Self::Launch(launch) => launch.work_items() >= WORK_ITEMS,
            Self::Copy(_) | Self::Fill(_) => self.pieces() >= TRANSFER_PIECES,
        }
    }

    /// The arena that a thread's [`Workspace`] needs, if it needs one at all.
    pub(crate) fn arena_bytes(&self) -> Option<usize> {
        match self {
            Self::Launch(launch) => Some(launch.arena_bytes()),
            Self::Copy(_) | Self::Fill(_) => None,
        }
    }

    /// Runs the pieces that `chunks` yields.
    ///
    /// # Safety
    /// - The command's kernel and memory are valid, and no piece is run twice.
    /// - `payload` is a copy of its payload, aligned as the kernel ABI demands.
    /// - `workspace` has room for [`Self::arena_bytes`].
    pub(crate) unsafe fn run(
        &self,
        payload: *const u8,
        workspace: &mut Workspace,
        chunks: impl Iterator<Item = Range<u64>>,
    ) {
        // SAFETY: the caller's promises are those of each kind of work.
        unsafe {
            match self {
                Self::Launch(launch) => launch.run(payload, workspace, chunks),
                Self::Copy(copy) => chunks.for_each(|pieces| copy.run(pieces)),
                Self::Fill(fill) => chunks.for_each(|pieces| fill.run(payload, pieces)),
            }
        }
    }
}

/// The pointer behind an address that a caller gave.
pub(crate) fn pointer(address: Address) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

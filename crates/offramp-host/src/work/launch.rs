//! Runs work-groups.

use std::ops::Range;

use offramp_core::Grid;

use super::Workspace;
use crate::abi::{ALIGNMENT, Entry, Group};
use crate::loader::Kernel;

/// A kernel and its grid. The arena holds dynamic local memory, static local memory, then scratch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    entry: Entry,
    grid: Grid,
    static_local_offset: usize,
    scratch_offset: usize,
    arena_bytes: usize,
}

impl Launch {
    /// Sizes saturate, so an absurd descriptor ends as a failure to map the arena.
    #[inline]
    pub(super) fn new(kernel: &Kernel, grid: Grid) -> Self {
        let after = |offset: usize, bytes: u64| {
            let end = offset.saturating_add(bytes as usize);
            end.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX)
        };
        let needs = &kernel.descriptor;
        let item_scratch = needs.item_scratch_bytes.saturating_mul(volume(grid.group_size));
        let static_local_offset = after(0, grid.dynamic_local.into());
        let scratch_offset = after(static_local_offset, needs.static_local_bytes);
        let arena_bytes =
            after(scratch_offset, item_scratch.saturating_add(needs.group_scratch_bytes));
        Self { entry: kernel.entry, grid, static_local_offset, scratch_offset, arena_bytes }
    }

    pub(super) fn groups(&self) -> u64 {
        volume(self.grid.groups)
    }

    pub(super) fn work_items(&self) -> u64 {
        self.groups().saturating_mul(volume(self.grid.group_size))
    }

    pub(super) fn arena_bytes(&self) -> usize {
        self.arena_bytes
    }

    /// Runs the groups that `chunks` yields, which are numbered along x first.
    ///
    /// # Safety
    /// As for [`Work::run`](super::Work::run).
    pub(super) unsafe fn run(
        &self,
        args: *const u8,
        workspace: &mut Workspace,
        mut chunks: impl Iterator<Item = Range<u64>>,
    ) {
        let count = self.grid.groups;
        let arena = workspace.arena();
        let mut group = Group {
            id: [0; 3],
            count,
            size: self.grid.group_size,
            dynamic_local_bytes: self.grid.dynamic_local,
            dynamic_local: arena,
            static_local: arena.wrapping_add(self.static_local_offset),
            scratch: arena.wrapping_add(self.scratch_offset),
        };
        workspace.enter(&mut || {
            for chunk in &mut chunks {
                group.id = position(chunk.start, count);
                for _ in chunk {
                    // SAFETY: the caller vouches for the kernel and its arguments, and the three
                    // memories lie within an arena that only this thread uses.
                    unsafe { (self.entry)(args, &group) };
                    advance(&mut group.id, count);
                }
            }
        });
    }
}

fn volume([x, y, z]: [u32; 3]) -> u64 {
    u64::from(x) * u64::from(y) * u64::from(z)
}

fn position(number: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    if number < width {
        return [number as u32, 0, 0];
    }
    let row = number / width;
    [(number % width) as u32, (row % height) as u32, (row / height) as u32]
}

fn advance(id: &mut [u32; 3], count: [u32; 3]) {
    id[0] += 1;
    if id[0] == count[0] {
        id[0] = 0;
        id[1] += 1;
        if id[1] == count[1] {
            id[1] = 0;
            id[2] += 1;
        }
    }
}

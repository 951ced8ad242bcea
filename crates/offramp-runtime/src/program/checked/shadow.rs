//! Lays out the shadow in which race detection notes who touched what.

use offramp_compiler::ir::Space;
use offramp_compiler::ir::check::{CELL_BYTES, Checks, Extent, OriginKind, shadow_position};
use offramp_core::{MemoryKind, Result};

use crate::{Access, Memory, Queue, Use};

/// The shadow of one launch.
#[derive(Default)]
pub(super) struct Shadow {
    /// For each origin; zero for one that is not watched.
    pub(super) positions: Vec<u64>,
    /// The cells of global memory.
    pub(super) memory: Option<Memory>,
    /// Where those of local memory end, in dynamic local memory.
    pub(super) local_end: u64,
}

/// Global origins that share cells, because they overlap.
struct Run {
    start: u64,
    end: u64,
    origins: Vec<usize>,
}

impl Shadow {
    /// Gives cells to all memory that the kernel may write, and clears those of global memory on
    /// `queue`. `extents` has one entry for each origin. Local cells start at `local_start`.
    pub(super) fn new(
        queue: &Queue,
        checks: &Checks,
        extents: &[Extent],
        local_start: u64,
    ) -> Result<Self> {
        let mut this = Self { local_end: local_start, ..Self::default() };
        let Some(granule) = checks.granule else { return Ok(this) };
        // One more for each end that lies within a granule.
        let bytes_for = |size: u64| (size / u64::from(granule) + 2).saturating_mul(CELL_BYTES);
        this.positions = vec![0; extents.len()];
        for (index, origin) in checks.origins.iter().enumerate() {
            if origin.space == Space::Local {
                this.positions[index] = shadow_position(this.local_end, 0, granule);
                this.local_end += bytes_for(extents[index].end as u64);
            }
        }
        let runs = written_runs(checks, extents);
        let size = runs.iter().map(|run| bytes_for(run.end - run.start)).sum::<u64>() as usize;
        if size == 0 {
            return Ok(this);
        }
        let memory = queue.allocate(MemoryKind::Device, size)?;
        let uses = [Use { memory: &memory, access: Access::Overwrite }];
        // SAFETY: the fill covers exactly the tracked memory that it lists.
        unsafe { queue.fill(memory.start(), &[0; 4], size, &uses) }?;
        let mut cells = memory.address();
        for run in runs {
            let first = shadow_position(cells, run.start, granule);
            for index in run.origins {
                this.positions[index] =
                    first.wrapping_add(extents[index].address.wrapping_sub(run.start));
            }
            cells += bytes_for(run.end - run.start);
        }
        this.memory = Some(memory);
        Ok(this)
    }
}

/// The runs of global memory of known size that the kernel has code to write.
fn written_runs(checks: &Checks, extents: &[Extent]) -> Vec<Run> {
    let (mut runs, mut arguments) = (Vec::new(), Vec::new());
    for (index, (origin, extent)) in checks.origins.iter().zip(extents).enumerate() {
        if origin.space == Space::Global && extent.end < Extent::FARTHEST {
            let [start, end] =
                [extent.start, extent.end].map(|at| extent.address.saturating_add_signed(at));
            let is_argument = matches!(origin.kind, OriginKind::Argument(_));
            let list = if is_argument { &mut arguments } else { &mut runs };
            list.push(Run { start, end, origins: vec![index] });
        }
    }
    arguments.sort_unstable_by_key(|run| run.start);
    arguments.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
            kept.origins.append(&mut next.origins);
        }
        overlaps
    });
    runs.append(&mut arguments);
    runs.retain(|run| run.origins.iter().any(|&index| checks.origins[index].written));
    runs
}

//! What one checked launch is given, and the look at its record when it has run.

use std::io::Write as _;
use std::sync::Arc;

use offramp_compiler::Geometry;
use offramp_compiler::ir::check::{
    CELL_BYTES, Checks, Extent, Input, OriginKind, Record, Row, Stamp,
};
use offramp_core::{Error, Result};
use smallvec::SmallVec;

use super::extents::{self, Census, Pointee};
use super::report::Report;
use super::shadow::Shadow;
use super::{Check, check_setting};
use crate::memory::{Allocations, INLINE_USES};
use crate::program::portable::Call;
use crate::program::range;
use crate::timeline::{Op, Point, Task};
use crate::{Access, Blocking, Kernel, Memory, Queue, Use};

/// The checks of those pieces of a launch that run one variant.
pub(in crate::program) struct Watch {
    pub(super) checks: Arc<Checks>,
    /// For each parameter.
    pub(super) pointees: Vec<Pointee>,
    /// For each origin.
    pub(super) extents: Vec<Extent>,
    /// What untraced pointers are held against, if the kernel has any.
    pub(super) allocations: Option<Arc<Allocations>>,
    /// The record, and then the rows.
    pinned: Memory,
    row_count: usize,
    shadow: Shadow,
    /// Where the checks' own bytes start in dynamic local memory.
    scratch: u64,
}

impl Watch {
    /// For a call whose own dynamic local memory takes `local_bytes`.
    pub(in crate::program) fn new(
        queue: &Queue,
        call: &Call<'_>,
        checks: &Arc<Checks>,
        census: &Census,
        geometry: &Geometry,
        local_bytes: u32,
    ) -> Result<Self> {
        if checks.granule.is_some() {
            expect_few_items(call, geometry)?;
        }
        let pointees = Pointee::of_arguments(call, census);
        let extents = checks.origins.iter().map(|origin| match origin.kind {
            OriginKind::Argument(index) => pointees[index as usize].extent(),
            _ => origin.fixed_extent().unwrap_or_default(),
        });
        let extents: Vec<_> = extents.collect();
        let allocations = checks.uses(Input::Rows).then(|| census.current(queue.device()));
        let rows = allocations.as_ref().map_or_else(Vec::new, |all| extents::rows(all, &pointees));
        let mut bytes = vec![0; size_of::<Record>()];
        for &Row { start, end, writable_end } in &rows {
            bytes.extend([start, end, writable_end].into_iter().flat_map(u64::to_ne_bytes));
        }
        let scratch = u64::from(local_bytes).next_multiple_of(CELL_BYTES);
        Ok(Self {
            shadow: Shadow::new(queue, checks, &extents, scratch + CELL_BYTES)?,
            pinned: queue.device().pinned_copy_of(&bytes)?,
            checks: Arc::clone(checks),
            row_count: rows.len(),
            pointees,
            extents,
            allocations,
            scratch,
        })
    }

    pub(in crate::program) fn is_for(&self, checks: &Arc<Checks>) -> bool {
        Arc::ptr_eq(&self.checks, checks)
    }

    /// All the dynamic local memory that the launch needs, if that is more than the call's own.
    pub(in crate::program) fn local_bytes(&self) -> Option<u64> {
        self.checks.uses(Input::Scratch).then_some(self.shadow.local_end)
    }

    /// The memory that the checks write.
    pub(in crate::program) fn uses(&self) -> impl Iterator<Item = Use<'_>> {
        let memories = std::iter::once(&self.pinned).chain(&self.shadow.memory);
        memories.map(|memory| Use { memory, access: Access::Write })
    }

    /// Writes the checks' inputs into the argument block.
    pub(in crate::program) fn fill(&self, block: &mut [u8]) {
        let extent = |origin: u32| &self.extents[origin as usize];
        for &(input, offset) in &self.checks.inputs {
            let word = match input {
                Input::Record => self.pinned.address(),
                Input::First(window) => window.indices(extent(window.origin))[0] as u64,
                Input::Last(window) => window.indices(extent(window.origin))[1] as u64,
                Input::Start(origin) => extent(origin).start as u64,
                Input::End(origin, writes) => extent(origin).end_for(writes) as u64,
                Input::Rows => self.pinned.address() + size_of::<Record>() as u64,
                Input::RowCount => self.row_count as u64,
                Input::Scratch => self.scratch,
                Input::ScratchEnd => self.shadow.local_end,
                Input::Shadow(origin) => self.shadow.positions[origin as usize],
            };
            block[offset as usize..][..size_of::<u64>()].copy_from_slice(&word.to_le_bytes());
        }
    }

    /// The record, if a work-item has written it. It is left empty for a replay.
    ///
    /// # Safety
    /// No launch is using the record.
    unsafe fn take_record(&self) -> Option<Record> {
        // SAFETY: pinned memory is the host's to address and is aligned. It starts with a record,
        // for which any bits will do, and the caller has it to itself.
        let record = unsafe { (self.pinned.address() as *mut Record).replace(Record::default()) };
        (record.claimed != 0).then_some(record)
    }
}

fn expect_few_items(call: &Call<'_>, geometry: &Geometry) -> Result<()> {
    let padded = (0..3).map(|axis| {
        u128::from(geometry.global_size[axis]).next_multiple_of(geometry.group_size[axis].into())
    });
    match padded.fold(1, u128::saturating_mul) {
        items if items <= Stamp::MAX_ITEMS.into() => Ok(()),
        items => Err(Error::InvalidGrid(range::refusal(
            call.kernel,
            format_args!("race detection takes {} work-items, not {items}", Stamp::MAX_ITEMS),
        ))),
    }
}

/// A checked launch that has been enqueued.
struct Watched {
    kernel: Kernel,
    geometry: Geometry,
    watches: Vec<Watch>,
}

impl Watched {
    /// Fails with the first record that has been written, and empties them all.
    ///
    /// # Safety
    /// No launch is using the records.
    unsafe fn verdict(&self) -> Result<()> {
        let mut first = None;
        for watch in &self.watches {
            // SAFETY: the contracts are the same.
            let record = unsafe { watch.take_record() };
            first = first.or(record.map(|record| (watch, record)));
        }
        let Some((watch, record)) = first else { return Ok(()) };
        let report = Report { kernel: &self.kernel, geometry: &self.geometry, watch, record };
        Err(Error::KernelFault(report.to_string()))
    }
}

/// Sees to it that the launch which has just been enqueued fails if it writes a record.
pub(in crate::program) fn report_faults(
    queue: &Queue,
    call: &Call<'_>,
    geometry: Geometry,
    watches: Vec<Watch>,
) -> Result<()> {
    let launch = Watched { kernel: call.kernel.clone(), geometry, watches };
    let (prints, hook) = (check_setting()? != Check::Off, call.on_fault.cloned());
    // A fault that only a wait can learn of need not be looked for until then.
    if !prints && hook.is_none() && !queue.is_recorder() {
        let behind = queue.position()?;
        let Point { timeline, position } = behind.point();
        if timeline.takes_verdicts() {
            // SAFETY: a verdict is asked for once the launch is done, and no other has its records.
            timeline.judge_later(*position, Box::new(move || unsafe { launch.verdict() }));
            return Ok(());
        }
    }
    let launch = Arc::new(launch);
    // With the call's own memory listed, a host view of the results reports the fault too.
    let mut uses: SmallVec<[Use<'_>; INLINE_USES]> = SmallVec::from_slice(call.uses);
    for watch in &launch.watches {
        uses.extend(watch.uses());
    }
    let owned = Arc::clone(&launch);
    let task = Task::slow(move |turn| {
        turn.drain()?;
        // SAFETY: the task is ordered as a write of the records, and the work before it is done.
        unsafe { owned.verdict() }.inspect_err(|error| {
            if prints {
                // The error is returned whether or not anybody can be shown it.
                let _ = std::io::stderr().write_all(format!("offramp: {error}\n").as_bytes());
            }
            hook.iter().for_each(|hook| hook(error));
        })
    });
    // SAFETY: the task touches only the records, which are listed.
    unsafe { queue.push(Op::Task(task), &uses, Blocking::No) }
}

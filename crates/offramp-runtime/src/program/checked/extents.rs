//! What each pointer argument of a launch may reach, and the table for pointers that are no
//! argument.

use std::sync::Arc;

use offramp_compiler::ir::check::{Extent, Row};
use offramp_core::Address;
use offramp_core::sync::Mutex;

use crate::memory::{self, Allocations, Span};
use crate::program::portable::Call;
use crate::{Device, ParamKind};

/// An address below this is an offset from null.
pub(super) const NULL_BYTES: Address = 1 << 12;
/// Allocations start at multiples of this, so the bytes up to the next one are nobody else's.
const ALLOCATION_ALIGN: Address = 256;

/// The device's allocations, as last counted.
#[derive(Default)]
pub(in crate::program) struct Census(Mutex<Option<Arc<Allocations>>>);

impl Census {
    pub(super) fn current(&self, device: Device) -> Arc<Allocations> {
        memory::start_checking();
        let is_current =
            |known: &Arc<Allocations>| known.generation == memory::allocations_generation();
        let known = self.0.lock().clone().filter(is_current);
        known.unwrap_or_else(|| {
            let counted = Arc::new(device.allocations());
            *self.0.lock() = Some(Arc::clone(&counted));
            counted
        })
    }
}

/// What a pointer argument points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pointee {
    /// Memory of this extent.
    Live(Extent),
    /// An allocation that had this extent.
    Freed(Extent),
    Null,
    /// Memory that is not offramp's, whose size nobody knows.
    Foreign(Address),
}

impl Pointee {
    /// One for each parameter; `Null` for those that are no pointers.
    pub(super) fn of_arguments(call: &Call<'_>, census: &Census) -> Vec<Self> {
        let (mut local, mut allocations) = (call.local.iter(), None);
        let params = call.kernel.params().iter().enumerate();
        let pointees = params.map(|(index, param)| {
            let address = match param.kind {
                ParamKind::Local => {
                    let size = local.next().map_or(0, |&size| size as u64);
                    return Self::Live(Extent::new(0, size, true));
                }
                ParamKind::Global | ParamKind::Constant => call.args[param.offset..]
                    .first_chunk()
                    .map_or(0, |&b| Address::from_ne_bytes(b)),
                _ => 0,
            };
            let given = call.bounds.iter().find(|bounds| bounds.param == index);
            let mut pointee = match given {
                _ if address < NULL_BYTES => return Self::Null,
                Some(given) => Self::Live(Extent::new(address, given.size as u64, given.writable)),
                None => {
                    let count = || census.current(call.kernel.device());
                    Self::at(address, allocations.get_or_insert_with(count))
                }
            };
            if let Self::Live(extent) = &mut pointee {
                extent.writable &= param.kind != ParamKind::Constant;
            }
            pointee
        });
        pointees.collect()
    }

    /// What the bare `address` points at.
    pub(super) fn at(address: Address, allocations: &Allocations) -> Self {
        let before = allocations.spans.partition_point(|span| span.address <= address);
        let end = |span: &Span| span.address + span.size as Address;
        let holds = |span: &&Span| address < end(span).next_multiple_of(ALLOCATION_ALIGN);
        let Some(span) = allocations.spans[..before].last().filter(holds) else {
            return if address < NULL_BYTES { Self::Null } else { Self::Foreign(address) };
        };
        let [start, end] = [span.address, end(span)].map(|at| at.wrapping_sub(address) as i64);
        let extent = Extent { address, start, end, writable: span.writable };
        if span.freed { Self::Freed(extent) } else { Self::Live(extent) }
    }

    /// What the kernel may touch.
    pub(super) fn extent(self) -> Extent {
        match self {
            Self::Live(extent) => extent,
            Self::Freed(_) | Self::Null => Extent::default(),
            Self::Foreign(address) => {
                Extent { address, start: -Extent::FARTHEST, end: Extent::FARTHEST, writable: true }
            }
        }
    }
}

/// The addresses that an untraced pointer may reach: live allocations, and the arguments. A launch
/// that has a foreign argument may also reach all that is not offramp's.
pub(super) fn rows(allocations: &Allocations, arguments: &[Pointee]) -> Vec<Row> {
    let row =
        |start, end, writable| Row { start, end, writable_end: if writable { end } else { 0 } };
    let mut rows = vec![Row::default()];
    let live = allocations.spans.iter().filter(|span| !span.freed);
    rows.extend(live.map(|span| row(span.address, span.address + span.size as u64, span.writable)));
    for pointee in arguments {
        if let Pointee::Live(extent @ Extent { address: NULL_BYTES.., .. }) = pointee {
            let [start, end] =
                [extent.start, extent.end].map(|at| extent.address.saturating_add_signed(at));
            rows.push(row(start, end, extent.writable));
        }
    }
    if arguments.iter().any(|pointee| matches!(pointee, Pointee::Foreign(_))) {
        let mut start = NULL_BYTES;
        for span in &allocations.spans {
            rows.extend((start < span.address).then(|| row(start, span.address, true)));
            start = (span.address + span.size as u64).next_multiple_of(ALLOCATION_ALIGN);
        }
        rows.push(row(start, Extent::FARTHEST as u64, true));
    }
    rows.sort_unstable();
    // A row speaks for the longer ones that it starts within.
    let mut reach = Row::default();
    for row in &mut rows {
        reach = Row {
            start: row.start,
            end: reach.end.max(row.end),
            writable_end: reach.writable_end.max(row.writable_end),
        };
        *row = reach;
    }
    rows
}

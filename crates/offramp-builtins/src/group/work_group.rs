//! Collectives over a work-group, through local memory.
//!
//! Each sub-group scans its own values and posts its total; the totals are scanned; and each
//! work-item reads what came before its sub-group. Totals are posted before the first of two
//! barriers and results are read after the second, from another array, so the next collective can
//! use the same memory with no third barrier.

use offramp_ir::{
    BinaryOp, Builder, Combine, Fences, Global, GlobalId, GroupOp, IntCmp, Module, Op, Query,
    Scope, Space, Target, Type, Value,
};
use rustc_hash::FxHashMap;

use super::{SubGroup, combine, identity};
use crate::emit::Emit;

/// What an array in local memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Purpose {
    Broadcast,
    Totals,
    RunningTotals,
}

/// Expands the work-group collectives of one function, which share their local memory.
pub(crate) struct WorkGroup {
    max_sub_groups: u32,
    /// Whether work-items run in lockstep only between the barriers around a shuffle.
    is_host: bool,
    arrays: FxHashMap<(Purpose, u32), GlobalId>,
}

impl WorkGroup {
    /// For groups of at most `max_items` work-items.
    pub(crate) fn new(target: &Target, max_items: u32) -> Self {
        let max_sub_groups = max_items.div_ceil(target.sub_group_size);
        Self { max_sub_groups, is_host: target.is_host(), arrays: FxHashMap::default() }
    }

    /// Expands `op`; `None` if a work-group has no such collective.
    pub(crate) fn expand(
        &mut self,
        b: &mut Builder<'_>,
        module: &mut Module,
        sub_group: SubGroup,
        op: GroupOp,
        how: Option<Combine>,
        args: &[Value],
    ) -> Option<Value> {
        let (&given, ids) = args.split_first()?;
        let ty = b.ty(given);
        let x = if ty.is_bool() {
            b.resize(given, Type::I32.with_lanes(ty.lanes), false)
        } else {
            given
        };
        let result = match op {
            GroupOp::Broadcast => self.broadcast(b, module, x, ids)?,
            GroupOp::All => self.scan(b, module, sub_group, GroupOp::Reduce, Combine::And, x),
            GroupOp::Any => self.scan(b, module, sub_group, GroupOp::Reduce, Combine::Or, x),
            GroupOp::Reduce | GroupOp::InclusiveScan | GroupOp::ExclusiveScan => {
                self.scan(b, module, sub_group, op, how?, x)
            }
            _ => return None,
        };
        Some(if ty.is_bool() { b.icmp_imm(IntCmp::Ne, result, 0) } else { result })
    }

    fn array(
        &mut self,
        b: &mut Builder<'_>,
        module: &mut Module,
        purpose: Purpose,
        ty: Type,
    ) -> Array {
        let stride = ty.padded_bytes();
        let length = if purpose == Purpose::Broadcast { 1 } else { self.max_sub_groups };
        let global = *self.arrays.entry((purpose, stride)).or_insert_with(|| {
            let bytes = u64::from(length) * u64::from(stride);
            module.add_global(Global::new(
                format!("{purpose:?}{stride}"),
                Space::Local,
                bytes,
                stride,
            ))
        });
        Array { base: b.global_addr(global, Space::Local), ty }
    }

    fn broadcast(
        &mut self,
        b: &mut Builder<'_>,
        module: &mut Module,
        x: Value,
        ids: &[Value],
    ) -> Option<Value> {
        let query = if ids.len() == 1 { Query::LocalLinearId } else { Query::LocalId };
        let matches: Vec<_> = (0..3)
            .zip(ids)
            .map(|(dimension, &id)| {
                let (own, id) = (b.query(query, dimension), b.resize(id, Type::I64, false));
                b.icmp(IntCmp::Eq, own, id)
            })
            .collect();
        let is_source = matches.into_iter().reduce(|x, y| b.binary(BinaryOp::And, x, y))?;
        let cell = self.array(b, module, Purpose::Broadcast, b.ty(x));
        let zero = b.constant(Type::I32, 0);
        b.when(is_source, |b| cell.store(b, zero, x));
        barrier(b, Fences::LOCAL);
        let result = cell.load(b, zero);
        barrier(b, Fences::LOCAL);
        Some(result)
    }

    fn scan(
        &mut self,
        b: &mut Builder<'_>,
        module: &mut Module,
        sub_group: SubGroup,
        op: GroupOp,
        how: Combine,
        x: Value,
    ) -> Value {
        let totals = self.array(b, module, Purpose::Totals, b.ty(x));
        let running = self.array(b, module, Purpose::RunningTotals, b.ty(x));
        let (id, count) = (b.query(Query::SubGroupId, 0), b.query(Query::NumSubGroups, 0));

        // The code before stays free to run at any width, and to wait for other work-items.
        if self.is_host && sub_group.size > 1 {
            barrier(b, Fences::LOCAL);
        }
        let inclusive = sub_group.scan_without_gaps(b, how, x);
        let own = match op {
            GroupOp::ExclusiveScan => sub_group.exclude_own(b, how, inclusive),
            _ => inclusive,
        };
        let size = b.query(Query::SubGroupSize, 0);
        let last_lane = b.binary_imm(BinaryOp::Sub, size, 1);
        let is_last = b.icmp(IntCmp::Eq, sub_group.lane, last_lane);
        b.when(is_last, |b| totals.store(b, id, inclusive));
        barrier(b, Fences::LOCAL);

        if self.max_sub_groups <= sub_group.size {
            scan_in_lanes(b, sub_group, how, totals, running);
        } else {
            scan_in_loop(b, how, totals, running);
        }
        barrier(b, Fences::LOCAL);

        if op == GroupOp::Reduce {
            let last = b.binary_imm(BinaryOp::Sub, count, 1);
            return running.load(b, last);
        }
        let at_least_second = b.binary_imm(BinaryOp::UMax, id, 1);
        let previous = b.binary_imm(BinaryOp::Sub, at_least_second, 1);
        let before = running.load(b, previous);
        let (is_first, combined) = (b.icmp_imm(IntCmp::Eq, id, 0), combine(b, how, before, own));
        b.select(is_first, own, combined)
    }
}

/// The first sub-group scans the totals, one to a lane. If there are several, it is full.
fn scan_in_lanes(b: &mut Builder<'_>, sub_group: SubGroup, how: Combine, from: Array, to: Array) {
    let (item, count) = (b.query(Query::LocalLinearId, 0), b.query(Query::NumSubGroups, 0));
    let item = b.resize(item, Type::I32, false);
    let has_total = b.icmp(IntCmp::Ult, item, count);
    b.when(has_total, |b| {
        let total = from.load(b, item);
        let sum = sub_group.scan_without_gaps(b, how, total);
        to.store(b, item, sum);
    });
}

/// The first work-item scans the totals one after another.
fn scan_in_loop(b: &mut Builder<'_>, how: Combine, from: Array, to: Array) {
    let (item, count) = (b.query(Query::LocalLinearId, 0), b.query(Query::NumSubGroups, 0));
    let is_first = b.icmp_imm(IntCmp::Eq, item, 0);
    b.when(is_first, |b| {
        let [zero, one] = [0, 1].map(|n| b.constant(Type::I32, n));
        let align = from.ty.padded_bytes();
        let (sum, nothing) = (b.slot(align.into(), align), identity(b, how, from.ty));
        b.store(sum, nothing, align);
        b.counted_loop(zero, count, one, |b, index| {
            let (before, total) = (b.load(from.ty, sum, align), from.load(b, index));
            let after = combine(b, how, before, total);
            b.store(sum, after, align);
            to.store(b, index, after);
        });
    });
}

/// Waits for the work-group.
pub(crate) fn barrier(b: &mut Builder<'_>, fences: Fences) -> Value {
    let op = Op::Barrier { execution: Scope::WorkGroup, memory: Scope::WorkGroup, fences };
    b.push(op, Type::VOID, &[])
}

/// Elements of one type in local memory.
#[derive(Clone, Copy)]
struct Array {
    base: Value,
    ty: Type,
}

impl Array {
    fn load(self, b: &mut Builder<'_>, index: Value) -> Value {
        let address = b.ptr_index(self.base, index, self.ty.padded_bytes().into());
        b.load(self.ty, address, self.ty.padded_bytes())
    }

    fn store(self, b: &mut Builder<'_>, index: Value, x: Value) {
        let address = b.ptr_index(self.base, index, self.ty.padded_bytes().into());
        b.store(address, x, self.ty.padded_bytes());
    }
}

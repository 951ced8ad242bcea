//! Race detection on the host.
//!
//! Each *granule* of local and global memory has a cell in a shadow, with the [`Stamp`]s of its last
//! write and of an early read. A work-item counts the barriers that it has passed as its *epoch*.
//! Two accesses are concurrent if they are by different groups, or by different work-items in one
//! epoch, unless the later work-item may have learnt of the earlier one through an atomic.
//!
//! One read is enough to keep, because the work-items of a group run from one barrier to the next
//! one after another: a read that races with a write either is the first, or comes after the write.

use super::access::Access;
use super::parts::Part;
use super::trace::{Source, Trace};
use super::{Action, Input, Instrumenter, Ledger, Test};
use crate::{
    AtomicOp, BinaryOp, Builder, Fences, Flags, Function, IntCmp, Op, Order, Query, Scope, Space,
    Type, Value,
};

/// The size and alignment of one cell of the shadow: two stamps.
pub const CELL_BYTES: u64 = 16;
/// The largest granule.
const MAX_GRANULE: u32 = 16;
/// Where a cell holds its read.
const READ: i64 = 8;
/// Where the header of the scratch memory says that some work-item of the group has acquired.
const GROUP_ACQUIRED: i64 = 8;

const EPOCH_SHIFT: u64 = 32;
/// From this epoch on, accesses of one group are no longer compared.
const LAST_EPOCH: u64 = 0xffff;
const ATOMIC_BIT: u64 = 1 << 48;
const SITE_SHIFT: u64 = 49;
/// Stamps name later sites as this one, which stands for none.
const NO_SITE: u64 = (u64::MAX >> SITE_SHIFT) - 1;

/// Who made an access, when and where. Zero is no access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(pub u64);

impl Stamp {
    /// The most work-items that stamps tell apart, with partial groups counted as full.
    pub const MAX_ITEMS: u64 = 1 << EPOCH_SHIFT;

    /// The linear id of its group times the size of a full group, plus its linear id in the group.
    pub fn item(self) -> u64 {
        self.0 % Self::MAX_ITEMS
    }

    /// An index into the kernel's sites, unless there are too many.
    pub fn site(self) -> Option<usize> {
        let site = (self.0 >> SITE_SHIFT).checked_sub(1)?;
        (site != NO_SITE).then_some(site as usize)
    }
}

/// The number that, with an offset from `address` added, gives the cell of that byte, if the cell
/// at `cells` is for the byte at `address`. For local memory, `cells` counts from the start of
/// dynamic local memory.
pub fn shadow_position(cells: u64, address: u64, granule: u32) -> u64 {
    cells / CELL_BYTES * u64::from(granule) + address % u64::from(granule)
}

/// The largest size such that every write covers whole aligned runs of it.
fn granule(func: &mut Function, trace: &Trace) -> u32 {
    let mut bits = u64::from(MAX_GRANULE);
    for value in func.placed().collect::<Vec<_>>() {
        for (_, access) in Access::all(func, value) {
            if access.action.writes() && func.ty(access.pointer) != Type::ptr(Space::Private) {
                bits |= u64::from(access.align) | func.as_const(access.bytes).unwrap_or(1);
            }
        }
    }
    let written = trace.origins.iter().filter(|one| one.written && one.space != Space::Private);
    let alignments = written.filter_map(|origin| Some(origin.fixed_extent()?.address));
    1 << alignments.fold(bits, |bits, align| bits | align).trailing_zeros()
}

/// Reads the shadow position of a local or global origin.
pub(super) fn position(b: &mut Builder<'_>, checker: &mut Instrumenter<'_>, origin: u32) -> Value {
    let position = checker.ledger.read(b, Input::Shadow(origin), Type::I64);
    if checker.trace.origins[origin as usize].space != Space::Local {
        return position;
    }
    let start = b.push(Op::DynamicLocal, Type::ptr(Space::Local), &[]);
    let start = b.reinterpret(start, Type::I64);
    let granule = checker.ledger.checks.granule.unwrap_or(1);
    let start = b.binary_imm(BinaryOp::UDiv, start, CELL_BYTES / u64::from(granule));
    b.binary(BinaryOp::Add, start, position)
}

/// What each work-item keeps.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    /// The slot of its `i64` epoch.
    epoch: Value,
    /// The slot of an `i64` that is not zero once it may have synchronised through an atomic.
    acquired: Value,
    granule: u32,
}

/// A work-item at one access.
#[derive(Clone, Copy)]
struct Visitor {
    /// The `i32` number of the work-item, of the first of its group, and the size of a full group.
    item: Value,
    first: Value,
    items: Value,
    epoch: Value,
    is_alone: Value,
    stamp: Value,
}

impl Clock {
    pub(super) fn new(func: &mut Function, trace: &Trace, ledger: &mut Ledger<'_>) -> Self {
        let granule = granule(func, trace);
        ledger.checks.granule = Some(granule);
        let [epoch, acquired] = [(); 2].map(|()| Builder::new(func).slot(8, 8));
        Self { epoch, acquired, granule }
    }

    /// Starts the clock, and has the group clear the shadow of its local memory.
    pub(super) fn start(self, b: &mut Builder<'_>, ledger: &mut Ledger<'_>) {
        let zero = b.constant(Type::I64, 0);
        b.store(self.epoch, zero, 8);
        b.store(self.acquired, zero, 8);
        let [start, end] =
            [Input::Scratch, Input::ScratchEnd].map(|input| ledger.read(b, input, Type::I64));
        // The first word is for the check of barriers, which may be in use by now.
        let start = b.binary_imm(BinaryOp::Add, start, GROUP_ACQUIRED as u64);
        let item = b.query(Query::LocalLinearId, 0);
        let is_first = b.icmp_imm(IntCmp::Eq, item, 0);
        let (end, step) = (b.select(is_first, end, start), b.constant(Type::I64, 8));
        b.counted_loop(start, end, step, |b, offset| {
            let memory = b.push(Op::DynamicLocal, Type::ptr(Space::Local), &[]);
            let address = b.ptr_add(memory, offset);
            let address = b.reinterpret(address, Type::I64);
            store_word(b, address, zero);
        });
        let (execution, memory) = (Scope::WorkGroup, Scope::WorkGroup);
        b.push(Op::Barrier { execution, memory, fences: Fences::LOCAL }, Type::VOID, &[]);
    }

    /// Follows a barrier.
    pub(super) fn tick(self, b: &mut Builder<'_>, ledger: &mut Ledger<'_>) {
        let epoch = b.load(Type::I64, self.epoch, 8);
        let next = b.binary_imm(BinaryOp::Add, epoch, 1);
        let next = b.binary_imm(BinaryOp::UMin, next, LAST_EPOCH);
        b.store(self.epoch, next, 8);
        let flag = group_flag(b, ledger);
        let acquired = load_word(b, flag);
        b.store(self.acquired, acquired, 8);
    }

    /// Follows an atomic whose result is used, or a sub-group's barrier.
    pub(super) fn acquire(self, b: &mut Builder<'_>, ledger: &mut Ledger<'_>) {
        let (flag, yes) = (group_flag(b, ledger), b.constant(Type::I64, 1));
        store_word(b, flag, yes);
        b.store(self.acquired, yes, 8);
    }

    fn visitor(self, b: &mut Builder<'_>, site: u32, is_atomic: bool) -> Visitor {
        let (mut group, mut items) = (b.constant(Type::I64, 0), b.constant(Type::I64, 1));
        for axis in [2, 1, 0] {
            let [count, id, size] = [Query::NumGroups, Query::GroupId, Query::EnqueuedLocalSize]
                .map(|query| b.query(query, axis));
            let outer = b.binary(BinaryOp::Mul, group, count);
            group = b.binary(BinaryOp::Add, outer, id);
            items = b.binary(BinaryOp::Mul, items, size);
        }
        let (first, id) = (b.binary(BinaryOp::Mul, group, items), b.query(Query::LocalLinearId, 0));
        let item = b.binary(BinaryOp::Add, first, id);
        let [epoch, acquired] = [self.epoch, self.acquired].map(|slot| b.load(Type::I64, slot, 8));
        let when = b.binary_imm(BinaryOp::Shl, epoch, EPOCH_SHIFT);
        let stamp = b.binary(BinaryOp::Or, item, when);
        let place = (u64::from(site).min(NO_SITE) + 1) << SITE_SHIFT;
        let stamp = b.binary_imm(BinaryOp::Or, stamp, place | (u64::from(is_atomic) * ATOMIC_BIT));
        let [item, first, items] = [item, first, items].map(|x| b.resize(x, Type::I32, false));
        Visitor { item, first, items, epoch, is_alone: b.icmp_imm(IntCmp::Eq, acquired, 0), stamp }
    }

    /// Runs `visit` with the address of each cell that the access covers, and that granule's offset.
    fn for_each_cell(
        self,
        b: &mut Builder<'_>,
        [position, offset, bytes]: [Value; 3],
        visit: impl FnOnce(&mut Builder<'_>, Value, Value),
    ) {
        let granule = u64::from(self.granule);
        let from = b.binary(BinaryOp::Add, position, offset);
        let (start, end) = (
            b.binary_imm(BinaryOp::And, from, !(granule - 1)),
            b.binary(BinaryOp::Add, from, bytes),
        );
        let skipped = [position, bytes].map(|x| b.icmp_imm(IntCmp::Eq, x, 0));
        let is_skipped = b.binary(BinaryOp::Or, skipped[0], skipped[1]);
        let (end, step) = (b.select(is_skipped, start, end), b.constant(Type::I64, granule));
        b.counted_loop(start, end, step, |b, at| {
            let cell = b.binary_imm(BinaryOp::Mul, at, CELL_BYTES / granule);
            let byte = b.binary(BinaryOp::UMax, at, from);
            let offset = b.binary(BinaryOp::Sub, byte, position);
            visit(b, cell, offset);
        });
    }
}

impl Visitor {
    /// Whether nothing orders the access that `stamp` tells of with this one.
    fn is_concurrent(&self, b: &mut Builder<'_>, stamp: Value) -> Value {
        let item = b.resize(stamp, Type::I32, false);
        let in_group = b.binary(BinaryOp::Sub, item, self.first);
        let is_elsewhere = b.icmp(IntCmp::Uge, in_group, self.items);
        let epoch = b.binary_imm(BinaryOp::LShr, stamp, EPOCH_SHIFT);
        let epoch = b.binary_imm(BinaryOp::And, epoch, LAST_EPOCH);
        let times =
            [b.icmp(IntCmp::Eq, epoch, self.epoch), b.icmp_imm(IntCmp::Ne, epoch, LAST_EPOCH)];
        let is_now = all(b, &times);
        let is_unordered = b.binary(BinaryOp::Or, is_elsewhere, is_now);
        let (exists, is_other) =
            (b.icmp_imm(IntCmp::Ne, stamp, 0), b.icmp(IntCmp::Ne, item, self.item));
        all(b, &[exists, is_other, is_unordered, self.is_alone])
    }

    /// Writes this access's stamp at `address`, unless that has a concurrent one: the first to
    /// arrive is the one that all the later ones race with.
    fn stamp_unless_concurrent(&self, b: &mut Builder<'_>, address: Value) {
        let old = load_word(b, address);
        let (is_kept, write, after) = (self.is_concurrent(b, old), b.add_block(), b.add_block());
        b.branch(is_kept, after, write);
        b.block = write;
        store_word(b, address, self.stamp);
        b.jump(after);
        b.block = after;
    }
}

impl Instrumenter<'_> {
    /// Emits `value`, whose `accesses` are known to be in bounds, between the tests of their cells
    /// and the stamping of them. Stamping last means that whoever sees a stamp sees its data too.
    pub(super) fn watch(
        &mut self,
        b: &mut Builder<'_>,
        clock: Clock,
        value: Value,
        accesses: &[Access],
        is_used: bool,
    ) {
        let inst = &b.func[value];
        let is_volatile = inst.flags.contains(Flags::VOLATILE);
        let is_atomic = matches!(inst.op, Op::Atomic(..));
        // Before OpenCL 2.0, this is how groups talk to each other.
        let is_signal = is_volatile
            && !matches!(b.ty(inst.args[0]).space(), Some(Space::Local | Space::Private));
        let is_watched = |access: &&Access| match self.trace.source(access.pointer) {
            _ if is_signal && !is_atomic => false,
            Source::One(origin) => {
                matches!(self.trace.origins[origin as usize].space, Space::Global | Space::Local)
            }
            source => source == Source::Several,
        };
        let mut visits = Vec::new();
        for access in accesses.iter().filter(is_watched).collect::<Vec<_>>() {
            let [position, offset, origin] = [Part::Shadow, Part::Offset, Part::Origin]
                .map(|part| self.part(b, access.pointer, part));
            let site = self.ledger.add_site(Test::Race(access.action), b.loc);
            let (visitor, span) =
                (clock.visitor(b, site, is_atomic), [position, offset, access.bytes]);
            let allows_atomics = is_atomic || is_volatile;
            clock.for_each_cell(b, span, |b, cell, offset| {
                let (failed, other) =
                    conflict(b, &visitor, value, access.action, cell, allows_atomics);
                b.push(Op::Check(site), Type::VOID, &[failed, offset, origin, other]);
            });
            visits.push((visitor, span, access.action));
        }
        b.func[b.block].insts.push(value);
        for (visitor, span, action) in visits {
            clock.for_each_cell(b, span, |b, cell, _| match action {
                Action::Write => store_word(b, cell, visitor.stamp),
                Action::Atomic => visitor.stamp_unless_concurrent(b, cell),
                Action::Read if is_atomic => {}
                Action::Read => {
                    let read = b.binary_imm(BinaryOp::Add, cell, READ as u64);
                    visitor.stamp_unless_concurrent(b, read);
                }
            });
        }
        let is_own = self.trace.source(accesses[0].pointer) == Source::Trusted;
        if is_used && !is_own && (is_atomic || is_signal) {
            clock.acquire(b, &mut self.ledger);
        }
    }
}

/// Whether the access `value` races with one in `cell`, and the stamp of that.
fn conflict(
    b: &mut Builder<'_>,
    visitor: &Visitor,
    value: Value,
    action: Action,
    cell: Value,
    allows_atomics: bool,
) -> (Value, Value) {
    let write = load_word(b, cell);
    let mut conditions = vec![visitor.is_concurrent(b, write)];
    if allows_atomics {
        let bit = b.binary_imm(BinaryOp::And, write, ATOMIC_BIT);
        conditions.push(b.icmp_imm(IntCmp::Eq, bit, 0));
    }
    conditions.extend(changes_memory(b, value));
    let with_write = all(b, &conditions);
    if action != Action::Write {
        return (with_write, write);
    }
    let read = b.binary_imm(BinaryOp::Add, cell, READ as u64);
    let read = load_word(b, read);
    let with_read = visitor.is_concurrent(b, read);
    (b.binary(BinaryOp::Or, with_write, with_read), b.select(with_write, write, read))
}

/// For a store, whether its data is not there already. Work-items that all raise one flag do no
/// harm to each other.
fn changes_memory(b: &mut Builder<'_>, value: Value) -> Option<Value> {
    let (&Op::Store { align }, &[pointer, data]) = (&b.func[value].op, &b.func[value].args[..])
    else {
        return None;
    };
    let ty = b.ty(data).as_int();
    let (old, new) = (b.load(ty, pointer, align), b.reinterpret(data, ty));
    let differs = b.icmp(IntCmp::Ne, old, new);
    Some(if ty.is_vector() { b.push(Op::Any, Type::I1, &[differs]) } else { differs })
}

fn all(b: &mut Builder<'_>, conditions: &[Value]) -> Value {
    conditions[1..].iter().fold(conditions[0], |x, &y| b.binary(BinaryOp::And, x, y))
}

fn group_flag(b: &mut Builder<'_>, ledger: &mut Ledger<'_>) -> Value {
    let header = ledger.scratch(b);
    let flag = b.ptr_offset(header, GROUP_ACQUIRED);
    b.reinterpret(flag, Type::I64)
}

/// Shadow accesses are volatile, which keeps the work-items of a group running one after another.
fn load_word(b: &mut Builder<'_>, address: Value) -> Value {
    let pointer = b.reinterpret(address, Type::ptr(Space::Global));
    let load = Op::Atomic(AtomicOp::Load, Order::Acquire, Scope::Device);
    b.push_with(load, Type::I64, &[pointer], Flags::VOLATILE)
}

fn store_word(b: &mut Builder<'_>, address: Value, word: Value) {
    let pointer = b.reinterpret(address, Type::ptr(Space::Global));
    let store = Op::Atomic(AtomicOp::Store, Order::Release, Scope::Device);
    b.push_with(store, Type::VOID, &[pointer, word], Flags::VOLATILE);
}

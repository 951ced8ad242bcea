//! Prefetches for the consecutive accesses that hardware prefetchers lose track of: the short rows
//! of a two-dimensional group, many streams at once, and loops that leap through memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Plan;
use super::memory::{CACHE_LINE, Pattern};
use crate::{
    BinaryOp, Block, Builder, CpuOp, Function, IntCmp, Op, Register, Space, Type, Value, cfg,
};

/// Groups run in the order of their ids in x. Short rows are fetched for the one this far ahead.
const GROUPS_AHEAD: u64 = 4;
/// The same for the trips of a loop.
const TRIPS_AHEAD: u64 = 4;
/// The same for the trips of a loop with barriers.
const TILES_AHEAD: u64 = 2;
/// The groups of a launch that counts as large.
const MANY_GROUPS: u64 = 1024;
/// The most accesses of one body that get a prefetch.
const MAX_STREAMS: usize = 16;
/// Outside loops, hardware keeps up with fewer consecutive accesses than this in a group of one row.
const MANY_STREAMS: usize = 8;
/// Accesses this close to a common address share a prefetch.
const NEARBY_BYTES: i64 = 128;
/// How many instructions deep an address is followed.
const MAX_DEPTH: u32 = 12;
const LAST_BYTE_OF_LINE: i64 = CACHE_LINE as i64 - 1;

/// A parameter of a body that counts the trips of a loop with barriers.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub param: usize,
    pub step: u64,
}

/// How to get from an access to the one that is worth fetching: by adding `steps` times `step` to
/// `source`, which its address depends on.
struct Lead {
    kind: Kind,
    source: Value,
    step: Value,
    steps: u64,
}

/// What the source of a [`Lead`] counts.
#[derive(PartialEq)]
enum Kind {
    Groups,
    Tiles,
    Trips,
}

/// The pointer of each consecutive access to global memory.
fn consecutive_pointers(body: &Function, plan: &Plan) -> FxHashMap<Value, Value> {
    let pointer_of = |value: Value| {
        let Pattern::Strided { .. } = plan.pattern(value)? else { return None };
        Some(body[value].args[0]).filter(|&pointer| body.ty(pointer).space() == Some(Space::Global))
    };
    body.placed().filter_map(|value| Some((value, pointer_of(value)?))).collect()
}

/// Whether `body` goes through more parts of memory at once than hardware follows.
pub(super) fn has_many_streams(body: &Function, plan: &Plan) -> bool {
    let pointers = consecutive_pointers(body, plan).into_values();
    pointers.map(|pointer| stream(body, pointer)).collect::<FxHashSet<_>>().len() >= MANY_STREAMS
}

/// Adds prefetches to `body`, from which `plan` was made. Says whether there are any.
pub(super) fn insert(body: &mut Function, plan: &Plan, counters: &[Counter]) -> bool {
    let (pointers, are_many) = (consecutive_pointers(body, plan), has_many_streams(body, plan));
    let home = cfg::defining_blocks(&plan.body);
    let mut streams = FxHashSet::default();
    body.rewrite(|b, value| {
        let pointer = *pointers.get(&value)?;
        let sources = Sources::of(b.func, pointer);
        let lead = match plan.divergence.loops.innermost(home[value.index()]?) {
            Some(id) => leaping_counter(plan, id, &sources, &home)?,
            None => next_rows(b, &sources, counters, are_many)?,
        };
        if streams.len() < MAX_STREAMS && streams.insert(stream(b.func, pointer)) {
            fetch_ahead(b, pointer, &lead);
        }
        None
    });
    !streams.is_empty()
}

/// The lead of an access outside loops: to a later tile of the same group, or to a later group.
fn next_rows(
    b: &mut Builder<'_>,
    sources: &Sources,
    counters: &[Counter],
    are_many: bool,
) -> Option<Lead> {
    let has_rows = sources.find(b.func, Register::LocalId, 1).is_some();
    let mut counters =
        counters.iter().map(|counter| (b.func.params()[counter.param], counter.step));
    if has_rows && let Some((source, step)) = counters.find(|(param, _)| sources.0.contains(param))
    {
        let step = b.constant(b.ty(source), step);
        return Some(Lead { kind: Kind::Tiles, source, step, steps: TILES_AHEAD });
    }
    let source = sources.group(b.func).filter(|_| has_rows || are_many)?;
    let steps = if has_rows { GROUPS_AHEAD } else { 1 };
    Some(Lead { kind: Kind::Groups, source, step: b.constant(Type::I32, 1), steps })
}

fn fetch_ahead(b: &mut Builder<'_>, pointer: Value, lead: &Lead) {
    let after = (lead.kind == Kind::Tiles).then(|| only_in_large_launches(b));
    let distance = b.binary_imm(BinaryOp::Mul, lead.step, lead.steps);
    let later = b.binary(BinaryOp::Add, lead.source, distance);
    let mut ahead = Ahead { known: [(lead.source, later)].into_iter().collect(), leaps: false };
    let address = ahead.value(b, pointer, MAX_DEPTH);
    b.push(Op::Cpu(CpuOp::Prefetch), Type::VOID, &[address]);
    // No neighbour will fetch the line in which a row ends.
    if ahead.leaps && lead.kind != Kind::Trips {
        let end = b.ptr_offset(address, LAST_BYTE_OF_LINE);
        b.push(Op::Cpu(CpuOp::Prefetch), Type::VOID, &[end]);
    }
    if let Some(after) = after {
        b.jump(after);
        b.block = after;
    }
}

/// Opens a block that small launches skip, and gives the one after it. Groups that step through
/// tiles share them, so their data stays in the cache unless there is much of it.
fn only_in_large_launches(b: &mut Builder<'_>) -> Block {
    let [x, y] =
        [0, 1].map(|axis| b.push(Op::Register(Register::GroupCount, axis), Type::I32, &[]));
    let groups = b.binary(BinaryOp::Mul, x, y);
    let is_large = b.icmp_imm(IntCmp::Uge, groups, MANY_GROUPS);
    let (inside, after) = (b.add_block(), b.add_block());
    b.branch(is_large, inside, after);
    b.block = inside;
    after
}

/// What tells the accesses through `pointer` from those that touch other lines.
fn stream(func: &Function, pointer: Value) -> (Value, i64) {
    let (base, offset) = match (&func[pointer].op, &func[pointer].args[..]) {
        (Op::PtrAdd, &[base, offset]) => {
            func.as_const(offset).map_or((pointer, 0), |by| (base, by))
        }
        _ => (pointer, 0),
    };
    (base, offset as i64 / NEARBY_BYTES)
}

/// The values that an address is calculated from.
pub(super) struct Sources(Vec<Value>);

impl Sources {
    pub(super) fn of(func: &Function, pointer: Value) -> Self {
        let (mut found, mut level) = (Vec::new(), vec![pointer]);
        for _ in 0..MAX_DEPTH {
            let (inner, leaves): (Vec<_>, Vec<_>) =
                level.iter().partition(|&&value| func[value].op.is_lanewise());
            found.extend(leaves);
            level = inner.iter().flat_map(|&value: &Value| func[value].args.clone()).collect();
            level.sort_unstable();
            level.dedup();
        }
        Self(found)
    }

    pub(super) fn find(&self, func: &Function, register: Register, axis: u8) -> Option<Value> {
        self.0.iter().copied().find(|&value| func[value].op == Op::Register(register, axis))
    }

    /// The group's id in x, if the address is the same all through the group's run.
    fn group(&self, func: &Function) -> Option<Value> {
        let is_kept = |&value: &Value| matches!(func[value].op, Op::Param(_));
        self.find(func, Register::GroupId, 0).filter(|_| !self.0.iter().any(is_kept))
    }
}

/// A counter of the loop `id` among `sources` whose step is no constant, as in a loop that strides
/// by the global size.
fn leaping_counter(
    plan: &Plan,
    id: usize,
    sources: &Sources,
    home: &[Option<Block>],
) -> Option<Lead> {
    let (body, loops) = (&plan.body, &plan.divergence.loops);
    let each = &loops.all()[id];
    body.phis(each.header).iter().filter(|phi| sources.0.contains(phi)).find_map(|&phi| {
        let next = &body[body[phi].incoming_from(each.latches[0])?];
        let (Op::Binary(BinaryOp::Add), &[x, y]) = (&next.op, &next.args[..]) else { return None };
        let step = if x == phi { y } else { Some(x).filter(|_| y == phi)? };
        let is_fixed = home[step.index()].is_some_and(|home| !loops.contains(id, home));
        let is_shared = plan.divergence.shape(step).is_uniform() && !plan.divergence.is_copy(step);
        (is_fixed && is_shared).then_some(Lead {
            kind: Kind::Trips,
            source: phi,
            step,
            steps: TRIPS_AHEAD,
        })
    })
}

/// Calculates values again, with some of their sources replaced.
struct Ahead {
    known: FxHashMap<Value, Value>,
    /// Whether a replaced source is multiplied by something unknown, such as the length of a row.
    leaps: bool,
}

impl Ahead {
    fn value(&mut self, b: &mut Builder<'_>, value: Value, depth: u32) -> Value {
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let inst = b.func[value].clone();
        if depth == 0 || !inst.op.is_lanewise() {
            return value;
        }
        let args: Vec<_> = inst.args.iter().map(|&arg| self.value(b, arg, depth - 1)).collect();
        let mut new = value;
        if args[..] != inst.args[..] {
            self.leaps |=
                inst.op == Op::Binary(BinaryOp::Mul) && b.func.as_const(args[1]).is_none();
            new = b.push(inst.op, inst.ty, &args);
        }
        self.known.insert(value, new);
        new
    }
}

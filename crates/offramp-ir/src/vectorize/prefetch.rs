//! Prefetches for the consecutive accesses that hardware prefetchers lose track of: the short rows
//! of a two-dimensional group, many streams at once, and loops that leap through memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Plan;
use super::memory::Pattern;
use crate::{BinaryOp, Block, Builder, CpuOp, Function, Op, Register, Space, Type, Value, cfg};

/// Groups run in the order of their ids in x. Short rows are fetched for the one this far ahead.
const GROUPS_AHEAD: u64 = 4;
/// The same for the trips of a loop.
const TRIPS_AHEAD: u64 = 4;
/// The most accesses of one body that get a prefetch.
const MAX_STREAMS: usize = 16;
/// Outside loops, hardware keeps up with fewer consecutive accesses than this in a group of one row.
const MANY_STREAMS: usize = 8;
/// Accesses this close to a common address share a prefetch.
const NEARBY_BYTES: i64 = 128;
/// How many instructions deep an address is followed.
const MAX_DEPTH: u32 = 12;
const LAST_BYTE_OF_LINE: i64 = 63;

/// Adds prefetches to `body`, from which `plan` was made. Says whether there are any.
pub(super) fn insert(body: &mut Function, plan: &Plan) -> bool {
    let home = cfg::defining_blocks(&plan.body);
    let is_stream = |&value: &Value| {
        let is_global = || body.ty(body[value].args[0]).space() == Some(Space::Global);
        matches!(plan.pattern(value), Some(Pattern::Strided { .. })) && is_global()
    };
    let all = body.placed().filter(is_stream).map(|value| stream(body, body[value].args[0]));
    let are_many = all.collect::<FxHashSet<_>>().len() >= MANY_STREAMS;
    let mut streams = FxHashSet::default();
    body.rewrite(|b, value| {
        let Some(Pattern::Strided { .. }) = plan.pattern(value) else { return None };
        let pointer = b.func[value].args[0];
        let sources = Sources::of(b.func, pointer);
        let inside = plan.divergence.loops.innermost(home[value.index()]?);
        let (source, step, count) = match inside {
            _ if b.ty(pointer).space() != Some(Space::Global) => return None,
            Some(id) => leaping_counter(plan, id, &sources, &home)?,
            None => {
                let has_rows = sources.find(b.func, Register::LocalId, 1).is_some();
                let group = sources.group(b.func).filter(|_| has_rows || are_many)?;
                (group, b.constant(Type::I32, 1), if has_rows { GROUPS_AHEAD } else { 1 })
            }
        };
        if streams.len() < MAX_STREAMS && streams.insert(stream(b.func, pointer)) {
            let distance = b.binary_imm(BinaryOp::Mul, step, count);
            let later = b.binary(BinaryOp::Add, source, distance);
            let mut ahead = Ahead { known: [(source, later)].into_iter().collect(), leaps: false };
            let address = ahead.value(b, pointer, MAX_DEPTH);
            b.push(Op::Cpu(CpuOp::Prefetch), Type::VOID, &[address]);
            // No neighbour will fetch the line in which a row ends.
            if ahead.leaps && inside.is_none() {
                let end = b.ptr_offset(address, LAST_BYTE_OF_LINE);
                b.push(Op::Cpu(CpuOp::Prefetch), Type::VOID, &[end]);
            }
        }
        None
    });
    !streams.is_empty()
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
/// by the global size. Gives it, its step, and how many steps to look ahead.
fn leaping_counter(
    plan: &Plan,
    id: usize,
    sources: &Sources,
    home: &[Option<Block>],
) -> Option<(Value, Value, u64)> {
    let (body, loops) = (&plan.body, &plan.divergence.loops);
    let each = &loops.all()[id];
    body.phis(each.header).iter().filter(|phi| sources.0.contains(phi)).find_map(|&phi| {
        let next = &body[body[phi].incoming_from(each.latches[0])?];
        let (Op::Binary(BinaryOp::Add), &[x, y]) = (&next.op, &next.args[..]) else { return None };
        let step = if x == phi { y } else { Some(x).filter(|_| y == phi)? };
        let is_fixed = home[step.index()].is_some_and(|home| !loops.contains(id, home));
        let is_shared = plan.divergence.shape(step).is_uniform() && !plan.divergence.is_copy(step);
        (is_fixed && is_shared).then_some((phi, step, TRIPS_AHEAD))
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

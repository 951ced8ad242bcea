//! Decides whether to vectorise a body, and how wide.

use super::memory::Pattern;
use super::stream::Streaming;
use super::{Counter, Divergence, Items, Lanes, Tile, conditions, flow, packed, prefetch, runs};
use crate::legalize::{Accesses, scalarize};
use crate::{Builder, CpuOp, Flags, Function, Op, Target, Type, Value, cfg, passes};

/// Larger bodies take too long to compile as vectors.
const MAX_INSTRUCTIONS: usize = 30_000;
/// More values than this in flight would all be spilled, and registers take long to allocate.
const MAX_CARRIED: usize = 512;
/// Each gather or scatter may become many instructions, and they gain nothing.
const MAX_SCATTERED: usize = 64;
/// Larger private arrays, once for each lane, would not stay in the cache.
const MAX_PRIVATE_BYTES: u64 = 16 << 10;
/// The most registers that a value may span when the tile is a whole group of one row. With several
/// rows the values tend to be sums, and must leave half of the registers free.
const MAX_GROUP_REGISTERS: u32 = 64;
/// Narrower registers come with no masks of their own, and a masked access is slow.
const MASKED_REGISTER_BITS: u32 = 512;
/// The largest body that is emitted a second time, without masks.
const MAX_COPIED_INSTRUCTIONS: usize = 400;
/// Packed vectors must cost less than this share of the usual ones.
const MAX_PACKED_COST_SHARE: f64 = 0.9;

const TANGLED: &str = "its control flow is too tangled";

/// A body that is ready to be emitted as vectors.
pub(crate) struct Plan {
    pub(super) body: Function,
    pub(super) divergence: Divergence,
    pub(super) tile: Tile,
    /// Whether a work-item's own vectors stay whole.
    pub(super) packs: bool,
    /// Whether masks cost so much that full vectors deserve code of their own.
    pub(super) avoids_masks: bool,
    /// Whether the lanes fill one register, which one instruction permutes.
    pub(super) permutes: bool,
    pub(super) streaming: Streaming,
}

/// Plans for groups of `group_size`, if that is known.
///
/// # Errors
/// The reason to run one work-item at a time, to follow "because".
pub(crate) fn plan(
    body: &Function,
    counters: &[Counter],
    group_size: Option<[u32; 3]>,
    private_bytes: u64,
    target: &Target,
) -> Result<Plan, &'static str> {
    let natural = target.vector_bits / 32;
    let row = group_size.map(|size| size[0]);
    let obstacles = [
        (natural < 2, "the target has no vectors"),
        (row == Some(1), "the group has one work-item"),
        (private_bytes > MAX_PRIVATE_BYTES, "each has over 16 KiB of private memory"),
        (
            body.placed().any(|value| body[value].flags.contains(Flags::VOLATILE)),
            "it accesses volatile memory",
        ),
    ];
    if let Some(&(_, reason)) = obstacles.iter().find(|obstacle| obstacle.0) {
        return Err(reason);
    }
    let is_cheaper = |new: &Plan, old: &Plan| {
        new.item_cost(target) < MAX_PACKED_COST_SHARE * old.item_cost(target)
    };
    let draft = match (by_components(body, group_size, target), packed(body, group_size, target)) {
        (Ok(usual), Some(packed)) if is_cheaper(&packed.plan, &usual.plan) => packed,
        (Err(_), Some(packed)) => packed,
        (usual, _) => usual?,
    };
    draft.finish(counters, group_size, target).ok_or(TANGLED)
}

/// Whether a masked access is about as fast as a plain one.
pub(super) fn has_masks(target: &Target) -> bool {
    target.vector_bits >= MASKED_REGISTER_BITS
}

/// A plan, and the body that it was made from.
struct Draft {
    source: Function,
    plan: Plan,
}

impl Draft {
    /// Plans one row of `width` work-items, if that beats running `body` for each.
    fn new(
        body: &Function,
        packs: bool,
        width: u32,
        target: &Target,
    ) -> Result<Self, &'static str> {
        let source = prepare(body, packs);
        if source.value_count() > MAX_INSTRUCTIONS {
            return Err("it has over 30,000 instructions");
        }
        if source.blocks().any(|block| source.phis(block).len() > MAX_CARRIED) {
            return Err("it has over 512 values that change in one loop or branch");
        }
        let plan = Plan::new(&source, width, 1, packs).ok_or(TANGLED)?;
        if plan.may_wait_for_others() {
            return Err("a loop might wait on an atomic for another work-item");
        }
        let bulk = |pattern: Pattern| {
            if packs { pattern.is_lane_by_lane().into() } else { pattern.bulk() }
        };
        if plan.patterns().map(bulk).sum::<usize>() > MAX_SCATTERED {
            return Err("it has over 64 scattered accesses, or as much to transpose");
        }
        if !plan.beats_scalar(body, target) {
            return Err("its scattered accesses and shuffles would cost more than vectors save");
        }
        Ok(Self { source, plan })
    }

    /// Plans again, after a change to the source.
    fn renew(&mut self) -> Option<()> {
        self.plan = self.plan.for_body(&self.source)?;
        Some(())
    }

    /// Adds what depends on the final tile.
    fn finish(
        mut self,
        counters: &[Counter],
        group_size: Option<[u32; 3]>,
        target: &Target,
    ) -> Option<Plan> {
        if target.cpu_ops.contains(&CpuOp::Prefetch)
            && prefetch::insert(&mut self.source, &self.plan, counters)
        {
            self.renew()?;
        }
        Some(Plan {
            avoids_masks: !has_masks(target)
                && self.plan.body.placed().count() <= MAX_COPIED_INSTRUCTIONS,
            permutes: target.cpu_ops.contains(&CpuOp::Permute)
                && u32::from(self.plan.tile.lanes()) == target.vector_bits / 32,
            streaming: Streaming::new(&self.plan, group_size, target),
            ..self.plan
        })
    }
}

/// The best plan in which each component of a work-item's vector is a vector across the lanes.
fn by_components(
    body: &Function,
    group_size: Option<[u32; 3]>,
    target: &Target,
) -> Result<Draft, &'static str> {
    let (natural, row) = (target.vector_bits / 32, group_size.map(|size| size[0]));
    let mut draft = Draft::new(body, false, fit(natural, natural, row), target)?;
    if let Some(merged) = runs::merge(&draft.source, &draft.plan, target) {
        draft.source = prepare(&merged, false);
        draft.renew().ok_or(TANGLED)?;
    }
    if conditions::separate(&mut draft.source, &draft.plan) {
        draft.renew().ok_or(TANGLED)?;
    }
    let Draft { source, plan: narrow } = draft;
    let whole = group_size.and_then(|size| whole_group(&source, &narrow, size, target));
    let plan = whole.unwrap_or_else(|| widen(&source, narrow, group_size, target));
    Ok(Draft { source, plan })
}

/// The best plan that keeps the body's vectors [`packed`], if there is one.
fn packed(body: &Function, group_size: Option<[u32; 3]>, target: &Target) -> Option<Draft> {
    let (natural, row) = (target.vector_bits / 32, group_size.map(|size| size[0]));
    if !packed::is_possible(body, natural) {
        return None;
    }
    let mut draft = Draft::new(body, true, fit(natural, natural, row), target).ok()?;
    if !draft.plan.loops_suit_packing(target) {
        return None;
    }
    let wanted = draft.plan.packed_width(target);
    draft.plan = Plan::new(&draft.source, fit(wanted, natural.min(wanted), row), 1, true)?;
    (draft.plan.size(target) <= MAX_INSTRUCTIONS as u64).then_some(draft)
}

/// Plans a body whose lanes must be the sub-group `tile`, whatever that costs.
pub(crate) fn plan_sub_group(body: &Function, tile: Tile) -> Plan {
    let mut body = prepare(body, false);
    let divergence = Divergence::at_any_cost(&mut body, Lanes::Tile(tile));
    Plan::plain(body, divergence.expect("every loop has a way out"), tile)
}

/// `body` with one return that every block can reach, and in scalars unless the plan `packs`.
fn prepare(body: &Function, packs: bool) -> Function {
    let mut scalars = body.clone();
    if !packs {
        scalars.rewrite(access_as_integer);
        scalarize(&mut scalars, Accesses::Whole);
    }
    passes::clean_up(&mut scalars, &[]);
    passes::hoist_invariants(&mut scalars);
    crate::gpu::hoist_loop_tests(&mut scalars);
    let exit = cfg::unify_returns(&mut scalars);
    cfg::open_endless_loops(&mut scalars, exit);
    scalars
}

/// Loads or stores a vector that fits one lane, such as a `uchar4`, as an integer.
fn access_as_integer(b: &mut Builder<'_>, value: Value) -> Option<Value> {
    let inst = &b.func[value];
    let (Op::Load { .. } | Op::Store { .. }) = inst.op else { return None };
    let (inst, data) = (inst.clone(), inst.args.get(1).copied());
    let ty = b.ty(data.unwrap_or(value));
    let integer = Type::int(ty.bytes() * 8).filter(|_| ty.is_vector() && ty.bytes() <= 4)?;
    if let Some(data) = data {
        b.func[value].args[1] = b.reinterpret(data, integer);
        return None;
    }
    let loaded = b.push_with(inst.op, integer, &inst.args, inst.flags);
    Some(b.reinterpret(loaded, ty))
}

/// The plan that takes a small group at once, if that leaves neither loops nor masks to compute.
fn whole_group(scalars: &Function, narrow: &Plan, size: [u32; 3], target: &Target) -> Option<Plan> {
    let [width, rows, depth] = size;
    let natural = target.vector_bits / 32;
    let most = if rows == 1 { MAX_GROUP_REGISTERS } else { target.vector_registers / 2 };
    let items = width * rows;
    let fits = depth == 1 && items.is_power_of_two() && width >= natural && items <= most * natural;
    let suits = |plan: &Plan| plan.suits_whole_group(items / natural, rows > 1);
    let is_worth_trying = fits && suits(narrow);
    let whole = is_worth_trying.then(|| Plan::new(scalars, width, rows, false)).flatten()?;
    (suits(&whole) && whole.is_as_cheap_as(narrow, target)).then_some(whole)
}

/// The plan with as many registers to a value as hide latencies.
fn widen(scalars: &Function, narrow: Plan, group_size: Option<[u32; 3]>, target: &Target) -> Plan {
    let natural = target.vector_bits / 32;
    let (row, height) = (group_size.map(|size| size[0]), group_size.map_or(1, |size| size[1]));
    let wanted = natural * narrow.unroll_factor(target);
    let better = |old: Plan, width: u32, rows: u32| {
        let is_other = width * rows != u32::from(old.tile.lanes());
        let new = is_other.then(|| Plan::new(scalars, width, rows, false)).flatten();
        new.filter(|new| new.is_as_cheap_as(&old, target)).unwrap_or(old)
    };
    let wide = better(narrow, fit(wanted, natural, row), 1);
    // Where one row is too short, several may do, unless that scatters what a row shares.
    let width = u32::from(wide.tile.width);
    let rows =
        if row == Some(width) { (wanted / width).min(1 << height.trailing_zeros()) } else { 1 };
    better(wide, width, rows)
}

/// The width up to `wanted` that suits the row. Only one register's worth may be partly empty.
fn fit(wanted: u32, natural: u32, row: Option<u32>) -> u32 {
    let Some(row) = row else { return natural };
    (1 << row.trailing_zeros()).clamp(natural.min(row.next_power_of_two()), wanted)
}

impl Plan {
    fn new(scalars: &Function, width: u32, rows: u32, packs: bool) -> Option<Self> {
        let (mut body, tile) = (scalars.clone(), Tile { width: width as u16, rows: rows as u16 });
        let divergence = Divergence::new(&mut body, Lanes::Tile(tile))?;
        Some(Self { packs, ..Self::plain(body, divergence, tile) })
    }

    /// The plan with the same tile for another body.
    pub(super) fn for_body(&self, scalars: &Function) -> Option<Self> {
        Self::new(scalars, self.tile.width.into(), self.tile.rows.into(), self.packs)
    }

    fn plain(body: Function, divergence: Divergence, tile: Tile) -> Self {
        Self {
            body,
            divergence,
            tile,
            packs: false,
            avoids_masks: false,
            permutes: false,
            streaming: Streaming::default(),
        }
    }

    /// The work-items that run at once.
    pub(crate) fn tile(&self) -> Tile {
        self.tile
    }

    /// Emits the body for `items`, and leaves the builder after it. May give a condition under which
    /// the rest of the row has nothing to do.
    pub(crate) fn emit(&self, b: &mut Builder<'_>, args: &[Value], items: &Items) -> Option<Value> {
        flow::emit(b, self, args, items)
    }

    /// What the plan does, for people.
    pub(crate) fn explain(&self) -> String {
        let count = |wanted: fn(&Pattern) -> bool| self.patterns().filter(wanted).count();
        let masked = self
            .body
            .blocks()
            .filter(|&block| !self.divergence.branches_uniformly(&self.body, block));
        format!(
            "{} work-items at a time{}; accesses: {} uniform, {} consecutive, {} scattered; divergent branches: {}",
            self.tile.lanes(),
            if self.packs { ", their vectors whole" } else { "" },
            count(|each| matches!(each, Pattern::Uniform | Pattern::Shared)),
            count(|each| matches!(each, Pattern::Strided { .. })),
            count(|each| each.is_lane_by_lane()),
            masked.count(),
        )
    }

    pub(super) fn pattern(&self, value: Value) -> Option<Pattern> {
        let is_access = matches!(self.body[value].op, Op::Load { .. } | Op::Store { .. });
        is_access.then(|| Pattern::of(&self.body, &self.divergence, value))
    }

    pub(super) fn has_scattered_accesses(&self) -> bool {
        self.patterns().any(Pattern::is_lane_by_lane)
    }

    fn patterns(&self) -> impl Iterator<Item = Pattern> + '_ {
        self.body.placed().filter_map(|value| self.pattern(value))
    }

    pub(super) fn in_loops(&self) -> impl Iterator<Item = Value> + '_ {
        let loops = &self.divergence.loops;
        let blocks = loops.order().iter().filter(|&&block| loops.innermost(block).is_some());
        blocks.flat_map(|&block| self.body[block].insts.iter().copied())
    }

    /// Whether there may be a lock, which lanes in lockstep would never hand over. An atomic is none
    /// if its result only says where to store, as when work-items append to a list.
    fn may_wait_for_others(&self) -> bool {
        let body = &self.body;
        let deciding = |value: Value| match body[value].op {
            Op::Store { .. } => &body[value].args[1..],
            _ if body[value].has_effect() => &body[value].args[..],
            _ => &[],
        };
        let decides = passes::needed_by(body, body.placed().flat_map(deciding).copied().collect());
        let is_atomic = |value: Value| matches!(body[value].op, Op::Atomic(..));
        self.in_loops().any(|value| is_atomic(value) && decides[value.index()])
    }
}

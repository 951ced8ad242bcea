//! Decides whether to vectorise a body, and how wide.

use std::collections::BTreeSet;

use super::memory::Pattern;
use super::{Divergence, Items, Lanes, Tile, flow};
use crate::legalize::{Accesses, scalarize};
use crate::{
    BinaryOp, Block, Builder, CastOp, Flags, Function, Op, Target, Type, Value, cfg, passes,
};

/// Larger bodies take too long to compile as vectors.
const MAX_INSTRUCTIONS: usize = 30_000;
/// Each gather or scatter may become many instructions, and they gain nothing.
const MAX_SCATTERED: usize = 64;
/// Larger private arrays, once for each lane, would not stay in the cache.
const MAX_PRIVATE_BYTES: u64 = 16 << 10;
/// The most registers that one value may span, to have several chains of work in flight.
const MAX_UNROLL: u64 = 4;
/// The registers left for what a loop computes along the way.
const TEMPORARY_REGISTERS: u64 = 6;
/// A body without loops is unrolled once if its size is within this: long enough to wait on its
/// own results, short enough for the registers.
const UNROLLED_SIZES: std::ops::Range<usize> = 60..600;
/// What each lane of a gather, scatter or atomic costs, in instructions.
const SCATTERED_COST: u64 = 2;
/// What it costs one work-item alone to step through memory that its neighbours share.
const STRIDING_COST: u64 = 4;
/// How many times a loop is taken to run.
const LOOP_WEIGHT: u64 = 8;
/// Deeper loops count as this deep.
const MAX_LOOP_DEPTH: usize = 4;

/// A body that is ready to be emitted as vectors.
pub(crate) struct Plan {
    body: Function,
    divergence: Divergence,
    tile: Tile,
}

/// Plans for groups of `group_size`, if that is known.
///
/// # Errors
/// The reason to run one work-item at a time, to follow "because".
pub(crate) fn plan(
    body: &Function,
    group_size: Option<[u32; 3]>,
    private_bytes: u64,
    target: &Target,
) -> Result<Plan, &'static str> {
    let natural = target.vector_bits / 32;
    let (row, height) = (group_size.map(|size| size[0]), group_size.map_or(1, |size| size[1]));
    let obstacles = [
        (natural < 2, "the target has no vectors"),
        (row == Some(1), "the group is one work-item wide"),
        (private_bytes > MAX_PRIVATE_BYTES, "each has over 16 KiB of private memory"),
        (
            body.placed().any(|value| body[value].flags.contains(Flags::VOLATILE)),
            "it accesses volatile memory",
        ),
    ];
    if let Some(&(_, reason)) = obstacles.iter().find(|obstacle| obstacle.0) {
        return Err(reason);
    }
    let mut scalars = body.clone();
    scalarize(&mut scalars, Accesses::Whole);
    passes::clean_up(&mut scalars, &[]);
    if scalars.value_count() > MAX_INSTRUCTIONS {
        return Err("it has over 30,000 instructions");
    }
    passes::hoist_invariants(&mut scalars);
    crate::gpu::hoist_loop_tests(&mut scalars);
    cfg::unify_returns(&mut scalars);
    let analyse = |width: u32, rows: u32| {
        let (mut body, tile) = (scalars.clone(), Tile { width: width as u16, rows: rows as u16 });
        let divergence = Divergence::new(&mut body, Lanes::Tile(tile))
            .ok_or("its control flow is too tangled")?;
        Ok(Plan { body, divergence, tile })
    };
    let narrow = analyse(fit(natural, natural, row), 1)?;
    if narrow.may_wait_for_others() {
        return Err("a loop might wait on an atomic for another work-item");
    }
    let scattered =
        narrow.body.placed().filter(|&value| narrow.pattern(value) == Some(Pattern::Scattered));
    if scattered.count() > MAX_SCATTERED {
        return Err("it has over 64 scattered accesses");
    }
    let striding = narrow
        .in_loops()
        .filter(|&value| matches!(narrow.pattern(value), Some(Pattern::Strided { .. })));
    let alone = scalar_cost(body, target) + striding.count() as u64 * LOOP_WEIGHT * STRIDING_COST;
    if narrow.cost(target) > u64::from(narrow.tile.width) * alone {
        return Err("its scattered accesses and shuffles would cost more than vectors save");
    }
    let wanted = natural * narrow.unroll_factor(target);
    let width = fit(wanted, natural, row);
    let wide = if width == u32::from(narrow.tile.width) { narrow } else { analyse(width, 1)? };
    // Where one row is too short, several may do, unless that scatters what a row shares.
    let rows = (wanted / width).min(1 << height.trailing_zeros());
    let tall = if rows > 1 && row == Some(width) { analyse(width, rows).ok() } else { None };
    Ok(tall.filter(|tall| tall.cost(target) <= u64::from(rows) * wide.cost(target)).unwrap_or(wide))
}

/// The width up to `wanted` that suits the row. Only one register's worth may be partly empty.
fn fit(wanted: u32, natural: u32, row: Option<u32>) -> u32 {
    let Some(row) = row else { return natural };
    (1 << row.trailing_zeros()).clamp(natural.min(row.next_power_of_two()), wanted)
}

fn weight(loops: &cfg::Loops, block: Block) -> u64 {
    let around = std::iter::successors(loops.innermost(block), |&id| loops.all()[id].parent);
    LOOP_WEIGHT.pow(around.take(MAX_LOOP_DEPTH).count() as u32)
}

fn registers(bytes: u32, target: &Target) -> u64 {
    (bytes * 8).div_ceil(target.vector_bits).max(1).into()
}

/// Whether `value` usually disappears into an address or a register allocation.
fn is_free(body: &Function, value: Value) -> bool {
    match body[value].op {
        Op::Phi(_) | Op::Jump(_) | Op::PtrAdd | Op::Extract(_) | Op::Build => true,
        Op::Cast(CastOp::SExt | CastOp::ZExt) | Op::Binary(BinaryOp::Shl) => {
            body.ty(value) == Type::I64
        }
        _ => false,
    }
}

/// About how many instructions one work-item takes alone.
fn scalar_cost(body: &Function, target: &Target) -> u64 {
    let loops = cfg::Structure::new(body).loops;
    let cost = |&value: &Value| match body[value].op {
        _ if is_free(body, value) => 0,
        _ => registers(body.ty(value).bytes(), target),
    };
    loops
        .order()
        .iter()
        .map(|&block| weight(&loops, block) * body[block].insts.iter().map(cost).sum::<u64>())
        .sum()
}

impl Plan {
    /// The work-items that run at once.
    pub(crate) fn tile(&self) -> Tile {
        self.tile
    }

    /// Emits the body for `items`, and leaves the builder after it. May give a condition under which
    /// the rest of the row has nothing to do.
    pub(crate) fn emit(&self, b: &mut Builder<'_>, args: &[Value], items: &Items) -> Option<Value> {
        flow::emit(b, &self.body, &self.divergence, self.tile, args, items)
    }

    /// What the plan does, for people.
    pub(crate) fn explain(&self) -> String {
        let patterns: Vec<_> = self.body.placed().filter_map(|value| self.pattern(value)).collect();
        let count =
            |wanted: fn(&Pattern) -> bool| patterns.iter().filter(|&each| wanted(each)).count();
        let masked = self
            .body
            .blocks()
            .filter(|&block| !self.divergence.branches_uniformly(&self.body, block));
        format!(
            "{} work-items at a time; accesses: {} uniform, {} consecutive, {} scattered; divergent branches: {}",
            self.tile.lanes(),
            count(|each| matches!(each, Pattern::Uniform)),
            count(|each| matches!(each, Pattern::Strided { .. })),
            count(|each| matches!(each, Pattern::Scattered)),
            masked.count(),
        )
    }

    fn pattern(&self, value: Value) -> Option<Pattern> {
        let is_access = matches!(self.body[value].op, Op::Load { .. } | Op::Store { .. });
        is_access.then(|| Pattern::of(&self.body, &self.divergence, value))
    }

    fn in_loops(&self) -> impl Iterator<Item = Value> + '_ {
        let loops = &self.divergence.loops;
        let blocks = loops.order().iter().filter(|&&block| loops.innermost(block).is_some());
        blocks.flat_map(|&block| self.body[block].insts.iter().copied())
    }

    /// Whether there may be a lock, which lanes in lockstep would never hand over.
    fn may_wait_for_others(&self) -> bool {
        let uses = self.body.use_counts();
        self.in_loops().any(|value| match self.body[value].op {
            Op::Atomic(..) => uses[value.index()] > 0,
            _ => false,
        })
    }

    /// About how many instructions one vector of work-items takes.
    fn cost(&self, target: &Target) -> u64 {
        let lanes = u64::from(self.tile.lanes());
        let cost = |&value: &Value| {
            let inst = &self.body[value];
            let data =
                if let Op::Store { .. } = inst.op { self.body.ty(inst.args[1]) } else { inst.ty };
            let (whole, parts) = (
                registers(data.bytes() * u32::from(self.tile.lanes()), target),
                u64::from(data.lanes),
            );
            match (self.pattern(value), &inst.op) {
                (Some(Pattern::Scattered), _) => SCATTERED_COST * lanes * parts,
                (Some(Pattern::Strided { step, .. }), _) => {
                    whole * (1 + 2 * u64::from(step.ilog2()))
                }
                (_, Op::Atomic(..)) => SCATTERED_COST * lanes,
                _ if is_free(&self.body, value) => 0,
                _ if self.divergence.shape(value).affine().is_some() => 1,
                (_, Op::Binary(op))
                    if op.is_division() && self.body.as_const(inst.args[1]).is_none() =>
                {
                    lanes
                }
                _ => whole,
            }
        };
        let loops = &self.divergence.loops;
        loops
            .order()
            .iter()
            .map(|&block| {
                // Lanes that have left a loop idle until the last has.
                let idling =
                    loops.innermost(block).is_some_and(|id| self.divergence.is_divergent(id));
                (1 + u64::from(idling))
                    * weight(loops, block)
                    * self.body[block].insts.iter().map(cost).sum::<u64>()
            })
            .sum()
    }

    /// How many registers each value should span.
    fn unroll_factor(&self, target: &Target) -> u32 {
        let loops = &self.divergence.loops;
        let is_slow = |value: Value| {
            matches!(self.body[value].op, Op::Atomic(..))
                || self.pattern(value) == Some(Pattern::Scattered)
        };
        if loops.all().is_empty() {
            let gains = UNROLLED_SIZES.contains(&self.body.placed().count())
                && !self.body.placed().any(is_slow);
            return 1 + u32::from(gains);
        }
        if self.in_loops().any(is_slow) {
            return 1;
        }
        let home = cfg::defining_blocks(&self.body);
        let most = (0..loops.all().len())
            .map(|id| self.held_by_loop(id, &home, target))
            .max()
            .unwrap_or(1);
        let free = u64::from(target.vector_registers).saturating_sub(TEMPORARY_REGISTERS);
        1 << (free / most.max(1)).clamp(1, MAX_UNROLL).ilog2()
    }

    /// The registers that stay occupied all through an innermost loop; 0 for any other.
    fn held_by_loop(&self, id: usize, home: &[Option<Block>], target: &Target) -> u64 {
        let loops = &self.divergence.loops;
        if !loops.all()[id].is_innermost {
            return 0;
        }
        let insts = loops.blocks(id).iter().flat_map(|&block| &self.body[block].insts);
        let operands = insts
            .map(|&value| &self.body[value])
            .filter(|inst| !inst.op.is_phi())
            .flat_map(|inst| &inst.args);
        let from_outside =
            operands.filter(|arg| home[arg.index()].is_some_and(|home| !loops.contains(id, home)));
        let held: BTreeSet<Value> =
            from_outside.chain(self.body.phis(loops.all()[id].header)).copied().collect();
        let varying =
            held.into_iter().filter(|&value| self.divergence.shape(value).affine().is_none());
        let sizes = varying.map(|value| {
            registers(self.body.ty(value).bytes() * u32::from(self.tile.lanes()), target)
        });
        // A loop that lanes leave at different times also holds a mask and a result.
        sizes.sum::<u64>() + 2 * u64::from(self.divergence.is_divergent(id))
    }
}

//! Estimates of what a plan costs, in instructions and in registers.

use std::collections::BTreeSet;

use super::memory::{MAX_OWN_BYTES, Pattern};
use super::prefetch::Sources;
use super::shape::Basis;
use super::{Plan, combine, packed};
use crate::{
    BinaryOp, Block, CastOp, Function, Op, Register, Space, Target, Type, Value, cfg, passes,
};

/// The most registers that one value may span, to have several chains of work in flight.
const MAX_UNROLL: u64 = 4;
/// The same for a short loop of nothing but arithmetic: two units that each take four cycles.
const MAX_CHAINS: u64 = 8;
/// The size of such a loop.
const MAX_CHAINED_SIZE: usize = 48;
/// The most registers that a scalar may span beside packed vectors.
const MAX_PACKED_UNROLL: u32 = 2;
/// More scattered accesses than this keep a loop busy, even if each waits for the trip before.
const MAX_CHASING: usize = 4;
/// The registers left for what a loop computes along the way.
const TEMPORARY_REGISTERS: u64 = 6;
/// A body without loops is unrolled once if its size is within this: long enough to wait on its
/// own results, short enough for the registers.
const UNROLLED_SIZES: std::ops::Range<usize> = 60..600;
/// A shorter one is unrolled twice, if there are this many registers.
const TWICE_UNROLLED_SIZE: usize = 250;
const MANY_REGISTERS: u32 = 32;
/// The most instructions that a body may become when it is emitted for a whole group at once.
const MAX_WHOLE_GROUP_SIZE: usize = 2560;
/// What each lane of a gather, scatter or atomic costs, in instructions.
const SCATTERED_COST: u64 = 2;
/// What a shuffle of packed vectors costs: fewer units do it, and it lengthens a chain.
const SHUFFLE_COST: u64 = 2;
/// What an instruction costs besides if its values are spilled: a load and a store.
const SPILL_COST: u64 = 2;
/// How much dearer an instruction is in a loop that lanes leave at different times.
const IDLING: u64 = 2;
/// The same for a scattered access: data that is scattered tends to come in runs of any length.
const SCATTERED_IDLING: u64 = 3;
/// What it costs one work-item alone to step through memory that its neighbours share.
const STRIDING_COST: u64 = 4;
/// How many times a loop is taken to run.
const LOOP_WEIGHT: u64 = 8;
/// Deeper loops count as this deep.
const MAX_LOOP_DEPTH: usize = 4;

fn weight(loops: &cfg::Loops, block: Block) -> u64 {
    LOOP_WEIGHT.pow(loops.around(block).take(MAX_LOOP_DEPTH).count() as u32)
}

fn registers(bytes: u32, target: &Target) -> u64 {
    (bytes * 8).div_ceil(target.vector_bits).max(1).into()
}

fn free_registers(target: &Target) -> u64 {
    u64::from(target.vector_registers).saturating_sub(TEMPORARY_REGISTERS)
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
    // Checks hide behind the latency of a scalar loop, so they are no reason to vectorise it.
    let mut unchecked = body.clone();
    for block in body.blocks() {
        unchecked[block].insts.retain(|&value| !matches!(body[value].op, Op::Check(_)));
    }
    passes::remove_dead_code(&mut unchecked);
    let body = &unchecked;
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
    /// Whether the plan is faster than running `body` for one work-item after another.
    pub(super) fn beats_scalar(&self, body: &Function, target: &Target) -> bool {
        let is_striding =
            |&value: &Value| matches!(self.pattern(value), Some(Pattern::Strided { .. }));
        let striding = self.in_loops().filter(is_striding).count() as u64;
        let alone = scalar_cost(body, target) + striding * LOOP_WEIGHT * STRIDING_COST;
        self.cost(target) <= u64::from(self.tile.lanes()) * alone
    }

    /// Whether a work-item costs no more under this plan than under `other`.
    pub(super) fn is_as_cheap_as(&self, other: &Self, target: &Target) -> bool {
        let [own, others] = [self, other].map(|plan| u64::from(plan.tile.lanes()));
        self.cost(target) * others <= other.cost(target) * own
    }

    /// About how many instructions a work-item takes, with those that spill registers.
    pub(super) fn item_cost(&self, target: &Target) -> f64 {
        let lanes = u32::from(self.tile.lanes());
        let spills = |(block, value, live): (Block, Value, u32)| {
            let needed = registers(live * lanes, target);
            let share = needed.saturating_sub(free_registers(target)) as f64 / needed as f64;
            let cost = weight(&self.divergence.loops, block) * self.instruction_cost(value, target);
            share * (SPILL_COST * cost) as f64
        };
        let spills: f64 = self.live_bytes().into_iter().map(spills).sum();
        (self.cost(target) as f64 + spills) / f64::from(lanes)
    }

    /// How many work-items to pack: enough to hide latencies, and few enough for the registers.
    pub(super) fn packed_width(&self, target: &Target) -> u32 {
        let varying = self.body.placed().filter(|&value| self.takes_vector(value));
        let computed = varying.filter(|&value| !packed::moves_components(&self.body[value].op));
        let widest = computed.map(|value| self.body.ty(value).bytes()).max();
        let most_live = self.live_bytes().into_iter().map(|(.., live)| live).max();
        let fitting = |registers: u64, bytes: Option<u32>| {
            registers as u32 * target.vector_bits / 8 / bytes.unwrap_or(0).max(1)
        };
        let width = fitting(MAX_CHAINS, widest).min(fitting(free_registers(target), most_live));
        1 << width.clamp(2, MAX_PACKED_UNROLL * target.vector_bits / 32).ilog2()
    }

    /// About how many instructions one vector of work-items takes.
    fn cost(&self, target: &Target) -> u64 {
        let loops = &self.divergence.loops;
        let block_cost = |&block: &Block| {
            // Lanes that have left a loop idle until the last has.
            let idling = loops.innermost(block).is_some_and(|id| self.divergence.is_divergent(id));
            let insts = self.body[block].insts.iter();
            let cost = |&value: &Value| {
                let is_scattered = self.pattern(value).is_some_and(Pattern::is_lane_by_lane);
                let factor = if is_scattered { SCATTERED_IDLING } else { IDLING };
                self.instruction_cost(value, target) * if idling { factor } else { 1 }
            };
            weight(loops, block) * insts.map(cost).sum::<u64>()
        };
        loops.order().iter().map(block_cost).sum()
    }

    fn instruction_cost(&self, value: Value, target: &Target) -> u64 {
        let (inst, lanes) = (&self.body[value], u64::from(self.tile.lanes()));
        let data =
            if let Op::Store { .. } = inst.op { self.body.ty(inst.args[1]) } else { inst.ty };
        let whole = registers(data.bytes() * u32::from(self.tile.lanes()), target);
        let parts = u64::from(data.lanes);
        match (self.pattern(value), &inst.op) {
            (Some(Pattern::Strided { step }), _) if step == data.lanes => {
                whole * if self.packs { 1 } else { 1 + u64::from(step.ilog2()) }
            }
            (Some(Pattern::Scattered | Pattern::Spaced { .. } | Pattern::Shared), _)
                if self.packs && data.is_vector() =>
            {
                SCATTERED_COST * lanes + whole
            }
            (_, op) if self.packs && packed::moves_components(op) && self.takes_vector(value) => {
                let bytes = inst.args.iter().map(|&arg| self.body.ty(arg).bytes()).max();
                let read = registers(bytes.unwrap_or(0) * u32::from(self.tile.lanes()), target);
                let sources = if *op == Op::Build { parts } else { 1 };
                SHUFFLE_COST * whole.max(read) * sources
            }
            (Some(Pattern::Scattered), _) if data.bytes() > MAX_OWN_BYTES => {
                SCATTERED_COST * lanes * parts
            }
            (Some(Pattern::Scattered | Pattern::Spaced { .. }), _) => {
                SCATTERED_COST * lanes + (parts - 1) * lanes / 2
            }
            (Some(Pattern::Strided { step }), _) => whole * (1 + 2 * u64::from(step.ilog2())),
            _ if self.combines(value) => SCATTERED_COST * whole * u64::from(lanes.ilog2()),
            (_, Op::Atomic(..)) => SCATTERED_COST * lanes,
            _ if is_free(&self.body, value) => 0,
            _ if !self.takes_vector(value) => 1,
            (_, Op::Binary(op))
                if op.is_division() && self.body.as_const(inst.args[1]).is_none() =>
            {
                lanes
            }
            _ => whole,
        }
    }

    fn combines(&self, value: Value) -> bool {
        combine::combination(&self.body, &self.divergence, value).is_some()
    }

    /// Whether `value` is likely to be computed for each lane.
    pub(super) fn takes_vector(&self, value: Value) -> bool {
        self.divergence.shape(value).affine().is_none_or(|affine| affine.guarded)
    }

    /// Whether the body is short and straight, and which lanes take a branch is known beforehand.
    /// If the group `has_rows`, it must also keep out of global memory, where each row would hold a
    /// register for its address.
    pub(super) fn suits_whole_group(&self, registers: u32, has_rows: bool) -> bool {
        let (body, loops) = (&self.body, &self.divergence.loops);
        if !loops.all().is_empty()
            || body.placed().count() * registers as usize > MAX_WHOLE_GROUP_SIZE
        {
            return false;
        }
        let mut is_known: Vec<_> =
            body.values().map(|value| body[value].op.is_constant()).collect();
        let mut is_shared = false;
        for &value in loops.order().iter().flat_map(|&block| &body[block].insts) {
            let inst = &body[value];
            let from_known = inst.args.iter().all(|arg| is_known[arg.index()]);
            let is_uniform = inst.args.iter().all(|&arg| self.divergence.shape(arg).is_uniform());
            is_known[value.index()] = matches!(inst.op, Op::Register(Register::LocalId, _))
                || (inst.op.is_lanewise() && from_known);
            let space = inst.args.first().and_then(|&pointer| body.ty(pointer).space());
            let suits = match (self.pattern(value), &inst.op) {
                (Some(Pattern::Uniform), _) => is_uniform,
                (Some(Pattern::Shared), _) => true,
                (Some(Pattern::Strided { .. }), _) => {
                    is_shared |= space == Some(Space::Local);
                    !has_rows || matches!(space, Some(Space::Local | Space::Private))
                }
                (Some(_), _) | (_, Op::Atomic(..)) => false,
                // A guess that holds for one register is unlikely to hold for the group.
                _ if self.divergence.basis(body, value) != Basis::Operands => from_known,
                (_, op) => !op.is_terminator() || is_uniform || from_known,
            };
            if !suits {
                return false;
            }
        }
        is_shared
    }

    /// How many registers each value should span.
    pub(super) fn unroll_factor(&self, target: &Target) -> u32 {
        let loops = &self.divergence.loops;
        let is_scattered = |value: Value| self.pattern(value).is_some_and(Pattern::is_lane_by_lane);
        if loops.all().is_empty() {
            let is_slow = |value: Value| {
                is_scattered(value)
                    || (matches!(self.body[value].op, Op::Atomic(..)) && !self.combines(value))
            };
            let size = self.body.placed().count();
            // The more lanes share an atomic, the fewer there are for the cores to contend for.
            if size < UNROLLED_SIZES.start && self.body.placed().any(|value| self.combines(value)) {
                return MAX_UNROLL as u32;
            }
            if !UNROLLED_SIZES.contains(&size) || self.body.placed().any(is_slow) {
                return 1;
            }
            // Masks have far fewer registers than values.
            let is_divergent =
                |&block: &Block| !self.divergence.branches_uniformly(&self.body, block);
            let has_room = size < TWICE_UNROLLED_SIZE
                && target.vector_registers >= MANY_REGISTERS
                && self.body.blocks().filter(is_divergent).count() <= 1;
            return if has_room { 4 } else { 2 };
        }
        let scattered: Vec<_> = self.in_loops().filter(|&value| is_scattered(value)).collect();
        let waits =
            scattered.len() <= MAX_CHASING && scattered.iter().any(|&each| self.chases(each));
        if !scattered.is_empty() && !waits {
            return 1;
        }
        let home = cfg::defining_blocks(&self.body);
        let most = (0..loops.all().len())
            .map(|id| self.held_by_loop(id, &home, target))
            .max()
            .unwrap_or(1);
        let limit = match self.is_plain_arithmetic() {
            true => MAX_CHAINS,
            false => MAX_UNROLL / self.masks_to_a_comparison(),
        };
        1 << (free_registers(target) / most.max(1)).clamp(1, limit).ilog2()
    }

    /// Whether what `access` loads decides where it loads on the next trip, as in a binary search.
    fn chases(&self, access: Value) -> bool {
        let body = &self.body;
        let leads_back = |&source: &Value| {
            let mut inputs = body[source].incoming();
            inputs.any(|(_, input)| Sources::of(body, input).0.contains(&access))
        };
        Sources::of(body, body[access].args[0]).0.iter().any(leads_back)
    }

    /// Two if a loop that lanes leave at different times compares 64-bit values, and otherwise one.
    /// Masks have few registers.
    fn masks_to_a_comparison(&self) -> u64 {
        let is_wide = |value: Value| {
            let inst = &self.body[value];
            matches!(inst.op, Op::ICmp(_) | Op::FCmp(_))
                && self.body.ty(inst.args[0]).bits() == u64::BITS
                && self.takes_vector(inst.args[0])
        };
        let mut loops = 0..self.divergence.loops.all().len();
        1 + u64::from(
            loops.any(|id| self.divergence.is_divergent(id)) && self.in_loops().any(is_wide),
        )
    }

    /// Whether the loops are short and only calculate, and nothing needs a mask or single lanes.
    fn is_plain_arithmetic(&self) -> bool {
        let body = &self.body;
        let is_plain = |value: Value| match (self.pattern(value), &body[value].op) {
            (Some(Pattern::Strided { .. }), _) | (Some(Pattern::Uniform), Op::Load { .. }) => true,
            (_, op) => op.is_pure() || op.is_phi() || op.is_terminator(),
        };
        self.in_loops().count() < MAX_CHAINED_SIZE
            && self.in_loops().all(|value| self.pattern(value).is_none())
            && body.placed().all(is_plain)
            && body.blocks().all(|block| self.divergence.branches_uniformly(body, block))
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
        let sizes = held.into_iter().filter(|&value| self.takes_vector(value)).map(|value| {
            registers(self.body.ty(value).bytes() * u32::from(self.tile.lanes()), target)
        });
        // A loop that lanes leave at different times also holds a mask and a result.
        sizes.sum::<u64>() + 2 * u64::from(self.divergence.is_divergent(id))
    }
}

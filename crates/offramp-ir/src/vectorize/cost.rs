//! Estimates of what a plan costs.

use rustc_hash::FxHashMap;

use super::memory::{MAX_OWN_BYTES, Pattern};
use super::{Plan, combine, packed};
use crate::{BinaryOp, Block, CastOp, Function, Op, Scalar, Target, Type, Value, cfg, passes};

/// The instructions that can be in flight: two units that each take four cycles.
pub(super) const MAX_CHAINS: u64 = 8;
/// The registers left for what a loop computes along the way.
const TEMPORARY_REGISTERS: u64 = 6;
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

pub(super) fn registers(bytes: u32, target: &Target) -> u64 {
    (bytes * 8).div_ceil(target.vector_bits).max(1).into()
}

pub(super) fn free_registers(target: &Target) -> u64 {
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

    /// About how many instructions a work-item takes, with spills and the time that it waits.
    pub(super) fn item_cost(&self, target: &Target) -> f64 {
        let lanes = u32::from(self.tile.lanes());
        let spills = |(block, value, live): (Block, Value, u32)| {
            let needed = registers(live * lanes, target);
            let share = needed.saturating_sub(free_registers(target)) as f64 / needed as f64;
            let cost = weight(&self.divergence.loops, block) * self.instruction_cost(value, target);
            share * (SPILL_COST * cost) as f64
        };
        let spills: f64 = self.live_bytes().into_iter().map(spills).sum();
        let waits = (0..self.divergence.loops.all().len()).map(|id| self.waiting(id, target));
        ((self.cost(target) + waits.sum::<u64>()) as f64 + spills) / f64::from(lanes)
    }

    /// How many more instructions the loop `id` could run while each trip waits for the one before.
    fn waiting(&self, id: usize, target: &Target) -> u64 {
        let (body, loops) = (&self.body, &self.divergence.loops);
        let header = loops.all()[id].header;
        if !loops.all()[id].is_innermost {
            return 0;
        }
        let carried = body.phis(header).iter().filter(|&&phi| self.takes_vector(phi));
        let mut depths: FxHashMap<Value, u64> = carried.map(|&phi| (phi, 0)).collect();
        let mut work = 0;
        for &value in loops.blocks(id).iter().flat_map(|&block| &body[block].insts) {
            let cost = self.instruction_cost(value, target);
            work += cost;
            if let Some(&depth) = body[value].args.iter().filter_map(|arg| depths.get(arg)).max() {
                depths.entry(value).or_insert(depth + cost.min(1));
            }
        }
        let longest = depths.into_values().max().unwrap_or(0);
        weight(loops, header) * (longest * MAX_CHAINS).saturating_sub(work)
    }

    /// About how many instructions the plan has.
    pub(super) fn size(&self, target: &Target) -> u64 {
        self.body.placed().map(|value| self.instruction_cost(value, target)).sum()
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
        // Long vectors are split into as many lanes as a register has words, however narrow they are.
        let bytes = data.bytes().max(if data.is_vector() {
            data.with_scalar(Scalar::I32).bytes()
        } else {
            0
        });
        let whole = registers(bytes * u32::from(self.tile.lanes()), target);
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

    /// Whether `value` is an atomic that the lanes share.
    pub(super) fn combines(&self, value: Value) -> bool {
        combine::combination(&self.body, &self.divergence, value).is_some()
    }

    /// Whether `value` is likely to be computed for each lane.
    pub(super) fn takes_vector(&self, value: Value) -> bool {
        self.divergence.shape(value).affine().is_none_or(|affine| affine.guarded)
    }
}

//! How many work-items a plan should take at once: enough to hide latencies, and few enough for
//! the registers.

use std::collections::BTreeSet;

use super::cost::{MAX_CHAINS, free_registers, registers};
use super::memory::{Pattern, data_type};
use super::shape::Basis;
use super::{Plan, packed, prefetch};
use crate::{BinaryOp, Block, Op, Register, Space, Target, Value, cfg, passes};

/// The most registers that one value may span, to have several chains of work in flight.
const MAX_UNROLL: u64 = 4;
/// A loop of nothing but arithmetic spans [`MAX_CHAINS`] instead, if it is shorter than this.
const MAX_CHAINED_SIZE: usize = 48;
/// The most registers that a scalar may span beside packed vectors.
const MAX_PACKED_UNROLL: u32 = 2;
/// A body with more results than this to an access is mostly arithmetic.
const CALCULATING: usize = 4;
/// More scattered accesses than this keep a loop busy, even if each waits for the trip before.
const MAX_CHASING: usize = 4;
/// The most for a body that looks things up now and then, which takes long to compile.
const MAX_UNROLL_WITH_LOOKUPS: u64 = 2;
/// A body without loops is unrolled once if its size is within this: long enough to wait on its
/// own results, short enough for the registers.
const UNROLLED_SIZES: std::ops::Range<usize> = 60..600;
/// A shorter one is unrolled twice, if there are this many registers.
const TWICE_UNROLLED_SIZE: usize = 250;
const MANY_REGISTERS: u32 = 32;
/// The most instructions that a body may become when it is emitted for a whole group at once.
const MAX_WHOLE_GROUP_SIZE: usize = 2560;

impl Plan {
    /// Whether the loops, if there are any, gain from packed vectors. They do not if they have only
    /// scalars, or if a work-item fills registers from memory of its own, which it does best alone.
    pub(super) fn loops_suit_packing(&self, target: &Target) -> bool {
        let is_packed = |value: Value| self.body.ty(value).is_vector() && self.takes_vector(value);
        let is_alone = |value: Value| {
            self.pattern(value).is_some_and(Pattern::is_lane_by_lane)
                && data_type(&self.body, value).bytes() * 8 >= target.vector_bits
        };
        self.in_loops().next().is_none()
            || (self.in_loops().any(is_packed) && !self.in_loops().any(is_alone))
    }

    /// Whether the body waits on its arithmetic, and not on memory.
    fn calculates(&self) -> bool {
        let body = &self.body;
        let is_result = |&value: &Value| {
            let inst = &body[value];
            let is_data = !inst.ty.is_void() && self.divergence.shape(value).affine().is_none();
            is_data && !matches!(inst.op, Op::Extract(_))
        };
        let accesses = body.placed().filter_map(|value| self.pattern(value)).count();
        body.placed().filter(is_result).count() > CALCULATING * accesses
    }

    /// How many work-items to pack.
    pub(super) fn packed_width(&self, target: &Target) -> u32 {
        let varying = self.body.placed().filter(|&value| self.takes_vector(value));
        let computed = varying.filter(|&value| !packed::moves_components(&self.body[value].op));
        let widest = computed.map(|value| self.body.ty(value).bytes()).max();
        let most_live = self.live_bytes().into_iter().map(|(.., live)| live).max();
        let fitting = |registers: u64, bytes: Option<u32>| {
            registers as u32 * target.vector_bits / 8 / bytes.unwrap_or(0).max(1)
        };
        let width = if self.in_loops().next().is_some() || self.calculates() {
            let unspilled = fitting(free_registers(target), most_live);
            unspilled.clamp(fitting(MAX_UNROLL, widest), fitting(MAX_CHAINS, widest))
        } else {
            fitting(MAX_UNROLL / 2, widest)
        };
        1 << width.clamp(2, MAX_PACKED_UNROLL * target.vector_bits / 32).ilog2()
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
        let is_straight = self.divergence.loops.all().is_empty();
        let mut scattered: Vec<_> =
            if is_straight { self.body.placed().collect() } else { self.in_loops().collect() };
        scattered.retain(|&value| self.pattern(value).is_some_and(Pattern::is_lane_by_lane));
        let lookups = self.rare_lookups();
        let usual = scattered.iter().filter(|value| !lookups.contains(value)).count();
        let is_waited_for =
            || usual <= MAX_CHASING && scattered.iter().any(|&each| self.chases(each));
        let factor = if is_straight {
            self.straight_factor(usual > 0, target)
        } else if scattered.is_empty() || is_waited_for() {
            self.loop_factor(target)
        } else {
            1
        };
        (if usual < scattered.len() { factor.min(MAX_UNROLL_WITH_LOOKUPS) } else { factor }) as u32
    }

    /// The scattered loads from constant tables that only some floating-point values need, as the
    /// sine of a huge angle does.
    fn rare_lookups(&self) -> Vec<Value> {
        let body = &self.body;
        let is_float_test = |&value: &Value| matches!(body[value].op, Op::FCmp(_));
        let tests_floats = |&end: &Value| {
            let Some(condition) = body[end].args.first() else { return false };
            let is_joint = body[*condition].op == Op::Binary(BinaryOp::And);
            is_float_test(condition)
                || (is_joint && body[*condition].args.iter().all(is_float_test))
        };
        let ends = body.blocks().filter_map(|block| body.terminator(block)).filter(tests_floats);
        let arms = ends.flat_map(|end| body[end].op.targets());
        let is_lookup = |&value: &Value| {
            self.pattern(value) == Some(Pattern::Scattered)
                && body.ty(body[value].args[0]).space() == Some(Space::Constant)
        };
        let skipped = arms.filter(|&&arm| self.divergence.may_be_idle(arm));
        skipped.flat_map(|&arm| &body[arm].insts).copied().filter(is_lookup).collect()
    }

    fn straight_factor(&self, is_scattered: bool, target: &Target) -> u64 {
        let (body, size) = (&self.body, self.body.placed().count());
        // The more lanes share an atomic, the fewer there are for the cores to contend for.
        if size < UNROLLED_SIZES.start && body.placed().any(|value| self.combines(value)) {
            return MAX_UNROLL;
        }
        let takes_turns =
            |value: Value| matches!(body[value].op, Op::Atomic(..)) && !self.combines(value);
        if !UNROLLED_SIZES.contains(&size) || is_scattered || body.placed().any(takes_turns) {
            return 1;
        }
        // Such a body waits for memory, which takes requests best a few at a time.
        if !self.calculates() && prefetch::has_many_streams(body, self) {
            return 1;
        }
        // Masks have far fewer registers than values.
        let is_divergent = |&block: &Block| !self.divergence.branches_uniformly(body, block);
        let has_room = size < TWICE_UNROLLED_SIZE
            && target.vector_registers >= MANY_REGISTERS
            && body.blocks().filter(is_divergent).count() <= 1;
        if has_room { MAX_UNROLL } else { MAX_UNROLL / 2 }
    }

    fn loop_factor(&self, target: &Target) -> u64 {
        let (loops, home) =
            (0..self.divergence.loops.all().len(), cfg::defining_blocks(&self.body));
        let most = loops.map(|id| self.held_by_loop(id, &home, target)).fold(1, u64::max);
        let limit = match self.is_plain_arithmetic() {
            true => MAX_CHAINS,
            false => MAX_UNROLL / self.masks_to_a_comparison(),
        };
        1 << (free_registers(target) / most).clamp(1, limit).ilog2()
    }

    /// Whether what `access` loads decides where it loads on the next trip, as in a binary search.
    fn chases(&self, access: Value) -> bool {
        passes::needed_by(&self.body, self.body[access].args.to_vec())[access.index()]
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

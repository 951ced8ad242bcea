//! Unrolling of counted loops whose trip count is known only at run time.
//!
//! Several trips in one block let the loads of all of them be in flight at once. An unrolled copy
//! goes before the loop and runs while enough trips are left; the loop itself finishes the rest.

use rustc_hash::FxHashMap;

use crate::cfg::{self, Structure};
use crate::{BinaryOp, Block, Builder, Flags, Function, IntCmp, Op, Value};

/// The trips in each unrolled copy, with the most instructions that a loop may have to get it.
pub(super) const STAGES: [(u64, usize); 3] = [(8, 32), (4, 100), (2, 32)];
/// Up to this fraction of the counter's range, a step times the trips of a copy cannot overflow.
const STEP_DIVISOR: u64 = 16;
/// How many instructions one run may add to a function.
const GROWTH: usize = 8000;

/// Unrolls small innermost loops that test a counter against a bound at their top and nowhere else.
/// Each of `stages` is as in [`STAGES`].
pub(crate) fn unroll_counted_loops(func: &mut Function, stages: &[(u64, usize)]) {
    let structure = Structure::canonical(func);
    let home = cfg::defining_blocks(func);
    let find = |id| Counted::of(func, &structure, &home, id);
    let counted: Vec<_> = (0..structure.loops.all().len()).filter_map(find).collect();
    let mut allowance = GROWTH;
    for mut each in counted {
        for &(trips, largest) in stages {
            let added = trips as usize * each.size;
            if each.size <= largest && added <= allowance {
                allowance -= added;
                each.unroll(func, trips);
            }
        }
    }
}

/// A canonical loop that goes on while `counter` has not reached `bound`.
struct Counted<'a> {
    blocks: &'a [Block],
    preheader: Block,
    latch: Block,
    /// Where the header goes while the loop goes on.
    body: Block,
    size: usize,
    counter: Value,
    /// What each trip adds to the counter.
    step: Value,
    bound: Value,
    /// A strict comparison of counter and bound that implies the loop's own.
    cmp: IntCmp,
}

impl<'a> Counted<'a> {
    fn of(
        func: &Function,
        structure: &'a Structure,
        home: &[Option<Block>],
        id: usize,
    ) -> Option<Self> {
        let loops = &structure.loops;
        let each = Some(&loops.all()[id]).filter(|each| each.is_innermost)?;
        let (blocks, latch) = (loops.blocks(id), each.latches[0]);
        let inside = |block: Block| loops.contains(id, block);
        let is_fixed = |value: Value| !home[value.index()].is_some_and(inside);
        let insts = || blocks.iter().flat_map(|&block| &func[block].insts);
        // Work-items must meet at these, so they may not end up in different copies.
        let meets = |op: &Op| matches!(op, Op::Barrier { .. } | Op::LaneShuffle | Op::LaneBallot);
        let mut later_targets = blocks[1..].iter().flat_map(|&block| func.successors(block));
        if insts().any(|&value| meets(&func[value].op)) || !later_targets.all(|&to| inside(to)) {
            return None;
        }

        let branch = &func[func.terminator(each.header)?];
        let Op::Branch([first, second]) = branch.op else { return None };
        let test = &func[branch.args[0]];
        let Op::ICmp(cmp) = test.op else { return None };
        let (body, cmp) = match (inside(first), inside(second)) {
            (true, false) => (first, cmp),
            (false, true) => (second, cmp.negated()),
            _ => return None,
        };
        let (counter, bound, cmp) = match test.args[..] {
            [counter, bound] if is_fixed(bound) => (counter, bound, cmp),
            [bound, counter] if is_fixed(bound) => (counter, bound, cmp.swapped()),
            _ => return None,
        };
        if home[counter.index()] != Some(each.header) {
            return None;
        }
        let next = &func[func[counter].incoming_from(latch)?];
        let step = match (&next.op, &next.args[..]) {
            (Op::Binary(BinaryOp::Add), &[x, step] | &[step, x]) if x == counter => step,
            _ => return None,
        };
        // Either order suits `!=`. The counter's own lets its copies share addresses.
        let is_unsigned = cmp == IntCmp::Ne && !next.flags.contains(Flags::NSW);
        let cmp = if is_unsigned { IntCmp::Ult } else { strict(cmp)? };
        let (preheader, size) = (structure.preheader(id), insts().count());
        let found = Self { blocks, preheader, latch, body, size, counter, step, bound, cmp };
        (is_fixed(step) && body != each.header).then_some(found)
    }

    /// Puts a loop that does `trips` trips at a time before this one.
    fn unroll(&mut self, func: &mut Function, trips: u64) {
        let header = self.blocks[0];
        let phis = func.phis(header).to_vec();
        let [setup, top, exit] = [(); 3].map(|()| func.add_block());
        cfg::retarget(func, self.preheader, header, setup);
        let mut b = Builder::at(func, setup);
        let limit = self.limit(&mut b, trips);
        b.jump(top);

        b.block = top;
        let mut values = FxHashMap::default();
        for &phi in &phis {
            let start = b.func[phi].incoming_from(self.preheader).unwrap_or(phi);
            let wide = b.phi(b.ty(phi), &[(setup, start)]);
            b.func[phi].retain_incoming(|pred| pred == self.latch);
            b.func[phi].add_incoming(exit, wide);
            values.insert(phi, wide);
        }
        let wide_phis: Vec<_> = phis.iter().map(|phi| values[phi]).collect();
        let (first, start) = (values[&self.counter], b.add_block());
        let has_room = b.icmp(self.cmp, first, limit);
        b.branch(has_room, start, exit);

        b.block = start;
        for trip in 1..=trips {
            self.copy_trip(&mut b, &phis, &mut values);
            let counter = self.advance(&mut b, first, trip, trip < trips);
            values.insert(self.counter, counter);
        }
        for (phi, wide) in phis.iter().zip(wide_phis) {
            b.func[wide].add_incoming(b.block, values[phi]);
        }
        b.jump(top);
        b.block = exit;
        b.jump(header);
        self.preheader = exit;
    }

    /// The bound for a counter that has `trips` trips left. No counter passes it if the step goes
    /// the wrong way or is so large that the sums might wrap.
    fn limit(&self, b: &mut Builder<'_>, trips: u64) -> Value {
        let ty = b.ty(self.counter);
        let least_signed = ty.mask() ^ (ty.mask() >> 1);
        let (unreachable, clamp) = match self.cmp {
            IntCmp::Slt => (least_signed, BinaryOp::SMax),
            IntCmp::Ult => (0, BinaryOp::UMax),
            IntCmp::Sgt => (least_signed - 1, BinaryOp::SMin),
            _ => (ty.mask(), BinaryOp::UMin),
        };
        let unreachable = b.constant(ty, unreachable);
        let span = b.binary_imm(BinaryOp::Mul, self.step, trips - 1);
        let nearest = b.binary(BinaryOp::Add, unreachable, span);
        let bound = b.binary(clamp, self.bound, nearest);
        let limit = b.binary(BinaryOp::Sub, bound, span);
        let rises = matches!(self.cmp, IntCmp::Slt | IntCmp::Ult);
        let stride = b.binary_imm(BinaryOp::Mul, self.step, if rises { 1 } else { u64::MAX });
        let is_modest = b.icmp_imm(IntCmp::Ule, stride, ty.mask() / STEP_DIVISOR);
        b.select(is_modest, limit, unreachable)
    }

    /// The counter `trips` steps after `first`. Within a copy, the limit rules out a wrap.
    fn advance(&self, b: &mut Builder<'_>, first: Value, trips: u64, is_within: bool) -> Value {
        let flags = match self.cmp {
            IntCmp::Slt | IntCmp::Sgt if is_within => Flags::NSW,
            IntCmp::Ult if is_within => Flags::NUW,
            _ => Flags::empty(),
        };
        let distance = b.binary_imm(BinaryOp::Mul, self.step, trips);
        b.push_with(Op::Binary(BinaryOp::Add), b.ty(first), &[first, distance], flags)
    }

    /// Appends one trip with no test. `values` holds what the header's phis are, before and after.
    fn copy_trip(&self, b: &mut Builder<'_>, phis: &[Value], values: &mut FxHashMap<Value, Value>) {
        let header = self.blocks[0];
        let blocks: FxHashMap<_, _> = self.blocks.iter().map(|&old| (old, b.add_block())).collect();
        let after = b.add_block();
        b.jump(blocks[&header]);
        // The blocks are in order and hold no inner loop, so every operand is copied before its use.
        for &old in self.blocks {
            let skipped = if old == header { phis.len() } else { 0 };
            for index in skipped..b.func[old].insts.len() {
                let value = b.func[old].insts[index];
                let mut inst = b.func[value].clone();
                if old == header && inst.op.is_terminator() {
                    inst.op = Op::Jump(self.body);
                    inst.args.clear();
                }
                inst.args.iter_mut().for_each(|arg| *arg = *values.get(arg).unwrap_or(arg));
                let is_phi = inst.op.is_phi();
                for block in inst.op.blocks_mut() {
                    *block = if *block == header && !is_phi { after } else { blocks[block] };
                }
                values.insert(value, b.func.append(blocks[&old], inst));
            }
        }
        let next = |&phi: &Value| {
            let next = b.func[phi].incoming_from(self.latch).unwrap_or(phi);
            (phi, *values.get(&next).unwrap_or(&next))
        };
        let nexts: Vec<_> = phis.iter().map(next).collect();
        values.extend(nexts);
        b.block = after;
    }
}

fn strict(cmp: IntCmp) -> Option<IntCmp> {
    match cmp {
        IntCmp::Slt | IntCmp::Sle | IntCmp::Ne => Some(IntCmp::Slt),
        IntCmp::Ult | IntCmp::Ule => Some(IntCmp::Ult),
        IntCmp::Sgt | IntCmp::Sge => Some(IntCmp::Sgt),
        IntCmp::Ugt | IntCmp::Uge => Some(IntCmp::Ugt),
        IntCmp::Eq => None,
    }
}

//! Terminators and phis.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, JumpTableData, types};
use offramp_ir::{Block, Flags, Inst, Op, SwitchTable};

use super::Translator;
use super::parts::{Parts, shape};

/// Fewer cases than this are compared one by one.
const FEWEST_FOR_TABLE: usize = 4;
/// A jump table has at most this many entries for each case.
const SPARSEST_TABLE: u64 = 4;

type Case = (u64, clif::Block);

impl Translator<'_> {
    pub(super) fn terminator(&mut self, from: Block, inst: &Inst) {
        match &inst.op {
            Op::Jump(to) => self.jump(from, *to),
            Op::Branch([yes, no]) => {
                if inst.flags.contains(Flags::RARE) {
                    self.cursor.func.layout.set_cold(self.blocks[yes.index()]);
                }
                let condition = self.scalar(inst.args[0]);
                self.branch(condition, self.blocks[yes.index()], self.blocks[no.index()]);
            }
            Op::Switch(table) => self.switch(inst, table),
            _ => _ = self.ins().return_(&[]),
        }
    }

    pub(super) fn branch(&mut self, condition: clif::Value, yes: clif::Block, no: clif::Block) {
        self.ins().brif(condition, yes, &[], no, &[]);
    }

    pub(super) fn new_block(&mut self) -> clif::Block {
        self.cursor.func.dfg.make_block()
    }

    /// Adds the parameters that hold a value of this shape to `block`.
    pub(super) fn add_params(
        &mut self,
        block: clif::Block,
        lane: clif::Type,
        lanes: usize,
    ) -> Parts {
        let (ty, count) = shape(lane, lanes);
        let dfg = &mut self.cursor.func.dfg;
        Parts::new(lane, lanes, (0..count).map(|_| dfg.append_block_param(block, ty)).collect())
    }

    pub(super) fn jump_with(&mut self, block: clif::Block, values: &[clif::Value]) {
        let args: Vec<_> = values.iter().copied().map(BlockArg::Value).collect();
        self.ins().jump(block, &args);
    }

    /// The first jump to a block gives it its parameters; in reverse post-order, that comes before
    /// the block itself.
    fn jump(&mut self, from: Block, to: Block) {
        let target = self.blocks[to.index()];
        let mut args = Vec::new();
        for &phi in self.source.phis(to) {
            let inst = &self.source[phi];
            if self.values[phi.index()].is_none() {
                let lane = self.common_lane(&inst.args);
                self.values[phi.index()] =
                    Some(self.add_params(target, lane, inst.ty.lanes.into()));
            }
            let incoming =
                inst.incoming_from(from).expect("a phi has an entry for each predecessor");
            args.extend(self.get_as(incoming, self.common_lane(&[phi])).parts);
        }
        self.jump_with(target, &args);
    }

    fn switch(&mut self, inst: &Inst, table: &SwitchTable) {
        let selector = self.scalar(inst.args[0]);
        let selector = self.resize_scalar(selector, types::I64, false);
        let mut targets = table.targets.iter().map(|block| self.blocks[block.index()]);
        let default = targets.next_back().expect("a switch has a default");
        let mut cases: Vec<Case> = table.cases.iter().copied().zip(targets).collect();
        cases.sort_unstable();
        self.search(selector, &cases, default);
    }

    /// Halves the sorted `cases` until they are few, or dense enough for a table.
    fn search(&mut self, selector: clif::Value, cases: &[Case], default: clif::Block) {
        if cases.len() < FEWEST_FOR_TABLE {
            for &(value, target) in cases {
                let next = self.new_block();
                let matches = self.ins().icmp_imm_u(IntCC::Equal, selector, value as i64);
                self.branch(matches, target, next);
                self.enter(next);
            }
            return self.jump_with(default, &[]);
        }
        if cases[cases.len() - 1].0 - cases[0].0 < cases.len() as u64 * SPARSEST_TABLE {
            return self.jump_table(selector, cases, default);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let [below, above] = [self.new_block(), self.new_block()];
        let is_below = self.ins().icmp_imm_u(IntCC::UnsignedLessThan, selector, high[0].0 as i64);
        self.branch(is_below, below, above);
        for (block, half) in [(below, low), (above, high)] {
            self.enter(block);
            self.search(selector, half, default);
        }
    }

    fn jump_table(&mut self, selector: clif::Value, cases: &[Case], default: clif::Block) {
        let first = cases[0].0;
        let mut targets = vec![default; (cases[cases.len() - 1].0 - first) as usize + 1];
        for &(value, target) in cases {
            targets[(value - first) as usize] = target;
        }
        // A table takes 32 bits, so an index that is out of range must stay so when it is cut.
        let index = self.ins().iadd_imm_s(selector, first.wrapping_neg() as i64);
        let past_end = self.constant(types::I64, targets.len() as u64);
        let index = self.ins().umin(index, past_end);
        let index = self.ins().ireduce(types::I32, index);

        let function = &mut *self.cursor.func;
        let default = function.dfg.block_call(default, &[]);
        let calls: Vec<_> =
            targets.iter().map(|&block| function.dfg.block_call(block, &[])).collect();
        let table = function.create_jump_table(JumpTableData::new(default, &calls));
        self.ins().br_table(index, table);
    }
}

//! Jumps, branches, switches and phis.

use offramp_ir::{Block, SwitchTable, Value};

use crate::emitter::{Emitter, define, emit};
use crate::operand::{Class, Operand};

/// A switch with more cases than this is halved before they are tried one by one.
const LINEAR_CASES: usize = 4;

impl Emitter<'_> {
    /// Gives the phis of `target` their values, all at once, and goes there.
    pub(crate) fn jump(&mut self, target: Block) {
        let func = self.func;
        let mut moves = Vec::new();
        for &phi in func.phis(target) {
            if let Some(source) = func[phi].incoming_from(self.block) {
                let class = Class::of(func.ty(phi));
                let mut source = self.operand(source);
                // Around a loop, the source may be the register of another of these phis.
                if target <= self.block && matches!(source, Operand::Register(..)) {
                    source = self.copy(class, source);
                }
                moves.push((class, self.operand(phi), source.as_int()));
            }
        }
        for (class, phi, source) in moves {
            emit!(self, "mov.{class} {phi}, {source}");
        }
        self.go_to(target);
    }

    pub(crate) fn branch(&mut self, condition: Value, [if_true, if_false]: [Block; 2]) {
        let condition = self.operand(condition);
        if self.is_next(if_true) {
            emit!(self, "@!{condition} bra ${if_false}");
        } else {
            emit!(self, "@{condition} bra ${if_true}");
            self.go_to(if_false);
        }
    }

    pub(crate) fn switch(&mut self, selector: Value, table: &SwitchTable) {
        let bits = self.func.ty(selector).bits().max(32);
        let selector = self.widen(selector, false);
        let mut cases: Vec<_> =
            table.cases.iter().copied().zip(table.targets.iter().copied()).collect();
        cases.sort_unstable();
        self.search(selector, bits, &cases, table.targets[cases.len()]);
    }

    fn search(&mut self, selector: Operand, bits: u32, cases: &[(u64, Block)], default: Block) {
        if cases.len() <= LINEAR_CASES {
            for &(case, target) in cases {
                let case = Operand::Int(case);
                let equal = define!(self, Class::Pred, "setp.eq.u{bits}", "{selector}, {case}");
                emit!(self, "@{equal} bra ${target}");
            }
            return emit!(self, "bra ${default}");
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let (pivot, number) = (Operand::Int(high[0].0), self.label_number());
        let is_high = define!(self, Class::Pred, "setp.ge.u{bits}", "{selector}, {pivot}");
        emit!(self, "@{is_high} bra $cases{number}");
        self.search(selector, bits, low, default);
        self.label(format_args!("$cases{number}"));
        self.search(selector, bits, high, default);
    }

    fn go_to(&mut self, target: Block) {
        if !self.is_next(target) {
            emit!(self, "bra ${target}");
        }
    }

    fn is_next(&self, block: Block) -> bool {
        block.index() == self.block.index() + 1
    }
}

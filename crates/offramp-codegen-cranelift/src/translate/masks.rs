//! Questions about all the lanes of a mask.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use offramp_ir::Value;

use super::Translator;
use super::parts::{Parts, lanes_per_part};
use crate::isa::VECTOR_BYTES;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantifier {
    Any,
    All,
}

/// A mask's parts folded into one, and the top bit of each of that part's bytes.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    mask: Value,
    quantifier: Quantifier,
    bits: clif::Value,
}

impl Translator<'_> {
    /// Whether any or all lanes are on. The comparison is always made anew, since Cranelift then
    /// joins it to the branch that uses it.
    pub(super) fn reduce_mask(&mut self, mask: Value, quantifier: Quantifier) -> Parts {
        let is_same = |known: &Summary| known.mask == mask && known.quantifier == quantifier;
        let known = self.last_summary.filter(is_same);
        let bits = known.map_or_else(|| self.summarise(mask, quantifier), |known| known.bits);
        self.last_summary = Some(Summary { mask, quantifier, bits });
        let answer = match quantifier {
            Quantifier::Any => self.is_nonzero(bits),
            Quantifier::All => self.ins().icmp_imm_u(IntCC::Equal, bits, (1 << VECTOR_BYTES) - 1),
        };
        Parts::scalar(types::I8, answer)
    }

    fn summarise(&mut self, mask: Value, quantifier: Quantifier) -> clif::Value {
        let Parts { lane, lanes, mut parts, .. } = self.get(mask);
        let combine = |this: &mut Self, x, y| match quantifier {
            Quantifier::Any => this.ins().bor(x, y),
            Quantifier::All => this.ins().band(x, y),
        };
        let used = lanes % lanes_per_part(lane);
        if let Some(last) = parts.last_mut().filter(|_| used != 0) {
            // Repeating a lane changes neither answer, unlike what lies past the end.
            let picks: Vec<_> =
                (0..lanes_per_part(lane)).map(|at| (*last, at.min(used - 1))).collect();
            *last = self.permute_part(lane, &picks);
        }
        let folded = parts[1..].iter().fold(parts[0], |folded, &part| combine(self, folded, part));
        let bytes = self.reinterpret(folded, types::I8X16);
        self.ins().vhigh_bits(types::I32, bytes)
    }

    /// An `i64` with a bit for each lane that is on.
    pub(super) fn mask_bits(&mut self, mask: Value) -> Parts {
        let Parts { lane, lanes, parts, .. } = self.get(mask);
        let mut bits = self.ins().vhigh_bits(types::I64, parts[0]);
        for (index, &part) in parts.iter().enumerate().skip(1) {
            let of_part = self.ins().vhigh_bits(types::I64, part);
            let placed = self.ins().ishl_imm_u(of_part, (index * lanes_per_part(lane)) as i64);
            bits = self.ins().bor(bits, placed);
        }
        if !lanes.is_multiple_of(lanes_per_part(lane)) {
            bits = self.ins().band_imm_u(bits, (u64::MAX >> (u64::BITS as usize - lanes)) as i64);
        }
        Parts::scalar(types::I64, bits)
    }
}

//! Masked accesses, gathers and scatters.

use super::Simplifier;
use crate::{BinaryOp, CastOp, Op, Scalar, Type, Value};

/// The largest scale that is worth taking out of an index.
const MAX_SHIFT: u64 = 3;

impl Simplifier<'_> {
    /// Drops a mask that is all true.
    pub(super) fn unmask(&mut self, value: Value) {
        let is_full =
            self.func[value].args.last().is_some_and(|&mask| self.func.as_const(mask) == Some(1));
        let inst = &mut self.func[value];
        inst.op = match inst.op {
            Op::MaskedLoad { align } if is_full => Op::Load { align },
            Op::MaskedStore { align } if is_full => Op::Store { align },
            _ => return,
        };
        inst.args.pop();
    }

    /// Splits a vector of pointers into one base and scaled indices, of 32 bits if possible.
    pub(super) fn find_base(&mut self, value: Value) -> Option<()> {
        let [pointers, zero] = [0, 1].map(|index| self.func[value].args[index]);
        self.func.as_const(zero).filter(|&bits| bits == 0)?;
        let (pointers, bytes) = self.with_constant(pointers, Op::PtrAdd).unwrap_or((pointers, 0));
        let [bases, offsets] = self.operands(pointers, Op::PtrAdd)?;
        let [base] = self.operands(bases, Op::Splat)?;
        let bytes = self.func.constant(Type::I64, bytes);
        let base = self.emit(Op::PtrAdd, self.func.ty(base), &[base, bytes]);
        let shifted = self.with_constant(offsets, Op::Binary(BinaryOp::Shl));
        let (indices, shift) =
            shifted.filter(|&(_, shift)| shift <= MAX_SHIFT).unwrap_or((offsets, 0));
        let narrow = self.operands(indices, Op::Cast(CastOp::SExt)).map(|[narrow]| narrow);
        let indices =
            narrow.filter(|&narrow| self.func.ty(narrow).scalar == Scalar::I32).unwrap_or(indices);
        let inst = &mut self.func[value];
        (inst.args[0], inst.args[1]) = (base, indices);
        if let Op::Gather { scale, .. } | Op::Scatter { scale, .. } = &mut inst.op {
            *scale = 1 << shift;
        }
        Some(())
    }
}

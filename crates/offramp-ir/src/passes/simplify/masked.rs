//! Masked accesses, gathers and scatters.

use super::Simplifier;
use crate::{BinaryOp, CastOp, Inst, Op, Scalar, Type, Value};

/// The largest scale that is worth taking out of an index.
const MAX_SHIFT: u64 = 3;

impl Simplifier<'_> {
    /// Drops a mask that is all true. If it is all false, gives what stands for the access.
    pub(super) fn unmask(&mut self, value: Value) -> Option<Value> {
        let mask = *self.func[value].args.last()?;
        let Some(bits) = self.func.as_const(mask) else { return self.shorten(value, mask) };
        let is_full = bits == 1;
        let inst = &mut self.func[value];
        inst.op = match inst.op {
            Op::MaskedLoad { align } if is_full => Op::Load { align },
            Op::MaskedStore { align } if is_full => Op::Store { align },
            Op::MaskedStore { .. } | Op::Scatter { .. } if !is_full => return Some(mask),
            Op::MaskedLoad { .. } | Op::Gather { .. } if !is_full => {
                return Some(self.func.constant(self.func.ty(value), 0));
            }
            _ => return None,
        };
        inst.args.pop();
        None
    }

    /// Makes a plain, shorter access of one whose mask is known to be its first 1, 2, 4... lanes.
    fn shorten(&mut self, value: Value, mask: Value) -> Option<Value> {
        let Inst { ref op, ty, flags, ref args, .. } = self.func[value];
        let (Op::MaskedLoad { align } | Op::MaskedStore { align }) = *op else { return None };
        let Op::ConstVector(lanes) = &self.func[mask].op else { return None };
        let count = lanes.iter().take_while(|&&lane| lane == 1).count();
        if !count.is_power_of_two() || lanes[count..].contains(&1) {
            return None;
        }
        let (pointer, data, count) = (args[0], args[1], count as u16);
        if ty.is_void() {
            let short = self.func.ty(data).with_lanes(count);
            let first = match count {
                1 => self.emit(Op::Extract(0), short, &[data]),
                _ => self.emit(Op::Shuffle((0..count).collect()), short, &[data, data]),
            };
            return Some(self.emit_with(Op::Store { align }, ty, &[pointer, first], flags));
        }
        let first = self.emit_with(Op::Load { align }, ty.with_lanes(count), &[pointer], flags);
        if count == 1 {
            let zeros = self.func.constant(ty, 0);
            return Some(self.emit(Op::Insert(0), ty, &[zeros, first]));
        }
        let zeros = self.func.constant(ty.with_lanes(count), 0);
        let padded = (0..ty.lanes).map(|lane| lane.min(count)).collect();
        Some(self.emit(Op::Shuffle(padded), ty, &[first, zeros]))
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
        let indices = self.narrow_indices(indices).unwrap_or(indices);
        let inst = &mut self.func[value];
        (inst.args[0], inst.args[1]) = (base, indices);
        if let Op::Gather { scale, .. } | Op::Scatter { scale, .. } = &mut inst.op {
            *scale = 1 << shift;
        }
        Some(())
    }

    /// The `i32` indices whose sign extension is `wide`.
    fn narrow_indices(&mut self, wide: Value) -> Option<Value> {
        let Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)) = self.func[wide].op else { return None };
        let source = self.func[wide].args[0];
        let narrow =
            self.emit(Op::Cast(op), self.func.ty(wide).with_scalar(Scalar::I32), &[source]);
        (op == CastOp::SExt || self.is_natural(narrow)).then_some(narrow)
    }
}

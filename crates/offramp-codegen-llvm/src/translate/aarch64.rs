//! NEON's own instructions, and where its arithmetic differs from our IR's.

use offramp_ir::{BinaryOp, CpuOp, Flags, Inst, Op, Type, Value};

use super::Writer;
use super::operand::Operand;
use crate::target::is_aarch64;

/// Times the index of a word, gives the index of its first byte in each of four bytes.
const WORD_TO_BYTES: u64 = 0x0404_0404;
const BYTES_IN_ORDER: u64 = 0x0302_0100;

impl Writer<'_> {
    pub(super) fn aarch64(&mut self, inst: &Inst, args: &[Operand]) -> Option<String> {
        match (&inst.op, args) {
            (Op::Cpu(CpuOp::Permute), [table, indices]) if is_aarch64(self.target) => {
                Some(self.look_up_words(inst.ty, table, indices))
            }
            (Op::Binary(BinaryOp::FMin | BinaryOp::FMax), [x, y])
                if is_aarch64(self.target) && !inst.flags.contains(Flags::NO_NAN) =>
            {
                let x_or_y = self.unless_signalling(inst.args[0], x, y);
                let y_or_x = self.unless_signalling(inst.args[1], y, x);
                self.arithmetic(inst, &[x_or_y, y_or_x])
            }
            _ => None,
        }
    }

    /// `x`, which is `value`, or `other` where it may be a signalling NaN. `fminnm` and `fmaxnm`
    /// pass over only a quiet one, which is all that arithmetic gives.
    fn unless_signalling(&mut self, value: Value, x: &Operand, other: &Operand) -> Operand {
        use BinaryOp::{FAdd, FDiv, FMax, FMin, FMul, FSub};

        let Inst { op, ty, .. } = &self.func[value];
        if matches!(op, Op::Binary(FAdd | FSub | FMul | FDiv | FMin | FMax) | Op::Fma | Op::MulAdd)
        {
            return x.clone();
        }
        let is_nan = self.temporary(self.ty(ty.as_bool()), format!("fcmp uno {x}, {}", x.name));
        self.temporary(&x.ty, format!("select {is_nan}, {other}, {x}"))
    }

    /// Permutes one register with `tbl`, which looks up bytes.
    fn look_up_words(&mut self, ty: Type, table: &Operand, indices: &Operand) -> String {
        let steps =
            [("and", u64::from(ty.lanes) - 1), ("mul", WORD_TO_BYTES), ("add", BYTES_IN_ORDER)];
        let indices = steps.into_iter().fold(indices.clone(), |x, (op, bits)| {
            let instruction = format!("{op} {x}, {}", self.constant(ty, bits).name);
            self.temporary(x.ty, instruction)
        });
        let bytes = "<16 x i8>";
        let args =
            [table, &indices].map(|x| self.temporary(bytes, format!("bitcast {x} to {bytes}")));
        let found = self.call("", bytes, "aarch64.neon.tbl1.v16i8", &args);
        format!("bitcast {} to {}", self.temporary(bytes, found), table.ty)
    }
}

//! Operations that move lanes, or combine them.

use offramp_ir::{Inst, Op};

use super::operand::{Operand, shape};
use super::{Writer, join};

impl Writer<'_> {
    pub(super) fn lanes(&mut self, inst: &Inst, args: &[Operand]) -> Option<String> {
        Some(match (&inst.op, args) {
            (Op::Splat, [x]) => {
                let ty = self.ty(inst.ty);
                let first = self.temporary(&ty, format!("insertelement {ty} poison, {x}, i32 0"));
                let mask = shape("i32", inst.ty.lanes);
                format!("shufflevector {first}, {ty} poison, {mask} zeroinitializer")
            }
            (Op::Build, [first @ .., last]) => {
                let mut vector = Operand::new(self.ty(inst.ty), "poison");
                for (lane, x) in first.iter().enumerate() {
                    let insert = format!("insertelement {vector}, {x}, i32 {lane}");
                    vector = self.temporary(vector.ty, insert);
                }
                format!("insertelement {vector}, {last}, i32 {}", first.len())
            }
            (Op::Extract(lane), [vector]) => format!("extractelement {vector}, i32 {lane}"),
            (Op::Insert(lane), [vector, x]) => format!("insertelement {vector}, {x}, i32 {lane}"),
            (Op::Shuffle(picks), [x, y]) => {
                let mask = join(picks.iter().map(|pick| format!("i32 {pick}")));
                format!("shufflevector {x}, {y}, {} <{mask}>", shape("i32", inst.ty.lanes))
            }
            (Op::Any | Op::All, [mask]) => {
                let bits = format!("i{}", self.func.ty(inst.args[0]).lanes);
                let bits = self.temporary(&bits, format!("bitcast {mask} to {bits}"));
                if inst.op == Op::Any {
                    format!("icmp ne {bits}, 0")
                } else {
                    format!("icmp eq {bits}, -1")
                }
            }
            _ => return None,
        })
    }
}

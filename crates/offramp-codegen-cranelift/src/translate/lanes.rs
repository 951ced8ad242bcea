//! Operations that move data between lanes.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use offramp_ir::{Type, Value};

use super::Translator;
use super::parts::{Parts, Values, lane_type, lanes_per_part, vector_of};
use crate::isa::VECTOR_BYTES;

/// A part, and the index of one of its lanes.
pub(super) type Pick = (clif::Value, usize);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantifier {
    Any,
    All,
}

impl Translator<'_> {
    pub(super) fn is_nonzero(&mut self, value: clif::Value) -> clif::Value {
        let zero = self.constant(self.type_of(value), 0);
        self.ins().icmp(IntCC::NotEqual, value, zero)
    }

    /// A scalar operand as a lane of a vector holds it.
    fn as_lane(&mut self, value: Value, lane: clif::Type) -> clif::Value {
        let scalar = self.scalar(value);
        if self.source.ty(value).is_bool() { self.ins().bmask(lane, scalar) } else { scalar }
    }

    pub(super) fn build(&mut self, ty: Type, lanes: &[Value]) -> Parts {
        let mut scalars = Values::new();
        for run in lanes.chunk_by(Value::eq) {
            let scalar = self.as_lane(run[0], lane_type(ty));
            scalars.extend(run.iter().map(|_| scalar));
        }
        let mut vector = self.assemble(scalars);
        if ty.is_bool() {
            vector.scalars.clear();
        }
        vector
    }

    pub(super) fn extract(&mut self, vector: Value, index: usize) -> Parts {
        let scalar = self.lane(vector, index);
        Parts::scalar(self.type_of(scalar), scalar)
    }

    pub(super) fn insert(&mut self, vector: Value, index: usize, scalar: Value) -> Parts {
        let mut vector = self.get(vector);
        let scalar = self.as_lane(scalar, vector.lane);
        let (part, within) = vector.locate(index);
        vector.parts[index / lanes_per_part(vector.lane)] =
            self.ins().insertlane(part, scalar, within as u8);
        if let Some(known) = vector.scalars.get_mut(index) {
            *known = scalar;
        }
        vector
    }

    pub(super) fn shuffle(&mut self, operands: &[Value], indices: &[u16]) -> Parts {
        let sources: [Parts; 2] = self.get_all(operands);
        let lanes = sources[0].lanes;
        let pick =
            |&index: &u16| sources[usize::from(index) / lanes].locate(usize::from(index) % lanes);
        let picks: Vec<_> = indices.iter().map(pick).collect();
        self.permute(sources[0].lane, &picks)
    }

    /// The vector whose lanes are `picks`, which count in lanes of type `lane`.
    pub(super) fn permute(&mut self, lane: clif::Type, picks: &[Pick]) -> Parts {
        let parts = picks.chunks(lanes_per_part(lane)).map(|picks| self.permute_part(lane, picks));
        Parts::new(lane, picks.len(), parts.collect())
    }

    /// A shuffle has two inputs, so each further source is merged into the result so far.
    fn permute_part(&mut self, lane: clif::Type, picks: &[Pick]) -> clif::Value {
        let mut picks = picks.to_vec();
        let in_place =
            |picks: &[Pick]| (0..).zip(picks).all(|(at, &pick)| pick == (picks[0].0, at));
        while !in_place(&picks) {
            let first = picks[0].0;
            let second =
                picks.iter().map(|pick| pick.0).find(|&part| part != first).unwrap_or(first);
            let mut order: Vec<_> = (0..lanes_per_part(lane)).collect();
            for (wanted, &(part, index)) in order.iter_mut().zip(&picks) {
                if part == first {
                    *wanted = index;
                } else if part == second {
                    *wanted = index + lanes_per_part(lane);
                }
            }
            let merged = self.shuffle_pair([first, second], lane, &order);
            for (at, pick) in picks.iter_mut().enumerate() {
                if pick.0 == first || pick.0 == second {
                    *pick = (merged, at);
                }
            }
        }
        self.reinterpret(picks[0].0, vector_of(lane))
    }

    fn shuffle_pair(
        &mut self,
        pair: [clif::Value; 2],
        lane: clif::Type,
        order: &[usize],
    ) -> clif::Value {
        // The default processor of some virtual machines has no byte shuffle.
        if !self.isa.has_x86_pshufb_lowering() {
            let pair = pair.map(|part| self.reinterpret(part, vector_of(lane)));
            let pick = |&at: &usize| {
                self.ins().extractlane(pair[at / order.len()], (at % order.len()) as u8)
            };
            let scalars = order.iter().map(pick).collect();
            return self.assemble(scalars).parts[0];
        }
        let width = lane.bytes() as usize;
        let byte = |at: usize| (order[at / width] * width + at % width) as u8;
        let bytes: Vec<u8> = (0..VECTOR_BYTES as usize).map(byte).collect();
        let bytes = self.cursor.func.dfg.immediates.push(bytes.into());
        let [first, second] = pair.map(|part| self.reinterpret(part, types::I8X16));
        self.ins().shuffle(first, second, bytes)
    }

    pub(super) fn reduce_mask(&mut self, mask: Value, quantifier: Quantifier) -> Parts {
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
        let bits = self.ins().vhigh_bits(types::I32, bytes);
        let answer = match quantifier {
            Quantifier::Any => self.is_nonzero(bits),
            Quantifier::All => self.ins().icmp_imm_u(IntCC::Equal, bits, (1 << VECTOR_BYTES) - 1),
        };
        Parts::scalar(types::I8, answer)
    }
}

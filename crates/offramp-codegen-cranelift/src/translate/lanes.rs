//! Operations that move data between lanes.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use offramp_ir::{Type, Value};

use super::memory::ACCESS;
use super::parts::{Parts, Values, lane_type, lanes_per_part, vector_of};
use super::{POINTER, Translator};
use crate::arch;
use crate::isa::VECTOR_BYTES;

/// A part, and the index of one of its lanes.
pub(super) type Pick = (clif::Value, usize);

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
    pub(super) fn permute_part(&mut self, lane: clif::Type, picks: &[Pick]) -> clif::Value {
        if let Some(words) = self.interleave_words(lane, picks) {
            return self.reinterpret(words, vector_of(lane));
        }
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

    /// Four words from more than two parts. Each step takes two words from either input, which
    /// processors do in one instruction and with no table.
    fn interleave_words(&mut self, lane: clif::Type, picks: &[Pick]) -> Option<clif::Value> {
        const WORDS: usize = 4;
        let picks: [Pick; WORDS] =
            picks.try_into().ok().filter(|_| lanes_per_part(lane) == WORDS)?;
        let is_new = |&at: &usize| picks[..at].iter().all(|earlier| earlier.0 != picks[at].0);
        if (0..WORDS).filter(is_new).count() <= 2 {
            return None;
        }
        let halves = [[picks[0], picks[1]], [picks[2], picks[3]]]
            .map(|[(a, i), (b, j)]| self.shuffle_pair([a, b], lane, &[i, i, WORDS + j, WORDS + j]));
        Some(self.shuffle_pair(halves, lane, &[0, 2, WORDS, WORDS + 2]))
    }

    fn shuffle_pair(
        &mut self,
        pair: [clif::Value; 2],
        lane: clif::Type,
        order: &[usize],
    ) -> clif::Value {
        if !arch::has_byte_shuffle(self.isa) {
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

    /// For each of the `i32` lanes of `indices`, that lane of `table`. Both have a power of two
    /// of them, and an index wraps around.
    pub(super) fn look_up(&mut self, table: Value, indices: Value) -> Parts {
        /// The shuffles needed grow with the square of the lanes.
        const MOST_LANES: usize = 16;
        const EACH_BYTE: u64 = 0x0101_0101;
        const BYTES_IN_ORDER: u64 = 0x0302_0100;
        let table = self.get(table);
        if table.lanes > MOST_LANES || !arch::has_byte_shuffle(self.isa) {
            return self.look_up_in_memory(&table, indices);
        }
        let indices = self.get(indices);
        self.each_part([indices], |this, [indices]| {
            let [last, spread, order] =
                [table.lanes as u64 - 1, size_of::<u32>() as u64 * EACH_BYTE, BYTES_IN_ORDER]
                    .map(|bits| this.constant(types::I32X4, bits));
            let lanes = this.ins().band(indices, last);
            let starts = this.ins().imul(lanes, spread);
            let bytes = this.ins().iadd(starts, order);
            let mut bytes = this.reinterpret(bytes, types::I8X16);
            // An index outside a part gives zero, so the parts' answers can be merged.
            let mut found = None;
            for &part in &table.parts {
                let part = this.reinterpret(part, types::I8X16);
                let picked = this.ins().swizzle(part, bytes);
                found = Some(found.map_or(picked, |found| this.ins().bor(found, picked)));
                let step = this.constant(types::I8X16, VECTOR_BYTES.into());
                bytes = this.ins().isub(bytes, step);
            }
            this.reinterpret(found.expect("a vector has a part"), types::I32X4)
        })
    }

    fn look_up_in_memory(&mut self, table: &Parts, indices: Value) -> Parts {
        let slot = self.stack_slot(table.parts.len() as u32 * VECTOR_BYTES, VECTOR_BYTES);
        let start = self.ins().stack_addr(POINTER, slot, 0);
        for (offset, &part) in (0..).step_by(VECTOR_BYTES as usize).zip(&table.parts) {
            self.ins().store(ACCESS, part, start, offset);
        }
        self.each_lane([indices], |this, [index]| {
            let index = this.ins().band_imm_u(index, table.lanes as i64 - 1);
            let index = this.resize_scalar(index, POINTER, false);
            let offset = this.ins().ishl_imm_u(index, i64::from(types::I32.bytes().ilog2()));
            let address = this.ins().iadd(start, offset);
            this.ins().load(types::I32, ACCESS, address, 0)
        })
    }
}

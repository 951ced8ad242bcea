//! Loads that resample a row, as an image's linear filter does. Their addresses are not evenly
//! spaced, but most often lie so close that two wide loads and a permutation beat a gather.

use rustc_hash::FxHashSet;

use super::memory::Access;
use super::values::{Form, Vectorizer};
use crate::{BinaryOp, CastOp, CpuOp, Flags, IntCmp, Op, Type, Value};

/// The size of the elements that can be permuted.
const ELEMENT_BYTES: u32 = 4;
/// The elements in a window for each lane, which is how far a row may shrink.
const SPREAD: u16 = 2;
/// How many instructions may lie between an address and the ids that it comes from.
const MAX_STEPS: usize = 64;

impl Vectorizer<'_> {
    /// A scattered access. One that resamples tries a window first.
    pub(super) fn windowed(&mut self, access: &Access) -> Vec<Value> {
        let Some(offset) = self.resampling_offset(access) else { return self.scattered(access) };
        let (everyone, offsets) = (self.all_active(), self.get(offset, Form::Vector(0)));
        let (b, lanes) = (&mut self.b, self.width);
        let first = b.extract(offsets, 0);
        let first = b.splat(first, lanes);
        let distances = b.binary(BinaryOp::Sub, offsets, first);
        let span = b.extract(distances, lanes - 1);

        // Every element lies a whole number of elements after the first, and not after the last.
        let window_bytes = u32::from(SPREAD * lanes) * ELEMENT_BYTES;
        let stray =
            b.binary_imm(BinaryOp::And, distances, !u64::from(window_bytes - ELEMENT_BYTES));
        let is_near = b.icmp_imm(IntCmp::Eq, stray, 0);
        let spans = b.splat(span, lanes);
        let is_between = b.icmp(IntCmp::Ule, distances, spans);
        let is_unwrapped = b.icmp(IntCmp::Sge, offsets, first);
        let fits = b.binary(BinaryOp::And, is_near, is_between);
        let fits = b.binary(BinaryOp::And, fits, is_unwrapped);
        let all_fit = b.push(Op::All, Type::I1, &[fits]);
        let holds = self.both(everyone, all_fit);
        let fast = |this: &mut Self| vec![this.load_window(access, distances, span)];
        self.either(holds, fast, |this| this.scattered(access))
    }

    /// Reads from the first lane's element to the one `span` bytes on, and hands them out.
    fn load_window(&mut self, access: &Access, distances: Value, span: Value) -> Value {
        let [base, offset] = [0, 1].map(|index| self.body[access.pointer].args[index]);
        let narrow = self.body[offset].args[0];
        let (base, offsets) = (self.get(base, Form::Scalar(0)), self.get(narrow, Form::Vector(0)));
        let (b, lanes) = (&mut self.b, self.width);
        let first = b.extract(offsets, 0);
        let start = b.ptr_index(base, first, 1);

        let ty = Type::I32.with_lanes(SPREAD * lanes);
        let places: Vec<_> = (0..ty.bytes().into()).step_by(ELEMENT_BYTES as usize).collect();
        let (places, spans) = (b.func.constant_lanes(ty, &places), b.splat(span, ty.lanes));
        let is_wanted = b.icmp(IntCmp::Ule, places, spans);
        let load = Op::MaskedLoad { align: access.align };
        let window = b.push_with(load, ty, &[start, is_wanted], access.flags);

        let indices = b.binary_imm(BinaryOp::LShr, distances, ELEMENT_BYTES.ilog2().into());
        let indices = b.shuffle(indices, indices, &Vec::from_iter(0..ty.lanes));
        let picked = b.push(Op::Cpu(CpuOp::Permute), ty, &[window, indices]);
        let picked = b.shuffle(picked, picked, &Vec::from_iter(0..lanes));
        b.reinterpret(picked, access.ty.with_lanes(lanes))
    }

    /// For a load at a shared address plus an `i32` that resamples, the part of that which varies.
    /// The rows of a filter then share one test.
    fn resampling_offset(&self, access: &Access) -> Option<Value> {
        let is_uniform = |value: Value| self.divergence.shape(value).is_uniform();
        let is_element = !access.ty.is_vector() && access.ty.bytes() == ELEMENT_BYTES;
        let address = &self.body[access.pointer];
        if !self.permutes || !is_element || !access.data.is_empty() || address.op != Op::PtrAdd {
            return None;
        }
        let wide = &self.body[address.args[1]];
        if !is_uniform(address.args[0]) || wide.op != Op::Cast(CastOp::SExt) {
            return None;
        }
        let mut offset = Some(wide.args[0]).filter(|&narrow| self.body.ty(narrow) == Type::I32)?;
        while self.body[offset].op == Op::Binary(BinaryOp::Add)
            && self.body[offset].flags.contains(Flags::NSW)
        {
            offset = match self.body[offset].args[..] {
                [x, y] if is_uniform(y) => x,
                [x, y] if is_uniform(x) => y,
                _ => break,
            };
        }
        self.is_rounded_from_ids(offset).then_some(offset)
    }

    /// Whether `offset` is computed from ids alone, through floating point.
    fn is_rounded_from_ids(&self, offset: Value) -> bool {
        let (mut pending, mut seen) = (vec![offset], FxHashSet::default());
        while let Some(value) = pending.pop() {
            if self.divergence.shape(value).affine().is_some() || !seen.insert(value) {
                continue;
            }
            if seen.len() > MAX_STEPS || !self.body[value].op.is_lanewise() {
                return false;
            }
            pending.extend_from_slice(&self.body[value].args);
        }
        let rounds = |op: &Op| matches!(op, Op::Cast(CastOp::FpToSi | CastOp::FpToUi));
        seen.iter().any(|&value| rounds(&self.body[value].op))
    }
}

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

/// An address that is a shared one plus a multiple of an `i32`.
#[derive(Clone, Copy)]
struct Resampled {
    base: Value,
    index: Value,
    /// The bytes in each step of the index: 1, or an element's.
    scale: u32,
    /// The index less what all lanes share, so that the rows of a filter have one test.
    varying: Value,
}

impl Vectorizer<'_> {
    /// A scattered access. One that resamples tries a window first.
    pub(super) fn windowed(&mut self, access: &Access) -> Vec<Value> {
        let Some(address) = self.resampled(access) else { return self.scattered(access) };
        let (everyone, offsets) = (self.all_active(), self.get(address.varying, Form::Vector(0)));
        let (b, lanes) = (&mut self.b, self.width);
        let first = b.extract(offsets, 0);
        let first = b.splat(first, lanes);
        let distances = b.binary(BinaryOp::Sub, offsets, first);
        let span = b.extract(distances, lanes - 1);

        // Every element lies a whole number of elements after the first, and not after the last.
        let farthest = u32::from(SPREAD * lanes - 1) * ELEMENT_BYTES / address.scale;
        let stray = b.binary_imm(BinaryOp::And, distances, !u64::from(farthest));
        let is_near = b.icmp_imm(IntCmp::Eq, stray, 0);
        let spans = b.splat(span, lanes);
        let is_between = b.icmp(IntCmp::Ule, distances, spans);
        let is_unwrapped = b.icmp(IntCmp::Sge, offsets, first);
        let fits = b.binary(BinaryOp::And, is_near, is_between);
        let fits = b.binary(BinaryOp::And, fits, is_unwrapped);
        let all_fit = b.push(Op::All, Type::I1, &[fits]);
        let holds = self.both(everyone, all_fit);
        let fast = |this: &mut Self| vec![this.load_window(access, address, distances, span)];
        self.either(holds, fast, |this| this.scattered(access))
    }

    /// Reads from the first lane's element to the one `span` steps on, and hands them out.
    fn load_window(
        &mut self,
        access: &Access,
        address: Resampled,
        distances: Value,
        span: Value,
    ) -> Value {
        let base = self.get(address.base, Form::Scalar(0));
        let indices = self.get(address.index, Form::Vector(0));
        let (b, lanes, steps) = (&mut self.b, self.width, ELEMENT_BYTES / address.scale);
        let first = b.extract(indices, 0);
        let start = b.ptr_index(base, first, address.scale.into());

        let ty = Type::I32.with_lanes(SPREAD * lanes);
        let places: Vec<_> = (0..ty.lanes).map(|lane| u64::from(lane) * u64::from(steps)).collect();
        let (places, spans) = (b.func.constant_lanes(ty, &places), b.splat(span, ty.lanes));
        let is_wanted = b.icmp(IntCmp::Ule, places, spans);
        let load = Op::MaskedLoad { align: access.align };
        let window = b.push_with(load, ty, &[start, is_wanted], access.flags);

        let picks = b.binary_imm(BinaryOp::UDiv, distances, steps.into());
        let picks = b.shuffle(picks, picks, &Vec::from_iter(0..ty.lanes));
        let picked = b.push(Op::Cpu(CpuOp::Permute), ty, &[window, picks]);
        let picked = b.shuffle(picked, picked, &Vec::from_iter(0..lanes));
        b.reinterpret(picked, access.ty.with_lanes(lanes))
    }

    /// The address of a load that resamples.
    fn resampled(&self, access: &Access) -> Option<Resampled> {
        let body = self.body;
        let is_uniform = |value: Value| self.divergence.shape(value).is_uniform();
        let is_element = !access.ty.is_vector() && access.ty.bytes() == ELEMENT_BYTES;
        let (Op::PtrAdd, &[base, offset]) =
            (&body[access.pointer].op, &body[access.pointer].args[..])
        else {
            return None;
        };
        if !self.permutes || !is_element || !access.data.is_empty() || !is_uniform(base) {
            return None;
        }
        let to_bytes = Some(ELEMENT_BYTES.ilog2().into());
        let (wide, scale) = match (&body[offset].op, &body[offset].args[..]) {
            (Op::Binary(BinaryOp::Shl), &[x, by]) if body.as_const(by) == to_bytes => {
                (x, ELEMENT_BYTES)
            }
            _ => (offset, 1),
        };
        let (Op::Cast(CastOp::SExt), &[index]) = (&body[wide].op, &body[wide].args[..]) else {
            return None;
        };
        let mut varying = Some(index).filter(|&index| body.ty(index) == Type::I32)?;
        while body[varying].op == Op::Binary(BinaryOp::Add)
            && body[varying].flags.contains(Flags::NSW)
        {
            varying = match body[varying].args[..] {
                [x, y] if is_uniform(y) && self.is_at_hand(x) => x,
                [x, y] if is_uniform(x) && self.is_at_hand(y) => y,
                _ => break,
            };
        }
        let is_usable = self.is_at_hand(base) && self.is_at_hand(index);
        (is_usable && self.is_rounded_from_ids(varying)).then_some(Resampled {
            base,
            index,
            scale,
            varying,
        })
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

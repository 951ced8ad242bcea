//! Splits vectors that span several registers into one value for each.
//!
//! LLVM would do that too, but late: it keeps a wide mask in one register, takes it apart at each
//! use, and cannot fold the accesses of a part whose mask is constant.

use rustc_hash::FxHashMap;

use super::cpu::pieces;
use crate::types::align_at;
use crate::vectorize::concatenate;
use crate::{BinaryOp, Builder, CastOp, CpuOp, Flags, Function, Inst, Op, Target, Type, Value};

/// Leaves few vectors of more lanes than a register has 32-bit ones.
pub(super) fn wide_vectors(func: &mut Function, target: &Target) {
    let lanes = (target.vector_bits / 32) as u16;
    let mut this = Splitter { lanes, parts: FxHashMap::default(), phis: Vec::new() };
    if !func.values().any(|value| this.is_wide(func.ty(value))) {
        return;
    }
    let first_new = func.value_count();
    func.rewrite(|b, value| {
        let inst = Some(&b.func[value]).filter(|_| value.index() < first_new)?;
        if !this.is_wide(inst.ty) && !inst.args.iter().any(|&arg| this.is_wide(b.ty(arg))) {
            return None;
        }
        let inst = inst.clone();
        let parts = this.split(b, &inst).unwrap_or_else(|| this.whole(b, &inst));
        if !this.is_wide(inst.ty) {
            return Some(parts[0]);
        }
        if inst.op.is_phi() {
            this.phis.push(value);
        }
        this.parts.insert(value, parts);
        Some(value)
    });
    for phi in std::mem::take(&mut this.phis) {
        for (pred, input) in func[phi].incoming().collect::<Vec<_>>() {
            for (&part, input) in this.parts[&phi].iter().zip(this.parts_of(func, input)) {
                func[part].add_incoming(pred, input);
            }
        }
    }
}

struct Splitter {
    /// In each part.
    lanes: u16,
    parts: FxHashMap<Value, Vec<Value>>,
    phis: Vec<Value>,
}

impl Splitter {
    fn is_wide(&self, ty: Type) -> bool {
        self.lanes > 1 && ty.lanes > self.lanes && ty.lanes.is_multiple_of(self.lanes)
    }

    /// The type of each part of a `ty`.
    fn narrow(&self, ty: Type) -> Type {
        if self.is_wide(ty) { ty.with_lanes(self.lanes) } else { ty }
    }

    /// The parts of `value`. One that is not wide is its only part.
    fn parts_of(&self, func: &mut Function, value: Value) -> Vec<Value> {
        let ty = func.ty(value);
        if !self.is_wide(ty) {
            return vec![value];
        }
        let constant = |start: u16| {
            let lanes = (start..start + self.lanes).map(|lane| func.const_lane(value, lane.into()));
            match lanes.collect::<Option<Vec<_>>>() {
                Some(bits) => func.constant_lanes(self.narrow(ty), &bits),
                None => func.undef(self.narrow(ty)),
            }
        };
        let known = self.parts.get(&value).cloned();
        known.unwrap_or_else(|| (0..ty.lanes).step_by(self.lanes.into()).map(constant).collect())
    }

    /// The parts of the result of `inst`, if it can be done part by part.
    fn split(&self, b: &mut Builder<'_>, inst: &Inst) -> Option<Vec<Value>> {
        let ty = self.narrow(inst.ty);
        let count = usize::from(inst.ty.lanes / ty.lanes);
        if inst.op.is_phi() {
            return Some((0..count).map(|_| b.phi(ty, &[])).collect());
        }
        let args: Vec<_> = inst.args.iter().map(|&arg| self.parts_of(b.func, arg)).collect();
        Some(match &inst.op {
            _ if inst.flags.contains(Flags::VOLATILE) => return None,
            Op::Splat => vec![b.splat(inst.args[0], self.lanes); count],
            Op::Build => inst.args.chunks(self.lanes.into()).map(|part| b.build(part)).collect(),
            Op::Extract(lane) => {
                vec![b.extract(args[0][usize::from(lane / self.lanes)], lane % self.lanes)]
            }
            Op::Shuffle(picks) => {
                let sources = args.concat();
                picks.chunks(ty.lanes.into()).map(|picks| shuffle(b, &sources, picks)).collect()
            }
            Op::Any | Op::All => {
                let op = if inst.op == Op::Any { BinaryOp::Or } else { BinaryOp::And };
                let merged = args[0].iter().copied().reduce(|x, y| b.binary(op, x, y))?;
                vec![b.push(inst.op.clone(), ty, &[merged])]
            }
            Op::Cpu(CpuOp::MaskBits) => vec![self.mask_bits(b, &args[0])],
            Op::Cast(CastOp::Bitcast) if args[0].len() != count => return None,
            Op::Cast(CastOp::Bitcast) if b.ty(args[0][0]).lanes != ty.lanes => return None,
            Op::Cast(_) | Op::Gather { .. } | Op::Scatter { .. } => self.each(b, inst, &args),
            Op::Load { .. } | Op::Store { .. } | Op::MaskedLoad { .. } | Op::MaskedStore { .. } => {
                self.each(b, inst, &args)
            }
            op if op.is_lanewise() => self.each(b, inst, &args),
            _ => return None,
        })
    }

    /// Repeats `inst` for each part of its operands. A consecutive access moves on each time.
    fn each(&self, b: &mut Builder<'_>, inst: &Inst, args: &[Vec<Value>]) -> Vec<Value> {
        let ty = self.narrow(inst.ty);
        let count = args.iter().map(Vec::len).fold((inst.ty.lanes / ty.lanes).into(), usize::max);
        let part = |index: usize| {
            let mut operands: Vec<_> = args.iter().map(|arg| arg[index % arg.len()]).collect();
            let mut op = inst.op.clone();
            if let Op::Load { align }
            | Op::Store { align }
            | Op::MaskedLoad { align }
            | Op::MaskedStore { align } = &mut op
            {
                let data = if ty.is_void() { b.ty(operands[1]) } else { ty };
                let offset = index as u64 * u64::from(data.bytes());
                operands[0] = b.ptr_offset(operands[0], offset as i64);
                *align = align_at(*align, offset);
            }
            b.push_with(op, ty, &operands, inst.flags)
        };
        (0..count).map(part).collect()
    }

    fn mask_bits(&self, b: &mut Builder<'_>, masks: &[Value]) -> Value {
        let none = b.constant(Type::I64, 0);
        masks.iter().rfold(none, |upper, &mask| {
            let upper = b.binary_imm(BinaryOp::Shl, upper, self.lanes.into());
            let bits = b.push(Op::Cpu(CpuOp::MaskBits), Type::I64, &[mask]);
            b.binary(BinaryOp::Or, upper, bits)
        })
    }

    /// Does `inst` on its operands put together again, and gives the parts of the result.
    fn whole(&self, b: &mut Builder<'_>, inst: &Inst) -> Vec<Value> {
        let join = |&arg: &Value| {
            let (parts, lanes) = (self.parts_of(b.func, arg), b.ty(arg).lanes);
            let padded = concatenate(b, parts);
            if b.ty(padded).lanes == lanes {
                return padded;
            }
            b.shuffle(padded, padded, &Vec::from_iter(0..lanes))
        };
        let args: Vec<_> = inst.args.iter().map(join).collect();
        let result = b.push_with(inst.op.clone(), inst.ty, &args, inst.flags);
        if self.is_wide(inst.ty) { pieces(b, result, self.lanes) } else { vec![result] }
    }
}

/// The lanes `picks` of the equally long `sources` laid end to end, from two sources at a time.
fn shuffle(b: &mut Builder<'_>, sources: &[Value], picks: &[u16]) -> Value {
    let (length, count) = (b.ty(sources[0]).lanes, picks.len() as u16);
    let source = |pick: u16| sources[usize::from(pick / length)];
    let mut used: Vec<_> = picks.iter().map(|&pick| source(pick)).collect();
    used.sort_unstable();
    used.dedup();
    let agree = |bit: &u16| picks.iter().all(|pick| pick & bit == picks[0] & bit);
    let mut bits = (0..length.trailing_zeros()).map(|position| 1 << position);
    if let Some(bit) = bits.rfind(agree).filter(|_| used.len() > 2 && length.is_power_of_two()) {
        return shuffle_halves(b, sources, picks, bit);
    }
    let mut result = None;
    for pair in used.chunks(2) {
        let side = |pick: u16| pair.iter().position(|&each| each == source(pick));
        let within =
            |&pick: &u16| side(pick).map_or(0, |side| side as u16 * length + pick % length);
        let part =
            b.shuffle(pair[0], pair[pair.len() - 1], &Vec::from_iter(picks.iter().map(within)));
        let blend =
            |(lane, &pick): (u16, &u16)| if side(pick).is_some() { count + lane } else { lane };
        let blend: Vec<_> = (0..).zip(picks).map(blend).collect();
        result = Some(result.map_or(part, |earlier| b.shuffle(earlier, part, &blend)));
    }
    result.unwrap_or(sources[0])
}

/// The same where all `picks` agree in `bit`: first drops the half of each source that does not.
/// The other rows of a transposition share those steps, so `n` rows take `n log n` shuffles.
fn shuffle_halves(b: &mut Builder<'_>, sources: &[Value], picks: &[u16], bit: u16) -> Value {
    let both = 0..2 * b.ty(sources[0]).lanes;
    let kept: Vec<_> = both.filter(|lane| lane & bit == picks[0] & bit).collect();
    let halves: Vec<_> =
        sources.chunks(2).map(|pair| b.shuffle(pair[0], pair[pair.len() - 1], &kept)).collect();
    let without_bit = |&pick: &u16| pick / (2 * bit) * bit + pick % bit;
    shuffle(b, &halves, &Vec::from_iter(picks.iter().map(without_bit)))
}

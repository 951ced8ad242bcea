//! Splits vectors into their lanes.

use rustc_hash::FxHashMap;

use crate::types::align_at;
use crate::{BinaryOp, Builder, CastOp, Function, Inst, Op, Type, Value};

/// The widest access of [`Vectors::Memory`](crate::Vectors).
const MAX_ALIGNED_BYTES: u32 = 16;

/// Which loads and stores stay vectors.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Accesses {
    Scalar,
    /// Aligned pieces of two or four lanes.
    Aligned,
    /// All of them.
    Whole,
}

/// Leaves no vectors but those that `accesses` allows: loaded for `extract`, or built for a store.
pub(crate) fn scalarize(func: &mut Function, accesses: Accesses) {
    if !func.values().any(|value| func.ty(value).is_vector()) {
        return;
    }
    let mut this = Scalarizer { accesses, lanes: FxHashMap::default(), phis: Vec::new() };
    let first_new = func.value_count();
    func.prepend(|b| {
        for param in b.func.params().to_vec() {
            this.lanes
                .insert(param, (0..b.ty(param).lanes).map(|lane| b.extract(param, lane)).collect());
        }
    });
    func.rewrite(|b, value| {
        let inst = Some(&b.func[value]).filter(|_| value.index() < first_new)?;
        if !inst.ty.is_vector() && !inst.args.iter().any(|&arg| b.ty(arg).is_vector()) {
            return None;
        }
        let inst = inst.clone();
        match this.split(b, &inst)? {
            lanes if inst.ty.is_vector() => _ = this.lanes.insert(value, lanes),
            lanes => return Some(lanes.first().copied().unwrap_or(value)),
        }
        if inst.op.is_phi() {
            this.phis.push(value);
        }
        Some(value)
    });
    for phi in std::mem::take(&mut this.phis) {
        for (pred, input) in func[phi].incoming().collect::<Vec<_>>() {
            for (&lane, input) in this.lanes[&phi].iter().zip(this.lanes_of(func, input)) {
                func[lane].add_incoming(pred, input);
            }
        }
    }
}

/// Gives each vector store a `build` of its own again, after simplification has folded some.
pub(super) fn rebuild_stored_vectors(func: &mut Function) {
    func.rewrite(|b, value| {
        let Op::Store { .. } = b.func[value].op else { return None };
        let data = b.func[value].args[1];
        let (ty, source) = (b.ty(data), b.func[data].clone());
        let lane = |lane: u16| match source.op {
            Op::Build | Op::Splat => source.args[usize::from(lane) % source.args.len()],
            Op::Load { .. } => b.extract(data, lane),
            _ => b.constant(ty.element(), b.func.const_lane(data, lane.into()).unwrap_or(0)),
        };
        if ty.is_vector() {
            let lanes: Vec<_> = (0..ty.lanes).map(lane).collect();
            b.func[value].args[1] = b.build(&lanes);
        }
        None
    });
}

struct Scalarizer {
    accesses: Accesses,
    lanes: FxHashMap<Value, Vec<Value>>,
    phis: Vec<Value>,
}

impl Scalarizer {
    fn lanes_of(&self, func: &mut Function, value: Value) -> Vec<Value> {
        let ty = func.ty(value);
        let constant = |lane: u16| match func.const_lane(value, lane.into()) {
            Some(bits) => func.constant(ty.element(), bits),
            None => func.undef(ty.element()),
        };
        match self.lanes.get(&value) {
            Some(lanes) => lanes.clone(),
            None if ty.is_vector() => (0..ty.lanes).map(constant).collect(),
            None => vec![value],
        }
    }

    /// The lanes of the result of `inst`.
    fn split(&self, b: &mut Builder<'_>, inst: &Inst) -> Option<Vec<Value>> {
        let (count, element) = (usize::from(inst.ty.lanes), inst.ty.element());
        if inst.op.is_phi() {
            return Some((0..count).map(|_| b.phi(element, &[])).collect());
        }
        let args: Vec<Vec<Value>> =
            inst.args.iter().map(|&arg| self.lanes_of(b.func, arg)).collect();
        Some(match &inst.op {
            Op::Splat => vec![args[0][0]; count],
            Op::Build => args.concat(),
            Op::Extract(lane) => vec![args[0][usize::from(*lane)]],
            Op::Insert(lane) => {
                let mut lanes = args[0].clone();
                lanes[usize::from(*lane)] = args[1][0];
                lanes
            }
            Op::Shuffle(picks) => {
                let both = args.concat();
                picks.iter().map(|&pick| both[usize::from(pick)]).collect()
            }
            Op::Any | Op::All => {
                let op = if inst.op == Op::Any { BinaryOp::Or } else { BinaryOp::And };
                vec![args[0].iter().copied().reduce(|x, y| b.binary(op, x, y))?]
            }
            Op::Cast(CastOp::Bitcast) => regroup(b, &args[0], inst.ty),
            Op::Load { .. } => self.access(b, inst, inst.ty, &[]),
            Op::Store { .. } => self.access(b, inst, b.ty(inst.args[1]), &args[1]),
            op if op.is_lanewise() => {
                let lane = |lane: usize| {
                    let operands: Vec<_> = args.iter().map(|arg| arg[lane % arg.len()]).collect();
                    b.push_with(op.clone(), element, &operands, inst.flags)
                };
                (0..count).map(lane).collect()
            }
            _ => return None,
        })
    }

    /// Loads a `ty` piece by piece, or stores `data` so.
    fn access(&self, b: &mut Builder<'_>, inst: &Inst, ty: Type, data: &[Value]) -> Vec<Value> {
        let (Op::Load { align } | Op::Store { align }) = inst.op else { return Vec::new() };
        let mut loaded = Vec::new();
        let mut first = 0;
        while first < ty.lanes {
            let offset = u32::from(first) * ty.lane_bytes();
            let align = align_at(align, offset.into());
            let fits = |&lanes: &u16| {
                first + lanes <= ty.lanes
                    && ty.with_lanes(lanes).bytes() <= align.min(MAX_ALIGNED_BYTES)
            };
            let lanes = match self.accesses {
                Accesses::Whole => ty.lanes,
                Accesses::Aligned if !ty.is_ptr() => [4, 2].into_iter().find(fits).unwrap_or(1),
                _ => 1,
            };
            let pointer = b.ptr_offset(inst.args[0], offset.into());
            if data.is_empty() {
                let piece =
                    b.push_with(Op::Load { align }, ty.with_lanes(lanes), &[pointer], inst.flags);
                loaded.extend((0..lanes).map(|lane| b.extract(piece, lane)));
            } else {
                let piece = b.build(&data[first.into()..][..lanes.into()]);
                b.push_with(Op::Store { align }, Type::VOID, &[pointer, piece], inst.flags);
            }
            first += lanes;
        }
        loaded
    }
}

/// The bits of `lanes` as the lanes of `to`.
fn regroup(b: &mut Builder<'_>, lanes: &[Value], to: Type) -> Vec<Value> {
    let (from, unit) = (b.ty(lanes[0]).as_int(), to.element().as_int());
    let ints: Vec<_> = lanes.iter().map(|&lane| b.reinterpret(lane, from)).collect();
    let lane = |index: u32| {
        let start = index * unit.bits();
        let sources = start / from.bits()..(start + unit.bits()).div_ceil(from.bits());
        let mut whole = b.constant(unit, 0);
        for source in sources {
            let position = source * from.bits();
            let piece = b.binary_imm(
                BinaryOp::LShr,
                ints[source as usize],
                start.saturating_sub(position).into(),
            );
            let piece = b.resize(piece, unit, false);
            let piece = b.binary_imm(BinaryOp::Shl, piece, position.saturating_sub(start).into());
            whole = b.binary(BinaryOp::Or, whole, piece);
        }
        b.reinterpret(whole, to.element())
    };
    (0..to.lanes.into()).map(lane).collect()
}

//! Identities of operations that move lanes.

use super::Simplifier;
use crate::{CpuOp, Inst, Op, Type, Value};

/// How many inserts and shuffles to look through for a lane.
const MAX_STEPS: usize = 32;

impl Simplifier<'_> {
    pub(super) fn vector(&mut self, value: Value) -> Option<Value> {
        let Inst { ref op, ty, ref args, .. } = self.func[value];
        match (op, &args[..]) {
            (&Op::Extract(lane), &[vector]) => self.extract(vector, lane),
            (Op::ExtractDynamic, &[vector, index]) => {
                let lane = self.func.as_const(index)? % u64::from(self.func.ty(vector).lanes);
                Some(self.emit(Op::Extract(lane as u16), ty, &[vector]))
            }
            (Op::InsertDynamic, &[vector, x, index]) => {
                let lane = self.func.as_const(index)? % u64::from(ty.lanes);
                Some(self.emit(Op::Insert(lane as u16), ty, &[vector, x]))
            }
            (Op::Splat, &[x]) => self.func.as_const(x).map(|bits| self.func.constant(ty, bits)),
            (Op::Build, lanes) => self.build(&Vec::from(lanes), ty),
            (Op::Shuffle(lanes), &[x, _])
                if ty == self.func.ty(x) && lanes.iter().copied().eq(0..ty.lanes) =>
            {
                Some(x)
            }
            (Op::Shuffle(lanes), &[x, _]) if lanes.iter().all(|&lane| lane == 0) => {
                let first = self.emit(Op::Extract(0), ty.element(), &[x]);
                Some(self.emit(Op::Splat, ty, &[first]))
            }
            (Op::Shuffle(picks), &[x, y]) => {
                let count = self.func.ty(x).lanes;
                if picks.iter().all(|&pick| pick < count)
                    && let Some([scalar]) = self.operands(x, Op::Splat)
                {
                    return Some(self.emit(Op::Splat, ty, &[scalar]));
                }
                let lane = |&pick: &u16| {
                    self.func.const_lane(if pick < count { x } else { y }, (pick % count).into())
                };
                let lanes = picks.iter().map(lane).collect::<Option<Vec<_>>>()?;
                Some(self.func.constant_lanes(ty, &lanes))
            }
            (Op::Any | Op::All, &[mask]) => match self.func[mask].op {
                Op::Const(bits) => Some(self.func.constant(ty, bits)),
                Op::ConstVector(_) => Some(self.func.constant(ty, (*op == Op::Any).into())),
                _ => self.operands(mask, Op::Splat).map(|[x]| x),
            },
            (Op::Cpu(CpuOp::MaskBits), &[mask]) => {
                let lanes = self.constant_lanes(mask)?;
                Some(self.func.constant(ty, lanes.iter().rfold(0, |bits, lane| (bits << 1) | lane)))
            }
            (Op::Cpu(CpuOp::Permute), &[x, indices]) => {
                let picks = self.constant_lanes(indices)?.into_iter();
                let picks = picks.map(|index| index as u16 % ty.lanes).collect();
                Some(self.emit(Op::Shuffle(picks), ty, &[x, x]))
            }
            _ => None,
        }
    }

    fn constant_lanes(&self, x: Value) -> Option<Vec<u64>> {
        (0..self.func.ty(x).lanes.into()).map(|lane| self.func.const_lane(x, lane)).collect()
    }

    fn extract(&mut self, start: Value, mut lane: u16) -> Option<Value> {
        let ty = self.func.ty(start).element();
        let mut vector = start;
        for _ in 0..MAX_STEPS {
            let inst = &self.func[vector];
            match &inst.op {
                Op::Undef => return Some(self.func.undef(ty)),
                Op::Const(_) | Op::ConstVector(_) => {
                    return Some(
                        self.func.constant(ty, self.func.const_lane(vector, lane.into())?),
                    );
                }
                Op::Splat => return Some(inst.args[0]),
                Op::Build => return Some(inst.args[usize::from(lane)]),
                Op::Insert(at) if *at == lane => return Some(inst.args[1]),
                Op::Insert(_) => vector = inst.args[0],
                Op::Shuffle(lanes) => {
                    let (pick, count) =
                        (lanes[usize::from(lane)], self.func.ty(inst.args[0]).lanes);
                    (vector, lane) = (inst.args[usize::from(pick / count)], pick % count);
                }
                _ => break,
            }
        }
        (vector != start).then(|| self.emit(Op::Extract(lane), ty, &[vector]))
    }

    fn build(&mut self, lanes: &[Value], ty: Type) -> Option<Value> {
        if let Some(bits) = lanes.iter().map(|&x| self.func.as_const(x)).collect::<Option<Vec<_>>>()
        {
            return Some(self.func.constant_lanes(ty, &bits));
        }
        if lanes.iter().all(|&x| x == lanes[0]) {
            return Some(self.emit(Op::Splat, ty, &lanes[..1]));
        }
        let [source] = self.operands(lanes[0], Op::Extract(0))?;
        let in_place = (0..)
            .zip(lanes)
            .all(|(lane, &x)| self.operands(x, Op::Extract(lane)) == Some([source]));
        (in_place && self.func.ty(source) == ty).then_some(source)
    }
}

//! Takes vectors that pass through local memory straight from their stores.
//!
//! A processor stalls on a load that spans two recent stores, as each step of a prefix sum has.

use std::collections::BTreeMap;

use crate::{Block, Builder, Flags, Function, Op, Space, Value};

/// Replaces each vector load of local memory whose lanes one or two stores of the same block wrote,
/// at constant distances from one address. The stores stay.
pub(crate) fn forward_lanes(func: &mut Function) {
    let mut known = Known::default();
    func.rewrite(|b, value| {
        if known.block.replace(b.block) != Some(b.block) {
            known.lanes.clear();
        }
        let inst = &b.func[value];
        let space = inst.args.first().and_then(|&pointer| b.ty(pointer).space());
        match (&inst.op, space) {
            _ if inst.flags.contains(Flags::VOLATILE) => known.lanes.clear(),
            (Op::Load { .. } | Op::MaskedLoad { .. }, Some(Space::Local)) => {
                return known.load(b, value);
            }
            (Op::Store { .. }, Some(Space::Local)) => {
                known.store(b.func, inst.args[0], inst.args[1])
            }
            (_, Some(Space::Global | Space::Private)) => {}
            _ if inst.has_effect() => known.lanes.clear(),
            _ => {}
        }
        None
    });
}

/// What local memory holds near one address.
#[derive(Default)]
struct Known {
    block: Option<Block>,
    base: Option<Value>,
    /// By its distance from the base, each stored lane's vector and number.
    lanes: BTreeMap<i64, (Value, u16)>,
}

/// `pointer` as an address and a distance from it, which is small enough to calculate with.
fn split(func: &Function, pointer: Value) -> (Value, i64) {
    let (Op::PtrAdd, &[base, offset]) = (&func[pointer].op, &func[pointer].args[..]) else {
        return (pointer, 0);
    };
    let distance = func.as_const(offset).and_then(|bits| i32::try_from(bits as i64).ok());
    distance.map_or((pointer, 0), |distance| (base, distance.into()))
}

impl Known {
    fn store(&mut self, func: &Function, pointer: Value, data: Value) {
        let ((base, start), ty) = (split(func, pointer), func.ty(data));
        let size = i64::from(ty.lane_bytes());
        // With lanes of one size, all aligned, two either coincide or do not overlap.
        let other = self.lanes.values().next().map(|&(other, _)| func.ty(other).scalar);
        if self.base.replace(base) != Some(base) || other != Some(ty.scalar) || start % size != 0 {
            self.lanes.clear();
        }
        if start % size == 0 {
            self.lanes
                .extend((0..ty.lanes).map(|lane| (start + size * i64::from(lane), (data, lane))));
        }
    }

    fn load(&self, b: &mut Builder<'_>, load: Value) -> Option<Value> {
        let (ty, mask) = (b.ty(load), b.func[load].args.get(1).copied());
        let (base, start) = split(b.func, b.func[load].args[0]);
        if !ty.is_vector() || self.base != Some(base) {
            return None;
        }
        let (mut sources, mut picks) = (Vec::new(), Vec::new());
        for lane in 0..ty.lanes {
            if mask.is_some_and(|mask| b.func.const_lane(mask, lane.into()) == Some(0)) {
                picks.push(0);
                continue;
            }
            let &(vector, at) =
                self.lanes.get(&(start + i64::from(ty.lane_bytes() * u32::from(lane))))?;
            if !sources.contains(&vector) {
                sources.push(vector);
            }
            picks.push(if vector == sources[0] { at } else { b.ty(vector).lanes + at });
        }
        let (&[x @ y] | &[x, y]) = &sources[..] else { return None };
        if b.ty(x) != b.ty(y) || b.ty(x).scalar != ty.scalar || !b.ty(x).is_vector() {
            return None;
        }
        let (lanes, zeros) = (b.shuffle(x, y, &picks), b.constant(ty, 0));
        Some(mask.map_or(lanes, |mask| b.select(mask, lanes, zeros)))
    }
}

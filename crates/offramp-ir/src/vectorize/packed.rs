//! Keeps a work-item's own vectors whole, one after another in a longer vector.
//!
//! Usually each component of a `float16` becomes a vector across the work-items. That transposes
//! every access and takes sixteen registers for one value. Packed, the values lie as they do in
//! memory and a few work-items fill the registers, but each move of a component is a shuffle.

use super::lanes::{fetch, spill};
use super::memory::{Access, concatenate};
use super::values::{Form, Vectorizer};
use crate::{CastOp, Function, Op, Type, Value};

/// Whether `body` calculates with vectors, and does nothing with them that cannot be packed into
/// registers of `natural` words.
pub(super) fn is_possible(body: &Function, natural: u32) -> bool {
    // A vector that fits a word is better off as one. Narrow lanes are split as if they were words.
    let suits = |ty: Type| {
        let is_narrow = !ty.is_bool() && ty.bits() < u32::BITS;
        let is_awkward = ty.bytes() <= Type::I32.bytes() || u32::from(ty.lanes) > natural;
        ty.lanes.is_power_of_two() && !ty.is_ptr() && !(is_narrow && is_awkward)
    };
    let can_pack = |value: Value| {
        let inst = &body[value];
        let types = inst.args.iter().map(|&arg| body.ty(arg)).chain([inst.ty]);
        let is_known = inst.op.is_lanewise()
            || moves_components(&inst.op)
            || matches!(inst.op, Op::Phi(_) | Op::Load { .. } | Op::Store { .. })
            || inst.op == Op::Cast(CastOp::Bitcast);
        let mut vectors = types.filter(|ty| ty.is_vector());
        vectors.all(|ty| is_known && suits(ty))
    };
    body.placed().any(|value| body.ty(value).is_vector()) && body.placed().all(can_pack)
}

pub(super) fn moves_components(op: &Op) -> bool {
    matches!(op, Op::Splat | Op::Build | Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_))
}

impl Vectorizer<'_> {
    /// The vector with `count` components for each lane, where `pick` says which element of `x`
    /// followed by `y` goes to a lane's component.
    fn arrange(&mut self, [x, y]: [Value; 2], count: u16, pick: impl Fn(u16, u16) -> u16) -> Value {
        let picks: Vec<_> =
            (0..self.width * count).map(|at| pick(at / count, at % count)).collect();
        self.b.shuffle(x, y, &picks)
    }

    /// Each lane of `x`, `count` times.
    pub(super) fn spread(&mut self, x: Value, count: u16) -> Value {
        if count == 1 { x } else { self.arrange([x, x], count, |lane, _| lane) }
    }

    /// The uniform vector `x` once for each lane.
    pub(super) fn repeat(&mut self, x: Value) -> Value {
        self.arrange([x, x], self.b.ty(x).lanes, |_, component| component)
    }

    /// Emits `value`, which [moves components](moves_components).
    pub(super) fn move_packed(&mut self, value: Value) -> Value {
        let (inst, width) = (&self.body[value], self.width);
        let args: Vec<_> = inst.args.iter().map(|&arg| self.get(arg, Form::Vector(0))).collect();
        let (x, from, count) = (args[0], self.body.ty(inst.args[0]).lanes, inst.ty.lanes);
        // Where a component of the first operand, or else of the second, is.
        let among_two = |lane: u16, pick: u16| (pick / from * width + lane) * from + pick % from;
        match inst.op {
            Op::Extract(pick) => self.arrange([x, x], 1, |lane, _| among_two(lane, pick)),
            Op::Shuffle(ref picks) => {
                let pick = |lane, component| among_two(lane, picks[usize::from(component)]);
                self.arrange([x, args[1]], count, pick)
            }
            Op::Insert(at) => {
                let inserted = self.spread(args[1], count);
                let side = |component| if component == at { from } else { 0 };
                self.arrange([x, inserted], count, |lane, each| among_two(lane, side(each) + each))
            }
            Op::Splat => self.spread(x, count),
            _ => {
                let joined = concatenate(&mut self.b, args);
                self.arrange([joined, joined], count, |lane, component| component * width + lane)
            }
        }
    }

    /// Accesses each lane's vector, wherever it is.
    pub(super) fn packed_apart(&mut self, access: &Access) -> Vec<Value> {
        let everyone = self.all_active();
        self.either(
            everyone,
            |this| this.packed_unrolled(access),
            |this| this.packed_in_turn(access),
        )
    }

    fn packed_unrolled(&mut self, access: &Access) -> Vec<Value> {
        let (pointers, count) = (self.get(access.pointer, Form::Vector(0)), access.ty.lanes);
        let mut loaded = Vec::new();
        for lane in 0..self.width {
            let pointer = self.b.extract(pointers, lane);
            if let Some(&all) = access.data.first() {
                let own = Vec::from_iter(lane * count..(lane + 1) * count);
                let own = self.b.shuffle(all, all, &own);
                self.b.store(pointer, own, access.align);
            } else {
                loaded.push(self.load_one(access, pointer));
            }
        }
        if loaded.is_empty() { loaded } else { vec![concatenate(&mut self.b, loaded)] }
    }

    /// The same in a loop over the active lanes, with their vectors on the stack.
    pub(super) fn packed_in_turn(&mut self, access: &Access) -> Vec<Value> {
        let (ty, is_load) = (access.ty, access.data.is_empty());
        let (all, align) = (ty.with_lanes(ty.lanes * self.width), ty.lane_bytes());
        let pointers = self.get(access.pointer, Form::Vector(0));
        let data = access.data.first().copied().unwrap_or_else(|| self.b.constant(all, 0));
        let [pointers, vectors] = [pointers, data].map(|each| spill(&mut self.b, each));
        self.each_active_lane(|this, lane| {
            let pointer = fetch(&mut this.b, &[pointers], this.body.ty(access.pointer), lane);
            let own = this.b.ptr_index(vectors, lane, ty.bytes().into());
            if is_load {
                let loaded = this.load_one(access, pointer);
                this.b.store(own, loaded, align);
            } else {
                let stored = this.b.load(ty, own, align);
                this.b.store(pointer, stored, access.align);
            }
        });
        Vec::from_iter(is_load.then(|| self.b.load(all, vectors, align)))
    }
}

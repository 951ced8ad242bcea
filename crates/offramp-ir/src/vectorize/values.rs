//! The vector and scalar forms of a body's values.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::shape::{Basis, Shape};
use super::stream::Streaming;
use super::{Divergence, LANE_AXIS, Plan, Tile, packed};
use crate::{BinaryOp, Block, Builder, Flags, Function, Op, Register, Type, Value, cfg};

/// One way to hold a value of the body. All are emitted, and the unused ones removed later.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// The value in lane 0 of this row, if the other lanes follow from it.
    Scalar(u16),
    /// Whether they do, if that takes a test.
    Guard,
    /// The value in each lane; of a vector, this component, or else all of them [`packed`].
    Vector(u16),
}

/// What a slot holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Value(Value, Form),
    /// What a phi will be when its block next runs.
    Input(Value, Form),
    /// The lanes that wait at a block.
    Mask(Block),
    /// The lanes that last ran a block.
    Ran(Block),
}

/// Emits instructions of a body for a vector of work-items.
pub(super) struct Vectorizer<'a> {
    pub b: Builder<'a>,
    pub body: &'a Function,
    pub divergence: &'a Divergence,
    pub tile: Tile,
    pub streaming: &'a Streaming,
    pub permutes: bool,
    pub avoids_masks: bool,
    pub packs: bool,
    /// The lanes of the tile.
    pub width: u16,
    /// The lanes that run the current block. At least one does.
    pub mask: Value,
    block: Block,
    args: &'a [Value],
    first: [Value; 3],
    /// The forms that the current block has defined.
    local: FxHashMap<(Value, Form), Value>,
    slots: FxHashMap<Key, Value>,
    leaves_block: Vec<bool>,
    pub is_used: Vec<bool>,
}

impl<'a> Vectorizer<'a> {
    pub(super) fn new(
        mut b: Builder<'a>,
        plan: &'a Plan,
        args: &'a [Value],
        first: [Value; 3],
    ) -> Self {
        let Plan { ref body, ref divergence, tile, .. } = *plan;
        let (home, width) = (cfg::defining_blocks(body), tile.lanes());
        let mut leaves_block = vec![false; body.value_count()];
        for user in body.placed() {
            for arg in &body[user].args {
                leaves_block[arg.index()] |=
                    body[user].op.is_phi() || home[arg.index()] != home[user.index()];
            }
        }
        let is_used = body.use_counts().into_iter().map(|count| count > 0).collect();
        let mask = b.constant(Type::I1.with_lanes(width), 1);
        let (local, slots) = Default::default();
        Self {
            b,
            body,
            divergence,
            tile,
            streaming: &plan.streaming,
            permutes: plan.permutes,
            avoids_masks: plan.avoids_masks,
            packs: plan.packs,
            width,
            mask,
            block: Block::ENTRY,
            args,
            first,
            local,
            slots,
            leaves_block,
            is_used,
        }
    }

    /// Starts on the body's `block`, whose code goes to `head`.
    pub(super) fn enter(&mut self, block: Block, head: Block) {
        (self.block, self.b.block) = (block, head);
        self.local = FxHashMap::default();
    }

    fn slot(&mut self, key: Key, ty: Type) -> Value {
        *self.slots.entry(key).or_insert_with(|| self.b.slot(ty.bytes().into(), 1))
    }

    pub(super) fn read(&mut self, key: Key, ty: Type) -> Value {
        let slot = self.slot(key, ty);
        self.b.load(ty, slot, 1)
    }

    pub(super) fn write(&mut self, key: Key, value: Value) {
        let slot = self.slot(key, self.b.ty(value));
        self.b.store(slot, value, 1);
    }

    /// The forms that are kept of `value`. That of a uniform value is splatted where it is used.
    pub(super) fn forms(&self, value: Value) -> SmallVec<[Form; 4]> {
        let shape = self.divergence.shape(value);
        let Some(affine) = shape.affine() else {
            return (0..self.component_count(value)).map(Form::Vector).collect();
        };
        let scalars = (0..if affine.per_row { self.tile.rows } else { 1 }).map(Form::Scalar);
        let vector = (!shape.is_uniform()).then_some(Form::Vector(0));
        vector.into_iter().chain(scalars).chain(affine.guarded.then_some(Form::Guard)).collect()
    }

    /// How many vector forms `value` has.
    pub(super) fn component_count(&self, value: Value) -> u16 {
        if self.packs { 1 } else { self.body.ty(value).lanes }
    }

    pub(super) fn type_of(&self, value: Value, form: Form) -> Type {
        match form {
            Form::Scalar(_) => self.body.ty(value),
            Form::Guard => Type::I1,
            Form::Vector(_) => {
                let ty = self.body.ty(value);
                ty.with_lanes(self.width * if self.packs { ty.lanes } else { 1 })
            }
        }
    }

    pub(super) fn get(&mut self, value: Value, form: Form) -> Value {
        let shape = self.divergence.shape(value);
        match (form, &self.body[value].op) {
            (Form::Guard, _) if !shape.affine().is_some_and(|affine| affine.guarded) => {
                self.b.constant(Type::I1, 1)
            }
            (Form::Scalar(1..), _) if !shape.affine().is_some_and(|affine| affine.per_row) => {
                self.get(value, Form::Scalar(0))
            }
            (Form::Vector(component), _) if shape.is_uniform() => {
                let whole = self.get(value, Form::Scalar(0));
                if self.packs && self.b.ty(whole).is_vector() {
                    return self.repeat(whole);
                }
                let scalar = self.b.extract(whole, component);
                self.b.splat(scalar, self.width)
            }
            (_, &Op::Param(index)) => self.args[index as usize],
            (_, op) if op.floats() => self.b.func.create(self.body[value].clone()),
            _ => match self.local.get(&(value, form)) {
                Some(&known) => known,
                None => self.read(Key::Value(value, form), self.type_of(value, form)),
            },
        }
    }

    /// `x` in the lanes of `mask`, and `y` in the others.
    pub(super) fn blend(&mut self, mask: Value, x: Value, y: Value) -> Value {
        let has_lanes = self.b.ty(mask).is_vector();
        let count = if has_lanes { self.b.ty(x).lanes / self.b.ty(mask).lanes } else { 1 };
        let mask = self.spread(mask, count);
        self.b.select(mask, x, y)
    }

    /// Whether the current block has computed `value`.
    pub(super) fn is_local(&self, value: Value) -> bool {
        self.local.contains_key(&(value, Form::Vector(0)))
    }

    /// Whether the current block can get `value`, which may be an operand of an operand.
    pub(super) fn is_at_hand(&self, value: Value) -> bool {
        let is_here = |&form: &Form| self.local.contains_key(&(value, form));
        self.body[value].op.floats()
            || self.leaves_block[value.index()]
            || self.forms(value).iter().any(is_here)
    }

    pub(super) fn set(&mut self, value: Value, form: Form, new: Value) {
        self.local.insert((value, form), new);
        if self.leaves_block[value.index()] {
            self.write(Key::Value(value, form), new);
        }
    }

    fn first_id(&mut self, axis: u8) -> Value {
        let zero = self.b.constant(Type::I32, 0);
        self.first.get(usize::from(axis)).copied().unwrap_or(zero)
    }

    /// How far the local id of `lane` is from that of the first.
    fn id_step(&self, axis: u8, lane: u16) -> u64 {
        match axis {
            0 => (lane % self.tile.width).into(),
            1 => (lane / self.tile.width).into(),
            LANE_AXIS => lane.into(),
            _ => 0,
        }
    }

    /// Each lane's local id in one dimension.
    pub(super) fn ids(&mut self, axis: u8) -> Value {
        let steps: Vec<u64> = (0..self.width).map(|lane| self.id_step(axis, lane)).collect();
        let steps = self.b.func.constant_lanes(Type::I32.with_lanes(self.width), &steps);
        let first = self.first_id(axis);
        let first = self.b.splat(first, self.width);
        self.b.binary(BinaryOp::Add, first, steps)
    }

    /// Emits anything but a terminator.
    pub(super) fn instruction(&mut self, value: Value) {
        let inst = &self.body[value];
        self.b.loc = inst.loc;
        match inst.op {
            Op::Atomic(..) => return self.atomic(value),
            Op::Load { .. } | Op::Store { .. } if inst.flags.contains(Flags::VOLATILE) => {
                return self.lane_by_lane(value);
            }
            Op::Load { .. } | Op::Store { .. } => return self.access(value),
            Op::LaneShuffle => return self.lane_shuffle(value),
            Op::LaneBallot => return self.ballot(value),
            // The lanes are a sub-group, and they move in lockstep.
            Op::Barrier { .. } => return,
            Op::Cpu(_) => return self.prefetch(value),
            Op::Check(_) => return self.check(value),
            _ => {}
        }
        for form in self.forms(value) {
            let new = match form {
                _ if inst.op.is_phi() => {
                    self.read(Key::Input(value, form), self.type_of(value, form))
                }
                Form::Scalar(row) => self.scalar(value, row),
                Form::Guard => self.guard(value),
                Form::Vector(component) => self.vector(value, component),
            };
            self.set(value, form, new);
        }
    }

    /// A check fails only in an active lane.
    fn check(&mut self, value: Value) {
        let inst = &self.body[value];
        let mut args: SmallVec<[Value; 4]> =
            inst.args.iter().map(|&arg| self.get(arg, Form::Vector(0))).collect();
        args[0] = self.b.binary(BinaryOp::And, self.mask, args[0]);
        self.b.push(inst.op.clone(), Type::VOID, &args);
    }

    /// Emits `value` for lane 0 of `row`, which need not be active.
    pub(super) fn scalar(&mut self, value: Value, row: u16) -> Value {
        let inst = &self.body[value];
        if let Op::Register(Register::LocalId, axis) = inst.op {
            let (first, step) = (self.first_id(axis), self.id_step(axis, row * self.tile.width));
            return self.b.binary_imm(BinaryOp::Add, first, step);
        }
        match self.divergence.basis(self.body, value) {
            Basis::Operands => {}
            Basis::Unclamped(side) => return self.get(inst.args[side], Form::Scalar(row)),
            Basis::Tested => {
                let all = self.get(value, Form::Vector(0));
                return self.b.extract(all, row * self.tile.width);
            }
        }
        if let Some(counted_back) = self.extension_from_last(value, row) {
            return counted_back;
        }
        let shapes = inst.args.iter().map(|&arg| self.divergence.shape(arg));
        let mut flags = inst.flags;
        if !shapes.clone().all(Shape::is_uniform) {
            flags -= Flags::NUW;
        }
        // Where a guard fails, the operands may be no work-item's.
        if shapes.filter_map(Shape::affine).any(|affine| affine.guarded) {
            flags -= Flags::NSW;
        }
        let args: SmallVec<[Value; 4]> =
            inst.args.iter().map(|&arg| self.get(arg, Form::Scalar(row))).collect();
        self.b.push_with(inst.op.clone(), inst.ty, &args, flags)
    }

    fn vector(&mut self, value: Value, component: u16) -> Value {
        let (inst, form) = (&self.body[value], Form::Vector(component));
        let ty = self.type_of(value, form);
        match inst.op {
            Op::Register(_, axis) => self.ids(axis),
            ref op if self.packs && packed::moves_components(op) => self.move_packed(value),
            Op::Extract(lane) => self.get(inst.args[0], Form::Vector(lane)),
            Op::Build => self.get(inst.args[usize::from(component)], Form::Vector(0)),
            Op::Splat => self.get(inst.args[0], Form::Vector(0)),
            Op::Select if self.divergence.keeps_lanes(value, self.block) => {
                let (new, old) =
                    (self.get(inst.args[1], form), self.read(Key::Value(value, form), ty));
                self.blend(self.mask, new, old)
            }
            Op::Select if self.body.ty(inst.args[0]) == Type::I1 => {
                let is_uniform = self.divergence.shape(inst.args[0]).is_uniform();
                let condition =
                    self.get(inst.args[0], if is_uniform { Form::Scalar(0) } else { form });
                let [x, y] = [1, 2].map(|index| self.get(inst.args[index], form));
                self.blend(condition, x, y)
            }
            _ => {
                let args: SmallVec<[Value; 4]> =
                    inst.args.iter().map(|&arg| self.get(arg, form)).collect();
                // Idle lanes hold anything, and may overflow or be NaN.
                let assumptions = Flags::NSW | Flags::NUW | Flags::NO_NAN | Flags::NO_INF;
                self.b.push_with(inst.op.clone(), ty, &args, inst.flags - assumptions)
            }
        }
    }
}

//! What singles out lanes: a sub-group's shuffles and ballots, and accesses that take turns.

use super::memory::Access;
use super::values::{Form, Vectorizer};
use crate::{BinaryOp, Builder, CastOp, CpuOp, Flags, IntCmp, Op, Type, UnaryOp, Value};

/// How many steps of an operand each lane may repeat for itself, to read something narrower.
const MAX_REPEATED: u32 = 4;

/// Where one lane finds an operand.
enum Source {
    /// All have this scalar.
    Shared(Value),
    /// In these slots, one for each component.
    Spilled(Vec<Value>, Type),
    /// By repeating this instruction of the body.
    Computed(Value, Vec<Source>),
}

/// A new slot that holds `vector`.
pub(super) fn spill(b: &mut Builder<'_>, vector: Value) -> Value {
    let ty = b.ty(vector);
    let slot = b.slot(ty.bytes().into(), ty.lane_bytes());
    b.store(slot, vector, ty.lane_bytes());
    slot
}

/// Lane `lane` of the vectors in `slots`, as the components of a `ty`.
pub(super) fn fetch(b: &mut Builder<'_>, slots: &[Value], ty: Type, lane: Value) -> Value {
    let component = |&slot: &Value| {
        let address = b.ptr_index(slot, lane, ty.lane_bytes().into());
        b.load(ty.element(), address, ty.lane_bytes())
    };
    let components: Vec<_> = slots.iter().map(component).collect();
    b.build(&components)
}

impl Vectorizer<'_> {
    fn bits(&mut self, mask: Value) -> Value {
        self.b.push(Op::Cpu(CpuOp::MaskBits), Type::I64, &[mask])
    }

    pub(super) fn ballot(&mut self, value: Value) {
        let condition = self.get(self.body[value].args[0], Form::Vector(0));
        let chosen = self.both(self.mask, condition);
        let bits = self.bits(chosen);
        self.set(value, Form::Scalar(0), bits);
    }

    pub(super) fn lane_shuffle(&mut self, value: Value) {
        let args = &self.body[value].args;
        if self.divergence.shape(value).is_uniform() && self.divergence.shape(args[0]).is_uniform()
        {
            let same = self.get(args[0], Form::Scalar(0));
            return self.set(value, Form::Scalar(0), same);
        }
        let vectors = [0, 1].map(|index| self.get(args[index], Form::Vector(0)));
        let moved = self.b.push(Op::Cpu(CpuOp::Permute), self.b.ty(vectors[0]), &vectors);
        if self.divergence.shape(value).is_uniform() {
            let first = self.b.extract(moved, 0);
            self.set(value, Form::Scalar(0), first);
        } else {
            self.set(value, Form::Vector(0), moved);
        }
    }

    /// Stores what the last active lane has.
    pub(super) fn store_last(&mut self, access: &Access) -> Vec<Value> {
        let (pointer, active) = (self.get(access.pointer, Form::Scalar(0)), self.bits(self.mask));
        let b = &mut self.b;
        let zeros = b.unary(UnaryOp::Clz, active);
        let lane = b.binary_imm(BinaryOp::Xor, zeros, u64::from(u64::BITS - 1));
        let slots: Vec<_> = access.data.iter().map(|&component| spill(b, component)).collect();
        let last = fetch(b, &slots, access.ty, lane);
        b.store(pointer, last, access.align);
        Vec::new()
    }

    fn source(&mut self, value: Value, steps: u32) -> Source {
        if self.divergence.shape(value).is_uniform() {
            return Source::Shared(self.get(value, Form::Scalar(0)));
        }
        let inst = &self.body[value];
        // No conversion of a float: out of range, one lane alone might get another result.
        let is_address_step = matches!(
            inst.op,
            Op::PtrAdd | Op::Binary(BinaryOp::Shl) | Op::Cast(CastOp::SExt | CastOp::ZExt)
        );
        let varying = inst.args.iter().filter(|&&arg| !self.divergence.shape(arg).is_uniform());
        let can_spill = inst.args.iter().all(|&arg| !self.body.ty(arg).is_bool());
        if is_address_step && steps > 0 && varying.count() == 1 && can_spill && self.is_local(value)
        {
            let operands = inst.args.iter().map(|&arg| self.source(arg, steps - 1)).collect();
            return Source::Computed(value, operands);
        }
        let components = self.components(value);
        Source::Spilled(
            components.into_iter().map(|all| spill(&mut self.b, all)).collect(),
            inst.ty,
        )
    }

    fn operand_in(&mut self, source: &Source, lane: Value) -> Value {
        match source {
            Source::Shared(scalar) => *scalar,
            Source::Spilled(slots, ty) => fetch(&mut self.b, slots, *ty, lane),
            Source::Computed(value, operands) => {
                let args: Vec<_> =
                    operands.iter().map(|each| self.operand_in(each, lane)).collect();
                self.b.push(self.body[*value].op.clone(), self.body.ty(*value), &args)
            }
        }
    }

    /// Runs an atomic or volatile access for each active lane in turn, with the operands and results
    /// on the stack.
    pub(super) fn lane_by_lane(&mut self, value: Value) {
        let inst = &self.body[value];
        let sources: Vec<_> = inst.args.iter().map(|&arg| self.source(arg, MAX_REPEATED)).collect();
        let (all, bytes) = (inst.ty.with_lanes(self.width), inst.ty.lane_bytes());
        let kept = if self.is_used[value.index()] { inst.ty.lanes } else { 0 };
        let results: Vec<_> = (0..kept).map(|_| self.b.slot(all.bytes().into(), bytes)).collect();
        let run = |this: &mut Self, lane: Value| {
            let args: Vec<_> = sources.iter().map(|each| this.operand_in(each, lane)).collect();
            let result = this.b.push_with(inst.op.clone(), inst.ty, &args, inst.flags);
            for (index, &slot) in (0..).zip(&results) {
                let (address, own) =
                    (this.b.ptr_index(slot, lane, bytes.into()), this.b.extract(result, index));
                this.b.store(address, own, bytes);
            }
        };
        let everyone = self.all_active();
        self.either(everyone, |this| this.each_lane(run), |this| this.each_active_lane(run));
        for (index, &slot) in (0..).zip(&results) {
            // Idle lanes wrote nothing, and must still hold one fixed value.
            let loaded = self.b.push_with(Op::Load { align: bytes }, all, &[slot], Flags::RACY);
            self.set(value, Form::Vector(index), loaded);
        }
    }

    fn each_lane(&mut self, run: impl Fn(&mut Self, Value)) -> Vec<Value> {
        let start = self.b.constant(Type::I64, 0);
        self.repeat_until(start, self.width.into(), |this, lane| {
            run(this, lane);
            this.b.binary_imm(BinaryOp::Add, lane, 1)
        })
    }

    pub(super) fn each_active_lane(&mut self, run: impl Fn(&mut Self, Value)) -> Vec<Value> {
        let active = self.bits(self.mask);
        self.repeat_until(active, 0, |this, left| {
            let lane = this.b.unary(UnaryOp::Ctz, left);
            run(this, lane);
            let below = this.b.binary_imm(BinaryOp::Sub, left, 1);
            this.b.binary(BinaryOp::And, left, below)
        })
    }

    /// Runs `step` on `start`, and then on what it gave, until it gives `end`. There is no result.
    fn repeat_until(
        &mut self,
        start: Value,
        end: u64,
        step: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Vec<Value> {
        let (before, inside, after) = (self.b.block, self.b.add_block(), self.b.add_block());
        self.b.jump(inside);
        self.b.block = inside;
        let state = self.b.phi(Type::I64, &[(before, start)]);
        let next = step(self, state);
        self.b.func[state].add_incoming(self.b.block, next);
        let is_done = self.b.icmp_imm(IntCmp::Eq, next, end);
        self.b.branch(is_done, after, inside);
        self.b.block = after;
        Vec::new()
    }
}

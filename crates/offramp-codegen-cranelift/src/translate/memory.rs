//! Loads, stores and atomics.
//!
//! Cranelift has no masked access. One whose mask is full takes a plain path; otherwise each lane
//! is moved by itself, and those that are off use a stand-in on the stack, which needs no branch.

use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use offramp_ir::{AtomicOp, Inst, Op, Result, Scope, Type, Value};

use super::masks::Quantifier;
use super::parts::{Parts, Values, lane_type, lanes_per_part, vector_of};
use super::{POINTER, Translator};
use crate::failure;
use crate::isa::VECTOR_BYTES;

/// Promises nothing about alignment, and asks for no record of where a fault could happen.
pub(super) const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

/// What lanes that are masked off access instead.
#[derive(Clone, Copy)]
pub(super) struct StandIns {
    zero: clif::StackSlot,
    sink: clif::StackSlot,
}

/// An address, as a pointer and a constant offset.
type Place = (clif::Value, i32);

/// Cuts the `bytes` of a last, partial part into integers: each one's type and index in the part.
fn pieces(bytes: u32) -> impl Iterator<Item = (clif::Type, u32)> {
    let types = [types::I64, types::I32, types::I16, types::I8].into_iter();
    types.filter(move |ty| bytes & ty.bytes() != 0).map(move |ty| (ty, bytes / ty.bytes() - 1))
}

impl Translator<'_> {
    pub(super) fn memory_instruction(&mut self, inst: &Inst) -> Result<Option<Parts>> {
        let args = inst.args.as_slice();
        let mut result = None;
        match inst.op {
            Op::Load { .. } => result = Some(self.load(inst.ty, args[0])),
            Op::Store { .. } => self.store(args[0], args[1]),
            Op::MaskedLoad { .. } => result = Some(self.masked_load(inst.ty, args[0], args[1])),
            Op::MaskedStore { .. } => self.masked_store(args[0], args[1], args[2]),
            Op::Gather { scale, .. } => {
                let places = self.indexed_places(args[0], args[1], scale);
                result = Some(self.load_lanes(inst.ty, places, args[2]));
            }
            Op::Scatter { scale, .. } => {
                let places = self.indexed_places(args[0], args[1], scale);
                self.store_lanes(places, args[2], args[3]);
            }
            Op::Atomic(op, ..) => result = self.atomic(op, inst)?,
            // One thread runs a whole work-group.
            Op::Fence(_, scope, _) if scope <= Scope::WorkGroup => {}
            Op::Fence(..) => _ = self.ins().fence(),
            ref other => {
                return Err(failure(format!("{other:?} is not a core operation of the host")));
            }
        }
        Ok(result)
    }

    fn load(&mut self, ty: Type, pointer: Value) -> Parts {
        let (lane, pointer) = (lane_type(ty), self.scalar(pointer));
        if !ty.is_vector() {
            return Parts::scalar(lane, self.ins().load(lane, ACCESS, pointer, 0));
        }
        let mut parts = Values::new();
        for start in (0..ty.bytes()).step_by(VECTOR_BYTES as usize) {
            let part = match ty.bytes() - start {
                VECTOR_BYTES.. => self.ins().load(vector_of(lane), ACCESS, pointer, start as i32),
                bytes => self.load_partial((pointer, start as i32), bytes),
            };
            parts.push(self.reinterpret(part, vector_of(lane)));
        }
        Parts::new(lane, ty.lanes.into(), parts)
    }

    fn load_partial(&mut self, (pointer, offset): Place, bytes: u32) -> clif::Value {
        let mut part = None;
        for (ty, index) in pieces(bytes) {
            let piece = self.ins().load(ty, ACCESS, pointer, offset + (index * ty.bytes()) as i32);
            part = Some(match part {
                None => self.ins().splat(vector_of(ty), piece),
                Some(part) => {
                    let part = self.reinterpret(part, vector_of(ty));
                    self.ins().insertlane(part, piece, index as u8)
                }
            });
        }
        part.expect("a part has at least one byte")
    }

    fn store(&mut self, pointer: Value, value: Value) {
        let bytes = self.source.ty(value).bytes();
        let (pointer, value) = (self.scalar(pointer), self.get(value));
        for (start, &part) in (0..bytes).step_by(VECTOR_BYTES as usize).zip(&value.parts) {
            if !value.is_vector() || bytes - start >= VECTOR_BYTES {
                self.ins().store(ACCESS, part, pointer, start as i32);
                continue;
            }
            for (ty, index) in pieces(bytes - start) {
                let part = self.reinterpret(part, vector_of(ty));
                let piece = self.ins().extractlane(part, index as u8);
                self.ins().store(ACCESS, piece, pointer, (start + index * ty.bytes()) as i32);
            }
        }
    }

    fn is_full(&self, mask: Value) -> bool {
        self.source.as_const(mask) == Some(1)
    }

    /// Runs `whole` if every lane of `mask` is on and `partial` otherwise, then goes to `join`.
    fn by_fullness(
        &mut self,
        mask: Value,
        join: clif::Block,
        whole: impl FnOnce(&mut Self) -> Values,
        partial: impl FnOnce(&mut Self) -> Values,
    ) {
        let is_full = match self.source.ty(mask).is_vector() {
            true => self.reduce_mask(mask, Quantifier::All).parts[0],
            false => self.scalar(mask),
        };
        let [whole_block, partial_block] = [self.new_block(), self.new_block()];
        self.cursor.func.layout.set_cold(partial_block);
        self.branch(is_full, whole_block, partial_block);
        self.enter(whole_block);
        let results = whole(self);
        self.jump_with(join, &results);
        self.enter(partial_block);
        let results = partial(self);
        self.jump_with(join, &results);
        self.enter(join);
    }

    fn masked_load(&mut self, ty: Type, pointer: Value, mask: Value) -> Parts {
        if self.is_full(mask) {
            return self.load(ty, pointer);
        }
        let join = self.new_block();
        let partial = |this: &mut Self| {
            let places = this.consecutive_places(pointer, ty);
            this.load_lanes(ty, places, mask).parts
        };
        self.by_fullness(mask, join, |this| this.load(ty, pointer).parts, partial);
        self.add_params(join, lane_type(ty), ty.lanes.into())
    }

    fn masked_store(&mut self, pointer: Value, value: Value, mask: Value) {
        if self.is_full(mask) {
            return self.store(pointer, value);
        }
        let whole = |this: &mut Self| {
            this.store(pointer, value);
            Values::new()
        };
        let partial = |this: &mut Self| {
            let places = this.consecutive_places(pointer, this.source.ty(value));
            this.store_lanes(places, value, mask);
            Values::new()
        };
        let join = self.new_block();
        self.by_fullness(mask, join, whole, partial);
    }

    fn consecutive_places(&mut self, pointer: Value, ty: Type) -> Vec<Place> {
        let pointer = self.scalar(pointer);
        (0..ty.bytes() as i32).step_by(ty.lane_bytes() as usize).map(|at| (pointer, at)).collect()
    }

    fn indexed_places(&mut self, base: Value, indices: Value, scale: u32) -> Vec<Place> {
        let lanes = 0..usize::from(self.source.ty(indices).lanes);
        let place = |lane| {
            let (base, index) = (self.lane(base, lane), self.lane(indices, lane));
            let index = self.resize_scalar(index, POINTER, true);
            let offset = match scale {
                1 => index,
                _ if scale.is_power_of_two() => {
                    self.ins().ishl_imm_u(index, i64::from(scale.ilog2()))
                }
                _ => self.ins().imul_imm_u(index, i64::from(scale)),
            };
            (self.ins().iadd(base, offset), 0)
        };
        lanes.map(place).collect()
    }

    fn stand_ins(&mut self) -> StandIns {
        let stand_ins = self.stand_ins.unwrap_or_else(|| {
            let [zero, sink] = [(); 2].map(|()| self.stack_slot(POINTER.bytes(), POINTER.bytes()));
            StandIns { zero, sink }
        });
        *self.stand_ins.insert(stand_ins)
    }

    /// Sends the places of the lanes that are off to `stand_in`.
    fn divert(&mut self, places: &mut [Place], mask: Value, stand_in: clif::StackSlot) {
        let stand_in = self.ins().stack_addr(POINTER, stand_in, 0);
        let mask = self.get(mask);
        for (&part, places) in mask.parts.iter().zip(places.chunks_mut(lanes_per_part(mask.lane))) {
            let bits =
                if mask.is_vector() { self.ins().vhigh_bits(types::I32, part) } else { part };
            for (lane, place) in places.iter_mut().enumerate() {
                let is_on = self.ins().band_imm_u(bits, 1 << lane);
                let address = match *place {
                    (pointer, 0) => pointer,
                    (pointer, offset) => self.ins().iadd_imm_s(pointer, i64::from(offset)),
                };
                *place = (self.ins().select(is_on, address, stand_in), 0);
            }
        }
    }

    fn load_lanes(&mut self, ty: Type, mut places: Vec<Place>, mask: Value) -> Parts {
        if !self.is_full(mask) {
            let (slot, zero) = (self.stand_ins().zero, self.constant(POINTER, 0));
            self.ins().stack_store(POINTER, zero, slot, 0);
            self.divert(&mut places, mask, slot);
        }
        let load = |(pointer, offset)| self.ins().load(lane_type(ty), ACCESS, pointer, offset);
        let scalars = places.into_iter().map(load).collect();
        self.assemble(scalars)
    }

    fn store_lanes(&mut self, mut places: Vec<Place>, value: Value, mask: Value) {
        if !self.is_full(mask) {
            let sink = self.stand_ins().sink;
            self.divert(&mut places, mask, sink);
        }
        for (lane, (pointer, offset)) in places.into_iter().enumerate() {
            let scalar = self.lane(value, lane);
            self.ins().store(ACCESS, scalar, pointer, offset);
        }
    }

    /// Cranelift's atomics are sequentially consistent and work on integers.
    fn atomic(&mut self, op: AtomicOp, inst: &Inst) -> Result<Option<Parts>> {
        let as_integer = |&arg: &Value| {
            let value = self.scalar(arg);
            self.reinterpret(value, self.type_of(value).as_int())
        };
        let args: Values = inst.args.iter().map(as_integer).collect();
        let ty = lane_type(inst.ty);
        let old = match op {
            AtomicOp::Store => {
                self.ins().atomic_store(ACCESS, args[1], args[0]);
                return Ok(None);
            }
            AtomicOp::Load => self.ins().atomic_load(ty.as_int(), ACCESS, args[0]),
            AtomicOp::CompareExchange => self.ins().atomic_cas(ACCESS, args[0], args[1], args[2]),
            _ => {
                self.ins().atomic_rmw(ty.as_int(), ACCESS, read_modify_write(op)?, args[0], args[1])
            }
        };
        Ok(Some(Parts::scalar(ty, self.reinterpret(old, ty))))
    }
}

fn read_modify_write(op: AtomicOp) -> Result<AtomicRmwOp> {
    Ok(match op {
        AtomicOp::Exchange => AtomicRmwOp::Xchg,
        AtomicOp::Add => AtomicRmwOp::Add,
        AtomicOp::Sub => AtomicRmwOp::Sub,
        AtomicOp::And => AtomicRmwOp::And,
        AtomicOp::Or => AtomicRmwOp::Or,
        AtomicOp::Xor => AtomicRmwOp::Xor,
        AtomicOp::SMin => AtomicRmwOp::Smin,
        AtomicOp::SMax => AtomicRmwOp::Smax,
        AtomicOp::UMin => AtomicRmwOp::Umin,
        AtomicOp::UMax => AtomicRmwOp::Umax,
        _ => return Err(failure(format!("atomic `{op}` is not a core operation of the host"))),
    })
}

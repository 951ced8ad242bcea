//! Queries, barriers, atomics and collectives.

use offramp_ir::{AtomicOp, Combine, Fences, GroupOp, Inst, Op, Order, Scope, Type, Value};
use spirv::{BuiltIn, Capability, Decoration, MemorySemantics, Op as Spv, StorageClass};

use super::body::Body;
use super::encode::{Id, Section};
use crate::error::Result;
use crate::mapping;

/// The minor version that brought non-uniform collectives.
const NON_UNIFORM_VERSION: u32 = 3;

impl Body<'_, '_> {
    pub(super) fn synchronization(&mut self, value: Value, inst: &Inst) -> Result<()> {
        match inst.op {
            Op::Query(query, dimension) => {
                let Some(built_in) = mapping::QUERIES.spirv(query) else {
                    return self.refuse(inst);
                };
                if query.has_dimension() {
                    let all = self.load_built_in(built_in, inst.ty.with_lanes(3));
                    self.define(value, Spv::CompositeExtract, &[all, dimension.into()]);
                } else {
                    let answer = self.load_built_in(built_in, inst.ty);
                    self.define(value, Spv::CopyObject, &[answer]);
                }
            }
            Op::Barrier { execution, memory, fences } => {
                let order = if fences.is_empty() { Order::Relaxed } else { Order::SeqCst };
                let operands =
                    [self.scope(execution), self.scope(memory), self.semantics(order, fences)];
                self.emit(Spv::ControlBarrier, &operands);
            }
            Op::Fence(order, scope, fences) => {
                let operands = [self.scope(scope), self.semantics(order, fences)];
                self.emit(Spv::MemoryBarrier, &operands);
            }
            Op::Atomic(op, order, scope) => self.atomic(value, inst, op, order, scope)?,
            Op::Group(scope, op, combine) => self.collective(value, inst, scope, op, combine)?,
            Op::AsyncCopy { element_bytes } => self.async_copy(value, inst, element_bytes)?,
            Op::WaitEvents => self.wait_events(0),
            _ => return self.refuse(inst),
        }
        Ok(())
    }

    fn load_built_in(&mut self, built_in: BuiltIn, ty: Type) -> Id {
        let ty = self.writer.out.ty(ty);
        let known = self.writer.built_ins.iter().find(|input| input.0 == built_in);
        let variable = known.map(|input| input.1).unwrap_or_else(|| {
            let out = &mut self.writer.out;
            let pointer = out.declare_type(Spv::TypePointer, &[StorageClass::Input as u32, ty]);
            let id = out.id();
            out.define(
                Section::Declarations,
                Spv::Variable,
                pointer,
                id,
                &[StorageClass::Input as u32],
            );
            out.decorate(id, Decoration::BuiltIn, &[built_in as u32]);
            out.decorate(id, Decoration::Constant, &[]);
            self.writer.symbol(
                id,
                &format!("__spirv_BuiltIn{built_in:?}"),
                offramp_ir::Linkage::Import,
            );
            self.writer.built_ins.push((built_in, id));
            id
        });
        self.temporary(ty, Spv::Load, &[variable])
    }

    fn scope(&mut self, scope: Scope) -> Id {
        self.writer
            .out
            .word(mapping::SCOPES.spirv(scope).expect("every scope is in the table") as u32)
    }

    fn semantics(&mut self, order: Order, fences: Fences) -> Id {
        let memories = mapping::FENCES.0.iter().filter(|row| fences.contains(row.1));
        let bits: MemorySemantics =
            memories.map(|row| row.0).chain(mapping::ORDERS.spirv(order)).collect();
        self.writer.out.word(bits.bits())
    }

    /// The semantics of an atomic access, which orders all memory unless it is relaxed.
    fn atomic_semantics(&mut self, order: Order) -> Id {
        let fences =
            if order == Order::Relaxed { Fences::empty() } else { Fences::LOCAL | Fences::GLOBAL };
        self.semantics(order, fences)
    }

    fn atomic(
        &mut self,
        value: Value,
        inst: &Inst,
        op: AtomicOp,
        order: Order,
        scope: Scope,
    ) -> Result<()> {
        let Some(opcode) = mapping::ATOMICS.spirv(op) else { return self.refuse(inst) };
        let ty = inst.args.get(1).map_or(inst.ty, |&operand| self.func.ty(operand));
        if ty.is_ptr() {
            return self.refuse(inst);
        }
        self.require_atomic(op, ty);
        let order = match (op, order) {
            (AtomicOp::Load, Order::Release | Order::AcqRel)
            | (AtomicOp::Store, Order::Acquire | Order::AcqRel) => Order::SeqCst,
            _ => order,
        };
        let pointer = self.pointer_to(inst.args[0], ty);
        let mut operands = vec![pointer, self.scope(scope), self.atomic_semantics(order)];
        if op == AtomicOp::CompareExchange {
            operands.push(self.atomic_semantics(match order {
                Order::Release => Order::Relaxed,
                Order::AcqRel => Order::Acquire,
                _ => order,
            }));
        }
        // SPIR-V has the desired value before the expected one.
        operands.extend(inst.args[1..].iter().rev().map(|&arg| self.id(arg)));
        match op {
            AtomicOp::Store => self.emit(opcode, &operands),
            _ => self.define(value, opcode, &operands),
        }
        Ok(())
    }

    fn require_atomic(&mut self, op: AtomicOp, ty: Type) {
        const ADD: &str = "SPV_EXT_shader_atomic_float_add";
        const MIN_MAX: &str = "SPV_EXT_shader_atomic_float_min_max";
        let (capability, extension) = match (op, ty.bits() == u64::BITS) {
            (AtomicOp::FAdd, false) => (Capability::AtomicFloat32AddEXT, Some(ADD)),
            (AtomicOp::FAdd, true) => (Capability::AtomicFloat64AddEXT, Some(ADD)),
            (AtomicOp::FMin | AtomicOp::FMax, false) => {
                (Capability::AtomicFloat32MinMaxEXT, Some(MIN_MAX))
            }
            (AtomicOp::FMin | AtomicOp::FMax, true) => {
                (Capability::AtomicFloat64MinMaxEXT, Some(MIN_MAX))
            }
            (_, true) => (Capability::Int64Atomics, None),
            (_, false) => return,
        };
        self.require(capability, extension);
    }

    fn require(&mut self, capability: Capability, extension: Option<&'static str>) {
        self.writer.out.capability(capability);
        if let Some(name) = extension {
            self.writer.out.extension(name);
        }
    }

    /// A sub-group's collectives involve only its active work-items, so they are non-uniform.
    fn collective(
        &mut self,
        value: Value,
        inst: &Inst,
        scope: Scope,
        op: GroupOp,
        combine: Option<Combine>,
    ) -> Result<()> {
        let (plain, combiners) = if scope == Scope::WorkGroup {
            (&mapping::UNIFORM_GROUP_OPS, &mapping::UNIFORM_COMBINERS)
        } else {
            (&mapping::NON_UNIFORM_GROUP_OPS, &mapping::NON_UNIFORM_COMBINERS)
        };
        self.require_collective(scope, op, combine);
        if let Some(built_in) = mapping::LANE_MASKS.spirv(op) {
            let mask = self.load_built_in(built_in, inst.ty);
            self.define(value, Spv::CopyObject, &[mask]);
            return Ok(());
        }
        let (opcode, form) = match (combine, mapping::BALLOT_COUNTS.spirv(op)) {
            (Some(combine), _) => {
                (combiners.spirv((combine, inst.ty.is_bool())), mapping::SCANS.spirv(op))
            }
            (None, Some(form)) => (Some(Spv::GroupNonUniformBallotBitCount), Some(form)),
            (None, None) => (plain.spirv(op), None),
        };
        let Some(opcode) = opcode else { return self.refuse(inst) };
        let mut args = self.args(inst);
        if opcode == Spv::GroupBroadcast && args.len() > 2 {
            let ids = args.split_off(1);
            let ty = self.writer.out.ty(Type::I64.with_lanes(ids.len() as u16));
            args.push(self.temporary(ty, Spv::CompositeConstruct, &ids));
        }
        let mut operands = vec![self.scope(scope)];
        operands.extend(form.map(|form| form as u32).into_iter().chain(args));
        self.define(value, opcode, &operands);
        Ok(())
    }

    fn require_collective(&mut self, scope: Scope, op: GroupOp, combine: Option<Combine>) {
        if scope == Scope::WorkGroup {
            self.require(Capability::Groups, None);
            if let Some(Combine::Mul | Combine::FMul | Combine::And | Combine::Or | Combine::Xor) =
                combine
            {
                self.require(
                    Capability::GroupUniformArithmeticKHR,
                    Some("SPV_KHR_uniform_group_instructions"),
                );
            }
            return;
        }
        let capability = match op {
            GroupOp::Elect => Capability::GroupNonUniform,
            GroupOp::All | GroupOp::Any | GroupOp::AllEqual => Capability::GroupNonUniformVote,
            GroupOp::Reduce | GroupOp::InclusiveScan | GroupOp::ExclusiveScan => {
                Capability::GroupNonUniformArithmetic
            }
            GroupOp::ClusteredReduce => Capability::GroupNonUniformClustered,
            GroupOp::Shuffle | GroupOp::ShuffleXor => Capability::GroupNonUniformShuffle,
            GroupOp::ShuffleUp | GroupOp::ShuffleDown => Capability::GroupNonUniformShuffleRelative,
            GroupOp::Rotate => Capability::GroupNonUniformRotateKHR,
            _ => Capability::GroupNonUniformBallot,
        };
        self.writer.out.version(NON_UNIFORM_VERSION);
        self.require(capability, (op == GroupOp::Rotate).then_some("SPV_KHR_subgroup_rotate"));
    }

    /// The IR's events are numbers and SPIR-V's are opaque, so each copy is waited for at once.
    fn async_copy(&mut self, value: Value, inst: &Inst, element_bytes: u32) -> Result<()> {
        let word = Type::int(element_bytes.min(Type::I64.bytes()) * u8::BITS);
        let element = word.map(|word| word.with_lanes((element_bytes / word.bytes()) as u16));
        let Some(element) = element.filter(|ty| ty.bytes() == element_bytes) else {
            return self.refuse(inst);
        };
        super::types::check(element)?;
        let args = self.args(inst);
        let [to, from] = [0, 1].map(|index| self.pointer_to(inst.args[index], element));
        let ty = self.writer.out.declare_type(Spv::TypeEvent, &[]);
        let operands =
            [self.scope(Scope::WorkGroup), to, from, args[2], args[3], self.writer.out.null(ty)];
        let event = self.temporary(ty, Spv::GroupAsyncCopy, &operands);
        self.emit(Spv::Store, &[self.event, event]);
        self.wait_events(1);
        self.define(value, Spv::CopyObject, &[args[4]]);
        Ok(())
    }

    fn wait_events(&mut self, count: u32) {
        let operands = [self.scope(Scope::WorkGroup), self.writer.out.word(count), self.event];
        self.emit(Spv::GroupWaitEvents, &operands);
    }
}

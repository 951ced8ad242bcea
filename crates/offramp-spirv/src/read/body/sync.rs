//! Barriers, atomics and what the work-items of a group do together.

use offramp_ir::{
    AtomicOp, Combine, Fences, GroupOp, IntCmp, Op, Order, Scope, Space, Type, Value,
};
use spirv::{GroupOperation, MemorySemantics, Op as Spv};

use super::{Body, Target};
use crate::error::{Result, ensure, error};
use crate::mapping::{self, Table};
use crate::read::Producer;
use crate::read::decode::Operands;

impl Body<'_, '_> {
    pub(super) fn synchronization(
        &mut self,
        op: Spv,
        _: Target,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Option<Value>> {
        let group_op = mapping::UNIFORM_GROUP_OPS.ir(op).or(mapping::NON_UNIFORM_GROUP_OPS.ir(op));
        let combiner = mapping::UNIFORM_COMBINERS.ir(op).or(mapping::NON_UNIFORM_COMBINERS.ir(op));
        Ok(Some(match (op, group_op, combiner) {
            (_, Some(op), _) => {
                let scope = self.execution_scope(operands)?;
                self.collective(scope, op, None, ty, operands)?
            }
            (_, _, Some((combine, _))) => {
                self.scan(&mapping::SCANS, Some(combine), ty, operands)?
            }
            (Spv::GroupNonUniformBallotBitCount, ..) => {
                self.scan(&mapping::BALLOT_COUNTS, None, ty, operands)?
            }
            (Spv::GroupAsyncCopy, ..) => self.async_copy(operands)?,
            _ => return self.atomic(op, ty, operands),
        }))
    }

    /// The next operand's value, if it is a constant.
    fn next_known(&mut self, operands: &mut Operands<'_>) -> Result<Option<u32>> {
        let value = self.next(operands)?;
        Ok(self.b.func.as_const(value).map(|bits| bits as u32))
    }

    /// A scope that is not a constant is the widest.
    fn scope(&mut self, operands: &mut Operands<'_>) -> Result<Scope> {
        let Some(number) = self.next_known(operands)? else { return Ok(Scope::System) };
        (spirv::Scope::from_u32(number).and_then(|scope| mapping::SCOPES.ir(scope)))
            .ok_or_else(|| error!(Invalid, "{number} is not a scope of OpenCL"))
    }

    fn execution_scope(&mut self, operands: &mut Operands<'_>) -> Result<Scope> {
        let scope = self.scope(operands)?;
        let is_group = matches!(scope, Scope::WorkGroup | Scope::SubGroup);
        ensure!(is_group, Invalid, "the execution scope is not the constant Workgroup or Subgroup");
        Ok(scope)
    }

    /// Semantics that are not a constant are the strongest.
    fn semantics(&mut self, operands: &mut Operands<'_>) -> Result<(Order, Fences)> {
        let bits =
            MemorySemantics::from_bits_retain(self.next_known(operands)?.unwrap_or(u32::MAX));
        let order = mapping::ORDERS.0.iter().find(|row| bits.contains(row.0));
        let fences = mapping::FENCES.0.iter().filter(|row| bits.contains(row.0));
        Ok((order.map_or(Order::Relaxed, |row| row.1), fences.map(|row| row.1).collect()))
    }

    pub(super) fn barrier(&mut self, op: Spv, operands: &mut Operands<'_>) -> Result<()> {
        let execution =
            (op == Spv::ControlBarrier).then(|| self.execution_scope(operands)).transpose()?;
        let memory = self.scope(operands)?;
        let (order, mut fences) = self.semantics(operands)?;
        // Both LLVM routes drop the flags of `barrier` when they are not a constant.
        if fences.is_empty() && self.reader.producer != Producer::Other {
            fences = Fences::LOCAL | Fences::GLOBAL;
        }
        let op = match execution {
            Some(execution) => Op::Barrier { execution, memory, fences },
            None => Op::Fence(order, memory, fences),
        };
        self.b.push(op, Type::VOID, &[]);
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        op: Spv,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Option<Value>> {
        let Some(atomic) = mapping::ATOMICS.ir(op) else { return Ok(None) };
        let pointer = self.next(operands)?;
        let (mut scope, (mut order, _)) = (self.scope(operands)?, self.semantics(operands)?);
        // Both LLVM routes give work-group scope to OpenCL 1.2's atomics, which span the device,
        // and the back end drops the order of an exchange.
        let is_local = self.b.ty(pointer).space() == Some(Space::Local);
        if self.reader.producer != Producer::Other && !is_local {
            scope = scope.max(Scope::Device);
        }
        if self.reader.producer == Producer::LlvmBackEnd && op == Spv::AtomicExchange {
            order = Order::SeqCst;
        }
        let mut args = vec![pointer];
        match op {
            Spv::AtomicLoad => {}
            Spv::AtomicIIncrement | Spv::AtomicIDecrement => args.push(self.b.constant(ty, 1)),
            Spv::AtomicFlagTestAndSet => args.push(self.b.constant(Type::I32, 1)),
            Spv::AtomicFlagClear => args.push(self.b.constant(Type::I32, 0)),
            _ if atomic == AtomicOp::CompareExchange => {
                // The order on failure is never stronger than the one on success.
                self.semantics(operands)?;
                let (desired, expected) = (self.next(operands)?, self.next(operands)?);
                args.extend([expected, desired]);
            }
            _ => args.push(self.next(operands)?),
        }
        let atomic = Op::Atomic(atomic, order, scope);
        if op == Spv::AtomicFlagTestAndSet {
            let old = self.b.push(atomic, Type::I32, &args);
            return Ok(Some(self.b.icmp_imm(IntCmp::Ne, old, 0)));
        }
        Ok(Some(self.b.push(atomic, ty, &args)))
    }

    /// A collective that takes a `GroupOperation`.
    fn scan(
        &mut self,
        forms: &Table<GroupOperation, GroupOp>,
        combine: Option<Combine>,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Value> {
        let scope = self.execution_scope(operands)?;
        let form = operands.enumerant(GroupOperation::from_u32)?;
        let op =
            forms.ir(form).ok_or_else(|| error!(Unsupported, "the {form:?} group operation"))?;
        self.collective(scope, op, combine, ty, operands)
    }

    fn collective(
        &mut self,
        scope: Scope,
        op: GroupOp,
        combine: Option<Combine>,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Value> {
        let mut args = Vec::new();
        if op != GroupOp::Elect {
            args.push(self.next(operands)?);
        }
        if op == GroupOp::Broadcast && scope == Scope::WorkGroup {
            let ids = self.next(operands)?;
            for lane in 0..self.b.ty(ids).lanes {
                let id = self.lane(ids, lane);
                args.push(self.b.resize(id, Type::I64, false));
            }
        }
        while !operands.is_empty() {
            args.push(self.next_resized(Type::I32, operands)?);
        }
        Ok(self.b.push(Op::Group(scope, op, combine), ty, &args))
    }

    fn async_copy(&mut self, operands: &mut Operands<'_>) -> Result<Value> {
        let scope = self.execution_scope(operands)?;
        ensure!(scope == Scope::WorkGroup, Unsupported, "a copy by a sub-group");
        let (to, from) = (self.next_typed(operands)?, self.next_typed(operands)?);
        // clang may type either pointer as one to bytes, or to the array that it points into.
        let types = &self.reader.types;
        let element_bytes = types.first_element(to.ty)?.max(types.first_element(from.ty)?);
        // clang writes a 32-bit stride.
        let count = self.next_resized(Type::I64, operands)?;
        let stride = self.next_resized(Type::I64, operands)?;
        let event = self.next(operands)?;
        let event = self.b.reinterpret(event, Type::I64);
        Ok(self.b.push(
            Op::AsyncCopy { element_bytes },
            Type::I64,
            &[to.value, from.value, count, stride, event],
        ))
    }
}

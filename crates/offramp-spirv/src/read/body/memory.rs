//! Variables, addresses, loads, stores and copies.

use offramp_ir::{CastOp, Flags, IntCmp, Op, Scalar, Scope, Space, Type, Value};
use spirv::{BuiltIn, MemoryAccess, Op as Spv};

use super::{Body, Operand, Target};
use crate::error::{Result, bail, ensure, error};
use crate::mapping;
use crate::read::constants::Data;
use crate::read::decode::{Id, Operands};
use crate::read::types::{Kind, Layout, checked_alignment, space};

/// How an instruction touches memory.
#[derive(Clone, Copy)]
pub(super) struct Access {
    align: u32,
    flags: Flags,
}

impl Access {
    pub(super) fn aligned(align: u32) -> Self {
        Self { align, flags: Flags::empty() }
    }

    /// Reads a memory operand, if there is one.
    fn read(natural_align: u32, operands: &mut Operands<'_>) -> Result<Self> {
        let mask = MemoryAccess::from_bits_retain(operands.optional().unwrap_or(0));
        let mut access = Self::aligned(natural_align);
        access.flags.set(Flags::VOLATILE, mask.contains(MemoryAccess::VOLATILE));
        if mask.contains(MemoryAccess::ALIGNED) {
            access.align = checked_alignment(operands.word()?.into())?;
        }
        Ok(access)
    }
}

impl Body<'_, '_> {
    pub(super) fn variable(&mut self, to: Target, operands: &mut Operands<'_>) -> Result<Value> {
        let space = space(operands)?;
        ensure!(space == Space::Private, Invalid, "a {space} variable is inside a function");
        let ty = self.reader.types.pointee(to.ty)?;
        let slot =
            self.b.slot(self.reader.types.layout(ty)?.size, self.reader.alignment(to.id, ty)?);
        if let Some(initial) = operands.optional() {
            self.store_aligned(slot, ty, initial)?;
        }
        Ok(slot)
    }

    fn built_in(&mut self, built_in: BuiltIn, ty: Type) -> Result<Value> {
        ensure!(ty.is_int(), Invalid, "the built-in {built_in:?} is not a {ty}");
        if let Some(mask) = mapping::LANE_MASKS.ir(built_in) {
            return Ok(self.b.push(Op::Group(Scope::SubGroup, mask, None), ty, &[]));
        }
        let query = (mapping::QUERIES.ir(built_in))
            .ok_or_else(|| error!(Unsupported, "the built-in {built_in:?}"))?;
        let dimensions = if query.has_dimension() { 3 } else { 1 };
        ensure!(ty.lanes == dimensions.into(), Invalid, "the built-in {built_in:?} is not a {ty}");
        let lanes = (0..dimensions).map(|dimension| {
            let answer = self.b.query(query, dimension);
            self.b.resize(answer, ty.element(), false)
        });
        let lanes: Vec<_> = lanes.collect();
        Ok(self.b.build(&lanes))
    }

    /// The address of a copy of a built-in variable.
    pub(super) fn built_in_address(&mut self, built_in: BuiltIn, pointer: Id) -> Result<Value> {
        let ty = self.reader.types.value(self.reader.types.pointee(pointer)?)?;
        let value = self.built_in(built_in, ty)?;
        let slot = self.b.slot(ty.padded_bytes().into(), ty.padded_bytes());
        self.b.store(slot, value, ty.padded_bytes());
        Ok(slot)
    }

    /// The alignment that an access to a `ty` has when it states none.
    fn natural_align(&self, pointer: Operand, ty: Id) -> Result<u32> {
        Ok(if pointer.packed { 1 } else { self.reader.types.layout(ty)?.align })
    }

    pub(super) fn load_instruction(
        &mut self,
        ty: Id,
        operands: &mut Operands<'_>,
    ) -> Result<Value> {
        let id = operands.word()?;
        if let Some(&(built_in, _)) = self.reader.built_ins.get(&id) {
            return self.built_in(built_in, self.reader.types.value(ty)?);
        }
        let pointer = self.operand(id)?;
        let access = Access::read(self.natural_align(pointer, ty)?, operands)?;
        self.load(ty, pointer.value, access)
    }

    pub(super) fn load(&mut self, id: Id, pointer: Value, access: Access) -> Result<Value> {
        let Access { align, flags } = access;
        let layout = self.reader.types.layout(id)?;
        let info = self.reader.types.get(id)?;
        match (info.value_type(), self.bytes_copied(id)?) {
            (Some(ty), None) if ty.is_bool() => {
                let bytes = ty.with_scalar(Scalar::I8);
                let bytes = self.b.push_with(Op::Load { align }, bytes, &[pointer], flags);
                Ok(self.b.icmp_imm(IntCmp::Ne, bytes, 0))
            }
            (Some(ty), None) => Ok(self.b.push_with(Op::Load { align }, ty, &[pointer], flags)),
            (ty, bytes) => {
                let slot = self.slot(layout);
                let access = Access { align: align.min(layout.align), flags };
                self.copy(slot, pointer, bytes.unwrap_or(layout.size), access);
                Ok(ty.map_or(slot, |ty| self.b.load(ty, slot, layout.align)))
            }
        }
    }

    /// For an integer that has fewer bytes than the IR type that holds it, how many.
    fn bytes_copied(&self, ty: Id) -> Result<Option<u64>> {
        let info = self.reader.types.get(ty)?;
        let bytes = info.odd_bits.filter(|_| matches!(info.kind, Kind::Scalar(_)));
        Ok(bytes
            .map(|bits| bits.div_ceil(u8::BITS).into())
            .filter(|&bytes| bytes != info.layout.size))
    }

    pub(super) fn store_instruction(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let pointer = self.next_typed(operands)?;
        let id = operands.word()?;
        let ty = match self.reader.constants.get(&id) {
            Some(constant) => constant.ty,
            None => self.operand(id)?.ty,
        };
        let access = Access::read(self.natural_align(pointer, ty)?, operands)?;
        self.store(pointer.value, ty, id, access)
    }

    pub(super) fn store_aligned(&mut self, pointer: Value, ty: Id, id: Id) -> Result<()> {
        self.store(pointer, ty, id, Access::aligned(self.reader.types.layout(ty)?.align))
    }

    /// Stores the value `id`, of type `ty`.
    pub(super) fn store(&mut self, pointer: Value, ty: Id, id: Id, access: Access) -> Result<()> {
        let layout = self.reader.types.layout(ty)?;
        let is_aggregate = self.reader.types.get(ty)?.is_aggregate();
        let copy = Access { align: access.align.min(layout.align), ..access };
        match self.reader.constants.get(&id).map(|constant| &constant.data) {
            Some(Data::Undefined) if is_aggregate => return Ok(()),
            Some(Data::Null) if is_aggregate => {
                self.clear(pointer, Layout { align: copy.align, ..layout });
                return Ok(());
            }
            _ => {}
        }
        let mut value = self.operand_of(ty, id)?;
        if is_aggregate {
            self.copy(pointer, value, layout.size, copy);
        } else if let Some(bytes) = self.bytes_copied(ty)? {
            let slot = self.slot(layout);
            self.b.store(slot, value, layout.align);
            self.copy(pointer, slot, bytes, copy);
        } else {
            if self.b.ty(value).is_bool() {
                value = self.b.cast(CastOp::ZExt, value, self.b.ty(value).with_scalar(Scalar::I8));
            }
            let store = Op::Store { align: access.align };
            self.b.push_with(store, Type::VOID, &[pointer, value], access.flags);
        }
        Ok(())
    }

    pub(super) fn copy(&mut self, to: Value, from: Value, bytes: u64, access: Access) {
        let copy = self.b.mem_copy(to, from, bytes, access.align);
        self.b.func[copy].flags = access.flags;
    }

    /// Copies to a new slot.
    pub(super) fn private_copy(&mut self, from: Value, layout: Layout) -> Value {
        let slot = self.slot(layout);
        self.copy(slot, from, layout.size, Access::aligned(layout.align));
        slot
    }

    pub(super) fn clear(&mut self, to: Value, layout: Layout) {
        let args = [to, self.b.constant(Type::I8, 0), self.b.constant(Type::I64, layout.size)];
        self.b.push(Op::MemSet { align: layout.align }, Type::VOID, &args);
    }

    pub(super) fn copy_memory(&mut self, op: Spv, operands: &mut Operands<'_>) -> Result<()> {
        let (to, from) = (self.next_typed(operands)?, self.next_typed(operands)?);
        let (bytes, natural_align) = if op == Spv::CopyMemorySized {
            (self.next_resized(Type::I64, operands)?, 1)
        } else {
            let ty = self.reader.types.pointee(to.ty)?;
            let bytes = self.b.constant(Type::I64, self.reader.types.layout(ty)?.size);
            (bytes, self.natural_align(to, ty)?.min(self.natural_align(from, ty)?))
        };
        let write = Access::read(natural_align, operands)?;
        let read = if operands.is_empty() { write } else { Access::read(natural_align, operands)? };
        let (align, flags) = (write.align.min(read.align), write.flags | read.flags);
        // SPIR-V cannot fill memory, so producers copy from a constant full of zeros.
        let (op, source) = if self.points_at_zeros(from.value) {
            (Op::MemSet { align: write.align }, self.b.constant(Type::I8, 0))
        } else {
            (Op::MemCopy { align }, from.value)
        };
        self.b.push_with(op, Type::VOID, &[to.value, source, bytes], flags);
        Ok(())
    }

    fn points_at_zeros(&self, pointer: Value) -> bool {
        let Op::GlobalAddr(global) = self.b.func[pointer].op else { return false };
        let global = &self.reader.module[global];
        global.space == Space::Constant
            && global.linkage == offramp_ir::Linkage::Internal
            && global.init.is_empty()
            && global.relocations.is_empty()
    }

    pub(super) fn access_chain(
        &mut self,
        op: Spv,
        result: Id,
        operands: &mut Operands<'_>,
    ) -> Result<Operand> {
        let Operand { mut value, ty: pointer, mut packed } = self.next_typed(operands)?;
        let mut ty = self.reader.types.pointee(pointer)?;
        if matches!(op, Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain) {
            value = self.index(value, ty, operands)?;
        }
        while !operands.is_empty() {
            match self.reader.types.get(ty)?.kind {
                Kind::Array { element, .. } | Kind::Vector { element, .. } => {
                    ty = element;
                    value = self.index(value, ty, operands)?;
                }
                Kind::Struct { packed: is_packed, .. } => {
                    let member =
                        self.reader.types.member(ty, self.reader.integer(operands.word()?)?)?;
                    ty = member.ty;
                    value = self.b.ptr_offset(value, member.offset as i64);
                    packed |= is_packed;
                }
                _ => bail!(Invalid, "an index into type %{ty}, which is not a composite"),
            }
        }
        Ok(Operand { value, ty: result, packed })
    }

    /// Steps over as many of `element` as the next operand says.
    fn index(&mut self, pointer: Value, element: Id, operands: &mut Operands<'_>) -> Result<Value> {
        let index = self.next_signed(true, operands)?;
        let ty = self.b.ty(index);
        ensure!(ty.is_int() && !ty.is_vector(), Invalid, "an index is a {ty}");
        Ok(self.b.ptr_index(pointer, index, self.reader.types.get(element)?.layout.size))
    }
}

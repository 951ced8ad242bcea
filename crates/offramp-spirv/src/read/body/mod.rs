//! Function bodies: the values in scope, and which module reads each instruction.

mod arithmetic;
mod bits;
mod composites;
mod control;
mod conversions;
mod extended;
mod images;
mod memory;
mod sync;

use offramp_ir::{BinaryOp, Builder, CastOp, Function, Loc, Op, Space, Type, Value};
use rustc_hash::FxHashMap;
use spirv::Op as Spv;

pub(super) use self::control::read;
use super::Reader;
use super::constants::Data;
use super::decode::{Id, Operands, low_bits};
use super::types::Layout;
use crate::error::{Result, bail, ensure, error};

/// What an id stands for. A struct or array is the address of memory that never changes.
#[derive(Clone, Copy)]
struct Operand {
    value: Value,
    ty: Id,
    /// Whether this points into a packed struct, where nothing is aligned.
    packed: bool,
}

/// The result that an instruction declares.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) ty: Id,
    pub(super) id: Id,
}

pub(super) struct Body<'a, 'm> {
    reader: &'a mut Reader<'m>,
    b: Builder<'a>,
    values: FxHashMap<Id, Operand>,
    sampled: FxHashMap<Id, images::Sampled>,
}

impl<'a, 'm> Body<'a, 'm> {
    pub(super) fn new(reader: &'a mut Reader<'m>, func: &'a mut Function) -> Self {
        Self {
            reader,
            b: Builder::new(func),
            values: FxHashMap::default(),
            sampled: FxHashMap::default(),
        }
    }

    /// Reads an instruction other than a phi or a terminator.
    fn instruction(&mut self, op: Spv, operands: &mut Operands<'_>) -> Result<()> {
        match op {
            Spv::SelectionMerge
            | Spv::LoopMerge
            | Spv::LifetimeStart
            | Spv::LifetimeStop
            | Spv::AssumeTrueKHR => {}
            Spv::Line => self.b.loc = self.location(operands)?,
            Spv::NoLine => self.b.loc = Loc::default(),
            Spv::Store => self.store_instruction(operands)?,
            Spv::CopyMemory | Spv::CopyMemorySized => self.copy_memory(op, operands)?,
            Spv::AtomicStore | Spv::AtomicFlagClear => _ = self.atomic(op, Type::VOID, operands)?,
            Spv::ControlBarrier | Spv::MemoryBarrier => self.barrier(op, operands)?,
            Spv::SampledImage => self.sampled_image(operands)?,
            Spv::ImageWrite => self.write_image(operands)?,
            Spv::GroupWaitEvents => _ = self.b.push(Op::WaitEvents, Type::VOID, &[]),
            _ => {
                let [ty, id] =
                    operands.words().map_err(|_| error!(Unsupported, "Op{op:?} here"))?;
                self.compute(op, Target { ty, id }, operands)?;
            }
        }
        Ok(())
    }

    /// Reads an instruction that has a result, and defines that.
    pub(super) fn compute(
        &mut self,
        op: Spv,
        to: Target,
        operands: &mut Operands<'_>,
    ) -> Result<Value> {
        let value = match op {
            Spv::Undef => self.undefined(to.ty)?,
            Spv::Variable => self.variable(to, operands)?,
            Spv::Load => self.load_instruction(to.ty, operands)?,
            Spv::AccessChain
            | Spv::InBoundsAccessChain
            | Spv::PtrAccessChain
            | Spv::InBoundsPtrAccessChain => {
                let pointer = self.access_chain(op, to.ty, operands)?;
                self.define(to.id, pointer)?;
                return Ok(pointer.value);
            }
            Spv::CopyObject | Spv::CopyLogical | Spv::ExpectKHR => self.next_of(to.ty, operands)?,
            Spv::Select => self.select(to.ty, operands)?,
            Spv::CompositeConstruct => self.construct(to.ty, operands)?,
            Spv::CompositeExtract => self.extract(operands)?,
            Spv::CompositeInsert => self.insert(to.ty, operands)?,
            Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => {
                self.extended_arithmetic(op, to.ty, operands)?
            }
            Spv::FunctionCall => self.call(operands)?,
            Spv::ExtInst => self.extended(to, operands)?,
            _ => self.compute_value(op, to, operands)?,
        };
        let value = self.wrap(value, to.ty)?;
        self.define(to.id, Operand { value, ty: to.ty, packed: false })?;
        Ok(value)
    }

    /// Offers an instruction whose result is a scalar or vector to each family in turn.
    fn compute_value(&mut self, op: Spv, to: Target, operands: &mut Operands<'_>) -> Result<Value> {
        let families = [
            Self::arithmetic,
            Self::conversion,
            Self::vector,
            Self::synchronization,
            Self::bit_operation,
            Self::image,
        ];
        let info = self.reader.types.get(to.ty).ok();
        if let Some(ty) = info.and_then(|info| info.value_type()) {
            for family in families {
                if let Some(value) = family(self, op, to, ty, operands)? {
                    return Ok(value);
                }
            }
        }
        bail!(Unsupported, "Op{op:?} with a result of type %{}", to.ty)
    }

    fn define(&mut self, id: Id, operand: Operand) -> Result<()> {
        let found = self.b.ty(operand.value);
        match self.reader.types.get(operand.ty)?.value_type() {
            Some(ty) => ensure!(found == ty, Invalid, "%{id} is a {found}, but is declared a {ty}"),
            None => ensure!(found.is_ptr(), Invalid, "%{id} is a {found}, not a struct or array"),
        }
        ensure!(self.values.insert(id, operand).is_none(), Invalid, "%{id} is defined twice");
        Ok(())
    }

    fn operand(&mut self, id: Id) -> Result<Operand> {
        if let Some(&operand) = self.values.get(&id) {
            ensure!(!self.b.ty(operand.value).is_void(), Invalid, "%{id} has no value");
            return Ok(operand);
        }
        let (value, ty) = match self.reader.built_ins.get(&id) {
            Some(&(built_in, pointer)) => (self.built_in_address(built_in, pointer)?, pointer),
            None => (self.constant(id)?, self.reader.constant(id)?.ty),
        };
        Ok(Operand { value, ty, packed: false })
    }

    /// The next operand, which must be a scalar, vector or pointer.
    fn next_typed(&mut self, operands: &mut Operands<'_>) -> Result<Operand> {
        let operand = self.operand(operands.word()?)?;
        self.reader.types.value(operand.ty)?;
        Ok(operand)
    }

    fn next(&mut self, operands: &mut Operands<'_>) -> Result<Value> {
        Ok(self.next_typed(operands)?.value)
    }

    /// The next operand, an integer, at the width of `ty`.
    fn next_resized(&mut self, ty: Type, operands: &mut Operands<'_>) -> Result<Value> {
        let value = self.next(operands)?;
        ensure!(self.b.ty(value).is_int(), Invalid, "a {} is not an integer", self.b.ty(value));
        Ok(self.b.resize(value, ty, false))
    }

    fn next_of(&mut self, ty: Id, operands: &mut Operands<'_>) -> Result<Value> {
        self.operand_of(ty, operands.word()?)
    }

    /// An operand of type `ty`, or of one that looks the same in the IR and in memory.
    fn operand_of(&mut self, ty: Id, id: Id) -> Result<Value> {
        let operand = self.operand(id)?;
        let (found, expected) = (self.reader.types.get(operand.ty)?, self.reader.types.get(ty)?);
        let fits = found.value_type() == expected.value_type()
            && found.layout.size == expected.layout.size;
        ensure!(fits, Invalid, "%{id} is of type %{}, not %{ty}", operand.ty);
        Ok(operand.value)
    }

    fn constant(&mut self, id: Id) -> Result<Value> {
        let constant = self.reader.constant(id)?;
        let info = self.reader.types.get(constant.ty)?;
        Ok(match (&constant.data, info.value_type()) {
            (Data::Undefined, _) => self.undefined(constant.ty)?,
            (Data::Null, Some(ty)) => self.b.constant(ty, 0),
            (Data::Null, None) => {
                let layout = info.layout;
                let slot = self.slot(layout);
                self.clear(slot, layout);
                slot
            }
            (Data::Lanes(lanes), Some(ty)) => self.b.func.constant_lanes(ty, lanes),
            (&Data::Address(global, offset), Some(ty)) => {
                let base = self.b.global_addr(global, self.reader.module[global].space);
                let address = self.b.ptr_offset(base, offset);
                self.b.cast(if ty.is_ptr() { CastOp::Space } else { CastOp::PtrToInt }, address, ty)
            }
            _ => {
                let global = self.reader.constant_global(id)?;
                self.b.global_addr(global, Space::Constant)
            }
        })
    }

    fn undefined(&mut self, ty: Id) -> Result<Value> {
        let layout = self.reader.types.layout(ty)?;
        Ok(match self.reader.types.get(ty)?.value_type() {
            Some(ty) => self.b.undef(ty),
            None => self.slot(layout),
        })
    }

    fn slot(&mut self, layout: Layout) -> Value {
        self.b.slot(layout.size, layout.align)
    }

    /// Drops the bits that an integer of odd width does not have.
    fn wrap(&mut self, value: Value, ty: Id) -> Result<Value> {
        Ok(match self.reader.types.get(ty)?.odd_bits {
            Some(bits) => self.b.binary_imm(BinaryOp::And, value, low_bits(bits)),
            None => value,
        })
    }

    /// The operand, sign-extended if it is an integer of odd width.
    fn signed(&mut self, operand: Operand) -> Result<Value> {
        let Some(bits) = self.reader.types.get(operand.ty)?.odd_bits else {
            return Ok(operand.value);
        };
        let spare = (self.b.ty(operand.value).bits() - bits).into();
        let high = self.b.binary_imm(BinaryOp::Shl, operand.value, spare);
        Ok(self.b.binary_imm(BinaryOp::AShr, high, spare))
    }

    fn next_signed(&mut self, is_signed: bool, operands: &mut Operands<'_>) -> Result<Value> {
        let operand = self.next_typed(operands)?;
        if is_signed { self.signed(operand) } else { Ok(operand.value) }
    }

    fn location(&mut self, operands: &mut Operands<'_>) -> Result<Loc> {
        let [name, line] = operands.words()?;
        let Reader { preamble, module, files, .. } = &mut *self.reader;
        let path = (preamble.strings.get(&name))
            .ok_or_else(|| error!(Invalid, "%{name} is not a string"))?;
        let file = *files.entry(name).or_insert_with(|| {
            module.files.push(path.clone());
            module.files.len() as u32 - 1
        });
        Ok(Loc { file, line })
    }
}

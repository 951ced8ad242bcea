//! Bit fields and integer dot products, which the IR spells with shifts and masks.

use offramp_ir::{BinaryOp, CastOp, ExtOp, IntCmp, Op, Type, UnaryOp, Value};
use spirv::Op as Spv;

use super::{Body, Target};
use crate::error::{Result, ensure};
use crate::read::decode::Operands;

impl Body<'_, '_> {
    pub(super) fn bit_operation(
        &mut self,
        op: Spv,
        to: Target,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Option<Value>> {
        let is_odd = self.reader.types.get(to.ty)?.odd_bits.is_some();
        Ok(Some(match op {
            _ if !ty.is_int() || is_odd => return Ok(None),
            Spv::BitCount => {
                let x = self.next(operands)?;
                let count = self.b.unary(UnaryOp::Popcount, x);
                self.b.resize(count, ty, false)
            }
            Spv::BitReverse => {
                let x = self.next(operands)?;
                self.reverse(x, ty)
            }
            Spv::BitFieldInsert => self.insert_field(ty, operands)?,
            Spv::BitFieldSExtract => self.extract_field(BinaryOp::AShr, ty, operands)?,
            Spv::BitFieldUExtract => self.extract_field(BinaryOp::LShr, ty, operands)?,
            Spv::SDot | Spv::UDot | Spv::SUDot => self.integer_dot(op, ty, operands)?,
            Spv::SDotAccSat | Spv::UDotAccSat | Spv::SUDotAccSat => {
                let args = [self.integer_dot(op, ty, operands)?, self.next(operands)?];
                let add = if op == Spv::UDotAccSat { ExtOp::UAddSat } else { ExtOp::SAddSat };
                self.b.push(Op::Ext(add), ty, &args)
            }
            _ => return Ok(None),
        }))
    }

    /// Swaps neighbouring runs of 1, 2, 4 and more bits.
    fn reverse(&mut self, mut x: Value, ty: Type) -> Value {
        for run in (0..ty.bits().ilog2()).map(|step| 1 << step) {
            let low_runs = u64::MAX / ((1 << run) + 1);
            let low = self.b.binary_imm(BinaryOp::And, x, low_runs);
            let raised = self.b.binary_imm(BinaryOp::Shl, low, run);
            let high = self.b.binary_imm(BinaryOp::LShr, x, run);
            let lowered = self.b.binary_imm(BinaryOp::And, high, low_runs);
            x = self.b.binary(BinaryOp::Or, raised, lowered);
        }
        x
    }

    /// Reads a field's offset and width, and gives the offset and the bits outside the field.
    fn field(&mut self, ty: Type, operands: &mut Operands<'_>) -> Result<[Value; 2]> {
        let offset = self.next_resized(ty.element(), operands)?;
        let width = self.next_resized(ty.element(), operands)?;
        let bits = self.b.constant(ty.element(), ty.bits().into());
        let spare = self.b.binary(BinaryOp::Sub, bits, width);
        Ok([offset, spare].map(|scalar| self.b.splat(scalar, ty.lanes)))
    }

    /// Shifts are modulo the width, so a field of no bits needs a case of its own.
    fn unless_empty(&mut self, spare: Value, field: Value, empty: Value) -> Value {
        let is_empty = self.b.icmp_imm(IntCmp::Eq, spare, self.b.ty(spare).bits().into());
        self.b.select(is_empty, empty, field)
    }

    fn extract_field(
        &mut self,
        shift: BinaryOp,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Value> {
        let x = self.next(operands)?;
        let [offset, spare] = self.field(ty, operands)?;
        let above = self.b.binary(BinaryOp::Sub, spare, offset);
        let top = self.b.binary(BinaryOp::Shl, x, above);
        let (field, zero) = (self.b.binary(shift, top, spare), self.b.constant(ty, 0));
        Ok(self.unless_empty(spare, field, zero))
    }

    fn insert_field(&mut self, ty: Type, operands: &mut Operands<'_>) -> Result<Value> {
        let (base, field) = (self.next(operands)?, self.next(operands)?);
        let [offset, spare] = self.field(ty, operands)?;
        let ones = self.b.constant(ty, u64::MAX);
        let mask = self.b.binary(BinaryOp::LShr, ones, spare);
        let [mask, field] = [mask, field].map(|low| self.b.binary(BinaryOp::Shl, low, offset));
        let differences = self.b.binary(BinaryOp::Xor, base, field);
        let changes = self.b.binary(BinaryOp::And, differences, mask);
        let merged = self.b.binary(BinaryOp::Xor, base, changes);
        Ok(self.unless_empty(spare, merged, base))
    }

    fn integer_dot(&mut self, op: Spv, ty: Type, operands: &mut Operands<'_>) -> Result<Value> {
        let x = self.dot_operand(!matches!(op, Spv::UDot | Spv::UDotAccSat), ty, operands)?;
        let y = self.dot_operand(matches!(op, Spv::SDot | Spv::SDotAccSat), ty, operands)?;
        let products = self.b.binary(BinaryOp::Mul, x, y);
        let zero = self.b.constant(ty, 0);
        Ok((0..self.b.ty(products).lanes).fold(zero, |sum, lane| {
            let product = self.b.extract(products, lane);
            self.b.binary(BinaryOp::Add, sum, product)
        }))
    }

    /// A vector, or four bytes packed in a scalar, with its lanes as wide as `ty`.
    fn dot_operand(
        &mut self,
        is_signed: bool,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Value> {
        let mut x = self.next(operands)?;
        if self.b.ty(x) == Type::I32 {
            x = self.b.cast(CastOp::Bitcast, x, Type::I8.with_lanes(4));
        }
        let found = self.b.ty(x);
        ensure!(found.is_int() && found.is_vector(), Invalid, "a dot product of a {found}");
        Ok(self.b.resize(x, ty.with_lanes(found.lanes), is_signed))
    }
}

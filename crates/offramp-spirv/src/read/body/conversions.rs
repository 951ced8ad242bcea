//! Conversions between numbers, and casts of bits and pointers.

use offramp_ir::{BinaryOp, CastOp, Conversion, IntCmp, Op, Rounding, Space, Type, Value};
use spirv::{Decoration, FPRoundingMode, MemorySemantics, Op as Spv};

use super::{Body, Target};
use crate::error::{Result, ensure, error};
use crate::mapping;
use crate::read::decode::{Id, Operands};

impl Body<'_, '_> {
    pub(super) fn conversion(
        &mut self,
        op: Spv,
        to: Target,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Option<Value>> {
        Ok(Some(match op {
            Spv::ConvertFToU
            | Spv::ConvertFToS
            | Spv::ConvertSToF
            | Spv::ConvertUToF
            | Spv::UConvert
            | Spv::SConvert
            | Spv::FConvert
            | Spv::SatConvertSToU
            | Spv::SatConvertUToS => self.convert(op, to, ty, operands)?,
            Spv::Bitcast => self.bitcast(to.ty, ty, operands)?,
            Spv::ConvertPtrToU => {
                let pointer = self.next(operands)?;
                let address = self.b.cast(CastOp::PtrToInt, pointer, Type::I64);
                self.b.resize(address, ty, false)
            }
            Spv::ConvertUToPtr => {
                let address = self.next_resized(Type::I64, operands)?;
                self.b.cast(CastOp::IntToPtr, address, ty)
            }
            Spv::PtrCastToGeneric | Spv::GenericCastToPtr => {
                let pointer = self.next(operands)?;
                self.b.cast(CastOp::Space, pointer, ty)
            }
            Spv::GenericCastToPtrExplicit => {
                let space = ty.space().ok_or_else(|| error!(Invalid, "a {ty} is not a pointer"))?;
                let pointer = self.next(operands)?;
                let is_inside = self.b.push(Op::IsSpace(space), Type::I1, &[pointer]);
                let (cast, null) =
                    (self.b.cast(CastOp::Space, pointer, ty), self.b.constant(ty, 0));
                self.b.select(is_inside, cast, null)
            }
            Spv::GenericPtrMemSemantics => {
                let pointer = self.next(operands)?;
                let is_local = self.b.push(Op::IsSpace(Space::Local), Type::I1, &[pointer]);
                let [local, other] =
                    [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY]
                        .map(|semantics| self.b.constant(ty, semantics.bits().into()));
                self.b.select(is_local, local, other)
            }
            _ => return Ok(None),
        }))
    }

    fn convert(
        &mut self,
        op: Spv,
        to: Target,
        ty: Type,
        operands: &mut Operands<'_>,
    ) -> Result<Value> {
        let from_signed = matches!(op, Spv::ConvertSToF | Spv::SConvert | Spv::SatConvertSToU);
        let to_signed = matches!(op, Spv::ConvertFToS | Spv::SConvert | Spv::SatConvertUToS);
        let x = self.next_signed(from_signed, operands)?;
        let from = self.b.ty(x);
        let from_float = matches!(op, Spv::ConvertFToU | Spv::ConvertFToS | Spv::FConvert);
        let to_float = matches!(op, Spv::ConvertUToF | Spv::ConvertSToF | Spv::FConvert);
        let is = |ty: Type, float| if float { ty.is_float() } else { ty.is_int() };
        ensure!(
            is(from, from_float) && is(ty, to_float),
            Invalid,
            "it cannot make a {ty} of a {from}"
        );

        let saturate = matches!(op, Spv::SatConvertSToU | Spv::SatConvertUToS)
            || !to_float && self.reader.preamble.has(to.id, Decoration::SaturatedConversion);
        let default = if from_float && !to_float { Rounding::Zero } else { Rounding::NearestEven };
        // The Khronos translator also puts a rounding mode on conversions between integers.
        let rounding = self.rounding(to.id)?.filter(|_| from_float || to_float).unwrap_or(default);
        if saturate || rounding != default {
            let is_odd = self.reader.types.get(to.ty)?.odd_bits.is_some();
            ensure!(!is_odd, Unsupported, "rounding or saturating to an integer of odd width");
            let modes = Conversion { from_signed, to_signed, saturate, rounding };
            return Ok(self.b.push(Op::Convert(modes), ty, &[x]));
        }
        let cast = match op {
            Spv::ConvertFToU => CastOp::FpToUi,
            Spv::ConvertFToS => CastOp::FpToSi,
            Spv::ConvertUToF => CastOp::UiToFp,
            Spv::ConvertSToF => CastOp::SiToFp,
            Spv::FConvert if ty.bits() > from.bits() => CastOp::FpExt,
            Spv::FConvert => CastOp::FpTrunc,
            _ => return Ok(self.b.resize(x, ty, from_signed)),
        };
        Ok(self.b.cast(cast, x, ty))
    }

    fn rounding(&self, id: Id) -> Result<Option<Rounding>> {
        match self.reader.preamble.decoration(id, Decoration::FPRoundingMode) {
            Some(mut mode) => Ok(mapping::ROUNDINGS.ir(mode.enumerant(FPRoundingMode::from_u32)?)),
            None => Ok(None),
        }
    }

    fn bitcast(&mut self, id: Id, ty: Type, operands: &mut Operands<'_>) -> Result<Value> {
        let x = self.next_typed(operands)?;
        let from = self.b.ty(x.value);
        if from.is_ptr() && ty.is_ptr() {
            return Ok(self.b.cast(CastOp::Space, x.value, ty));
        }
        let from_bits = self.reader.types.get(x.ty)?.odd_bits.unwrap_or(from.bits());
        let to_bits = self.reader.types.get(id)?.odd_bits.unwrap_or(ty.bits());
        let is_plain = |ty: Type, bits| bits == ty.bits() && !ty.is_bool();
        if from == ty || is_plain(from, from_bits) && is_plain(ty, to_bits) {
            return Ok(self.b.reinterpret(x.value, ty));
        }
        // Optimised code packs truth values and narrow integers, which pass through one word here.
        let total = |ty: Type, bits| u32::from(ty.lanes) * bits;
        let fits = !ty.is_void() && total(from, from_bits).max(total(ty, to_bits)) <= u64::BITS;
        ensure!(fits, Unsupported, "a bit cast of a {from} to a {ty}");
        let ints = self.b.reinterpret(x.value, from.as_int());
        let mut word = self.b.constant(Type::I64, 0);
        for lane in 0..from.lanes {
            let part = self.lane(ints, lane);
            let part = self.b.resize(part, Type::I64, false);
            let part =
                self.b.binary_imm(BinaryOp::Shl, part, u64::from(lane) * u64::from(from_bits));
            word = self.b.binary(BinaryOp::Or, word, part);
        }
        let lanes = (0..u64::from(ty.lanes)).map(|lane| {
            let part = self.b.binary_imm(BinaryOp::LShr, word, lane * u64::from(to_bits));
            if ty.is_bool() {
                let bit = self.b.binary_imm(BinaryOp::And, part, 1);
                return self.b.icmp_imm(IntCmp::Ne, bit, 0);
            }
            self.b.resize(part, ty.as_int().element(), false)
        });
        let lanes: Vec<_> = lanes.collect();
        let ints = self.b.build(&lanes);
        Ok(self.b.reinterpret(ints, ty))
    }
}

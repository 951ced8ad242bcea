//! The instructions of `OpenCL.std`.

use offramp_ir::{ExtOp, Op, Type, Value};

use super::{Body, Target};
use crate::error::{Result, ensure, error};
use crate::mapping;
use crate::read::decode::Operands;
use crate::read::preamble::InstructionSet;

impl Body<'_, '_> {
    pub(super) fn extended(&mut self, to: Target, operands: &mut Operands<'_>) -> Result<Value> {
        let [set, number] = operands.words()?;
        let ty = self.reader.types.value(to.ty)?;
        if self.reader.instruction_set(set)? == InstructionSet::Ignored {
            return Ok(self.b.undef(ty));
        }
        let op = (ExtOp::from_number(number))
            .ok_or_else(|| error!(Invalid, "OpenCL.std has no instruction {number}"))?;
        if op == ExtOp::Prefetch {
            return Ok(self.b.undef(ty));
        }
        let is_signed = matches!(op, ExtOp::SAbs | ExtOp::SMin | ExtOp::SMax);
        let takes_odd_widths =
            is_signed || matches!(op, ExtOp::UMin | ExtOp::UMax | ExtOp::Popcount);
        let is_odd = self.reader.types.get(to.ty)?.odd_bits.is_some();
        ensure!(takes_odd_widths || !is_odd, Unsupported, "`{op}` on an integer of odd width");

        let words = operands.rest();
        let literals = usize::from(mapping::ends_in_literal(op));
        let (ids, literals) = words.split_at(words.len().saturating_sub(literals));
        let mut args = Vec::with_capacity(words.len());
        for &id in ids {
            let operand = self.operand(id)?;
            let found = self.reader.types.value(operand.ty)?;
            let value = if is_signed { self.signed(operand)? } else { operand.value };
            // clang leaves the scalar in forms such as `ldexp(float4, int)`.
            let must_splat = is_lanewise(op) && !found.is_vector() && !found.is_ptr();
            args.push(if must_splat { self.b.splat(value, ty.lanes) } else { value });
        }
        args.extend(literals.iter().map(|&word| self.b.constant(Type::I32, word.into())));
        self.flagged(mapping::CORE_EXTENDED.ir(op).unwrap_or(Op::Ext(op)), to, ty, &args)
    }
}

/// Whether every operand but a pointer has as many lanes as the result.
fn is_lanewise(op: ExtOp) -> bool {
    !(ExtOp::Vloadn..=ExtOp::Prefetch).contains(&op)
}

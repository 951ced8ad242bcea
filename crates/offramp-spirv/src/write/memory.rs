//! The instructions that need typed pointers: loads, stores and those of `OpenCL.std`.

use offramp_ir::{ExtOp, Flags, Inst, Op, Scalar, Space, Type, Value};
use spirv::{MemoryAccess, Op as Spv};

use super::body::Body;
use super::encode::Id;
use super::types::storage_class;
use crate::error::Result;
use crate::mapping;

impl Body<'_, '_> {
    /// Casts a pointer to bytes into a pointer to `pointee`.
    pub(super) fn typed(&mut self, pointer: Value, pointee: Id) -> Id {
        let from = self.func.ty(pointer);
        let to = self.writer.out.pointer(from.space().unwrap_or(Space::Generic), pointee);
        if to == self.writer.out.ty(from) {
            return self.id(pointer);
        }
        self.temporary(to, Spv::Bitcast, &[self.id(pointer)])
    }

    pub(super) fn pointer_to(&mut self, pointer: Value, ty: Type) -> Id {
        let pointee = self.writer.out.ty(ty);
        self.typed(pointer, pointee)
    }

    /// Writes an instruction that touches memory or involves other work-items.
    pub(super) fn effect(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let mut mask = MemoryAccess::ALIGNED;
        mask.set(MemoryAccess::VOLATILE, inst.flags.contains(Flags::VOLATILE));
        let args = self.args(inst);
        match inst.op {
            Op::Load { align } => {
                let pointer = self.pointer_to(inst.args[0], inst.ty);
                self.define(value, Spv::Load, &[pointer, mask.bits(), align]);
            }
            Op::Store { align } => {
                let pointer = self.pointer_to(inst.args[0], self.func.ty(inst.args[1]));
                self.emit(Spv::Store, &[pointer, args[1], mask.bits(), align]);
            }
            Op::MemCopy { align } => {
                self.emit(Spv::CopyMemorySized, &[args[0], args[1], args[2], mask.bits(), align]);
            }
            Op::IsSpace(space) => {
                let [pointer, address] =
                    [Type::ptr(space), Type::I64].map(|ty| self.writer.out.ty(ty));
                let operands = [args[0], storage_class(space)];
                let pointer = self.temporary(pointer, Spv::GenericCastToPtrExplicit, &operands);
                let address = self.temporary(address, Spv::ConvertPtrToU, &[pointer]);
                let zero = self.writer.out.constant(Type::I64, 0);
                self.define(value, Spv::INotEqual, &[address, zero]);
            }
            _ => self.synchronization(value, inst)?,
        }
        Ok(())
    }

    pub(super) fn extended(&mut self, value: Value, op: ExtOp, inst: &Inst) -> Result<()> {
        let mut operands = vec![self.writer.out.opencl_std(), op.number()];
        for (index, &arg) in inst.args.iter().enumerate() {
            let is_literal = mapping::ends_in_literal(op) && index + 1 == inst.args.len();
            operands.push(match self.func.as_const(arg) {
                Some(literal) if is_literal => literal as u32,
                None if is_literal => return self.refuse(inst),
                _ if self.func.ty(arg).is_ptr() => {
                    let pointee = self.pointee(op, inst);
                    self.typed(arg, pointee)
                }
                _ => self.id(arg),
            });
        }
        self.define(value, Spv::ExtInst, &operands);
        Ok(())
    }

    /// What the pointer operands of an instruction of `OpenCL.std` point at.
    fn pointee(&mut self, op: ExtOp, inst: &Inst) -> Id {
        let ty = match op {
            ExtOp::Fract | ExtOp::Modf | ExtOp::Sincos => inst.ty,
            ExtOp::Frexp | ExtOp::LgammaR | ExtOp::Remquo => inst.ty.with_scalar(Scalar::I32),
            ExtOp::Vloadn => inst.ty.element(),
            ExtOp::Vstoren => self.func.ty(inst.args[0]).element(),
            _ if (ExtOp::VloadHalf..=ExtOp::VstoreaHalfnR).contains(&op) => {
                return self.writer.out.stored_half();
            }
            _ => Type::I8,
        };
        self.writer.out.ty(ty)
    }
}

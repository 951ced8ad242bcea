//! Types and constants, and the capabilities that they need.

use offramp_ir::{Scalar, Space, Type};
use spirv::{Capability, Op};

use super::encode::{Id, Output, literal};
use crate::error::{Result, ensure};
use crate::mapping;

pub(super) fn storage_class(space: Space) -> u32 {
    mapping::SPACES.spirv(space).expect("every space is in the table") as u32
}

/// Checks that SPIR-V has a type like `ty`.
pub(super) fn check(ty: Type) -> Result<()> {
    let exists = !ty.is_vector() || !ty.is_ptr() && mapping::VECTOR_LANES.contains(&ty.lanes);
    ensure!(exists, Unwritable, "it has no type like {ty}");
    Ok(())
}

impl Output {
    /// The id of a type that has passed [`check`].
    pub(super) fn ty(&mut self, ty: Type) -> Id {
        if ty.is_vector() {
            if ty.lanes > 4 {
                self.capability(Capability::Vector16);
            }
            let element = self.ty(ty.element());
            return self.declare_type(Op::TypeVector, &[element, ty.lanes.into()]);
        }
        match ty.scalar {
            Scalar::I8 => self.capability(Capability::Int8),
            Scalar::I16 => self.capability(Capability::Int16),
            Scalar::I64 => self.capability(Capability::Int64),
            Scalar::F16 => self.capability(Capability::Float16),
            Scalar::F64 => self.capability(Capability::Float64),
            _ => {}
        }
        match ty.scalar {
            Scalar::Void => self.declare_type(Op::TypeVoid, &[]),
            Scalar::I1 => self.declare_type(Op::TypeBool, &[]),
            Scalar::Ptr(space) => {
                let byte = self.ty(Type::I8);
                self.pointer(space, byte)
            }
            _ if ty.is_float() => self.declare_type(Op::TypeFloat, &[ty.bits()]),
            _ => self.declare_type(Op::TypeInt, &[ty.bits(), 0]),
        }
    }

    /// `half` as something that is only pointed at, which every device takes.
    pub(super) fn stored_half(&mut self) -> Id {
        self.capability(Capability::Float16Buffer);
        self.declare_type(Op::TypeFloat, &[Type::F16.bits()])
    }

    pub(super) fn pointer(&mut self, space: Space, pointee: Id) -> Id {
        if space == Space::Generic {
            self.capability(Capability::GenericPointer);
        }
        self.declare_type(Op::TypePointer, &[storage_class(space), pointee])
    }

    /// An array of `size` bytes, or of one if that is 0.
    pub(super) fn bytes(&mut self, size: u64) -> Id {
        let operands = [self.ty(Type::I8), self.constant(Type::I64, size.max(1))];
        self.declare_type(Op::TypeArray, &operands)
    }

    pub(super) fn null(&mut self, ty: Id) -> Id {
        self.declare_constant(Op::ConstantNull, ty, &[])
    }

    pub(super) fn word(&mut self, word: u32) -> Id {
        self.constant(Type::I32, word.into())
    }

    /// The constant with `bits` in every lane.
    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let id = self.ty(ty);
        match ty.scalar {
            _ if ty.is_vector() => self.vector(ty, &vec![bits; ty.lanes.into()]),
            Scalar::I1 if bits == 0 => self.declare_constant(Op::ConstantFalse, id, &[]),
            Scalar::I1 => self.declare_constant(Op::ConstantTrue, id, &[]),
            Scalar::Ptr(_) if bits == 0 => self.null(id),
            Scalar::Ptr(_) => {
                let operands = [Op::ConvertUToPtr as u32, self.constant(Type::I64, bits)];
                self.declare_constant(Op::SpecConstantOp, id, &operands)
            }
            _ => self.declare_constant(Op::Constant, id, &Vec::from_iter(literal(bits, ty.bits()))),
        }
    }

    pub(super) fn vector(&mut self, ty: Type, lanes: &[u64]) -> Id {
        let lanes: Vec<_> = lanes.iter().map(|&bits| self.constant(ty.element(), bits)).collect();
        let ty = self.ty(ty);
        self.declare_constant(Op::ConstantComposite, ty, &lanes)
    }
}

//! Registers, immediates, and PTX's names for types.

use std::fmt;

use offramp_ir::{Scalar, Space, Type};

/// The null pointer of the local and private spaces, as a register holds it.
pub(crate) const SHORT_NULL: Operand = Operand::Int(1 << 31);

/// A kind of register. Registers are untyped: only their width matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Pred,
    B16,
    B32,
    B64,
}

impl Class {
    pub(crate) const ALL: [Self; 4] = [Self::Pred, Self::B16, Self::B32, Self::B64];

    /// The registers that hold a lane of `ty`.
    pub(crate) fn of(ty: Type) -> Self {
        match ty.scalar {
            Scalar::I1 => Self::Pred,
            Scalar::F16 => Self::B16,
            _ if ty.bits() == 64 && !is_short_pointer(ty) => Self::B64,
            _ => Self::B32,
        }
    }

    /// What the names of these registers start with.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::Pred => "%p",
            Self::B16 => "%h",
            Self::B32 => "%r",
            Self::B64 => "%d",
        }
    }
}

/// Prints the type that moves such a register.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pred => "pred",
            Self::B16 => "b16",
            Self::B32 => "b32",
            Self::B64 => "b64",
        })
    }
}

/// Whether `ty` is a pointer that takes 32 bits in a register.
pub(crate) fn is_short_pointer(ty: Type) -> bool {
    matches!(ty.space(), Some(Space::Local | Space::Private))
}

/// A source or destination of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Register(Class, u32),
    Int(u64),
    /// The bits of a `float` or `double`, which arithmetic takes only in a syntax of their own.
    F32(u32),
    F64(u64),
}

impl Operand {
    /// The same bits for an instruction on integers.
    pub(crate) fn as_int(self) -> Self {
        match self {
            Self::F32(bits) => Self::Int(bits.into()),
            Self::F64(bits) => Self::Int(bits),
            _ => self,
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LARGEST_DECIMAL: u64 = 0xffff;
        match *self {
            Self::Register(class, number) => write!(f, "{}{number}", class.prefix()),
            Self::Int(bits @ ..=LARGEST_DECIMAL) => write!(f, "{bits}"),
            Self::Int(bits) => write!(f, "{bits:#x}"),
            Self::F32(bits) => write!(f, "0f{bits:08x}"),
            Self::F64(bits) => write!(f, "0d{bits:016x}"),
        }
    }
}

/// PTX's name for a lane of `ty` read as a number, such as `s32` or `f16`.
pub(crate) fn number_type(ty: Type, signed: bool) -> impl fmt::Display + Copy {
    let kind = match (ty.is_float(), signed) {
        (true, _) => 'f',
        (false, true) => 's',
        (false, false) => 'u',
    };
    NumberType(kind, ty.bits())
}

#[derive(Clone, Copy)]
struct NumberType(char, u32);

impl fmt::Display for NumberType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1)
    }
}

/// The suffix that names a space on an access; empty for the generic space.
pub(crate) fn state_space(space: Space) -> &'static str {
    match space {
        Space::Private => ".local",
        Space::Local => ".shared",
        Space::Global | Space::Constant => ".global",
        Space::Generic => "",
    }
}

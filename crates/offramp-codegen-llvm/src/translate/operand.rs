//! Types and operands.

use std::fmt;

use offramp_ir::{Op, Scalar, Space, Type, Value};

use super::{Writer, join};

/// AMDGPU's address spaces.
const AMD_GLOBAL: u32 = 1;
const AMD_LOCAL: u32 = 3;
const AMD_PRIVATE: u32 = 5;

/// A value and its type, in LLVM's syntax. Prints as both.
#[derive(Clone)]
pub(super) struct Operand {
    pub(super) ty: String,
    pub(super) name: String,
}

impl Operand {
    pub(super) fn new(ty: impl Into<String>, name: impl ToString) -> Self {
        Self { ty: ty.into(), name: name.to_string() }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

/// `lanes` lanes of the LLVM type `element`.
pub(super) fn shape(element: &str, lanes: u16) -> String {
    if lanes == 1 { element.to_owned() } else { format!("<{lanes} x {element}>") }
}

/// The constant with `element` in each of `lanes` lanes.
pub(super) fn splat(element: Operand, lanes: u16) -> Operand {
    if lanes == 1 {
        element
    } else {
        Operand::new(shape(&element.ty, lanes), format!("splat ({element})"))
    }
}

impl Writer<'_> {
    /// LLVM's number for `space`.
    pub(super) fn space(&self, space: Space) -> u32 {
        match space {
            _ if self.target.is_host() => 0,
            Space::Generic => 0,
            Space::Global | Space::Constant => AMD_GLOBAL,
            Space::Local => AMD_LOCAL,
            Space::Private => AMD_PRIVATE,
        }
    }

    /// Whether `ty` is a 32-bit pointer, for which zero is a valid address. In memory and as an
    /// integer such a pointer takes its generic form, which has 8 bytes and is zero when null.
    pub(super) fn is_narrow_pointer(&self, ty: Type) -> bool {
        ty.space().is_some_and(|space| matches!(self.space(space), AMD_LOCAL | AMD_PRIVATE))
    }

    pub(super) fn ty(&self, ty: Type) -> String {
        let element = match ty.scalar {
            Scalar::Void => "void",
            Scalar::I1 => "i1",
            Scalar::I8 => "i8",
            Scalar::I16 => "i16",
            Scalar::I32 => "i32",
            Scalar::I64 => "i64",
            Scalar::F16 => "half",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
            Scalar::Ptr(space) => match self.space(space) {
                0 => "ptr",
                number => &format!("ptr addrspace({number})"),
            },
        };
        shape(element, ty.lanes)
    }

    /// `ty` as it appears in the name of an overloaded intrinsic.
    pub(super) fn suffix(&self, ty: Type) -> String {
        let element = match ty.space() {
            Some(space) => format!("p{}", self.space(space)),
            None => ty.element().to_string(),
        };
        if ty.is_vector() { format!("v{}{element}", ty.lanes) } else { element }
    }

    pub(super) fn operand(&self, value: Value) -> Operand {
        let ty = self.func.ty(value);
        let name = match &self.func[value].op {
            Op::Const(bits) => return self.constant(ty, *bits),
            Op::Undef => return self.constant(ty, 0),
            Op::ConstVector(lanes) => {
                format!("<{}>", join(lanes.iter().map(|&bits| self.constant(ty.element(), bits))))
            }
            Op::GlobalAddr(global) => format!("@.{global}"),
            _ => format!("%{value}"),
        };
        Operand { ty: self.ty(ty), name }
    }

    /// `bits` in every lane.
    pub(super) fn constant(&self, ty: Type, bits: u64) -> Operand {
        let element = self.ty(ty.element());
        let name = if self.is_narrow_pointer(ty) {
            format!(
                "addrspacecast ({} to {element})",
                self.constant(Type::ptr(Space::Generic), bits)
            )
        } else if bits == 0 {
            return Operand::new(self.ty(ty), "zeroinitializer");
        } else if ty.is_ptr() {
            format!("inttoptr (i64 {bits} to {element})")
        } else if ty.is_float() {
            format!("bitcast (i{} {bits} to {element})", ty.bits())
        } else {
            bits.to_string()
        };
        splat(Operand { ty: element, name }, ty.lanes)
    }
}

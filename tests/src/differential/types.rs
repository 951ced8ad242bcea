//! The scalar and vector types of OpenCL C.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Type {
    pub(super) class: Class,
    pub(super) bits: u32,
    pub(super) lanes: u32,
}

pub(super) const VECTOR_LANES: [u32; 5] = [2, 3, 4, 8, 16];

impl Type {
    pub(super) const UINT: Self = Self { class: Class::Unsigned, bits: 32, lanes: 1 };
    pub(super) const ULONG: Self = Self { bits: 64, ..Self::UINT };

    pub(super) fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub(super) fn with_class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    pub(super) fn element(self) -> Self {
        self.with_lanes(1)
    }

    pub(super) fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub(super) fn is_float(self) -> bool {
        self.class == Class::Float
    }

    /// The least and greatest values of an integer lane, as C expressions.
    pub(super) fn range(self) -> [String; 2] {
        let is_signed = self.class == Class::Signed;
        let power = format!("((wide)1 << {})", self.bits - u32::from(is_signed));
        [if is_signed { format!("-{power}") } else { "0".into() }, format!("({power} - 1)")]
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = (self.bits / u8::BITS).ilog2() as usize;
        let integer = ["char", "short", "int", "long"][size];
        match self.class {
            Class::Signed => f.write_str(integer)?,
            Class::Unsigned => write!(f, "u{integer}")?,
            Class::Float => f.write_str(["half", "float", "double"][size - 1])?,
        }
        if self.is_vector() { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}

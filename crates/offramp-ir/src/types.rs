//! The types of values.

use std::fmt;

use serde::{Deserialize, Serialize};

named_enum! {
    /// An address space. In every space a pointer takes 8 bytes in memory and null is all zeros.
    Space {
        /// One work-item's memory.
        Private: "private",
        /// The device's memory.
        Global: "global",
        /// Global memory that nothing writes during a launch. Its addresses are global addresses.
        Constant: "constant",
        /// One work-group's memory.
        Local: "local",
        /// Any of private, global and local.
        Generic: "generic",
    }
}

/// The type of one lane. Integers have no sign; operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    /// The type of an instruction with no result.
    Void,
    /// A truth value. Never loaded or stored: front ends widen it to `I8`.
    I1,
    /// An 8-bit integer.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// IEEE binary16.
    F16,
    /// IEEE binary32.
    F32,
    /// IEEE binary64.
    F64,
    /// An untyped pointer.
    Ptr(Space),
}

/// A scalar (one lane) or a vector.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    /// The type of each lane.
    pub scalar: Scalar,
    /// The number of lanes, at least 1.
    pub lanes: u16,
}

impl Type {
    /// No value.
    pub const VOID: Self = Self::new(Scalar::Void, 1);
    /// A truth value.
    pub const I1: Self = Self::new(Scalar::I1, 1);
    /// An 8-bit integer.
    pub const I8: Self = Self::new(Scalar::I8, 1);
    /// A 16-bit integer.
    pub const I16: Self = Self::new(Scalar::I16, 1);
    /// A 32-bit integer.
    pub const I32: Self = Self::new(Scalar::I32, 1);
    /// A 64-bit integer.
    pub const I64: Self = Self::new(Scalar::I64, 1);
    /// `half`.
    pub const F16: Self = Self::new(Scalar::F16, 1);
    /// `float`.
    pub const F32: Self = Self::new(Scalar::F32, 1);
    /// `double`.
    pub const F64: Self = Self::new(Scalar::F64, 1);

    /// `lanes` lanes of `scalar`.
    pub const fn new(scalar: Scalar, lanes: u16) -> Self {
        Self { scalar, lanes }
    }

    /// A pointer into `space`.
    pub const fn ptr(space: Space) -> Self {
        Self::new(Scalar::Ptr(space), 1)
    }

    /// The integer of `bits` bits, if there is one.
    pub const fn int(bits: u32) -> Option<Self> {
        match bits {
            1 => Some(Self::I1),
            8 => Some(Self::I8),
            16 => Some(Self::I16),
            32 => Some(Self::I32),
            64 => Some(Self::I64),
            _ => None,
        }
    }

    /// The type of one lane.
    pub const fn element(self) -> Self {
        self.with_lanes(1)
    }

    /// The same scalar with `lanes` lanes.
    pub const fn with_lanes(self, lanes: u16) -> Self {
        Self::new(self.scalar, lanes)
    }

    /// The same number of lanes of `scalar`.
    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self::new(scalar, self.lanes)
    }

    /// The integer type of the same shape.
    pub const fn as_int(self) -> Self {
        match Self::int(self.bits()) {
            Some(int) => int.with_lanes(self.lanes),
            None => self,
        }
    }

    /// The type of a comparison of two values of this type.
    pub const fn as_bool(self) -> Self {
        self.with_scalar(Scalar::I1)
    }

    /// The bits in one lane.
    pub const fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Void => 0,
            Scalar::I1 => 1,
            Scalar::I8 => 8,
            Scalar::I16 | Scalar::F16 => 16,
            Scalar::I32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::F64 | Scalar::Ptr(_) => 64,
        }
    }

    /// The bytes in one lane.
    pub const fn lane_bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The bytes that a load or store touches: 12 for three floats.
    pub const fn bytes(self) -> u32 {
        self.lane_bytes() * self.lanes as u32
    }

    /// OpenCL's size and alignment: 16 for three floats.
    pub const fn padded_bytes(self) -> u32 {
        self.bytes().next_power_of_two()
    }

    /// One lane with every bit set.
    pub const fn mask(self) -> u64 {
        match self.bits() {
            0 => 0,
            bits => u64::MAX >> (64 - bits),
        }
    }

    /// The lane `bits` read as a signed integer.
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = (64 - self.bits()) % 64;
        ((bits << unused) as i64) >> unused
    }

    /// Whether this is [`Type::VOID`].
    pub const fn is_void(self) -> bool {
        matches!(self.scalar, Scalar::Void)
    }

    /// Whether there are several lanes.
    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// Whether the lanes are truth values.
    pub const fn is_bool(self) -> bool {
        matches!(self.scalar, Scalar::I1)
    }

    /// Whether the lanes are integers, truth values included.
    pub const fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I1 | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    /// Whether the lanes are floating-point numbers.
    pub const fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    /// Whether the lanes are pointers.
    pub const fn is_ptr(self) -> bool {
        matches!(self.scalar, Scalar::Ptr(_))
    }

    /// The address space, if the lanes are pointers.
    pub const fn space(self) -> Option<Space> {
        match self.scalar {
            Scalar::Ptr(space) => Some(space),
            _ => None,
        }
    }

    /// The bits of the lane nearest to `number`. The lanes must be floating-point.
    pub fn float_to_bits(self, number: f64) -> u64 {
        match self.scalar {
            Scalar::F16 => half_bits(number).into(),
            Scalar::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }

    /// The number that the lane `bits` stands for. The lanes must be floating-point.
    pub fn float_from_bits(self, bits: u64) -> f64 {
        match self.scalar {
            Scalar::F16 => half::f16::from_bits(bits as u16).to_f64(),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }
}

/// The alignment of an address `offset` bytes past one that is aligned to `align`.
pub(crate) fn align_at(align: u32, offset: u64) -> u32 {
    1 << (offset | u64::from(align)).trailing_zeros()
}

/// Rounds to `float` towards odd first, so that rounding twice equals rounding once.
fn half_bits(number: f64) -> u16 {
    let nearest = number as f32;
    let mut bits = nearest.to_bits();
    if nearest.is_finite() && f64::from(nearest) != number {
        bits = (bits - u32::from(f64::from(nearest).abs() > number.abs())) | 1;
    }
    half::f16::from_f32(f32::from_bits(bits)).to_bits()
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            Scalar::Void => f.write_str("void")?,
            Scalar::Ptr(space) => write!(f, "{space}*")?,
            _ if self.is_float() => write!(f, "f{}", self.bits())?,
            _ => write!(f, "i{}", self.bits())?,
        }
        if self.is_vector() {
            write!(f, "x{}", self.lanes)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

//! The functions that a relocatable object may leave undefined: those that code generators call
//! for an operation which the processor lacks.

use half::f16;

/// A C function around the given expression, as an address.
macro_rules! function {
    ($ty:ty, |$($arg:ident),*| $body:expr) => {{
        extern "C" fn function($($arg: $ty),*) -> $ty {
            $body
        }
        function as *const ()
    }};
}

/// Matches `$name` against the double and the float spelling of each function.
macro_rules! math {
    ($name:expr; $($double:literal $float:literal => |$($arg:ident),*| $body:expr,)*) => {
        match $name {
            $(
                $double => Some(function!(f64, |$($arg),*| $body)),
                $float => Some(function!(f32, |$($arg),*| $body)),
            )*
            _ => None,
        }
    };
}

/// The address of the function called `name`.
pub(super) fn resolve(name: &str) -> Option<*const ()> {
    match name {
        "memcpy" => Some(libc::memcpy as *const ()),
        "memmove" => Some(libc::memmove as *const ()),
        "memset" => Some(libc::memset as *const ()),
        "memcmp" => Some(libc::memcmp as *const ()),
        "__extendhfsf2" => Some(float_from_half as *const ()),
        "__truncsfhf2" => Some(half_from_float as *const ()),
        "__truncdfhf2" => Some(half_from_double as *const ()),
        _ => math! { name;
            "ceil" "ceilf" => |x| x.ceil(),
            "floor" "floorf" => |x| x.floor(),
            "fma" "fmaf" => |x, y, z| x.mul_add(y, z),
            "fmax" "fmaxf" => |x, y| x.max(y),
            "fmin" "fminf" => |x, y| x.min(y),
            "fmod" "fmodf" => |x, y| x % y,
            "nearbyint" "nearbyintf" => |x| x.round_ties_even(),
            "rint" "rintf" => |x| x.round_ties_even(),
            "round" "roundf" => |x| x.round(),
            "roundeven" "roundevenf" => |x| x.round_ties_even(),
            "sqrt" "sqrtf" => |x| x.sqrt(),
            "trunc" "truncf" => |x| x.trunc(),
        },
    }
}

// A half travels in the low bits of a floating-point register, as those of an `f32` do.

extern "C" fn float_from_half(half: f32) -> f32 {
    f16::from_bits(half.to_bits() as u16).to_f32()
}

extern "C" fn half_from_float(value: f32) -> f32 {
    f32::from_bits(f16::from_f32(value).to_bits().into())
}

/// Goes through a float that is rounded to odd, so that the result is rounded only once.
extern "C" fn half_from_double(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return half_from_float(nearest);
    }
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    half_from_float(f32::from_bits(truncated | 1))
}

#[cfg(test)]
mod tests {
    use super::half_from_double;

    #[test]
    fn a_double_is_rounded_to_half_once() {
        let bits = |value| half_from_double(value).to_bits();
        let tie = 1.0 + 2f64.powi(-11);
        assert_eq!(bits(tie), 0x3c00);
        assert_eq!(bits(tie.next_up()), 0x3c01);
        assert_eq!(bits(-tie.next_up()), 0xbc01);
        assert_eq!(bits((1.0 + 3.0 * 2f64.powi(-11)).next_down()), 0x3c01);
        assert_eq!(bits(1e300), 0x7c00);
        assert_eq!(bits(-1e-300), 0x8000);
    }
}

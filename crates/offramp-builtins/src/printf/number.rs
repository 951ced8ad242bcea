//! The digits of numbers, as C's `printf` writes them in the "C" locale.

use super::spec::Spec;

const DEFAULT_PRECISION: usize = 6;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const FRACTION_HEX_DIGITS: usize = FRACTION_BITS as usize / 4;
const EXPONENT_BIAS: i64 = f64::MAX_EXP as i64 - 1;

/// A number in lower case, before padding.
pub(super) struct Number {
    /// The sign and base, which go before any padding zeros.
    pub(super) prefix: String,
    pub(super) digits: String,
    /// Whether the `0` flag applies.
    pub(super) takes_zeros: bool,
}

fn sign(spec: Spec, negative: bool) -> &'static str {
    match spec {
        _ if negative => "-",
        Spec { plus: true, .. } => "+",
        Spec { space: true, .. } => " ",
        _ => "",
    }
}

/// Formats an integer that was passed with `width` bits.
pub(super) fn integer(spec: Spec, bits: u64, width: u32) -> Number {
    let unused = u64::BITS - spec.bits.map_or(width, |bits| bits.min(width));
    let (unsigned, signed) = (bits << unused >> unused, (bits << unused) as i64 >> unused);
    let (prefix, digits) = match spec.conversion {
        b'd' | b'i' => (sign(spec, signed < 0), signed.unsigned_abs().to_string()),
        b'o' => ("", format!("{unsigned:o}")),
        b'x' | b'X' if spec.alternate && unsigned != 0 => ("0x", format!("{unsigned:x}")),
        b'x' | b'X' => ("", format!("{unsigned:x}")),
        b'p' => ("0x", format!("{unsigned:x}")),
        _ => ("", unsigned.to_string()),
    };
    let least = spec.precision.unwrap_or(1);
    let mut digits = format!("{:0>least$}", digits.trim_start_matches('0'));
    if spec.conversion == b'o' && spec.alternate && !digits.starts_with('0') {
        digits.insert(0, '0');
    }
    Number { prefix: prefix.into(), digits, takes_zeros: spec.precision.is_none() }
}

pub(super) fn float(spec: Spec, value: f64) -> Number {
    // The sign of a NaN differs between devices and means nothing.
    let mut prefix = sign(spec, value.is_sign_negative() && !value.is_nan()).to_owned();
    let (size, precision) = (value.abs(), spec.precision.unwrap_or(DEFAULT_PRECISION));
    if !value.is_finite() {
        let digits = if value.is_nan() { "nan" } else { "inf" }.into();
        return Number { prefix, digits, takes_zeros: false };
    }
    let (mut digits, exponent) = match spec.conversion.to_ascii_lowercase() {
        b'f' => (format!("{size:.precision$}"), String::new()),
        b'e' => with_decimal_exponent(scientific(size, precision)),
        b'g' => general(size, precision.max(1), spec.alternate),
        _ => {
            prefix += "0x";
            hexadecimal(size, spec.precision)
        }
    };
    if spec.alternate && !digits.contains('.') {
        digits.push('.');
    }
    Number { prefix, digits: digits + &exponent, takes_zeros: true }
}

/// The digits of `size` with one before the point, and its power of ten.
fn scientific(size: f64, precision: usize) -> (String, i64) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, ""));
    (digits.into(), exponent.parse().unwrap_or(0))
}

fn with_decimal_exponent((digits, exponent): (String, i64)) -> (String, String) {
    (digits, format!("e{exponent:+03}"))
}

fn general(size: f64, significant: usize, keep_zeros: bool) -> (String, String) {
    let (digits, exponent) = scientific(size, significant - 1);
    let (digits, exponent) = if (-4..significant as i64).contains(&exponent) {
        let places = (significant as i64 - 1 - exponent) as usize;
        (format!("{size:.places$}"), String::new())
    } else {
        with_decimal_exponent((digits, exponent))
    };
    (if keep_zeros { digits } else { without_trailing_zeros(&digits).into() }, exponent)
}

fn without_trailing_zeros(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}

fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    let biased = (size.to_bits() >> FRACTION_BITS) as i64;
    let exponent = if size == 0.0 { 0 } else { biased.max(1) - EXPONENT_BIAS };
    let leading = u64::from(biased != 0) << FRACTION_BITS;
    let mantissa = size.to_bits() & ((1 << FRACTION_BITS) - 1) | leading;
    // A mantissa fits a double, so scaling it is exact and leaves only the rounding.
    let kept = precision.unwrap_or(usize::MAX).min(FRACTION_HEX_DIGITS);
    let dropped = 16f64.powi((FRACTION_HEX_DIGITS - kept) as i32);
    let rounded = (mantissa as f64 / dropped).round_ties_even() as u64;
    let mut digits = format!("{rounded:0width$x}", width = kept + 1);
    if kept > 0 {
        digits.insert(1, '.');
    }
    let digits = match precision {
        Some(precision) => digits + &"0".repeat(precision - kept),
        None => without_trailing_zeros(&digits).into(),
    };
    (digits, format!("p{exponent:+}"))
}

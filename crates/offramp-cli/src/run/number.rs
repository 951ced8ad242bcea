//! Numbers of OpenCL C's types, as text and as bytes.

use anyhow::{Context as _, Result, bail, ensure};
use half::f16;
use offramp_compiler::clc::types::{Encoding, Scalar, Type};

const ENCODINGS: [(Encoding, &str, &str); 3] = [
    (Encoding::Signed, "i", "int"),
    (Encoding::Unsigned, "u", "uint"),
    (Encoding::Float, "f", "float"),
];

/// The type that OpenCL C, Rust or NumPy calls `word`: `float`, `f32` or `float32`.
pub(super) fn named(word: &str) -> Option<Scalar> {
    let word = word.trim().to_lowercase();
    let sized = |(encoding, rust, numpy): (Encoding, &str, &str)| {
        let bits = word.strip_prefix(numpy).or(word.strip_prefix(rust))?.parse::<u8>().ok()?;
        let scalar = Scalar { encoding, size: bits / 8 };
        (bits % 8 == 0 && scalar.name().is_some()).then_some(scalar)
    };
    ENCODINGS.into_iter().find_map(sized).or_else(|| match Type::built_in(&word)? {
        Type::Scalar(scalar) => Some(scalar),
        _ => None,
    })
}

/// What NumPy calls it.
pub(super) fn numpy_name(scalar: Scalar) -> String {
    let stem = ENCODINGS.iter().find(|row| row.0 == scalar.encoding).map_or("", |row| row.2);
    format!("{stem}{}", u32::from(scalar.size) * 8)
}

/// The bytes of the number that `text` spells, which must be one that the type can hold.
pub(super) fn parse(scalar: Scalar, text: &str) -> Result<Vec<u8>> {
    let (text, name) = (text.trim().to_lowercase(), scalar.name().unwrap_or("number"));
    if scalar.encoding == Encoding::Float {
        // C's suffix, which `inf` does not have.
        let bare = text.strip_suffix('f').filter(|bare| !bare.ends_with("in")).unwrap_or(&text);
        let value: f64 = bare.parse().ok().with_context(|| format!("`{text}` is not a number"))?;
        let (bytes, is_finite) = match scalar.size {
            2 => (f16::from_f64(value).to_ne_bytes().to_vec(), f16::from_f64(value).is_finite()),
            4 => {
                bare.parse().map(|value: f32| (value.to_ne_bytes().to_vec(), value.is_finite()))?
            }
            _ => (value.to_ne_bytes().to_vec(), value.is_finite()),
        };
        let is_meant = text.contains("inf") || text.contains("nan");
        ensure!(is_finite || is_meant, "{text} is too large for a {name}");
        return Ok(bytes);
    }
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let Ok(value) = parsed else { bail!("`{text}` is not a whole number") };
    ensure!(scalar.name().is_some(), "OpenCL C has no integer of {} bytes", scalar.size);
    let count = 1i128 << (8 * scalar.size);
    let least = if scalar.encoding == Encoding::Signed { -count / 2 } else { 0 };
    let most = least + count - 1;
    ensure!((least..=most).contains(&value), "{text} is outside {name}'s range, {least} to {most}");
    Ok(value.to_le_bytes()[..scalar.size.into()].to_vec())
}

/// The number in `bytes`, which has the type's size.
pub(super) fn format(scalar: Scalar, bytes: &[u8]) -> String {
    let mut wide = [0; size_of::<u64>()];
    wide[..bytes.len()].copy_from_slice(bytes);
    let (bits, spare) = (u64::from_le_bytes(wide), 64 - 8 * u32::from(scalar.size));
    match (scalar.encoding, scalar.size) {
        (Encoding::Unsigned, _) => bits.to_string(),
        (Encoding::Signed, _) => ((bits << spare).cast_signed() >> spare).to_string(),
        (Encoding::Float, 2) => format!("{:?}", f16::from_bits(bits as u16)),
        (Encoding::Float, 4) => format!("{:?}", f32::from_bits(bits as u32)),
        (Encoding::Float, _) => format!("{:?}", f64::from_bits(bits)),
    }
}

#[cfg(test)]
mod tests {
    use super::{format, named, parse};

    fn round_trip(ty: &str, text: &str) -> String {
        let scalar = named(ty).unwrap();
        parse(scalar, text).map_or_else(|error| error.to_string(), |bytes| format(scalar, &bytes))
    }

    #[test]
    fn each_type_holds_its_own_range() {
        assert_eq!(round_trip("char", "-128"), "-128");
        assert_eq!(round_trip("int8", "128"), "128 is outside char's range, -128 to 127");
        assert_eq!(round_trip("U64", "0xFFFFFFFFFFFFFFFF"), u64::MAX.to_string());
        assert!(round_trip("uint", "-1").contains("outside"));
        assert!(round_trip("int", "1.5").contains("not a whole number"));
        assert_eq!(round_trip("float32", " 0.1F"), "0.1");
        assert_eq!(round_trip("half", "-inf"), "-inf");
        assert_eq!(round_trip("f16", "70000"), "70000 is too large for a half");
        assert_eq!([named("float4"), named("f8"), named("i12")], [None; 3]);
    }
}

//! Writing the text of one call.

use offramp_ir::Type;

use super::number::{self, Number};
use super::spec::{Spec, pieces};
use super::{Item, Kind};

/// Appends `format` with its conversions replaced by `args`.
pub(super) fn write(out: &mut Vec<u8>, format: &[u8], args: &[Item<'_>]) {
    let mut args = args.iter();
    for (written, spec) in pieces(format) {
        match spec.and_then(|spec| Some((spec, args.next()?))) {
            Some((spec, arg)) if arg.kind == kind_for(spec) => write_item(out, spec, arg),
            _ => out.extend(written),
        }
    }
}

fn kind_for(spec: Spec) -> Kind {
    match spec.conversion.to_ascii_lowercase() {
        b's' => Kind::Text,
        b'f' | b'e' | b'g' | b'a' => Kind::Float,
        _ => Kind::Integer,
    }
}

fn write_item(out: &mut Vec<u8>, spec: Spec, item: &Item<'_>) {
    if item.kind == Kind::Text {
        let length = item.data.len().min(spec.precision.unwrap_or(usize::MAX));
        return pad(out, spec, &item.data[..length]);
    }
    let width = 8 * item.lane_bytes as u32;
    for (index, lane) in item.data.chunks_exact(item.lane_bytes).enumerate() {
        if index > 0 {
            out.push(b',');
        }
        let bits = lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match item.kind {
            Kind::Float => write_number(out, spec, number::float(spec, float_value(bits, width))),
            _ if spec.conversion == b'c' => pad(out, spec, &[bits as u8]),
            _ => write_number(out, spec, number::integer(spec, bits, width)),
        }
    }
}

fn float_value(bits: u64, width: u32) -> f64 {
    let ty = [Type::F16, Type::F32].into_iter().find(|ty| ty.bits() == width);
    ty.unwrap_or(Type::F64).float_from_bits(bits)
}

fn write_number(out: &mut Vec<u8>, spec: Spec, number: Number) {
    let Number { prefix, digits, takes_zeros } = number;
    let fills = spec.zeros && takes_zeros && !spec.left;
    let width = if fills { spec.width.saturating_sub(prefix.len()) } else { 0 };
    let mut text = format!("{prefix}{digits:0>width$}");
    if spec.conversion.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    pad(out, spec, text.as_bytes());
}

/// Appends `text`, with spaces up to the field's width.
fn pad(out: &mut Vec<u8>, spec: Spec, text: &[u8]) {
    let spaces = std::iter::repeat_n(b' ', spec.width.saturating_sub(text.len()));
    if spec.left {
        out.extend(text.iter().copied().chain(spaces));
    } else {
        out.extend(spaces.chain(text.iter().copied()));
    }
}

//! Moving lanes about: vector loads and stores, half storage, shuffles and selection.

use offramp_ir::{BinaryOp, Builder, Conversion, ExtOp, IntCmp, Rounding, Target, Type, Value};

use crate::convert::convert;
use crate::emit::Emit;

/// The rounding modes in SPIR-V's numbering.
const ROUNDING_MODES: [Rounding; 4] =
    [Rounding::NearestEven, Rounding::Zero, Rounding::Up, Rounding::Down];

/// A shuffle by an unknown mask takes about one select for each pair of a source lane and a result
/// lane. Past this many it goes through memory.
const MAX_SHUFFLE_SELECTS: u64 = 64;

/// Expands `op`, if it is one of this module's.
pub(crate) fn expand(
    b: &mut Builder<'_>,
    target: &Target,
    op: ExtOp,
    ty: Type,
    args: &[Value],
) -> Option<Value> {
    let aligned = matches!(op, ExtOp::VloadaHalfn | ExtOp::VstoreaHalfn | ExtOp::VstoreaHalfnR);
    Some(match (op, args) {
        (ExtOp::Vloadn, &[index, base, ..]) => load(b, ty, index, base, aligned),
        (ExtOp::VloadHalf | ExtOp::VloadHalfn | ExtOp::VloadaHalfn, &[index, base, ..]) => {
            let halves = load(b, Type::F16.with_lanes(ty.lanes), index, base, aligned);
            b.resize_float(halves, ty)
        }
        (ExtOp::Vstoren, &[data, index, base]) => store(b, data, index, base, aligned),
        (ExtOp::VstoreHalf | ExtOp::VstoreHalfn | ExtOp::VstoreaHalfn, &[data, index, base]) => {
            let halves = b.resize_float(data, Type::F16);
            store(b, halves, index, base, aligned)
        }
        (
            ExtOp::VstoreHalfR | ExtOp::VstoreHalfnR | ExtOp::VstoreaHalfnR,
            &[data, index, base, mode],
        ) => {
            let rounding = *ROUNDING_MODES.get(b.func.as_const(mode)? as usize)?;
            let how = Conversion { from_signed: true, to_signed: true, saturate: false, rounding };
            let halves = convert(b, target, data, Type::F16.with_lanes(b.ty(data).lanes), how);
            store(b, halves, index, base, aligned)
        }
        (ExtOp::Prefetch, _) => b.undef(Type::I32),
        (ExtOp::Shuffle, &[x, mask]) => shuffle(b, &[x], mask),
        (ExtOp::Shuffle2, &[x, y, mask]) => shuffle(b, &[x, y], mask),
        (ExtOp::Select, &[if_clear, if_set, condition]) => {
            let test = if b.ty(condition).is_vector() { IntCmp::Slt } else { IntCmp::Ne };
            let is_set = b.icmp_imm(test, condition, 0);
            b.select(is_set, if_set, if_clear)
        }
        (ExtOp::Bitselect, &[if_clear, if_set, mask]) => {
            let [if_clear, if_set, mask] = [if_clear, if_set, mask].map(|x| b.bits_of(x));
            let differing = b.binary(BinaryOp::Xor, if_clear, if_set);
            let flips = b.binary(BinaryOp::And, differing, mask);
            let bits = b.binary(BinaryOp::Xor, if_clear, flips);
            b.reinterpret(bits, ty)
        }
        _ => return None,
    })
}

/// The address and alignment of vector number `index`. The aligned forms pad three lanes to four.
fn locate(b: &mut Builder<'_>, ty: Type, index: Value, base: Value, aligned: bool) -> (Value, u32) {
    let (stride, align) = if aligned {
        (ty.padded_bytes(), ty.padded_bytes())
    } else {
        (ty.bytes(), ty.lane_bytes())
    };
    (b.ptr_index(base, index, stride.into()), align)
}

fn load(b: &mut Builder<'_>, ty: Type, index: Value, base: Value, aligned: bool) -> Value {
    let (address, align) = locate(b, ty, index, base, aligned);
    b.load(ty, address, align)
}

fn store(b: &mut Builder<'_>, data: Value, index: Value, base: Value, aligned: bool) -> Value {
    let (address, align) = locate(b, b.ty(data), index, base, aligned);
    b.store(address, data, align)
}

/// Picks lanes from one or two vectors by the low bits of each lane of `mask`.
fn shuffle(b: &mut Builder<'_>, sources: &[Value], mask: Value) -> Value {
    let (first, last) = (sources[0], sources[sources.len() - 1]);
    let choices = u64::from(b.ty(first).lanes) * sources.len() as u64;
    let lanes = b.ty(mask).lanes;
    let known: Option<Vec<u16>> = (0..lanes.into())
        .map(|lane| Some((b.func.const_lane(mask, lane)? % choices) as u16))
        .collect();
    if let Some(known) = known.filter(|_| lanes > 1 && b.ty(first).is_vector()) {
        return b.shuffle(first, last, &known);
    }
    if choices * u64::from(lanes) > MAX_SHUFFLE_SELECTS {
        return shuffle_in_memory(b, sources, mask, choices);
    }
    // Each bit of the mask halves the candidates.
    let scalars: Vec<_> = sources.iter().flat_map(|&source| b.lanes_of(source)).collect();
    let mut candidates: Vec<_> = scalars.into_iter().map(|x| b.splat(x, lanes)).collect();
    for bit in 0..choices.next_power_of_two().ilog2() {
        let masked = b.binary_imm(BinaryOp::And, mask, 1 << bit);
        let is_set = b.icmp_imm(IntCmp::Ne, masked, 0);
        let pairs = candidates.chunks(2);
        candidates = pairs.map(|pair| b.select(is_set, pair[pair.len() - 1], pair[0])).collect();
    }
    candidates[0]
}

fn shuffle_in_memory(b: &mut Builder<'_>, sources: &[Value], mask: Value, choices: u64) -> Value {
    let ty = b.ty(sources[0]);
    let lane_bytes = ty.lane_bytes();
    let table = b.slot(choices * u64::from(lane_bytes), lane_bytes);
    for (position, &source) in (0..).zip(sources) {
        let address = b.ptr_offset(table, position * i64::from(ty.bytes()));
        b.store(address, source, lane_bytes);
    }
    let indices = b.binary_imm(BinaryOp::And, mask, choices - 1);
    b.map_lanes(indices, |b, index| {
        let index = b.resize(index, Type::I32, false);
        let address = b.ptr_index(table, index, lane_bytes.into());
        b.load(ty.element(), address, lane_bytes)
    })
}

//! Copies, fills, and lanes chosen at run time.

use crate::types::align_at;
use crate::{BinaryOp, Builder, Flags, IntCmp, Op, Scalar, Type, Value};

/// A longer copy becomes a loop.
const MAX_UNROLLED_PIECES: u64 = 16;
const WIDEST_PIECE: Type = Type::new(Scalar::I32, 4);

pub(super) fn expand_copy(b: &mut Builder<'_>, value: Value) -> Value {
    let inst = b.func[value].clone();
    let (Op::MemCopy { align } | Op::MemSet { align }) = inst.op else { return value };
    let (to, from, bytes) = (inst.args[0], inst.args[1], inst.args[2]);
    let known = b.func.as_const(bytes);
    let unit = align_at(align.min(WIDEST_PIECE.bytes()), known.unwrap_or(1));
    let ty = Type::int(unit * 8).unwrap_or(WIDEST_PIECE);
    let fill = (!b.ty(from).is_ptr()).then(|| {
        let byte = b.resize(from, ty.element(), false);
        let lane = b.binary_imm(BinaryOp::Mul, byte, u64::MAX / 0xff);
        b.splat(lane, ty.lanes)
    });
    let flags = inst.flags & Flags::VOLATILE;
    let piece = |b: &mut Builder<'_>, offset: Value| {
        let data = fill.unwrap_or_else(|| {
            let source = b.ptr_add(from, offset);
            b.push_with(Op::Load { align: unit }, ty, &[source], flags)
        });
        let destination = b.ptr_add(to, offset);
        b.push_with(Op::Store { align: unit }, Type::VOID, &[destination, data], flags);
    };
    match known.filter(|&bytes| bytes / u64::from(unit) <= MAX_UNROLLED_PIECES) {
        Some(bytes) => {
            for offset in (0..bytes).step_by(unit as usize) {
                let offset = b.constant(Type::I64, offset);
                piece(b, offset);
            }
        }
        None => {
            let [start, step] = [0, unit].map(|bits| b.constant(Type::I64, bits.into()));
            b.counted_loop(start, bytes, step, piece);
        }
    }
    to
}

/// Compares the index with each lane's number.
pub(super) fn expand_dynamic_lane(b: &mut Builder<'_>, value: Value) -> Value {
    let args = b.func[value].args.clone();
    let (vector, index) = (args[0], args[args.len() - 1]);
    let count = b.ty(vector).lanes;
    let lane = |lane: u16| (b.icmp_imm(IntCmp::Eq, index, lane.into()), b.extract(vector, lane));
    let lanes: Vec<_> = (0..count).map(lane).collect();
    if let [_, inserted, _] = args[..] {
        let lanes: Vec<_> =
            lanes.iter().map(|&(chosen, old)| b.select(chosen, inserted, old)).collect();
        return b.build(&lanes);
    }
    lanes[1..].iter().fold(lanes[0].1, |other, &(chosen, lane)| b.select(chosen, lane, other))
}

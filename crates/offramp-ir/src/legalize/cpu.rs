//! The host's operations on lanes, for generators that lack them.

use crate::vectorize::concatenate;
use crate::{BinaryOp, Builder, CpuOp, IntCmp, Op, Target, Type, Value};

/// The most registers that a permutation is pieced together from.
const MAX_PERMUTED_REGISTERS: u16 = 4;

/// Rewrites `value`, which is an `op`, unless the target takes it.
pub(super) fn expand(
    b: &mut Builder<'_>,
    op: CpuOp,
    value: Value,
    target: &Target,
) -> Option<Value> {
    let args = b.func[value].args.clone();
    let (is_native, natural) = (target.cpu_ops.contains(&op), (target.vector_bits / 32) as u16);
    let lanes = b.ty(args[0]).lanes;
    match op {
        CpuOp::Permute if is_native && lanes == natural => None,
        CpuOp::Permute
            if is_native && (natural..=MAX_PERMUTED_REGISTERS * natural).contains(&lanes) =>
        {
            Some(permute_registers(b, args[0], args[1], natural))
        }
        CpuOp::Permute => Some(permute_in_memory(b, args[0], args[1])),
        _ if is_native => None,
        CpuOp::MaskBits => Some(mask_bits(b, args[0])),
        CpuOp::Prefetch => Some(value),
        CpuOp::StreamStore => Some(b.store(args[0], args[1], 1)),
    }
}

/// `vector` in pieces of `lanes` lanes.
pub(super) fn pieces(b: &mut Builder<'_>, vector: Value, lanes: u16) -> Vec<Value> {
    let starts = (0..b.ty(vector).lanes).step_by(lanes.into());
    starts.map(|start| b.shuffle(vector, vector, &Vec::from_iter(start..start + lanes))).collect()
}

/// Permutes each register of `vector` by each of `indices`, and picks among the results.
fn permute_registers(b: &mut Builder<'_>, vector: Value, indices: Value, lanes: u16) -> Value {
    let (sources, wanted) = (pieces(b, vector, lanes), pieces(b, indices, lanes));
    let piece = |indices: Value| {
        let permute =
            |&source: &Value| b.push(Op::Cpu(CpuOp::Permute), b.ty(source), &[source, indices]);
        let mut options: Vec<_> = sources.iter().map(permute).collect();
        let mut bit = u64::from(lanes);
        while options.len() > 1 {
            let tested = b.binary_imm(BinaryOp::And, indices, bit);
            let is_upper = b.icmp_imm(IntCmp::Ne, tested, 0);
            options = options.chunks(2).map(|pair| b.select(is_upper, pair[1], pair[0])).collect();
            bit *= 2;
        }
        options[0]
    };
    let results = wanted.into_iter().map(piece).collect();
    concatenate(b, results)
}

fn permute_in_memory(b: &mut Builder<'_>, vector: Value, indices: Value) -> Value {
    let (ty, bytes) = (b.ty(vector), Type::I32.bytes());
    let slot = b.slot(ty.bytes().into(), bytes);
    b.store(slot, vector, bytes);
    let indices = b.binary_imm(BinaryOp::And, indices, u64::from(ty.lanes) - 1);
    let lane = |lane: u16| {
        let index = b.extract(indices, lane);
        let address = b.ptr_index(slot, index, bytes.into());
        b.load(Type::I32, address, bytes)
    };
    let lanes: Vec<_> = (0..ty.lanes).map(lane).collect();
    b.build(&lanes)
}

/// Gives each lane its bit, and merges halves until one lane is left.
fn mask_bits(b: &mut Builder<'_>, mask: Value) -> Value {
    let lanes = b.ty(mask).lanes;
    let ty = if u32::from(lanes) <= u32::BITS { Type::I32 } else { Type::I64 }.with_lanes(lanes);
    let own: Vec<u64> = (0..lanes).map(|lane| 1 << lane).collect();
    let (own, none) = (b.func.constant_lanes(ty, &own), b.constant(ty, 0));
    let mut bits = b.select(mask, own, none);
    while b.ty(bits).lanes > 2 {
        let halves = pieces(b, bits, b.ty(bits).lanes / 2);
        bits = b.binary(BinaryOp::Or, halves[0], halves[1]);
    }
    let [low, high] = [0, 1].map(|lane| b.extract(bits, lane));
    let all = b.binary(BinaryOp::Or, low, high);
    b.resize(all, Type::I64, false)
}

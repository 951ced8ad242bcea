//! The integer functions, against exact arithmetic.

use offramp_ir::{ExtOp, Op, Type};

use crate::{INTEGERS, applying, evaluate, expanded, host, integer, saturated};

/// The limits of both signednesses, their neighbours, and numbers whose products are near them.
fn edges(ty: Type) -> Vec<u64> {
    let (top, root) = (1 << (ty.bits() - 1), 1 << (ty.bits() / 2));
    let sizes = [0, 1, 2, root - 1, root, top / 3, top - 1, top];
    sizes.into_iter().flat_map(|n: u64| [n, n.wrapping_neg() & ty.mask()]).collect()
}

/// The exact result, before it is fitted to the type.
type Exact = fn(bits: u32, x: i128, y: i128, z: i128) -> i128;

fn high_product(bits: u32, x: i128, y: i128) -> i128 {
    x.wrapping_mul(y) >> bits
}

const FUNCTIONS: [(&str, usize, Exact); 12] = [
    ("abs", 1, |_, x, _, _| x.abs()),
    ("abs_diff", 2, |_, x, y, _| (x - y).abs()),
    ("add_sat", 2, |_, x, y, _| x + y),
    ("sub_sat", 2, |_, x, y, _| x - y),
    ("hadd", 2, |_, x, y, _| (x + y) >> 1),
    ("rhadd", 2, |_, x, y, _| (x + y + 1) >> 1),
    ("min", 2, |_, x, y, _| x.min(y)),
    ("max", 2, |_, x, y, _| x.max(y)),
    ("mul_hi", 2, |bits, x, y, _| high_product(bits, x, y)),
    ("clamp", 3, |_, x, y, z| x.max(y).min(z)),
    ("mad_hi", 3, |bits, x, y, z| high_product(bits, x, y) + z),
    ("mad_sat", 3, |_, x, y, z| x.saturating_mul(y).saturating_add(z)),
];

#[test]
fn results_are_exact_at_the_limits() {
    for (name, arity, exact) in FUNCTIONS {
        for (ty, signed) in INTEGERS.into_iter().flat_map(|ty| [(ty, false), (ty, true)]) {
            let op =
                ExtOp::from_name(&format!("{}_{name}", if signed { 's' } else { 'u' })).unwrap();
            let module = expanded(applying(Op::Ext(op), ty, &vec![ty; arity]), &host());
            let edges = edges(ty);
            for case in 0..edges.len().pow(arity as u32) {
                let args = [0, 1, 2].map(|k| edges[case / edges.len().pow(k) % edges.len()]);
                let [x, y, z] = args.map(|bits| integer(ty, signed, bits));
                let exact = exact(ty.bits(), x, y, z);
                let saturates = name.ends_with("_sat");
                let right = if saturates { saturated(ty, signed, exact) } else { exact as u64 };
                assert_eq!(evaluate(&module, &args), right & ty.mask(), "{op} {ty} {x} {y} {z}");
            }
        }
    }
}

#[test]
fn upsample_does_not_extend_the_low_half() {
    let module = expanded(applying(Op::Ext(ExtOp::SUpsample), Type::I16, &[Type::I8; 2]), &host());
    assert_eq!(evaluate(&module, &[0x81, 0xf0]), 0x81f0);
    assert_eq!(evaluate(&module, &[0x01, 0xf0]), 0x01f0);
}

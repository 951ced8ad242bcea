//! Functions built on a GPU's estimates. The interpreter's estimates are correctly rounded, so
//! this measures what the code around them adds.

use offramp_ir::{ExtOp, Op, Target, Type};

use crate::{applying, evaluate, expanded, host};

#[test]
fn exponentials_add_at_most_one_ulp_over_their_whole_range() {
    let target = Target { estimates: true, ..host() };
    let edges = [f32::MAX, f32::MIN, f32::INFINITY, f32::NEG_INFINITY, 88.72283, 88.72284];
    for (op, base) in [(ExtOp::Exp, std::f64::consts::E), (ExtOp::Exp10, 10.0)] {
        let module = expanded(applying(Op::Ext(op), Type::F32, &[Type::F32]), &target);
        let apply = |x: f32| f32::from_bits(evaluate(&module, &[x.to_bits().into()]) as u32);
        for x in (-3000..3000).map(|step| step as f32 * 0.037).chain(edges) {
            let (found, right) = (apply(x), base.powf(x.into()) as f32);
            assert!(found.to_bits().abs_diff(right.to_bits()) <= 1, "{op}({x}) gave {found}");
        }
        assert!(apply(f32::NAN).is_nan());
    }
}

//! The compiled library: that it is current, and that it has the shape that vectorising needs.

use offramp_ir::{Error, ExtOp, Op, Space, Type};

use crate::{applying, compile, expanded, host};

/// The functions that branch: to reduce a huge angle, or to divide at length.
const BRANCHING: [&str; 7] = ["cos", "fmod", "remainder", "remquo", "sin", "sincos", "tan"];

#[test]
fn the_compiled_form_matches_the_source() {
    let checked_in = std::fs::read(compile::directory().join("compiled.bin")).unwrap();
    assert!(checked_in == compile::library().unwrap(), "run `cargo xtask builtins`");
}

/// A valid signature for `op` on `real`.
fn signature(op: ExtOp, real: Type) -> (Type, Vec<Type>) {
    let (ints, pointer) = (Type::I32.with_lanes(real.lanes), Type::ptr(Space::Private));
    let operands = [&[real][..], &[real; 2], &[real; 3], &[real, ints], &[ints]];
    let operands = operands.into_iter().map(<[Type]>::to_vec);
    let operands = operands.chain([vec![real, pointer], vec![real, real, pointer]]);
    operands
        .flat_map(|params| [real, ints, real.element()].map(|ty| (ty, params.clone())))
        .find(|(ty, params)| offramp_ir::verify(&applying(Op::Ext(op), *ty, params)).is_ok())
        .unwrap_or_else(|| panic!("no signature fits {op}"))
}

#[test]
fn every_function_expands_to_straight_vector_code() {
    for &op in ExtOp::ALL.iter().filter(|&&op| op <= ExtOp::FastNormalize) {
        for real in crate::FLOATS.map(|ty| ty.with_lanes(4)) {
            let (ty, params) = signature(op, real);
            let module = expanded(applying(Op::Ext(op), ty, &params), &host());
            let func = &module.functions[0];
            let is_straight = func.placed().all(|value| func[value].op.is_core());
            assert_eq!(
                is_straight,
                !BRANCHING.contains(&op.name().trim_start_matches("half_")),
                "{op} of {real}"
            );
            assert!(!is_straight || (func.block_count() == 1 && module.globals.is_empty()));
        }
    }
}

#[test]
fn a_form_that_opencl_lacks_is_named() {
    let mut module = applying(Op::Ext(ExtOp::Length), Type::F32, &[Type::F32.with_lanes(8)]);
    let error = offramp_builtins::expand(&mut module, &host()).unwrap_err();
    assert_eq!(error, Error::Unsupported("the built-in function `length` of (f32x8)".into()));
}

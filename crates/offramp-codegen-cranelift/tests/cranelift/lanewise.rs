//! Every lane-wise operation on every type, against the IR's constant folder.

use offramp_ir::{BinaryOp, CastOp, FloatCmp, IntCmp, Op, Type, UnaryOp, fold_lane};

use crate::support::{Case, FLOATS, INTEGERS, NATIVE, OLDEST, Operands, check};

/// A scalar, and vectors that end in a partial part for every lane type.
const SHAPES: [u16; 3] = [1, 3, 19];

fn case(op: Op, operands: &[Type], result: Type) -> Case {
    let (from, built) = (operands[0], op.clone());
    let is_division = matches!(op, Op::Binary(op) if op.is_division());
    let is_choice = matches!(op, Op::Binary(BinaryOp::FMin | BinaryOp::FMax));
    let name = format!("{op:?} {operands:?} -> {result}");
    let expect = move |operands: &mut Operands| {
        if is_division {
            // Lowering keeps the divisors that trap away from a generator.
            let traps = |divisor: &&mut u64| **divisor == 0 || **divisor == from.mask();
            operands[1].iter_mut().filter(traps).for_each(|divisor| *divisor = 3);
        }
        let lane = |index: usize| {
            let args: Vec<_> = operands.iter().map(|lanes| lanes[index % lanes.len()]).collect();
            let either_zero = is_choice && args.iter().all(|&x| from.float_from_bits(x) == 0.0);
            fold_lane(&op, from.element(), result.element(), &args).filter(|_| !either_zero)
        };
        (0..result.lanes.into()).map(lane).collect()
    };
    Case {
        name,
        operands: operands.to_vec(),
        build: Box::new(move |builder, args| builder.push(built.clone(), result, args)),
        expect: Box::new(expect),
    }
}

fn shaped(types: &[Type], shapes: &[u16]) -> Vec<Type> {
    types.iter().flat_map(|ty| shapes.iter().map(|&lanes| ty.with_lanes(lanes))).collect()
}

fn arithmetic(shapes: &[u16]) -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in shaped(&[INTEGERS.as_slice(), &FLOATS].concat(), shapes) {
        let unary = UnaryOp::ALL.iter().filter(|&&op| op < UnaryOp::RsqrtEstimate);
        for &op in unary.filter(|op| op.is_float() == ty.is_float()) {
            cases.push(case(Op::Unary(op), &[ty], ty));
        }
        for &op in BinaryOp::ALL.iter().filter(|op| op.is_float() == ty.is_float()) {
            cases.push(case(Op::Binary(op), &[ty; 2], ty));
        }
        if ty.is_float() {
            cases.push(case(Op::Fma, &[ty; 3], ty));
        }
    }
    cases
}

fn comparisons(shapes: &[u16]) -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in shaped(&[INTEGERS.as_slice(), &FLOATS, &[Type::I1]].concat(), shapes) {
        let ops: Vec<_> = match ty {
            _ if ty.is_float() => FloatCmp::ALL.iter().copied().map(Op::FCmp).collect(),
            _ if ty.is_bool() => {
                [BinaryOp::And, BinaryOp::Or, BinaryOp::Xor].map(Op::Binary).into()
            }
            _ => IntCmp::ALL.iter().copied().map(Op::ICmp).collect(),
        };
        cases.extend(ops.into_iter().map(|op| case(op, &[ty; 2], ty.as_bool())));
        cases.push(case(Op::Select, &[ty.as_bool(), ty, ty], ty));
        cases.push(case(Op::Select, &[Type::I1, ty, ty], ty));
    }
    cases
}

fn casts(shapes: &[u16]) -> Vec<Case> {
    let types = [INTEGERS.as_slice(), &FLOATS, &[Type::I1]].concat();
    let mut cases = Vec::new();
    for from in shaped(&types, shapes) {
        for to in types.iter().map(|to| to.with_lanes(from.lanes)).filter(|&to| to != from) {
            let ops: &[CastOp] = match (from.is_float(), to.is_float(), from.bits() < to.bits()) {
                (false, false, true) => &[CastOp::ZExt, CastOp::SExt],
                (false, false, false) => &[CastOp::Trunc],
                (true, true, true) => &[CastOp::FpExt],
                (true, true, false) => &[CastOp::FpTrunc],
                _ if from.is_bool() || to.is_bool() => &[],
                (true, false, _) => &[CastOp::FpToSi, CastOp::FpToUi],
                (false, true, _) => &[CastOp::SiToFp, CastOp::UiToFp],
            };
            cases.extend(ops.iter().map(|&op| case(Op::Cast(op), &[from], to)));
        }
    }
    cases
}

#[test]
fn arithmetic_matches_the_folder() {
    check(NATIVE, &arithmetic(&SHAPES));
}

#[test]
fn comparisons_and_selects_match_the_folder() {
    check(NATIVE, &comparisons(&SHAPES));
}

#[test]
fn casts_match_the_folder() {
    check(NATIVE, &casts(&SHAPES));
}

#[test]
fn the_oldest_processor_gives_the_same_results() {
    for cases in [arithmetic, comparisons, casts] {
        check(OLDEST, &cases(&[1, 3]));
    }
}

/// A constant or repeated second operand takes other paths, here and in Cranelift.
#[test]
fn a_uniform_operand_gives_the_same_results() {
    let mut cases = Vec::new();
    for ty in shaped(&INTEGERS, &[1, 5]) {
        let shifts = [BinaryOp::Shl, BinaryOp::LShr, BinaryOp::AShr, BinaryOp::RotL];
        for op in shifts {
            let mut case = case(Op::Binary(op), &[ty, ty.element()], ty);
            case.build = Box::new(move |builder, args| {
                let amount = builder.splat(args[1], ty.lanes);
                builder.binary(op, args[0], amount)
            });
            cases.push(case);
        }
        let others = [BinaryOp::Mul, BinaryOp::SDiv, BinaryOp::UDiv, BinaryOp::SRem];
        for (op, bits) in shifts.into_iter().chain(others).flat_map(|op| [(op, 8), (op, 67)]) {
            let mut case = case(Op::Binary(op), &[ty; 2], ty);
            case.build = Box::new(move |builder, args| builder.binary_imm(op, args[0], bits));
            case.expect = Box::new(move |operands| {
                operands[1].fill(bits);
                (case.expect)(operands)
            });
            cases.push(case);
        }
    }
    check(NATIVE, &cases);
}

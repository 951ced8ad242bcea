//! Operations that move data between lanes.

use offramp_ir::{CastOp, CpuOp, Op, Type};

use crate::support::{Case, FLOATS, INTEGERS, NATIVE, OLDEST, Random, check};

fn vectors() -> impl Iterator<Item = Type> {
    let lanes = INTEGERS.into_iter().chain(FLOATS).chain([Type::I1]);
    lanes.flat_map(|ty| [2, 7, 16, 19].map(|lanes| ty.with_lanes(lanes)))
}

/// A case whose result is the lanes `picks` of all its operands laid end to end.
fn picking(op: Op, operands: Vec<Type>, picks: Vec<usize>) -> Case {
    let result = operands[0].with_lanes(picks.len() as u16);
    Case {
        name: format!("{op:?} {operands:?}"),
        operands,
        build: Box::new(move |builder, args| builder.push(op.clone(), result, args)),
        expect: Box::new(move |operands| {
            let all = operands.concat();
            picks.iter().map(|&pick| Some(all[pick])).collect()
        }),
    }
}

#[test]
fn lanes_go_where_they_are_sent() {
    let mut random = Random(7);
    let mut cases = Vec::new();
    for ty in vectors() {
        let (lanes, element) = (usize::from(ty.lanes), ty.element());
        let lane = random.below(lanes);
        let inserted = (0..lanes).map(|at| if at == lane { lanes } else { at }).collect();
        cases.push(picking(Op::Insert(lane as u16), vec![ty, element], inserted));
        cases.push(picking(Op::Extract(lane as u16), vec![ty], vec![lane]));
        cases.push(picking(Op::Splat, vec![element], vec![0; lanes]));
        cases.push(picking(Op::Build, vec![element; lanes], (0..lanes).collect()));
        let scattered = (0..2 + random.below(20)).map(|_| random.below(2 * lanes)).collect();
        for picks in [scattered, Vec::from_iter(0..lanes + 1), Vec::from_iter(lanes..2 * lanes)] {
            let op = Op::Shuffle(picks.iter().map(|&pick| pick as u16).collect());
            cases.push(picking(op, vec![ty; 2], picks));
        }
    }
    check(NATIVE, &cases);
    check(OLDEST, &cases);
}

#[test]
fn constant_vectors_keep_their_lanes() {
    let mut random = Random(11);
    let case = |ty: Type| {
        let lanes = random.lanes(ty);
        let expected: Vec<_> = lanes.iter().copied().map(Some).collect();
        Case {
            name: format!("constant {ty}"),
            operands: Vec::new(),
            build: Box::new(move |builder, _| builder.func.constant_lanes(ty, &lanes)),
            expect: Box::new(move |_| expected.clone()),
        }
    };
    check(NATIVE, &vectors().map(case).collect::<Vec<_>>());
}

#[test]
fn any_and_all_see_every_lane_and_nothing_beyond() {
    let mut cases = Vec::new();
    for ty in vectors().filter(|ty| ty.is_bool()).flat_map(|ty| [ty; 4]) {
        for (op, usual) in [(Op::Any, 0), (Op::All, 1)] {
            let round = std::cell::Cell::new(0);
            cases.push(Case {
                name: format!("{op:?} {ty}"),
                operands: vec![ty],
                build: Box::new(move |builder, args| builder.push(op.clone(), Type::I1, args)),
                expect: Box::new(move |operands| {
                    operands[0].fill(usual);
                    let odd_one = operands[0].get_mut(round.replace(round.get() + 1));
                    let answer = odd_one.map_or(usual, |lane| {
                        *lane ^= 1;
                        *lane
                    });
                    vec![Some(answer)]
                }),
            });
        }
    }
    check(NATIVE, &cases);
}

#[test]
fn a_mask_becomes_one_bit_for_each_lane() {
    let case = |ty: Type| Case {
        name: format!("mask_bits {ty}"),
        operands: vec![ty],
        build: Box::new(|builder, args| builder.push(Op::Cpu(CpuOp::MaskBits), Type::I64, args)),
        expect: Box::new(|operands| {
            vec![Some(operands[0].iter().rev().fold(0, |bits, lane| bits << 1 | lane))]
        }),
    };
    let masks = [2, 4, 8, 16].into_iter().flat_map(|lanes| [Type::I1.with_lanes(lanes); 8]);
    check(NATIVE, &masks.map(case).collect::<Vec<_>>());
}

#[test]
fn indices_known_only_at_run_time_pick_lanes() {
    let cases = [2, 4, 8, 16, 32].map(|lanes| Type::I32.with_lanes(lanes)).map(|ty| Case {
        name: format!("permute {ty}"),
        operands: vec![ty; 2],
        build: Box::new(move |builder, args| builder.push(Op::Cpu(CpuOp::Permute), ty, args)),
        expect: Box::new(move |operands| {
            let pick = |&index: &u64| Some(operands[0][index as usize % usize::from(ty.lanes)]);
            operands[1].iter().map(pick).collect()
        }),
    });
    check(NATIVE, &cases);
    check(OLDEST, &cases);
}

#[test]
fn bitcasts_keep_the_bytes() {
    let mut cases = Vec::new();
    for bytes in [2, 4, 8, 24] {
        let fits = INTEGERS.into_iter().chain(FLOATS).filter(|ty| ty.bytes() <= bytes);
        let types: Vec<_> = fits.map(|ty| ty.with_lanes((bytes / ty.bytes()) as u16)).collect();
        for &from in &types {
            cases.extend(types.iter().filter(|&&to| to != from).map(|&to| Case {
                name: format!("bitcast {from} -> {to}"),
                operands: vec![from],
                build: Box::new(move |builder, args| builder.cast(CastOp::Bitcast, args[0], to)),
                expect: Box::new(move |operands| {
                    let bit = |at: u32| {
                        operands[0][(at / from.bits()) as usize] >> (at % from.bits()) & 1
                    };
                    let lane =
                        |lane| (0..to.bits()).map(|at| bit(lane * to.bits() + at) << at).sum();
                    (0..u32::from(to.lanes)).map(lane).map(Some).collect()
                }),
            }));
        }
    }
    check(NATIVE, &cases);
}

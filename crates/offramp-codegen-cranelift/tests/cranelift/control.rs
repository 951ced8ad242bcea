//! Loops, phis and switches, and what is refused.

use offramp_codegen_cranelift::Cranelift;
use offramp_ir::{Arch, BinaryOp, CodeGenerator, IntCmp, Op, Type};

use crate::support::{Case, INTEGERS, NATIVE, check, kernel};

/// A switch that gives the position of its selector among `values`, or their count.
fn switch(ty: Type, values: Vec<u64>) -> Case {
    let cases = values.clone();
    Case {
        name: format!("switch {ty} {values:x?}"),
        operands: vec![ty, Type::I8],
        build: Box::new(move |builder, args| {
            let arms: Vec<_> = (0..=cases.len()).map(|_| builder.add_block()).collect();
            let join = builder.add_block();
            let table: Vec<_> = cases.iter().copied().zip(arms.iter().copied()).collect();
            builder.switch(args[0], &table, arms[cases.len()]);
            let mut incoming = Vec::new();
            for (position, arm) in (0..).zip(arms) {
                builder.block = arm;
                incoming.push((arm, builder.constant(Type::I32, position)));
                builder.jump(join);
            }
            builder.block = join;
            builder.phi(Type::I32, &incoming)
        }),
        expect: Box::new(move |operands| {
            // Mostly a case itself or a near miss, also in the high half only.
            let choice = operands[1][0] as usize;
            if let Some(miss) = [0, 0, 1, 1 << 32].get(choice % 5) {
                operands[0][0] = values[choice % values.len()].wrapping_add(*miss) & ty.mask();
            }
            let position = values.iter().position(|&value| value == operands[0][0]);
            vec![Some(position.unwrap_or(values.len()) as u64)]
        }),
    }
}

#[test]
fn switches_find_their_case_however_the_values_are_spread() {
    let spreads = |ty: Type| {
        let top = ty.mask();
        [
            vec![5],
            vec![3, 1, 2, 7, 4, 9],
            vec![top, 0, 50, 100, 101, 102, 104, 105, top - 1, top / 2],
        ]
        .map(|values| switch(ty, values))
    };
    check(NATIVE, &INTEGERS.into_iter().flat_map(spreads).collect::<Vec<_>>());
}

/// A divergent loop as a vectoriser writes it: each lane counts up to its own limit.
fn divergent_loop(ty: Type) -> Case {
    Case {
        name: format!("loop {ty}"),
        operands: vec![ty],
        build: Box::new(move |builder, args| {
            let [header, latch, exit] = [(); 3].map(|()| builder.add_block());
            let (before, zero) = (builder.block, builder.constant(ty, 0));
            let all = builder.constant(ty.as_bool(), 1);
            builder.jump(header);
            builder.block = header;
            let count = builder.phi(ty, &[(before, zero)]);
            let active = builder.phi(ty.as_bool(), &[(before, all)]);
            let below = builder.icmp(IntCmp::Ult, count, args[0]);
            let still = builder.binary(BinaryOp::And, below, active);
            let any = builder.push(Op::Any, Type::I1, &[still]);
            builder.branch(any, latch, exit);
            builder.block = latch;
            let next = builder.binary_imm(BinaryOp::Add, count, 1);
            let next = builder.select(still, next, count);
            builder.func[count].add_incoming(latch, next);
            builder.func[active].add_incoming(latch, still);
            builder.jump(header);
            builder.block = exit;
            count
        }),
        expect: Box::new(|operands| {
            operands[0].iter_mut().for_each(|limit| *limit %= 50);
            operands[0].iter().copied().map(Some).collect()
        }),
    }
}

#[test]
fn vectors_and_masks_are_carried_round_loops() {
    let types = INTEGERS.into_iter().flat_map(|ty| [3, 16].map(|lanes| ty.with_lanes(lanes)));
    check(NATIVE, &types.map(divergent_loop).collect::<Vec<_>>());
}

#[test]
fn other_processors_and_operations_are_refused() {
    assert_eq!(Cranelift.target(Arch::Nvptx, "sm_90"), None);
    assert_eq!(Cranelift.target(Arch::Host, "sm_90"), None);
    let target = Cranelift.target(Arch::Host, NATIVE).unwrap();
    let kernel = kernel(|builder, _| _ = builder.push(Op::WaitEvents, Type::VOID, &[]));
    let error = Cranelift.generate(&kernel, &target).unwrap_err().to_string();
    assert!(error.contains("WaitEvents is not a core operation"), "{error}");
}

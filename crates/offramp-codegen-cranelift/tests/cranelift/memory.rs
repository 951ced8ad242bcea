//! Masked and indexed accesses, atomics, the stack and constants.

use offramp_codegen_cranelift::Cranelift;
use offramp_ir::{
    Arch, AtomicOp, BinaryOp, Builder, CastOp, CodeGenerator, Fences, Flags, GlobalId, Op, Order,
    Scope, Space, Type, Value, fold_lane,
};

use crate::support::{Case, FLOATS, INTEGERS, NATIVE, Operands, check, kernel, run};

/// A stack slot that holds `value`.
fn spill(builder: &mut Builder<'_>, value: Value) -> Value {
    let slot = builder.slot(builder.ty(value).bytes().into(), 8);
    builder.store(slot, value, 1);
    slot
}

fn vectors() -> impl Iterator<Item = Type> {
    INTEGERS.into_iter().chain(FLOATS).flat_map(|ty| [2, 9].map(|lanes| ty.with_lanes(lanes)))
}

/// Operands are `[memory, value, mask]`. Some rounds get a full mask, which has its own path.
fn masked(ty: Type, op: Op) -> Case {
    let is_load = matches!(op, Op::MaskedLoad { .. });
    Case {
        name: format!("{op:?} {ty}"),
        operands: vec![ty, ty, ty.as_bool()],
        build: Box::new(move |builder, args| {
            let slot = spill(builder, args[0]);
            if is_load {
                return builder.push(op.clone(), ty, &[slot, args[2]]);
            }
            builder.push(op.clone(), Type::VOID, &[slot, args[1], args[2]]);
            builder.load(ty, slot, 1)
        }),
        expect: Box::new(move |operands| {
            if operands[2][..2] == [1, 1] {
                operands[2].fill(1);
            }
            let lane = |at: usize| match (is_load, operands[2][at] == 1) {
                (true, false) => 0,
                (false, true) => operands[1][at],
                _ => operands[0][at],
            };
            (0..ty.lanes.into()).map(lane).map(Some).collect()
        }),
    }
}

/// Operands are `[memory, value, mask, indices]`. The base is the end of the memory, so indices
/// are negative, and those of lanes that are off are wild.
fn indexed(ty: Type, index: Type, is_load: bool) -> Case {
    let (align, scale, lanes) = (1, ty.lane_bytes(), usize::from(ty.lanes));
    let expect = move |operands: &mut Operands| {
        let mut result = if is_load { vec![0; lanes] } else { operands[0].clone() };
        for lane in 0..lanes {
            if operands[2][lane] == 1 {
                let at = operands[3][lane] as usize % lanes;
                operands[3][lane] = at.wrapping_sub(lanes) as u64 & index.mask();
                match is_load {
                    true => result[lane] = operands[0][at],
                    false => result[at] = operands[1][lane],
                }
            }
        }
        result.into_iter().map(Some).collect()
    };
    Case {
        name: format!("indexed {ty} by {index}, loading: {is_load}"),
        operands: vec![ty, ty, ty.as_bool(), index.with_lanes(ty.lanes)],
        build: Box::new(move |builder, args| {
            let slot = spill(builder, args[0]);
            let mut base = builder.ptr_offset(slot, ty.bytes().into());
            if index == Type::I64 {
                base = builder.splat(base, ty.lanes);
            }
            if is_load {
                return builder.push(Op::Gather { align, scale }, ty, &[base, args[3], args[2]]);
            }
            builder.push(
                Op::Scatter { align, scale },
                Type::VOID,
                &[base, args[3], args[1], args[2]],
            );
            builder.load(ty, slot, 1)
        }),
        expect: Box::new(expect),
    }
}

#[test]
fn only_the_lanes_that_are_on_touch_memory() {
    let mut cases = Vec::new();
    for ty in vectors() {
        cases.push(masked(ty, Op::MaskedLoad { align: 1 }));
        cases.push(masked(ty, Op::MaskedStore { align: 1 }));
        for index in [Type::I32, Type::I64] {
            cases.extend([true, false].map(|is_load| indexed(ty, index, is_load)));
        }
    }
    check(NATIVE, &cases);
}

/// Operands are `[memory, x, y]`, and the result is the old and the new value in memory.
fn atomic(ty: Type, op: AtomicOp) -> Case {
    let with = |op| Op::Atomic(op, Order::SeqCst, Scope::Device);
    Case {
        name: format!("atomic {op} {ty}"),
        operands: vec![ty; 3],
        build: Box::new(move |builder, args| {
            let slot = builder.slot(8, 8);
            builder.push(with(AtomicOp::Store), Type::VOID, &[slot, args[0]]);
            let count = if op == AtomicOp::CompareExchange { 3 } else { 2 };
            let old = builder.push(with(op), ty, &[slot, args[1], args[2]][..count]);
            builder.push(Op::Fence(Order::SeqCst, Scope::Device, Fences::GLOBAL), Type::VOID, &[]);
            let new = builder.push(with(AtomicOp::Load), ty, &[slot]);
            builder.build(&[old, new])
        }),
        expect: Box::new(move |operands| {
            if operands[2][0] % 2 == 0 {
                operands[1] = operands[0].clone();
            }
            let [old, x, y] = [0, 1, 2].map(|operand| operands[operand][0]);
            let new = match BinaryOp::from_name(op.name()) {
                Some(op) => fold_lane(&Op::Binary(op), ty, ty, &[old, x]).unwrap(),
                None if op == AtomicOp::Exchange => x,
                None if old == x => y,
                None => old,
            };
            vec![Some(old), Some(new)]
        }),
    }
}

#[test]
fn atomics_return_the_old_value_and_leave_the_new() {
    let ops = AtomicOp::ALL.iter().filter(|&&op| op >= AtomicOp::Exchange && op < AtomicOp::FAdd);
    let integer = ops.flat_map(|&op| [Type::I32, Type::I64].map(|ty| atomic(ty, op)));
    let cases: Vec<_> = integer.chain(FLOATS.map(|ty| atomic(ty, AtomicOp::Exchange))).collect();
    check(NATIVE, &cases);
}

#[test]
fn slots_and_constants_are_aligned_and_hold_their_bytes() {
    let kernel = kernel(|builder, buffer| {
        let [small, aligned] = [0, 1].map(|id| builder.global_addr(GlobalId(id), Space::Constant));
        let large = builder.slot(1 << 20, 256);
        let end = builder.ptr_offset(large, (1 << 20) - 8);
        let fours = builder.load(Type::I64, aligned, 8);
        builder.store(end, fours, 8);
        let pair = builder.load(Type::I16, small, 1);
        let words = [
            builder.cast(CastOp::PtrToInt, aligned, Type::I64),
            builder.cast(CastOp::PtrToInt, large, Type::I64),
            builder.push_with(Op::Load { align: 8 }, Type::I64, &[end], Flags::VOLATILE),
            builder.cast(CastOp::ZExt, pair, Type::I64),
        ];
        let words = builder.build(&words);
        builder.store(buffer, words, 8);
    });
    let mut words = [1u64; 4];
    run(&kernel, NATIVE, &[words.as_mut_ptr().cast()]);
    assert_eq!([words[0] % 128, words[1] % 256], [0, 0]);
    assert_eq!(words[2..], [0x0404_0404_0404_0404, 0x0201]);
}

#[test]
fn volatile_accesses_are_not_merged() {
    let target = Cranelift.target(Arch::Host, NATIVE).unwrap();
    let code_size = |pairs| {
        let kernel = kernel(|builder, buffer| {
            for _ in 0..pairs {
                let flags = Flags::VOLATILE;
                let value = builder.push_with(Op::Load { align: 4 }, Type::I32, &[buffer], flags);
                builder.push_with(Op::Store { align: 4 }, Type::VOID, &[buffer, value], flags);
            }
        });
        Cranelift.generate(&kernel, &target).unwrap().len()
    };
    // A load and a store take at least two bytes each, and padding hides less than a cache line.
    assert!(code_size(101) + 64 > code_size(1) + 100 * 4);
}

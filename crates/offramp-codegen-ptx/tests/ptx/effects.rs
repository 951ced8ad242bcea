//! Memory, atomics, control flow and exchanges between work-items.

use offramp_ir::{
    AtomicOp, BinaryOp, Builder, CastOp, Fences, Flags, GlobalId, IntCmp, Op, Order, Scope, Space,
    Target, Type, Value, fold_lane,
};

use crate::sheet::{GROUP, SCRATCH, Sheet, TABLE};

const WARP: usize = 32;

pub(crate) fn sheets(target: &Target) -> Vec<Sheet> {
    let mut sheets = Vec::new();
    for ty in [Type::I8, Type::F16, Type::I32, Type::F32, Type::I64] {
        let mut sheet = Sheet::new(ty);
        for (space, pointer) in sheet.scratch() {
            accesses(&mut sheet, &space, pointer);
            if ty.bits() >= 32 && space != "generic private" {
                atomics(&mut sheet, target, &space, pointer);
            }
        }
        swapping_loop(&mut sheet);
        if ty.is_int() {
            switch(&mut sheet);
        }
        sheets.push(sheet);
    }
    let mut sheet = Sheet::new(Type::I32);
    pointers(&mut sheet);
    exchanges(&mut sheet);
    sheets.push(sheet);
    sheets
}

/// Accesses are volatile, or the assembler would see through them.
fn load(b: &mut Builder<'_>, ty: Type, pointer: Value, offset: u32, align: u32) -> Value {
    let pointer = b.ptr_offset(pointer, offset.into());
    b.push_with(Op::Load { align }, ty, &[pointer], Flags::VOLATILE)
}

fn accesses(sheet: &mut Sheet, space: &str, pointer: Value) {
    let (ty, [x, y, z]) = (sheet.ty, sheet.operands);
    for align in [1, 2, 4, 8].into_iter().filter(|&align| align <= ty.bytes()) {
        sheet.check(
            format!("{space}, aligned to {align}"),
            |b| {
                let at = b.ptr_offset(pointer, align.into());
                b.store(at, x, align);
                load(b, ty, pointer, align, align)
            },
            |_, [x, ..]| Some(x),
        );
    }
    for lanes in [2, 4].into_iter().filter(|&lanes| ty.with_lanes(lanes).bytes() <= 16) {
        let vector = ty.with_lanes(lanes);
        sheet.check(
            format!("{space}, last of {lanes} lanes"),
            |b| {
                let zero = b.constant(ty, 0);
                let built = b.build(&[x, z, zero, y][4 - usize::from(lanes)..]);
                b.store(pointer, built, vector.bytes());
                let loaded = load(b, vector, pointer, 0, vector.bytes());
                b.extract(loaded, lanes - 1)
            },
            |_, [_, y, _]| Some(y),
        );
    }
}

fn atomics(sheet: &mut Sheet, target: &Target, space: &str, pointer: Value) {
    let (ty, [x, y, z]) = (sheet.ty, sheet.operands);
    for &op in AtomicOp::ALL {
        let is_core = match op {
            AtomicOp::Load | AtomicOp::Store | AtomicOp::Exchange => true,
            AtomicOp::FAdd => ty.is_float() && target.atomic_float_add,
            AtomicOp::FMin | AtomicOp::FMax => false,
            _ => ty.is_int(),
        };
        if !is_core {
            continue;
        }
        // Every order and scope comes up, as the checks go by.
        let turn = sheet.checks.len() / 2;
        let order = Order::ALL[turn % Order::ALL.len()];
        let scope = Scope::ALL[turn / Order::ALL.len() % Scope::ALL.len()];
        let atomic = Op::Atomic(op, order, scope);
        let name = format!("{atomic} in {space}");
        let old = sheet.build(|b| {
            b.store(pointer, x, 8);
            match op {
                AtomicOp::Load => b.push(atomic, ty, &[pointer]),
                AtomicOp::Store => b.push(atomic, Type::VOID, &[pointer, y]),
                AtomicOp::CompareExchange => b.push(atomic, ty, &[pointer, y, z]),
                _ => b.push(atomic, ty, &[pointer, y]),
            }
        });
        if op != AtomicOp::Store {
            sheet.check(format!("old value of {name}"), |_| old, |_, [x, ..]| Some(x));
        }
        sheet.check(name, |b| load(b, ty, pointer, 0, 8), move |_, args| updated(op, ty, args));
    }
}

fn updated(op: AtomicOp, ty: Type, [x, y, z]: [u64; 3]) -> Option<u64> {
    let is_subnormal = |bits: u64| f32::from_bits(bits as u32).is_subnormal();
    match op {
        AtomicOp::Load => Some(x),
        AtomicOp::Store | AtomicOp::Exchange => Some(y),
        AtomicOp::CompareExchange => Some(if x == y { z } else { x }),
        // The hardware flushes them in global memory.
        AtomicOp::FAdd if is_subnormal(x) || is_subnormal(y) => None,
        _ => {
            let binary = BinaryOp::ALL.iter().find(|binary| binary.to_string() == op.to_string());
            fold_lane(&Op::Binary(*binary.unwrap()), ty, ty, &[x, y])
        }
    }
}

/// Two phis that take each other's value, and are read after the loop.
fn swapping_loop(sheet: &mut Sheet) {
    let (ty, [x, y, _], id) = (sheet.ty, sheet.operands, sheet.local_id);
    sheet.check(
        "swap in a loop",
        |b| {
            let (before, [header, latch, exit]) = (b.block, [(); 3].map(|()| b.add_block()));
            b.jump(header);
            b.block = header;
            let [first, second] = [x, y].map(|start| b.phi(ty, &[(before, start)]));
            let left = b.phi(Type::I32, &[(before, id)]);
            let is_done = b.icmp_imm(IntCmp::Eq, left, 0);
            b.branch(is_done, exit, latch);
            b.block = latch;
            let fewer = b.binary_imm(BinaryOp::Sub, left, 1);
            for (phi, next) in [(first, second), (second, first), (left, fewer)] {
                b.func[phi].add_incoming(latch, next);
            }
            b.jump(header);
            b.block = exit;
            first
        },
        |item, operands| Some(operands[item % 2]),
    );
}

fn switch(sheet: &mut Sheet) {
    let (ty, x) = (sheet.ty, sheet.operands[0]);
    let cases = [64, 0, ty.mask(), 3, 0x80, 31, 1, ty.mask() - 7, 33, 2, 5];
    sheet.check(
        "switch",
        |b| {
            let arms: Vec<_> = cases.iter().map(|&case| (case, b.add_block())).collect();
            let [default, join] = [(); 2].map(|()| b.add_block());
            b.switch(x, &arms, default);
            let blocks = arms.iter().map(|arm| arm.1).chain([default]);
            let incoming = blocks.zip(0..).map(|(block, position)| {
                b.block = block;
                b.jump(join);
                (block, b.constant(Type::I32, position))
            });
            let incoming: Vec<_> = incoming.collect();
            b.block = join;
            b.phi(Type::I32, &incoming)
        },
        move |_, [x, ..]| {
            Some(cases.iter().position(|&case| case == x).unwrap_or(cases.len()) as u64)
        },
    );
}

fn pointers(sheet: &mut Sheet) {
    let (x, id) = (sheet.operands[0], sheet.local_id);
    let generic = Type::ptr(Space::Generic);
    let scratch = sheet.scratch();
    let cell = scratch[0].1;
    for (name, pointer) in scratch {
        let ty = sheet.build(|b| b.ty(pointer));
        // Null in odd work-items, after a trip through memory.
        let maybe = sheet.build(|b| {
            let (is_odd, null) = (b.cast(CastOp::Trunc, id, Type::I1), b.constant(ty, 0));
            let maybe = b.select(is_odd, null, pointer);
            b.store(cell, maybe, 8);
            load(b, ty, cell, 0, 8)
        });
        let if_odd = |item, _| Some(item as u64 % 2);
        sheet.check(format!("null {name}"), |b| b.icmp_imm(IntCmp::Eq, maybe, 0), if_odd);
        let as_integer = |b: &mut Builder<'_>| {
            let wide = if ty == generic { maybe } else { b.cast(CastOp::Space, maybe, generic) };
            let back = if ty == generic { wide } else { b.cast(CastOp::Space, wide, ty) };
            let [wide, back] = [wide, back].map(|one| b.cast(CastOp::PtrToInt, one, Type::I64));
            let either = b.binary(BinaryOp::Or, wide, back);
            b.icmp_imm(IntCmp::Eq, either, 0)
        };
        sheet.check(format!("null {name} as generic and as an integer"), as_integer, if_odd);
        let below = |b: &mut Builder<'_>| {
            let before = b.ptr_offset(pointer, -1);
            b.icmp(IntCmp::Ult, before, pointer)
        };
        sheet.check(format!("order of {name}"), below, |_, _| Some(1));
        let through_integer = |b: &mut Builder<'_>| {
            let integer = b.cast(CastOp::PtrToInt, pointer, Type::I64);
            let moved = b.binary_imm(BinaryOp::Add, integer, 12);
            let moved = b.cast(CastOp::IntToPtr, moved, ty);
            b.store(moved, x, 4);
            load(b, Type::I32, pointer, 12, 4)
        };
        sheet.check(format!("{name} as an integer"), through_integer, |_, [x, ..]| Some(x));
        for space in
            [Space::Private, Space::Local, Space::Global].into_iter().filter(|_| ty == generic)
        {
            let is_there = name.ends_with(&space.to_string());
            let ask = |b: &mut Builder<'_>| b.push(Op::IsSpace(space), Type::I1, &[pointer]);
            sheet.check(format!("{name} is {space}"), ask, move |_, _| Some(is_there.into()));
        }
    }
    sheet.check(
        "constant table",
        |b| {
            let table = b.global_addr(GlobalId::new(0), Space::Constant);
            let index = b.binary_imm(BinaryOp::URem, id, TABLE.len() as u64);
            let index = b.resize(index, Type::I64, false);
            let entry = b.ptr_add(table, index);
            b.load(Type::I8, entry, 1)
        },
        |item, _| Some(TABLE[item % GROUP % TABLE.len()].into()),
    );
}

fn exchanges(sheet: &mut Sheet) {
    let id = sheet.local_id;
    let local = sheet.build(|b| b.push(Op::StaticLocal, Type::ptr(Space::Local), &[]));
    for (execution, span) in [(Scope::SubGroup, WARP), (Scope::WorkGroup, GROUP)] {
        for &memory in Scope::ALL {
            let mirrored = |b: &mut Builder<'_>| {
                let fences = Fences::LOCAL | Fences::GLOBAL;
                let other = b.binary_imm(BinaryOp::Xor, id, span as u64 - 1);
                let [own, other] = [id, other].map(|index| {
                    let index = b.resize(index, Type::I64, false);
                    b.ptr_index(local, index, SCRATCH)
                });
                let mark = b.binary_imm(BinaryOp::Add, id, memory as u64);
                b.store(own, mark, 4);
                b.push(Op::Fence(Order::ALL[memory as usize], memory, fences), Type::VOID, &[]);
                b.push(Op::Barrier { execution, memory, fences }, Type::VOID, &[]);
                let seen = b.load(Type::I32, other, 4);
                let execution = Scope::WorkGroup;
                b.push(Op::Barrier { execution, memory, fences }, Type::VOID, &[]);
                seen
            };
            let answer = move |item, _| Some(((item % GROUP) ^ (span - 1)) as u64 + memory as u64);
            sheet.check(format!("{execution} barrier over {memory}"), mirrored, answer);
        }
    }
    let shuffle = |b: &mut Builder<'_>| {
        let lane = b.binary_imm(BinaryOp::Xor, id, 5);
        let lane = b.binary_imm(BinaryOp::And, lane, WARP as u64 - 1);
        b.push(Op::LaneShuffle, Type::I32, &[id, lane])
    };
    sheet.check("shuffle", shuffle, |item, _| Some((item % GROUP) as u64 ^ 5));
    let is_odd = sheet.build(|b| b.cast(CastOp::Trunc, id, Type::I1));
    sheet.check(
        "ballot",
        |b| b.push(Op::LaneBallot, Type::I64, &[is_odd]),
        |_, _| Some(0xaaaa_aaaa),
    );
    let divergent = |b: &mut Builder<'_>| {
        let [odd, even, join] = [(); 3].map(|()| b.add_block());
        b.branch(is_odd, odd, even);
        let incoming = [odd, even].map(|block| {
            b.block = block;
            let yes = b.constant(Type::I1, 1);
            let ballot = b.push(Op::LaneBallot, Type::I64, &[yes]);
            b.jump(join);
            (block, ballot)
        });
        b.block = join;
        b.phi(Type::I64, &incoming)
    };
    sheet.check("divergent ballot", divergent, |item, _| Some(0x5555_5555 << (item % 2)));
}

//! Every lane-by-lane operation, on every type and at several widths, against the IR's evaluator.

use offramp_ir::{
    BinaryOp, Builder, CastOp, FloatCmp, Function, IntCmp, Op, Scalar, Space, Type, UnaryOp, Value,
    fold_lane,
};

use crate::support::{host_configurations, lowered, run};

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];
/// Each operand and result has this many lanes of 8 bytes in memory.
const LANES: usize = 16;
const OPERANDS: usize = 3;

#[derive(Debug)]
struct Case {
    op: Op,
    from: Type,
    to: Type,
    operands: usize,
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |op, from, to, operands| cases.push(Case { op, from, to, operands });
    for ty in INTEGERS.into_iter().chain(FLOATS) {
        for &op in UnaryOp::ALL.iter().filter(|&&op| op < UnaryOp::RsqrtEstimate) {
            if op.is_float() == ty.is_float() {
                add(Op::Unary(op), ty, ty, 1);
            }
        }
        for &op in BinaryOp::ALL.iter().filter(|op| op.is_float() == ty.is_float()) {
            add(Op::Binary(op), ty, ty, 2);
        }
    }
    IntCmp::ALL.iter().for_each(|&cmp| add(Op::ICmp(cmp), Type::I32, Type::I1, 2));
    FloatCmp::ALL.iter().for_each(|&cmp| add(Op::FCmp(cmp), Type::F32, Type::I1, 2));
    for float in FLOATS {
        add(Op::Fma, float, float, 3);
        for int in [Type::I16, Type::I64] {
            add(Op::Cast(CastOp::FpToSi), float, int, 1);
            add(Op::Cast(CastOp::FpToUi), float, int, 1);
            add(Op::Cast(CastOp::SiToFp), int, float, 1);
            add(Op::Cast(CastOp::UiToFp), int, float, 1);
        }
    }
    add(Op::Cast(CastOp::SExt), Type::I8, Type::I32, 1);
    add(Op::Cast(CastOp::FpExt), Type::F32, Type::F64, 1);
    add(Op::Cast(CastOp::FpTrunc), Type::F64, Type::F32, 1);
    cases
}

/// The bits of one lane of one operand. No integer is 0 or -1, so every division is defined.
fn sample(ty: Type, operand: usize, lane: usize) -> u64 {
    const REALS: [f64; 11] =
        [2.5, -0.75, 1e-40, f64::NAN, 3.5, f64::INFINITY, -1e10, 0.1, 300.25, 1.5e19, -7.0];
    const WHOLE: [i64; 11] = [
        7,
        -3,
        i64::MAX - 1,
        33,
        -100,
        1,
        0x0123_4567_89ab_cdef,
        65,
        i64::MIN + 128,
        -0x7654_3210,
        8,
    ];
    let index = (lane * (operand + 1) + operand * 4) % REALS.len();
    if ty.is_float() { ty.float_to_bits(REALS[index]) } else { WHOLE[index] as u64 & ty.mask() }
}

fn load_operand(b: &mut Builder<'_>, input: Value, index: usize, ty: Type) -> Value {
    let address = b.ptr_offset(input, (index * LANES * 8) as i64);
    let wide = b.load(ty.with_scalar(Scalar::I64), address, 8);
    let bits = b.resize(wide, ty.as_int(), false);
    b.reinterpret(bits, ty)
}

fn kernel(cases: &[Case], lanes: u16) -> Function {
    let mut func = Function::new("ops", &[Type::ptr(Space::Constant); 2], Type::VOID);
    let args = func.params()[0];
    let mut b = Builder::new(&mut func);
    let [input, output] = [0, 8].map(|offset| {
        let address = b.ptr_offset(args, offset);
        b.load(Type::ptr(Space::Global), address, 8)
    });
    for (index, case) in cases.iter().enumerate() {
        let (from, to) = (case.from.with_lanes(lanes), case.to.with_lanes(lanes));
        let operands: Vec<_> = (0..case.operands)
            .map(|operand| load_operand(&mut b, input, index * OPERANDS + operand, from))
            .collect();
        let result = b.push(case.op.clone(), to, &operands);
        let bits = b.reinterpret(result, to.as_int());
        let wide = b.resize(bits, to.with_scalar(Scalar::I64), false);
        let address = b.ptr_offset(output, (index * LANES * 8) as i64);
        b.store(address, wide, 8);
    }
    b.ret(None);
    func
}

fn check(lanes: u16) {
    let cases = cases();
    let kernel = lowered(kernel(&cases, lanes));
    let input: Vec<_> = (0..cases.len() * OPERANDS * LANES)
        .map(|at| sample(cases[at / LANES / OPERANDS].from, at / LANES % OPERANDS, at % LANES))
        .collect();
    for (llvm, processor) in host_configurations() {
        let mut output = vec![0; cases.len() * LANES];
        // SAFETY: the slices have room for every case.
        unsafe { run(llvm, processor, &kernel, &input, &mut output) };
        for (case, results) in cases.iter().zip(output.chunks(LANES)) {
            for (lane, &found) in results[..lanes.into()].iter().enumerate() {
                let args: Vec<_> = (0..case.operands).map(|i| sample(case.from, i, lane)).collect();
                if let Some(expected) = fold_lane(&case.op, case.from, case.to, &args) {
                    let path = llvm.path().display();
                    assert_eq!(found, expected, "{case:?} of {args:x?} by {path} {processor}");
                }
            }
        }
    }
}

#[test]
fn scalars() {
    check(1);
}

#[test]
fn three_lanes() {
    check(3);
}

#[test]
fn sixteen_lanes() {
    check(16);
}

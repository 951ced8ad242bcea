//! What the reader expands by itself is run by a small interpreter, and compared with Rust.

use std::collections::HashMap;
use std::fmt::Write;

use offramp_clc::{Clang, Keep};
use offramp_ir::{Block, Function, Op, Value, fold_lane};

use crate::compile;

/// Runs `func`, whose only memory is whole slots, and gives its scalar result.
fn run(func: &Function, arguments: &[u64]) -> u64 {
    let params = func.params().iter().zip(arguments);
    let mut values: HashMap<Value, Vec<u64>> = params.map(|(&p, &bits)| (p, vec![bits])).collect();
    let (mut previous, mut block) = (Block::ENTRY, Block::ENTRY);
    loop {
        for &value in &func[block].insts {
            let inst = &func[value];
            let get = |value: Value| {
                let lanes = 0..func.ty(value).lanes.into();
                let constant = lanes.map(|lane| func.const_lane(value, lane).unwrap_or(0));
                values.get(&value).cloned().unwrap_or_else(|| constant.collect())
            };
            let args: Vec<_> = inst.args.iter().map(|&arg| get(arg)).collect();
            let result = match &inst.op {
                Op::Return => return args[0][0],
                Op::Jump(_) | Op::Branch(_) => {
                    let is_false = args.first().is_some_and(|condition| condition[0] == 0);
                    (previous, block) = (block, inst.op.targets()[usize::from(is_false)]);
                    break;
                }
                Op::Store { .. } => {
                    values.insert(inst.args[0], args[1].clone());
                    continue;
                }
                Op::Phi(_) => get(inst.incoming_from(previous).unwrap()),
                Op::Load { .. } | Op::Build => args.concat(),
                Op::Extract(lane) => vec![args[0][usize::from(*lane)]],
                // Only a division by zero, whose result goes unused, has no value.
                op => {
                    vec![fold_lane(op, func.ty(inst.args[0]), inst.ty, &args.concat()).unwrap_or(0)]
                }
            };
            values.insert(value, result);
        }
    }
}

/// An expression of OpenCL C, and the same in Rust.
type Case<T> = (&'static str, fn(T, T) -> u128);

#[test]
fn long_long_is_exact_to_128_bits() {
    let cases: [Case<u128>; 19] = [
        ("x + y", u128::wrapping_add),
        ("x - y", u128::wrapping_sub),
        ("x * y", u128::wrapping_mul),
        ("(x & y) ^ ~(x | 5ULL)", |x, y| (x & y) ^ !(x | 5)),
        ("y ? x / y : 0", |x, y| x.checked_div(y).unwrap_or(0)),
        ("y ? x % y : 0", |x, y| x.checked_rem(y).unwrap_or(0)),
        ("y ? (S)x / (S)y : 0", |x, y| {
            if y == 0 { 0 } else { (x as i128).wrapping_div(y as i128) as u128 }
        }),
        ("y ? (S)x % (S)y : 0", |x, y| (x as i128).checked_rem(y as i128).unwrap_or(0) as u128),
        ("x << y", |x, y| x.wrapping_shl(y as u32)),
        ("x >> y", |x, y| x.wrapping_shr(y as u32)),
        ("(S)x >> y", |x, y| (x as i128).wrapping_shr(y as u32) as u128),
        ("x <= y", |x, y| (x <= y).into()),
        ("(S)x > (S)y", |x, y| (x as i128 > y as i128).into()),
        ("x != y", |x, y| (x != y).into()),
        ("(int)x + 0LL", |x, _| x as i32 as u128),
        ("as_uint((float)x)", |x, _| (x as f32).to_bits().into()),
        ("as_uint((float)(S)x)", |x, _| (x as i128 as f32).to_bits().into()),
        ("as_ulong((double)x)", |x, _| (x as f64).to_bits().into()),
        ("as_ulong((double)(S)x)", |x, _| (x as i128 as f64).to_bits().into()),
    ];
    let mut source = String::from("typedef unsigned long long U; typedef long long S;\n");
    for (index, (expression, _)) in cases.iter().enumerate() {
        let operands = "U x = (U)x1 << 64 | x0, y = (U)y1 << 64 | y0;";
        let params = "ulong x0, ulong x1, ulong y0, ulong y1, ulong from";
        let body = format!("{operands} return (U)({expression}) >> from;");
        writeln!(source, "ulong f{index}({params}) {{ {body} }}").unwrap();
    }
    let module = compile(&Clang::find().unwrap(), &source, "", Keep::Exports).unwrap();
    let just_past_a_tie = (1 << 100) + (1 << 76) + (1 << 47) + 1;
    let samples = [0, 7, 64, 0xffff_ffff_ffff_ffc9, just_past_a_tie, 1 << 127, -3_i128 as u128];
    for (func, (expression, expected)) in module.functions.iter().zip(cases) {
        for (x, y) in samples.iter().flat_map(|&x| samples.map(|y| (x, y))) {
            let halves = [x, x >> 64, y, y >> 64].map(|half| half as u64);
            let half = |from| u128::from(run(func, &[&halves[..], &[from]].concat()));
            assert_eq!(half(64) << 64 | half(0), expected(x, y), "{expression} of {x:#x}, {y:#x}");
        }
    }
}

#[test]
fn floats_are_classified_and_compared() {
    let cases: [Case<f32>; 12] = [
        ("isnan(x)", |x, _| x.is_nan().into()),
        ("isinf(x)", |x, _| x.is_infinite().into()),
        ("isfinite(x)", |x, _| x.is_finite().into()),
        ("isnormal(x)", |x, _| x.is_normal().into()),
        ("signbit(x)", |x, _| x.is_sign_negative().into()),
        ("isnotequal(x, y)", |x, y| (x != y).into()),
        ("islessgreater(x, y)", |x, y| x.partial_cmp(&y).is_some_and(|o| o.is_ne()).into()),
        ("__builtin_isnan(x)", |x, _| x.is_nan().into()),
        ("__builtin_isinf(x)", |x, _| x.is_infinite().into()),
        ("__builtin_isnormal(x)", |x, _| x.is_normal().into()),
        ("__builtin_isfpclass(x, 0x30)", |x, _| {
            (x.is_sign_negative() && x > -f32::MIN_POSITIVE).into()
        }),
        ("as_uint(as_float(0xff800001))", |_, _| 0xff80_0001),
    ];
    let mut source = String::new();
    for (index, (expression, _)) in cases.iter().enumerate() {
        writeln!(source, "uint f{index}(float x, float y) {{ return {expression}; }}").unwrap();
    }
    let module = compile(&Clang::find().unwrap(), &source, "", Keep::Exports).unwrap();
    let positive = [0.0, 1e-40, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY, f32::NAN];
    let samples = [positive, positive.map(|x| -x)].concat();
    for (func, (expression, expected)) in module.functions.iter().zip(cases) {
        for (x, y) in samples.iter().flat_map(|&x| positive.map(|y| (x, y))) {
            let found = run(func, &[x, y].map(|number| number.to_bits().into()));
            assert_eq!(u128::from(found), expected(x, y), "{expression} of {x}, {y}");
        }
    }
}

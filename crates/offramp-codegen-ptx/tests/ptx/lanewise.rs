//! Every operation on numbers, on every type that it reaches the generator with.

use offramp_ir::{
    BinaryOp, CastOp, Conversion, Flags, FloatCmp, IntCmp, Op, Rounding, Target, Type, UnaryOp,
    fold_lane,
};

use crate::sheet::{Sheet, edges};

const INTS: [Type; 5] = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];

pub(crate) fn sheets(target: &Target) -> Vec<Sheet> {
    let sheet = |ty: Type| {
        let mut sheet = Sheet::new(ty);
        arithmetic(&mut sheet, target);
        casts(&mut sheet);
        conversions(&mut sheet);
        match ty {
            Type::I32 => {
                widening_products(&mut sheet);
                logic_trees(&mut sheet);
            }
            Type::F32 => approximations(&mut sheet),
            _ => {}
        }
        sheet
    };
    INTS.into_iter().chain(FLOATS).map(sheet).collect()
}

/// Checks `op` against the constant folder: on registers, and with each operand an immediate.
fn folded(sheet: &mut Sheet, op: &Op, to: Type, arity: usize) {
    let (from, operands) = (sheet.ty, sheet.operands);
    let immediate = edges(from)[13];
    for position in 0..=arity {
        let (built, folded) = (op.clone(), op.clone());
        sheet.check(
            format!("{op} to {to}, immediate at {position} of {arity}"),
            |b| {
                let mut args = operands[..arity].to_vec();
                if let Some(arg) = args.get_mut(position) {
                    *arg = b.constant(from, immediate);
                }
                b.push(built, to, &args)
            },
            move |_, mut args| {
                if let Some(arg) = args.get_mut(position) {
                    *arg = immediate;
                }
                let is_unspecified = match folded {
                    Op::Binary(BinaryOp::FMin | BinaryOp::FMax) => {
                        args[..2].iter().all(|&bits| from.float_from_bits(bits) == 0.0)
                    }
                    Op::Binary(op) if op.is_division() => from.signed(args[1]) == -1,
                    _ => false,
                };
                fold_lane(&folded, from, to, &args[..arity]).filter(|_| !is_unspecified)
            },
        );
    }
}

fn arithmetic(sheet: &mut Sheet, target: &Target) {
    let ty = sheet.ty;
    let is_wide = ty.bits() >= 32;
    let has_half = ty == Type::F16 && target.f16_arithmetic;
    for &op in UnaryOp::ALL {
        if is_wide && op.is_float() == ty.is_float() && op < UnaryOp::RsqrtEstimate {
            folded(sheet, &Op::Unary(op), ty, 1);
        }
    }
    for &op in BinaryOp::ALL {
        let is_core = match op {
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => is_wide || ty.is_bool(),
            BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul => is_wide || has_half,
            _ => is_wide,
        };
        if is_core && op.is_float() == ty.is_float() {
            folded(sheet, &Op::Binary(op), ty, 2);
        }
    }
    if ty.is_int() {
        IntCmp::ALL.iter().for_each(|&cmp| folded(sheet, &Op::ICmp(cmp), Type::I1, 2));
    } else if is_wide || has_half {
        FloatCmp::ALL.iter().for_each(|&cmp| folded(sheet, &Op::FCmp(cmp), Type::I1, 2));
        folded(sheet, &Op::Fma, ty, 3);
    }
    let ([x, y, z], id) = (sheet.operands, sheet.local_id);
    sheet.check(
        "select",
        |b| {
            let is_odd = b.cast(CastOp::Trunc, id, Type::I1);
            b.select(is_odd, y, z)
        },
        |item, [_, y, z]| Some(if item % 2 == 1 { y } else { z }),
    );
    if ty.is_float() && is_wide {
        sheet.check(
            "a product and a sum that may not fuse, and a negation within arithmetic",
            |b| {
                let negated = b.unary(UnaryOp::FNeg, x);
                let product = b.binary(BinaryOp::FMul, negated, y);
                b.binary(BinaryOp::FAdd, product, z)
            },
            move |_, [x, y, z]| {
                let negated = fold_lane(&Op::Unary(UnaryOp::FNeg), ty, ty, &[x])?;
                let product = fold_lane(&Op::Binary(BinaryOp::FMul), ty, ty, &[negated, y])?;
                fold_lane(&Op::Binary(BinaryOp::FAdd), ty, ty, &[product, z])
            },
        );
    }
}

fn casts(sheet: &mut Sheet) {
    let from = sheet.ty;
    for to in INTS.into_iter().chain(FLOATS).filter(|&to| to != from) {
        let ops: &[_] = match (from.is_float(), to.is_float(), to.bits() > from.bits()) {
            (false, false, false) => &[CastOp::Trunc],
            (false, false, true) => &[CastOp::ZExt, CastOp::SExt],
            (false, true, _) => &[CastOp::SiToFp, CastOp::UiToFp],
            (true, false, _) => &[CastOp::FpToSi, CastOp::FpToUi],
            (true, true, false) => &[CastOp::FpTrunc],
            (true, true, true) => &[CastOp::FpExt],
        };
        ops.iter().for_each(|&op| folded(sheet, &Op::Cast(op), to, 1));
        if to.bits() == from.bits() {
            folded(sheet, &Op::Cast(CastOp::Bitcast), to, 1);
        }
    }
}

fn conversions(sheet: &mut Sheet) {
    let (from, x) = (sheet.ty, sheet.operands[0]);
    let targets = INTS.into_iter().chain(FLOATS);
    for to in targets.filter(|to| (to.is_float() || from.is_float()) && !to.is_bool()) {
        for (&rounding, signed) in Rounding::ALL.iter().flat_map(|r| [(r, false), (r, true)]) {
            let saturate = to.is_int();
            let how = Conversion { from_signed: signed, to_signed: signed, saturate, rounding };
            sheet.check(
                format!("{} to {to}", Op::Convert(how)),
                |b| b.push(Op::Convert(how), to, &[x]),
                move |_, [x, ..]| convert(how, from, to, x),
            );
        }
    }
}

fn convert(how: Conversion, from: Type, to: Type, x: u64) -> Option<u64> {
    let real = from.float_from_bits(x);
    if to.is_int() {
        let whole = match how.rounding {
            Rounding::NearestEven => real.round_ties_even(),
            Rounding::Zero => real.trunc(),
            Rounding::Up => real.ceil(),
            Rounding::Down => real.floor(),
        };
        let least = if how.to_signed { -1_i128 << (to.bits() - 1) } else { 0 };
        return Some(
            (whole as i128).clamp(least, least + i128::from(to.mask())) as u64 & to.mask(),
        );
    }
    // Rounds to nearest, and steps back if that went the wrong way.
    let int = if how.from_signed { i128::from(from.signed(x)) } else { i128::from(x) };
    let cast = match (from.is_float(), how.from_signed) {
        (true, _) => CastOp::FpTrunc,
        (false, true) => CastOp::SiToFp,
        (false, false) => CastOp::UiToFp,
    };
    let nearest = fold_lane(&Op::Cast(cast), from, to, &[x])?;
    let rounded = to.float_from_bits(nearest);
    let error =
        if from.is_float() { rounded.partial_cmp(&real)? } else { (rounded as i128).cmp(&int) };
    let is_negative = rounded.is_sign_negative();
    let went_outwards = error.is_lt() == is_negative;
    let wants_outwards = match how.rounding {
        Rounding::NearestEven => went_outwards,
        Rounding::Zero => false,
        Rounding::Up => !is_negative,
        Rounding::Down => is_negative,
    };
    Some(match (error.is_eq(), went_outwards, wants_outwards) {
        (false, true, false) => nearest - 1,
        (false, false, true) => nearest + 1,
        _ => nearest,
    })
}

fn widening_products(sheet: &mut Sheet) {
    let [x, y, _] = sheet.operands;
    let extend = |bits: u64, signed| if signed { Type::I32.signed(bits) as u64 } else { bits };
    for left in [false, true] {
        for right in [false, true] {
            sheet.check(
                format!("wide product, signed: {left} and {right}"),
                |b| {
                    let (x, y) = (b.resize(x, Type::I64, left), b.resize(y, Type::I64, right));
                    b.binary(BinaryOp::Mul, x, y)
                },
                move |_, [x, y, _]| Some(extend(x, left).wrapping_mul(extend(y, right))),
            );
        }
        let factors = [12, 0x7fff_ffff, 0x8000_0000, u64::MAX].map(|by| (BinaryOp::Mul, by));
        for (op, by) in factors.into_iter().chain([2, 30, 31, 66].map(|by| (BinaryOp::Shl, by))) {
            sheet.check(
                format!("wide {op} by {by}, signed: {left}"),
                |b| {
                    let x = b.resize(x, Type::I64, left);
                    b.binary_imm(op, x, by)
                },
                move |_, [x, ..]| {
                    fold_lane(&Op::Binary(op), Type::I64, Type::I64, &[extend(x, left), by])
                },
            );
        }
    }
}

/// Chains of every mix of bitwise operations, over the operands, a complement and an immediate.
fn logic_trees(sheet: &mut Sheet) {
    const OPS: [BinaryOp; 3] = [BinaryOp::And, BinaryOp::Or, BinaryOp::Xor];
    const CONSTANTS: [u64; 2] = [0xffff_ffff, 0x1234_5678];
    const INPUTS: [[usize; 5]; 3] = [[0, 1, 2, 0, 1], [2, 3, 1, 3, 0], [1, 4, 0, 1, 2]];
    let [x, y, z] = sheet.operands;
    let [ones, other] = sheet.build(|b| CONSTANTS.map(|bits| b.constant(Type::I32, bits)));
    for mix in 0..OPS.len().pow(4) {
        let ops = [1, 3, 9, 27].map(|place| OPS[mix / place % OPS.len()]);
        let [first, rest @ ..] = INPUTS[(mix + mix / 3) % INPUTS.len()];
        let steps = move || ops.into_iter().zip(rest);
        let values = [x, y, z, ones, other];
        sheet.check(
            format!("chain of {ops:?} over {first} and {rest:?}"),
            |b| {
                steps().fold(values[first], |so_far, (op, next)| b.binary(op, so_far, values[next]))
            },
            move |_, [x, y, z]| {
                let bits = [x, y, z, CONSTANTS[0], CONSTANTS[1]];
                steps().try_fold(bits[first], |so_far, (op, next)| {
                    fold_lane(&Op::Binary(op), Type::I32, Type::I32, &[so_far, bits[next]])
                })
            },
        );
    }
}

/// The kernel itself measures how far each is from the correctly rounded result.
fn approximations(sheet: &mut Sheet) {
    const TOLERATED_STEPS: u64 = 2;
    let [x, y, _] = sheet.operands;
    let one = sheet.build(|b| b.float(Type::F32, 1.0));
    let cases = [
        ("quotient", Op::Binary(BinaryOp::FDiv), vec![x, y]),
        ("reciprocal", Op::Binary(BinaryOp::FDiv), vec![one, y]),
        ("square root", Op::Unary(UnaryOp::Sqrt), vec![x]),
    ];
    for (name, op, args) in cases {
        sheet.check(
            format!("relaxed {name}"),
            |b| {
                let [exact, relaxed] = [Flags::empty(), Flags::RELAXED].map(|flags| {
                    let result = b.push_with(op.clone(), Type::F32, &args, flags);
                    b.reinterpret(result, Type::I32)
                });
                let steps = b.binary(BinaryOp::Sub, exact, relaxed);
                let biased = b.binary_imm(BinaryOp::Add, steps, TOLERATED_STEPS);
                b.icmp_imm(IntCmp::Ule, biased, 2 * TOLERATED_STEPS)
            },
            |_, _| Some(1),
        );
    }
    type Exact = fn(f64) -> f64;
    let estimates: [(_, Exact); 5] = [
        (UnaryOp::RsqrtEstimate, |x| x.sqrt().recip()),
        (UnaryOp::Exp2Estimate, f64::exp2),
        (UnaryOp::Log2Estimate, f64::log2),
        (UnaryOp::SinEstimate, f64::sin),
        (UnaryOp::CosEstimate, f64::cos),
    ];
    for ((op, exact), flags) in estimates.into_iter().zip([Flags::empty(), Flags::APPROX].repeat(3))
    {
        sheet.check(
            format!("{op} in thousandths"),
            |b| {
                let estimate = b.push_with(Op::Unary(op), Type::F32, &[x], flags);
                let thousand = b.float(Type::F32, 1000.0);
                let scaled = b.binary(BinaryOp::FMul, estimate, thousand);
                b.cast(CastOp::FpToSi, scaled, Type::I16)
            },
            move |_, [x, ..]| {
                let x = Type::F32.float_from_bits(x);
                [1.5, 2.5].contains(&x).then(|| (exact(x) * 1000.0) as i16 as u16 as u64)
            },
        );
    }
}

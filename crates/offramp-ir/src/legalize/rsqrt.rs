//! Reciprocal square roots of wide vectors, by multiplications. The divider that does both steps
//! otherwise takes twice as long for each vector as all of these together.

use crate::{BinaryOp, Builder, Flags, IntCmp, Op, Scalar, Target, Type, UnaryOp, Value};

/// Narrower vectors go through the divider fast enough.
const MIN_VECTOR_BITS: u32 = 512;
/// Subtracting half of a number's bits from this estimates its reciprocal root within 3.5%.
const ESTIMATE_BIAS: u64 = 0x5f37_59df;

pub(super) fn expand(b: &mut Builder<'_>, value: Value, target: &Target) -> Option<Value> {
    let inst = &b.func[value];
    let (&Op::Binary(BinaryOp::FDiv), &[one, root], ty) = (&inst.op, &inst.args[..], inst.ty)
    else {
        return None;
    };
    let is_wide = target.fma && target.vector_bits.min(ty.bytes() * 8) >= MIN_VECTOR_BITS;
    let is_rsqrt = b.func.as_const(one) == Some(1f32.to_bits().into())
        && b.func[root].op == Op::Unary(UnaryOp::Sqrt);
    if ty.scalar != Scalar::F32
        || !is_wide
        || !is_rsqrt
        || !inst.flags.intersects(Flags::RSQRT | Flags::RELAXED)
    {
        return None;
    }
    let x = b.func[root].args[0];
    let bits = b.reinterpret(x, ty.as_int());
    let [least, infinity] =
        [f32::MIN_POSITIVE, f32::INFINITY].map(|number| u64::from(number.to_bits()));
    let above_least = b.binary_imm(BinaryOp::Sub, bits, least);
    let is_unusual = b.icmp_imm(IntCmp::Uge, above_least, infinity - least);
    let any_unusual = b.push(Op::Any, Type::I1, &[is_unusual]);
    let usual = refine(b, x, bits);

    // A lane's result must not depend on its neighbours, so only unusual lanes take the divider's.
    let (before, [divide, after]) = (b.block, [(); 2].map(|()| b.add_block()));
    b.branch(any_unusual, divide, after);
    b.block = divide;
    let root = b.unary(UnaryOp::Sqrt, x);
    let divided = b.binary(BinaryOp::FDiv, one, root);
    let mixed = b.select(is_unusual, divided, usual);
    b.jump(after);
    b.block = after;
    Some(b.phi(ty, &[(before, usual), (divide, mixed)]))
}

/// For positive normal `x`: an estimate, a third-order step, and a Newton step.
fn refine(b: &mut Builder<'_>, x: Value, bits: Value) -> Value {
    let ty = b.ty(x);
    let [one, half, three_eighths] = [1.0, 0.5, 0.375].map(|number| b.float(ty, number));
    let (bias, halved) =
        (b.constant(ty.as_int(), ESTIMATE_BIAS), b.binary_imm(BinaryOp::LShr, bits, 1));
    let estimate = b.binary(BinaryOp::Sub, bias, halved);
    let mut y = b.reinterpret(estimate, ty);
    let negated = b.unary(UnaryOp::FNeg, x);
    for is_first in [true, false] {
        let root = b.binary(BinaryOp::FMul, negated, y);
        let error = b.push(Op::Fma, ty, &[root, y, one]);
        let slope =
            if is_first { b.push(Op::Fma, ty, &[error, three_eighths, half]) } else { half };
        let scaled = b.binary(BinaryOp::FMul, y, error);
        y = b.push(Op::Fma, ty, &[scaled, slope, y]);
    }
    y
}

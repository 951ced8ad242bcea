//! Reciprocal square roots from the hardware's estimate.

use crate::{BinaryOp, Builder, Flags, FloatCmp, Op, Type, UnaryOp, Value};

/// If `value` is `1 / sqrt(x)` in `f32` and need not be exact, takes one step of Newton's method
/// from a 14-bit estimate instead. That stays within the 2 ulp of `rsqrt`.
pub(super) fn refine_estimate(b: &mut Builder<'_>, value: Value) -> Option<Value> {
    let (ty, &[one, root]) = (b.ty(value), &b.func[value].args[..]) else { return None };
    let may_err = |each: Value| b.func[each].flags.intersects(Flags::RELAXED | Flags::APPROX);
    let is_reciprocal =
        ty.element() == Type::F32 && b.func.as_const(one) == Some(ty.float_to_bits(1.0));
    if !is_reciprocal
        || b.func[root].op != Op::Unary(UnaryOp::Sqrt)
        || !may_err(value)
        || !may_err(root)
    {
        return None;
    }
    let x = b.func[root].args[0];
    let estimate = b.unary(UnaryOp::RsqrtEstimate, x);
    let (root, negated) = (b.binary(BinaryOp::FMul, x, estimate), b.unary(UnaryOp::FNeg, estimate));
    let error = b.push(Op::Fma, ty, &[root, negated, one]);
    // For zero and infinity the estimate is right and the error is NaN. Any positive one will do.
    let is_number = b.fcmp(FloatCmp::Olt, error, one);
    let error = b.select(is_number, error, one);
    let half = b.float(ty, 0.5);
    let half = b.binary(BinaryOp::FMul, estimate, half);
    Some(b.push(Op::Fma, ty, &[half, error, estimate]))
}

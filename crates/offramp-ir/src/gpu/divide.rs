//! Division by a constant, by the multiplications of Granlund and Montgomery.

use crate::{BinaryOp, Builder, Function, Op, Value};

/// Replaces each integer division or remainder by a constant, other than 0, 1 and signed -1.
pub(crate) fn divide_by_multiplying(func: &mut Function) {
    func.rewrite(|b, value| {
        let inst = &b.func[value];
        let Op::Binary(op) = inst.op else { return None };
        let (ty, x) = (inst.ty, inst.args[0]);
        let divisor = b.func.as_const(inst.args[1]).filter(|_| op.is_division())?;
        let is_signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let quotient = match (is_signed, ty.signed(divisor)) {
            (_, 0 | 1) | (true, -1) => return None,
            (true, divisor) => signed_quotient(b, x, divisor),
            (false, _) => unsigned_quotient(b, x, divisor),
        };
        if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) {
            return Some(quotient);
        }
        let whole = b.binary_imm(BinaryOp::Mul, quotient, divisor);
        Some(b.binary(BinaryOp::Sub, x, whole))
    });
}

/// The least `n` with `2^n >= divisor`, for a divisor of at least 2.
fn log2_up(divisor: u64) -> u32 {
    (divisor - 1).ilog2() + 1
}

fn unsigned_quotient(b: &mut Builder<'_>, x: Value, divisor: u64) -> Value {
    let (width, log) = (b.ty(x).bits(), log2_up(divisor));
    if divisor.is_power_of_two() {
        return b.binary_imm(BinaryOp::LShr, x, log.into());
    }
    let (divisor, scale) = (u128::from(divisor), 1_u128 << (width + log - 1));
    let factor = scale.div_ceil(divisor);
    let scaled = if factor * divisor - scale <= 1 << (log - 1) {
        b.binary_imm(BinaryOp::UMulHi, x, factor as u64)
    } else {
        // The factor needs one more bit. Its top bit adds `x`, by way of a sum that cannot carry.
        let low_bits = (((1 << log) - divisor) << width) / divisor + 1;
        let high = b.binary_imm(BinaryOp::UMulHi, x, low_bits as u64);
        let gap = b.binary(BinaryOp::Sub, x, high);
        let half_gap = b.binary_imm(BinaryOp::LShr, gap, 1);
        b.binary(BinaryOp::Add, half_gap, high)
    };
    b.binary_imm(BinaryOp::LShr, scaled, (log - 1).into())
}

fn signed_quotient(b: &mut Builder<'_>, x: Value, divisor: i64) -> Value {
    let size = divisor.unsigned_abs();
    let (width, log) = (b.ty(x).bits(), log2_up(size));
    let sign = b.binary_imm(BinaryOp::AShr, x, (width - 1).into());
    let quotient = if size.is_power_of_two() {
        let bias = b.binary_imm(BinaryOp::LShr, sign, (width - log).into());
        let biased = b.binary(BinaryOp::Add, x, bias);
        b.binary_imm(BinaryOp::AShr, biased, log.into())
    } else {
        // Read as signed, the factor is short by 2^width, which adding `x` makes up for.
        let factor = (1_u128 << (width + log - 1)) / u128::from(size) + 1;
        let high = b.binary_imm(BinaryOp::SMulHi, x, factor as u64);
        let scaled = b.binary(BinaryOp::Add, high, x);
        let floor = b.binary_imm(BinaryOp::AShr, scaled, (log - 1).into());
        b.binary(BinaryOp::Sub, floor, sign)
    };
    if divisor > 0 {
        return quotient;
    }
    let zero = b.constant(b.ty(x), 0);
    b.binary(BinaryOp::Sub, zero, quotient)
}

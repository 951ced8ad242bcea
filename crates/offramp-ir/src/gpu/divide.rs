//! Division by a constant, by the multiplications of Granlund and Montgomery.

use crate::{BinaryOp, Builder, CastOp, Flags, Function, Op, Value};

/// How many instructions deep the sign of a dividend is looked for.
const MAX_DEPTH: usize = 5;

/// Replaces each integer division or remainder by a constant, other than 0, 1 and signed -1.
pub(crate) fn divide_by_multiplying(func: &mut Function) {
    func.rewrite(multiply_for_division);
}

/// What stands for `value`, if it is such a division or remainder.
pub(crate) fn multiply_for_division(b: &mut Builder<'_>, value: Value) -> Option<Value> {
    let inst = &b.func[value];
    let Op::Binary(op) = inst.op else { return None };
    let (ty, x) = (inst.ty, inst.args[0]);
    let divisor = b.func.as_const(inst.args[1]).filter(|_| op.is_division())?;
    let is_signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
    let quotient = match (is_signed, ty.signed(divisor)) {
        (_, 0 | 1) | (true, -1) => return None,
        (true, 2..) if least(b.func, x, MAX_DEPTH).is_some_and(|least| least >= 0) => {
            natural_quotient(b, x, divisor)
        }
        (true, divisor) => signed_quotient(b, x, divisor),
        (false, _) => unsigned_quotient(b, x, divisor),
    };
    if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) {
        return Some(quotient);
    }
    let whole = b.binary_imm(BinaryOp::Mul, quotient, divisor);
    Some(b.binary(BinaryOp::Sub, x, whole))
}

/// A number that `value`, read as signed, is never below.
fn least(func: &Function, value: Value, depth: usize) -> Option<i64> {
    let inst = &func[value];
    if let Some(bits) = func.as_const(value) {
        return Some(inst.ty.signed(bits));
    }
    let depth = depth.checked_sub(1)?;
    let operand = |index: usize| least(func, inst.args[index], depth);
    let constant = || func.as_const(inst.args[1]).map(|bits| inst.ty.signed(bits));
    match inst.op {
        Op::Cast(CastOp::ZExt) => Some(0),
        Op::Cast(CastOp::SExt) => operand(0),
        Op::Binary(BinaryOp::Add) if inst.flags.contains(Flags::NSW) => {
            operand(0)?.checked_add(operand(1)?)
        }
        Op::Binary(BinaryOp::Sub) if inst.flags.contains(Flags::NSW) => {
            operand(0)?.checked_sub(constant()?)
        }
        Op::Binary(BinaryOp::And) => (constant()? >= 0).then_some(0),
        Op::Binary(BinaryOp::SMax) => operand(0).max(operand(1)),
        Op::Phi(_) => {
            let only_rises = |next: Value| match (&func[next].op, &func[next].args[..]) {
                (Op::Binary(BinaryOp::Add), &[from, step]) => {
                    let is_upward = least(func, step, depth).is_some_and(|step| step >= 0);
                    from == value && is_upward && func[next].flags.contains(Flags::NSW)
                }
                _ => false,
            };
            let starts = inst.args.iter().filter(|&&entry| !only_rises(entry));
            starts.map(|&start| least(func, start, depth)).min()?
        }
        _ => None,
    }
}

/// `x / divisor` where neither has its top bit set, which leaves the factor room.
fn natural_quotient(b: &mut Builder<'_>, x: Value, divisor: u64) -> Value {
    let (width, log) = (b.ty(x).bits(), log2_up(divisor));
    if divisor.is_power_of_two() {
        return b.binary_imm(BinaryOp::LShr, x, log.into());
    }
    let factor = (1_u128 << (width + log - 1)).div_ceil(divisor.into());
    let scaled = b.binary_imm(BinaryOp::UMulHi, x, factor as u64);
    b.binary_imm(BinaryOp::LShr, scaled, (log - 1).into())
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
        // A smaller shift often serves, and then the factor is positive.
        let is_exact = |&shift: &u32| {
            let scale = 1_u128 << (width + shift);
            u128::from(size) - scale % u128::from(size) <= 2 << shift
        };
        let shift = (0..log - 1).find(is_exact).unwrap_or(log - 1);
        let factor = (1_u128 << (width + shift)) / u128::from(size) + 1;
        let mut scaled = b.binary_imm(BinaryOp::SMulHi, x, factor as u64);
        if factor >> (width - 1) != 0 {
            // Read as signed, the factor is short by 2^width, which adding `x` makes up for.
            scaled = b.binary(BinaryOp::Add, scaled, x);
        }
        let floor = b.binary_imm(BinaryOp::AShr, scaled, shift.into());
        b.binary(BinaryOp::Sub, floor, sign)
    };
    if divisor > 0 {
        return quotient;
    }
    let zero = b.constant(b.ty(x), 0);
    b.binary(BinaryOp::Sub, zero, quotient)
}

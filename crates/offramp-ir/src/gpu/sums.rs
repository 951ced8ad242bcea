//! Regrouping of sums, so that the copies of an unrolled loop share their variable part.

use rustc_hash::FxHashMap;

use crate::{BinaryOp, Function, Op, Value};

/// Turns `x + (y + constant)` into `(x + y) + constant` wherever several sums have that `x` and `y`.
/// The result may wrap on the way, so run it after passes that need to know that none does.
pub(super) fn share_sums(func: &mut Function) {
    let operands = |value: Value| match (&func[value].op, &func[value].args[..]) {
        (Op::Binary(BinaryOp::Add), &[x, y]) => Some((x, y)),
        _ => None,
    };
    let split = |(x, inner): (Value, Value)| {
        let (y, constant) = operands(inner)?;
        func.as_const(constant).filter(|_| func.as_const(x).is_none()).map(|bits| (x, y, bits))
    };
    let find = |value: Value| {
        let (x, y) = operands(value)?;
        Some((value, split((x, y)).or_else(|| split((y, x)))?))
    };
    let sums: FxHashMap<_, _> = func.placed().filter_map(find).collect();
    let mut sharers: FxHashMap<_, usize> = FxHashMap::default();
    for &(x, y, _) in sums.values() {
        *sharers.entry((x, y)).or_default() += 1;
    }
    func.rewrite(|b, value| {
        let &(x, y, constant) = sums.get(&value)?;
        (sharers[&(x, y)] > 1).then(|| {
            let shared = b.binary(BinaryOp::Add, x, y);
            b.binary_imm(BinaryOp::Add, shared, constant)
        })
    });
}

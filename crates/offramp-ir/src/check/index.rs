//! Writes a pointer's offset as an index times a scale, plus a constant.

use smallvec::SmallVec;

use super::Indexing;
use super::trace::parents;
use crate::{BinaryOp, Builder, CastOp, Function, Op, Type, Value};

/// How many offsets and casts are followed back from an access.
const MAX_STEPS: usize = 16;
/// A larger factor stays part of its term.
const MAX_SCALE: i64 = 1 << 32;

/// A byte offset: a constant, plus `i64` terms that each have a positive factor. All of it wraps.
#[derive(Default)]
pub(super) struct Sum {
    terms: SmallVec<[(Value, i64); 2]>,
    constant: i64,
}

impl Sum {
    /// How far `pointer` is from an earlier one, which comes second.
    pub(super) fn of(func: &Function, mut pointer: Value) -> (Self, Value) {
        let mut sum = Self::default();
        for _ in 0..MAX_STEPS {
            let inst = &func[pointer];
            match inst.op {
                _ if parents(inst).is_empty() => break,
                Op::PtrAdd => sum.add(func, inst.args[1]),
                Op::Cast(_) => {}
                _ => break,
            }
            pointer = inst.args[0];
        }
        (sum, pointer)
    }

    pub(super) fn add(&mut self, func: &Function, mut bytes: Value) {
        if let Some(bits) = func.as_const(bytes) {
            self.constant = self.constant.wrapping_add(bits as i64);
            return;
        }
        let mut scale: i64 = 1;
        while let Some(larger) = factor(func, bytes).and_then(|factor| scale.checked_mul(factor)) {
            if larger > MAX_SCALE {
                break;
            }
            (bytes, scale) = (func[bytes].args[0], larger);
        }
        self.terms.push((bytes, scale));
    }

    /// The index, as narrow as it can be. One that is always zero gets the scale `align`.
    pub(super) fn index(&self, b: &mut Builder<'_>, align: u32) -> (Value, Indexing) {
        let scale = self.terms.iter().map(|term| term.1).reduce(gcd).unwrap_or(align.into());
        let mut index = None;
        for &(term, factor) in &self.terms {
            let part = match factor / scale {
                1 => term,
                times => b.binary_imm(BinaryOp::Mul, term, times as u64),
            };
            index = Some(index.map_or(part, |sum| b.binary(BinaryOp::Add, sum, part)));
        }
        let index = index.unwrap_or_else(|| b.constant(Type::I32, 0));
        let (index, signed) = match b.func[index].op {
            Op::Cast(cast @ (CastOp::SExt | CastOp::ZExt)) => {
                let (narrow, signed) = (b.func[index].args[0], cast == CastOp::SExt);
                (b.resize(narrow, Type::I32, signed), signed)
            }
            _ => (index, true),
        };
        (index, Indexing { bits: b.ty(index).bits(), signed, scale, bias: self.constant })
    }
}

/// The positive constant that `value` multiplies its first operand by.
fn factor(func: &Function, value: Value) -> Option<i64> {
    let inst = &func[value];
    let bits = func.as_const(*inst.args.get(1)?)?;
    match inst.op {
        Op::Binary(BinaryOp::Mul) => i64::try_from(bits).ok().filter(|&factor| factor > 0),
        Op::Binary(BinaryOp::Shl) if bits < 63 => Some(1 << bits),
        _ => None,
    }
}

fn gcd(x: i64, y: i64) -> i64 {
    if y == 0 { x } else { gcd(y, x % y) }
}

/// The `i64` offset that `index` stands for.
pub(super) fn offset(b: &mut Builder<'_>, index: Value, indexing: &Indexing) -> Value {
    let wide = b.resize(index, Type::I64, indexing.signed);
    let scaled = b.binary_imm(BinaryOp::Mul, wide, indexing.scale as u64);
    b.binary_imm(BinaryOp::Add, scaled, indexing.bias as u64)
}

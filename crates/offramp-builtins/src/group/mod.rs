//! Collectives of sub-groups and work-groups, from lane shuffles, ballots and barriers.

mod ballot;
mod sub_group;
mod work_group;

use offramp_ir::{BinaryOp, Builder, Combine, Type, Value};

pub(crate) use sub_group::SubGroup;
pub(crate) use work_group::{WorkGroup, barrier};

use crate::emit::int_range;

fn combine(b: &mut Builder<'_>, how: Combine, x: Value, y: Value) -> Value {
    let op = match how {
        Combine::Add => BinaryOp::Add,
        Combine::Mul => BinaryOp::Mul,
        Combine::SMin => BinaryOp::SMin,
        Combine::SMax => BinaryOp::SMax,
        Combine::UMin => BinaryOp::UMin,
        Combine::UMax => BinaryOp::UMax,
        Combine::And => BinaryOp::And,
        Combine::Or => BinaryOp::Or,
        Combine::Xor => BinaryOp::Xor,
        Combine::FAdd => BinaryOp::FAdd,
        Combine::FMul => BinaryOp::FMul,
        Combine::FMin => BinaryOp::FMin,
        Combine::FMax => BinaryOp::FMax,
    };
    b.binary(op, x, y)
}

/// What an exclusive scan gives its first work-item.
fn identity(b: &mut Builder<'_>, how: Combine, ty: Type) -> Value {
    let bits = match how {
        Combine::Add | Combine::UMax | Combine::Or | Combine::Xor | Combine::FAdd => 0,
        Combine::Mul => 1,
        Combine::UMin | Combine::And => u64::MAX,
        Combine::SMin => int_range(ty, true).1,
        Combine::SMax => int_range(ty, true).0,
        Combine::FMul => ty.float_to_bits(1.0),
        Combine::FMin => ty.float_to_bits(f64::INFINITY),
        Combine::FMax => ty.float_to_bits(f64::NEG_INFINITY),
    };
    b.constant(ty, bits)
}

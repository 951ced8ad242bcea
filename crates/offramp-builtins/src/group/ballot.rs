//! Ballots. A set of lanes is an `i64` here, and an `i32x4` to the kernel.

use offramp_ir::{BinaryOp, Builder, GroupOp, IntCmp, Op, Query, Type, UnaryOp, Value};

/// The active lanes for which `condition` holds.
pub(super) fn lanes_where(b: &mut Builder<'_>, condition: Value) -> Value {
    b.push(Op::LaneBallot, Type::I64, &[condition])
}

pub(super) fn active_lanes(b: &mut Builder<'_>) -> Value {
    let always = b.constant(Type::I1, 1);
    lanes_where(b, always)
}

/// `lanes` moved up by the `i32` amount `by`.
pub(super) fn shifted(b: &mut Builder<'_>, lanes: u64, by: Value) -> Value {
    let (lanes, by) = (b.constant(Type::I64, lanes), b.resize(by, Type::I64, false));
    b.binary(BinaryOp::Shl, lanes, by)
}

/// The lanes before `lane`.
pub(super) fn below(b: &mut Builder<'_>, lane: Value) -> Value {
    let rest = shifted(b, u64::MAX, lane);
    b.not(rest)
}

/// The first `count` lanes, where `count` is from 1 to 64.
pub(super) fn first_lanes(b: &mut Builder<'_>, count: Value) -> Value {
    let last = b.binary_imm(BinaryOp::Sub, count, 1);
    let rest = shifted(b, !1, last);
    b.not(rest)
}

fn count_bits(b: &mut Builder<'_>, op: UnaryOp, lanes: Value) -> Value {
    let count = b.unary(op, lanes);
    b.resize(count, Type::I32, false)
}

pub(super) fn lowest(b: &mut Builder<'_>, lanes: Value) -> Value {
    count_bits(b, UnaryOp::Ctz, lanes)
}

/// The highest of `lanes`, or -1 if there is none.
pub(super) fn highest(b: &mut Builder<'_>, lanes: Value) -> Value {
    let (top, zeros) = (b.constant(Type::I32, 63), count_bits(b, UnaryOp::Clz, lanes));
    b.binary(BinaryOp::Sub, top, zeros)
}

fn to_vector(b: &mut Builder<'_>, lanes: Value) -> Value {
    let upper = b.binary_imm(BinaryOp::LShr, lanes, 32);
    let [low, high] = [lanes, upper].map(|half| b.resize(half, Type::I32, false));
    let zero = b.constant(Type::I32, 0);
    b.build(&[low, high, zero, zero])
}

/// Those of `lanes` that the launch's largest sub-group has, even if this one is smaller.
fn within_full_sub_group(b: &mut Builder<'_>, lanes: Value) -> Value {
    let size = b.query(Query::MaxSubGroupSize, 0);
    let all = first_lanes(b, size);
    b.binary(BinaryOp::And, lanes, all)
}

/// The lanes that a ballot names.
fn from_vector(b: &mut Builder<'_>, ballot: Value) -> Value {
    let [low, high] = [0, 1].map(|lane| {
        let word = b.extract(ballot, lane);
        b.resize(word, Type::I64, false)
    });
    let high = b.binary_imm(BinaryOp::Shl, high, 32);
    let lanes = b.binary(BinaryOp::Or, low, high);
    within_full_sub_group(b, lanes)
}

/// Whether bit `index` of the 128 in a ballot is set.
fn has_bit(b: &mut Builder<'_>, ballot: Value, index: Value) -> Value {
    let index = b.resize(index, Type::I32, false);
    let position = b.binary_imm(BinaryOp::LShr, index, 5);
    let word = b.push(Op::ExtractDynamic, Type::I32, &[ballot, position]);
    let moved = b.binary(BinaryOp::LShr, word, index);
    let bit = b.binary_imm(BinaryOp::And, moved, 1);
    b.icmp_imm(IntCmp::Ne, bit, 0)
}

/// The lanes that stand in the relation that `op` names to this one.
fn relative_mask(b: &mut Builder<'_>, op: GroupOp, lane: Value) -> Value {
    let from_here = match op {
        GroupOp::EqMask => 1,
        GroupOp::GeMask | GroupOp::LtMask => u64::MAX,
        _ => !1,
    };
    let lanes = shifted(b, from_here, lane);
    if matches!(op, GroupOp::LtMask | GroupOp::LeMask) {
        return b.not(lanes);
    }
    within_full_sub_group(b, lanes)
}

fn count_among(b: &mut Builder<'_>, ballot: Value, among: Value) -> Value {
    let lanes = from_vector(b, ballot);
    let counted = b.binary(BinaryOp::And, lanes, among);
    count_bits(b, UnaryOp::Popcount, counted)
}

/// Expands `op`, if it makes or reads a ballot.
pub(super) fn expand(
    b: &mut Builder<'_>,
    op: GroupOp,
    lane: Value,
    args: &[Value],
) -> Option<Value> {
    Some(match (op, args) {
        (GroupOp::Ballot, &[condition]) => {
            let lanes = lanes_where(b, condition);
            to_vector(b, lanes)
        }
        (GroupOp::InverseBallot, &[ballot]) => has_bit(b, ballot, lane),
        (GroupOp::BallotBitExtract, &[ballot, index]) => has_bit(b, ballot, index),
        (GroupOp::BallotBitCount, &[ballot]) => {
            let all = b.constant(Type::I64, u64::MAX);
            count_among(b, ballot, all)
        }
        (GroupOp::BallotInclusiveCount, &[ballot]) => {
            let among = relative_mask(b, GroupOp::LeMask, lane);
            count_among(b, ballot, among)
        }
        (GroupOp::BallotExclusiveCount, &[ballot]) => {
            let among = below(b, lane);
            count_among(b, ballot, among)
        }
        (GroupOp::BallotFindLsb, &[ballot]) => {
            let lanes = from_vector(b, ballot);
            lowest(b, lanes)
        }
        (GroupOp::BallotFindMsb, &[ballot]) => {
            let lanes = from_vector(b, ballot);
            highest(b, lanes)
        }
        (
            GroupOp::EqMask | GroupOp::GeMask | GroupOp::GtMask | GroupOp::LeMask | GroupOp::LtMask,
            [],
        ) => {
            let lanes = relative_mask(b, op, lane);
            to_vector(b, lanes)
        }
        _ => return None,
    })
}

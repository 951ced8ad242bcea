//! Work-item queries, and the collectives of work-groups and sub-groups.

use offramp_ir::{Combine, GroupOp, Op, Query, Scope, Type, Value};
use smallvec::SmallVec;

use super::{Call, Kind};

/// What a collective's first operand and its result are. OpenCL C passes truth values as `int`.
#[derive(Clone, Copy)]
struct Shape {
    takes_truth: bool,
    gives_truth: bool,
}

const PLAIN: Shape = Shape { takes_truth: false, gives_truth: false };
const TEST: Shape = Shape { takes_truth: false, gives_truth: true };
const LOGICAL: Shape = Shape { takes_truth: true, gives_truth: true };

/// The collectives that combine nothing, by their names after the group's.
const SIMPLE: [(&str, GroupOp, Shape); 25] = [
    ("all", GroupOp::All, LOGICAL),
    ("any", GroupOp::Any, LOGICAL),
    ("all_equal", GroupOp::AllEqual, TEST),
    ("elect", GroupOp::Elect, TEST),
    ("broadcast", GroupOp::Broadcast, PLAIN),
    ("broadcast_first", GroupOp::BroadcastFirst, PLAIN),
    ("ballot", GroupOp::Ballot, Shape { takes_truth: true, gives_truth: false }),
    ("inverse_ballot", GroupOp::InverseBallot, TEST),
    ("ballot_bit_extract", GroupOp::BallotBitExtract, TEST),
    ("ballot_bit_count", GroupOp::BallotBitCount, PLAIN),
    ("ballot_inclusive_scan", GroupOp::BallotInclusiveCount, PLAIN),
    ("ballot_exclusive_scan", GroupOp::BallotExclusiveCount, PLAIN),
    ("ballot_find_lsb", GroupOp::BallotFindLsb, PLAIN),
    ("ballot_find_msb", GroupOp::BallotFindMsb, PLAIN),
    ("eq_mask", GroupOp::EqMask, PLAIN),
    ("ge_mask", GroupOp::GeMask, PLAIN),
    ("gt_mask", GroupOp::GtMask, PLAIN),
    ("le_mask", GroupOp::LeMask, PLAIN),
    ("lt_mask", GroupOp::LtMask, PLAIN),
    ("shuffle", GroupOp::Shuffle, PLAIN),
    ("shuffle_xor", GroupOp::ShuffleXor, PLAIN),
    ("shuffle_up", GroupOp::ShuffleUp, PLAIN),
    ("shuffle_down", GroupOp::ShuffleDown, PLAIN),
    ("rotate", GroupOp::Rotate, PLAIN),
    ("clustered_rotate", GroupOp::Rotate, PLAIN),
];

/// The collectives whose names go on to say how they combine.
const COMBINING: [(&str, GroupOp); 4] = [
    ("reduce_", GroupOp::Reduce),
    ("scan_inclusive_", GroupOp::InclusiveScan),
    ("scan_exclusive_", GroupOp::ExclusiveScan),
    ("clustered_reduce_", GroupOp::ClusteredReduce),
];

/// `get_global_id` and its kin, which the IR names as OpenCL C does.
pub(super) fn query(call: &mut Call<'_, '_>) -> Option<Value> {
    let query = Query::from_name(call.name.strip_prefix("get_")?)?;
    match (query.has_dimension(), call.args) {
        _ if query == Query::PrintfBuffer => None,
        (true, &[dimension]) => Some(call.b.query_dynamic(query, dimension)),
        (false, []) => Some(call.b.query(query, 0)),
        _ => None,
    }
}

pub(super) fn collective(call: &mut Call<'_, '_>) -> Option<Value> {
    let (scope, name) = match call.name.trim_start_matches("get_").split_once("_group_")? {
        ("work", name) => (Scope::WorkGroup, name),
        ("sub", name) => (Scope::SubGroup, name),
        _ => return None,
    };
    // Every collective of a sub-group is over its active work-items.
    let name = name.strip_prefix("non_uniform_").unwrap_or(name);
    let (op, combine, shape) = match SIMPLE.iter().find(|entry| entry.0 == name) {
        Some(&(_, op, shape)) => (op, None, shape),
        None => {
            let (op, how) =
                COMBINING.iter().find_map(|&(start, op)| Some((op, name.strip_prefix(start)?)))?;
            let (how, shape) = how.strip_prefix("logical_").map_or((how, PLAIN), |h| (h, LOGICAL));
            (op, Some(combination(how, call.kind()?)?), shape)
        }
    };
    let mut args = SmallVec::<[Value; 4]>::from_slice(call.args);
    if shape.takes_truth {
        let first = args.first_mut()?;
        *first = call.is_nonzero(*first);
    }
    let ty = if shape.gives_truth { Type::I1 } else { call.ty };
    let result = call.b.push(Op::Group(scope, op, combine), ty, &args);
    Some(if shape.gives_truth { call.truth(result) } else { result })
}

fn combination(name: &str, kind: Kind) -> Option<Combine> {
    Some(match name {
        "add" => kind.pick(Combine::Add, Combine::Add, Combine::FAdd),
        "mul" => kind.pick(Combine::Mul, Combine::Mul, Combine::FMul),
        "min" => kind.pick(Combine::SMin, Combine::UMin, Combine::FMin),
        "max" => kind.pick(Combine::SMax, Combine::UMax, Combine::FMax),
        "and" | "or" | "xor" => Combine::from_name(name)?,
        _ => return None,
    })
}

//! Collectives over the active work-items of a sub-group, which may be any of them.

use offramp_ir::{
    BinaryOp, Builder, Combine, FloatCmp, GroupOp, IntCmp, Op, Query, Target, Type, Value,
};

use super::{ballot, combine, identity};
use crate::emit::Emit;

/// The sub-group of the running work-item.
#[derive(Clone, Copy)]
pub(crate) struct SubGroup {
    /// The lanes in a full one: a power of two, at most 64.
    pub(super) size: u32,
    /// This work-item's lane.
    pub(super) lane: Value,
}

impl SubGroup {
    pub(crate) fn new(b: &mut Builder<'_>, target: &Target) -> Self {
        Self { size: target.sub_group_size, lane: b.query(Query::SubGroupLocalId, 0) }
    }

    /// Expands `op`; `None` if its operands do not fit it.
    pub(crate) fn expand(
        self,
        b: &mut Builder<'_>,
        op: GroupOp,
        how: Option<Combine>,
        args: &[Value],
    ) -> Option<Value> {
        Some(match (op, args) {
            (GroupOp::Any, &[condition]) => any(b, condition),
            (GroupOp::All, &[condition]) => all(b, condition),
            (GroupOp::AllEqual, &[x]) => self.all_equal(b, x),
            (GroupOp::Elect, []) => {
                let first = first_active(b);
                b.icmp(IntCmp::Eq, self.lane, first)
            }
            (GroupOp::BroadcastFirst, &[x]) => {
                let first = first_active(b);
                self.read(b, x, first)
            }
            (GroupOp::Broadcast | GroupOp::Shuffle, &[x, lane]) => self.read(b, x, lane),
            (GroupOp::ShuffleXor, &[x, mask]) => self.read_relative(b, x, BinaryOp::Xor, mask),
            (GroupOp::ShuffleUp, &[x, delta]) => self.read_relative(b, x, BinaryOp::Sub, delta),
            (GroupOp::ShuffleDown, &[x, delta]) => self.read_relative(b, x, BinaryOp::Add, delta),
            (GroupOp::Rotate, &[x, delta]) => {
                let size = b.query(Query::MaxSubGroupSize, 0);
                self.rotate(b, x, delta, size)
            }
            (GroupOp::Rotate, &[x, delta, cluster]) => self.rotate(b, x, delta, cluster),
            (GroupOp::InclusiveScan, &[x]) => self.inclusive_scan(b, how?, x),
            (GroupOp::ExclusiveScan, &[x]) => {
                let inclusive = self.inclusive_scan(b, how?, x);
                self.exclude_own(b, how?, inclusive)
            }
            (GroupOp::Reduce, &[x]) => {
                let (inclusive, active) =
                    (self.inclusive_scan(b, how?, x), ballot::active_lanes(b));
                let last = ballot::highest(b, active);
                self.read(b, inclusive, last)
            }
            (GroupOp::ClusteredReduce, &[x, cluster]) => self.reduce_cluster(b, how?, x, cluster),
            _ => return ballot::expand(b, op, self.lane, args),
        })
    }

    /// The value of `x` in another lane, moved 32 bits at a time.
    fn read(self, b: &mut Builder<'_>, x: Value, lane: Value) -> Value {
        if self.size == 1 {
            return x;
        }
        let lane = b.resize(lane, Type::I32, false);
        let lane = b.binary_imm(BinaryOp::And, lane, (self.size - 1).into());
        b.map_lanes(x, |b, scalar| {
            let ty = b.ty(scalar);
            let bits = b.bits_of(scalar);
            let read_word = |b: &mut Builder<'_>, bits| {
                let word = b.resize(bits, Type::I32, false);
                let word = b.push(Op::LaneShuffle, Type::I32, &[word, lane]);
                b.resize(word, ty.as_int(), false)
            };
            let mut moved = read_word(b, bits);
            if ty.bits() == 64 {
                let high = b.binary_imm(BinaryOp::LShr, bits, 32);
                let high = read_word(b, high);
                let high = b.binary_imm(BinaryOp::Shl, high, 32);
                moved = b.binary(BinaryOp::Or, moved, high);
            }
            b.reinterpret(moved, ty)
        })
    }

    fn read_relative(self, b: &mut Builder<'_>, x: Value, op: BinaryOp, by: Value) -> Value {
        let by = b.resize(by, Type::I32, false);
        let lane = b.binary(op, self.lane, by);
        self.read(b, x, lane)
    }

    /// The value of `x` in lane `source`, or this lane's own if `source` is negative.
    fn read_if_any(self, b: &mut Builder<'_>, x: Value, source: Value) -> (Value, Value) {
        let exists = b.icmp_imm(IntCmp::Sge, source, 0);
        let lane = b.select(exists, source, self.lane);
        (exists, self.read(b, x, lane))
    }

    /// The first lane of this lane's cluster of `size` lanes.
    fn cluster_start(self, b: &mut Builder<'_>, size: Value) -> Value {
        let offset = b.binary(BinaryOp::URem, self.lane, size);
        b.binary(BinaryOp::Sub, self.lane, offset)
    }

    fn rotate(self, b: &mut Builder<'_>, x: Value, delta: Value, cluster: Value) -> Value {
        let [delta, cluster] = [delta, cluster].map(|n| b.resize(n, Type::I32, false));
        let moved = b.binary(BinaryOp::Add, self.lane, delta);
        let offset = b.binary(BinaryOp::URem, moved, cluster);
        let start = self.cluster_start(b, cluster);
        let lane = b.binary(BinaryOp::Add, start, offset);
        self.read(b, x, lane)
    }

    fn all_equal(self, b: &mut Builder<'_>, x: Value) -> Value {
        let first = first_active(b);
        let other = self.read(b, x, first);
        let equal = if b.ty(x).is_float() {
            b.fcmp(FloatCmp::Oeq, x, other)
        } else if b.ty(x).is_bool() {
            let differs = b.binary(BinaryOp::Xor, x, other);
            b.not(differs)
        } else {
            b.icmp(IntCmp::Eq, x, other)
        };
        let equal = if b.ty(x).is_vector() { b.push(Op::All, Type::I1, &[equal]) } else { equal };
        all(b, equal)
    }

    /// The nearest of `lanes` below this one, or -1.
    fn predecessor(self, b: &mut Builder<'_>, lanes: Value) -> Value {
        let below = ballot::below(b, self.lane);
        let earlier = b.binary(BinaryOp::And, lanes, below);
        ballot::highest(b, earlier)
    }

    fn inclusive_scan(self, b: &mut Builder<'_>, how: Combine, x: Value) -> Value {
        if self.size == 1 {
            return x;
        }
        let active = ballot::active_lanes(b);
        let carried = b.binary_imm(BinaryOp::Add, active, 1);
        let past_gap = b.binary(BinaryOp::And, active, carried);
        let has_no_gap = b.icmp_imm(IntCmp::Eq, past_gap, 0);
        b.either(
            has_no_gap,
            |b| self.scan_without_gaps(b, how, x),
            |b| self.scan_among(b, how, x, active),
        )
    }

    /// An inclusive scan for when every lane below an active one is active too.
    pub(super) fn scan_without_gaps(self, b: &mut Builder<'_>, how: Combine, x: Value) -> Value {
        (0..self.size.ilog2()).fold(x, |sum, step| {
            let source = b.binary_imm(BinaryOp::Sub, self.lane, 1 << step);
            self.absorb(b, how, sum, source)
        })
    }

    /// An inclusive scan over `lanes`. Each lane follows a link to an earlier one, and takes over
    /// that lane's link, which doubles its reach.
    fn scan_among(self, b: &mut Builder<'_>, how: Combine, mut sum: Value, lanes: Value) -> Value {
        let mut link = self.predecessor(b, lanes);
        for step in 0..self.size.ilog2() {
            if step > 0 {
                link = self.read_if_any(b, link, link).1;
            }
            sum = self.absorb(b, how, sum, link);
        }
        sum
    }

    /// Combines `sum` with that of lane `source`, unless `source` is negative.
    fn absorb(self, b: &mut Builder<'_>, how: Combine, sum: Value, source: Value) -> Value {
        let (exists, earlier) = self.read_if_any(b, sum, source);
        let combined = combine(b, how, earlier, sum);
        b.select(exists, combined, sum)
    }

    /// Turns an inclusive scan into an exclusive one.
    pub(super) fn exclude_own(self, b: &mut Builder<'_>, how: Combine, inclusive: Value) -> Value {
        let nothing = identity(b, how, b.ty(inclusive));
        if self.size == 1 {
            return nothing;
        }
        let active = ballot::active_lanes(b);
        let source = self.predecessor(b, active);
        let (exists, earlier) = self.read_if_any(b, inclusive, source);
        b.select(exists, earlier, nothing)
    }

    fn reduce_cluster(self, b: &mut Builder<'_>, how: Combine, x: Value, cluster: Value) -> Value {
        let cluster = b.resize(cluster, Type::I32, false);
        let cluster = b.binary_imm(BinaryOp::UMin, cluster, self.size.into());
        let (start, span) = (self.cluster_start(b, cluster), ballot::first_lanes(b, cluster));
        let start = b.resize(start, Type::I64, false);
        let (own, active) = (b.binary(BinaryOp::Shl, span, start), ballot::active_lanes(b));
        let lanes = b.binary(BinaryOp::And, own, active);
        let (inclusive, last) = (self.scan_among(b, how, x, lanes), ballot::highest(b, lanes));
        self.read(b, inclusive, last)
    }
}

fn first_active(b: &mut Builder<'_>) -> Value {
    let active = ballot::active_lanes(b);
    ballot::lowest(b, active)
}

fn any(b: &mut Builder<'_>, condition: Value) -> Value {
    let lanes = ballot::lanes_where(b, condition);
    b.icmp_imm(IntCmp::Ne, lanes, 0)
}

fn all(b: &mut Builder<'_>, condition: Value) -> Value {
    let fails = b.not(condition);
    let any_fails = any(b, fails);
    b.not(any_fails)
}

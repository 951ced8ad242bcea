//! Collectives, with sub-groups of every size in use, partial ones, and lanes that sit out.

use offramp_ir::{
    Arch, ArgInfo, Builder, Combine, Function, GroupOp, IntCmp, KernelInfo, Module, Op, Query,
    Scope, Space, Target, Type, Value,
};
use proptest::collection::vec;
use proptest::prelude::{Strategy, any, proptest};
use proptest::sample::select;

use crate::machine::{Machine, pack};
use crate::{expanded, seeded};

const SIZES: [u32; 4] = [1, 8, 32, 64];
const SCANS: [GroupOp; 3] = [GroupOp::Reduce, GroupOp::InclusiveScan, GroupOp::ExclusiveScan];

/// A work-item whose value is this takes no part, and keeps it.
const ABSENT: u64 = 0;

fn target(sub_group_size: u32) -> Target {
    Target { sub_group_size, ..Target::baseline(Arch::Amdgcn, "") }
}

/// Runs a group that replaces each of `values` with what `body` makes of it.
fn run(size: u32, values: &[u64], body: impl FnOnce(&mut Builder<'_>, Value) -> Value) -> Vec<u64> {
    let pointer = Type::ptr(Space::Global);
    let mut func = Function::new("collective", &[pointer], Type::VOID);
    func.kernel =
        Some(KernelInfo { args: vec![ArgInfo::of_type(pointer)], ..KernelInfo::default() });
    let base = func.params()[0];
    let mut b = Builder::new(&mut func);
    let (item, inside, after) = (b.query(Query::LocalId, 0), b.add_block(), b.add_block());
    let address = b.ptr_index(base, item, 8);
    let x = b.load(Type::I64, address, 8);
    let takes_part = b.icmp_imm(IntCmp::Ne, x, ABSENT);
    b.branch(takes_part, inside, after);
    b.block = inside;
    let result = body(&mut b, x);
    let result = b.resize(result, Type::I64, false);
    b.store(address, result, 8);
    b.jump(after);
    b.block = after;
    b.ret(None);

    let module = expanded(Module { functions: vec![func], ..Module::default() }, &target(size));
    let mut machine = Machine::new(&module, size);
    let buffer = machine.allocate(&pack(values, Type::I64));
    machine.launch(values.len() as u64, &[buffer]);
    machine.read(buffer, Type::I64.with_lanes(values.len() as u16))
}

/// What each present work-item should get, from its lane and the values of its run of `size`.
fn expect(size: usize, values: &[u64], each: impl Fn(usize, &[u64]) -> u64) -> Vec<u64> {
    let items = values.chunks(size).flat_map(|run| (0..run.len()).map(move |lane| (lane, run)));
    items.map(|(lane, run)| if run[lane] == ABSENT { ABSENT } else { each(lane, run) }).collect()
}

fn product(op: GroupOp, lane: usize, run: &[u64]) -> u64 {
    let end = match op {
        GroupOp::InclusiveScan => lane + 1,
        GroupOp::ExclusiveScan => lane,
        _ => run.len(),
    };
    run[..end].iter().filter(|&&x| x != ABSENT).fold(1, |product, &x| product.wrapping_mul(x))
}

fn sub_group(b: &mut Builder<'_>, op: GroupOp, ty: Type, args: &[Value]) -> Value {
    b.push(Op::Group(Scope::SubGroup, op, None), ty, args)
}

/// Odd, so that products keep every factor's mark.
fn present() -> impl Strategy<Value = Vec<u64>> {
    vec(any::<u64>().prop_map(|x| x | 1), 1..150)
}

/// None, a few or most are absent.
fn with_gaps() -> impl Strategy<Value = Vec<u64>> {
    (present(), select(&[0, 1, 6])).prop_map(|(values, eighths)| {
        values.into_iter().map(|x| if x >> 61 < eighths { ABSENT } else { x }).collect()
    })
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn sub_group_scans_skip_absent_lanes(size in select(&SIZES), op in select(&SCANS), values in with_gaps()) {
        let scan = Op::Group(Scope::SubGroup, op, Some(Combine::Mul));
        let found = run(size, &values, |b, x| b.push(scan, Type::I64, &[x]));
        assert_eq!(found, expect(size as usize, &values, |lane, run| product(op, lane, run)));
    }

    #[test]
    fn clusters_reduce_apart(size in select(&SIZES), log in 0..7u32, values in with_gaps()) {
        let (cluster, op) = (size.min(1 << log), GroupOp::ClusteredReduce);
        let found = run(size, &values, |b, x| {
            let cluster = b.constant(Type::I32, cluster.into());
            b.push(Op::Group(Scope::SubGroup, op, Some(Combine::Mul)), Type::I64, &[x, cluster])
        });
        assert_eq!(found, expect(cluster as usize, &values, |lane, run| product(op, lane, run)));
    }

    #[test]
    fn the_first_active_lane_leads(size in select(&SIZES), values in with_gaps()) {
        let first = |run: &[u64]| run.iter().position(|&x| x != ABSENT).unwrap();
        let found = run(size, &values, |b, x| sub_group(b, GroupOp::BroadcastFirst, Type::I64, &[x]));
        assert_eq!(found, expect(size as usize, &values, |_, run| run[first(run)]));
        let found = run(size, &values, |b, _| sub_group(b, GroupOp::Elect, Type::I1, &[]));
        assert_eq!(found, expect(size as usize, &values, |lane, run| (lane == first(run)).into()));
    }

    #[test]
    fn ballots_count_active_votes(size in select(&SIZES), values in with_gaps()) {
        let votes = |run: &[u64]| run.iter().filter(|&&x| (x as i64) < 0).count() as u64;
        let count = |op| run(size, &values, |b, x| {
            let vote = b.icmp_imm(IntCmp::Slt, x, 0);
            let ballot = sub_group(b, GroupOp::Ballot, Type::I32.with_lanes(4), &[vote]);
            sub_group(b, op, Type::I32, &[ballot])
        });
        let size = size as usize;
        assert_eq!(count(GroupOp::BallotBitCount), expect(size, &values, |_, run| votes(run)));
        let inclusive = expect(size, &values, |lane, run| votes(&run[..=lane]));
        assert_eq!(count(GroupOp::BallotInclusiveCount), inclusive);
        let exclusive = expect(size, &values, |lane, run| votes(&run[..lane]));
        assert_eq!(count(GroupOp::BallotExclusiveCount), exclusive);
    }

    #[test]
    fn masks_span_a_full_sub_group_even_in_a_partial_one(size in select(&SIZES), values in present()) {
        let found = run(size, &values, |b, _| {
            let mask = sub_group(b, GroupOp::GeMask, Type::I32.with_lanes(4), &[]);
            sub_group(b, GroupOp::BallotBitCount, Type::I32, &[mask])
        });
        assert_eq!(found, expect(size as usize, &values, |lane, _| u64::from(size) - lane as u64));
    }

    #[test]
    fn rotation_wraps(size in select(&SIZES), delta in 0..64u64, values in present()) {
        let values: Vec<_> = values.into_iter().cycle().take(2 * size as usize).collect();
        let found = run(size, &values, |b, x| {
            let delta = b.constant(Type::I32, delta);
            sub_group(b, GroupOp::Rotate, Type::I64, &[x, delta])
        });
        let rotated = |lane, run: &[u64]| run[(lane + delta as usize) % run.len()];
        assert_eq!(found, expect(size as usize, &values, rotated));
    }

    #[test]
    fn work_group_scans_can_follow_each_other(size in select(&SIZES), op in select(&SCANS), values in present()) {
        let scan = |op| Op::Group(Scope::WorkGroup, op, Some(Combine::Mul));
        let found = run(size, &values, |b, x| {
            let once = b.push(scan(GroupOp::InclusiveScan), Type::I64, &[x]);
            b.push(scan(op), Type::I64, &[once])
        });
        let once = expect(values.len(), &values, |lane, run| product(GroupOp::InclusiveScan, lane, run));
        assert_eq!(found, expect(values.len(), &once, |lane, run| product(op, lane, run)));
    }

    #[test]
    fn work_groups_broadcast(size in select(&SIZES), source in 0..150usize, values in present()) {
        let source = source % values.len();
        let found = run(size, &values, |b, x| {
            let id = b.constant(Type::I64, source as u64);
            b.push(Op::Group(Scope::WorkGroup, GroupOp::Broadcast, None), Type::I64, &[x, id])
        });
        assert_eq!(found, vec![values[source]; values.len()]);
    }
}

//! Finds the barriers that only some work-items reach, without ever waiting at one.
//!
//! If the whole group provably reaches each barrier together, nothing changes. Otherwise the
//! work-items compare their *stops*: the barrier that each has come to, or the end of the kernel.

use super::{Ledger, Test};
use crate::vectorize::{Divergence, Lanes};
use crate::{
    BinaryOp, Block, Builder, Fences, Flags, Function, IntCmp, Loc, Op, Scope, Type, Value, cfg,
    passes,
};

fn is_barrier(func: &Function, value: Value) -> bool {
    matches!(func[value].op, Op::Barrier { execution: Scope::WorkGroup, .. })
}

/// Whether no work-item can be elsewhere when another is at a barrier. `func` is reducible.
fn are_uniform(func: &Function) -> bool {
    let mut copy = func.clone();
    for value in func.placed() {
        if func[value].op == Op::LaneBallot || func[value].flags.contains(Flags::RACY) {
            copy[value].flags |= Flags::VOLATILE;
        }
    }
    cfg::unify_returns(&mut copy);
    let Some(divergence) = Divergence::new(&mut copy, Lanes::Group) else { return false };
    copy.blocks().all(|block| {
        divergence.waiting(block).is_empty()
            || !copy[block].insts.iter().any(|&value| is_barrier(&copy, value))
    })
}

/// Checks that the group agrees on each stop, unless it is sure to. Says whether anything changed.
pub(super) fn check_barriers(func: &mut Function, ledger: &mut Ledger<'_>, is_host: bool) -> bool {
    if !func.placed().any(|value| is_barrier(func, value)) || are_uniform(func) {
        return false;
    }
    let exit = cfg::unify_returns(func);
    if is_host {
        compare_in_turn(func, ledger);
    } else {
        meet_at_one_barrier(func, ledger, exit);
    }
    func.compact();
    passes::promote_slots(func);
    passes::make_reducible(func);
    true
}

fn barrier(b: &mut Builder<'_>, memory: Scope, fences: Fences) {
    b.push(Op::Barrier { execution: Scope::WorkGroup, memory, fences }, Type::VOID, &[]);
}

/// On the host, work-items come to their stops one after another and never wait. So each compares
/// its stop with that of the one before, unless that was an earlier one.
fn compare_in_turn(func: &mut Function, ledger: &mut Ledger<'_>) {
    // A stop is a count of stops, a bit for the end, and the site of the group's latest barrier.
    const ONE_STOP: u64 = 1 << 32;
    const END: u64 = 1 << 31;
    const SITE: u64 = END - 1;
    let (count, end) = (Builder::new(func).slot(8, 8), ledger.add_site(Test::End, Loc::default()));
    func.rewrite(|b, value| {
        let site = match b.func[value].op {
            Op::Return => end,
            _ if is_barrier(b.func, value) => ledger.add_site(Test::Barrier, b.loc),
            _ => return None,
        };
        let (cell, passed) = (ledger.scratch(b), b.load(Type::I64, count, 8));
        let reached = b.binary_imm(BinaryOp::Add, passed, ONE_STOP);
        b.store(count, reached, 8);
        let other = b.load(Type::I64, cell, 8);
        let latest = b.binary_imm(BinaryOp::And, other, SITE);
        let ending = b.binary_imm(BinaryOp::Or, reached, END);
        let ending = b.binary(BinaryOp::Or, ending, latest);
        let own =
            if site == end { ending } else { b.binary_imm(BinaryOp::Or, reached, site.into()) };
        let (is_current, differs) =
            (b.icmp(IntCmp::Uge, other, reached), b.icmp(IntCmp::Ne, other, own));
        let failed = b.binary(BinaryOp::And, is_current, differs);

        let [site, end] = [site, end].map(|site| b.constant(Type::I32, site.into()));
        let (has_ended, latest) =
            (b.icmp(IntCmp::Eq, other, ending), b.resize(latest, Type::I32, false));
        let others_site = b.select(has_ended, end, latest);
        ledger.check(b, Test::Meeting, failed, &[site, others_site]);
        b.store(cell, own, 8);
        None
    });
    func.prepend(|b| {
        let (cell, zero) = (ledger.scratch(b), b.constant(Type::I64, 0));
        b.store(count, zero, 8);
        b.store(cell, zero, 8);
        barrier(b, Scope::WorkGroup, Fences::LOCAL);
    });
}

/// A GPU may hang at a barrier that some never reach. So every stop leads to one barrier, which all
/// therefore do reach, and they go on from their stop only if they agree on it.
fn meet_at_one_barrier(func: &mut Function, ledger: &mut Ledger<'_>, exit: Block) {
    let (mut widest, mut all_fences) = (Scope::WorkGroup, Fences::LOCAL);
    // Each stop's site, the block that ends at it, and the block after it.
    let mut stops = Vec::new();
    func.rewrite(|b, value| {
        let Op::Barrier { execution: Scope::WorkGroup, memory, fences } = b.func[value].op else {
            return None;
        };
        (widest, all_fences) = (widest.max(memory), all_fences | fences);
        let after = b.add_block();
        stops.push((ledger.add_site(Test::Barrier, b.loc), b.block, after));
        b.jump(after);
        b.block = after;
        Some(value)
    });
    let home = cfg::defining_blocks(func);
    let crosses = |value: Value, block| {
        home[value.index()].is_some_and(|at| at != block && at != Block::ENTRY)
    };
    passes::demote(func, crosses, |_| false);

    let (meeting, end) = (func.add_block(), func.add_block());
    func[exit].insts.clear();
    Builder::at(func, exit).jump(end);
    stops.push((ledger.add_site(Test::End, Loc::default()), exit, end));
    let mut b = Builder::at(func, meeting);
    let own = b.phi(Type::I32, &[]);
    for &(site, before, after) in &stops {
        cfg::retarget(b.func, before, after, meeting);
        let site = b.constant(Type::I32, site.into());
        b.func[own].add_incoming(before, site);
    }
    let cell = ledger.scratch(&mut b);
    b.store(cell, own, 4);
    barrier(&mut b, widest, all_fences);
    let agreed = b.load(Type::I32, cell, 4);
    let differs = b.icmp(IntCmp::Ne, own, agreed);
    ledger.check(&mut b, Test::Meeting, differs, &[own, agreed]);
    // Nobody may write the cell again until all have read it.
    barrier(&mut b, Scope::WorkGroup, Fences::LOCAL);
    let cases: Vec<_> = stops.iter().map(|&(site, _, after)| (site.into(), after)).collect();
    b.switch(agreed, &cases[..cases.len() - 1], end);
    b.block = end;
    b.ret(None);
}

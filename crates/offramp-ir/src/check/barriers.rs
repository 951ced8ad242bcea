//! Finds the barriers that only some work-items reach, without ever waiting at one.
//!
//! If the whole group provably reaches each barrier together, nothing changes. Otherwise every
//! barrier and every return leads to one *meeting*, which all work-items therefore reach. There they
//! compare where they came from, and go on from that place only if they agree.

use super::{Ledger, Test};
use crate::vectorize::{Divergence, Lanes};
use crate::{
    Block, Builder, Fences, Flags, Function, IntCmp, Loc, Op, Scope, Type, Value, cfg, passes,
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

/// Makes the group meet at each barrier, unless it is sure to. Says whether anything changed.
pub(super) fn check_barriers(func: &mut Function, ledger: &mut Ledger<'_>) -> bool {
    if !func.placed().any(|value| is_barrier(func, value)) || are_uniform(func) {
        return false;
    }
    let exit = cfg::unify_returns(func);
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
    let barrier = |memory, fences| Op::Barrier { execution: Scope::WorkGroup, memory, fences };
    let cell = ledger.scratch(&mut b);
    b.store(cell, own, 4);
    b.push(barrier(widest, all_fences), Type::VOID, &[]);
    let agreed = b.load(Type::I32, cell, 4);
    let differs = b.icmp(IntCmp::Ne, own, agreed);
    ledger.check(&mut b, Test::Meeting, differs, &[own, agreed]);
    // Nobody may write the cell again until all have read it.
    b.push(barrier(Scope::WorkGroup, Fences::LOCAL), Type::VOID, &[]);
    let cases: Vec<_> = stops.iter().map(|&(site, _, after)| (site.into(), after)).collect();
    b.switch(agreed, &cases[..cases.len() - 1], end);
    b.block = end;
    b.ret(None);

    func.compact();
    passes::promote_slots(func);
    passes::make_reducible(func);
    true
}

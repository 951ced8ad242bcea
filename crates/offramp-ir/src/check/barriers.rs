//! Finds the barriers that only some work-items reach, without ever waiting at one.
//!
//! If the whole group provably reaches each barrier together, nothing changes. Otherwise the
//! work-items compare their *stops*: the barrier that each has come to, or the end of the kernel.

use rustc_hash::FxHashMap;

use super::{Ledger, Test, trips};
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
    let placed = func.blocks().flat_map(|block| func[block].insts.iter().map(move |&x| (block, x)));
    let barriers: Vec<_> = placed.filter(|&(_, value)| is_barrier(func, value)).collect();
    let counters = trips::count_trips(func, &barriers);
    let end = ledger.add_site(Test::End, Loc::default());
    let add_site =
        |&(_, value): &(_, Value)| (value, ledger.add_site(Test::Barrier, func[value].loc));
    let sites: FxHashMap<_, _> = barriers.iter().map(add_site).collect();
    let site_limit = ledger.checks.sites.len().next_power_of_two() as u64;
    let turns = Turns { count: Builder::new(func).slot(8, 8), end, site_limit };
    func.rewrite(|b, value| {
        if b.func[value].op == Op::Return {
            turns.compare(b, ledger, end, &[]);
        }
        let (site, counters) = (*sites.get(&value)?, &counters[&value]);
        let own = turns.compare(b, ledger, site, counters);
        b.func[b.block].insts.push(value);
        if !counters.is_empty() {
            Turns::compare_with_last(b, ledger, site, own);
        }
        Some(value)
    });
    func.prepend(|b| {
        let (cell, zero) = (ledger.scratch(b), b.constant(Type::I64, 0));
        b.store(turns.count, zero, 8);
        b.store(cell, zero, 8);
        barrier(b, Scope::WorkGroup, Fences::LOCAL);
    });
}

/// Compares stops on the host. A stop is one word: from the top, a count of stops, a bit for the end,
/// and the *place* of the group's latest barrier, which is a hash of its loops' trips above its site.
struct Turns {
    /// The slot of the work-item's count.
    count: Value,
    /// The site of the kernel's end.
    end: u32,
    /// A power of two above the site of every stop.
    site_limit: u64,
}

impl Turns {
    const ONE_STOP: u64 = 1 << 32;
    const END: u64 = 1 << 31;
    const PLACE: u64 = Self::END - 1;
    /// Keeps the trips of nested loops from cancelling out.
    const HASH_FACTOR: u64 = 0x9e37_79b1;

    /// Emits the check at the stop `site`, whose loops have these `counters`. Gives the stop.
    fn compare(
        &self,
        b: &mut Builder<'_>,
        ledger: &mut Ledger<'_>,
        site: u32,
        counters: &[Value],
    ) -> Value {
        let (cell, passed) = (ledger.scratch(b), b.load(Type::I64, self.count, 8));
        let reached = b.binary_imm(BinaryOp::Add, passed, Self::ONE_STOP);
        b.store(self.count, reached, 8);
        let other = b.load(Type::I64, cell, 8);
        let latest = b.binary_imm(BinaryOp::And, other, Self::PLACE);
        let ending = b.binary_imm(BinaryOp::Or, reached, Self::END);
        let ending = b.binary(BinaryOp::Or, ending, latest);
        let own = if site == self.end {
            ending
        } else {
            let place = self.place(b, site, counters);
            b.binary(BinaryOp::Or, reached, place)
        };
        let is_current = b.icmp(IntCmp::Uge, other, reached);
        let differs = b.icmp(IntCmp::Ne, other, own);
        let failed = b.binary(BinaryOp::And, is_current, differs);

        let [site, end] = [site, self.end].map(|site| b.constant(Type::I64, site.into()));
        let has_ended = b.icmp(IntCmp::Eq, other, ending);
        let latest_site = b.binary_imm(BinaryOp::And, latest, self.site_limit - 1);
        let others_site = b.select(has_ended, end, latest_site);
        ledger.check(b, Test::Meeting, failed, &[site, others_site]);
        b.store(cell, own, 8);
        own
    }

    /// Emits a check for after the barrier. The lanes of a group's first vector had nobody before
    /// them to compare with, so they now do with the last, before anybody has come to another stop.
    fn compare_with_last(b: &mut Builder<'_>, ledger: &mut Ledger<'_>, site: u32, own: Value) {
        let cell = ledger.scratch(b);
        let last = b.load(Type::I64, cell, 8);
        let difference = b.binary(BinaryOp::Xor, last, own);
        let is_current = b.icmp_imm(IntCmp::Ule, difference, Self::PLACE);
        let differs = b.icmp_imm(IntCmp::Ne, difference, 0);
        let failed = b.binary(BinaryOp::And, is_current, differs);
        let site = b.constant(Type::I64, site.into());
        ledger.check(b, Test::Meeting, failed, &[site, site]);
    }

    fn place(&self, b: &mut Builder<'_>, site: u32, counters: &[Value]) -> Value {
        let zero = b.constant(Type::I64, 0);
        let hash = counters.iter().fold(zero, |hash, &counter| {
            let scaled = b.binary_imm(BinaryOp::Mul, hash, Self::HASH_FACTOR);
            b.binary(BinaryOp::Add, scaled, counter)
        });
        let above_site = b.binary_imm(BinaryOp::Mul, hash, self.site_limit);
        let trips = b.binary_imm(BinaryOp::And, above_site, Self::PLACE);
        b.binary_imm(BinaryOp::Or, trips, site.into())
    }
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

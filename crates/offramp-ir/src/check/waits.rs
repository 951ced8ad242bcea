//! Ends the wait of a work-item whose lock or flag belongs to one that has failed and left.

use rustc_hash::FxHashSet;

use super::{Ledger, Test, exits};
use crate::cfg::Structure;
use crate::{BinaryOp, Flags, Function, IntCmp, Op, Type, Value};

/// How many trips of a waiting loop pass between two looks at the record, which may be far away.
const TRIPS: u64 = 1024;

/// Makes each loop that uses the result of an atomic or volatile access look now and then whether
/// the launch has failed.
pub(super) fn limit_waits(func: &mut Function, ledger: &mut Ledger<'_>) {
    let (loops, uses) = (Structure::new(func).loops, func.use_counts());
    let may_wait = |value: &Value| {
        let inst = &func[*value];
        uses[value.index()] > 0
            && (matches!(inst.op, Op::Atomic(..)) || inst.flags.contains(Flags::VOLATILE))
    };
    let in_loops = loops.order().iter().filter(|&&block| loops.innermost(block).is_some());
    let waits: FxHashSet<_> =
        in_loops.filter_map(|&block| func[block].insts.iter().copied().find(may_wait)).collect();
    if waits.is_empty() {
        return;
    }
    let mut slot = None;
    func.rewrite(|b, value| {
        waits.get(&value)?;
        let slot = *slot.get_or_insert_with(|| b.slot(4, 4));
        let trips = b.load(Type::I32, slot, 4);
        let trips = b.binary_imm(BinaryOp::Add, trips, 1);
        let trips = b.binary_imm(BinaryOp::URem, trips, TRIPS);
        b.store(slot, trips, 4);
        let (is_time, look, after) =
            (b.icmp_imm(IntCmp::Eq, trips, 0), b.add_block(), b.add_block());
        b.branch(is_time, look, after);
        b.block = look;
        let has_failed = exits::has_failed(b, ledger);
        ledger.check(b, Test::Patience, has_failed, &[]);
        b.jump(after);
        b.block = after;
        None
    });
    func.prepend(|b| {
        let zero = b.constant(Type::I32, 0);
        slot.into_iter().for_each(|slot| _ = b.store(slot, zero, 4));
    });
    func.compact();
    crate::passes::promote_slots(func);
}

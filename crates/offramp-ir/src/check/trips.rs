//! Tells apart the trips of the loops around a barrier.

use rustc_hash::FxHashMap;

use crate::cfg::Structure;
use crate::{BinaryOp, Block, Builder, Function, Inst, Op, Type, Value};

/// For each of `barriers`, the `i64` trip counts of the loops around it, innermost first.
pub(super) fn count_trips(
    func: &mut Function,
    barriers: &[(Block, Value)],
) -> FxHashMap<Value, Vec<Value>> {
    let structure = Structure::new(func);
    let mut counters = FxHashMap::default();
    let mut counter = |id: usize| {
        let add = || is_counted(func, &structure, id).then(|| add_counter(func, &structure, id));
        *counters.entry(id).or_insert_with(add)
    };
    let counted = |&(block, barrier): &(Block, Value)| {
        (barrier, structure.loops.around(block).filter_map(&mut counter).collect())
    };
    barriers.iter().map(counted).collect()
}

/// Whether each trip steps a variable and passes a way out. Any other loop may be two of the
/// source's that have come to share a header, and work-items need not agree on the inner one.
fn is_counted(func: &Function, structure: &Structure, id: usize) -> bool {
    let (loops, each) = (&structure.loops, &structure.loops.all()[id]);
    let steps = |&phi: &Value| {
        let mut nexts = each.latches.iter().filter_map(|&latch| func[phi].incoming_from(latch));
        nexts.all(|next| {
            matches!(func[next].op, Op::Binary(_) | Op::PtrAdd) && func[next].args.contains(&phi)
        })
    };
    let tests_each_trip = |&block: &Block| {
        func.successors(block).iter().any(|&next| !loops.contains(id, next))
            && each.latches.iter().all(|&latch| structure.dominators.dominates(block, latch))
    };
    func.phis(each.header).iter().any(steps) && loops.blocks(id).iter().any(tests_each_trip)
}

fn add_counter(func: &mut Function, structure: &Structure, id: usize) -> Value {
    let header = structure.loops.all()[id].header;
    let [zero, one] = [0, 1].map(|number| func.constant(Type::I64, number));
    let counter = Builder::at(func, header).phi(Type::I64, &[]);
    let next = func.create(Inst::new(Op::Binary(BinaryOp::Add), Type::I64, &[counter, one]));
    let after_phis = func.phis(header).len();
    func[header].insts.insert(after_phis, next);
    for &pred in structure.cfg.predecessors(header) {
        let is_latch = structure.loops.contains(id, pred);
        func[counter].add_incoming(pred, if is_latch { next } else { zero });
    }
    counter
}

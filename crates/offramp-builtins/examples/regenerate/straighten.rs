//! Removes every branch that only chooses between values. The optimiser alone keeps those whose
//! arms are costly, but the library is meant for vector units, which run both arms anyway.

use offramp_ir::cfg::Cfg;
use offramp_ir::{Block, Builder, Function, Global, Op, Type, passes};

/// Leaves only loops, and branches whose arms touch memory.
pub(crate) fn straighten(func: &mut Function, globals: &[Global]) {
    loop {
        let cfg = Cfg::new(func);
        let emptied = empty_arms(func, &cfg);
        let joined = cfg.order().iter().any(|&block| join_tests(func, &cfg, block).is_some());
        if !emptied && !joined {
            return;
        }
        passes::optimize(func, globals);
    }
}

/// Moves the code out of each arm of a branch that only computes. Says whether there was any.
fn empty_arms(func: &mut Function, cfg: &Cfg) -> bool {
    let mut moved = false;
    for &arm in cfg.order() {
        let (&[before], [body @ .., _]) = (cfg.predecessors(arm), &func[arm].insts[..]) else {
            continue;
        };
        let only_computes = body.iter().all(|&value| func[value].op.is_pure());
        let leaves_loop = func.successors(before).contains(&before);
        if only_computes && !leaves_loop && !body.is_empty() {
            let (count, end) = (body.len(), func[before].insts.len() - 1);
            let body: Vec<_> = func[arm].insts.drain(..count).collect();
            func[before].insts.splice(end..end, body);
            moved = true;
        }
    }
    moved
}

/// If `second` is only the second test of an `&&` or `||`, makes the first test decide for both.
fn join_tests(func: &mut Function, cfg: &Cfg, second: Block) -> Option<()> {
    let (&[first], &[second_test]) = (cfg.predecessors(second), &func[second].insts[..]) else {
        return None;
    };
    let first_test = func.terminator(first)?;
    let (&Op::Branch(outer), &Op::Branch(inner)) = (&func[first_test].op, &func[second_test].op)
    else {
        return None;
    };
    let shortcut = *outer.iter().find(|target| inner.contains(target))?;
    let (condition, second_condition) = (func[first_test].args[0], func[second_test].args[0]);
    func[first].insts.pop();
    let mut b = Builder::at(func, first);
    let pick = |b: &mut Builder<'_>, by_second, by_shortcut| {
        let [x, y] = outer.map(|target| if target == second { by_second } else { by_shortcut });
        b.select(condition, x, y)
    };
    for phi in b.func.phis(shortcut).to_vec() {
        let phi_from = |pred| b.func[phi].incoming_from(pred);
        let (by_second, by_shortcut) = (phi_from(second)?, phi_from(first)?);
        let picked = pick(&mut b, by_second, by_shortcut);
        b.func[phi].retain_incoming(|pred| pred != first && pred != second);
        b.func[phi].add_incoming(first, picked);
    }
    let shortcut_outcome = b.constant(Type::I1, (shortcut == inner[0]).into());
    let outcome = pick(&mut b, second_condition, shortcut_outcome);
    b.branch(outcome, inner[0], inner[1]);
    for target in inner {
        func.rename_predecessor(target, second, first);
    }
    Some(())
}

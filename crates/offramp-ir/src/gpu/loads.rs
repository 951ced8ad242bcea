//! Hoisting of the loads that a loop's test repeats.

use crate::cfg::{self, Structure};
use crate::{Flags, Function, Inst, Op, Space, Value};

/// Moves a load out of an innermost loop's header if the loop changes neither its address nor the
/// memory there, and says whether any moved. Loads further in stay: the loop might not reach them.
pub(crate) fn hoist_loop_tests(func: &mut Function) -> bool {
    let structure = Structure::canonical(func);
    let (loops, home) = (&structure.loops, cfg::defining_blocks(func));
    let mut changed = false;
    for (id, each) in loops.all().iter().enumerate().filter(|(_, each)| each.is_innermost) {
        let insts = || loops.blocks(id).iter().flat_map(|&block| &func[block].insts);
        let is_kept = |&space: &Space| !insts().any(|&value| may_change(func, &func[value], space));
        let kept: Vec<_> = Space::ALL.iter().copied().filter(is_kept).collect();
        let is_fixed = |arg: &Value| home[arg.index()].is_none_or(|at| !loops.contains(id, at));
        // Nothing may pass a check that stays.
        let mut is_barred = false;
        let (hoisted, rest): (Vec<_>, _) = func[each.header].insts.iter().partition(|&&value| {
            let inst = &func[value];
            if let Op::Check(_) = inst.op {
                is_barred |= !inst.args.iter().all(is_fixed);
                return !is_barred;
            }
            matches!(inst.op, Op::Load { .. })
                && !is_barred
                && !inst.flags.contains(Flags::VOLATILE)
                && is_fixed(&inst.args[0])
                && (inst.flags.contains(Flags::INVARIANT)
                    || func.ty(inst.args[0]).space().is_some_and(|space| kept.contains(&space)))
        });
        changed |= !hoisted.is_empty();
        func[each.header].insts = rest;
        let before = &mut func[structure.preheader(id)].insts;
        let jump = before.len() - 1;
        before.splice(jump..jump, hoisted);
    }
    changed
}

/// Whether `inst` may write to `space`, or let this work-item see another's write.
fn may_change(func: &Function, inst: &Inst, space: Space) -> bool {
    match inst.op {
        _ if space == Space::Constant || inst.op.is_terminator() => false,
        Op::Check(_) => false,
        Op::Store { .. } if !inst.flags.contains(Flags::VOLATILE) => {
            let written = func.ty(inst.args[0]).space();
            space == Space::Generic || written == Some(space) || written == Some(Space::Generic)
        }
        _ => inst.has_effect(),
    }
}

//! Hoisting of the loads that a loop's test repeats.

use crate::cfg::{self, Structure};
use crate::{Flags, Function, Inst, Op, Space};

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
        let (hoisted, rest): (Vec<_>, _) = func[each.header].insts.iter().partition(|&&value| {
            let inst = &func[value];
            matches!(inst.op, Op::Load { .. })
                && !inst.flags.contains(Flags::VOLATILE)
                && home[inst.args[0].index()].is_none_or(|block| !loops.contains(id, block))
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
        Op::Store { .. } if !inst.flags.contains(Flags::VOLATILE) => {
            let written = func.ty(inst.args[0]).space();
            space == Space::Generic || written == Some(space) || written == Some(Space::Generic)
        }
        _ => inst.has_effect(),
    }
}

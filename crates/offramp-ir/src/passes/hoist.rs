//! Loop-invariant code motion.

use crate::cfg::{self, Structure};
use crate::{Function, Op};

/// Moves each pure instruction out of every loop that does not change its operands. Loads stay,
/// and so do integer divisions, which are slow and may be guarded.
pub fn hoist_invariants(func: &mut Function) {
    let structure = Structure::canonical(func);
    let loops = &structure.loops;
    let mut home = cfg::defining_blocks(func);
    for &block in loops.order().iter().filter(|&&block| loops.innermost(block).is_some()) {
        for value in std::mem::take(&mut func[block].insts) {
            let inst = &func[value];
            let movable =
                inst.op.is_pure() && !matches!(inst.op, Op::Binary(op) if op.is_division());
            let mut destination = block;
            while let Some(id) = loops.innermost(destination).filter(|_| movable) {
                let mut homes = inst.args.iter().filter_map(|arg| home[arg.index()]);
                if homes.any(|home| loops.contains(id, home)) {
                    break;
                }
                destination = structure.preheader(id);
            }
            home[value.index()] = Some(destination);
            let insts = &mut func[destination].insts;
            insts.insert(insts.len() - usize::from(destination != block), value);
        }
    }
}

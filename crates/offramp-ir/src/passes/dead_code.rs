//! Dead code removal.

use crate::{Function, Value};

/// Removes the instructions that no effect depends on, cycles of phis included. Keeps all blocks.
pub fn remove_dead_code(func: &mut Function) {
    let live = needed_by(func, func.placed().filter(|&value| func[value].has_effect()).collect());
    for block in func.blocks() {
        func[block].insts.retain(|value| live[value.index()]);
    }
}

/// For each value, whether it is among `roots` or one of them is computed from it.
pub(crate) fn needed_by(func: &Function, mut roots: Vec<Value>) -> Vec<bool> {
    let mut needed = vec![false; func.value_count()];
    while let Some(value) = roots.pop() {
        if !std::mem::replace(&mut needed[value.index()], true) {
            roots.extend_from_slice(&func[value].args);
        }
    }
    needed
}

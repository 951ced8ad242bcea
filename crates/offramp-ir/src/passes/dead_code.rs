//! Dead code removal.

use crate::{Function, Value};

/// Removes the instructions that no effect depends on, cycles of phis included. Keeps all blocks.
pub fn remove_dead_code(func: &mut Function) {
    let mut live = vec![false; func.value_count()];
    let mut pending: Vec<Value> = func.placed().filter(|&value| func[value].has_effect()).collect();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            pending.extend_from_slice(&func[value].args);
        }
    }
    for block in func.blocks() {
        func[block].insts.retain(|value| live[value.index()]);
    }
}

//! Finds the private arrays that can be interleaved: element 0 of every work-item, then element 1,
//! and so on. An index that neighbours agree on is then one consecutive access for all of them.

use rustc_hash::FxHashMap;

use crate::{Function, Op, Value, cfg};

/// Larger arrays stay together, so that a region that is not vectorised touches few cache lines.
const MAX_BYTES: u64 = 1024;

/// Each pointer into a slot that is only accessed as aligned scalars of one size, with that size.
pub(super) fn interleavable(func: &Function) -> FxHashMap<Value, u32> {
    let is_small = |slot: &Value| matches!(func[*slot].op, Op::Slot { size: ..=MAX_BYTES, .. });
    let mut slot_of: FxHashMap<_, _> =
        func.slots().into_iter().filter(is_small).map(|slot| (slot, slot)).collect();
    if slot_of.is_empty() {
        return FxHashMap::default();
    }
    for &value in cfg::reverse_post_order(func).iter().flat_map(|&block| &func[block].insts) {
        if func[value].op == Op::PtrAdd
            && let Some(&slot) = slot_of.get(&func[value].args[0])
        {
            slot_of.insert(value, slot);
        }
    }
    // `None` once a slot has had any other use.
    let mut element: FxHashMap<Value, Option<u32>> = FxHashMap::default();
    for inst in func.placed().map(|value| &func[value]).filter(|inst| inst.op != Op::PtrAdd) {
        for (position, &slot) in
            inst.args.iter().enumerate().filter_map(|(at, arg)| Some((at, slot_of.get(arg)?)))
        {
            let ty = inst.args.get(1).map_or(inst.ty, |&data| func.ty(data));
            let is_element = match (&inst.op, &func[slot].op) {
                (&Op::Load { align } | &Op::Store { align }, &Op::Slot { align: base, .. }) => {
                    position == 0 && !ty.is_vector() && align.min(base) >= ty.bytes()
                }
                _ => false,
            };
            let size = is_element.then_some(ty.bytes());
            let known = element.entry(slot).or_insert(size);
            *known = known.filter(|_| *known == size);
        }
    }
    slot_of
        .into_iter()
        .filter_map(|(pointer, slot)| Some((pointer, (*element.get(&slot)?)?)))
        .collect()
}

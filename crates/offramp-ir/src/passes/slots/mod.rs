//! Turns stack slots into values, and values into stack slots.

mod copies;
mod parts;
mod ssa;

use rustc_hash::FxHashMap;

use crate::{Block, Builder, CastOp, Flags, Function, Op, Value, cfg};

/// Larger copies and fills keep a slot in memory.
const MAX_SPLIT_COPY_BYTES: u64 = 512;

/// Where the pointers that are a constant distance from a slot point.
struct Addresses {
    /// The slot and the offset, by value.
    places: Vec<Option<(Value, i64)>>,
    /// The slots that have to stay in memory, by value.
    escapes: Vec<bool>,
}

impl Addresses {
    fn new(func: &Function) -> Self {
        let own = |value: Value| matches!(func[value].op, Op::Slot { .. }).then_some((value, 0));
        let places = func.values().map(own).collect();
        let mut this = Self { places, escapes: vec![false; func.value_count()] };
        let order = cfg::reverse_post_order(func);
        let insts = || order.iter().flat_map(|&block| func[block].insts.iter().copied());
        for value in insts() {
            this.places[value.index()] = this.derive(func, value);
        }
        for value in insts().filter(|value| this.places[value.index()].is_none()) {
            for (position, arg) in func[value].args.iter().enumerate() {
                let Some((slot, offset)) = this.places[arg.index()] else { continue };
                let Op::Slot { size, .. } = func[slot].op else { continue };
                let end = accessed_bytes(func, value, position)
                    .and_then(|bytes| u64::try_from(offset).ok()?.checked_add(bytes));
                this.escapes[slot.index()] |= end.is_none_or(|end| end > size);
            }
        }
        this
    }

    fn derive(&self, func: &Function, value: Value) -> Option<(Value, i64)> {
        let inst = &func[value];
        let (slot, offset) = self.places[inst.args.first()?.index()]?;
        match inst.op {
            Op::Cast(CastOp::Space) => Some((slot, offset)),
            Op::PtrAdd => Some((slot, offset.wrapping_add(func.as_const(inst.args[1])? as i64))),
            _ => None,
        }
    }

    /// The slot and offset that `pointer` names, if that slot can be promoted.
    fn place(&self, pointer: Value) -> Option<(Value, u64)> {
        let (slot, offset) = (*self.places.get(pointer.index())?)?;
        (!self.escapes[slot.index()]).then_some((slot, offset as u64))
    }

    /// The slot, offset and type of a load or store that can be promoted.
    fn access(&self, func: &Function, value: Value) -> Option<(Value, u64, crate::Type)> {
        let inst = &func[value];
        let ty = match inst.op {
            Op::Load { .. } => inst.ty,
            Op::Store { .. } => func.ty(inst.args[1]),
            _ => return None,
        };
        self.place(inst.args[0]).map(|(slot, offset)| (slot, offset, ty))
    }
}

/// How many bytes `user` touches through its operand at `position`, if that is all it does with it.
fn accessed_bytes(func: &Function, user: Value, position: usize) -> Option<u64> {
    let inst = Some(&func[user]).filter(|inst| !inst.flags.contains(Flags::VOLATILE))?;
    match (&inst.op, position) {
        (Op::Load { .. }, 0) => Some(inst.ty.bytes().into()),
        (Op::Store { .. }, 0) => Some(func.ty(inst.args[1]).bytes().into()),
        (Op::MemSet { .. }, _) if func.as_const(inst.args[1]).is_none() => None,
        (Op::MemCopy { .. } | Op::MemSet { .. }, _) => {
            func.as_const(inst.args[2]).filter(|&bytes| bytes <= MAX_SPLIT_COPY_BYTES)
        }
        _ => None,
    }
}

/// Splits each slot that is only accessed at constant offsets into its fields, and makes those SSA
/// values. A slot whose address is stored, passed on or indexed stays. Says whether any was found.
///
/// The function must have no unreachable blocks.
pub fn promote_slots(func: &mut Function) -> bool {
    if !func.values().any(|value| matches!(func[value].op, Op::Slot { .. })) {
        return false;
    }
    let mut addresses = Addresses::new(func);
    if copies::split(func, &addresses) {
        addresses = Addresses::new(func);
    }
    let parts = parts::Parts::new(func, &addresses);
    if parts.types.is_empty() {
        return false;
    }
    ssa::rename(func, &parts);
    true
}

/// Moves values into slots, so that the control flow can be changed freely before
/// [`promote_slots`] rebuilds SSA: each use of an instruction in a block for which `reloads` holds,
/// and each phi for which `demotes_phi` holds.
pub(crate) fn demote(
    func: &mut Function,
    reloads: impl Fn(Value, Block) -> bool,
    demotes_phi: impl Fn(Value) -> bool,
) {
    let count = func.value_count();
    let mut b = Builder::new(func);
    let mut homes: FxHashMap<Value, Value> = FxHashMap::default();
    let mut read = |b: &mut Builder<'_>, value: Value| {
        if value.index() >= count || b.func[value].op.floats() || !reloads(value, b.block) {
            return value;
        }
        let ty = b.ty(value);
        let slot = *homes.entry(value).or_insert_with(|| b.slot(ty.bytes().into(), 1));
        b.load(ty, slot, 1)
    };
    let mut inputs: FxHashMap<Value, Value> = FxHashMap::default();
    let mut outgoing = vec![Vec::new(); b.func.block_count()];
    for phi in b.func.placed().filter(|&value| b.func[value].op.is_phi()).collect::<Vec<_>>() {
        for (index, (pred, _)) in b.func[phi].incoming().enumerate() {
            outgoing[pred.index()].push((phi, index));
        }
        if demotes_phi(phi) {
            inputs.insert(phi, b.slot(b.ty(phi).bytes().into(), 1));
        }
    }
    for block in b.func.blocks() {
        b.block = block;
        for value in std::mem::take(&mut b.func[block].insts) {
            let is_last = b.func[value].op.is_terminator();
            for &(phi, index) in outgoing[block.index()].iter().filter(|_| is_last) {
                let input = b.func[phi].args[index];
                b.func[phi].args[index] = read(&mut b, input);
                if let Some(&slot) = inputs.get(&phi) {
                    b.store(slot, b.func[phi].args[index], 1);
                }
            }
            for index in 0..if b.func[value].op.is_phi() { 0 } else { b.func[value].args.len() } {
                let arg = b.func[value].args[index];
                b.func[value].args[index] = read(&mut b, arg);
            }
            b.func[block].insts.push(value);
        }
    }
    for (&phi, &slot) in &inputs {
        b.func[phi] = crate::Inst::new(Op::Load { align: 1 }, b.ty(phi), &[slot]);
    }
    store_definitions(&mut b, &homes);
}

/// Stores each value in `homes` to its slot, as soon as phis allow.
fn store_definitions(b: &mut Builder<'_>, homes: &FxHashMap<Value, Value>) {
    for block in b.func.blocks() {
        b.block = block;
        let insts = std::mem::take(&mut b.func[block].insts);
        b.func[block].insts =
            insts.iter().copied().filter(|&value| b.func[value].op.is_phi()).collect();
        for value in insts {
            if !b.func[value].op.is_phi() {
                b.func[block].insts.push(value);
            }
            if let Some(&slot) = homes.get(&value) {
                b.store(slot, value, 1);
            }
        }
    }
}

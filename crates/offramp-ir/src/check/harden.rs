//! What is taken away so that no later optimiser can reason a check away, or make the address that
//! is used differ from the one that was checked. All but the first step is for safe mode alone.

use crate::{Flags, Function, Op, Space, Target, Type, Value, legalize};

/// Promises that a program may break.
const PROMISES: Flags =
    Flags::NSW.union(Flags::NUW).union(Flags::NO_NAN).union(Flags::NO_INF).union(Flags::INVARIANT);

/// Drops the program's promises about overflow, NaN and unchanging memory. An index that overflows
/// is a common bug, and its check must see the same number as its access.
pub(super) fn drop_promises(func: &mut Function) {
    for value in func.placed().collect::<Vec<_>>() {
        func[value].flags -= PROMISES;
    }
}

/// Gives a fixed value to all that has none: `undef`, and on a GPU, where private memory may become
/// registers, that memory and a division by zero. The host's private memory is real memory, and its
/// divisions are always guarded.
pub(super) fn define_everything(func: &mut Function, target: &Target) {
    func.rewrite(|b, value| {
        for position in 0..b.func[value].args.len() {
            let arg = b.func[value].args[position];
            if b.func[arg].op == Op::Undef {
                b.func[value].args[position] = b.constant(b.ty(arg), 0);
            }
        }
        // Of the promises that lowering makes about ids, only the 32-bit ones hold for any range.
        if b.ty(value) == Type::I64 {
            b.func[value].flags -= PROMISES;
        }
        match b.func[value].op {
            Op::Binary(op) if op.is_division() && !target.is_host() => {
                legalize::guard_division(b, value)
            }
            _ => None,
        }
    });
    let slots = if target.is_host() { Vec::new() } else { func.slots() };
    func.prepend(|b| {
        for slot in slots {
            if let Op::Slot { size, align } = b.func[slot].op {
                let (zero, bytes) = (b.constant(Type::I8, 0), b.constant(Type::I64, size));
                b.push(Op::MemSet { align }, Type::VOID, &[slot, zero, bytes]);
            }
        }
    });
}

fn is_load(op: &Op) -> bool {
    matches!(op, Op::Load { .. } | Op::MaskedLoad { .. } | Op::Gather { .. })
}

/// Says of every load that it may race.
pub(super) fn mark_racy_loads(func: &mut Function) {
    for value in func.placed().filter(|&value| is_load(&func[value].op)).collect::<Vec<_>>() {
        func[value].flags |= Flags::RACY;
    }
}

/// For each value, whether it is made from a load.
pub(super) fn loaded_values(func: &Function) -> Vec<bool> {
    let mut users = vec![Vec::new(); func.value_count()];
    for value in func.placed() {
        func[value].args.iter().for_each(|arg| users[arg.index()].push(value));
    }
    let mut pending: Vec<_> = func.placed().filter(|&value| is_load(&func[value].op)).collect();
    let mut is_loaded = vec![false; func.value_count()];
    while let Some(value) = pending.pop() {
        is_loaded[value.index()] = true;
        pending.append(&mut users[value.index()]);
    }
    is_loaded
}

/// Makes each load that an address or a check depends on volatile, which is the only way to tell a
/// GPU's assembler that it may not repeat it. The assembler can see through private memory, so a
/// load from there depends on all that is stored there.
pub(super) fn pin_address_loads(func: &mut Function) {
    let is_guarded = |value: Value, arg: Value| match func[value].op {
        Op::Check(_) => arg == func[value].args[0],
        _ => func.ty(arg).is_ptr(),
    };
    let operands =
        func.placed().flat_map(|value| func[value].args.iter().map(move |&arg| (value, arg)));
    let mut pending: Vec<_> =
        operands.filter(|&(value, arg)| is_guarded(value, arg)).map(|(_, arg)| arg).collect();
    let is_store = |value: Value| matches!(func[value].op, Op::Store { .. });
    let mut private_stores: Vec<_> =
        func.placed().filter(|&value| is_store(value) && may_be_private(func, value)).collect();
    let mut seen = vec![false; func.value_count()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut seen[value.index()], true) {
            continue;
        }
        pending.extend_from_slice(&func[value].args);
        if is_load(&func[value].op) {
            func[value].flags |= Flags::VOLATILE;
            if may_be_private(func, value) {
                pending.append(&mut private_stores);
            }
        }
    }
}

/// Whether the load or store `access` may be to private memory.
fn may_be_private(func: &Function, access: Value) -> bool {
    matches!(func.ty(func[access].args[0]).space(), Some(Space::Private | Space::Generic))
}

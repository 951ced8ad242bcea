//! Address-space inference.

use rustc_hash::FxHashMap;

use crate::{CastOp, Function, Inst, Op, Space, Type, Value};

const GENERIC: Type = Type::ptr(Space::Generic);

/// The operands that a generic pointer takes its space from, if it has no space of its own.
fn sources(inst: &Inst) -> Option<&[Value]> {
    match inst.op {
        Op::Phi(_) | Op::Const(0) | Op::Undef => Some(&inst.args),
        Op::Select => Some(&inst.args[1..]),
        Op::PtrAdd => Some(&inst.args[..1]),
        _ => None,
    }
}

/// Computes each generic pointer that can only point into one space in that space, and casts the
/// result, which [`simplify`](super::simplify) then folds into accesses. Does not follow pointers
/// through memory. Says whether anything changed.
pub fn infer_spaces(func: &mut Function) -> bool {
    let spaces = solve(func);
    let derived = |value: &Value| {
        let known = spaces.get(value).is_some_and(|&space| space != Space::Generic);
        known && sources(&func[*value]).is_some()
    };
    let derived: Vec<Value> = func.placed().filter(derived).collect();
    let mut twins = FxHashMap::default();
    for &value in &derived {
        twins.insert(
            value,
            func.create(Inst { ty: Type::ptr(spaces[&value]), ..func[value].clone() }),
        );
    }
    for &value in &derived {
        let twin = twins[&value];
        for index in 0..func[twin].args.len() {
            let arg = func[twin].args[index];
            func[twin].args[index] = match (twins.get(&arg), &func[arg].op) {
                _ if func.ty(arg) != GENERIC => arg,
                (Some(&specific), _) => specific,
                (None, Op::Cast(CastOp::Space)) => func[arg].args[0],
                (None, _) => func.constant(func.ty(twin), 0),
            };
        }
    }
    for block in func.blocks().filter(|_| !derived.is_empty()) {
        let (mut phis, mut rest) = (Vec::new(), Vec::new());
        for value in std::mem::take(&mut func[block].insts) {
            let twin = twins.get(&value).copied();
            let list = if func[value].op.is_phi() { &mut phis } else { &mut rest };
            list.push(twin.unwrap_or(value));
            if let Some(twin) = twin {
                func[value] = Inst::new(Op::Cast(CastOp::Space), GENERIC, &[twin]);
                rest.push(value);
            }
        }
        phis.append(&mut rest);
        func[block].insts = phis;
    }
    !derived.is_empty()
}

/// The space of each generic pointer: `Generic` if it may be several, absent if it is always null.
fn solve(func: &Function) -> FxHashMap<Value, Space> {
    let mut users: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let mut pending = Vec::new();
    for value in func.values().filter(|&value| func.ty(value) == GENERIC) {
        let inst = &func[value];
        match sources(inst) {
            Some(sources) => {
                sources.iter().for_each(|&source| users.entry(source).or_default().push(value));
                // An offset from null is not null, and has no space to be computed in.
                if inst.op == Op::PtrAdd && func[inst.args[0]].op.is_constant() {
                    pending.push((value, Space::Generic));
                }
            }
            None if inst.op == Op::Cast(CastOp::Space) => {
                pending.extend(func.ty(inst.args[0]).space().map(|space| (value, space)));
            }
            None => pending.push((value, Space::Generic)),
        }
    }
    let mut spaces = FxHashMap::default();
    while let Some((value, space)) = pending.pop() {
        let old = spaces.get(&value).copied();
        let new = if old.is_none_or(|old| old == space) { space } else { Space::Generic };
        if spaces.insert(value, new) != Some(new) {
            pending.extend(users.get(&value).into_iter().flatten().map(|&user| (user, new)));
        }
    }
    spaces
}

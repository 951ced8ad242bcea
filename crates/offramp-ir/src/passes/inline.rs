//! Inlining.

use rustc_hash::FxHashMap;

use super::Aliases;
use crate::{Block, Builder, Error, FuncId, Function, Loc, Module, Op, Result, Value};

/// The most instructions that a kernel may have once everything is inlined.
const MAX_INLINED_INSTRUCTIONS: u64 = 4_000_000;

fn callees(func: &Function) -> Vec<FuncId> {
    let callee = |value: Value| if let Op::Call(id) = func[value].op { Some(id) } else { None };
    func.placed().filter_map(callee).collect()
}

/// Checks that everything that `roots` call can be inlined.
///
/// # Errors
/// [`Error::Recursion`], or [`Error::Limit`] past four million instructions.
pub fn check_calls(module: &Module, roots: &[FuncId]) -> Result<()> {
    // `None` marks a function that is still on the stack.
    let mut sizes: FxHashMap<FuncId, Option<u64>> = FxHashMap::default();
    let mut stack: Vec<(FuncId, bool)> = roots.iter().map(|&root| (root, false)).collect();
    while let Some((id, callees_done)) = stack.pop() {
        let func = &module[id];
        match sizes.get(&id) {
            _ if callees_done => {
                let inlined = callees(func).into_iter().filter_map(|callee| sizes[&callee]);
                let found = inlined.fold(func.placed().count() as u64, u64::saturating_add);
                if found > MAX_INLINED_INSTRUCTIONS {
                    let what = format!("the number of instructions in `{}`, inlined,", func.name);
                    return Err(Error::Limit { what, found, limit: MAX_INLINED_INSTRUCTIONS });
                }
                sizes.insert(id, Some(found));
            }
            Some(Some(_)) => {}
            Some(None) => return Err(Error::Recursion(func.name.clone())),
            None => {
                sizes.insert(id, None);
                stack.push((id, true));
                stack.extend(callees(func).into_iter().map(|callee| (callee, false)));
            }
        }
    }
    Ok(())
}

/// Inlines every call in `root`, and in what that brings in. Calls of declarations stay.
///
/// # Errors
/// As [`check_calls`].
pub fn inline_calls(module: &mut Module, root: FuncId) -> Result<()> {
    check_calls(module, &[root])?;
    let mut func = std::mem::replace(&mut module[root], Function::new("", &[], crate::Type::VOID));
    let mut results = Aliases::default();
    let mut pending: Vec<Block> = func.blocks().collect();
    while let Some(block) = pending.pop() {
        let insts = std::mem::take(&mut func[block].insts);
        let mut b = Builder::at(&mut func, block);
        for value in insts {
            match b.func[value].op {
                Op::Call(id) if !module[id].is_declaration() => {
                    let (args, loc) = (b.func[value].args.clone(), b.func[value].loc);
                    let (blocks, result) = splice(&mut b, &module[id], &args, loc);
                    pending.extend(blocks);
                    results.set(value, result.unwrap_or(value));
                }
                _ => b.func[b.block].insts.push(value),
            }
        }
        let last = b.block;
        if last != block {
            for successor in func.successors(last).to_vec() {
                func.rename_predecessor(successor, block, last);
            }
        }
    }
    results.apply(&mut func);
    module[root] = func;
    Ok(())
}

/// Copies `callee` and leaves the builder after it. Gives the new blocks and the result.
/// Instructions with no location get `loc`.
pub(crate) fn splice(
    b: &mut Builder<'_>,
    callee: &Function,
    args: &[Value],
    loc: Loc,
) -> (Vec<Block>, Option<Value>) {
    let copy = |value: Value| match callee[value].op {
        Op::Param(index) => args.get(index as usize).copied().unwrap_or(value),
        _ => b.func.create(callee[value].clone()),
    };
    let values: Vec<Value> = callee.values().map(copy).collect();
    let blocks: Vec<Block> = callee.blocks().map(|_| b.add_block()).collect();
    let after = b.add_block();
    b.jump(blocks[0]);
    let mut returns = Vec::new();
    for (old, &block) in callee.blocks().zip(&blocks) {
        b.func[block].insts = callee[old].insts.iter().map(|value| values[value.index()]).collect();
        for value in &callee[old].insts {
            let inst = &mut b.func[values[value.index()]];
            inst.args.iter_mut().for_each(|arg| *arg = values[arg.index()]);
            inst.op.blocks_mut().iter_mut().for_each(|to| *to = blocks[to.index()]);
            if inst.loc.line == 0 {
                inst.loc = loc;
            }
            if inst.op == Op::Return {
                returns.extend(inst.args.pop().map(|result| (block, result)));
                inst.op = Op::Jump(after);
            }
        }
    }
    b.block = after;
    (blocks, (!callee.ret.is_void()).then(|| b.phi(callee.ret, &returns)))
}

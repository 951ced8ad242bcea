//! Builds SSA for variables: phis at iterated dominance frontiers, then one walk of the dominator
//! tree.

use super::parts::{self, Parts};
use crate::cfg::{Cfg, Dominators};
use crate::passes::Aliases;
use crate::{Block, Builder, Function, Inst, Op, Value};

/// Where one variable is written.
#[derive(Clone, Default)]
struct Definitions {
    blocks: Vec<Block>,
    /// A block that writes it before any access and dominates them all. Phis are needed only below.
    scope: Option<Block>,
    accessed: bool,
    /// Whether some block reads what another wrote.
    crosses_blocks: bool,
}

fn find_definitions(func: &Function, parts: &Parts, tree: &Dominators) -> Vec<Definitions> {
    let mut all = vec![Definitions::default(); parts.types.len()];
    for &block in tree.preorder() {
        for &value in &func[block].insts {
            let Some((variable, _)) = parts.accesses[value.index()] else { continue };
            let each = &mut all[variable];
            let stored = func[value].args.get(1).map(|&data| func.ty(data).bytes());
            let overwrites = stored == Some(parts.types[variable].bytes());
            let written_here = each.blocks.last() == Some(&block);
            each.crosses_blocks |= !overwrites && !written_here;
            each.scope = match std::mem::replace(&mut each.accessed, true) {
                false => overwrites.then_some(block),
                true => each.scope.filter(|&scope| tree.dominates(scope, block)),
            };
            if stored.is_some() && !written_here {
                each.blocks.push(block);
            }
        }
    }
    all
}

/// The new phis of each block, with their variables.
fn place_phis(
    func: &mut Function,
    parts: &Parts,
    cfg: &Cfg,
    tree: &Dominators,
) -> Vec<Vec<(usize, Value)>> {
    let frontiers = tree.frontiers(cfg);
    let mut phis: Vec<Vec<(usize, Value)>> = vec![Vec::new(); func.block_count()];
    for (variable, mut each) in find_definitions(func, parts, tree).into_iter().enumerate() {
        while let Some(block) = each.blocks.pop().filter(|_| each.crosses_blocks) {
            for &join in &frontiers[block.index()] {
                let needed =
                    each.scope.is_none_or(|scope| scope != join && tree.dominates(scope, join));
                if needed && phis[join.index()].last().is_none_or(|last| last.0 != variable) {
                    let phi = Inst::new(Op::Phi(Vec::new()), parts.types[variable], &[]);
                    phis[join.index()].push((variable, func.create(phi)));
                    each.blocks.push(join);
                }
            }
        }
    }
    phis
}

pub(super) fn rename(func: &mut Function, parts: &Parts) {
    let cfg = Cfg::new(func);
    let tree = Dominators::new(&cfg);
    let phis = place_phis(func, parts, &cfg, &tree);
    let mut current: Vec<Value> = parts.types.iter().map(|&ty| func.undef(ty)).collect();
    // What each definition replaced, to be restored on leaving what its block dominates.
    let mut undo: Vec<(Block, usize, Value)> = Vec::new();
    let mut loads = Aliases::default();
    for &block in tree.preorder() {
        while let Some((_, variable, old)) = undo.pop_if(|entry| !tree.dominates(entry.0, block)) {
            current[variable] = old;
        }
        let insts = std::mem::take(&mut func[block].insts);
        let mut b = Builder::at(func, block);
        for &(variable, phi) in &phis[block.index()] {
            undo.push((block, variable, std::mem::replace(&mut current[variable], phi)));
            b.func[block].insts.push(phi);
        }
        for value in insts {
            let Some((variable, offset)) = parts.accesses[value.index()] else {
                b.func[block].insts.push(value);
                continue;
            };
            let (whole, ty) = (current[variable], b.ty(value));
            match b.func[value].args.get(1) {
                Some(&data) => {
                    current[variable] = parts::write(&mut b, whole, offset, data);
                    undo.push((block, variable, whole));
                }
                None => loads.set(value, parts::read(&mut b, whole, offset, ty)),
            }
        }
        let mut successors = func.successors(block).to_vec();
        successors.sort_unstable();
        successors.dedup();
        for &(variable, phi) in successors.iter().flat_map(|next| &phis[next.index()]) {
            func[phi].add_incoming(block, current[variable]);
        }
    }
    loads.apply(func);
}

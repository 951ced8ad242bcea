//! What is known of a kernel before it is compiled.

use std::collections::BTreeSet;

use crate::ir::{self, ArgKind, FuncId, Module, Op, Query, Space};
use crate::{Param, Result};

/// A kernel as its callers see it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// Its name in the source.
    pub name: String,
    /// Its arguments and attributes.
    pub info: ir::KernelInfo,
    /// Where each argument goes in the argument block.
    pub params: Vec<Param>,
    /// The end of the last of those.
    pub args_bytes: u32,
    /// The size of the local variables that it declares.
    pub local_bytes: u64,
    /// Whether its behaviour can depend on how the range is divided into groups.
    pub sees_groups: bool,
}

impl Signature {
    /// Describes a kernel, and checks that all it uses is defined.
    pub(crate) fn new(module: &Module, kernel: FuncId) -> Result<Self> {
        let name = module[kernel].name.clone();
        let info = module[kernel].kernel.clone().unwrap_or_default();
        let params = ir::lower::lay_out_params(&name, &info.args)?;
        let mut sees_groups =
            info.args.iter().any(|arg| arg.kind == ArgKind::Pointer(Space::Local));
        let (mut functions, mut globals) = (BTreeSet::from([kernel]), BTreeSet::new());
        let mut pending = vec![kernel];
        while let Some(func) = pending.pop().map(|id| &module[id]) {
            if func.is_declaration() {
                return Err(ir::Error::Unresolved(func.name.clone()).into());
            }
            for inst in func.placed().map(|value| &func[value]) {
                sees_groups |= depends_on_groups(&inst.op);
                if let Op::Call(callee) = inst.op {
                    pending.extend(functions.insert(callee).then_some(callee));
                }
                for &arg in &inst.args {
                    if let Op::GlobalAddr(id) = func[arg].op {
                        globals.insert(id);
                    }
                }
            }
        }
        let pointed_at =
            module.globals.iter().flat_map(|global| &global.relocations).map(|each| each.target);
        let mut used = globals.iter().copied().chain(pointed_at).map(|id| &module[id]);
        if let Some(missing) = used.find(|global| global.linkage == ir::Linkage::Import) {
            return Err(ir::Error::Unresolved(missing.name.clone()).into());
        }
        let local_bytes = ir::lower::local_bytes(globals.iter().map(|&id| &module[id]));
        let args_bytes = params.last().map_or(0, |last| last.offset + last.size);
        Ok(Self {
            name,
            info,
            params,
            args_bytes,
            local_bytes,
            sees_groups: sees_groups || local_bytes > 0,
        })
    }
}

fn depends_on_groups(op: &Op) -> bool {
    match op {
        Op::Query(query, _) => !matches!(
            query,
            Query::GlobalId
                | Query::GlobalSize
                | Query::GlobalOffset
                | Query::GlobalLinearId
                | Query::WorkDim
        ),
        _ => matches!(op, Op::Barrier { .. } | Op::Group(..) | Op::AsyncCopy { .. }),
    }
}

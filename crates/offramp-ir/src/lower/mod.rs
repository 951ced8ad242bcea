//! Turns a kernel into the one function that a code generator translates.

mod arguments;
mod globals;
mod launch;
mod queries;

pub(crate) use globals::LOCAL_ALIGN;
pub use globals::{Variable, Variables, local_bytes};
pub use launch::{Bindings, Buffers, Geometry, Hidden, Launch, Param, Variant, lay_out_params};
pub(crate) use queries::{answer_queries, group_items, linear_id, register};

use crate::check::Checker;
use crate::{
    Error, Function, LoweredKernel, Module, Op, Result, Target, cfg, host, legalize, passes,
};

/// A kernel ready for its generator, and how to launch it.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// What the generator translates.
    pub kernel: LoweredKernel,
    /// What the runtime must provide.
    pub launch: Launch,
    /// What was vectorised and why, one sentence for each region between barriers.
    pub explanation: Vec<String>,
}

/// Lowers the first function of `module`, a kernel that calls nothing and has no built-ins left.
///
/// The module's first globals are those of [`Variables::addressed`], in that order.
///
/// # Errors
/// [`Error::Unsupported`] or [`Error::Limit`] if the target cannot run the kernel.
pub fn lower_kernel(
    mut module: Module,
    variables: &Variables,
    variant: &Variant,
    target: &Target,
) -> Result<Lowered> {
    let mut func = module.functions.swap_remove(0);
    let info = func
        .kernel
        .take()
        .ok_or_else(|| Error::Unsupported(format!("`{}` is no kernel", func.name)))?;
    if let Some(size) = info.required_sub_group_size.filter(|&size| size != target.sub_group_size) {
        let (name, actual) = (&func.name, target.sub_group_size);
        return Err(Error::Unsupported(format!(
            "`{name}` needs sub-groups of {size}, but this device's have {actual}"
        )));
    }
    let group_size = variant.group_size.or(info.required_group_size.filter(|_| !variant.general));
    let variant = Variant { group_size, ..variant.clone() };

    let mut launch = Launch::default();
    let params = arguments::lay_out(&func, &info, &mut launch)?;
    arguments::mark_invariant_loads(&mut func, &info);
    let mut checker = Checker::new(&variant, target, &module.files);
    if let Some(checker) = &mut checker {
        checker.check_accesses(&mut func, &module.globals, &info, &mut launch)?;
    }
    let placed = globals::place(&mut func, &module.globals, variables, target, &mut launch)?;
    arguments::lower(&mut func, &info, &params, &launch);
    arguments::lower_textures(&mut func, &mut launch);
    globals::lower_variables(&mut func, &placed, &mut launch);
    answer_queries(&mut func, &variant, target, &mut launch);
    // Globals are now numbered as the kernel's constants.
    passes::optimize(&mut func, &placed.constants);
    reject_high_operations(&func)?;
    legalize::early(&mut func, target);
    passes::make_reducible(&mut func);
    passes::clean_up(&mut func, &placed.constants);
    launch.private_bytes = private_bytes(&func)?;
    if let Some(checker) = &mut checker {
        checker.check_flow(&mut func, &mut launch);
    }

    let mut group = host::Outcome::default();
    if target.is_host() {
        let (local_bytes, in_turn) = (launch.static_local_bytes, variant.check.finds_races());
        group = host::run_whole_group(&mut func, group_size, local_bytes, in_turn, target);
    } else {
        crate::gpu::optimize(&mut func, &placed.constants);
    }
    if let Some(checker) = checker {
        checker.finish(&mut func, &mut launch);
    }
    legalize::late(&mut func, target);
    cfg::split_phi_edges(&mut func);
    func.compact();
    func.name = symbol(&func.name);
    crate::verify_function(&func)?;

    let kernel = LoweredKernel {
        function: func,
        constants: placed.constants.into_iter().map(globals::constant_data).collect(),
        arg_bytes: launch.arg_bytes,
        arg_align: launch.arg_align,
        static_local_bytes: launch.static_local_bytes,
        static_local_align: placed.local_align,
        arena_bytes_per_group: group.arena_bytes_per_group,
        arena_bytes_per_item: group.arena_bytes_per_item,
        group_size,
        files: module.files,
    };
    Ok(Lowered { kernel, launch, explanation: group.explanation })
}

fn reject_high_operations(func: &Function) -> Result<()> {
    let is_left = |op: &&Op| {
        matches!(
            op,
            Op::Call(_)
                | Op::Ext(_)
                | Op::Dot
                | Op::Group(..)
                | Op::AsyncCopy { .. }
                | Op::WaitEvents
                | Op::Image(..)
        )
    };
    match func.placed().map(|value| &func[value].op).find(is_left) {
        Some(op) => Err(Error::Unsupported(format!("`{op}` in `{}` was not expanded", func.name))),
        None => Ok(()),
    }
}

fn private_bytes(func: &Function) -> Result<u64> {
    /// Keeps every offset into a work-item's memory within 32 bits.
    const LIMIT: u64 = 1 << 30;
    let size = |slot: crate::Value| match func[slot].op {
        Op::Slot { size, align } => {
            size.saturating_add(u64::from(align) - 1) / u64::from(align) * u64::from(align)
        }
        _ => 0,
    };
    match func.slots().into_iter().map(size).fold(0, u64::saturating_add) {
        found @ ..=LIMIT => Ok(found),
        found => Err(Error::Limit {
            what: format!("the private memory of `{}`", func.name),
            found,
            limit: LIMIT,
        }),
    }
}

/// A short C identifier that is no word of any assembler, and like `name` for profilers.
fn symbol(name: &str) -> String {
    const MAX_LENGTH: usize = 200;
    let plain = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    format!("k_{}", plain.take(MAX_LENGTH).collect::<String>())
}

//! Replaces a kernel's parameters by reads of the argument block.

use super::launch::{Hidden, Launch, Param, lay_out_params};
use crate::passes::Aliases;
use crate::{
    ArgKind, Builder, Flags, Function, KernelInfo, Op, Qualifiers, Result, Space, Type, Value, cfg,
};

/// Marks loads through `const restrict` global arguments, which nothing may write.
pub(super) fn mark_invariant_loads(func: &mut Function, info: &KernelInfo) {
    // For each pointer, the parameter that it is an offset from.
    let mut root = vec![None; func.value_count()];
    let mut read_only = vec![false; info.args.len()];
    for (index, (arg, param)) in info.args.iter().zip(func.params()).enumerate() {
        root[param.index()] = Some(index);
        read_only[index] = arg.kind == ArgKind::Pointer(Space::Global)
            && arg.qualifiers == Qualifiers::CONST | Qualifiers::RESTRICT;
    }
    let order: Vec<Value> = cfg::reverse_post_order(func)
        .into_iter()
        .flat_map(|block| func[block].insts.clone())
        .collect();
    for &value in order.iter().filter(|&&value| func[value].op == Op::PtrAdd) {
        root[value.index()] = root[func[value].args[0].index()];
    }
    // A cast can remove `const`, so any use but reading disqualifies the argument.
    for inst in order.iter().map(|&value| &func[value]) {
        if !matches!(inst.op, Op::PtrAdd | Op::Load { .. } | Op::ICmp(_)) {
            inst.args
                .iter()
                .filter_map(|arg| root[arg.index()])
                .for_each(|index| read_only[index] = false);
        }
    }
    for value in order {
        let inst = &mut func[value];
        let is_load = matches!(inst.op, Op::Load { .. }) && !inst.flags.contains(Flags::VOLATILE);
        if is_load && root[inst.args[0].index()].is_some_and(|index| read_only[index]) {
            inst.flags |= Flags::INVARIANT;
        }
    }
}

/// Places the kernel's own arguments, which hidden ones then follow.
pub(super) fn lay_out(
    func: &Function,
    info: &KernelInfo,
    launch: &mut Launch,
) -> Result<Vec<Param>> {
    let params = lay_out_params(&func.name, &info.args)?;
    launch.arg_bytes = params.last().map_or(0, |last| last.offset + last.size);
    launch.arg_align = params.iter().map(|param| param.align).max().unwrap_or(1);
    Ok(params)
}

pub(super) fn lower(func: &mut Function, info: &KernelInfo, params: &[Param], launch: &Launch) {
    let mut aliases = Aliases::default();
    func.prepend(|b| {
        for ((arg, &param), value) in info.args.iter().zip(params).zip(b.func.params().to_vec()) {
            let ty = b.ty(value);
            let read = match arg.kind {
                ArgKind::Pointer(Space::Local) => {
                    let base = b.push(Op::DynamicLocal, ty, &[]);
                    let base = b.ptr_offset(base, launch.extra_local_bytes.into());
                    let offset = b.push(Op::Arg(param.offset), Type::I64, &[]);
                    b.ptr_add(base, offset)
                }
                ArgKind::Value { align, .. } if ty.is_ptr() => copy_struct(b, param, align),
                _ => read_value(b, param.offset, ty),
            };
            aliases.set(value, read);
        }
    });
    aliases.apply(func);
    func.clear_params();
}

/// Makes a hidden argument of each texture that the kernel reads.
pub(super) fn lower_textures(func: &mut Function, launch: &mut Launch) {
    func.rewrite(|b, value| match b.func[value].op {
        Op::TextureHandle { arg, sampler } => {
            Some(launch.read(b, Hidden::Texture { arg, sampler }))
        }
        _ => None,
    });
}

fn read_value(b: &mut Builder<'_>, offset: u32, ty: Type) -> Value {
    let stored = if ty.is_bool() { Type::I8 } else { ty.element() };
    let lane = |lane: u32| b.push(Op::Arg(offset + lane * stored.bytes()), stored, &[]);
    let lanes: Vec<_> = (0..ty.lanes.into()).map(lane).collect();
    let value = b.build(&lanes);
    if ty.is_bool() { b.icmp_imm(crate::IntCmp::Ne, value, 0) } else { value }
}

/// Copies a struct to a slot, which promotion then usually removes.
fn copy_struct(b: &mut Builder<'_>, param: Param, align: u32) -> Value {
    let slot = b.slot(param.size.into(), align);
    let bytes = 1 << (param.offset | param.size | align | 8).trailing_zeros();
    let unit = Type::int(bytes * 8).unwrap_or(Type::I8);
    for offset in (0..param.size).step_by(bytes as usize) {
        let piece = b.push(Op::Arg(param.offset + offset), unit, &[]);
        let address = b.ptr_offset(slot, offset.into());
        b.store(address, piece, bytes);
    }
    slot
}

//! The pass: finds each built-in function and hands it to the module that expands it.

use offramp_ir::{
    Builder, Error, ExtOp, Fences, Function, Inst, Module, Op, Result, Scope, Target, Type, Value,
};

use crate::emit::Emit;
use crate::group::{self, SubGroup, WorkGroup};
use crate::library::Imports;
use crate::{convert, copy, estimate, float, geometric, integer, math, printf, vector};

/// The most work-items in a group that work-group collectives leave room for, unless the kernel
/// requires a size.
pub const MAX_GROUP_SIZE: u32 = 1024;

/// Replaces every `Ext`, `Dot`, `Group`, `AsyncCopy` and `WaitEvents` in the verified `module`, and
/// every `Convert` and `half` `Fma` that `target` lacks.
///
/// It may add functions, calls to them, constant tables and local variables, and leaves queries,
/// memory copies and dynamic lanes for kernel lowering. The result is meant to be optimised.
///
/// # Errors
/// [`Error::Unsupported`] for a built-in function with operands that OpenCL does not give it.
pub fn expand(module: &mut Module, target: &Target) -> Result<()> {
    let mut imports = Imports::new(module);
    for id in imports.module.function_ids() {
        let mut func =
            std::mem::replace(&mut imports.module[id], Function::new("", &[], Type::VOID));
        let required = func.kernel.as_ref().and_then(|kernel| kernel.required_group_size);
        let max_items =
            required.map_or(MAX_GROUP_SIZE, |size| size.into_iter().fold(1, u32::saturating_mul));
        let work_group = WorkGroup::new(target, max_items);
        let mut expander = Expander { target, imports: &mut imports, work_group };
        let outcome = func.try_rewrite(|b, value| expander.instruction(b, value));
        imports.module[id] = func;
        outcome?;
    }
    Ok(())
}

struct Expander<'a, 'm> {
    target: &'a Target,
    imports: &'a mut Imports<'m>,
    work_group: WorkGroup,
}

impl Expander<'_, '_> {
    fn instruction(&mut self, b: &mut Builder<'_>, value: Value) -> Result<Option<Value>> {
        let op = &b.func[value].op;
        if op.is_core() && !matches!(op, Op::Convert(_) | Op::Fma) {
            return Ok(None);
        }
        let (inst, target) = (b.func[value].clone(), self.target);
        Ok(Some(match (&inst.op, inst.args.as_slice()) {
            (&Op::Ext(op), _) => self.extended(b, op, &inst)?,
            (&Op::Convert(how), &[x]) => convert::convert(b, target, x, inst.ty, how),
            (Op::Fma, &[x, y, z]) if inst.ty.element() == Type::F16 => {
                float::fma(b, target, [x, y, z])
            }
            (Op::Dot, &[x, y]) => {
                let (x, y) = (b.promote_half(x), b.promote_half(y));
                let sum = geometric::dot(b, x, y);
                b.resize_float(sum, inst.ty)
            }
            (&Op::Group(scope, op, how), args) => {
                let (sub_group, module) = (SubGroup::new(b, target), &mut *self.imports.module);
                let result = match scope {
                    Scope::SubGroup => sub_group.expand(b, op, how, args),
                    Scope::WorkGroup => self.work_group.expand(b, module, sub_group, op, how, args),
                    _ => None,
                };
                result
                    .ok_or_else(|| Error::Unsupported(format!("`{op}` over the scope `{scope}`")))?
            }
            (&Op::AsyncCopy { element_bytes }, &[to, from, count, stride, event]) => {
                copy::async_copy(b, target, element_bytes, [to, from, count, stride, event])
            }
            (Op::WaitEvents, _) => group::barrier(b, Fences::LOCAL | Fences::GLOBAL),
            _ => return Ok(None),
        }))
    }

    /// Expands an instruction of `OpenCL.std`.
    fn extended(&mut self, b: &mut Builder<'_>, op: ExtOp, inst: &Inst) -> Result<Value> {
        let (target, ty, args) = (self.target, inst.ty, inst.args.as_slice());
        if let (ExtOp::Printf, [format, args @ ..]) = (op, args) {
            return Ok(printf::expand(b, self.imports.module, *format, args));
        }
        let exact = integer::expand(b, op, ty, args)
            .or_else(|| vector::expand(b, target, op, ty, args))
            .or_else(|| float::expand_exact(b, target, op, ty, args));
        if let Some(result) = exact {
            return Ok(result);
        }
        let args: Vec<_> = args.iter().map(|&x| b.promote_half(x)).collect();
        let short = estimate::expand(b, target, op, &args, inst.flags)
            .or_else(|| float::expand_formula(b, op, &args, inst.flags));
        let result = match short {
            Some(result) => result,
            None if geometric::covers(op) => geometric::expand(b, self.imports, op, &args)?,
            None => math::expand(b, self.imports, op, ty, &args, inst.flags)?,
        };
        Ok(if ty.is_float() { b.resize_float(result, ty) } else { result })
    }
}

/// The error for a built-in function that has no form for these operands.
pub(crate) fn no_such_form(b: &Builder<'_>, name: &str, args: &[Value]) -> Error {
    let types: Vec<_> = args.iter().map(|&x| b.ty(x).to_string()).collect();
    Error::Unsupported(format!("the built-in function `{name}` of ({})", types.join(", ")))
}

//! What can be said of a kernel before it is compiled for any device.

use super::describe_place;
use super::trace::{Source, Trace, accesses, roots_of, written_roots};
use crate::{Error, ExtOp, FuncId, Function, ImageOp, Module, Op, Query, Space, Value};

/// How a kernel uses its pointers and images.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Survey {
    /// For each argument, whether it is a buffer or an image that the kernel may write.
    pub writes: Vec<bool>,
    /// For each argument, whether it is an image whose texels the kernel takes for integers.
    pub integer_texels: Vec<bool>,
    /// Whether it may write a variable of its program.
    pub writes_variables: bool,
    /// Why safe mode refuses it, if it does.
    pub refusal: Option<String>,
}

/// Surveys the first function of `module`: a flattened kernel whose built-ins are not expanded.
pub fn survey(module: &Module) -> Survey {
    let func = &module[FuncId(0)];
    let info = func.kernel.clone().unwrap_or_default();
    let trace = Trace::new(func, &module.globals, &info);
    let mut written = written_roots(func);
    if written.iter().any(|&root| trace.source(root) == Source::Unknown) {
        written.extend(trace.exposed(func));
    }
    let is_global = |value: &Value| {
        matches!(func.ty(*value).space(), Some(Space::Global)) && written.contains(value)
    };
    let integer_images =
        roots_of(func, func.placed().filter_map(|x| integer_image(func, x)).collect());
    let objection = |value| objection(func, &trace, value, &module.files);
    Survey {
        writes: func.params().iter().map(is_global).collect(),
        integer_texels: func.params().iter().map(|param| integer_images.contains(param)).collect(),
        writes_variables: written
            .iter()
            .any(|root| matches!(func[*root].op, Op::GlobalAddr(_)) && is_global(root)),
        refusal: func.placed().find_map(objection).map(|why| message(&func.name, &why)),
    }
}

/// The image that `value` reads integers from, or writes them to.
fn integer_image(func: &Function, value: Value) -> Option<Value> {
    let inst = &func[value];
    let texel = match inst.op {
        Op::Image(ImageOp::Read | ImageOp::Sample, _) => inst.ty,
        Op::Image(ImageOp::Write, _) => func.ty(inst.args[2]),
        _ => return None,
    };
    texel.is_int().then(|| inst.args[0])
}

/// Why safe mode cannot allow `value`.
fn objection(func: &Function, trace: &Trace, value: Value, files: &[String]) -> Option<String> {
    let inst = &func[value];
    let place = || describe_place(files, inst.loc);
    // No front end makes these, but a module in offramp's own encoding can hold anything.
    let is_internal = matches!(
        inst.op,
        Op::Arg(_)
            | Op::Register(..)
            | Op::StaticLocal
            | Op::DynamicLocal
            | Op::Query(Query::PrintfBuffer, _)
            | Op::TextureHandle { .. }
            | Op::Texture(..)
            | Op::Check(_)
            | Op::Cpu(_)
    );
    let accessed = accesses(func, inst);
    let is_harmless = inst.op.is_pure() || inst.op.is_phi() || inst.op == Op::Ext(ExtOp::Prefetch);
    let has_pointer = inst.args.iter().any(|&arg| func.ty(arg).is_ptr());
    if is_internal || (has_pointer && accessed.is_empty() && !is_harmless) {
        return Some(format!(
            "at {} it has `{}`, which only the compiler may use",
            place(),
            inst.op
        ));
    }
    let is_image = matches!(inst.op, Op::Image(..));
    accessed.into_iter().find_map(|(position, _)| {
        // `printf` follows no other pointer unless its format asks, and then the checks refuse it.
        let is_printed = inst.op == Op::Ext(ExtOp::Printf)
            && func.ty(inst.args[position]).space() != Some(Space::Constant);
        match trace.source(inst.args[position]) {
            Source::Trusted if is_image => None,
            Source::Trusted => Some(format!("at {} it uses an image as a pointer", place())),
            _ if is_image => Some(format!("the image at {} is not one of its arguments", place())),
            Source::Unknown if !is_printed => Some(untraced(&place())),
            _ => None,
        }
    })
}

pub(super) fn untraced(place: &str) -> String {
    format!(
        "the pointer that it uses at {place} may come from memory or from an integer, so its bounds \
         are unknown\nhelp: keep an index in place of the pointer, or use the `unsafe` launch"
    )
}

fn message(kernel: &str, reason: &str) -> String {
    format!("`{kernel}` cannot be launched safely: {reason}")
}

pub(super) fn refusal(kernel: &str, reason: &str) -> Error {
    Error::Unsupported(message(kernel, reason))
}

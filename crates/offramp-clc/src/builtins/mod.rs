//! Turns calls of OpenCL C's built-in functions into the IR's operations.
//!
//! Each family of built-ins is one function that gives the call's value, or `None` if the name
//! and parameters are not of that family.

mod atomic;
mod group;
mod image;
mod mangling;
mod math;
mod memory;

use offramp_ir::{Builder, Flags, FuncId, Function, IntCmp, Module, Op, Type, Value};

pub(crate) use self::image::image_type;
use self::mangling::{Element, Param, Signature};
use crate::{Error, Result};

/// The built-ins that clang calls by a plain name.
const UNMANGLED: [&str; 4] = ["printf", "__to_global", "__to_local", "__to_private"];

/// Beginnings of the names of built-ins that are not implemented, and the features they are of.
const ABSENT: [(&str, &str); 16] = [
    ("read_image", "this kind of image, or samplers before clang 17"),
    ("write_image", "this kind of image"),
    ("get_image_", "this kind of image"),
    (image::SAMPLER_INITIALIZER, "samplers before clang 17"),
    ("__read_pipe", "pipes"),
    ("__write_pipe", "pipes"),
    ("__reserve_read_pipe", "pipes"),
    ("__reserve_write_pipe", "pipes"),
    ("__get_pipe_", "pipes"),
    ("__enqueue_kernel", "device-side enqueue"),
    ("__get_kernel_", "device-side enqueue"),
    ("enqueue_marker", "device-side enqueue"),
    ("get_default_queue", "device-side enqueue"),
    ("ndrange_", "device-side enqueue"),
    ("create_user_event", "device-side enqueue"),
    ("capture_event_profiling_info", "device-side enqueue"),
];

const FAMILIES: [fn(&mut Call<'_, '_>) -> Option<Value>; 11] = [
    group::query,
    math::extended,
    math::relational,
    math::conversion,
    memory::vector_access,
    memory::miscellaneous,
    atomic::synchronisation,
    atomic::legacy,
    atomic::c11,
    group::collective,
    image::image,
];

/// Replaces each call of a declared function that has the mangled name of an OpenCL C built-in,
/// and removes the declarations that this leaves unused. A function that the module defines is
/// never taken for a built-in. Needs no clang. Verify the module afterwards if its declarations
/// may not match their names.
///
/// # Errors
/// [`Error::Unsupported`] for a built-in of mipmaps, multisampling, pipes or device-side enqueue.
pub fn resolve_builtins(module: &mut Module) -> Result<()> {
    let declared = |func: &Function| func.is_declaration().then(|| func.name.clone());
    let symbols: Vec<_> = module.functions.iter().map(declared).collect();
    let signatures: Vec<_> = symbols.iter().map(|name| signature(name.as_deref()?)).collect();
    if signatures.iter().all(Option::is_none) {
        return Ok(());
    }
    let mut is_kept: Vec<_> = signatures.iter().map(Option::is_none).collect();
    for func in module.functions.iter_mut().filter(|func| !func.is_declaration()) {
        // Rewriting passes over unreachable blocks, whose calls would keep their declarations.
        func.compact();
        let outcome = func.try_rewrite(|b, value| {
            let Op::Call(callee) = b.func[value].op else { return Ok(None) };
            let Some(Some(signature)) = signatures.get(callee.index()) else { return Ok(None) };
            let result = expand(b, value, signature)?;
            is_kept[callee.index()] |= result.is_none();
            Ok(result)
        });
        outcome.map_err(|error: Error| error.at(&format!("in `{}`", func.name)))?;
        func.compact();
    }
    retain_functions(module, &is_kept);
    Ok(())
}

fn signature(symbol: &str) -> Option<Signature<'_>> {
    let is_absent = symbol.starts_with("__") && absent_feature(symbol).is_some();
    if is_absent || UNMANGLED.contains(&symbol) {
        return Some(Signature { name: symbol, params: <_>::default() });
    }
    mangling::demangle(symbol)
}

fn absent_feature(name: &str) -> Option<&'static str> {
    ABSENT.iter().find(|(start, _)| name.starts_with(start)).map(|(_, feature)| *feature)
}

fn expand(b: &mut Builder<'_>, value: Value, signature: &Signature<'_>) -> Result<Option<Value>> {
    let Signature { name, params } = signature;
    let inst = b.func[value].clone();
    let mut call = Call { b, name, params, args: &inst.args, ty: inst.ty, flags: inst.flags };
    match (FAMILIES.iter().find_map(|family| family(&mut call)), absent_feature(name)) {
        (None, Some(feature)) => Err(Error::unsupported(format!("{feature} (`{name}`)"))),
        (result, _) => Ok(result),
    }
}

fn retain_functions(module: &mut Module, is_kept: &[bool]) {
    let mut kept = 0;
    let mut new_ids = Vec::with_capacity(is_kept.len());
    module.functions.retain(|_| {
        let keep = is_kept[new_ids.len()];
        new_ids.push(FuncId::new(kept));
        kept += usize::from(keep);
        keep
    });
    for func in &mut module.functions {
        for value in func.values() {
            if let Op::Call(callee) = &mut func[value].op {
                *callee = new_ids.get(callee.index()).copied().unwrap_or(*callee);
            }
        }
    }
}

/// One call, and a builder that stands just before it.
struct Call<'c, 'f> {
    b: &'c mut Builder<'f>,
    name: &'c str,
    params: &'c [Param<'c>],
    args: &'c [Value],
    /// The type of the result.
    ty: Type,
    flags: Flags,
}

/// The kinds of number that built-ins of one name tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
}

impl Kind {
    /// The one of three choices that goes with this kind.
    fn pick<T>(self, signed: T, unsigned: T, float: T) -> T {
        match self {
            Self::Signed => signed,
            Self::Unsigned => unsigned,
            Self::Float => float,
        }
    }
}

impl Call<'_, '_> {
    /// The kind of number that the first parameter is, is a vector of, or points at.
    fn kind(&self) -> Option<Kind> {
        let Element::Number { scalar, signed } = self.params.first()?.element else { return None };
        let integer = if signed { Kind::Signed } else { Kind::Unsigned };
        Some(if Type::new(scalar, 1).is_float() { Kind::Float } else { integer })
    }

    /// The argument at `index`, if it is a constant.
    fn constant(&self, index: usize) -> Option<u64> {
        self.b.func.as_const(*self.args.get(index)?)
    }

    /// Appends `op`, with the call's type and flags.
    fn emit(&mut self, op: Op, args: &[Value]) -> Value {
        self.b.push_with(op, self.ty, args, self.flags)
    }

    /// Truth values as the call's result: 1 for a true scalar, and all ones for a true lane.
    fn truth(&mut self, condition: Value) -> Value {
        self.b.resize(condition, self.ty, self.ty.is_vector())
    }

    fn is_nonzero(&mut self, x: Value) -> Value {
        self.b.icmp_imm(IntCmp::Ne, x, 0)
    }
}

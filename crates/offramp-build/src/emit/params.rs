//! The Rust parameter for each argument of a kernel.

use offramp_compiler::clc::types::{Encoding, Scalar, Type};
use offramp_compiler::ir::{self, Access, ArgInfo, ArgKind, Qualifiers, Space};

use super::types::{Rust, Types, look_up};
use crate::error::Result;
use crate::unit::{Arg, Unit};

/// How a function takes an argument. Without a type, the caller may choose any that is `Pod`.
pub(super) enum Param {
    Value { ty: Option<String>, size: u32 },
    Slice { element: Option<String>, is_mutable: bool },
    Local,
    Image { is_mutable: bool },
    Sampler,
}

/// The parameters of each kernel of `unit`. Defines the types that they need.
pub(super) fn describe(unit: &Unit, types: &mut Types) -> Result<Vec<Vec<Param>>> {
    let mut translated = Vec::new();
    for ty in &unit.interface.types {
        translated.push(types.translate(ty, &translated)?);
    }
    let mut kernels = Vec::new();
    for kernel in &unit.kernels {
        let declared = unit.interface.kernels.get(&kernel.name);
        let mut params = Vec::new();
        for (index, arg) in kernel.args.iter().enumerate() {
            let ty = match declared.and_then(|ids| *ids.get(index)?) {
                Some(id) => Some(look_up(&translated, id)?.clone()),
                None => plain_type(arg).map(|ty| types.translate(&ty, &[])).transpose()?,
            };
            params.push(param(arg, ty));
        }
        kernels.push(params);
    }
    Ok(kernels)
}

fn param(arg: &Arg, ty: Option<Rust>) -> Param {
    let is_mutable = arg.is_written;
    match arg.info.kind {
        ArgKind::Value { size, .. } => {
            Param::Value { ty: ty.filter(|ty| ty.size == u64::from(size)).map(|ty| ty.path), size }
        }
        ArgKind::Pointer(Space::Local) => Param::Local,
        ArgKind::Pointer(_) => {
            Param::Slice { element: ty.filter(|ty| ty.size > 0).map(|ty| ty.path), is_mutable }
        }
        ArgKind::Image => Param::Image { is_mutable },
        ArgKind::Sampler => Param::Sampler,
    }
}

/// What the name of its type says of an argument, or else what the IR does, which knows no signs.
fn plain_type(arg: &Arg) -> Option<Type> {
    Type::built_in(&arg.info.type_name).or_else(|| {
        let ir::Type { lanes, .. } = arg.ir_type;
        let is_number = matches!(arg.info.kind, ArgKind::Value { .. }) && !arg.ir_type.is_ptr();
        let encoding = if arg.ir_type.is_int() { Encoding::Signed } else { Encoding::Float };
        let size = arg.ir_type.with_lanes(1).padded_bytes().try_into().ok()?;
        let scalar = Scalar { encoding, size };
        let ty = if lanes == 1 { Type::Scalar(scalar) } else { Type::Vector(scalar, lanes.into()) };
        is_number.then_some(ty)
    })
}

/// The argument as OpenCL C declares it, as far as that is known.
pub(super) fn declaration(arg: &ArgInfo) -> String {
    let is_const = arg.qualifiers.contains(Qualifiers::CONST);
    let prefix = match arg.kind {
        ArgKind::Pointer(Space::Constant) => "constant",
        ArgKind::Pointer(Space::Local) => "local",
        ArgKind::Pointer(_) if is_const => "global const",
        ArgKind::Pointer(_) => "global",
        ArgKind::Image if arg.access != Access::None => arg.access.name(),
        _ => "",
    };
    let ty = if arg.type_name.is_empty() { "?" } else { &arg.type_name };
    format!("{prefix} {ty} {}", arg.name).trim().to_owned()
}

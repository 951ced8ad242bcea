//! What a kernel takes, in as much detail as its file gives.

use std::fmt;

use anyhow::{Context as _, Result};
use npyz::DType;
use offramp_compiler::Signature;
use offramp_compiler::clc::types::{Interface, Scalar, Type, TypeId};
use offramp_compiler::ir::check::Survey;
use offramp_compiler::ir::{ArgInfo, ArgKind, Space};

use super::image::Usage;
use super::record;
use crate::output::inert;

pub(super) struct Parameter {
    pub(super) index: usize,
    /// Its name, or its index if the file keeps no names.
    pub(super) name: String,
    /// Its type as the source has it.
    declared: String,
    pub(super) role: Role,
    /// Its type, or what it points at.
    pub(super) element: Element,
    pub(super) may_be_written: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// So many bytes.
    Value(usize),
    Buffer,
    Local,
    Image(Usage),
    Sampler,
    /// So many bytes of a native kernel, which may be a pointer.
    Opaque(usize),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Element {
    /// A vector of so many numbers, or one.
    Numbers(Scalar, usize),
    /// A struct, a union or an array.
    Composite(DType),
    Unknown,
}

impl Element {
    /// `id` is the argument's type among `types`, if the file says.
    fn of(arg: &ArgInfo, types: &[Type], id: Option<TypeId>) -> Self {
        match Type::built_in(&arg.type_name).as_ref().or_else(|| types.get(id?)) {
            Some(Type::Scalar(scalar)) => Self::Numbers(*scalar, 1),
            Some(Type::Vector(scalar, lanes)) => Self::Numbers(*scalar, *lanes as usize),
            Some(Type::Enum(enumeration)) => Self::Numbers(enumeration.scalar, 1),
            _ => {
                let dtype = id.and_then(|id| record::dtype(types, id));
                let dtype = dtype.filter(|dtype| dtype.num_bytes().is_some_and(|bytes| bytes > 0));
                dtype.map_or(Self::Unknown, Self::Composite)
            }
        }
    }

    /// A vector of three takes the room of four.
    pub(super) fn bytes(&self) -> Option<usize> {
        match self {
            Self::Numbers(scalar, lanes) => {
                Some(usize::from(scalar.size) * lanes.next_power_of_two())
            }
            Self::Composite(dtype) => dtype.num_bytes(),
            Self::Unknown => None,
        }
    }
}

impl Parameter {
    pub(super) fn native(index: usize, size: usize) -> Self {
        Self {
            index,
            name: index.to_string(),
            declared: format!("{size} bytes"),
            role: Role::Opaque(size),
            element: Element::Unknown,
            may_be_written: true,
        }
    }

    pub(super) fn portable(
        index: usize,
        kernel: &Signature,
        survey: &Survey,
        interface: &Interface,
    ) -> Result<Self> {
        let arg = &kernel.info.args[index];
        let name = if arg.name.is_empty() { index.to_string() } else { inert(&arg.name) };
        let role = match arg.kind {
            ArgKind::Value { size, .. } => Role::Value(size as usize),
            ArgKind::Pointer(Space::Local) => Role::Local,
            ArgKind::Pointer(_) => Role::Buffer,
            ArgKind::Image => Role::Image(Usage {
                ty: arg.image.with_context(|| format!("the image `{name}` has no type"))?,
                has_integers: survey.integer_texels[index],
            }),
            ArgKind::Sampler => Role::Sampler,
        };
        let ty = match (arg.type_name.as_str(), role) {
            (_, Role::Image(usage)) => usage.ty.name(),
            (_, Role::Sampler) => "sampler_t".to_owned(),
            ("", Role::Value(size)) => format!("{size} bytes"),
            ("", _) => "pointer".to_owned(),
            (ty, _) => inert(ty),
        };
        let declared = match arg.kind {
            ArgKind::Pointer(space) => format!("{} {ty}", space.name()),
            _ => ty,
        };
        let id = interface.kernels.get(&kernel.name).and_then(|ids| *ids.get(index)?);
        let element = Element::of(arg, &interface.types, id);
        Ok(Self { index, name, declared, role, element, may_be_written: survey.writes[index] })
    }

    /// Whether `word` is its name or its index.
    pub(super) fn is_called(&self, word: &str) -> bool {
        word == self.name || word.parse() == Ok(self.index)
    }

    /// As it stands in a list of parameters.
    pub(super) fn declaration(&self) -> String {
        let has_name = self.name != self.index.to_string();
        if has_name { format!("{} {}", self.declared, self.name) } else { self.declared.clone() }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "argument {} ({})", self.index, self.declaration())
    }
}

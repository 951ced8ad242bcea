//! What a kernel takes, in as much detail as its file gives.

use std::fmt;

use anyhow::{Result, bail};
use offramp_compiler::clc::types::{Interface, Scalar, Type, TypeId};
use offramp_compiler::ir::{ArgInfo, ArgKind, Space};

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
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// So many bytes.
    Value(usize),
    Buffer {
        is_written: bool,
    },
    Local,
    /// So many bytes of a native kernel, which may be a pointer.
    Opaque(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    /// A vector of so many numbers, or one.
    Numbers(Scalar, usize),
    /// A struct of so many bytes.
    Record(usize),
    Unknown,
}

impl Element {
    fn of(ty: &Type) -> Self {
        match ty {
            Type::Scalar(scalar) => Self::Numbers(*scalar, 1),
            Type::Vector(scalar, lanes) => Self::Numbers(*scalar, *lanes as usize),
            Type::Enum(enumeration) => Self::Numbers(enumeration.scalar, 1),
            Type::Record(record) if record.size > 0 => Self::Record(record.size as usize),
            _ => Self::Unknown,
        }
    }

    /// A vector of three takes the room of four.
    pub(super) fn bytes(self) -> Option<usize> {
        match self {
            Self::Numbers(scalar, lanes) => {
                Some(usize::from(scalar.size) * lanes.next_power_of_two())
            }
            Self::Record(bytes) => Some(bytes),
            Self::Unknown => None,
        }
    }
}

impl Parameter {
    pub(super) fn native(index: usize, size: usize) -> Self {
        let (name, declared) = (index.to_string(), format!("{size} bytes"));
        Self { index, name, declared, role: Role::Opaque(size), element: Element::Unknown }
    }

    /// `writes` says which of `args` the kernel may write through.
    pub(super) fn portable(
        kernel: &str,
        args: &[ArgInfo],
        writes: &[bool],
        interface: &Interface,
    ) -> Result<Vec<Self>> {
        let resolved = |index: usize| -> Option<&Type> {
            let id: TypeId = (*interface.kernels.get(kernel)?.get(index)?)?;
            interface.types.get(id)
        };
        let describe = |(index, (arg, &is_written)): (usize, (&ArgInfo, &bool))| {
            let name = if arg.name.is_empty() { index.to_string() } else { inert(&arg.name) };
            let (role, space) = match arg.kind {
                ArgKind::Value { size, .. } => (Role::Value(size as usize), None),
                ArgKind::Pointer(Space::Local) => (Role::Local, Some(Space::Local)),
                ArgKind::Pointer(space) => (Role::Buffer { is_written }, Some(space)),
                _ => bail!(
                    "`{name}` is an image or a sampler, and `run` passes only numbers and arrays"
                ),
            };
            let ty = match (arg.type_name.as_str(), role) {
                ("", Role::Value(size)) => format!("{size} bytes"),
                ("", _) => "pointer".to_owned(),
                (ty, _) => inert(ty),
            };
            let declared =
                space.map_or_else(|| ty.clone(), |space| format!("{} {ty}", space.name()));
            let built_in = Type::built_in(&arg.type_name);
            let element =
                built_in.as_ref().or(resolved(index)).map_or(Element::Unknown, Element::of);
            Ok(Self { index, name, declared, role, element })
        };
        args.iter().zip(writes).enumerate().map(describe).collect()
    }

    /// Whether `word` is its name or its index.
    pub(super) fn is_called(&self, word: &str) -> bool {
        word == self.name || word.parse() == Ok(self.index)
    }

    pub(super) fn may_be_written(&self) -> bool {
        matches!(self.role, Role::Buffer { is_written: true } | Role::Opaque(_))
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

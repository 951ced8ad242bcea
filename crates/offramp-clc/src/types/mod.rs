//! The C types of kernels' arguments, for tools that write bindings.
//!
//! The IR has no structs and no signs, so these come from the debugging information of a run of
//! clang of their own. Every size and offset is clang's: none is worked out here.

mod describe;
mod node;

use std::collections::BTreeMap;
use std::path::PathBuf;

use offramp_ir::{ArgKind, Module};
use serde::{Deserialize, Serialize};

use crate::{Clang, Request, Result, includes, invocation};

/// The key under which [`Interface::to_text`] travels in a SPIR-V file.
pub const ANNOTATION: &str = "offramp_argument_types_v1";

/// The index of a type in [`Interface::types`].
pub type TypeId = usize;

/// The types of the arguments of one source's kernels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// Each type refers only to those before it.
    pub types: Vec<Type>,
    /// For each argument of each kernel, its type or what it points at. `None` stands for `void`,
    /// an incomplete type, an image or a sampler.
    pub kernels: BTreeMap<String, Vec<Option<TypeId>>>,
}

/// What the bits of a [`Scalar`] mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Encoding {
    /// A signed integer.
    Signed,
    /// An unsigned integer, a `bool` or an address.
    Unsigned,
    /// A floating-point number.
    Float,
}

/// A number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scalar {
    /// What its bits mean.
    pub encoding: Encoding,
    /// In bytes.
    pub size: u8,
}

/// A type of OpenCL C, without qualifiers or aliases.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    /// A number.
    Scalar(Scalar),
    /// A vector of so many lanes.
    Vector(Scalar, u32),
    /// An array of so many elements.
    Array(TypeId, u32),
    /// A struct or a union.
    Record(Record),
    /// An enumeration.
    Enum(Enum),
}

/// A struct or a union.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Its `typedef` or its tag, or else a name made from the place where it is used.
    pub name: String,
    /// Whether its fields overlap.
    pub is_union: bool,
    /// In bytes.
    pub size: u32,
    /// The greatest alignment that an attribute gives it or a field, in bytes; 1 without any.
    pub stated_align: u32,
    /// In the source's order.
    pub fields: Vec<Field>,
}

/// A member of a [`Record`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// Its name; `unnamed` if it has none.
    pub name: String,
    /// In bytes.
    pub offset: u32,
    /// Its type.
    pub ty: TypeId,
}

/// An enumeration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enum {
    /// As [`Record::name`].
    pub name: String,
    /// The integer that holds it.
    pub scalar: Scalar,
    /// Each constant's name and value.
    pub constants: Vec<(String, i128)>,
}

/// The scalars of OpenCL C.
const SCALARS: [(&str, Encoding, u8); 11] = [
    ("char", Encoding::Signed, 1),
    ("uchar", Encoding::Unsigned, 1),
    ("short", Encoding::Signed, 2),
    ("ushort", Encoding::Unsigned, 2),
    ("int", Encoding::Signed, 4),
    ("uint", Encoding::Unsigned, 4),
    ("long", Encoding::Signed, 8),
    ("ulong", Encoding::Unsigned, 8),
    ("half", Encoding::Float, 2),
    ("float", Encoding::Float, 4),
    ("double", Encoding::Float, 8),
];

impl Scalar {
    /// What OpenCL C calls it, if it has a name there.
    pub fn name(self) -> Option<&'static str> {
        let row = SCALARS.iter().find(|row| (row.1, row.2) == (self.encoding, self.size));
        row.map(|row| row.0)
    }
}

impl Type {
    /// The built-in type that an argument of type `name` is or points at, as in `float4*`.
    pub fn built_in(name: &str) -> Option<Self> {
        let name = name.strip_suffix('*').unwrap_or(name);
        let scalar = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let &(_, encoding, size) = SCALARS.iter().find(|row| row.0 == scalar)?;
        let element = Scalar { encoding, size };
        match &name[scalar.len()..] {
            "" => Some(Self::Scalar(element)),
            lanes @ ("2" | "3" | "4" | "8" | "16") => {
                Some(Self::Vector(element, lanes.parse().ok()?))
            }
            _ => None,
        }
    }
}

impl Interface {
    /// Whether it would say more of `module`'s arguments than the names of their types do.
    pub fn is_needed(module: &Module) -> bool {
        let kernels = module.kernels().filter_map(|id| module[id].kernel.as_ref());
        kernels.flat_map(|kernel| &kernel.args).any(|arg| {
            matches!(arg.kind, ArgKind::Value { .. } | ArgKind::Pointer(_))
                && Type::built_in(&arg.type_name).is_none()
        })
    }

    /// The stored form.
    pub fn to_text(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }

    /// Reads what [`Interface::to_text`] wrote.
    ///
    /// # Errors
    /// If `text` is something else.
    pub fn from_text(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

impl Clang {
    /// Describes the arguments of a source's kernels, and lists the headers that it reads.
    ///
    /// # Errors
    /// As for [`Clang::compile`].
    pub fn interface(&self, request: &Request<'_>) -> Result<(Interface, Vec<PathBuf>)> {
        let output = self.run(request, &["-debug-info-kind=standalone"])?;
        let files = includes::prerequisites(&output.dependencies);
        let headers = files.into_iter().filter(|path| !path.starts_with(invocation::ROOT));
        Ok((describe::kernels(&output.text)?, headers.collect()))
    }
}

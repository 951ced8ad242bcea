//! The Rust type for each type of OpenCL C.

use std::collections::BTreeMap;

use offramp_compiler::clc::types::{Encoding, Enum, Record, Scalar, Type, TypeId};

use super::code::{Code, put};
use super::names::{Names, quoted};
use super::record::{self, Member, PADDING, UNALIGNED};
use crate::Error;
use crate::error::Result;

/// What the generated code means by these must not change.
const RESERVED: &str = "Kernels Default Into PartialEq bool usize i8 i16 i32 i64 i128 u8 u16 u32 \
    u64 u128 f32 f64";
/// A type of such a name would hide the crate from the code that includes the bindings.
const CRATES: [&str; 3] = ["core", "offramp", "std"];

/// A type as Rust has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Rust {
    pub(super) path: String,
    pub(super) size: u64,
    pub(super) align: u64,
    /// Whether it is or holds a type with `repr(align)`, which a packed struct cannot hold.
    pub(super) states_align: bool,
}

/// What makes two files' types of one name the same type.
#[derive(PartialEq, Eq)]
enum Shape {
    Record { is_union: bool, size: u32, stated_align: u32, members: Vec<Member> },
    Enum(Enum),
}

/// The types that the bindings define.
pub(super) struct Types {
    names: Names,
    defined: BTreeMap<String, Vec<(Shape, Rust)>>,
    definitions: Code,
    helpers: record::Helpers,
}

impl Types {
    pub(super) fn new() -> Self {
        let (defined, definitions, helpers) = Default::default();
        let reserved: Vec<_> =
            RESERVED.split(' ').chain([PADDING, UNALIGNED]).chain(CRATES).collect();
        Self { names: Names::new(&reserved), defined, definitions, helpers }
    }

    /// The names that are taken in the generated module.
    pub(super) fn names(&self) -> &Names {
        &self.names
    }

    /// The names that the user sees.
    pub(super) fn exports(&self) -> Vec<&str> {
        let defined = self.defined.values().flatten().map(|(_, rust)| rust.path.as_str());
        ["Kernels"].into_iter().chain(defined).chain(self.helpers.names()).collect()
    }

    pub(super) fn write(self, code: &mut Code) {
        code.push(self.definitions.finish().trim_end());
        self.helpers.write(code);
    }

    /// Translates `ty`, whose ids are indices into `earlier`, and defines it if it is new.
    pub(super) fn translate(&mut self, ty: &Type, earlier: &[Rust]) -> Result<Rust> {
        match ty {
            &Type::Scalar(scalar) => number(scalar),
            &Type::Vector(element, lanes) => vector(element, lanes),
            &Type::Array(element, length) => Ok(array(look_up(earlier, element)?, length)),
            Type::Record(record) => self.record(record, earlier),
            Type::Enum(enumeration) => {
                let integer = number(enumeration.scalar)?;
                let shape = Shape::Enum(enumeration.clone());
                self.define(&enumeration.name, shape, |types, path| {
                    write_enum(&mut types.definitions, &path, enumeration, &integer.path);
                    Ok(Rust { path, ..integer })
                })
            }
        }
    }

    fn record(&mut self, record: &Record, earlier: &[Rust]) -> Result<Rust> {
        let mut members = Vec::new();
        for field in &record.fields {
            let ty = look_up(earlier, field.ty)?.clone();
            members.push(Member { name: field.name.clone(), offset: field.offset.into(), ty });
        }
        let &Record { is_union, size, stated_align, .. } = record;
        let shape = Shape::Record { is_union, size, stated_align, members: members.clone() };
        self.define(&record.name, shape, |types, path| {
            record::write(&mut types.definitions, &mut types.helpers, path, record, &members)
        })
    }

    /// Gives a type a name and has it written, unless an earlier file had the same type.
    fn define(
        &mut self,
        name: &str,
        shape: Shape,
        write: impl FnOnce(&mut Self, String) -> Result<Rust>,
    ) -> Result<Rust> {
        let mut namesakes = self.defined.get(name).into_iter().flatten();
        if let Some((_, rust)) = namesakes.find(|(known, _)| *known == shape) {
            return Ok(rust.clone());
        }
        let path = self.names.claim(name);
        let rust = write(self, path)?;
        self.defined.entry(name.to_owned()).or_default().push((shape, rust.clone()));
        Ok(rust)
    }
}

pub(super) fn look_up(earlier: &[Rust], id: TypeId) -> Result<&Rust> {
    earlier.get(id).ok_or_else(|| Error::new(format!("damaged argument types: no type {id}")))
}

fn number(Scalar { encoding, size }: Scalar) -> Result<Rust> {
    let bits = u32::from(size) * u8::BITS;
    let path = match (encoding, size) {
        (Encoding::Signed, 1 | 2 | 4 | 8 | 16) => format!("i{bits}"),
        (Encoding::Unsigned, 1 | 2 | 4 | 8 | 16) => format!("u{bits}"),
        (Encoding::Float, 2) => "::offramp::f16".to_owned(),
        (Encoding::Float, 4 | 8) => format!("f{bits}"),
        _ => return Err(Error::new(format!("Rust has no type for a number of {bits} bits"))),
    };
    Ok(Rust { path, size: size.into(), align: size.into(), states_align: false })
}

fn array(element: &Rust, length: u32) -> Rust {
    let path = format!("[{}; {length}]", element.path);
    Rust { path, size: element.size.saturating_mul(length.into()), ..*element }
}

fn vector(element: Scalar, lanes: u32) -> Result<Rust> {
    let stored = array(&number(element)?, lanes.checked_next_power_of_two().unwrap_or(lanes));
    let Some(name) = element.name().filter(|_| matches!(lanes, 2 | 3 | 4 | 8 | 16)) else {
        return Ok(stored);
    };
    let (first, rest) = name.split_at(1);
    let path = format!("::offramp::vector::{}{rest}{lanes}", first.to_uppercase());
    Ok(Rust { path, size: stored.size, align: stored.size, states_align: true })
}

/// A kernel may store any integer in an enumeration, so it cannot be a Rust `enum`. As a tuple
/// struct, it would keep every variable from having its name.
fn write_enum(code: &mut Code, path: &str, enumeration: &Enum, integer: &str) {
    put!(
        code,
        "
        /// The enumeration {} of the kernels.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct {path} {{
            /// The number that stands for it.
            pub value: {integer},
        }}

        impl {path} {{",
        quoted(&enumeration.name)
    );
    let mut names = Names::new(&[]);
    for (name, value) in &enumeration.constants {
        put!(code, "/// {}.", quoted(name));
        put!(code, "pub const {}: Self = Self {{ value: {value} }};", names.claim(name));
    }
    put!(code, "}}");
    record::write_pod(code, path, "it is an integer");
}

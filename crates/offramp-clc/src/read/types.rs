//! LLVM's types, and their layout for the `spir64` target.

use std::rc::Rc;

use offramp_ir::{Space, Type};

use super::Reader;
use super::lexer::{Lexer, Token};
use crate::{Error, Result};

/// How deeply types and constants may nest.
const MAX_DEPTH: u32 = 128;
/// The size of the largest object, in bytes.
const MAX_SIZE: u64 = 1 << 40;
const MAX_LANES: u16 = 64;
/// How a 128-bit integer is held: its low half, then its high half.
pub(super) const WIDE: Type = Type::I64.with_lanes(2);

#[derive(Clone)]
pub(super) enum Ty {
    /// One that the IR has.
    Value(Type),
    /// `i128`.
    Wide,
    Aggregate(Rc<Aggregate>),
}

pub(super) struct Aggregate {
    size: u64,
    align: u32,
    members: Members,
}

enum Members {
    Array(Ty),
    /// Each field's offset and type.
    Struct(Vec<(u64, Ty)>),
}

/// Where an index into an object leads.
pub(super) enum Step {
    /// To an element, at the index times this many bytes.
    Scaled(u64),
    /// To a field at this offset.
    Fixed(u64),
}

impl Ty {
    /// The distance between neighbours in an array.
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Value(ty) => ty.padded_bytes().into(),
            Self::Wide => WIDE.bytes().into(),
            Self::Aggregate(aggregate) => aggregate.size,
        }
    }

    pub(super) fn align(&self) -> u32 {
        match self {
            Self::Value(ty) => ty.padded_bytes(),
            Self::Wide => WIDE.lane_bytes(),
            Self::Aggregate(aggregate) => aggregate.align,
        }
    }

    /// The type of the IR value that holds this.
    pub(super) fn value(&self) -> Result<Type> {
        match self {
            Self::Value(ty) => Ok(*ty),
            Self::Wide => Ok(WIDE),
            Self::Aggregate(_) => Err(Error::unsupported("a clang built-in that returns a struct")),
        }
    }

    /// An array of these, of unknown length: what the first index of a `getelementptr` is into.
    pub(super) fn in_array(self) -> Self {
        let align = self.align();
        Self::Aggregate(Rc::new(Aggregate { size: 0, align, members: Members::Array(self) }))
    }

    /// The way to a member, and its type. `index` need be known only for a struct.
    pub(super) fn member(&self, index: Option<u64>) -> Result<(Step, Self)> {
        let element = |ty: Self| Some((Step::Scaled(ty.size()), ty));
        let found = match self {
            Self::Value(ty) if ty.is_vector() => element(Self::Value(ty.element())),
            Self::Value(_) | Self::Wide => None,
            Self::Aggregate(aggregate) => match &aggregate.members {
                Members::Array(ty) => element(ty.clone()),
                Members::Struct(fields) => index
                    .and_then(|index| fields.get(usize::try_from(index).ok()?))
                    .map(|(offset, ty)| (Step::Fixed(*offset), ty.clone())),
            },
        };
        found.ok_or_else(|| Error::Unreadable("an index leads to no member".to_owned()))
    }
}

impl Step {
    /// The offset in bytes, for a constant index.
    pub(super) fn offset(&self, index: u64) -> u64 {
        match *self {
            Self::Scaled(stride) => stride.wrapping_mul(index),
            Self::Fixed(offset) => offset,
        }
    }
}

/// Whether a type can start with `token`.
pub(super) fn starts_type(token: Token<'_>) -> bool {
    match token {
        Token::Word("void" | "half" | "bfloat" | "float" | "double" | "fp128") => true,
        Token::Word("ptr" | "target") | Token::Local(_) | Token::Punct(b'<' | b'[' | b'{') => true,
        Token::Word(word) => int_width(word).is_some(),
        _ => false,
    }
}

fn int_width(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok()
}

/// Reads `addrspace(n)`, whose absence means private.
pub(super) fn address_space(lexer: &mut Lexer<'_>) -> Result<Space> {
    const SPACES: [Space; 5] =
        [Space::Private, Space::Global, Space::Constant, Space::Local, Space::Generic];
    if !lexer.eat_word("addrspace") {
        return Ok(Space::Private);
    }
    lexer.expect(b'(')?;
    let number: usize = lexer.number()?;
    lexer.expect(b')')?;
    SPACES.get(number).copied().ok_or_else(|| Error::unsupported(format!("address space {number}")))
}

/// Reads the rest of `target("spirv.Name", ...)`.
fn opaque(lexer: &mut Lexer<'_>) -> Result<Type> {
    lexer.expect(b'(')?;
    let feature = match lexer.string()?.trim_start_matches("spirv.") {
        "Event" => return lexer.expect(b')').map(|()| Type::I64),
        "Sampler" => return lexer.expect(b')').map(|()| Type::I32),
        // Its parameters say no more than mangled names and kernels' metadata do.
        "Image" | "SignedImage" => {
            while !matches!(lexer.advance(), Token::Punct(b')') | Token::End) {}
            return Ok(Type::ptr(Space::Global));
        }
        "Pipe" | "ReserveId" => "pipes",
        "Queue" | "DeviceEvent" => "device-side enqueue",
        other => other,
    };
    Err(Error::unsupported(feature))
}

fn aggregate(size: Option<u64>, align: u32, members: Members) -> Result<Ty> {
    let too_large = || Error::unsupported(format!("an object of more than {MAX_SIZE} bytes"));
    let size = size.filter(|&size| size <= MAX_SIZE).ok_or_else(too_large)?;
    Ok(Ty::Aggregate(Rc::new(Aggregate { size, align, members })))
}

impl<'a> Reader<'a> {
    /// Counts one more level of nesting. Lower `depth` on the way out; after an error the reader
    /// is not used again.
    pub(super) fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let what = format!("types or constants nested more than {MAX_DEPTH} deep");
            return Err(Error::unsupported(what));
        }
        Ok(())
    }

    pub(super) fn ty(&mut self, lexer: &mut Lexer<'a>) -> Result<Ty> {
        if !starts_type(lexer.peek()) {
            return Err(lexer.expected("a type"));
        }
        let word = match lexer.advance() {
            Token::Word(word) => word,
            Token::Local(name) => return self.named_type(name),
            opening => {
                self.descend()?;
                let ty = self.compound(opening, lexer)?;
                self.depth -= 1;
                return Ok(ty);
            }
        };
        Ok(Ty::Value(match word {
            "void" => Type::VOID,
            "half" => Type::F16,
            "float" => Type::F32,
            "double" => Type::F64,
            "ptr" => Type::ptr(address_space(lexer)?),
            "target" => opaque(lexer)?,
            "i128" => return Ok(Ty::Wide),
            _ => int_width(word)
                .and_then(Type::int)
                .ok_or_else(|| Error::unsupported(format!("the type `{word}`")))?,
        }))
    }

    /// Reads a type that a value can have.
    pub(super) fn value_type(&mut self, lexer: &mut Lexer<'a>) -> Result<Type> {
        self.ty(lexer)?.value()
    }

    fn named_type(&mut self, name: &'a str) -> Result<Ty> {
        if let Some(ty) = self.types.get(name) {
            return Ok(ty.clone());
        }
        self.descend()?;
        let ty = match self.outline.types.get(name).copied() {
            Some("opaque") => aggregate(Some(0), 1, Members::Struct(Vec::new()))?,
            Some(definition) => self.ty(&mut Lexer::new(definition))?,
            None => return Err(Error::Unreadable(format!("the type %{name} is not defined"))),
        };
        self.depth -= 1;
        self.types.insert(name, ty.clone());
        Ok(ty)
    }

    /// Reads what follows the opening bracket of a struct, an array or a vector.
    fn compound(&mut self, opening: Token<'a>, lexer: &mut Lexer<'a>) -> Result<Ty> {
        if opening == Token::Punct(b'{') {
            return self.structure(lexer, false);
        }
        if lexer.eat(b'{') {
            let packed = self.structure(lexer, true)?;
            return lexer.expect(b'>').map(|()| packed);
        }
        let count: u64 = lexer.number()?;
        lexer.expect_word("x")?;
        let element = self.ty(lexer)?;
        if opening == Token::Punct(b'[') {
            lexer.expect(b']')?;
            let size = element.size().checked_mul(count);
            return aggregate(size, element.align(), Members::Array(element));
        }
        lexer.expect(b'>')?;
        match (element, u16::try_from(count)) {
            (Ty::Value(lane), Ok(lanes @ 2..=MAX_LANES)) => Ok(Ty::Value(lane.with_lanes(lanes))),
            _ => Err(Error::unsupported("a vector type that OpenCL C does not define")),
        }
    }

    fn structure(&mut self, lexer: &mut Lexer<'a>, is_packed: bool) -> Result<Ty> {
        let mut fields = Vec::new();
        let (mut end, mut align) = (Some(0_u64), 1);
        while lexer.next_item(b'}') {
            let field = self.ty(lexer)?;
            let field_align = if is_packed { 1 } else { field.align() };
            let offset = end.and_then(|end| end.checked_next_multiple_of(field_align.into()));
            end = offset.and_then(|offset| offset.checked_add(field.size()));
            align = align.max(field_align);
            fields.push((offset.unwrap_or_default(), field));
        }
        let size = end.and_then(|end| end.checked_next_multiple_of(align.into()));
        aggregate(size, align, Members::Struct(fields))
    }
}

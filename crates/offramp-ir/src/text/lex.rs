//! Splits one line of the text form into tokens.

use std::str::FromStr;

use crate::{Scalar, Space, Type};

/// What went wrong on the current line.
pub(super) type Parsed<T> = Result<T, String>;

/// What is left of a line. Commas count as spaces, and `;` starts a comment.
#[derive(Clone)]
pub(super) struct Line<'a>(pub &'a str);

impl<'a> Line<'a> {
    fn skip_space(&mut self) {
        self.0 = self.0.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
    }

    pub(super) fn is_done(&mut self) -> bool {
        self.skip_space();
        self.0.is_empty() || self.0.starts_with(';')
    }

    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(format!("expected {what}, found `{}`", self.0.trim()))
    }

    /// Consumes `text` if it comes next.
    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.skip_space();
        self.0.strip_prefix(text).map(|rest| self.0 = rest).is_some()
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    /// The next run of name characters, which may be empty.
    pub(super) fn word(&mut self) -> &'a str {
        self.skip_space();
        let end = self.0.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$*-".contains(c));
        let (word, rest) = self.0.split_at(end.unwrap_or(self.0.len()));
        self.0 = rest;
        word
    }

    /// Consumes the next word if `read` understands it.
    pub(super) fn maybe<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = self.clone();
        let found = read(ahead.word())?;
        *self = ahead;
        Some(found)
    }

    pub(super) fn named<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let what = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
        self.maybe(read).map_or_else(|| self.expected(what), Ok)
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.named(|word| word.parse().ok())
    }

    pub(super) fn ty(&mut self) -> Parsed<Type> {
        self.named(parse_type)
    }

    /// As many flags as follow, each after `prefix`.
    pub(super) fn flags<F: bitflags::Flags>(&mut self, prefix: &str) -> F {
        let mut flags = F::empty();
        loop {
            let mut ahead = self.clone();
            let name = if ahead.eat(prefix) { ahead.word() } else { "" };
            let Some(flag) = F::from_name(&name.to_uppercase()) else { return flags };
            flags.insert(flag);
            *self = ahead;
        }
    }

    /// Items up to a closing parenthesis, which is left.
    pub(super) fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.clone().eat(")") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub(super) fn string(&mut self) -> Parsed<String> {
        self.expect("\"")?;
        let Some((text, rest)) = self.0.split_once('"') else { return self.expected("`\"`") };
        let mut pieces = text.split('\\');
        let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
        for piece in pieces {
            let code = piece.get(..2).and_then(parse_hex).ok_or("expected two hex digits")?;
            bytes.extend(code.into_iter().chain(piece[2..].bytes()));
        }
        self.0 = rest;
        String::from_utf8(bytes).map_err(|error| error.to_string())
    }

    pub(super) fn symbol(&mut self) -> Parsed<String> {
        self.expect("@")?;
        if self.0.starts_with('"') { self.string() } else { Ok(self.word().to_owned()) }
    }
}

pub(super) fn parse_hex(text: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte).collect()
}

pub(super) fn parse_type(word: &str) -> Option<Type> {
    let (scalar, lanes) = word.split_once('x').unwrap_or((word, "1"));
    let scalar = match scalar {
        "i1" => Scalar::I1,
        "i8" => Scalar::I8,
        "i16" => Scalar::I16,
        "i32" => Scalar::I32,
        "i64" => Scalar::I64,
        "f16" => Scalar::F16,
        "f32" => Scalar::F32,
        "f64" => Scalar::F64,
        _ => Scalar::Ptr(Space::from_name(scalar.strip_suffix('*')?)?),
    };
    Some(Type::new(scalar, lanes.parse().ok()?))
}

/// The bits of one lane of `ty`.
pub(super) fn parse_lane(ty: Type, word: &str) -> Option<u64> {
    match word.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None if ty.scalar == Scalar::F32 => word.parse().ok().map(|x: f32| x.to_bits().into()),
        None if ty.is_float() => word.parse().ok().map(|number| ty.float_to_bits(number)),
        None => word.parse().ok().map(|number: i128| number as u64),
    }
}

//! The words that surround types and operands: linkage, flags, and attributes of parameters.

use offramp_ir::{Flags, Linkage};

use super::Reader;
use super::lexer::{Lexer, Token};
use super::types::{Ty, starts_type};
use crate::Result;

/// What is kept of the attributes of a parameter or an argument.
#[derive(Default)]
pub(super) struct Attributes {
    pub(super) align: Option<u32>,
    /// The type of a struct that is passed by value, through this pointer.
    pub(super) by_value: Option<Ty>,
}

/// The linkage of the symbol that `header` declares or defines.
pub(super) fn linkage(header: &str) -> Linkage {
    match header.split(' ').next().unwrap_or_default() {
        // An `inline` function needs no definition elsewhere: its body here serves.
        "internal" | "private" | "available_externally" => Linkage::Internal,
        "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "common" => Linkage::Weak,
        "external" | "extern_weak" => Linkage::Import,
        _ => Linkage::Export,
    }
}

/// Skips the words before a type, and gives the flags among them.
pub(super) fn flags(lexer: &mut Lexer<'_>) -> Flags {
    let mut flags = Flags::empty();
    while let Token::Word(word) = lexer.peek()
        && !starts_type(lexer.peek())
    {
        lexer.advance();
        flags |= flag(word);
        if matches!(word, "range" | "nofpclass" | "dereferenceable" | "inrange") {
            lexer.skip_parentheses();
        }
    }
    flags
}

pub(super) fn flag(word: &str) -> Flags {
    match word {
        "nsw" => Flags::NSW,
        "nuw" => Flags::NUW,
        "volatile" => Flags::VOLATILE,
        "fast" => Flags::FAST,
        "contract" => Flags::CONTRACT,
        "nnan" => Flags::NO_NAN,
        "ninf" => Flags::NO_INF,
        "nsz" => Flags::NO_SIGNED_ZERO,
        "arcp" => Flags::RECIPROCAL,
        // The one option that allows this implies `-cl-mad-enable`.
        "reassoc" => Flags::REASSOCIATE | Flags::CONTRACT,
        "afn" => Flags::APPROX,
        _ => Flags::empty(),
    }
}

/// Reads `align n`, which must be a power of two.
pub(super) fn alignment(lexer: &mut Lexer<'_>) -> Result<u32> {
    lexer.expect_word("align")?;
    lexer.keyword("an alignment", |word| word.parse().ok().filter(|n: &u32| n.is_power_of_two()))
}

/// Whether `word` starts a constant. New versions of LLVM add attributes, but no such words.
fn starts_constant(word: &str) -> bool {
    const WORDS: [&str; 23] = [
        "true",
        "false",
        "null",
        "undef",
        "poison",
        "zeroinitializer",
        "splat",
        "getelementptr",
        "addrspacecast",
        "bitcast",
        "ptrtoint",
        "inttoptr",
        "trunc",
        "zext",
        "sext",
        "add",
        "sub",
        "mul",
        "shl",
        "and",
        "or",
        "xor",
        "icmp",
    ];
    !word.starts_with(|c: char| c.is_ascii_alphabetic())
        || word.starts_with("f0x")
        || WORDS.contains(&word)
}

impl<'a> Reader<'a> {
    /// Reads what is between the type and the value of a parameter or an argument.
    pub(super) fn attributes(&mut self, lexer: &mut Lexer<'a>) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        while let Token::Word(word) = lexer.peek()
            && !starts_constant(word)
        {
            if word == "align" {
                attributes.align = Some(alignment(lexer)?);
            } else if lexer.eat_word("byval") {
                lexer.expect(b'(')?;
                attributes.by_value = Some(self.ty(lexer)?);
                lexer.expect(b')')?;
            } else {
                lexer.advance();
                lexer.skip_parentheses();
            }
        }
        Ok(attributes)
    }
}

//! The three forms in which a user's text enters generated code.

use std::collections::BTreeSet;

/// Rust's strict and reserved keywords, in every edition.
const KEYWORDS: &str = "_ Self abstract as async await become box break const continue crate do \
    dyn else enum extern false final fn for gen if impl in let loop macro match mod move mut \
    override priv pub ref return self static struct super trait true try type typeof unsafe \
    unsized use virtual where while yield";

/// The identifiers that are taken in one scope.
#[derive(Clone)]
pub(super) struct Names(BTreeSet<String>);

impl Names {
    /// A scope in which the generated code itself uses `reserved`.
    pub(super) fn new(reserved: &[&str]) -> Self {
        Self(KEYWORDS.split(' ').chain(reserved.iter().copied()).map(str::to_owned).collect())
    }

    /// A new identifier, which is `wanted` if it can be. A character that is not an ASCII letter
    /// or digit becomes `_`, and a name that is taken gets `_`, or else `_2`, `_3` and so on.
    pub(super) fn claim(&mut self, wanted: &str) -> String {
        let plain = wanted.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        let is_whole = plain.starts_with(|first: char| !first.is_ascii_digit());
        let plain = if is_whole { plain } else { format!("_{plain}") };
        let mut name = plain.clone();
        let mut attempt = 0;
        while !self.0.insert(name.clone()) {
            attempt += 1;
            name = if attempt == 1 { format!("{plain}_") } else { format!("{plain}_{attempt}") };
        }
        name
    }
}

/// `text` as a string literal.
pub(super) fn literal(text: &str) -> String {
    format!("\"{}\"", text.escape_default())
}

/// `text` as a span of code in one line of a doc comment.
pub(super) fn quoted(text: &str) -> String {
    let mut span = String::from("`");
    for character in text.chars() {
        match character {
            '`' => span.push('\''),
            ' '..='~' => span.push(character),
            _ if character.is_alphanumeric() => span.push(character),
            _ => span.extend(character.escape_default()),
        }
    }
    span + if text.is_empty() { "_`" } else { "`" }
}

#[cfg(test)]
mod tests {
    use super::{Names, literal, quoted};

    #[test]
    fn any_text_gives_a_new_identifier() {
        let mut names = Names::new(&["new"]);
        let wanted = ["saxpy", "new", "type", "type_", "a$b", "a b", "a-b", "1st", "", "größe"];
        let expected =
            ["saxpy", "new_", "type_", "type__", "a_b", "a_b_", "a_b_2", "_1st", "__", "gr__e"];
        assert_eq!(wanted.map(|name| names.claim(name)), expected);
    }

    #[test]
    fn text_cannot_leave_its_literal_or_comment() {
        let text = "a\"`\n\\\u{202e}é";
        assert_eq!(literal(text), r#""a\"`\n\\\u{202e}\u{e9}""#);
        assert_eq!(quoted(text), r#"`a"'\n\\u{202e}é`"#);
    }
}

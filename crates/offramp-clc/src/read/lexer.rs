//! Splits LLVM IR text into tokens.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// How many characters of the offending text an error quotes.
const QUOTED_LENGTH: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A keyword, a type's name, a number or a reference to attributes.
    Word(&'a str),
    /// `%name`, without its sigil and quotes.
    Local(&'a str),
    /// `@name`, without its sigil and quotes.
    Global(&'a str),
    /// `!name` or `!12`. The name is empty before a string or a tuple.
    Meta(&'a str),
    /// What is between a pair of quotes, still escaped.
    Text(&'a str),
    Punct(u8),
    /// The end of a line, or of the text.
    End,
}

/// A position in some text, with one token of lookahead.
#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    /// Where `token` starts.
    start: usize,
    /// Where it ends.
    end: usize,
    token: Token<'a>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+' | b'#')
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut lexer = Self { text, start: 0, end: 0, token: Token::End };
        lexer.advance();
        lexer
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.token
    }

    /// Whether the whole text has been read.
    pub(super) fn is_finished(&self) -> bool {
        self.start == self.text.len()
    }

    /// Returns the current token and moves past it.
    pub(super) fn advance(&mut self) -> Token<'a> {
        self.skip_while(|byte| byte == b' ');
        if self.byte() == Some(b';') {
            self.skip_while(|byte| byte != b'\n');
        }
        self.start = self.end;
        let next = match self.byte() {
            None => Token::End,
            Some(b'"') => Token::Text(self.quoted()),
            Some(byte) if is_word_byte(byte) => Token::Word(self.word()),
            Some(byte) => {
                self.end += 1;
                match byte {
                    b'\n' => Token::End,
                    b'%' => Token::Local(self.name()),
                    b'@' => Token::Global(self.name()),
                    b'!' => Token::Meta(self.word()),
                    _ => Token::Punct(byte),
                }
            }
        };
        std::mem::replace(&mut self.token, next)
    }

    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.end).copied()
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let from = self.end;
        while self.byte().is_some_and(&wanted) {
            self.end += 1;
        }
        self.text.get(from..self.end).unwrap_or_default()
    }

    fn word(&mut self) -> &'a str {
        self.skip_while(is_word_byte)
    }

    fn quoted(&mut self) -> &'a str {
        self.end += 1;
        let text = self.skip_while(|byte| byte != b'"');
        self.end += usize::from(self.byte().is_some());
        text
    }

    fn name(&mut self) -> &'a str {
        if self.byte() == Some(b'"') { self.quoted() } else { self.word() }
    }

    /// Moves past the current token if it is `token`.
    fn eat_token(&mut self, token: Token<'_>) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn eat(&mut self, punct: u8) -> bool {
        self.eat_token(Token::Punct(punct))
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.eat_token(Token::Word(word))
    }

    pub(super) fn expect(&mut self, punct: u8) -> Result<()> {
        if self.eat(punct) { Ok(()) } else { Err(self.expected(char::from(punct))) }
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(word)) }
    }

    /// Moves past the current token if `convert` makes something of it.
    pub(super) fn take<T>(
        &mut self,
        what: &str,
        convert: impl FnOnce(Token<'a>) -> Option<T>,
    ) -> Result<T> {
        let value = convert(self.token).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(value)
    }

    /// Moves past a word that `convert` makes something of.
    pub(super) fn keyword<T>(
        &mut self,
        what: &str,
        convert: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T> {
        self.take(what, |token| if let Token::Word(word) = token { convert(word) } else { None })
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Result<T> {
        self.keyword("a number", |word| word.parse().ok())
    }

    /// Reads the name of a value or a block, which clang has been told to leave as a number.
    pub(super) fn local(&mut self) -> Result<u32> {
        self.take("a numbered value", |token| match token {
            Token::Local(name) => name.parse().ok(),
            _ => None,
        })
    }

    pub(super) fn string(&mut self) -> Result<&'a str> {
        self.take("a string", |token| match token {
            Token::Text(text) => Some(text),
            _ => None,
        })
    }

    /// Steps through a list whose items are separated by commas: says whether there is another
    /// item, and moves past `close` if there is not.
    pub(super) fn next_item(&mut self, close: u8) -> bool {
        self.eat(b',');
        !self.eat(close)
    }

    /// Skips a group in parentheses, if one starts here.
    pub(super) fn skip_parentheses(&mut self) {
        let mut depth = usize::from(self.eat(b'('));
        while depth > 0 && self.token != Token::End {
            match self.advance() {
                Token::Punct(b'(') => depth += 1,
                Token::Punct(b')') => depth -= 1,
                _ => {}
            }
        }
    }

    /// An error that says `what` should have been at the current token.
    pub(super) fn expected(&self, what: impl fmt::Display) -> Error {
        let line = self.text.get(self.start..).and_then(|rest| rest.lines().next());
        let found: String = line.unwrap_or_default().chars().take(QUOTED_LENGTH).collect();
        Error::Unreadable(format!("expected {what}, found `{found}`"))
    }
}

/// The bytes that the contents of a string stand for.
pub(super) fn unescape(text: &str) -> Cow<'_, [u8]> {
    let mut pieces = text.split('\\');
    let first = pieces.next().unwrap_or_default();
    if first.len() == text.len() {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = first.as_bytes().to_vec();
    while let Some(piece) = pieces.next() {
        let hex = piece.split_at_checked(2);
        let hex = hex.and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        // What is not two digits is a doubled backslash, whose second half starts the next piece.
        let (byte, rest) = hex.unwrap_or_else(|| (b'\\', pieces.next().unwrap_or_default()));
        bytes.push(byte);
        bytes.extend(rest.as_bytes());
    }
    Cow::Owned(bytes)
}

/// The text that the contents of a string or of a quoted name stand for.
pub(crate) fn unescape_text(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::unescape;

    #[test]
    fn a_doubled_backslash_does_not_start_an_escape() {
        assert_eq!(*unescape(r"a\0A\\41\\\22\\"), *b"a\n\\41\\\"\\");
    }
}

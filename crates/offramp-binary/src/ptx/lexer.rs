//! Splits PTX into words, strings and punctuation.

use crate::error::{Flaw, Parsed, flaw};

/// How much of an unexpected token a message quotes.
const QUOTED_BYTES: usize = 40;

/// The tokens of a text. A directive keeps its dot, and a string its quotes.
#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a [u8],
    rest: &'a [u8],
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self { text, rest: text }
    }

    /// The next token, or nothing at the end of the text.
    pub(super) fn next(&mut self) -> Parsed<Option<&'a [u8]>> {
        self.skip_blanks()?;
        let Some((&first, tail)) = self.rest.split_first() else { return Ok(None) };
        let tail_size = match first {
            b'"' => self.string_size(tail)?,
            b'0'..=b'9' => tail.iter().take_while(|&&byte| is_word(byte) || byte == b'.').count(),
            _ if first == b'.' || is_word(first) => {
                tail.iter().take_while(|&&b| is_word(b)).count()
            }
            _ => 0,
        };
        Ok(self.rest.split_off(..=tail_size))
    }

    /// The next token, which must exist.
    pub(super) fn token(&mut self) -> Parsed<&'a [u8]> {
        self.next()?.ok_or_else(|| self.flaw("truncated in the middle of a declaration"))
    }

    /// The next token, without passing it. Empty at the end of the text.
    pub(super) fn peek(&self) -> Parsed<&'a [u8]> {
        Ok(self.clone().next()?.unwrap_or_default())
    }

    /// Passes the next token if it is `wanted`.
    pub(super) fn eat(&mut self, wanted: &str) -> Parsed<bool> {
        let found = self.peek()? == wanted.as_bytes();
        if found {
            self.next()?;
        }
        Ok(found)
    }

    pub(super) fn expect(&mut self, wanted: &str) -> Parsed<()> {
        match self.token()? {
            token if token == wanted.as_bytes() => Ok(()),
            token => Err(self.unexpected(token, &format!("`{wanted}`"))),
        }
    }

    pub(super) fn name(&mut self) -> Parsed<&'a str> {
        let token = self.token()?;
        let name = str::from_utf8(token).ok().filter(|name| name.bytes().all(is_word));
        name.ok_or_else(|| self.unexpected(token, "a name"))
    }

    /// An integer, written as in C.
    pub(super) fn integer<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let token = self.token()?;
        let (digits, radix) = match token.strip_suffix(b"U").unwrap_or(token) {
            [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
            [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
            digits @ [b'0', ..] => (digits, 8),
            digits => (digits, 10),
        };
        let value =
            || u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()?.try_into().ok();
        value().ok_or_else(|| self.unexpected(token, "an integer in range"))
    }

    /// Passes everything up to and including the `close` that matches an `open` just read.
    pub(super) fn skip_group(&mut self, open: u8, close: u8) -> Parsed<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            // Function bodies are nearly all of a module, and need not be split into tokens.
            let matters = |&b: &u8| b == open || b == close || matches!(b, b'"' | b'/' | b'#');
            let plain = self.rest.iter().position(matters).unwrap_or(self.rest.len());
            self.rest = &self.rest[plain..];
            match self.next()? {
                Some(&[byte]) if byte == open => depth += 1,
                Some(&[byte]) if byte == close => depth -= 1,
                Some(_) => {}
                None => return Err(self.flaw(&format!("truncated before `{}`", char::from(close)))),
            }
        }
        Ok(())
    }

    pub(super) fn unexpected(&self, token: &[u8], wanted: &str) -> Flaw {
        let quoted = token[..token.len().min(QUOTED_BYTES)].escape_ascii();
        self.flaw(&format!("expected {wanted}, found `{quoted}`"))
    }

    pub(super) fn flaw(&self, reason: &str) -> Flaw {
        let read = &self.text[..self.text.len() - self.rest.len()];
        flaw!("line {}: {reason}", 1 + read.iter().filter(|&&byte| byte == b'\n').count())
    }

    /// Passes white space, comments and the preprocessor's line markers.
    fn skip_blanks(&mut self) -> Parsed<()> {
        loop {
            self.rest = self.rest.trim_ascii_start();
            let size = match self.rest {
                [b'/', b'/', ..] | [b'#', ..] => {
                    self.rest.iter().take_while(|&&b| !matches!(b, b'\n' | b'\r')).count()
                }
                [b'/', b'*', body @ ..] => {
                    let end = body.windows(2).position(|pair| pair == b"*/");
                    end.ok_or_else(|| self.flaw("truncated in a comment"))? + "/**/".len()
                }
                _ => return Ok(()),
            };
            self.rest = &self.rest[size..];
        }
    }

    /// The size of a string after its opening quote.
    fn string_size(&self, tail: &[u8]) -> Parsed<usize> {
        let end = tail.iter().position(|&byte| byte == b'"');
        Ok(end.ok_or_else(|| self.flaw("truncated in a string"))? + 1)
    }
}

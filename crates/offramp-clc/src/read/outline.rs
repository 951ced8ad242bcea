//! Finds where each definition is in the text, without parsing it.

use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Token};
use crate::{Error, Result};

/// A function or variable as written.
#[derive(Clone, Copy)]
pub(super) struct Symbol<'a> {
    pub(super) name: &'a str,
    pub(super) kind: Kind,
    /// For a variable, what follows its `=`. For a function, its first line after the keyword.
    pub(super) header: &'a str,
    /// The lines between a function's braces.
    pub(super) body: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Variable,
    Declaration,
    Definition,
}

/// The top-level entities of a module.
#[derive(Default)]
pub(super) struct Outline<'a> {
    /// In the order of the text.
    pub(super) symbols: Vec<Symbol<'a>>,
    /// Indices into `symbols`.
    by_name: FxHashMap<&'a str, usize>,
    /// The definitions of named structures.
    pub(super) types: FxHashMap<&'a str, &'a str>,
    /// The numbered metadata nodes, which LLVM writes in order.
    metadata: Vec<&'a str>,
}

impl<'a> Outline<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self> {
        let mut outline = Self::default();
        let mut rest = text;
        while !rest.is_empty() {
            let line;
            (line, rest) = rest.split_once('\n').unwrap_or((rest, ""));
            if let Some(header) = line.strip_prefix("define ") {
                let unclosed = || Error::Unreadable(format!("no end to `{line}`"));
                let body;
                (body, rest) = rest.split_once("\n}\n").ok_or_else(unclosed)?;
                outline.add_function(Kind::Definition, header, body)?;
            } else if let Some(header) = line.strip_prefix("declare ") {
                outline.add_function(Kind::Declaration, header, "")?;
            } else if let Some((name, value)) = line.split_once(" = ") {
                outline.add_named(name, value)?;
            }
        }
        Ok(outline)
    }

    fn add_named(&mut self, name: &'a str, value: &'a str) -> Result<()> {
        match Lexer::new(name).peek() {
            Token::Global(name) => {
                self.add(Symbol { name, kind: Kind::Variable, header: value, body: "" });
            }
            Token::Local(name) => {
                self.types.insert(name, value.trim_start_matches("type "));
            }
            Token::Meta(name) => match name.parse::<usize>() {
                Ok(number) if number == self.metadata.len() => self.metadata.push(value),
                Ok(_) => return Err(Error::Unreadable(format!("!{name} is out of order"))),
                Err(_) => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn add_function(&mut self, kind: Kind, header: &'a str, body: &'a str) -> Result<()> {
        let mut lexer = Lexer::new(header);
        loop {
            match lexer.advance() {
                Token::Global(name) => {
                    self.add(Symbol { name, kind, header, body });
                    return Ok(());
                }
                Token::End => return Err(Error::Unreadable(format!("no name in `{header}`"))),
                _ => {}
            }
        }
    }

    fn add(&mut self, symbol: Symbol<'a>) {
        self.by_name.insert(symbol.name, self.symbols.len());
        self.symbols.push(symbol);
    }

    pub(super) fn symbol(&self, name: &str) -> Option<Symbol<'a>> {
        self.by_name.get(name).map(|&index| self.symbols[index])
    }

    /// The text of the metadata node `!number`.
    pub(super) fn node(&self, number: &str) -> Option<&'a str> {
        self.metadata.get(number.parse::<usize>().ok()?).copied()
    }
}

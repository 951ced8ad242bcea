//! The metadata nodes of LLVM IR text.

use std::collections::BTreeMap;

use crate::read::lexer::unescape_text;

/// The nodes of a module, by number.
pub(super) struct Nodes<'a>(BTreeMap<u32, &'a str>);

/// `!DIKind(label: value, ...)`, or a tuple `!{value, ...}`.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub(super) number: u32,
    text: &'a str,
}

impl<'a> Nodes<'a> {
    pub(super) fn new(module: &'a str) -> Self {
        let definition = |line: &'a str| {
            let (number, text) = line.strip_prefix('!')?.split_once(" = ")?;
            Some((number.parse().ok()?, text.strip_prefix("distinct ").unwrap_or(text)))
        };
        Self(module.lines().filter_map(definition).collect())
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Node<'a>> {
        self.0.iter().map(|(&number, &text)| Node { number, text })
    }

    /// The node that a value such as `!12` refers to. `null` refers to none.
    pub(super) fn get(&self, reference: &str) -> Option<Node<'a>> {
        let number = reference.strip_prefix('!')?.parse().ok()?;
        self.0.get(&number).map(|&text| Node { number, text })
    }

    /// The node in a field of `node`.
    pub(super) fn child(&self, node: Node<'a>, label: &str) -> Option<Node<'a>> {
        self.get(node.field(label)?)
    }

    /// The entries of the tuple in a field of `node`.
    pub(super) fn list(&self, node: Node<'a>, label: &str) -> Vec<Option<Node<'a>>> {
        let tuple = self.child(node, label);
        tuple.into_iter().flat_map(Node::items).map(|item| self.get(item)).collect()
    }
}

impl<'a> Node<'a> {
    /// What is between the commas. A string may hold one, but never a bare quote.
    fn items(self) -> impl Iterator<Item = &'a str> {
        let inner = self.text.split_once(['(', '{']).map_or("", |(_, rest)| rest);
        let inner = inner.strip_suffix([')', '}']).unwrap_or(inner);
        let mut is_quoted = false;
        inner
            .split_terminator(move |character| {
                is_quoted ^= character == '"';
                character == ',' && !is_quoted
            })
            .map(str::trim)
    }

    pub(super) fn field(self, label: &str) -> Option<&'a str> {
        self.items().find_map(|item| item.strip_prefix(label)?.strip_prefix(": "))
    }

    /// Its DWARF tag without the prefix, such as `typedef`.
    pub(super) fn tag(self) -> Option<&'a str> {
        self.field("tag")?.strip_prefix("DW_TAG_")
    }

    pub(super) fn name(self) -> Option<String> {
        self.field("name").map(|quoted| unescape_text(quoted.trim_matches('"')))
    }

    pub(super) fn has_flag(self, flag: &str) -> bool {
        self.field("flags").is_some_and(|flags| flags.split(" | ").any(|found| found == flag))
    }

    /// A field that counts bits, in bytes. LLVM leaves out a field that is zero.
    pub(super) fn bytes(self, label: &str) -> u64 {
        let bits = self.field(label).and_then(|bits| bits.parse::<u64>().ok());
        bits.unwrap_or(0) / u64::from(u8::BITS)
    }
}

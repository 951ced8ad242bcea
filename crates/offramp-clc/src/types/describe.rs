//! From debugging information to an [`Interface`].

use rustc_hash::FxHashMap;

use super::node::{Node, Nodes};
use super::{Encoding, Enum, Field, Interface, Record, Scalar, Type, TypeId};
use crate::{Error, Result};

/// How deep structs and arrays may nest.
const MAX_DEPTH: usize = 128;
/// A pointer that is stored in a struct or a buffer.
const ADDRESS: Scalar = Scalar { encoding: Encoding::Unsigned, size: 8 };
/// The tags that leave a type's bytes as they are.
const ALIASES: [&str; 5] =
    ["typedef", "const_type", "volatile_type", "restrict_type", "atomic_type"];

/// Describes the arguments of each kernel in `module`, which is LLVM IR with full debugging
/// information.
pub(super) fn kernels(module: &str) -> Result<Interface> {
    let nodes = Nodes::new(module);
    let mut describer = Describer::new(&nodes);
    let subprograms = module.lines().filter_map(|line| {
        let (before, after) = line.strip_prefix("define ")?.split_once(" !dbg ")?;
        let is_kernel = before.split_once('@')?.0.contains("spir_kernel ");
        nodes.get(after.split(' ').next().filter(|_| is_kernel)?)
    });
    for subprogram in subprograms {
        let name = subprogram.name().unwrap_or_default();
        let signature = nodes.child(subprogram, "type");
        let types = signature.map(|signature| nodes.list(signature, "types")).unwrap_or_default();
        // The first is the result's.
        let args = types.into_iter().skip(1).enumerate();
        let args = args.map(|(index, ty)| describer.argument(ty, &format!("{name}_arg{index}")));
        let args = args.collect::<Result<_>>()?;
        describer.interface.kernels.insert(name, args);
    }
    Ok(describer.interface)
}

struct Describer<'n, 'a> {
    nodes: &'n Nodes<'a>,
    /// The first `typedef` of each node that has one.
    typedefs: FxHashMap<u32, Node<'a>>,
    described: FxHashMap<u32, TypeId>,
    depth: usize,
    interface: Interface,
}

impl<'n, 'a> Describer<'n, 'a> {
    fn new(nodes: &'n Nodes<'a>) -> Self {
        let mut typedefs = FxHashMap::default();
        for typedef in nodes.all().filter(|node| node.tag() == Some("typedef")) {
            if let Some(base) = nodes.child(typedef, "baseType") {
                typedefs.entry(base.number).or_insert(typedef);
            }
        }
        let (described, interface) = Default::default();
        Self { nodes, typedefs, described, depth: 0, interface }
    }

    /// Looks through aliases and qualifiers. `void` has no node.
    fn resolve(&self, node: Option<Node<'a>>) -> Option<Node<'a>> {
        let mut chain = std::iter::successors(node, |&node| self.nodes.child(node, "baseType"));
        chain.find(|node| !node.tag().is_some_and(|tag| ALIASES.contains(&tag)))
    }

    fn base(&self, node: Node<'a>) -> Option<Node<'a>> {
        self.resolve(self.nodes.child(node, "baseType"))
    }

    fn argument(&mut self, node: Option<Node<'a>>, place: &str) -> Result<Option<TypeId>> {
        let node = match self.resolve(node) {
            Some(pointer) if pointer.tag() == Some("pointer_type") => self.base(pointer),
            other => other,
        };
        let complete = node.filter(|node| !node.has_flag("DIFlagFwdDecl"));
        complete.map(|node| self.describe(Some(node), place)).transpose()
    }

    /// Adds a type and all that it holds. `place` names it if the source does not.
    fn describe(&mut self, node: Option<Node<'a>>, place: &str) -> Result<TypeId> {
        let node = node.ok_or_else(|| unreadable(place))?;
        if let Some(&id) = self.described.get(&node.number) {
            return Ok(id);
        }
        if self.depth == MAX_DEPTH {
            return Err(Error::unsupported(format!("types that nest more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let ty = match node.tag() {
            Some("pointer_type") => Type::Scalar(ADDRESS),
            Some("array_type") => self.array(node, place)?,
            Some("structure_type" | "union_type") => Type::Record(self.record(node, place)?),
            Some("enumeration_type") => Type::Enum(self.enumeration(node, place)?),
            _ => Type::Scalar(scalar(Some(node), place)?),
        };
        self.depth -= 1;
        let id = self.add(ty);
        self.described.insert(node.number, id);
        Ok(id)
    }

    fn add(&mut self, ty: Type) -> TypeId {
        self.interface.types.push(ty);
        self.interface.types.len() - 1
    }

    fn name(&self, node: Node<'a>, place: &str) -> String {
        let typedef = self.typedefs.get(&node.number).and_then(|typedef| typedef.name());
        typedef.or_else(|| node.name()).unwrap_or_else(|| place.to_owned())
    }

    fn elements(&self, node: Node<'a>) -> impl DoubleEndedIterator<Item = Node<'a>> + use<'a> {
        self.nodes.list(node, "elements").into_iter().flatten()
    }

    fn array(&mut self, node: Node<'a>, place: &str) -> Result<Type> {
        // A flexible array member has a count of -1, and takes no room.
        let count = |range: Node<'_>| range.field("count").and_then(|count| count.parse().ok());
        let mut counts = self.elements(node).rev().map(|range| fit(count(range).unwrap_or(0)));
        let innermost = counts.next().ok_or_else(|| unreadable(place))??;
        if node.has_flag("DIFlagVector") {
            return Ok(Type::Vector(scalar(self.base(node), place)?, innermost));
        }
        let row = Type::Array(self.describe(self.base(node), place)?, innermost);
        counts.try_fold(row, |row, count| Ok(Type::Array(self.add(row), count?)))
    }

    fn record(&mut self, node: Node<'a>, place: &str) -> Result<Record> {
        let name = self.name(node, place);
        let mut fields = Vec::new();
        let mut stated_align = node.bytes("align").max(1);
        for member in self.elements(node).filter(|member| member.tag() == Some("member")) {
            let field = member.name().unwrap_or_else(|| "unnamed".to_owned());
            let ty = self.describe(self.base(member), &format!("{name}_{field}"))?;
            fields.push(Field { name: field, offset: fit(member.bytes("offset"))?, ty });
            stated_align = stated_align.max(member.bytes("align"));
        }
        Ok(Record {
            name,
            is_union: node.tag() == Some("union_type"),
            size: fit(node.bytes("size"))?,
            stated_align: fit(stated_align)?,
            fields,
        })
    }

    fn enumeration(&self, node: Node<'a>, place: &str) -> Result<Enum> {
        let constant = |node: Node<'_>| Some((node.name()?, node.field("value")?.parse().ok()?));
        Ok(Enum {
            name: self.name(node, place),
            scalar: scalar(self.base(node), place)?,
            constants: self.elements(node).filter_map(constant).collect(),
        })
    }
}

fn scalar(node: Option<Node<'_>>, place: &str) -> Result<Scalar> {
    let node = node.ok_or_else(|| unreadable(place))?;
    let encoding = match node.field("encoding") {
        Some("DW_ATE_signed" | "DW_ATE_signed_char") => Encoding::Signed,
        Some("DW_ATE_unsigned" | "DW_ATE_unsigned_char" | "DW_ATE_boolean") => Encoding::Unsigned,
        Some("DW_ATE_float") => Encoding::Float,
        _ => return Err(Error::unsupported(format!("a kind of number in `{place}`"))),
    };
    Ok(Scalar { encoding, size: node.bytes("size").try_into().map_err(|_| unreadable(place))? })
}

fn fit(size: u64) -> Result<u32> {
    size.try_into().map_err(|_| Error::unsupported("an argument's type of 4 GiB or more"))
}

fn unreadable(place: &str) -> Error {
    Error::Unreadable(format!("the debugging information lacks the type of `{place}`"))
}

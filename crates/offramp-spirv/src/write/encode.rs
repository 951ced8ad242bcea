//! Instructions to words, in the sections and order that SPIR-V lays down.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Capability, Decoration, MAGIC_NUMBER, MemoryModel, Op};

use crate::error::{Result, bail};

pub(super) type Id = u32;

/// The number for a generator that Khronos has not registered.
const GENERATOR: u32 = 0;

/// The parts of a module after its capabilities and extensions, in order.
#[derive(Clone, Copy)]
pub(super) enum Section {
    Imports,
    MemoryModel,
    EntryPoints,
    Modes,
    Strings,
    Names,
    Decorations,
    Declarations,
    Functions,
}

/// A module being written.
#[derive(Default)]
pub(super) struct Output {
    last_id: Id,
    minor_version: u32,
    capabilities: BTreeSet<Capability>,
    extensions: BTreeSet<&'static str>,
    sections: [Vec<u32>; Section::Functions as usize + 1],
    /// Types and constants by their opcode and operands, so that each is declared once.
    declared: FxHashMap<(Op, Vec<u32>), Id>,
    opencl_std: Option<Id>,
    /// An instruction that had more words than its length field can count.
    too_long: Option<Op>,
}

impl Output {
    pub(super) fn new() -> Self {
        let mut out = Self::default();
        out.capabilities.extend([Capability::Addresses, Capability::Linkage, Capability::Kernel]);
        let model = [AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32];
        out.push(Section::MemoryModel, Op::MemoryModel, &model);
        out
    }

    pub(super) fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn capability(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    pub(super) fn extension(&mut self, name: &'static str) {
        self.extensions.insert(name);
    }

    /// Asks for at least version 1.`minor`.
    pub(super) fn version(&mut self, minor: u32) {
        self.minor_version = self.minor_version.max(minor);
    }

    pub(super) fn push(&mut self, section: Section, op: Op, operands: &[u32]) {
        if !encode(&mut self.sections[section as usize], op, operands) {
            self.too_long = Some(op);
        }
    }

    /// Appends an instruction with a result, whose type is `ty`.
    pub(super) fn define(&mut self, section: Section, op: Op, ty: Id, id: Id, operands: &[u32]) {
        self.push(section, op, &[&[ty, id], operands].concat());
    }

    pub(super) fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.push(
            Section::Decorations,
            Op::Decorate,
            &[&[id, decoration as u32], operands].concat(),
        );
    }

    pub(super) fn name(&mut self, id: Id, name: &str) {
        if !name.is_empty() {
            self.push_text(Section::Names, Op::Name, id, name);
        }
    }

    pub(super) fn add_string(&mut self, text: &str) -> Id {
        let id = self.id();
        self.push_text(Section::Strings, Op::String, id, text);
        id
    }

    pub(super) fn opencl_std(&mut self) -> Id {
        if let Some(id) = self.opencl_std {
            return id;
        }
        let id = self.id();
        self.push_text(Section::Imports, Op::ExtInstImport, id, "OpenCL.std");
        *self.opencl_std.insert(id)
    }

    fn push_text(&mut self, section: Section, op: Op, id: Id, text: &str) {
        self.push(section, op, &Vec::from_iter([id].into_iter().chain(string(text))));
    }

    /// Declares a type, unless it has been declared.
    pub(super) fn declare_type(&mut self, op: Op, operands: &[u32]) -> Id {
        self.declare(op, &[], operands)
    }

    /// Declares a constant of type `ty`, unless it has been declared.
    pub(super) fn declare_constant(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        self.declare(op, &[ty], operands)
    }

    fn declare(&mut self, op: Op, before_id: &[u32], after_id: &[u32]) -> Id {
        let key = (op, [before_id, after_id].concat());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.id();
        self.declared.insert(key, id);
        self.push(Section::Declarations, op, &[before_id, &[id], after_id].concat());
        id
    }

    pub(super) fn finish(self) -> Result<Vec<u8>> {
        if let Some(op) = self.too_long {
            bail!(Unwritable, "an Op{op:?} would have more than {} words", u16::MAX);
        }
        let version = 1 << 16 | self.minor_version << 8;
        let mut words = vec![MAGIC_NUMBER, version, GENERATOR, self.last_id + 1, 0];
        for capability in self.capabilities {
            encode(&mut words, Op::Capability, &[capability as u32]);
        }
        for name in self.extensions {
            encode(&mut words, Op::Extension, &Vec::from_iter(string(name)));
        }
        Ok(words
            .iter()
            .chain(self.sections.iter().flatten())
            .flat_map(|word| word.to_le_bytes())
            .collect())
    }
}

/// Appends an instruction, and says whether it fitted.
fn encode(words: &mut Vec<u32>, op: Op, operands: &[u32]) -> bool {
    let Ok(length) = u16::try_from(operands.len() + 1) else { return false };
    words.push(u32::from(length) << 16 | op as u32);
    words.extend_from_slice(operands);
    true
}

/// The words of a string, which ends at its first zero.
pub(super) fn string(text: &str) -> impl Iterator<Item = u32> {
    let bytes = text.split('\0').next().unwrap_or_default().as_bytes();
    let (whole, rest) = bytes.as_chunks();
    let mut last = [0; size_of::<u32>()];
    last[..rest.len()].copy_from_slice(rest);
    whole.iter().copied().chain([last]).map(u32::from_le_bytes)
}

/// The words of a number of `bits` bits.
pub(super) fn literal(value: u64, bits: u32) -> impl Iterator<Item = u32> {
    [value as u32, (value >> u32::BITS) as u32].into_iter().take(bits.div_ceil(u32::BITS) as usize)
}

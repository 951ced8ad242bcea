//! Reads the object file, and merges its sections into those of the code object.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64, SectionHeader};
use object::write::elf::FileHeader;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionIndex, SymbolSection, elf,
};

use super::failure;
use super::relocate::{Formula, Relocation};
use crate::Result;

/// The size of a pointer, and so of an entry in the global offset table.
pub(super) const POINTER_BYTES: u64 = 8;

/// A section of the code object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Note,
    ReadOnly,
    Text,
    InitArray,
    FiniArray,
    Got,
    Data,
    Bss,
}

impl Part {
    /// In address order.
    pub(super) const ALL: [Self; 8] = [
        Self::Note,
        Self::ReadOnly,
        Self::Text,
        Self::InitArray,
        Self::FiniArray,
        Self::Got,
        Self::Data,
        Self::Bss,
    ];

    /// Where `section` goes; `None` if it is not loaded.
    fn of(section: &ElfSection64<'_, '_, LittleEndian>) -> Option<Self> {
        let header = section.elf_section_header();
        let flags = header.sh_flags(LittleEndian);
        flags.contains(elf::SHF_ALLOC).then(|| match header.sh_type(LittleEndian) {
            elf::SHT_NOTE => Self::Note,
            elf::SHT_INIT_ARRAY => Self::InitArray,
            elf::SHT_FINI_ARRAY => Self::FiniArray,
            elf::SHT_NOBITS => Self::Bss,
            _ if flags.contains(elf::SHF_EXECINSTR) => Self::Text,
            _ if flags.contains(elf::SHF_WRITE) => Self::Data,
            _ => Self::ReadOnly,
        })
    }
}

/// One `T` for each [`Part`].
#[derive(Default)]
pub(super) struct PerPart<T>([T; Part::ALL.len()]);

impl<T> Index<Part> for PerPart<T> {
    type Output = T;

    fn index(&self, part: Part) -> &T {
        &self.0[part as usize]
    }
}

impl<T> IndexMut<Part> for PerPart<T> {
    fn index_mut(&mut self, part: Part) -> &mut T {
        &mut self.0[part as usize]
    }
}

/// The merged contents of a [`Part`].
#[derive(Default)]
pub(super) struct Contents {
    /// Empty for [`Part::Bss`].
    pub(super) bytes: Vec<u8>,
    pub(super) size: u64,
    /// Zero if the code object has no such section.
    pub(super) align: u64,
}

/// A byte of the code object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub(super) part: Part,
    pub(super) offset: u64,
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Address(Place),
    Absolute(u64),
}

/// A function or variable.
pub(super) struct Symbol<'data> {
    pub(super) name: &'data [u8],
    pub(super) place: Place,
    pub(super) raw: &'data elf::Sym64<LittleEndian>,
    /// Whether the loader sees it.
    pub(super) exported: bool,
}

/// The object file, with everything placed relative to the start of a [`Part`].
#[derive(Default)]
pub(super) struct Input<'data> {
    pub(super) header: FileHeader,
    pub(super) parts: PerPart<Contents>,
    /// Those that are not exported come first.
    pub(super) symbols: Vec<Symbol<'data>>,
    pub(super) relocations: Vec<Relocation>,
    sections: HashMap<SectionIndex, Place>,
    got: HashMap<Value, Place>,
}

impl<'data> Input<'data> {
    pub(super) fn read(bytes: &'data [u8]) -> Result<Self> {
        let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(failure)?;
        let header = FileHeader::from_raw(LittleEndian, file.elf_header());
        let mut input = Self { header, ..Self::default() };
        input.merge_sections(&file)?;
        input.read_symbols(&file)?;
        for section in file.sections() {
            input.read_relocations(&file, &section)?;
        }
        Ok(input)
    }

    fn merge_sections(&mut self, file: &ElfFile64<'data, LittleEndian>) -> Result<()> {
        let mut sections: Vec<_> = file.sections().collect();
        sections.sort_by_key(|section| section.name().ok().and_then(priority).unwrap_or(u32::MAX));
        for section in sections {
            let Some(part) = Part::of(&section) else { continue };
            let bytes = section.data().map_err(failure)?;
            let place = self.append(part, bytes, section.size(), section.align());
            self.sections.insert(section.index(), place);
        }
        Ok(())
    }

    fn append(&mut self, part: Part, bytes: &[u8], size: u64, align: u64) -> Place {
        let contents = &mut self.parts[part];
        let align = align.max(1);
        let offset = contents.size.next_multiple_of(align);
        contents.size = offset + size;
        contents.align = contents.align.max(align);
        if part != Part::Bss {
            contents.bytes.resize(offset as usize, 0);
            contents.bytes.extend_from_slice(bytes);
        }
        Place { part, offset }
    }

    fn read_symbols(&mut self, file: &ElfFile64<'data, LittleEndian>) -> Result<()> {
        for symbol in file.symbols() {
            let raw = symbol.elf_symbol();
            let Some(place) = self.place_of(&symbol) else { continue };
            if raw.st_type() != elf::STT_SECTION {
                let visible = matches!(raw.st_visibility(), elf::STV_DEFAULT | elf::STV_PROTECTED);
                let name = symbol.name_bytes().map_err(failure)?;
                let exported = visible && symbol.is_global();
                self.symbols.push(Symbol { name, place, raw, exported });
            }
        }
        self.symbols.sort_by_key(|symbol| symbol.exported);
        Ok(())
    }

    fn place_of(&self, symbol: &ElfSymbol64<'_, '_, LittleEndian>) -> Option<Place> {
        let start = self.sections.get(&symbol.section_index()?)?;
        Some(Place { part: start.part, offset: start.offset + symbol.address() })
    }

    fn value_of(&self, symbol: &ElfSymbol64<'_, '_, LittleEndian>) -> Result<Value> {
        if let Some(place) = self.place_of(symbol) {
            return Ok(Value::Address(place));
        }
        let start = |part| Value::Address(Place { part, offset: 0 });
        let end = |part| Value::Address(Place { part, offset: self.parts[part].size });
        Ok(match symbol.name().map_err(failure)? {
            _ if symbol.section() == SymbolSection::Absolute => Value::Absolute(symbol.address()),
            // The kernels that run constructors and destructors expect these of the linker.
            "__init_array_start" => start(Part::InitArray),
            "__init_array_end" => end(Part::InitArray),
            "__fini_array_start" => start(Part::FiniArray),
            "__fini_array_end" => end(Part::FiniArray),
            _ if symbol.is_weak() => Value::Absolute(0),
            name => return Err(failure(format!("`{name}` is used but not defined"))),
        })
    }

    fn read_relocations(
        &mut self,
        file: &ElfFile64<'data, LittleEndian>,
        section: &ElfSection64<'data, '_, LittleEndian>,
    ) -> Result<()> {
        let Some(&start) = self.sections.get(&section.index()) else { return Ok(()) };
        for (offset, relocation) in section.relocations() {
            let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(symbol)) =
                (relocation.flags(), relocation.target())
            else {
                return Err(failure("a relocation has no symbol"));
            };
            let formula = Formula::of(r_type)?;
            let mut target = self.value_of(&file.symbol_by_index(symbol).map_err(failure)?)?;
            if formula.through_got {
                target = Value::Address(self.got_entry(target));
            }
            let place = Place { part: start.part, offset: start.offset + offset };
            self.relocations.push(Relocation {
                place,
                formula,
                target,
                addend: relocation.addend(),
            });
        }
        Ok(())
    }

    /// The entry of the global offset table that holds `target`.
    fn got_entry(&mut self, target: Value) -> Place {
        if let Some(&place) = self.got.get(&target) {
            return place;
        }
        let place = self.append(Part::Got, &0u64.to_le_bytes(), POINTER_BYTES, POINTER_BYTES);
        self.relocations.push(Relocation { place, formula: Formula::POINTER, target, addend: 0 });
        self.got.insert(target, place);
        place
    }
}

/// 101 for `.init_array.101`. Constructors and destructors are ordered by it.
fn priority(section: &str) -> Option<u32> {
    let suffix = section.strip_prefix(".init_array.").or(section.strip_prefix(".fini_array."))?;
    suffix.parse().ok()
}

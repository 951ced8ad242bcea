//! Maps a relocatable ELF object, as the code generators write them, with no linker.
//!
//! The image is code, then constants, then variables. No page is ever writable and executable at
//! once. Each symbol has a slot for its address among the constants, and each imported one a stub
//! among the code, because the C library is further away than a call reaches.

use std::collections::HashMap;
use std::ops::Range;
use std::slice;

use object::elf::{self, SectionHeader64};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as LE, SectionIndex};
use offramp_core::Result;

use super::{Header, Naming, imports, invalid, malformed};
use crate::arch::{self, RelocationInputs, STUB_BYTES};
use crate::os::{Access, Mapping, page_size, perf};

/// What a signed 32-bit displacement spans.
const MAX_IMAGE_BYTES: usize = i32::MAX as usize;
const SLOT_BYTES: usize = size_of::<u64>();

pub(super) struct MappedObject {
    mapping: Mapping,
    /// Offsets into the mapping.
    exports: HashMap<Vec<u8>, usize>,
}

impl MappedObject {
    pub(super) fn load(header: &Header, code: &[u8], naming: Naming) -> Result<Self> {
        let sections = header.sections(LE, code).map_err(malformed)?;
        let symbols = sections.symbols(LE, code, elf::SHT_SYMTAB).map_err(malformed)?;
        let file = File { code, sections, symbols };
        let layout = Layout::of(&file)?;

        let mut mapping = Mapping::new(layout.len.max(1))?;
        // SAFETY: the mapping is new, zeroed, writable and at least this long.
        let image = unsafe { slice::from_raw_parts_mut(mapping.start(), layout.len) };
        let mut linker = Linker { file: &file, layout: &layout, image };
        linker.copy_sections()?;
        let (targets, exports) = linker.resolve_symbols()?;
        linker.relocate(&targets)?;
        arch::publish_code(&image[layout.code.clone()]);
        if naming == Naming::ForPerf {
            perf::add_to_map(&file.functions(&targets))?;
            // The map cannot say when a name stops applying.
            mapping.never_reuse_addresses();
        }

        mapping.protect(layout.code.clone(), Access::ReadExecute)?;
        mapping.protect(layout.constants.clone(), Access::Read)?;
        Ok(Self { mapping, exports })
    }

    pub(super) fn symbol(&self, name: &str) -> Option<*mut u8> {
        self.exports.get(name.as_bytes()).map(|&offset| self.mapping.start().wrapping_add(offset))
    }
}

struct File<'data> {
    code: &'data [u8],
    sections: SectionTable<'data, Header>,
    symbols: SymbolTable<'data, Header>,
}

#[derive(Clone, Copy, PartialEq)]
enum Segment {
    Code,
    Constants,
    Variables,
}

impl<'data> File<'data> {
    /// The functions that the file defines, given where each symbol went.
    fn functions(&self, targets: &[Option<Target>]) -> Vec<perf::Function<'data>> {
        let symbols = self.symbols.iter().zip(targets);
        let code = symbols.filter(|(symbol, _)| symbol.st_type() == elf::STT_FUNC);
        code.filter_map(|(symbol, target)| {
            let name = self.symbols.symbol_name(LE, symbol).ok()?;
            let len = Some(symbol.st_size(LE)).filter(|&len| len != 0)?;
            Some(perf::Function { address: target.as_ref()?.address, len, name })
        })
        .collect()
    }

    /// Where a section goes, if it is loaded at all.
    fn segment(&self, section: &SectionHeader64<LE>) -> Result<Option<Segment>> {
        let name = self.sections.section_name(LE, section).map_err(malformed)?;
        let has = |flag| section.sh_flags(LE).contains(flag);
        if !has(elf::SHF_ALLOC) || name == b".eh_frame" {
            return Ok(None);
        }
        let runs_code = matches!(section.sh_type(LE), elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY);
        if runs_code || has(elf::SHF_TLS) {
            return Err(invalid(format!(
                "a relocatable object with a section `{}`; link it as a shared object",
                name.escape_ascii()
            )));
        }
        Ok(Some(match (has(elf::SHF_EXECINSTR), has(elf::SHF_WRITE)) {
            (true, _) => Segment::Code,
            (false, false) => Segment::Constants,
            (false, true) => Segment::Variables,
        }))
    }
}

/// Where everything goes, as offsets into the image.
#[derive(Default)]
struct Layout {
    len: usize,
    code: Range<usize>,
    constants: Range<usize>,
    /// By section index.
    sections: Vec<Option<Range<usize>>>,
    stubs: usize,
    slots: usize,
}

impl Layout {
    fn of(file: &File<'_>) -> Result<Self> {
        let imports = file.symbols.iter().filter(|symbol| symbol.st_shndx(LE) == elf::SHN_UNDEF);
        let mut layout = Self { sections: vec![None; file.sections.len()], ..Self::default() };

        layout.place_sections(file, Segment::Code)?;
        layout.stubs = layout.reserve(imports.count() * STUB_BYTES, STUB_BYTES)?.start;
        layout.code = 0..layout.reserve(0, page_size())?.start;

        layout.place_sections(file, Segment::Constants)?;
        layout.slots = layout.reserve(file.symbols.len() * SLOT_BYTES, SLOT_BYTES)?.start;
        layout.constants = layout.code.end..layout.reserve(0, page_size())?.start;

        layout.place_sections(file, Segment::Variables)?;
        Ok(layout)
    }

    fn place_sections(&mut self, file: &File<'_>, segment: Segment) -> Result<()> {
        for (index, section) in file.sections.enumerate() {
            if file.segment(section)? == Some(segment) {
                let align = section.sh_addralign(LE).max(1) as usize;
                self.sections[index.0] = Some(self.reserve(section.sh_size(LE) as usize, align)?);
            }
        }
        Ok(())
    }

    fn reserve(&mut self, size: usize, align: usize) -> Result<Range<usize>> {
        if !align.is_power_of_two() || align > page_size() {
            return Err(invalid(format!(
                "a section aligned to {align} bytes, which is not a power of two up to a page"
            )));
        }
        let start = self.len.next_multiple_of(align);
        self.len = start.saturating_add(size);
        if self.len > MAX_IMAGE_BYTES {
            return Err(invalid("a relocatable object that needs 2 GiB of memory or more"));
        }
        Ok(start..self.len)
    }

    fn section(&self, index: SectionIndex) -> Option<Range<usize>> {
        self.sections.get(index.0)?.clone()
    }
}

/// A symbol that relocations can name.
#[derive(Clone, Copy)]
struct Target {
    address: u64,
    callee: u64,
}

type Exports = HashMap<Vec<u8>, usize>;

struct Linker<'a> {
    file: &'a File<'a>,
    layout: &'a Layout,
    image: &'a mut [u8],
}

impl Linker<'_> {
    fn address(&self, offset: usize) -> u64 {
        (self.image.as_ptr().expose_provenance() + offset) as u64
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.image[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    fn copy_sections(&mut self) -> Result<()> {
        for (index, section) in self.file.sections.enumerate() {
            if let Some(range) = self.layout.section(index) {
                self.write(range.start, section.data(LE, self.file.code).map_err(malformed)?);
            }
        }
        Ok(())
    }

    /// Fills in the stubs and slots. A symbol outside the loaded sections has no target.
    fn resolve_symbols(&mut self) -> Result<(Vec<Option<Target>>, Exports)> {
        let symbols = &self.file.symbols;
        let mut targets = vec![None; symbols.len()];
        let mut exports = Exports::new();
        let mut next_stub = self.layout.stubs;
        for (index, symbol) in symbols.enumerate().skip(1) {
            let name = symbols.symbol_name(LE, symbol).map_err(malformed)?;
            let target = if symbol.st_shndx(LE) == elf::SHN_UNDEF {
                let Some(address) = import(name)? else { continue };
                let stub = next_stub;
                next_stub += STUB_BYTES;
                self.write(stub, &arch::stub(address));
                Target { address, callee: self.address(stub) }
            } else {
                let section = symbols.symbol_section(LE, symbol, index).map_err(malformed)?;
                let Some(section) = section.and_then(|i| self.layout.section(i)) else { continue };
                if symbol.st_value(LE).saturating_add(symbol.st_size(LE)) > section.len() as u64 {
                    return Err(invalid(format!(
                        "`{}` runs past its section",
                        name.escape_ascii()
                    )));
                }
                let offset = section.start + symbol.st_value(LE) as usize;
                if !symbol.is_local() {
                    exports.insert(name.to_vec(), offset);
                }
                Target { address: self.address(offset), callee: self.address(offset) }
            };
            self.write(self.layout.slots + index.0 * SLOT_BYTES, &target.address.to_le_bytes());
            targets[index.0] = Some(target);
        }
        Ok((targets, exports))
    }

    fn relocate(&mut self, targets: &[Option<Target>]) -> Result<()> {
        for section in self.file.sections.iter() {
            let Some(patched) = self.layout.section(section.info_link(LE)) else { continue };
            if matches!(section.sh_type(LE), elf::SHT_REL | elf::SHT_CREL) {
                return Err(invalid("relocations in a form other than `SHT_RELA`"));
            }
            let entries = section.rela(LE, self.file.code).map_err(malformed)?;
            let Some((entries, _)) = entries else { continue };
            for entry in entries {
                let symbol = entry.r_sym(LE, false) as usize;
                let target = targets.get(symbol).copied().flatten();
                let target = target.ok_or_else(|| {
                    invalid(format!("a relocation against symbol {symbol}, which is not loaded"))
                })?;
                let place = patched.start + (entry.r_offset(LE) as usize).min(patched.len());
                let inputs = RelocationInputs {
                    place: self.address(place),
                    symbol: target.address,
                    slot: self.address(self.layout.slots + symbol * SLOT_BYTES),
                    callee: target.callee,
                    addend: entry.r_addend(LE),
                };
                let field = &mut self.image[place..patched.end];
                arch::relocate(entry.r_type(LE, false), inputs, field).map_err(invalid)?;
            }
        }
        Ok(())
    }
}

fn import(name: &[u8]) -> Result<Option<u64>> {
    // Assemblers declare this beside any use of a slot, though nothing refers to it.
    if name == b"_GLOBAL_OFFSET_TABLE_" {
        return Ok(None);
    }
    let name = String::from_utf8_lossy(name);
    let function = imports::resolve(&name).ok_or_else(|| {
        invalid(format!("a relocatable object that needs `{name}`; link it as a shared object"))
    })?;
    Ok(Some(function.expose_provenance() as u64))
}

//! Lays out and writes the code object. Every loaded byte's address is its offset in the file.

use std::ops::Range;

use object::write::StringId;
use object::write::elf::{
    FileHeader, ProgramHeader, Rel, SectionHeader, SectionIndex, Sym, Writer,
};
use object::{Endianness, LittleEndian, elf};

use super::failure;
use super::input::{Input, POINTER_BYTES, Part, PerPart, Symbol};
use crate::Result;

const PAGE_BYTES: u64 = 4096;
/// Three loaded segments, the dynamic table and the notes.
const SEGMENTS: u32 = 5;
/// The entries that `write_dynamic_table` writes.
const DYNAMIC_ENTRIES: usize = 9;
const RELA_BYTES: u64 = size_of::<elf::Rela64<LittleEndian>>() as u64;
const SYMBOL_BYTES: u64 = size_of::<elf::Sym64<LittleEndian>>() as u64;

/// The name, type and flags of the section that holds `part`.
fn describe(part: Part) -> (&'static [u8], elf::SectionType, elf::SectionFlags) {
    let writable = elf::SHF_ALLOC | elf::SHF_WRITE;
    match part {
        Part::Note => (b".note", elf::SHT_NOTE, elf::SHF_ALLOC),
        Part::ReadOnly => (b".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC),
        Part::Text => (b".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
        Part::InitArray => (b".init_array", elf::SHT_INIT_ARRAY, writable),
        Part::FiniArray => (b".fini_array", elf::SHT_FINI_ARRAY, writable),
        Part::Got => (b".got", elf::SHT_PROGBITS, writable),
        Part::Data => (b".data", elf::SHT_PROGBITS, writable),
        Part::Bss => (b".bss", elf::SHT_NOBITS, writable),
    }
}

/// Where everything goes.
#[derive(Default)]
struct Layout {
    parts: PerPart<u64>,
    /// The name and index of each part that is present.
    sections: PerPart<Option<(StringId, SectionIndex)>>,
    /// The names of the symbols, in `.strtab`.
    names: Vec<StringId>,
    exports: u32,
    dynsym: u64,
    hash: u64,
    dynstr: u64,
    rela: Range<u64>,
    rela_name: Option<StringId>,
    dynamic: Range<u64>,
}

/// Writes `input` as a shared object.
pub(super) fn write(mut input: Input<'_>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    let mut layout = Layout::default();
    layout.reserve_indices(&mut writer, &input);
    layout.reserve_ranges(&mut writer, &input)?;

    let mut dynamic = Vec::new();
    for relocation in &input.relocations {
        dynamic.extend(relocation.apply(&layout.parts, &mut input.parts)?);
    }

    let header = FileHeader { e_type: elf::ET_DYN, ..input.header };
    writer.write_file_header(&header).map_err(failure)?;
    layout.write_segments(&mut writer, &input);
    layout.write_loader_tables(&mut writer, &input, &dynamic);
    for part in Part::ALL.into_iter().filter(|&part| part != Part::Bss) {
        writer.pad_until(layout.parts[part]);
        writer.write(&input.parts[part].bytes);
        if part == Part::Text {
            layout.write_dynamic_table(&mut writer)?;
        }
    }
    layout.write_symbol_table(&mut writer, &input);
    writer.write_shstrtab();
    layout.write_section_headers(&mut writer, &input);
    Ok(bytes)
}

impl Layout {
    fn reserve_indices<'a>(&mut self, writer: &mut Writer<'a>, input: &Input<'a>) {
        writer.reserve_null_section_index();
        writer.reserve_dynsym_section_index();
        writer.reserve_hash_section_index();
        writer.reserve_dynstr_section_index();
        self.rela_name = Some(writer.add_section_name(b".rela.dyn"));
        writer.reserve_section_index();
        for part in Part::ALL.into_iter().filter(|&part| input.parts[part].align != 0) {
            let name = writer.add_section_name(describe(part).0);
            self.sections[part] = Some((name, writer.reserve_section_index()));
        }
        writer.reserve_dynamic_section_index();
        writer.reserve_symtab_section_index();
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();

        writer.require_strtab();
        writer.require_dynstr();
        writer.reserve_null_symbol_index();
        writer.reserve_null_dynamic_symbol_index();
        for symbol in &input.symbols {
            self.names.push(writer.add_string(symbol.name));
            writer.reserve_symbol_index(self.section_of(symbol));
            if symbol.exported {
                writer.add_dynamic_string(symbol.name);
                writer.reserve_dynamic_symbol_index();
                self.exports += 1;
            }
        }
    }

    fn reserve_ranges(&mut self, writer: &mut Writer<'_>, input: &Input<'_>) -> Result<()> {
        writer.reserve_file_header();
        writer.reserve_program_headers(SEGMENTS);
        self.dynsym = writer.reserve_dynsym();
        self.hash = writer.reserve_hash(self.exports + 1, self.exports + 1);
        self.dynstr = writer.reserve_dynstr().map_err(failure)?;
        let dynamic = input.relocations.iter().filter(|relocation| relocation.is_dynamic());
        self.rela = writer.reserve_relocations(dynamic.count(), true)..writer.reserved_len();

        for part in Part::ALL {
            let contents = &input.parts[part];
            let align = contents.align.max(if part == Part::Text { PAGE_BYTES } else { 1 });
            self.parts[part] = writer.reserved_len().next_multiple_of(align);
            if part != Part::Bss {
                writer.reserve_until(self.parts[part] + contents.size);
            }
            if part == Part::Text {
                writer.reserve_until(writer.reserved_len().next_multiple_of(PAGE_BYTES));
                self.dynamic = writer.reserve_dynamic(DYNAMIC_ENTRIES)..writer.reserved_len();
            }
        }
        writer.reserve_symtab();
        writer.reserve_strtab().map_err(failure)?;
        writer.reserve_shstrtab().map_err(failure)?;
        writer.reserve_section_headers();
        Ok(())
    }

    fn section_of(&self, symbol: &Symbol<'_>) -> Option<SectionIndex> {
        self.sections[symbol.place.part].map(|(_, index)| index)
    }

    fn write_segments(&self, writer: &mut Writer<'_>, input: &Input<'_>) {
        let range = |part| self.parts[part]..self.parts[part] + input.parts[part].size;
        let segment = |p_type, p_flags, range: Range<u64>, p_align| ProgramHeader {
            p_type,
            p_flags,
            p_offset: range.start,
            p_vaddr: range.start,
            p_paddr: range.start,
            p_filesz: range.end - range.start,
            p_memsz: range.end - range.start,
            p_align,
        };
        let writable = elf::PF_R | elf::PF_W;
        let data = self.dynamic.start..range(Part::Data).end;
        let segments: [_; SEGMENTS as usize] = [
            segment(elf::PT_LOAD, elf::PF_R, 0..range(Part::ReadOnly).end, PAGE_BYTES),
            segment(elf::PT_LOAD, elf::PF_R | elf::PF_X, range(Part::Text), PAGE_BYTES),
            ProgramHeader {
                p_memsz: range(Part::Bss).end - data.start,
                ..segment(elf::PT_LOAD, writable, data, PAGE_BYTES)
            },
            segment(elf::PT_DYNAMIC, writable, self.dynamic.clone(), POINTER_BYTES),
            segment(elf::PT_NOTE, elf::PF_R, range(Part::Note), input.parts[Part::Note].align),
        ];
        writer.write_align_program_headers();
        for segment in &segments {
            writer.write_program_header(segment);
        }
    }

    fn encode(&self, symbol: &Symbol<'_>, st_name: u32) -> Sym {
        let section = self.section_of(symbol).map(|index| index.0);
        let raw = Sym::from_raw(LittleEndian, symbol.raw, section);
        let binding = if symbol.exported { symbol.raw.st_bind() } else { elf::STB_LOCAL };
        Sym {
            st_name,
            st_info: elf::SymbolInfo::new(binding, symbol.raw.st_type()),
            st_value: self.parts[symbol.place.part] + symbol.place.offset,
            ..raw
        }
    }

    fn write_loader_tables<'a>(&self, writer: &mut Writer<'a>, input: &Input<'a>, dynamic: &[Rel]) {
        let exports: Vec<_> = input.symbols.iter().filter(|symbol| symbol.exported).collect();
        writer.write_null_dynamic_symbol();
        for symbol in &exports {
            let name = writer.dynamic_string_offset(Some(writer.get_dynamic_string(symbol.name)));
            writer.write_dynamic_symbol(&self.encode(symbol, name));
        }
        let hash = |index: u32| Some(elf::hash(exports[index.checked_sub(1)? as usize].name));
        writer.write_hash(self.exports + 1, self.exports + 1, hash);
        writer.write_dynstr();
        writer.pad_until(self.rela.start);
        for relocation in dynamic {
            writer.write_relocation(true, relocation);
        }
    }

    fn write_dynamic_table(&self, writer: &mut Writer<'_>) -> Result<()> {
        let entries: [_; DYNAMIC_ENTRIES] = [
            (elf::DT_RELA, self.rela.start),
            (elf::DT_RELASZ, self.rela.end - self.rela.start),
            (elf::DT_RELAENT, RELA_BYTES),
            (elf::DT_SYMTAB, self.dynsym),
            (elf::DT_SYMENT, SYMBOL_BYTES),
            (elf::DT_STRTAB, self.dynstr),
            (elf::DT_STRSZ, writer.dynstr_len().into()),
            (elf::DT_HASH, self.hash),
            (elf::DT_NULL, 0),
        ];
        writer.pad_until(self.dynamic.start);
        entries
            .into_iter()
            .try_for_each(|(tag, value)| writer.write_dynamic(tag, value).map_err(failure))
    }

    fn write_symbol_table(&self, writer: &mut Writer<'_>, input: &Input<'_>) {
        writer.write_null_symbol();
        for (symbol, &name) in input.symbols.iter().zip(&self.names) {
            writer.write_symbol(&self.encode(symbol, writer.string_offset(Some(name))));
        }
        writer.write_strtab();
    }

    fn write_section_headers(&self, writer: &mut Writer<'_>, input: &Input<'_>) {
        writer.write_null_section_header();
        writer.write_dynsym_section_header(self.dynsym, 1);
        writer.write_hash_section_header(self.hash);
        writer.write_dynstr_section_header(self.dynstr);
        let sh_link = writer.dynsym_index().0;
        writer.write_section_header(&SectionHeader {
            sh_name: writer.section_name_offset(self.rela_name),
            sh_type: elf::SHT_RELA,
            sh_flags: elf::SHF_ALLOC,
            sh_addr: self.rela.start,
            sh_offset: self.rela.start,
            sh_size: self.rela.end - self.rela.start,
            sh_link,
            sh_addralign: POINTER_BYTES,
            sh_entsize: RELA_BYTES,
            ..SectionHeader::default()
        });
        for part in Part::ALL {
            let Some((name, _)) = self.sections[part] else { continue };
            let (_, sh_type, sh_flags) = describe(part);
            writer.write_section_header(&SectionHeader {
                sh_name: writer.section_name_offset(Some(name)),
                sh_type,
                sh_flags,
                sh_addr: self.parts[part],
                sh_offset: self.parts[part],
                sh_size: input.parts[part].size,
                sh_addralign: input.parts[part].align,
                ..SectionHeader::default()
            });
        }
        writer.write_dynamic_section_header(self.dynamic.start);
        writer.write_symtab_section_header(1 + input.symbols.len() as u32 - self.exports);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }
}

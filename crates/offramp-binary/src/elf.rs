//! The ELF structure that cubins, AMD code objects and host objects share, with its bounds checked.

use object::LittleEndian as Le;
use object::elf::{FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader as _, SectionHeader as _, SectionTable};

use crate::error::{Parsed, flaw};
use crate::reader::{Budget, Reader, range};

pub(crate) const MAGIC: &[u8] = b"\x7fELF";

/// Values of [`Identity::machine`].
pub(crate) mod machine {
    pub(crate) const X86_64: u16 = object::elf::EM_X86_64.0;
    pub(crate) const AARCH64: u16 = object::elf::EM_AARCH64.0;
    pub(crate) const CUDA: u16 = object::elf::EM_CUDA.0;
    pub(crate) const AMDGPU: u16 = object::elf::EM_AMDGPU.0;
}

/// Values of [`Identity::file_type`].
pub(crate) const RELOCATABLE: u16 = object::elf::ET_REL.0;
pub(crate) const SHARED: u16 = object::elf::ET_DYN.0;

/// NVIDIA's section types that, like `SHT_NOBITS`, have a size but no bytes in the file: global,
/// local, shared and reserved shared memory.
const CUDA_NOBITS: [u32; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];

/// Names may share their tails, so together they can be longer than the file, but not by much.
const NAME_SHARING: usize = 4;

type Header = FileHeader64<Le>;

/// The start of the header, which is the same in every class of ELF file.
#[derive(Clone, Copy)]
pub(crate) struct Identity {
    pub(crate) os_abi: u8,
    pub(crate) abi_version: u8,
    pub(crate) file_type: u16,
    pub(crate) machine: u16,
}

impl Identity {
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        let mut header = Reader::new(bytes.strip_prefix(MAGIC)?, "the ELF header");
        let &[_class, _order, _version, os_abi, abi_version, ..] = header.take(12).ok()? else {
            return None;
        };
        Some(Self {
            os_abi,
            abi_version,
            file_type: header.u16().ok()?,
            machine: header.u16().ok()?,
        })
    }
}

pub(crate) struct Section<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) address: u64,
    /// The size in memory.
    pub(crate) size: u64,
    pub(crate) writable: bool,
    /// Empty if the file holds none.
    pub(crate) data: &'a [u8],
}

/// A symbol that is defined in one of the file's sections.
pub(crate) struct Symbol<'a> {
    pub(crate) index: usize,
    pub(crate) name: &'a str,
    /// An index into [`Elf::sections`].
    pub(crate) section: usize,
    pub(crate) value: u64,
    pub(crate) size: u64,
    pub(crate) kind: object::elf::SymbolType,
    pub(crate) local: bool,
    /// The `st_other` byte.
    pub(crate) other: u8,
}

/// A 64-bit little-endian ELF file whose tables, sections and segments all lie within it.
pub(crate) struct Elf<'a> {
    pub(crate) identity: Identity,
    pub(crate) flags: u32,
    pub(crate) sections: Vec<Section<'a>>,
    /// The dynamic symbols of a shared object, and the static ones of any other file.
    pub(crate) symbols: Vec<Symbol<'a>>,
    bytes: &'a [u8],
    table: SectionTable<'a, Header>,
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        range(bytes, 0, size_of::<Header>() as u64, "the ELF header")?;
        let (Some(identity), Ok(header)) = (Identity::of(bytes), Header::parse(bytes)) else {
            return Err(flaw!("it is not 64-bit ELF of version 1"));
        };
        header.endian()?;
        check_tables(header, bytes)?;
        let mut elf = Self {
            identity,
            flags: header.e_flags.get(Le).0,
            sections: Vec::new(),
            symbols: Vec::new(),
            bytes,
            table: header.sections(Le, bytes)?,
        };
        let mut names = Budget::new(bytes.len().saturating_mul(NAME_SHARING), "names");
        elf.read_sections(&mut names)?;
        elf.read_symbols(&mut names)?;
        elf.check_relocations()?;
        Ok(elf)
    }

    fn read_sections(&mut self, names: &mut Budget) -> Parsed<()> {
        if self.table.is_empty() {
            return Err(flaw!("it has no section headers"));
        }
        for header in self.table.iter() {
            let name = self.table.section_name(Le, header)?;
            names.spend(name.len())?;
            let size = header.sh_size(Le);
            let data = if self.occupies_file(header) {
                let what = format!("section `{}`", name.escape_ascii());
                range(self.bytes, header.sh_offset(Le), size, &what)?
            } else {
                &[]
            };
            if header.sh_link(Le) as usize >= self.table.len() {
                return Err(flaw!("section `{}` links to no section", name.escape_ascii()));
            }
            let writable = header.sh_flags(Le).0 & object::elf::SHF_WRITE.0 != 0;
            self.sections.push(Section { name, address: header.sh_addr(Le), size, writable, data });
        }
        Ok(())
    }

    fn occupies_file(&self, header: &SectionHeader64<Le>) -> bool {
        let kind = header.sh_type(Le);
        let cuda_nobits = self.identity.machine == machine::CUDA && CUDA_NOBITS.contains(&kind.0);
        kind != object::elf::SHT_NOBITS && kind != object::elf::SHT_NULL && !cuda_nobits
    }

    fn read_symbols(&mut self, names: &mut Budget) -> Parsed<()> {
        let kind = match self.identity.file_type {
            SHARED => object::elf::SHT_DYNSYM,
            _ => object::elf::SHT_SYMTAB,
        };
        let table = self.table.symbols(Le, self.bytes, kind)?;
        for (index, symbol) in table.enumerate() {
            let name = table.symbol_name(Le, symbol)?;
            names.spend(name.len())?;
            let Some(section) = table.symbol_section(Le, symbol, index)? else { continue };
            if section.0 >= self.sections.len() {
                return Err(flaw!("symbol `{}` lies in no section", name.escape_ascii()));
            }
            // A name that is not text cannot be asked for.
            let Ok(name) = str::from_utf8(name) else { continue };
            self.symbols.push(Symbol {
                index: index.0,
                name,
                section: section.0,
                value: symbol.st_value.get(Le),
                size: symbol.st_size.get(Le),
                kind: symbol.st_type(),
                local: symbol.st_bind() == object::elf::STB_LOCAL,
                other: symbol.st_other.0,
            });
        }
        Ok(())
    }

    /// A loader indexes the symbol table with each relocation's symbol.
    fn check_relocations(&self) -> Parsed<()> {
        let mut budget = Budget::new(self.bytes.len(), "relocation sections");
        for (header, section) in self.table.iter().zip(&self.sections) {
            let last_symbol = if let Some((entries, _)) = header.rela(Le, self.bytes)? {
                entries.iter().map(|entry| entry.r_sym(Le, false)).max()
            } else if let Some((entries, _)) = header.rel(Le, self.bytes)? {
                entries.iter().map(|entry| entry.r_sym(Le)).max()
            } else {
                continue;
            };
            budget.spend(section.data.len())?;
            let symbols = self.sections[header.sh_link(Le) as usize].data.len()
                / size_of::<object::elf::Sym64<Le>>();
            if let Some(index) = last_symbol.filter(|&i| i != 0 && i as usize >= symbols) {
                let name = section.name.escape_ascii();
                return Err(flaw!("section `{name}` refers to symbol {index} of {symbols}"));
            }
        }
        Ok(())
    }

    pub(crate) fn section(&self, name: &str) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name.as_bytes())
    }

    /// The bytes that `symbol` starts out with.
    pub(crate) fn symbol_data(&self, symbol: &Symbol<'_>) -> Parsed<&'a [u8]> {
        let section = &self.sections[symbol.section];
        let offset = symbol.value.wrapping_sub(section.address);
        range(section.data, offset, symbol.size, &format!("symbol `{}`", symbol.name))
    }

    /// The content of every note with this owner and type.
    pub(crate) fn notes(&self, owner: &[u8], kind: u32) -> Parsed<Vec<&'a [u8]>> {
        let mut budget = Budget::new(self.bytes.len(), "note sections");
        let mut found = Vec::new();
        for (header, section) in self.table.iter().zip(&self.sections) {
            let Some(mut notes) = header.notes(Le, self.bytes)? else { continue };
            budget.spend(section.data.len())?;
            while let Some(note) = notes.next()? {
                if note.name() == owner && note.n_type(Le).0 == kind {
                    found.push(note.desc());
                }
            }
        }
        Ok(found)
    }
}

/// Checks that both header tables and every segment lie within the file.
fn check_tables(header: &Header, bytes: &[u8]) -> Parsed<()> {
    let tables = [
        (header.e_shoff(Le), header.e_shnum.get(Le), header.e_shentsize(Le), "the section table"),
        (header.e_phoff(Le), header.e_phnum.get(Le), header.e_phentsize(Le), "the segment table"),
    ];
    for (offset, count, entry_size, what) in tables {
        range(bytes, offset, u64::from(count) * u64::from(entry_size), what)?;
    }
    for segment in header.program_headers(Le, bytes)? {
        range(bytes, segment.p_offset.get(Le), segment.p_filesz.get(Le), "a segment")?;
    }
    Ok(())
}

//! Shared objects, through the system's dynamic linker.

use std::collections::HashSet;

use libloading::os::unix::Library;
use object::LittleEndian;
use object::elf::{self, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use offramp_core::Result;

use super::{Header, Naming, invalid, malformed};
use crate::os;

pub(super) struct SharedObject {
    library: Library,
    /// What the image itself defines: `dlsym` would search the libraries that it needs as well.
    exports: HashSet<Vec<u8>>,
}

impl SharedObject {
    /// # Safety
    /// The image's constructors and destructors are sound to run.
    pub(super) unsafe fn load(header: &Header, code: &[u8], naming: Naming) -> Result<Self> {
        let sections = header.sections(LittleEndian, code).map_err(malformed)?;
        let symbols = sections.symbols(LittleEndian, code, elf::SHT_DYNSYM).map_err(malformed)?;
        if symbols.is_empty() {
            return Err(invalid("a shared object with no section of dynamic symbols"));
        }
        let table = sections.section(symbols.section()).map_err(malformed)?;
        let table_start = table.sh_offset(LittleEndian) as usize;

        let mut image = code.to_vec();
        let mut exports = HashSet::new();
        for (index, symbol) in symbols.enumerate() {
            if symbol.st_shndx(LittleEndian) == elf::SHN_UNDEF || symbol.is_local() {
                continue;
            }
            exports.insert(symbols.symbol_name(LittleEndian, symbol).map_err(malformed)?.to_vec());
            let size = size_of::<Sym64<LittleEndian>>();
            let entry = &mut image[table_start + index.0 * size..][..size];
            entry.copy_from_slice(object::bytes_of(&bound_to_own_image(*symbol)));
        }
        // SAFETY: the caller vouches for the code, which is unchanged.
        let library = unsafe {
            match naming {
                Naming::None => os::open_library(&image),
                Naming::ForPerf => os::open_library_file(&os::perf::keep_library(&image)?),
            }
        }?;
        Ok(Self { library, exports })
    }

    pub(super) fn symbol(&self, name: &str) -> Option<*mut u8> {
        self.exports.get(name.as_bytes())?;
        // SAFETY: only the address is taken, and any symbol has one.
        unsafe { self.library.get::<*mut u8>(name) }.ok().map(|symbol| symbol.into_raw().cast())
    }
}

/// Makes the image's references to `symbol` mean its own definition. By default a global named
/// like something in the program or its C library would be that thing, and a C++ inline variable
/// would be shared by every copy of the image and keep the first from unloading.
fn bound_to_own_image(mut symbol: Sym64<LittleEndian>) -> Sym64<LittleEndian> {
    if symbol.st_bind() == elf::STB_GNU_UNIQUE {
        symbol.set_st_info(elf::STB_GLOBAL, symbol.st_type());
    }
    if symbol.st_visibility() == elf::STV_DEFAULT {
        symbol.st_other = symbol.st_other.with_visibility(elf::STV_PROTECTED);
    }
    symbol
}

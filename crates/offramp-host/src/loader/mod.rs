//! Turns the bytes of an image into code that can be called.

mod imports;
mod relocatable;
mod shared;

use std::collections::HashMap;
use std::sync::Mutex;

use object::LittleEndian;
use object::elf::{self, FileHeader64};
use object::read::elf::FileHeader;
use offramp_core::{Error, Result};

use self::relocatable::MappedObject;
use self::shared::SharedObject;
use crate::abi::{self, Descriptor, Entry};
use crate::arch;
use crate::sched::lock;

type Header = FileHeader64<LittleEndian>;

/// A kernel of a loaded [`Module`].
#[derive(Debug)]
pub(crate) struct Kernel {
    pub(crate) entry: Entry,
    pub(crate) descriptor: Descriptor,
}

/// Who is told the names of loaded code.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Naming {
    #[default]
    None,
    ForPerf,
}

enum Image {
    Shared(SharedObject),
    Mapped(MappedObject),
}

/// One loaded copy of an image.
pub(crate) struct Module {
    image: Image,
    /// The kernels found so far, boxed because their addresses are their handles.
    kernels: Mutex<HashMap<String, Box<Kernel>>>,
}

impl Module {
    /// # Safety
    /// `code` is sound to run.
    pub(crate) unsafe fn load(code: &[u8], naming: Naming) -> Result<Self> {
        let header = Header::parse(code).map_err(malformed)?;
        header.endian().map_err(malformed)?;
        let machine = header.e_machine(LittleEndian);
        if machine != arch::ELF_MACHINE {
            let ours = std::env::consts::ARCH;
            return Err(invalid(format!("code for ELF machine {machine}; this device is {ours}")));
        }
        let image = match header.e_type(LittleEndian) {
            // SAFETY: the caller vouches for the constructors and destructors.
            elf::ET_DYN => Image::Shared(unsafe { SharedObject::load(header, code, naming) }?),
            elf::ET_REL => Image::Mapped(MappedObject::load(header, code, naming)?),
            _ => {
                return Err(invalid(
                    "an ELF file that is neither a shared nor a relocatable object",
                ));
            }
        };
        Ok(Self { image, kernels: Mutex::default() })
    }

    /// The address of an exported symbol.
    pub(crate) fn symbol(&self, name: &str) -> Result<*mut u8> {
        let address = match &self.image {
            Image::Shared(image) => image.symbol(name),
            Image::Mapped(image) => image.symbol(name),
        };
        address.ok_or_else(|| Error::NotFound(format!("the program exports no symbol `{name}`")))
    }

    /// Finds a kernel, which lives as long as the module.
    pub(crate) fn kernel(&self, name: &str) -> Result<&Kernel> {
        let mut kernels = lock(&self.kernels);
        if !kernels.contains_key(name) {
            kernels.insert(name.to_owned(), Box::new(self.read_kernel(name)?));
        }
        let kernel: *const Kernel = &*kernels[name];
        // SAFETY: the box is neither changed nor dropped before the module is.
        Ok(unsafe { &*kernel })
    }

    fn read_kernel(&self, name: &str) -> Result<Kernel> {
        let descriptor = self.symbol(&format!("{}{name}", abi::DESCRIPTOR_PREFIX))?;
        let entry = self.symbol(&format!("{}{name}", abi::ENTRY_PREFIX))?;
        // SAFETY: in a sound image, a symbol of this name is a descriptor.
        let descriptor = unsafe { descriptor.cast::<Descriptor>().read_unaligned() };
        if descriptor.abi_version != abi::VERSION {
            return Err(invalid(format!(
                "`{name}` was built for host ABI {}, but this is ABI {}; rebuild it",
                descriptor.abi_version,
                abi::VERSION
            )));
        }
        // SAFETY: in a sound image, a symbol of this name is an entry point.
        let entry = unsafe { std::mem::transmute::<*mut u8, Entry>(entry) };
        Ok(Kernel { entry, descriptor })
    }
}

fn invalid(reason: impl Into<String>) -> Error {
    Error::InvalidBinary(reason.into())
}

fn malformed(error: object::Error) -> Error {
    invalid(format!("a malformed ELF file: {error}"))
}

//! Tells formats apart by their first bytes.

use std::fmt;

use crate::elf::{Identity, machine};
use crate::{Error, Result, bundle, elf, fatbin, ptx};

const SPIRV_MAGIC: u32 = 0x0723_0203;
const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const BITCODE_WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
/// How much of an unknown file an error quotes.
const QUOTED_BYTES: usize = 16;

/// A file format that holds kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NVIDIA's virtual assembly language, which the driver compiles.
    Ptx,
    /// NVIDIA machine code, in ELF.
    Cubin,
    /// NVIDIA's container of cubins and PTX.
    Fatbin,
    /// AMD machine code, in ELF.
    AmdCodeObject,
    /// Clang's container of images, plain or compressed.
    OffloadBundle,
    /// A shared object under the host kernel ABI.
    HostSharedObject,
    /// A relocatable object under the host kernel ABI.
    HostObject,
    /// A SPIR-V module. Only recognised.
    SpirV,
    /// LLVM bitcode. Only recognised.
    LlvmBitcode,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ptx => "PTX",
            Self::Cubin => "cubin",
            Self::Fatbin => "fatbin",
            Self::AmdCodeObject => "AMD code object",
            Self::OffloadBundle => "clang offload bundle",
            Self::HostSharedObject => "host shared object",
            Self::HostObject => "host relocatable object",
            Self::SpirV => "SPIR-V",
            Self::LlvmBitcode => "LLVM bitcode",
        })
    }
}

/// The format that `bytes` start as. The rest of them is not checked.
pub fn identify(bytes: &[u8]) -> Option<Format> {
    let starts_with_any = |magics: &[&[u8]]| magics.iter().any(|magic| bytes.starts_with(magic));
    if let Some(identity) = Identity::of(bytes) {
        elf_format(identity)
    } else if bytes.starts_with(fatbin::MAGIC) {
        Some(Format::Fatbin)
    } else if starts_with_any(&[bundle::MAGIC, bundle::COMPRESSED_MAGIC]) {
        Some(Format::OffloadBundle)
    } else if starts_with_any(&[&SPIRV_MAGIC.to_le_bytes(), &SPIRV_MAGIC.to_be_bytes()]) {
        Some(Format::SpirV)
    } else if starts_with_any(&[BITCODE_MAGIC, BITCODE_WRAPPER_MAGIC]) {
        Some(Format::LlvmBitcode)
    } else {
        ptx::starts_as_ptx(bytes).then_some(Format::Ptx)
    }
}

fn elf_format(identity: Identity) -> Option<Format> {
    match (identity.machine, identity.file_type) {
        (machine::CUDA, _) => Some(Format::Cubin),
        (machine::AMDGPU, _) => Some(Format::AmdCodeObject),
        (machine::X86_64 | machine::AARCH64, elf::SHARED) => Some(Format::HostSharedObject),
        (machine::X86_64 | machine::AARCH64, elf::RELOCATABLE) => Some(Format::HostObject),
        _ => None,
    }
}

/// Like [`identify`], with an error that says what the bytes look like instead.
pub(crate) fn recognise(bytes: &[u8]) -> Result<Format> {
    if bytes.is_empty() {
        return Err(Error::Empty);
    }
    identify(bytes).ok_or_else(|| Error::Unrecognised { found: describe(bytes) })
}

fn describe(bytes: &[u8]) -> String {
    if let Some(Identity { machine, file_type, .. }) = Identity::of(bytes) {
        format!("an ELF file of type {file_type} for machine {machine}")
    } else if bytes.starts_with(elf::MAGIC) {
        format!("an ELF header truncated after {} bytes", bytes.len())
    } else if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        "UTF-16 text (save PTX as ASCII or UTF-8)".to_owned()
    } else {
        let start = &bytes[..bytes.len().min(QUOTED_BYTES)];
        format!("{} bytes that start with \"{}\"", bytes.len(), start.escape_ascii())
    }
}

//! NVIDIA's cubin: ELF, with each kernel described by attributes in `.nv.info` sections.

use std::collections::HashMap;

use crate::elf::{self, Elf, Section, Symbol};
use crate::error::{Parsed, flaw};
use crate::image::Contents;
use crate::reader::{Budget, Reader};
use crate::target::{Scope, Sm};
use crate::{Kernel, Param, Variable};

/// The ELF ABI of CUDA 12 up to `sm_90`: the processor is the low byte of the flags.
const OS_ABI_V1: u8 = 0x33;
const V1_64_BIT_ADDRESSES: u32 = 0x400;
const V1_EXACT_PROCESSOR: u32 = 0x800;
/// The ELF ABI of CUDA 13 and of `sm_100` onwards: the processor is the second byte.
const OS_ABI_V2: u8 = 0x41;
const V2_EXACT_PROCESSOR: u32 = 0x8;

/// The bit of `st_other` that marks a kernel.
const ENTRY_POINT: u8 = 0x10;
/// The type of a variable in a relocatable cubin.
const CUDA_OBJECT: u8 = 13;
/// From `sm_90` on, a kernel's shared section includes this much for the system's own use.
const RESERVED_SHARED_BYTES: u64 = 1024;

/// The attribute format whose value has a length of its own; the others hold two bytes.
const FORMAT_SIZED: u8 = 4;
const MAX_THREADS: u8 = 0x05;
const REQUIRED_THREADS: u8 = 0x10;
const MIN_STACK_SIZE: u8 = 0x12;
const PARAM: u8 = 0x17;
const REGISTER_COUNT: u8 = 0x2f;
/// Replaces [`PARAM`] when the parameters exceed 4 KiB.
const LARGE_PARAM: u8 = 0x45;
/// In [`PARAM`], the size is the top of a word of flags.
const PARAM_SIZE_SHIFT: u32 = 18;
/// In `.nv.compat`: CUDA 13's replacement for [`V2_EXACT_PROCESSOR`].
const COMPAT_EXACT_PROCESSOR: u8 = 0x09;

pub(crate) fn read(bytes: &[u8]) -> Parsed<Contents> {
    let elf = Elf::parse(bytes)?;
    let variables = elf.symbols.iter().filter(|symbol| is_variable(&elf, symbol));
    let processor = processor(&elf)?;
    Ok(Contents {
        target: processor.target(),
        kernels: kernels(&elf, processor, Budget::new(bytes.len(), "attribute sections"))?,
        variables: variables.map(|s| Variable::on_gpu(s.name, s.size)).collect(),
    })
}

fn processor(elf: &Elf<'_>) -> Parsed<Sm> {
    let [low, second, ..] = elf.flags.to_le_bytes();
    let (version, mut exact) = match elf.identity.os_abi {
        OS_ABI_V1 if elf.flags & V1_64_BIT_ADDRESSES == 0 => {
            return Err(flaw!("it uses 32-bit addresses"));
        }
        OS_ABI_V1 => (low, elf.flags & V1_EXACT_PROCESSOR != 0),
        OS_ABI_V2 => (second, elf.flags & V2_EXACT_PROCESSOR != 0),
        other => return Err(flaw!("its ELF ABI {other:#x} is unknown")),
    };
    for (code, mut value) in attributes(elf.section(".nv.compat"))? {
        exact |= code == COMPAT_EXACT_PROCESSOR && value.u8()? != 0;
    }
    Ok(Sm { version: version.into(), scope: if exact { Scope::Exact } else { Scope::Portable } })
}

fn is_variable(elf: &Elf<'_>, symbol: &Symbol<'_>) -> bool {
    let section = elf.sections[symbol.section].name;
    (symbol.kind == object::elf::STT_OBJECT || symbol.kind.0 == CUDA_OBJECT)
        && matches!(section, b".nv.global" | b".nv.global.init" | b".nv.constant3")
}

fn kernels(elf: &Elf<'_>, processor: Sm, mut budget: Budget) -> Parsed<Vec<Kernel>> {
    let sections: HashMap<_, _> = elf.sections.iter().map(|s| (s.name, s)).collect();
    let section = |name: &str| sections.get(name.as_bytes()).copied();
    let reserved = if processor.version >= 90 { RESERVED_SHARED_BYTES } else { 0 };
    // Shared memory is laid out by the linker.
    let linked = elf.identity.file_type != elf::RELOCATABLE;

    // These attributes of all functions share one section, and name theirs by symbol index.
    let mut figures = HashMap::new();
    for (code, mut value) in attributes(section(".nv.info"))? {
        if matches!(code, REGISTER_COUNT | MIN_STACK_SIZE) {
            figures.insert((code, value.u32()? as usize), value.u32()?);
        }
    }

    let is_kernel = |s: &&Symbol<'_>| s.kind == object::elf::STT_FUNC && s.other & ENTRY_POINT != 0;
    let mut kernels = Vec::new();
    for &Symbol { name, index, .. } in elf.symbols.iter().filter(is_kernel) {
        let info = section(&format!(".nv.info.{name}"))
            .ok_or_else(|| flaw!("kernel `{name}` has no attribute section"))?;
        budget.spend(info.data.len())?;
        let shared = section(&format!(".nv.shared.{name}")).map_or(0, |shared| shared.size);
        kernels.push(Kernel {
            static_local_bytes: linked.then_some(shared.saturating_sub(reserved)),
            registers: figures.get(&(REGISTER_COUNT, index)).copied(),
            private_bytes: figures.get(&(MIN_STACK_SIZE, index)).map(|&bytes| bytes.into()),
            ..kernel(name, info)?
        });
    }
    Ok(kernels)
}

/// Reads a kernel's own attribute section.
fn kernel(name: &str, info: &Section<'_>) -> Parsed<Kernel> {
    let mut kernel = Kernel::named(name);
    let mut params = Vec::new();
    for (code, mut value) in attributes(Some(info))? {
        match code {
            PARAM | LARGE_PARAM => {
                let (_index, ordinal, offset) = (value.u32()?, value.u16()?, value.u16()?);
                let size = match code {
                    PARAM => value.u32()? >> PARAM_SIZE_SHIFT,
                    _ => value.u16()?.into(),
                };
                params.push((usize::from(ordinal), Param::at(offset.into(), size)));
            }
            MAX_THREADS => {
                let extents = [value.u32()?, value.u32()?, value.u32()?];
                kernel.max_group_size = Some(extents.into_iter().fold(1, u32::saturating_mul));
            }
            REQUIRED_THREADS => {
                kernel.required_group_size = Some([value.u32()?, value.u32()?, value.u32()?]);
            }
            _ => {}
        }
    }
    params.sort_by_key(|&(ordinal, _)| ordinal);
    for (expected, (ordinal, param)) in params.into_iter().enumerate() {
        if ordinal != expected {
            return Err(flaw!("parameter {expected} of `{name}` is not described"));
        }
        kernel.params.push(param);
    }
    Ok(kernel)
}

/// The code and value of each attribute in a section.
fn attributes<'a>(section: Option<&Section<'a>>) -> Parsed<Vec<(u8, Reader<'a>)>> {
    let mut reader = Reader::new(section.map_or(&[], |section| section.data), "an attribute");
    let mut attributes = Vec::new();
    while !reader.rest().is_empty() {
        let (format, code) = (reader.u8()?, reader.u8()?);
        let size = if format == FORMAT_SIZED { reader.u16()? } else { 2 };
        attributes.push((code, Reader::new(reader.take(size.into())?, "an attribute's value")));
    }
    Ok(attributes)
}

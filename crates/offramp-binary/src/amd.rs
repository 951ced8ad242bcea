//! AMD's code object: an ELF shared object with its kernels described in a MessagePack note.

use std::collections::HashSet;

use crate::elf::{self, Elf};
use crate::error::{Parsed, flaw};
use crate::image::Contents;
use crate::msgpack::Values;
use crate::target::AMD;
use crate::{Kernel, Param, Target, Variable};

const OS_ABI_HSA: u8 = 64;
/// The code object version is the ELF ABI version plus this.
const VERSION_BIAS: u32 = 2;
/// The first version that states its target in full, and the oldest that ROCm 6 loads.
const OLDEST_VERSION: u32 = 4;

const NOTE_OWNER: &[u8] = b"AMDGPU";
const NOTE_METADATA: u32 = 32;
const DESCRIPTOR_SUFFIX: &str = ".kd";

pub(crate) fn read(bytes: &[u8]) -> Parsed<Contents> {
    let elf = Elf::parse(bytes)?;
    check_loadable(&elf)?;

    // The linker keeps one note for each object that went in.
    let mut target = None;
    let mut kernels = Vec::new();
    for note in elf.notes(NOTE_OWNER, NOTE_METADATA)? {
        Values(note).map(|key, value| match key {
            "amdhsa.target" => value.text().map(|text| target = Some(text)),
            "amdhsa.kernels" => value.array(|value| kernel(value).map(|k| kernels.push(k))),
            _ => value.skip(),
        })?;
    }
    let target = target.ok_or_else(|| flaw!("its metadata names no target"))?;
    // The four fields of the triple come first.
    let id = target.splitn(5, '-').nth(4).ok_or_else(|| flaw!("its target is `{target}`"))?;

    let mut descriptors = HashSet::new();
    let mut variables = Vec::new();
    for symbol in elf.symbols.iter().filter(|s| s.kind == object::elf::STT_OBJECT && !s.local) {
        if let Some(kernel) = symbol.name.strip_suffix(DESCRIPTOR_SUFFIX) {
            elf.symbol_data(symbol)?;
            descriptors.insert(kernel);
        } else {
            variables.push(Variable::on_gpu(symbol.name, symbol.size));
        }
    }
    // A kernel with no exported descriptor cannot be launched. A weak one may be listed twice.
    kernels.retain(|kernel| descriptors.remove(kernel.name.as_str()));
    Ok(Contents { target: Target::from_id(AMD, id), kernels, variables })
}

fn check_loadable(elf: &Elf<'_>) -> Parsed<()> {
    let version = u32::from(elf.identity.abi_version) + VERSION_BIAS;
    if elf.identity.os_abi != OS_ABI_HSA {
        Err(flaw!("it was not built for the target amdgcn-amd-amdhsa"))
    } else if elf.identity.file_type != elf::SHARED {
        Err(flaw!("it is not linked (link it with `ld.lld -shared`)"))
    } else if version < OLDEST_VERSION {
        Err(flaw!("its version is {version}, and the oldest supported is {OLDEST_VERSION}"))
    } else {
        Ok(())
    }
}

fn kernel(values: &mut Values<'_>) -> Parsed<Kernel> {
    let mut kernel = Kernel::default();
    values.map(|key, value| {
        match key {
            ".symbol" => {
                let symbol = value.text()?;
                kernel.name = symbol.strip_suffix(DESCRIPTOR_SUFFIX).unwrap_or(symbol).to_owned();
            }
            ".args" => {
                value.array(|value| param(value).map(|param| kernel.params.extend(param)))?
            }
            ".group_segment_fixed_size" => {
                kernel.static_local_bytes = Some(value.integer()?.into())
            }
            ".private_segment_fixed_size" => kernel.private_bytes = Some(value.integer()?.into()),
            ".max_flat_workgroup_size" => kernel.max_group_size = Some(value.integer()?),
            ".vgpr_count" => kernel.registers = Some(value.integer()?),
            ".reqd_workgroup_size" => kernel.required_group_size = Some(extents(value)?),
            _ => value.skip()?,
        }
        Ok(())
    })?;
    Ok(kernel)
}

/// Reads one argument. Gives nothing for a hidden one, which AMD's runtime fills in.
fn param(values: &mut Values<'_>) -> Parsed<Option<Param>> {
    let (mut offset, mut size, mut hidden) = (None, None, false);
    values.map(|key, value| {
        match key {
            ".offset" => offset = Some(value.integer()?),
            ".size" => size = Some(value.integer()?),
            ".value_kind" => hidden = value.text()?.starts_with("hidden_"),
            _ => value.skip()?,
        }
        Ok(())
    })?;
    let (offset, size) = offset.zip(size).ok_or_else(|| flaw!("an argument has no place"))?;
    Ok((!hidden).then(|| Param::at(offset, size)))
}

fn extents(values: &mut Values<'_>) -> Parsed<[u32; 3]> {
    let mut extents = Vec::new();
    values.array(|value| value.integer().map(|extent| extents.push(extent)))?;
    extents.try_into().map_err(|_| flaw!("a required group size does not have three extents"))
}

//! Wraps machine code in an object file that follows the host kernel ABI.

use cranelift_codegen::ir::{ExternalName, LibCall};
use cranelift_codegen::{CompiledCode, FinalizedMachReloc, FinalizedRelocTarget};
use object::write::{
    Object, Relocation, SectionId, StandardSection, Symbol, SymbolId, SymbolSection,
};
use object::{BinaryFormat, Endianness, RelocationFlags, SymbolFlags, SymbolKind, SymbolScope};
use offramp_ir::{LoweredKernel, Result};

use crate::{arch, failure};

/// A cache line, so that a loop's placement does not depend on what is loaded before it.
const CODE_ALIGN: u64 = 64;

/// All of a kernel's constant data, laid out as one block.
pub(crate) struct Constants {
    bytes: Vec<u8>,
    align: u32,
    /// Where each constant starts.
    pub(crate) offsets: Vec<usize>,
}

impl Constants {
    pub(crate) fn of(kernel: &LoweredKernel) -> Self {
        let mut block = Self { bytes: Vec::new(), align: 1, offsets: Vec::new() };
        for constant in &kernel.constants {
            let offset = block.bytes.len().next_multiple_of(constant.align as usize);
            block.bytes.resize(offset, 0);
            block.bytes.extend(&constant.bytes);
            block.align = block.align.max(constant.align);
            block.offsets.push(offset);
        }
        block
    }
}

pub(crate) fn write(
    kernel: &LoweredKernel,
    constants: &Constants,
    code: &CompiledCode,
) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, arch::ARCHITECTURE, Endianness::Little);
    let text = object.section_id(StandardSection::Text);
    let rodata = object.section_id(StandardSection::ReadOnlyData);
    // The constants come first, so the section's symbol is their address.
    object.append_section_data(rodata, &constants.bytes, constants.align.into());

    let name = &kernel.function.name;
    let entry = add_symbol(&mut object, &format!("offramp_entry_{name}"), SymbolKind::Text);
    object.add_symbol_data(entry, text, code.code_buffer(), CODE_ALIGN);
    let symbol = add_symbol(&mut object, &format!("offramp_kernel_{name}"), SymbolKind::Data);
    object.add_symbol_data(symbol, rodata, &descriptor(kernel), align_of::<u64>() as u64);

    for reloc in code.buffer.relocs() {
        let relocation = relocation(&mut object, rodata, reloc)?;
        object.add_relocation(text, relocation).map_err(failure)?;
    }
    object.write().map_err(failure)
}

/// An `offramp_kernel` whose one parameter, if any, is the whole argument block.
fn descriptor(kernel: &LoweredKernel) -> Vec<u8> {
    const ABI_VERSION: u32 = 1;
    let header = [ABI_VERSION, u32::from(kernel.arg_bytes != 0)];
    let local = kernel.static_local_bytes.into();
    let memory = [local, kernel.arena_bytes_per_group, kernel.arena_bytes_per_item];
    let param = [kernel.arg_bytes, kernel.arg_align];
    [
        header.map(u32::to_le_bytes).as_flattened(),
        memory.map(u64::to_le_bytes).as_flattened(),
        param.map(u32::to_le_bytes).as_flattened(),
    ]
    .concat()
}

/// Adds a global symbol, which is an import until it is given data.
fn add_symbol(object: &mut Object<'_>, name: &str, kind: SymbolKind) -> SymbolId {
    object.add_symbol(Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    })
}

fn relocation(
    object: &mut Object<'_>,
    rodata: SectionId,
    reloc: &FinalizedMachReloc,
) -> Result<Relocation> {
    let symbol = match &reloc.target {
        FinalizedRelocTarget::ExternalName(ExternalName::User(_)) => object.section_symbol(rodata),
        FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => {
            let name = import_name(*call)?;
            let known = object.symbol_id(name.as_bytes());
            known.unwrap_or_else(|| add_symbol(object, name, SymbolKind::Text))
        }
        other => return Err(failure(format!("an unexpected reference to {other:?}"))),
    };
    let r_type = arch::relocation_type(reloc.kind)
        .ok_or_else(|| failure(format!("an unexpected relocation {}", reloc.kind)))?;
    let flags = RelocationFlags::Elf { r_type };
    Ok(Relocation { offset: reloc.offset.into(), symbol, addend: reloc.addend, flags })
}

fn import_name(call: LibCall) -> Result<&'static str> {
    Ok(match call {
        LibCall::CeilF32 => "ceilf",
        LibCall::CeilF64 => "ceil",
        LibCall::FmaF32 => "fmaf",
        LibCall::FmaF64 => "fma",
        LibCall::FloorF32 => "floorf",
        LibCall::FloorF64 => "floor",
        LibCall::TruncF32 => "truncf",
        LibCall::TruncF64 => "trunc",
        LibCall::NearestF32 => "rintf",
        LibCall::NearestF64 => "rint",
        other => return Err(failure(format!("this processor is too old: it would need {other}"))),
    })
}

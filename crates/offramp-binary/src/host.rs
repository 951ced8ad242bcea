//! Host objects, whose kernels are described by the constants that `offramp_host.h` defines.

use std::collections::HashSet;

use crate::elf::{Elf, Symbol, machine};
use crate::error::{Parsed, flaw};
use crate::image::Contents;
use crate::reader::{Budget, Reader};
use crate::{Kernel, Target, Variable};

const ABI_VERSION: u32 = 1;
const MAX_PARAM_ALIGN: u32 = 128;
const DESCRIPTOR_PREFIX: &str = "offramp_kernel_";
const ENTRY_PREFIX: &str = "offramp_entry_";

pub(crate) fn read(bytes: &[u8]) -> Parsed<Contents> {
    let elf = Elf::parse(bytes)?;
    let exported = || elf.symbols.iter().filter(|symbol| !symbol.local);
    let entries: HashSet<_> =
        exported().filter_map(|s| s.name.strip_prefix(ENTRY_PREFIX)).collect();

    let mut budget = Budget::new(bytes.len(), "kernel descriptors");
    let (mut kernels, mut variables) = (Vec::new(), Vec::new());
    for symbol in exported() {
        if let Some(name) = symbol.name.strip_prefix(DESCRIPTOR_PREFIX) {
            if !entries.contains(name) {
                return Err(flaw!("kernel `{name}` has no function `{ENTRY_PREFIX}{name}`"));
            }
            let kernel = kernel(name, elf.symbol_data(symbol)?)?;
            budget.spend(kernel.params.len())?;
            kernels.push(kernel);
        } else if symbol.kind == object::elf::STT_OBJECT {
            variables.push(variable(&elf, symbol)?);
        }
    }
    let architecture = if elf.identity.machine == machine::X86_64 { "x86_64" } else { "aarch64" };
    Ok(Contents { target: Target::from_id(architecture, ""), kernels, variables })
}

fn variable(elf: &Elf<'_>, symbol: &Symbol<'_>) -> Parsed<Variable> {
    let section = &elf.sections[symbol.section];
    let end = symbol.value.checked_sub(section.address).and_then(|at| at.checked_add(symbol.size));
    if end.is_none_or(|end| end > section.size) {
        return Err(flaw!("variable `{}` runs past its section", symbol.name));
    }
    // The loader protects these once it has relocated them.
    let relocated_constant = section.name.starts_with(b".data.rel.ro");
    let writable = section.writable && !relocated_constant;
    Ok(Variable { name: symbol.name.to_owned(), size: symbol.size, writable })
}

fn kernel(name: &str, descriptor: &[u8]) -> Parsed<Kernel> {
    let mut fields = Reader::new(descriptor, "a kernel's descriptor");
    let (version, param_count) = (fields.u32()?, fields.u32()?);
    if version != ABI_VERSION {
        return Err(flaw!(
            "kernel `{name}` has ABI version {version}, not {ABI_VERSION} \
             (rebuild it with this release's offramp_host.h)"
        ));
    }
    let (local, _group_scratch, item_scratch) = (fields.u64()?, fields.u64()?, fields.u64()?);
    let mut kernel = Kernel::named(name);
    kernel.static_local_bytes = Some(local);
    kernel.private_bytes = Some(item_scratch);
    for _ in 0..param_count {
        let (size, align) = (fields.u32()?, fields.u32()?);
        if align > MAX_PARAM_ALIGN {
            return Err(flaw!(
                "a parameter of `{name}` has the alignment {align}; the limit is {MAX_PARAM_ALIGN}"
            ));
        }
        kernel.push_param(0, size, align)?;
    }
    Ok(kernel)
}

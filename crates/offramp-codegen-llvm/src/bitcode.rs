//! Compiles LLVM bitcode that was made for a GPU's own triple.

use std::sync::Arc;

use offramp_ir::{Arch, Target};

use crate::library::{self, Api, FileKind, Machine, MachineSpec, Module};
use crate::{Error, Result, link, target};

/// The first bytes of bitcode, bare and in a wrapper.
const MAGIC: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

pub(crate) fn compile(
    api: Arc<Api>,
    bitcode: &[u8],
    arch: Arch,
    processor: &str,
) -> Result<Vec<u8>> {
    if !MAGIC.iter().any(|magic| bitcode.starts_with(magic)) {
        return Err(Error::InvalidModule("the bytes do not start as bitcode does".to_owned()));
    }
    let kind = match arch {
        Arch::Nvptx => FileKind::Assembly,
        Arch::Amdgcn => FileKind::Object,
        Arch::Host => {
            let reason = "bitcode is taken only for GPUs; use SPIR-V or a shared object".to_owned();
            let target = "the host".to_owned();
            return Err(Error::UnsupportedTarget { version: api.version[0], target, reason });
        }
    };
    let spec = target::machine(&api, &Target::baseline(arch, processor))?;
    // This also registers the back end, once for all children.
    library::between_forks(|| Machine::new(&api, &spec).map(drop))?;

    let bitcode = bitcode.to_vec();
    let mut code = library::in_child_process(move || {
        let machine = Machine::new(&api, &spec)?;
        let mut module = Module::parse(&api, &bitcode)?;
        check_target(&module, arch, &spec)?;
        module.optimize(&machine, target::passes(arch))?;
        module.emit(&machine, kind)
    })?;
    if arch == Arch::Amdgcn {
        return link::link(&code);
    }
    code.push(0);
    Ok(code)
}

fn check_target(module: &Module<'_>, arch: Arch, spec: &MachineSpec) -> Result<()> {
    let (found, expected) = (module.triple(), spec.triple.to_string_lossy().into_owned());
    if found.split('-').next() != expected.split('-').next() {
        return Err(Error::WrongTarget { found, expected });
    }
    if arch != Arch::Amdgcn {
        return Ok(());
    }
    // Another system has another kernel ABI, and LLVM encodes each function for the processor
    // that it names, whatever the target machine's is.
    if !found.starts_with(&expected) {
        return Err(Error::WrongTarget { found, expected });
    }
    match module.processors().into_iter().find(|name| *name != spec.processor) {
        Some(found) => Err(Error::WrongTarget { found, expected: spec.processor.clone() }),
        None => Ok(()),
    }
}

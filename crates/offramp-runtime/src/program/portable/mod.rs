//! Programs that arrive as SPIR-V or source, and are compiled for the device one kernel variant at
//! a time, at first use.

mod images;
mod launch;
mod module;
mod printf;
mod variants;

use std::sync::{Arc, OnceLock};

use offramp_compiler::ir::check::Survey;
use offramp_compiler::ir::{ArgKind, Space};
use offramp_compiler::{CodeGenerator, Target};
use offramp_core::{DeviceInfo, Error, MemoryKind, Result, fork};

pub(super) use self::launch::Call;
pub use self::module::Module;
pub use self::printf::PRINTF_BUFFER_BYTES;
use self::variants::Variants;
use super::checked::Census;
use super::kernel::{Body, Signature};
use super::{Code, Kernel, Param, ParamKind, Program};
use crate::{Access, Blocking, Device, Location, Memory, Use, watcher};

/// Keeps a program's first variable off the address of the block that holds them all, under which
/// that block is filed.
const VARIABLES_LEAD: usize = 256;

/// The code generators of one build. The runtime itself knows none of them.
#[derive(Clone, Copy)]
pub struct Toolchain {
    /// Picks the generator for a device. Called at most once for each, and loads no library.
    pub generator: fn(&DeviceInfo) -> Result<Generator>,
    /// Compiles LLVM bitcode for a device's own triple to native code.
    pub bitcode: fn(&DeviceInfo, &[u8]) -> Result<Vec<u8>>,
}

/// What compiles portable programs for one device.
pub struct Generator {
    /// Translates lowered kernels.
    pub code: &'static dyn CodeGenerator,
    /// The device, as `code` sees it.
    pub target: Target,
}

pub(super) struct Portable {
    device: Device,
    generator: &'static Generator,
    compiled: Arc<offramp_compiler::Program>,
    /// For each kernel.
    variants: Vec<Variants>,
    /// The one copy of the program's variables, which all variants share.
    variables: Option<Arc<Variables>>,
    printf: OnceLock<Memory>,
    /// Those of the visible variables that have been asked for.
    named: Vec<OnceLock<Memory>>,
    census: Census,
}

/// Only safe launches declare their use of the variables, as that runs them one at a time.
struct Variables {
    memory: Memory,
    offset: usize,
}

impl Drop for Variables {
    fn drop(&mut self) {
        let memory = self.memory.clone();
        watcher::retire(memory.device(), || drop(memory));
    }
}

impl Variables {
    fn new(device: Device, layout: &offramp_compiler::Variables) -> Result<Self> {
        let (size, align) = (layout.size as usize, layout.align.max(1) as usize);
        let memory =
            device.allocate(MemoryKind::Device, size.saturating_add(VARIABLES_LEAD + align))?;
        let start = memory.address() as usize;
        let offset = (start + VARIABLES_LEAD).next_multiple_of(align) - start;
        let place = memory.at(offset, size)?;
        let image = layout.image(place.address());
        let uses = [Use { memory: &memory, access: Access::Write }];
        // SAFETY: the copy blocks while `image` lives, and writes tracked memory within its bounds.
        unsafe {
            device.queue()?.copy(
                place,
                Location::host(image.as_ptr()),
                size.min(image.len()),
                &uses,
                Blocking::Yes,
            )
        }?;
        Ok(Self { memory, offset })
    }

    fn address(&self) -> u64 {
        self.memory.address() + self.offset as u64
    }
}

impl Device {
    /// Puts `module` on the device, with its own copy of the variables. Compiles nothing yet.
    ///
    /// # Errors
    /// If the module has unresolved imports or recursion, or no generator serves the device.
    pub fn program(self, module: &Module) -> Result<Program> {
        let compiled = Arc::clone(module.executable()?);
        let generator = self.generator()?;
        let layout = compiled.variables();
        let variables = (layout.size > 0).then(|| Variables::new(self, layout).map(Arc::new));
        let portable = Portable {
            device: self,
            generator,
            variants: compiled.kernels().iter().map(|_| Variants::default()).collect(),
            variables: variables.transpose()?,
            named: layout.symbols.iter().map(|_| OnceLock::new()).collect(),
            census: Census::default(),
            compiled,
            printf: OnceLock::new(),
        };
        Ok(Program::new(self, Code::Portable(Arc::new(portable))))
    }
}

impl Portable {
    pub(super) fn kernel_names(&self) -> Vec<&str> {
        self.compiled.kernels().iter().map(|kernel| kernel.name.as_str()).collect()
    }

    pub(super) fn variable_names(&self) -> Vec<&str> {
        self.compiled.variables().symbols.iter().map(|variable| variable.name.as_str()).collect()
    }

    pub(super) fn kernel(self: &Arc<Self>, index: usize) -> Result<Kernel> {
        let declared = &self.compiled.kernels()[index];
        // The caller's block is a C struct of the parameters, without those that point to local memory.
        let mut end: usize = 0;
        let mut params = Vec::new();
        for (arg, layout) in declared.info.args.iter().zip(&declared.params) {
            let kind = match arg.kind {
                ArgKind::Value { .. } => ParamKind::Value,
                ArgKind::Pointer(Space::Local) => ParamKind::Local,
                ArgKind::Pointer(Space::Constant) => ParamKind::Constant,
                ArgKind::Pointer(_) => ParamKind::Global,
                ArgKind::Image => ParamKind::Image,
                ArgKind::Sampler => ParamKind::Sampler,
            };
            let (size, align) =
                if kind == ParamKind::Local { (0, 1) } else { (layout.size, layout.align) };
            let offset = end.next_multiple_of(align as usize);
            end = offset + size as usize;
            let name = Some(arg.name.clone()).filter(|name| !name.is_empty());
            params.push(Param { name, kind, offset, size: size as usize });
        }
        let signature =
            Signature::new(declared.name.clone(), params, declared.info.required_group_size);
        Ok(Kernel::new(self.device, signature, Body::Portable(Arc::clone(self), index)))
    }

    pub(super) fn survey(&self, kernel: usize) -> Result<&Survey> {
        self.compiled.survey(kernel).map_err(module::convert)
    }

    /// The variables that the host may have a view of, and what `kernel` may do to them.
    fn viewable_variables(&self, kernel: usize) -> Result<Vec<(Memory, Access)>> {
        let access =
            if self.survey(kernel)?.writes_variables { Access::Write } else { Access::Read };
        let symbols = self.compiled.variables().symbols.iter().enumerate();
        let writable = symbols.filter(|(_, symbol)| symbol.writable);
        writable.map(|(index, _)| Ok((self.variable(index)?, access))).collect()
    }

    pub(super) fn variable(&self, index: usize) -> Result<Memory> {
        let declared = &self.compiled.variables().symbols[index];
        let variables = self
            .variables
            .as_ref()
            .ok_or_else(|| Error::NotFound(format!("`{}` has no storage", declared.name)))?;
        let (address, owner) = (variables.address() + declared.offset, Arc::clone(variables));
        let (size, writable) = (declared.size as usize, declared.writable);
        let describe = || Memory::variable(self.device, address, size, writable, owner);
        fork::get_or_init(&self.named[index], describe).cloned()
    }
}

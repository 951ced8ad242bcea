//! Kernels and their arguments.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use offramp_core::sync::Mutex;
use offramp_runtime::compiler::ir::{self, KernelInfo};
use offramp_runtime::{self as rt, Param, ParamKind};
use opencl_sys as cl;
use smallvec::SmallVec;

use super::{Access, Buffer, Code, Device, Launch, Program, Queue};
use crate::error::{Error, Result, error, require};
use crate::handle::{self, Name, object};

pub(crate) struct Kernel {
    name: Name<Self>,
    pub(crate) program: Arc<Program>,
    pub(crate) info: Arc<KernelInfo>,
    /// For each device that the program has been built for. Never empty, and their parameters agree.
    instances: Vec<rt::Kernel>,
    arguments: Mutex<Arguments>,
}
object!(Kernel, "kernel", CL_INVALID_KERNEL);

#[derive(Clone, Default)]
struct Arguments {
    /// Holds the values, and has room for the addresses of buffers and the descriptors of images.
    block: SmallVec<[u8; 64]>,
    states: Vec<State>,
}

#[derive(Clone)]
enum State {
    Unset,
    InBlock,
    Local(usize),
    /// OpenCL does not let an argument keep its buffer alive.
    Buffer(Weak<Buffer>),
}

/// A value that suits its parameter.
pub(crate) enum Argument<'a> {
    Bytes(&'a [u8]),
    Local(usize),
    Buffer(&'a Arc<Buffer>),
}

impl Kernel {
    pub(crate) fn create(
        program: Arc<Program>,
        executables: &[(rt::Program, Arc<Code>)],
        name: &str,
    ) -> Result<Arc<Self>> {
        let instances: rt::Result<Vec<_>> =
            executables.iter().map(|(loaded, _)| loaded.kernel(name)).collect();
        let instances = instances.map_err(|reason| match reason {
            rt::Error::NotFound(_) => Error::new(cl::CL_INVALID_KERNEL_NAME, reason),
            other => Error::from(other).blaming(cl::CL_INVALID_KERNEL_DEFINITION),
        })?;
        require!(
            instances.windows(2).all(|pair| pair[0].params() == pair[1].params()),
            CL_INVALID_KERNEL_DEFINITION,
            "`{name}` has different parameters on different devices"
        );
        let declared = executables[0]
            .1
            .module
            .executable()?
            .kernels()
            .iter()
            .find(|kernel| kernel.name == name);
        let declared =
            declared.ok_or_else(|| error!(CL_INVALID_KERNEL_NAME, "`{name}` is not a kernel"))?;
        let arguments = Arguments {
            block: SmallVec::from_elem(0, instances[0].args_size()),
            states: vec![State::Unset; instances[0].params().len()],
        };
        Self::assemble(program, Arc::new(declared.info.clone()), instances, arguments)
    }

    /// A kernel with its own copy of this one's arguments.
    pub(crate) fn duplicate(&self) -> Result<Arc<Self>> {
        let arguments = self.arguments.lock().clone();
        Self::assemble(
            Arc::clone(&self.program),
            Arc::clone(&self.info),
            self.instances.clone(),
            arguments,
        )
    }

    fn assemble(
        program: Arc<Program>,
        info: Arc<KernelInfo>,
        instances: Vec<rt::Kernel>,
        arguments: Arguments,
    ) -> Result<Arc<Self>> {
        handle::create(|name| {
            program.kernels.fetch_add(1, Ordering::AcqRel);
            Self { name, program, info, instances, arguments: Mutex::new(arguments) }
        })
    }

    pub(crate) fn function_name(&self) -> &str {
        self.instances[0].name()
    }

    pub(crate) fn params(&self) -> &[Param] {
        self.instances[0].params()
    }

    #[inline]
    pub(crate) fn on(&self, device: &Device) -> Result<&rt::Kernel> {
        let instance = self.instances.iter().find(|kernel| kernel.device() == device.inner);
        instance.ok_or_else(|| {
            error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built for {}", device.inner)
        })
    }

    pub(crate) fn set(&self, index: usize, argument: Argument<'_>) {
        let (param, mut arguments) = (&self.params()[index], self.arguments.lock());
        arguments.states[index] = match argument {
            Argument::Bytes(bytes) => {
                arguments.block[param.offset..][..param.size].copy_from_slice(bytes);
                State::InBlock
            }
            Argument::Local(size) => State::Local(size),
            Argument::Buffer(buffer) => State::Buffer(Arc::downgrade(buffer)),
        };
    }

    /// The local memory that the arguments so far ask for.
    pub(crate) fn local_argument_bytes(&self) -> u64 {
        let size = |state: &State| if let State::Local(size) = state { *size as u64 } else { 0 };
        self.arguments.lock().states.iter().map(size).fold(0, u64::saturating_add)
    }

    /// A launch of `instance`, this kernel's for the device of `queue`, with the arguments as they are now.
    #[inline]
    pub(crate) fn launch(
        &self,
        queue: &Queue,
        instance: &rt::Kernel,
        range: rt::Range,
    ) -> Result<Launch> {
        let arguments = self.arguments.lock();
        let mut launch = Launch {
            kernel: instance.clone(),
            range,
            site: queue.site,
            block: SmallVec::from_slice(&arguments.block),
            local: SmallVec::new(),
            buffers: SmallVec::new(),
        };
        for (index, (state, param)) in arguments.states.iter().zip(self.params()).enumerate() {
            let refuse = |why: &str| {
                error!(CL_INVALID_KERNEL_ARGS, "argument {index} of `{}` {why}", instance.name())
            };
            match state {
                State::Unset => return Err(refuse("has not been set")),
                State::InBlock => {}
                State::Local(size) => launch.local.push(*size),
                State::Buffer(buffer) => {
                    let buffer = buffer
                        .upgrade()
                        .ok_or_else(|| refuse("is a memory object that has been released"))?;
                    let mut reads = param.kind == ParamKind::Constant
                        || buffer.flags & cl::CL_MEM_READ_ONLY != 0;
                    if param.kind == ParamKind::Image {
                        let descriptor = buffer.image_at(queue.site)?.descriptor().to_bytes();
                        launch.block[param.offset..][..param.size].copy_from_slice(&descriptor);
                        reads |= self.info.args[index].access == ir::Access::ReadOnly;
                    }
                    let access = if reads { Access::Read } else { Access::Write };
                    launch.buffers.push((buffer, index, access));
                }
            }
        }
        Ok(launch)
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.kernels.fetch_sub(1, Ordering::AcqRel);
    }
}

//! Programs: where their code came from, and what has been built of it for each device.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use offramp_core::fork;
use offramp_core::sync::Mutex;
use offramp_runtime::compiler::ir::SpecConstant;
use offramp_runtime::compiler::spirv::{ReadOptions, Specialization};
use offramp_runtime::{self as rt, Check, Module};
use opencl_sys::{self as cl, cl_build_status, cl_program_binary_type};

use super::{Context, Device, binary};
use crate::error::{Error, Result, error, require};
use crate::handle::{self, Name, object};

pub(crate) struct Program {
    name: Name<Self>,
    pub(crate) context: Arc<Context>,
    pub(crate) devices: Vec<Arc<Device>>,
    pub(crate) origin: Origin,
    /// For each device.
    builds: Mutex<Vec<Build>>,
    /// How many kernels there are of it. While there are any, it cannot be built again.
    pub(super) kernels: AtomicUsize,
}
object!(Program, "program", CL_INVALID_PROGRAM);

pub(crate) enum Origin {
    Source(Vec<u8>),
    Il {
        bytes: Vec<u8>,
        constants: Vec<SpecConstant>,
        values: Mutex<Vec<Specialization>>,
    },
    /// For each device.
    Binaries(Vec<Arc<Code>>),
    Link,
}

/// A compiled object, a library or an executable. It suits every device.
pub(crate) struct Code {
    pub(crate) kind: cl_program_binary_type,
    pub(crate) module: Module,
    binary: OnceLock<Vec<u8>>,
}

impl Code {
    pub(crate) fn new(kind: cl_program_binary_type, module: Module) -> Arc<Self> {
        Arc::new(Self { kind, module, binary: OnceLock::new() })
    }

    pub(crate) fn from_binary(bytes: &[u8]) -> Result<Arc<Self>> {
        let (kind, spirv) =
            binary::read(bytes).map_err(|reason| Error::new(cl::CL_INVALID_BINARY, reason))?;
        let module = Module::from_spirv(spirv, &ReadOptions::default());
        let module = module.map_err(|reason| Error::new(cl::CL_INVALID_BINARY, reason))?;
        Ok(Arc::new(Self { kind, module, binary: OnceLock::from(bytes.to_vec()) }))
    }

    /// Empty, which OpenCL reads as "not available", for code that SPIR-V cannot express.
    pub(crate) fn binary(&self) -> &[u8] {
        let write = || {
            let spirv =
                self.module.to_spirv().inspect_err(|reason| tracing::warn!(%reason, "no binary"));
            spirv.map(|spirv| binary::write(self.kind, &spirv)).unwrap_or_default()
        };
        fork::get_or_init(&self.binary, write).map_or(&[], Vec::as_slice)
    }
}

/// The last build, compile or link for one device.
#[derive(Clone)]
pub(crate) struct Build {
    pub(crate) status: cl_build_status,
    pub(crate) options: String,
    /// What the options ask the kernels to check.
    pub(crate) check: Check,
    pub(crate) log: String,
    pub(crate) code: Option<Arc<Code>>,
    /// Set if `code` is an executable that has been built.
    pub(crate) loaded: Option<rt::Program>,
}

impl Build {
    fn new(status: cl_build_status, options: &str, code: Option<Arc<Code>>) -> Self {
        Self {
            status,
            options: options.to_owned(),
            check: Check::Off,
            log: String::new(),
            code,
            loaded: None,
        }
    }
}

impl Program {
    pub(crate) fn create(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        origin: Origin,
    ) -> Result<Arc<Self>> {
        let unbuilt = |index| Build::new(cl::CL_BUILD_NONE, "", origin.binary(index));
        let builds = Mutex::new((0..devices.len()).map(unbuilt).collect());
        handle::create(|name| Self {
            name,
            context,
            devices,
            origin,
            builds,
            kernels: AtomicUsize::new(0),
        })
    }

    pub(crate) fn index_of(&self, device: &Device) -> Result<usize> {
        let index = self.devices.iter().position(|own| **own == *device);
        index.ok_or_else(|| error!(CL_INVALID_DEVICE, "the program is not for {}", device.inner))
    }

    /// For each device.
    pub(crate) fn builds(&self) -> Vec<Build> {
        self.builds.lock().clone()
    }

    /// Each device that has an executable, with that.
    pub(crate) fn executables(&self) -> Result<Vec<(rt::Program, Arc<Code>)>> {
        let built = |build: &Build| build.loaded.clone().zip(build.code.clone());
        let all: Vec<_> = self.builds.lock().iter().filter_map(built).collect();
        require!(!all.is_empty(), CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built");
        Ok(all)
    }

    /// Marks the devices with these indices as being built for. [`Program::finish`] must follow.
    pub(crate) fn begin(&self, targets: &[usize], options: &str) -> Result {
        let mut builds = self.builds.lock();
        require!(
            self.kernels.load(Ordering::Acquire) == 0,
            CL_INVALID_OPERATION,
            "the program has kernels, so it cannot be built again"
        );
        require!(
            targets.iter().all(|&index| builds[index].status != cl::CL_BUILD_IN_PROGRESS),
            CL_INVALID_OPERATION,
            "the program is being built"
        );
        for &index in targets {
            builds[index] =
                Build::new(cl::CL_BUILD_IN_PROGRESS, options, self.origin.binary(index));
        }
        Ok(())
    }

    /// Notes the result for one device, and puts an executable on it. A failure's reason is the log.
    pub(crate) fn finish(&self, index: usize, made: Result<(Arc<Code>, Check)>) -> Result {
        let loaded = made.and_then(|(code, check)| {
            let is_executable = code.kind == cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
            let loaded = is_executable.then(|| self.devices[index].inner.program(&code.module));
            Ok((loaded.transpose()?.map(|program| program.with_check(check)), code, check))
        });
        let build = &mut self.builds.lock()[index];
        match loaded {
            Ok((loaded, code, check)) => {
                (build.status, build.log) = (cl::CL_BUILD_SUCCESS, code.module.log().to_owned());
                (build.code, build.loaded, build.check) = (Some(code), loaded, check);
                Ok(())
            }
            Err(error) => {
                (build.status, build.log) = (cl::CL_BUILD_ERROR, error.to_string());
                Err(error)
            }
        }
    }
}

impl Origin {
    /// The code that was given for the device with this index.
    pub(crate) fn binary(&self, index: usize) -> Option<Arc<Code>> {
        match self {
            Self::Binaries(codes) => codes.get(index).cloned(),
            _ => None,
        }
    }
}

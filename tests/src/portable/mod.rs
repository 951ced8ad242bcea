//! Tests of the compiler, with kernels in OpenCL C and SPIR-V.

mod arguments;
mod build;
mod language;
mod linkage;
mod producers;
mod ranges;
mod sizes;

use offramp::{Args, Kernel, Program, Range};

use build::OPTIONS;
pub(crate) use build::build;

use crate::context::skip;
use crate::{Case, Context, Outcome};

pub(crate) const GROUPS: &[&[Case]] = &[
    language::CASES,
    producers::CASES,
    arguments::CASES,
    ranges::CASES,
    sizes::CASES,
    linkage::CASES,
];

/// What a launch on the stand-in for HIP says once the kernel has compiled and loaded.
const CANNOT_RUN: &str = "the device does not support the operation";

impl Context<'_> {
    /// Loads one of the prebuilt SPIR-V files.
    fn load_spirv(&self, file: &str) -> Outcome<Program> {
        Ok(self.device.load(&self.kernels.read(file)?)?)
    }

    /// A kernel of `programs.cl`.
    fn portable_kernel(&self, name: &str) -> Outcome<Kernel> {
        Ok(self.load_spirv("programs.spv")?.kernel(name)?)
    }

    /// Launches `kernel` and waits for it. Every caller passes buffers that are large enough for
    /// the range, and says truly which of them the kernel writes.
    fn run(&self, kernel: &Kernel, range: impl Into<Range>, args: impl Args) -> Outcome {
        // SAFETY: the suite's kernels stay within the buffers that their tests give them.
        let result = unsafe { self.queue.launch(kernel, range, args) };
        match result.and_then(|()| self.queue.sync()) {
            Err(error) if self.is_double() && error.to_string().contains(CANNOT_RUN) => {
                skip("the stand-in for HIP loads AMD code, but cannot run it")
            }
            result => Ok(result?),
        }
    }

    pub(crate) fn is_double(&self) -> bool {
        self.device.info().name.starts_with("HIP test double")
    }
}

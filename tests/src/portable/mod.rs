//! Tests of the compiler, with kernels in OpenCL C and SPIR-V.

mod arguments;
mod build;
mod language;
mod linkage;
mod producers;
mod ranges;

use offramp::{Args, ErrorKind, Kernel, Program, Range};

use build::OPTIONS;
pub(crate) use build::build;

use crate::context::skip;
use crate::{Case, Context, Outcome};

pub(crate) const GROUPS: &[&[Case]] =
    &[language::CASES, producers::CASES, arguments::CASES, ranges::CASES, linkage::CASES];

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
            Err(error) if error.kind() == ErrorKind::Unsupported && self.is_double() => {
                skip("the stand-in for HIP loads AMD code, but cannot run it")
            }
            result => Ok(result?),
        }
    }

    pub(crate) fn is_double(&self) -> bool {
        self.device.info().name.starts_with("HIP test double")
    }
}

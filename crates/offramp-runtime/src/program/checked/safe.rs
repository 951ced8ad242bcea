//! The launch that needs no `unsafe`.

use offramp_compiler::ir::check::Survey;
use offramp_core::{Error, Result};

use crate::program::args::mismatch;
use crate::program::kernel::Body;
use crate::{Access, Arg, Kernel, Param, ParamKind, Queue, Range};

impl Queue {
    /// Launches a kernel that [`Kernel::safe`] has made. Whatever it does, it reaches only the bytes
    /// in `args`, and writes only those that it may.
    ///
    /// # Errors
    /// As [`Queue::launch`]; for any other kernel; for a pointer that is given as a number; and for
    /// an image that the kernel writes and may only read.
    pub fn run(&self, kernel: &Kernel, range: &Range, args: &[Arg<'_>]) -> Result<()> {
        let survey = match &kernel.0.body {
            Body::Portable(program, index) if kernel.check().is_safe() => program.survey(*index)?,
            _ => {
                return Err(Error::InvalidValue(format!(
                    "`{}` is not in safe mode, so only an `unsafe` launch takes it",
                    kernel.name()
                )));
            }
        };
        for (index, (arg, param)) in args.iter().zip(kernel.params()).enumerate() {
            if let Some(reason) = objection(arg, param, survey, index) {
                let name =
                    param.name.as_ref().map_or_else(String::new, |name| format!(" (`{name}`)"));
                return Err(mismatch(kernel, format!("argument {index}{name} {reason}")));
            }
        }
        // SAFETY: the code is in safe mode, so it follows only pointers that come from its
        // parameters and its own variables, within their bounds. Each pointer parameter is a slice
        // of tracked memory, whose bounds and access the launch hands to the checks, and each image
        // lies in tracked memory that may be used as the kernel uses it. The launch orders all that
        // memory, and the program's variables, against the host and other queues.
        unsafe { self.launch(kernel, range, args) }
    }
}

/// Why the kernel could break out through this argument.
fn objection(arg: &Arg<'_>, param: &Param, survey: &Survey, index: usize) -> Option<&'static str> {
    match *arg {
        Arg::Value(_) if matches!(param.kind, ParamKind::Global | ParamKind::Constant) => {
            Some("is a value, but a safe launch takes only a buffer for a pointer")
        }
        Arg::Image { image, memory, access } => {
            let offset = image.descriptor().data.wrapping_sub(memory.address());
            let is_writable = access != Access::Read && memory.start().expect_writable().is_ok();
            if memory.at(offset as usize, image.layout().byte_len()).is_err() {
                Some("is an image that does not lie within its memory")
            } else if survey.writes[index] && !is_writable {
                Some("is an image that the kernel writes, but it was given for reading only")
            } else {
                None
            }
        }
        _ => None,
    }
}

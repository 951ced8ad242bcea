//! The runtime's side of checked mode: which kernels are checked, what their launches are told about
//! memory, and what a fault says.

mod extents;
mod report;
mod safe;
mod shadow;
mod watch;

use std::sync::{Arc, OnceLock};

pub use offramp_compiler::ir::check::Mode as Check;
use offramp_core::{Error, Result, fork, setting};

pub(super) use self::extents::Census;
pub(super) use self::watch::{Watch, report_faults};
use super::kernel::Body;
use super::{Kernel, Program};
use crate::memory;

/// What is called with the fault of a checked launch, before any wait for that launch returns.
pub type FaultHook = Arc<dyn Fn(&Error) + Send + Sync>;

/// What a checked kernel may do through one pointer parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// An index into [`Kernel::params`].
    pub param: usize,
    /// How many bytes from the pointer on it may touch.
    pub size: usize,
    /// Whether it may write them.
    pub writable: bool,
}

/// What `OFFRAMP_CHECK` asks of every portable kernel.
pub(crate) fn check_setting() -> Result<Check> {
    static SETTING: OnceLock<Result<Check>> = OnceLock::new();
    let parse = |text: &str| match text.to_ascii_lowercase().as_str() {
        "0" => Some(Check::Off),
        "1" => Some(Check::Bounds),
        "race" => Some(Check::Race),
        _ => None,
    };
    let read = || setting::read("OFFRAMP_CHECK", "`0`, `1` or `race`", parse);
    fork::get_or_init(&SETTING, || read().map(Option::unwrap_or_default))?.clone()
}

/// Starts the quarantine of freed memory, unless kernels of this mode never meet a bare address.
fn note_use(check: Check) {
    if check != Check::Off && !check.is_safe() {
        memory::start_checking();
    }
}

impl Program {
    /// The same code and variables, with kernels that are as [`Kernel::with_check`] makes them.
    #[must_use]
    pub fn with_check(&self, check: Check) -> Self {
        note_use(check);
        Self { check, ..self.clone() }
    }
}

impl Kernel {
    /// What its launches check.
    #[inline]
    pub fn check(&self) -> Check {
        self.0.check
    }

    /// The same kernel, with launches that check this, and whatever `OFFRAMP_CHECK` asks for. A
    /// launch that fails a check ends in [`Error::KernelFault`].
    ///
    /// # Errors
    /// [`Error::Unsupported`] for a native kernel, and for one that safe mode refuses.
    pub fn with_check(&self, check: Check) -> Result<Self> {
        let Body::Portable(program, index) = &self.0.body else {
            return match check {
                Check::Off => Ok(self.clone()),
                _ => Err(Error::Unsupported(format!(
                    "`{}` is native code, which cannot be checked\n\
                     help: load it from SPIR-V or from OpenCL C",
                    self.name()
                ))),
            };
        };
        let check = check.and(check_setting()?);
        if check == self.check() {
            return Ok(self.clone());
        }
        if check.is_safe()
            && let Some(refusal) = &program.survey(*index)?.refusal
        {
            return Err(Error::Unsupported(refusal.clone()));
        }
        note_use(check);
        Ok(self.checking(Body::Portable(Arc::clone(program), *index), check))
    }

    /// The same kernel in safe mode, for [`Queue::run`](crate::Queue::run).
    ///
    /// # Errors
    /// As [`Kernel::with_check`].
    pub fn safe(&self) -> Result<Self> {
        self.with_check(self.check().and(Check::Safe))
    }
}

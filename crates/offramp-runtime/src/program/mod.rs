//! Programs, their kernels and variables, and launches.

mod any;
mod args;
mod checked;
mod image;
mod kernel;
mod launch;
mod native;
mod portable;
mod range;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use offramp_core::sync::Mutex;
use offramp_core::{Error, Result};

pub use self::args::Arg;
pub(crate) use self::checked::check_setting;
pub use self::checked::{Bounds, Check, FaultHook};
pub use self::kernel::{Kernel, Occupancy, Param, ParamKind};
pub use self::launch::Packed;
use self::native::Native;
use self::portable::Portable;
pub use self::portable::{Generator, Module, PRINTF_BUFFER_BYTES, Toolchain};
pub use self::range::Range;
use crate::{Device, Memory};

/// How many names a message lists when the wanted one is missing.
const NAMES_SHOWN: usize = 12;

/// Kernels and variables on one device. Clones are the same program.
///
/// It is unloaded when its last clone, kernel and variable are gone and the work on them is done.
#[derive(Clone)]
pub struct Program {
    shared: Arc<Shared>,
    /// What its kernels check.
    check: Check,
}

struct Shared {
    device: Device,
    code: Code,
    /// Those that have been looked up, so that all users of one are ordered against each other.
    variables: Mutex<HashMap<String, Memory>>,
}

enum Code {
    Native(Native),
    Portable(Arc<Portable>),
}

impl Program {
    fn new(device: Device, code: Code) -> Self {
        let shared = Arc::new(Shared { device, code, variables: Mutex::default() });
        Self { shared, check: Check::Off }
    }

    /// The device that it is loaded on.
    pub fn device(&self) -> Device {
        self.shared.device
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> Vec<&str> {
        match &self.shared.code {
            Code::Native(code) => code.kernel_names(),
            Code::Portable(code) => code.kernel_names(),
        }
    }

    /// The names of its global variables.
    pub fn variable_names(&self) -> Vec<&str> {
        match &self.shared.code {
            Code::Native(code) => code.variable_names(),
            Code::Portable(code) => code.variable_names(),
        }
    }

    /// The kernel with the linker's name `name`.
    ///
    /// # Errors
    /// [`Error::NotFound`], which lists the kernels that there are.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let index = position("kernel", name, &self.kernel_names())?;
        let kernel = match &self.shared.code {
            Code::Native(code) => code.kernel(index)?,
            Code::Portable(code) => code.kernel(index)?,
        };
        kernel.with_check(self.check)
    }

    /// The global variable called `name`. Copies to and from it are ordered against each other,
    /// but not against launches on other queues. While the program or the result lives,
    /// [`Region::find`](crate::Region::find) knows its addresses.
    ///
    /// # Errors
    /// [`Error::NotFound`], which lists the variables that there are.
    pub fn variable(&self, name: &str) -> Result<Memory> {
        let mut variables = self.shared.variables.lock();
        if let Some(known) = variables.get(name) {
            return Ok(known.clone());
        }
        let index = position("variable", name, &self.variable_names())?;
        let memory = match &self.shared.code {
            Code::Native(code) => code.variable(index)?,
            Code::Portable(code) => code.variable(index)?,
        };
        // Two names for one variable must share their bookkeeping.
        let is_alias =
            |known: &&Memory| known.address() == memory.address() && known.size() == memory.size();
        let memory = variables.values().find(is_alias).cloned().unwrap_or(memory);
        variables.insert(name.to_owned(), memory.clone());
        Ok(memory)
    }
}

fn position(what: &str, name: &str, names: &[&str]) -> Result<usize> {
    names.iter().position(|known| *known == name).ok_or_else(|| {
        let known = match names.len() {
            0 => "it has none".to_owned(),
            1..=NAMES_SHOWN => format!("it has: {}", names.join(", ")),
            count => format!("its {count} start with: {}", names[..NAMES_SHOWN].join(", ")),
        };
        Error::NotFound(format!("the program has no {what} called `{name}`; {known}"))
    })
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "program on {} with kernels {:?}", self.device(), self.kernel_names())
    }
}

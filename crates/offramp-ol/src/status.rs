//! Failures, their codes, and the `ol_result_t` that stands for them.

use std::collections::BTreeMap;
use std::ffi::CString;

use offramp_core::sync::Mutex;
use offramp_core::{Error, ErrorKind, HandleKind as _, HandleProblem};

use crate::abi::{Code, ErrorStruct};
use crate::objects::{DeviceObject, EventObject, PlatformObject, QueueObject};

/// Results are never freed, so a loop whose failures all differ must not keep its messages forever.
const MAX_KEPT_BYTES: usize = 16 << 20;
const NOT_KEPT: &str = "the details are not kept, because this process has had 16 MiB of them";

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

/// `ol_result_t`: null for success.
pub(crate) type Status = Option<&'static ErrorStruct>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Failure {
    pub(crate) code: Code,
    pub(crate) details: String,
}

/// The results that have been handed out.
#[derive(Default)]
struct Results {
    known: BTreeMap<Failure, &'static ErrorStruct>,
    bytes: usize,
}

impl Results {
    const fn new() -> Self {
        Self { known: BTreeMap::new(), bytes: 0 }
    }

    fn intern(&mut self, mut failure: Failure) -> &'static ErrorStruct {
        if self.bytes > MAX_KEPT_BYTES && !self.known.contains_key(&failure) {
            failure.details = NOT_KEPT.to_owned();
        }
        self.known.entry(failure).or_insert_with_key(|Failure { code, details }| {
            self.bytes += details.len();
            let details = CString::new(details.replace('\0', "\\0")).unwrap_or_default();
            Box::leak(Box::new(ErrorStruct { code: *code, details: details.into_raw() }))
        })
    }
}

impl Failure {
    #[cold]
    pub(crate) fn new(code: Code, details: impl Into<String>) -> Self {
        Self { code, details: details.into() }
    }

    /// A result that lasts as long as the process. Equal failures share one.
    #[cold]
    pub(crate) fn into_status(self) -> &'static ErrorStruct {
        static RESULTS: Mutex<Results> = Mutex::new(Results::new());
        RESULTS.lock().intern(self)
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        Self::new(code_of(&error), error.to_string())
    }
}

fn code_of(error: &Error) -> Code {
    if let Error::InvalidHandle { expected, problem } = *error {
        return match expected {
            _ if problem == HandleProblem::Null => Code::INVALID_NULL_HANDLE,
            PlatformObject::NAME => Code::INVALID_PLATFORM,
            DeviceObject::NAME => Code::INVALID_DEVICE,
            QueueObject::NAME => Code::INVALID_QUEUE,
            EventObject::NAME => Code::INVALID_EVENT,
            // Programs and symbols have no code of their own.
            _ => Code::INVALID_ARGUMENT,
        };
    }
    match error.kind() {
        ErrorKind::InvalidBinary => Code::INVALID_BINARY,
        ErrorKind::InvalidValue | ErrorKind::InvalidSetting => Code::INVALID_VALUE,
        ErrorKind::InvalidArguments | ErrorKind::InvalidAddress | ErrorKind::Busy => {
            Code::INVALID_ARGUMENT
        }
        ErrorKind::InvalidGroupSize | ErrorKind::InvalidGrid | ErrorKind::OutOfBounds => {
            Code::INVALID_SIZE
        }
        ErrorKind::WrongDevice => Code::INVALID_DEVICE,
        ErrorKind::NotFound => Code::NOT_FOUND,
        ErrorKind::OutOfMemory | ErrorKind::OutOfResources => Code::OUT_OF_RESOURCES,
        ErrorKind::Compile => Code::COMPILE_FAILURE,
        ErrorKind::Unsupported => Code::UNSUPPORTED,
        ErrorKind::Unavailable => Code::HOST_TOOL_NOT_FOUND,
        ErrorKind::DeviceLost | ErrorKind::Driver | ErrorKind::KernelFault => Code::BACKEND_FAILURE,
        _ => Code::UNKNOWN,
    }
}

/// Refuses a size of zero in the parameter called `name`.
pub(crate) fn nonzero(size: usize, name: &str) -> Result {
    if size == 0 { Err(Failure::new(Code::INVALID_SIZE, format!("{name} is 0"))) } else { Ok(()) }
}

/// The failure for a value that its enumeration does not have.
pub(crate) fn unknown(value: impl std::fmt::Debug) -> Failure {
    Failure::new(Code::INVALID_ENUMERATION, format!("{value:?} is not a member of its enumeration"))
}

#[cfg(test)]
mod tests {
    use std::ptr;

    use super::{Code, Failure, MAX_KEPT_BYTES, Results};

    #[test]
    fn past_the_limit_new_failures_share_a_result_for_their_code() {
        let mut results = Results::new();
        let mut intern = |code, details: &str| results.intern(Failure::new(code, details));
        let early = intern(Code::NOT_FOUND, "early");
        intern(Code::UNKNOWN, &"x".repeat(MAX_KEPT_BYTES));
        let late = intern(Code::NOT_FOUND, "late");
        assert!(ptr::eq(intern(Code::NOT_FOUND, "later"), late) && late.code == Code::NOT_FOUND);
        assert!(ptr::eq(intern(Code::NOT_FOUND, "early"), early) && !ptr::eq(early, late));
    }
}

//! Status codes, and the errors that they stand for.

use std::ffi::{CStr, c_char};

use offramp_core::Error;

/// What a driver's entry point returns: any value at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(pub u32);

/// Asks a driver for the name of a status.
#[derive(Clone, Copy)]
pub struct StatusNames(&'static (dyn Fn(Status) -> *const c_char + Sync));

impl StatusNames {
    /// Wraps the driver's function for the life of the process.
    ///
    /// # Safety
    /// For any status, `lookup` returns null or a C string that is never freed.
    pub unsafe fn new(lookup: impl Fn(Status) -> *const c_char + Sync + 'static) -> Self {
        Self(Box::leak(Box::new(lookup)))
    }

    fn describe(self, status: Status) -> String {
        let name = (self.0)(status);
        if name.is_null() {
            return format!("code {}", status.0);
        }
        // SAFETY: `new` was promised that a name is a C string which lives for ever.
        let name = unsafe { CStr::from_ptr(name) };
        format!("{} (code {})", name.to_string_lossy(), status.0)
    }
}

impl Status {
    /// The call worked.
    pub const SUCCESS: Self = Self(0);
    /// The work that a query asks about has not finished.
    pub const NOT_READY: Self = Self(600);

    /// The error for this status, as returned by the entry point `call`.
    #[cold]
    pub fn into_error(self, call: &str, names: StatusNames) -> Error {
        let failure = format!("{call} returned {}", names.describe(self));
        match self.meaning() {
            Some((kind, cause)) => kind(format!("{cause}: {failure}")),
            None => Error::Driver(failure),
        }
    }

    /// The codes that a user can act on. Where both vendors define a number, it means the same.
    fn meaning(self) -> Option<(MakeError, &'static str)> {
        Some(match self.0 {
            2 => (Error::OutOfMemory, "the driver has no room left"),
            4 => (Error::DeviceLost, "the driver has shut down"),
            34 => (Error::Unavailable, "the library is a stub for linking, not a driver"),
            35 | 803 | 804 => (Error::Unavailable, "the library and the kernel driver differ"),
            46 => (Error::Unavailable, "the device is reserved by another process"),
            100 => (Error::Unavailable, "the driver found no device"),
            200 | 218 | 300 | 302 | 303 => (Error::InvalidBinary, "the driver refused the code"),
            209 => (Error::InvalidBinary, "the code is for another processor"),
            214 => (Error::DeviceLost, "memory has an error that cannot be corrected"),
            221 => (Error::Unsupported, "the driver's compiler library is not installed"),
            222 => (Error::InvalidBinary, "the code is newer than the driver; update the driver"),
            500 => (Error::NotFound, "the module has no such symbol"),
            700 => (Error::DeviceLost, "a kernel used an address that it does not own"),
            701 => (Error::OutOfResources, "the launch needs more than the device has"),
            702 => (Error::DeviceLost, "a kernel ran past the system's time limit"),
            709 => (Error::DeviceLost, "other code in the process reset the device"),
            710 => (Error::DeviceLost, "an assertion in a kernel failed"),
            712 => (Error::Busy, "part of that memory is locked for a GPU already"),
            714 => (Error::DeviceLost, "a kernel overran its stack"),
            715 => (Error::DeviceLost, "a kernel ran an illegal instruction"),
            716 => (Error::DeviceLost, "a kernel used a misaligned address"),
            717 => (Error::DeviceLost, "a kernel used an address of the wrong address space"),
            718 => (Error::DeviceLost, "a kernel jumped to an invalid address"),
            719 => (Error::DeviceLost, "a kernel trapped or faulted"),
            801 => (Error::Unsupported, "the device does not support the operation"),
            _ => return None,
        })
    }
}

type MakeError = fn(String) -> Error;

#[cfg(test)]
mod tests {
    use super::{Status, StatusNames};
    use offramp_core::Error;

    fn names() -> StatusNames {
        let lookup = |status| match status {
            Status(700) => c"ILLEGAL_ADDRESS".as_ptr(),
            _ => std::ptr::null(),
        };
        // SAFETY: the one name is a literal.
        unsafe { StatusNames::new(lookup) }
    }

    #[test]
    fn a_fault_loses_the_device_and_names_the_cause() {
        let expected = "a kernel used an address that it does not own: \
                        query returned ILLEGAL_ADDRESS (code 700)";
        assert_eq!(Status(700).into_error("query", names()), Error::DeviceLost(expected.into()));
    }

    #[test]
    fn a_code_that_nobody_knows_is_reported_by_number() {
        let error = Status(123_456).into_error("query", names());
        assert_eq!(error, Error::Driver("query returned code 123456".into()));
    }
}

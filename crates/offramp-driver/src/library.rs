//! Opening a driver and resolving its entry points.

use std::error::Error as _;
use std::ffi::c_char;

use offramp_core::{Error, Result};

use crate::{Status, StatusNames};

/// A shared library that stays loaded until the process ends.
pub struct Library {
    library: &'static libloading::Library,
    path: String,
}

impl Library {
    /// Opens the first of `paths` that loads. `what` names the library for users.
    ///
    /// # Errors
    /// [`Error::Unavailable`], with each path and why it failed.
    ///
    /// # Safety
    /// Running the initialisers of whichever library has one of these names is sound.
    pub unsafe fn open(what: &str, paths: &[&str]) -> Result<Self> {
        let mut reasons = Vec::new();
        for &path in paths {
            // SAFETY: the caller vouches for the initialisers, and the library is never closed.
            match unsafe { libloading::Library::new(path) } {
                Ok(library) => {
                    return Ok(Self { library: Box::leak(Box::new(library)), path: path.into() });
                }
                Err(error) => {
                    let reason = error.source().unwrap_or(&error).to_string();
                    let reason = reason.strip_prefix(&format!("{path}: ")).unwrap_or(&reason);
                    reasons.push(format!("{path} ({reason})"));
                }
            }
        }
        Err(Error::Unavailable(format!("cannot load {what}; tried {}", reasons.join(", "))))
    }

    /// Looks a function up.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if the library does not export it.
    ///
    /// # Safety
    /// `F` is the type of a pointer to that function.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the pointer cannot outlive the library.
        match unsafe { self.library.get::<F>(name) } {
            Ok(symbol) => Ok(*symbol),
            Err(_) => Err(Error::Unavailable(format!(
                "{} has no function `{name}`; install a newer version of it",
                self.path
            ))),
        }
    }

    /// Looks up a function that returns a [`Status`].
    ///
    /// # Errors
    /// As [`Library::function`].
    ///
    /// # Safety
    /// As [`Library::function`].
    pub unsafe fn entry<F: Copy>(
        &self,
        name: &'static str,
        names: StatusNames,
    ) -> Result<Entry<F>> {
        // SAFETY: the caller's promise is the same.
        Ok(Entry { function: unsafe { self.function(name) }?, name, names })
    }
}

/// A driver's entry point, and what is needed to report its failure. See [`call!`](crate::call).
#[derive(Clone, Copy)]
pub struct Entry<F> {
    /// The function itself.
    pub function: F,
    name: &'static str,
    names: StatusNames,
}

impl<F> Entry<F> {
    /// Turns what the function returned into a result.
    ///
    /// # Errors
    /// For any status but success.
    #[inline]
    pub fn check(&self, status: Status) -> Result<()> {
        match status {
            Status::SUCCESS => Ok(()),
            _ => Err(status.into_error(self.name, self.names)),
        }
    }
}

/// Calls an [`Entry`] of a table and checks its status. Needs an `unsafe` block.
#[macro_export]
macro_rules! call {
    ($first:ident $(. $field:ident)+ ($($argument:expr),* $(,)?)) => {{
        let entry = &$first $(. $field)+;
        entry.check((entry.function)($($argument),*))
    }};
}

/// Declares a table of [`Entry`] fields with a `resolve` function that fills it.
///
/// The compiler compares each signature with the function of the same name in the bindings, in
/// code that never runs and is never linked. Entries under `unchecked` are those that the bindings
/// declare only in some versions, or with a type that is not safe to receive.
#[macro_export]
macro_rules! table {
    (
        $(#[$doc:meta])*
        struct $table:ident from extern $abi:literal $bindings:ident {
            $($name:ident($($parameter:ty),* $(,)?);)*
        }
        $(unchecked { $($extra:ident($($extra_parameter:ty),*);)* })?
    ) => {
        $(#[$doc])*
        #[expect(non_snake_case, reason = "the fields have the driver's names")]
        pub(crate) struct $table {
            $(pub(crate) $name:
                $crate::Entry<unsafe extern "C" fn($($parameter),*) -> $crate::Status>,)*
            $($(pub(crate) $extra:
                $crate::Entry<unsafe extern "C" fn($($extra_parameter),*) -> $crate::Status>,)*)?
        }

        impl $table {
            // A generic function that nobody calls is type-checked, and gives no machine code.
            #[expect(dead_code, reason = "only the type checker reads it")]
            fn check_signatures(_: impl Sized) {
                $(let _: unsafe extern $abi fn($($parameter),*) -> _ = $bindings::$name;)*
            }

            /// # Safety
            /// `library` is the driver that the bindings describe.
            unsafe fn resolve(
                library: &$crate::Library,
                names: $crate::StatusNames,
            ) -> offramp_core::Result<Self> {
                // SAFETY: the types are those of the bindings, which describe this library.
                unsafe {
                    Ok(Self {
                        $($name: library.entry(stringify!($name), names)?,)*
                        $($($extra: library.entry(stringify!($extra), names)?,)*)?
                    })
                }
            }
        }
    };
}

/// The text in a fixed-size C string field, which may lack its terminator.
pub fn text(field: &[c_char]) -> String {
    let bytes = field.iter().map(|unit| unit.to_ne_bytes()[0]);
    let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::Library;

    #[test]
    fn a_missing_library_lists_every_path_and_its_reason() {
        // SAFETY: neither file exists.
        let result = unsafe { Library::open("the driver", &["libabsent.so.1", "/absent/lib.so"]) };
        let message = result.err().expect("nothing to load").to_string();
        assert!(message.contains("tried libabsent.so.1 (cannot open"), "{message}");
        assert!(message.contains("/absent/lib.so (cannot open"), "{message}");
    }

    #[test]
    fn a_missing_function_is_named_with_its_library() {
        // SAFETY: the C library is loaded already, and no function is found or called.
        let result = unsafe {
            let library = Library::open("libc", &["libabsent.so.1", "libc.so.6"]).unwrap();
            library.function::<extern "C" fn()>("absent")
        };
        let message = result.unwrap_err().to_string();
        assert!(message.starts_with("libc.so.6 has no function `absent`"), "{message}");
    }
}

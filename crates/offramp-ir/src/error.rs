//! What can go wrong with a module.

/// The result of an operation on the IR.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a module cannot be read, linked or compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text form is malformed.
    #[error("line {line}: {message}")]
    Syntax {
        /// Counted from 1.
        line: usize,
        /// What was expected there.
        message: String,
    },
    /// The module breaks a rule of the IR.
    #[error("`{symbol}` is invalid: {message}")]
    Invalid {
        /// The function or global.
        symbol: String,
        /// The rule and the instruction that breaks it.
        message: String,
    },
    /// Serialised bytes are damaged or from another version.
    #[error("cannot decode the module: {0}")]
    Decode(String),
    /// Something is used but nothing defines it.
    #[error("`{0}` is used but never defined; link a module that exports it")]
    Unresolved(String),
    /// Two modules export one name.
    #[error("`{0}` is defined more than once")]
    Duplicate(String),
    /// Two modules disagree about a symbol's type.
    #[error("`{0}` is declared with one type and defined with another")]
    Mismatch(String),
    /// A function calls itself, directly or not.
    #[error("`{0}` is recursive, which OpenCL does not allow; write it as a loop")]
    Recursion(String),
    /// A stated limit is exceeded.
    #[error("{what} is {found}, past the limit of {limit}")]
    Limit {
        /// What was measured.
        what: String,
        /// Its size.
        found: u64,
        /// The most that is allowed.
        limit: u64,
    },
    /// The module is valid, but needs something that the target lacks.
    #[error("unsupported: {0}")]
    Unsupported(String),
    /// A code generator failed.
    #[error("code generation failed: {0}")]
    Codegen(String),
}

//! The largest module that the reader takes. Past any of these it refuses at once.

/// Bytes in a module.
pub const MODULE_BYTES: usize = 256 << 20;

/// Depth to which arrays, structs and constants may nest. This is SPIR-V's own limit.
pub const NESTING: u32 = 255;

/// Bytes in one type, and so in one variable.
pub const TYPE_BYTES: u64 = 1 << 31;

/// Bytes of initial data over all variables and constants. Trailing zeros are free.
pub const INITIAL_DATA_BYTES: u64 = 64 << 20;

/// Decorations in a module, counting those of a group once for each of its targets.
pub const DECORATIONS: usize = 1 << 23;

/// Kernels that share one function.
pub const ENTRY_POINTS_PER_FUNCTION: usize = 16;

/// The alignment of a variable or an access, in bytes.
pub const ALIGNMENT: u32 = 1 << 20;

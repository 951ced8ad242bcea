//! The work that a queue carries.

use crate::RawKernel;

/// An address in the one address space that the host and its devices share.
pub type Address = u64;

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// Work-groups along each axis.
    pub groups: [u32; 3],
    /// Work-items along each axis of a group.
    pub group_size: [u32; 3],
    /// Bytes of local (shared) memory for each group, on top of what the kernel declares.
    pub dynamic_local: u32,
}

/// One side of a rectangular copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The first byte.
    pub address: Address,
    /// Bytes from one row to the next; at least the width.
    pub pitch: usize,
}

/// One piece of work for a device. No length or count in it is zero.
#[derive(Clone, Copy, Debug)]
pub enum Command<'a> {
    /// Runs a kernel.
    Launch {
        /// A kernel of the queue's device.
        kernel: RawKernel,
        /// Within the limits of the device and the kernel.
        grid: Grid,
        /// The parameters as a C struct, ending at the last one: no tail padding. Not aligned.
        args: &'a [u8],
    },
    /// Copies between ranges that do not overlap. Each is memory that a backend of this platform
    /// allocated or a variable of a loaded module, or any memory at all under
    /// [`HOST_MEMORY`](crate::Capabilities::HOST_MEMORY).
    Copy {
        /// Where the bytes go.
        dst: Address,
        /// Where they come from.
        src: Address,
        /// How many there are.
        len: usize,
    },
    /// Copies `rows` rows of `width` bytes, under the rules of [`Command::Copy`].
    CopyRect {
        /// Where the rows go.
        dst: Rect,
        /// Where they come from.
        src: Rect,
        /// Bytes in a row.
        width: usize,
        /// How many rows there are.
        rows: usize,
    },
    /// Repeats a pattern over memory that [`Command::Copy`] could write.
    Fill {
        /// The first byte.
        dst: Address,
        /// 1, 2 or 4 bytes, with `dst` aligned to that; anything under
        /// [`ANY_FILL_PATTERN`](crate::Capabilities::ANY_FILL_PATTERN).
        pattern: &'a [u8],
        /// Bytes to fill: a multiple of the pattern's width.
        len: usize,
    },
}

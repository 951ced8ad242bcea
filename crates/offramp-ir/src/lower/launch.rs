//! The argument block, and the hidden arguments that the runtime fills in.

use serde::{Deserialize, Serialize};

use crate::check::{Checks, Mode};
use crate::image::Descriptor;
use crate::{ArgInfo, ArgKind, Builder, Error, Op, Result, Space, Type, Value};

/// The most bytes that a kernel's own arguments may take.
const MAX_ARGUMENT_BYTES: u64 = 1 << 16;
/// The argument block is aligned to no more than this.
const MAX_ARGUMENT_ALIGN: u32 = 128;

/// For each image or sampler argument in order, the bits of its
/// [`Binding`](crate::image::Binding) or [`Sampler`](crate::image::Sampler).
pub type Bindings = smallvec::SmallVec<[u16; 8]>;

/// What a compiled kernel may assume about its launches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Variant {
    /// The group size that the backend is always launched with.
    pub group_size: Option<[u32; 3]>,
    /// If false, the offset is zero, the range is one backend launch of equal groups, and each
    /// global size is below 2^31.
    pub general: bool,
    /// Its images and samplers. Empty when no launch is in view, and then any will do.
    pub bindings: Bindings,
    /// What it checks as it runs.
    pub check: Mode,
    /// The size of each `local` pointer's memory, so that checks of it fold. Empty when unknown.
    pub local_sizes: Vec<usize>,
}

impl Variant {
    /// As `==`, but quick enough for every launch. That would call `memcmp` for the lists, which
    /// are mostly empty, and `memcmp` is slow on the dangling pointer of an empty `Vec`.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        let Self { group_size, general, bindings, check, local_sizes } = self;
        (*group_size, *general, *check) == (other.group_size, other.general, other.check)
            && bindings.iter().eq(&other.bindings)
            && local_sizes.iter().eq(&other.local_sizes)
    }

    /// Whether this launch needs [`general`](Self::general) even if it is not split.
    pub fn needs_general(geometry: &Geometry) -> bool {
        (0..3).any(|axis| {
            let size = geometry.global_size[axis];
            let uneven = !size.is_multiple_of(geometry.group_size[axis].into());
            let shifted = geometry.global_offset[axis] != 0 || geometry.first_group[axis] != 0;
            uneven || shifted || size > i32::MAX as u64
        })
    }
}

/// A range of work-items as it was enqueued, and the piece of it that one backend launch runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// How many dimensions the caller gave.
    pub work_dim: u32,
    /// The first global id.
    pub global_offset: [u64; 3],
    /// The work-items in the whole range.
    pub global_size: [u64; 3],
    /// The size of a full group.
    pub group_size: [u32; 3],
    /// The id of this piece's first group.
    pub first_group: [u64; 3],
}

/// The device addresses that a kernel may need besides its arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Buffers {
    /// The program's variables.
    pub variables: u64,
    /// Where `printf` writes.
    pub printf: u64,
}

/// An 8-byte argument that the compiler adds. Those with a number are for that dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Hidden {
    /// [`Geometry::work_dim`].
    WorkDim,
    /// [`Geometry::global_offset`].
    GlobalOffset(u8),
    /// [`Geometry::global_size`].
    GlobalSize(u8),
    /// [`Geometry::group_size`].
    GroupSize(u8),
    /// The groups in the whole range.
    GroupCount(u8),
    /// [`Geometry::first_group`].
    FirstGroup(u8),
    /// [`Buffers::variables`].
    Variables,
    /// [`Buffers::printf`].
    PrintfBuffer,
    /// A texture handle, for an image whose binding has textures.
    Texture {
        /// The image's place among all the kernel's arguments.
        arg: u16,
        /// The sampler's bits.
        sampler: u8,
    },
}

/// Where one of a kernel's own arguments is in the argument block. A local pointer is 8 bytes that
/// hold its offset among the local arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    /// In bytes.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// A power of two.
    pub align: u32,
}

/// Lays arguments out as in a C structure.
///
/// # Errors
/// [`Error::Limit`] past 64 KiB.
pub fn lay_out_params(kernel: &str, args: &[ArgInfo]) -> Result<Vec<Param>> {
    let mut end = 0u64;
    let place = |arg: &ArgInfo| {
        let (size, align) = match arg.kind {
            ArgKind::Value { size, align } => (size, align.min(MAX_ARGUMENT_ALIGN)),
            ArgKind::Pointer(_) => (8, 8),
            ArgKind::Image => (Descriptor::BYTES as u32, 8),
            ArgKind::Sampler => (4, 4),
        };
        let offset = end.next_multiple_of(align.into());
        end = offset + u64::from(size);
        if end > MAX_ARGUMENT_BYTES {
            let what = format!("the size of the arguments of `{kernel}`");
            return Err(Error::Limit { what, found: end, limit: MAX_ARGUMENT_BYTES });
        }
        Ok(Param { offset: offset as u32, size, align })
    };
    args.iter().map(place).collect()
}

/// What the runtime must provide to launch a compiled kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Launch {
    /// The size of the whole argument block, without tail padding.
    pub arg_bytes: u32,
    /// Its alignment.
    pub arg_align: u32,
    /// The hidden arguments, with their offsets.
    pub hidden: Vec<(Hidden, u32)>,
    /// The local memory that the code itself declares.
    pub static_local_bytes: u32,
    /// Bytes to add to the launch's dynamic local memory, for variables too large to declare. The
    /// offsets of local arguments do not include them.
    pub extra_local_bytes: u32,
    /// The memory that one work-item's arrays take.
    pub private_bytes: u64,
    /// What its checks need, if it is checked.
    pub checks: Option<Checks>,
}

impl Launch {
    /// Whether the kernel reads `hidden`.
    pub fn uses(&self, hidden: Hidden) -> bool {
        self.hidden.iter().any(|entry| entry.0 == hidden)
    }

    /// Writes the hidden arguments, all but textures, into `block`.
    ///
    /// # Panics
    /// If `block` is shorter than [`arg_bytes`](Self::arg_bytes).
    pub fn fill(&self, block: &mut [u8], geometry: &Geometry, buffers: &Buffers) {
        for &(hidden, offset) in &self.hidden {
            let value = match hidden {
                Hidden::WorkDim => geometry.work_dim.into(),
                Hidden::GlobalOffset(axis) => geometry.global_offset[usize::from(axis)],
                Hidden::GlobalSize(axis) => geometry.global_size[usize::from(axis)],
                Hidden::GroupSize(axis) => geometry.group_size[usize::from(axis)].into(),
                Hidden::GroupCount(axis) => {
                    let axis = usize::from(axis);
                    geometry.global_size[axis].div_ceil(geometry.group_size[axis].into())
                }
                Hidden::FirstGroup(axis) => geometry.first_group[usize::from(axis)],
                Hidden::Variables => buffers.variables,
                Hidden::PrintfBuffer => buffers.printf,
                Hidden::Texture { .. } => continue,
            };
            block[offset as usize..][..8].copy_from_slice(&value.to_le_bytes());
        }
    }

    /// Adds 8 bytes to the block, and gives their offset.
    pub(crate) fn add_word(&mut self) -> u32 {
        let offset = self.arg_bytes.next_multiple_of(8);
        (self.arg_bytes, self.arg_align) = (offset + 8, self.arg_align.max(8));
        offset
    }

    /// Reads `hidden`, adding it to the block on first use.
    pub(crate) fn read(&mut self, b: &mut Builder<'_>, hidden: Hidden) -> Value {
        let known = self.hidden.iter().find(|entry| entry.0 == hidden).map(|entry| entry.1);
        let offset = known.unwrap_or_else(|| {
            let offset = self.add_word();
            self.hidden.push((hidden, offset));
            offset
        });
        let is_pointer = matches!(hidden, Hidden::Variables | Hidden::PrintfBuffer);
        b.push(Op::Arg(offset), if is_pointer { Type::ptr(Space::Global) } else { Type::I64 }, &[])
    }
}

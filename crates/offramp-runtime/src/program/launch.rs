//! Launching a kernel with a packed argument block.

use offramp_core::{Command, Error, Grid, Result};

use super::args::mismatch;
use super::image::Entry;
use super::kernel::Body;
use super::portable::Call;
use super::{Bounds, FaultHook, Kernel, Range, range};
use crate::timeline::Op;
use crate::trace::Work;
use crate::{Blocking, ImageArg, Queue, Use};

/// The arguments of a launch, laid out by the caller.
#[derive(Clone, Copy, Default)]
pub struct Packed<'a> {
    /// The block that [`Kernel::params`] describes. It may have padding at its end.
    pub args: &'a [u8],
    /// The bytes for each `local` pointer parameter.
    pub local: &'a [usize],
    /// The tracked memory that the kernel reaches.
    pub uses: &'a [Use<'a>],
    /// The image of each descriptor in the block, in order.
    pub images: &'a [ImageArg<'a>],
    /// For a checked kernel. A pointer with no entry may reach the allocation that it points into.
    pub bounds: &'a [Bounds],
    /// For a checked kernel.
    pub on_fault: Option<&'a FaultHook>,
}

impl std::fmt::Debug for Packed<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes of arguments", self.args.len())
    }
}

impl<'a> Packed<'a> {
    /// The launch of `kernel` with these arguments.
    #[inline]
    fn call(&self, kernel: &'a Kernel, range: &'a Range) -> Result<Call<'a>> {
        let Self { args, local, uses, images, bounds, on_fault } = *self;
        let Some(args) = args.get(..kernel.args_size()) else {
            let (given, wanted) = (args.len(), kernel.args_size());
            return Err(mismatch(
                kernel,
                format!("{given} bytes were given, but its parameters take {wanted}"),
            ));
        };
        Ok(Call { kernel, range, args, local, uses, images, bounds, on_fault })
    }
}

impl Kernel {
    /// Compiles now what a launch over `range` would have to.
    pub fn prepare(&self, range: &Range) -> Result<()> {
        match &self.0.body {
            Body::Native(_) => Ok(()),
            Body::Portable(program, index) => program.prepare(*index, self, range, None),
        }
    }

    /// As [`Kernel::prepare`], for the images and samplers in `packed`.
    pub fn prepare_with(&self, range: &Range, packed: &Packed<'_>) -> Result<()> {
        match &self.0.body {
            Body::Native(_) => Ok(()),
            Body::Portable(program, index) => {
                program.prepare(*index, self, range, Some(&packed.call(self, range)?))
            }
        }
    }

    /// Whether it came as a device's own code.
    pub fn is_native(&self) -> bool {
        matches!(self.0.body, Body::Native(_))
    }
}

impl Queue {
    /// Launches `kernel` over `range`.
    ///
    /// `args` is laid out as [`Kernel::params`] says, and may have padding at its end. `local` holds
    /// the bytes for each `local` pointer parameter. A native kernel gets their sum as its dynamic
    /// shared memory, and a range that is rounded up to whole groups.
    ///
    /// # Safety
    /// The kernel is sound for this range and these arguments (at every replay, on a recorder). All
    /// memory that it reaches stays valid and free of races; for memory in `uses`, the runtime sees
    /// to that as long as the kernel keeps to the stated access.
    ///
    /// # Errors
    /// If the kernel is of another device, the block is too short, or a limit is passed.
    #[inline]
    pub unsafe fn launch_packed(
        &self,
        kernel: &Kernel,
        range: &Range,
        args: &[u8],
        local: &[usize],
        uses: &[Use<'_>],
    ) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe {
            self.launch_with(kernel, range, &Packed { args, local, uses, ..Packed::default() })
        }
    }

    /// Launches as [`Queue::launch_packed`] does, with images too.
    ///
    /// # Safety
    /// As [`Queue::launch_packed`]. The memory of each image is among what the kernel reaches.
    #[inline]
    pub unsafe fn launch_with(
        &self,
        kernel: &Kernel,
        range: &Range,
        packed: &Packed<'_>,
    ) -> Result<()> {
        kernel.device().expect_user("kernel", self.device())?;
        let call = packed.call(kernel, range)?;
        self.keep_for_replay(kernel);
        match &kernel.0.body {
            Body::Portable(program, index) => {
                // SAFETY: the contracts are the same, and the block has been cut to size.
                unsafe { program.launch(self, *index, &call) }
            }
            Body::Native(entry) => {
                let Call { args, local, uses, .. } = call;
                let grid = native_grid(kernel, entry, range, local)?;
                if grid.groups.contains(&0) {
                    return Ok(());
                }
                let launch = Command::Launch { kernel: entry.raw, grid, args };
                // SAFETY: the grid and the block's size are checked, the module outlives the work
                // that is on its device, and the caller vouches for the rest.
                unsafe {
                    self.push_traced(
                        || Work::launch(kernel, grid),
                        Op::Command(launch),
                        uses,
                        Blocking::No,
                    )
                }
            }
        }
    }
}

#[inline]
fn native_grid(kernel: &Kernel, entry: &Entry, range: &Range, local: &[usize]) -> Result<Grid> {
    if range.offset != [0; 3] {
        let reason = format_args!("a native kernel takes no global offset");
        return Err(Error::Unsupported(range::refusal(kernel, reason)));
    }
    let group_size = range.group_for(kernel, entry.limits.max_group_size);
    range::check_fit(kernel, &entry.limits, range::check_group(kernel, group_size)?)?;
    let dynamic = local.iter().fold(0, |sum: u64, &bytes| sum.saturating_add(bytes as u64));
    Ok(Grid {
        groups: range::cover(kernel, range.items, group_size)?,
        group_size,
        dynamic_local: range::check_local(kernel, &entry.limits, dynamic)?,
    })
}

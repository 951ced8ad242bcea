//! Turning one launch of a portable kernel into the launches that a backend can make.
//!
//! A backend runs equal groups, up to a limit along each axis. A range that ends in a partial group,
//! or passes that limit, is cut into pieces; hidden arguments tell each where it lies in the whole.

use std::sync::Arc;

use offramp_compiler::ir::check::Checks;
use offramp_compiler::{Buffers, Geometry, Hidden, Variant};
use offramp_core::{Command, Error, Grid, Result};
use smallvec::SmallVec;

use super::variants::Compiled;
use super::{Portable, images, printf};
use crate::memory::INLINE_USES;
use crate::program::args::{ArgBlock, mismatch};
use crate::program::checked::{Watch, report_faults};
use crate::program::{Bounds, Check, FaultHook, Kernel, ParamKind, Range, range};
use crate::timeline::Op;
use crate::trace::Work;
use crate::{Access, Blocking, ImageArg, Queue, Use};

/// Each `local` pointer argument is aligned for the widest vector.
const LOCAL_ALIGNMENT: u64 = 128;
/// A launch is refused if it would take more pieces than this.
const MOST_PIECES: u64 = 1 << 16;

type Uses<'a> = SmallVec<[Use<'a>; INLINE_USES]>;

/// A run of equal groups along one axis.
#[derive(Clone, Copy)]
struct Run {
    first: u64,
    count: u32,
    size: u32,
}

/// The runs that cover `items` work-items, in groups of `size` and at most `most` groups each.
#[derive(Clone, Copy)]
struct Axis {
    whole: u64,
    rest: u32,
    size: u32,
    most: u32,
}

impl Axis {
    #[inline]
    fn new(items: u64, size: u32, most: u32) -> Self {
        let (whole, rest) = if items == u64::from(size) {
            (1, 0)
        } else {
            (items / u64::from(size), items % u64::from(size))
        };
        Self { whole, rest: rest as u32, size, most }
    }

    fn is_one_run(self) -> bool {
        self.rest == 0 && self.whole <= u64::from(self.most)
    }

    fn run_count(self) -> u64 {
        self.whole.div_ceil(self.most.into()) + u64::from(self.rest > 0)
    }

    fn runs(self) -> impl Iterator<Item = Run> {
        let Self { whole, rest, size, most } = self;
        let run = move |first| Run { first, count: (whole - first).min(most.into()) as u32, size };
        let partial = (rest > 0).then_some(Run { first: whole, count: 1, size: rest });
        (0..whole).step_by(most as usize).map(run).chain(partial)
    }
}

/// One launch, checked.
pub(in crate::program) struct Call<'a> {
    pub(in crate::program) kernel: &'a Kernel,
    pub(in crate::program) range: &'a Range,
    pub(in crate::program) args: &'a [u8],
    pub(in crate::program) local: &'a [usize],
    pub(in crate::program) uses: &'a [Use<'a>],
    pub(in crate::program) images: &'a [ImageArg<'a>],
    pub(in crate::program) bounds: &'a [Bounds],
    pub(in crate::program) on_fault: Option<&'a FaultHook>,
}

/// A range, checked and cut into the pieces that a backend can launch.
struct Plan {
    geometry: Geometry,
    axes: [Axis; 3],
    /// Whether it needs code that assumes nothing about the geometry.
    general: bool,
}

impl Plan {
    /// Calls `visit` with each piece's place, its groups and their size.
    #[inline]
    fn for_each_piece(
        mut self,
        mut visit: impl FnMut(&Geometry, [u32; 3], [u32; 3]) -> Result<()>,
    ) -> Result<()> {
        let [x, y, z] = self.axes;
        if !self.general {
            return visit(
                &self.geometry,
                self.axes.map(|axis| axis.whole as u32),
                self.geometry.group_size,
            );
        }
        let rows = z.runs().flat_map(|z| y.runs().map(move |y| (y, z)));
        rows.flat_map(|(y, z)| x.runs().map(move |x| [x, y, z])).try_for_each(|runs| {
            self.geometry.first_group = runs.map(|run| run.first);
            visit(&self.geometry, runs.map(|run| run.count), runs.map(|run| run.size))
        })
    }
}

impl Portable {
    /// Compiles what a launch of `kernel`, this program's kernel `index`, over `range` would. Code
    /// for images or samplers depends on the arguments, so it needs the whole `call`.
    pub(in crate::program) fn prepare(
        &self,
        index: usize,
        kernel: &Kernel,
        range: &Range,
        call: Option<&Call<'_>>,
    ) -> Result<()> {
        let Some(plan) = self.plan(index, kernel, range)? else { return Ok(()) };
        if kernel.0.signature.has_bindings && call.is_none() {
            return Ok(());
        }
        let mut wanted = self.wanted(index, kernel, &plan, call)?;
        plan.for_each_piece(|_, groups, size| {
            self.variant_for(index, groups, size, &mut wanted).map(drop)
        })
    }

    /// # Safety
    /// As [`Queue::launch_packed`]. `call.kernel` is this program's kernel `index`, and `call.args`
    /// has its size.
    pub(in crate::program) unsafe fn launch(
        &self,
        queue: &Queue,
        index: usize,
        call: &Call<'_>,
    ) -> Result<()> {
        let mut block = ArgBlock::new();
        let dynamic_local = self.unpack(index, call, &mut block)?;
        let Some(plan) = self.plan(index, call.kernel, call.range)? else { return Ok(()) };
        let wanted = self.wanted(index, call.kernel, &plan, Some(call))?;
        let mut pieces = Pieces {
            portable: self,
            queue,
            index,
            call,
            block: &mut block,
            dynamic_local,
            wanted,
            printed: false,
            watches: Vec::new(),
        };
        let geometry = plan.geometry;
        // SAFETY: the caller vouches for the whole range, and each piece is a part of it.
        plan.for_each_piece(|geometry, groups, size| unsafe {
            pieces.launch(geometry, groups, size)
        })?;
        if !pieces.watches.is_empty() {
            report_faults(queue, call, geometry, pieces.watches)?;
        }
        if pieces.printed { printf::flush(queue, self.printf_buffer()?) } else { Ok(()) }
    }

    /// The variant that `plan` needs, all but its group size, and as far as `call` is known.
    #[inline]
    fn wanted(
        &self,
        index: usize,
        kernel: &Kernel,
        plan: &Plan,
        call: Option<&Call<'_>>,
    ) -> Result<Variant> {
        let mut wanted = Variant::default();
        (wanted.general, wanted.check) = (plan.general, kernel.check());
        let Some(call) = call else { return Ok(wanted) };
        if kernel.0.signature.has_bindings {
            wanted.bindings = images::bindings(call, &self.compiled.kernels()[index].info)?;
        }
        if wanted.check != Check::Off {
            wanted.local_sizes = call.local.to_vec();
        }
        Ok(wanted)
    }

    /// `None` for a range with no work-items.
    #[inline]
    fn plan(&self, index: usize, kernel: &Kernel, range: &Range) -> Result<Option<Plan>> {
        let declared = &self.compiled.kernels()[index];
        let must_divide = declared.info.uniform_groups && declared.sees_groups;
        let prefers_y = || {
            self.generator.target.is_host()
                && !declared.sees_groups
                && self.compiled.walks_along_y(index)
        };
        let group = range.exact_group_for(kernel, must_divide, prefers_y);
        range::check_group(kernel, group)?;
        if range.items.contains(&0) {
            return Ok(None);
        }
        if (0..3).any(|axis| range.items[axis].checked_add(range.offset[axis]).is_none()) {
            return Err(Error::InvalidGrid(range::refusal(
                kernel,
                format_args!("its global ids overflow"),
            )));
        }
        let axes: [Axis; 3] = std::array::from_fn(|axis| {
            Axis::new(range.items[axis], group[axis], range::most_groups(kernel, axis, group[axis]))
        });
        let is_one_piece = axes.iter().all(|axis| axis.is_one_run());
        let pieces =
            || axes.iter().fold(1, |count: u64, axis| count.saturating_mul(axis.run_count()));
        if !is_one_piece && pieces() > MOST_PIECES {
            let pieces = pieces();
            let reason = format_args!(
                "it would take {pieces} launches of the device, and the limit is {MOST_PIECES}"
            );
            return Err(Error::InvalidGrid(range::refusal(kernel, reason)));
        }
        let geometry = Geometry {
            work_dim: range.dimensions,
            global_offset: range.offset,
            global_size: range.items,
            group_size: group,
            first_group: [0; 3],
        };
        let general = !is_one_piece || Variant::needs_general(&geometry);
        Ok(Some(Plan { geometry, axes, general }))
    }

    /// Moves the caller's arguments to where the compiled code reads them, lays out the local
    /// memory of the `local` pointers, and returns its size.
    #[inline]
    fn unpack(&self, index: usize, call: &Call<'_>, block: &mut ArgBlock) -> Result<u64> {
        let (declared, params) = (&self.compiled.kernels()[index], call.kernel.params());
        let wanted = params.iter().filter(|param| param.kind == ParamKind::Local).count();
        if call.local.len() != wanted {
            let given = call.local.len();
            return Err(mismatch(
                call.kernel,
                format!("{given} sizes of local memory were given, but it takes {wanted}"),
            ));
        }
        if wanted == 0 {
            block.first(call.args.len()).copy_from_slice(call.args);
            return Ok(0);
        }
        let block = block.first(declared.args_bytes as usize);
        let (mut sizes, mut end) = (call.local.iter(), 0u64);
        for (param, layout) in params.iter().zip(&declared.params) {
            let slot = &mut block[layout.offset as usize..][..layout.size as usize];
            if let Some(&size) = (param.kind == ParamKind::Local).then(|| sizes.next()).flatten() {
                let start = end.checked_next_multiple_of(LOCAL_ALIGNMENT).unwrap_or(u64::MAX);
                slot.copy_from_slice(&start.to_ne_bytes());
                end = start.saturating_add(size as u64);
            } else {
                slot.copy_from_slice(&call.args[param.offset..][..param.size]);
            }
        }
        Ok(end)
    }
}

/// What the pieces of one launch share.
struct Pieces<'a> {
    portable: &'a Portable,
    queue: &'a Queue,
    index: usize,
    call: &'a Call<'a>,
    block: &'a mut ArgBlock,
    dynamic_local: u64,
    /// All but the group size.
    wanted: Variant,
    printed: bool,
    /// One for each checked variant that has run.
    watches: Vec<Watch>,
}

impl Pieces<'_> {
    /// # Safety
    /// As [`Portable::launch`], and these groups lie within the call's range.
    #[inline]
    unsafe fn launch(
        &mut self,
        geometry: &Geometry,
        groups: [u32; 3],
        group_size: [u32; 3],
    ) -> Result<()> {
        let (portable, kernel) = (self.portable, self.call.kernel);
        let compiled = portable.variant_for(self.index, groups, group_size, &mut self.wanted)?;
        range::check_fit(kernel, &compiled.entry.limits, group_size.iter().product())?;
        let dynamic = self.dynamic_local.saturating_add(compiled.layout.extra_local_bytes.into());
        let dynamic_local = range::check_local(kernel, &compiled.entry.limits, dynamic)?;
        let grid = Grid { groups, group_size, dynamic_local };
        // SAFETY: the grid is checked, and the caller vouches for the rest.
        unsafe {
            match &compiled.checks {
                None => self.push(compiled, geometry, grid, self.call.uses),
                Some(checks) => self.push_checked(compiled, checks, geometry, grid),
            }
        }
    }

    /// # Safety
    /// As [`Pieces::push`]. `checks` are those of `compiled`.
    #[inline(never)]
    unsafe fn push_checked(
        &mut self,
        compiled: &Compiled,
        checks: &Arc<Checks>,
        geometry: &Geometry,
        mut grid: Grid,
    ) -> Result<()> {
        let (portable, call) = (self.portable, self.call);
        let known = self.watches.iter().position(|watch| watch.is_for(checks));
        let watch = match known {
            Some(index) => self.watches.swap_remove(index),
            None => Watch::new(
                self.queue,
                call,
                checks,
                &portable.census,
                geometry,
                grid.dynamic_local,
            )?,
        };
        if let Some(bytes) = watch.local_bytes() {
            // The host's local memory is ordinary memory, so its limit need not count the shadow.
            grid.dynamic_local = match u32::try_from(bytes) {
                Ok(bytes) if portable.generator.target.is_host() => bytes,
                _ => range::check_local(call.kernel, &compiled.entry.limits, bytes)?,
            };
        }
        watch.fill(self.block.first(compiled.layout.arg_bytes as usize));
        let variables =
            match call.kernel.check().is_safe() && compiled.layout.uses(Hidden::Variables) {
                true => portable.viewable_variables(self.index)?,
                false => Vec::new(),
            };
        let variables = variables.iter().map(|(memory, access)| Use { memory, access: *access });
        let uses: Vec<_> = call.uses.iter().copied().chain(watch.uses()).chain(variables).collect();
        // SAFETY: the caller vouches for the launch, and what the checks add to it is listed.
        unsafe { self.push(compiled, geometry, grid, &uses) }?;
        self.watches.push(watch);
        Ok(())
    }

    /// # Safety
    /// As [`Pieces::launch`]. `grid` is within the limits of `compiled`, and `uses` holds the call's.
    #[inline]
    unsafe fn push(
        &mut self,
        compiled: &Compiled,
        geometry: &Geometry,
        grid: Grid,
        uses: &[Use<'_>],
    ) -> Result<()> {
        let (portable, kernel) = (self.portable, self.call.kernel);
        let variables = portable.variables.as_ref().map_or(0, |variables| variables.address());
        let mut buffers = Buffers { variables, printf: 0 };
        let args = self.block.first(compiled.layout.arg_bytes as usize);
        let textures;
        let (mut with_textures, mut with_printf): (Uses<'_>, Uses<'_>);
        let mut uses = uses;
        if !self.call.images.is_empty() {
            // SAFETY: the caller vouches for the images, whose bindings chose this code.
            textures =
                unsafe { images::bind_textures(self.queue, self.call, &compiled.layout, args) }?;
            with_textures = SmallVec::from_slice(uses);
            with_textures
                .extend(textures.iter().map(|memory| Use { memory, access: Access::Read }));
            uses = &with_textures;
        }
        if compiled.layout.uses(Hidden::PrintfBuffer) {
            let memory = portable.printf_buffer()?;
            with_printf = SmallVec::from_slice(uses);
            with_printf.push(Use { memory, access: Access::Write });
            (buffers.printf, uses, self.printed) = (memory.address(), &with_printf, true);
        }
        compiled.layout.fill(args, geometry, &buffers);
        let work = || Work::launch(kernel, grid).continued(geometry.first_group != [0; 3]);
        let launch = Command::Launch { kernel: compiled.entry.raw, grid, args };
        // SAFETY: the grid is checked and the block has the variant's layout. Its code and the
        // variables outlive the work on their device, and the caller vouches for the rest.
        unsafe { self.queue.push_traced(work, Op::Command(launch), uses, Blocking::No) }
    }
}

#[cfg(test)]
mod tests {
    use super::Axis;

    #[test]
    fn runs_cover_each_work_item_once() {
        for (items, size, most) in (1..40).flat_map(|items| {
            (1..9).flat_map(move |size| (1..5).map(move |most| (items, size, most)))
        }) {
            let axis = Axis::new(items, size, most);
            let mut next = 0;
            for run in axis.runs() {
                assert_eq!(run.first * u64::from(size), next);
                assert!((1..=most).contains(&run.count) && (1..=size).contains(&run.size));
                next += u64::from(run.count * run.size);
            }
            assert_eq!(next, items);
            assert_eq!(axis.runs().count() as u64, axis.run_count());
        }
    }
}

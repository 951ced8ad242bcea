//! The shape of a launch: checking it, and choosing a group size when the caller does not.

use std::fmt;

use offramp_core::{Error, KernelLimits, Result};

use super::Kernel;

const AXES: [char; 3] = ['x', 'y', 'z'];
/// The size of a group that nobody has chosen, if the range and the kernel allow it.
const USUAL_GROUP_SIZE: u32 = 256;
/// A small range gets smaller groups, down to this size, so that each compute unit has several.
const SMALLEST_CHOSEN_GROUP: u64 = 64;
const GROUPS_PER_UNIT: u64 = 4;
/// The width of a group that is chosen to be long in y, and the least range in y that gets one.
const TALL_GROUP_WIDTH: u32 = 4;
const TALL_RANGE: u64 = 16;

/// The work-items of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// How many axes count, from 1 to 3. The others have one work-item.
    pub dimensions: u32,
    /// Work-items along each axis. A zero makes the launch do nothing.
    pub items: [u64; 3],
    /// The global id of the first work-item. Only portable kernels have one.
    pub offset: [u64; 3],
    /// Work-items along each axis of a group, or `None` to have that chosen.
    pub group: Option<[u32; 3]>,
}

impl Range {
    /// `count` whole groups of `size` work-items along each axis.
    pub fn groups(count: [u32; 3], size: [u32; 3]) -> Self {
        let items = std::array::from_fn(|axis| u64::from(count[axis]) * u64::from(size[axis]));
        Self { dimensions: 3, items, offset: [0; 3], group: Some(size) }
    }

    /// For a native kernel: the group size that was asked for, or that the kernel requires, or one
    /// that fits the range in at most `most` work-items.
    #[inline]
    pub(super) fn group_for(&self, kernel: &Kernel, most: u32) -> [u32; 3] {
        self.group.or(kernel.required_group_size()).unwrap_or_else(|| {
            let mut room = most.min(USUAL_GROUP_SIZE);
            std::array::from_fn(|axis| {
                let extent = kernel.device().info().max_group_extent[axis];
                let size = self.items[axis].clamp(1, u64::from(room.min(extent))) as u32;
                room /= size;
                size
            })
        })
    }

    /// For a portable kernel: the group size that was asked for, or that the kernel requires, or
    /// one that keeps the device busy. It divides the range if it `must`, or if that costs little.
    /// It is long in x, unless the range has many rows and `prefers_y` says so.
    #[inline]
    pub(super) fn exact_group_for(
        &self,
        kernel: &Kernel,
        must: bool,
        prefers_y: impl FnOnce() -> bool,
    ) -> [u32; 3] {
        self.group.or(kernel.required_group_size()).unwrap_or_else(|| {
            let info = kernel.device().info();
            let items = self.items.into_iter().fold(1, u64::saturating_mul);
            let share = items / (GROUPS_PER_UNIT * u64::from(info.compute_units));
            let most = USUAL_GROUP_SIZE.min(info.max_group_size);
            let mut room = 1 << share.max(SMALLEST_CHOSEN_GROUP).min(most.into()).ilog2();
            let mut extents = info.max_group_extent;
            if self.items[1] >= TALL_RANGE && prefers_y() {
                extents[0] = TALL_GROUP_WIDTH;
            }
            std::array::from_fn(|axis| {
                let size = size_along(self.items[axis], extents[axis].min(room), must);
                room /= size;
                size
            })
        })
    }
}

/// A group size of at most `room` for an axis of `items` work-items.
fn size_along(items: u64, room: u32, must_divide: bool) -> u32 {
    if items <= u64::from(room) {
        return items.max(1) as u32;
    }
    // A power of two fills vectors and warps best.
    let power: u32 = 1 << items.trailing_zeros().min(room.ilog2());
    if power >= room.min(SMALLEST_CHOSEN_GROUP as u32) {
        power
    } else if must_divide {
        (1..=room).rev().find(|&size| items.is_multiple_of(size.into())).unwrap_or(1)
    } else {
        room
    }
}

struct Shape<T>([T; 3]);

impl<T: fmt::Display> fmt::Display for Shape<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = &self.0;
        write!(f, "{x}x{y}x{z}")
    }
}

#[cold]
pub(super) fn refusal(kernel: &Kernel, reason: fmt::Arguments<'_>) -> String {
    format!("cannot launch `{}` on {}: {reason}", kernel.name(), kernel.device())
}

/// Checks a group size against the device and the kernel's declaration, and counts its work-items.
#[inline]
pub(super) fn check_group(kernel: &Kernel, group: [u32; 3]) -> Result<u32> {
    let refuse = |reason: fmt::Arguments<'_>| Err(Error::InvalidGroupSize(refusal(kernel, reason)));
    let (info, shape) = (kernel.device().info(), Shape(group));
    if let Some(required) = kernel.required_group_size().filter(|required| *required != group) {
        return refuse(format_args!("it requires {} groups, not {shape}", Shape(required)));
    }
    for ((axis, size), most) in AXES.into_iter().zip(group).zip(info.max_group_extent) {
        if size == 0 || size > most {
            return refuse(format_args!(
                "a {shape} group has {size} work-items along {axis}, but the device takes 1 to {most}"
            ));
        }
    }
    let (items, most) = (group.into_iter().map(u64::from).product::<u64>(), info.max_group_size);
    if items > u64::from(most) {
        return refuse(format_args!(
            "a {shape} group has {items} work-items, but the device allows {most}\n{SMALLER_GROUP}"
        ));
    }
    Ok(items as u32)
}

const SMALLER_GROUP: &str =
    "help: use a smaller group, or leave the size out and one will be chosen";

/// Checks a group of `items` work-items against what the compiled kernel allows.
#[inline]
pub(super) fn check_fit(kernel: &Kernel, limits: &KernelLimits, items: u32) -> Result<()> {
    let KernelLimits { max_group_size: most, registers, .. } = *limits;
    if items <= most {
        return Ok(());
    }
    let why = if registers > 0 { format!("at {registers} registers each ") } else { String::new() };
    Err(Error::InvalidGroupSize(refusal(
        kernel,
        format_args!(
            "a group has {items} work-items, but {why}this kernel allows {most}\n{SMALLER_GROUP}"
        ),
    )))
}

/// Checks that `dynamic` bytes of local memory fit beside the kernel's own.
#[inline]
pub(super) fn check_local(kernel: &Kernel, limits: &KernelLimits, dynamic: u64) -> Result<u32> {
    let (own, most) = (u64::from(limits.static_local), kernel.device().info().local_memory);
    match u32::try_from(dynamic) {
        Ok(bytes) if own + dynamic <= most => Ok(bytes),
        _ => Err(Error::OutOfResources(refusal(
            kernel,
            format_args!(
                "a group needs {dynamic} bytes of local memory on top of the kernel's {own}, but \
                 the device has {most}"
            ),
        ))),
    }
}

/// The most groups of `size` work-items that one launch can have along `axis`.
#[inline]
pub(super) fn most_groups(kernel: &Kernel, axis: usize, size: u32) -> u32 {
    let info = kernel.device().info();
    let most = info.max_group_count[axis];
    if u64::from(most) * u64::from(size) <= info.max_grid_extent[axis] {
        return most;
    }
    (info.max_grid_extent[axis] / u64::from(size)) as u32
}

/// The whole groups that cover `items`, if the device can run them in one launch.
#[inline]
pub(super) fn cover(kernel: &Kernel, items: [u64; 3], group: [u32; 3]) -> Result<[u32; 3]> {
    let mut groups = [1; 3];
    for axis in (0..3).filter(|&axis| items[axis] != u64::from(group[axis])) {
        let (count, most) =
            (items[axis].div_ceil(group[axis].into()), most_groups(kernel, axis, group[axis]));
        if count > u64::from(most) {
            let axis = AXES[axis];
            return Err(Error::InvalidGrid(refusal(
                kernel,
                format_args!(
                    "it has {count} groups along {axis}, but the device allows {most} of that size"
                ),
            )));
        }
        groups[axis] = count as u32;
    }
    Ok(groups)
}

#[cfg(test)]
mod tests {
    use super::size_along;

    #[test]
    fn a_chosen_size_fits_and_divides_when_it_must() {
        for (items, room) in (1..2000).flat_map(|items| [1, 3, 64, 256].map(|room| (items, room))) {
            let size = size_along(items, room, true);
            assert!((1..=room).contains(&size) && items % u64::from(size) == 0, "{items} {room}");
            assert!((1..=room).contains(&size_along(items, room, false)));
        }
    }

    #[test]
    fn an_awkward_range_gets_full_groups_if_it_may() {
        assert_eq!(size_along(100_003, 256, false), 256);
        assert_eq!(size_along(100_003, 256, true), 1);
        assert_eq!(size_along(1000, 256, true), 250);
        assert_eq!(size_along(640, 256, false), 128);
    }
}

//! Puts a fault into words. The kernel says only where it failed and with what numbers; the cause
//! is worked out here.

use std::fmt;

use offramp_compiler::Geometry;
use offramp_compiler::ir::Space;
use offramp_compiler::ir::check::{
    Action, Extent, Origin, OriginKind, Record, Site, Stamp, Test, describe_place,
};

use super::Watch;
use super::extents::Pointee;
use crate::Kernel;

pub(super) struct Report<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) geometry: &'a Geometry,
    pub(super) watch: &'a Watch,
    pub(super) record: Record,
}

/// A few words for the kind of fault, and what the work-item did.
type Finding = (String, String);

/// An access that was refused.
#[derive(Clone, Copy)]
struct Attempt {
    action: Action,
    offset: i128,
    bytes: u64,
    align: u32,
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, device) = (self.kernel.name(), self.kernel.device());
        let Some(site) = self.site(self.record.site as i64) else {
            return write!(
                f,
                "kernel `{name}` on {device} failed a check, and overwrote the report"
            );
        };
        let (kind, deed) = self.finding(site);
        let place = match site.test {
            Test::Meeting => self.barrier_of_meeting(),
            _ => self.place(site),
        };
        writeln!(f, "{kind} in kernel `{name}` at {place}, on {device}")?;
        write!(f, "  {}\n  {deed}", self.work_item(self.record.group, self.record.item))
    }
}

impl Report<'_> {
    fn site(&self, index: i64) -> Option<&Site> {
        self.watch.checks.sites.get(usize::try_from(index).ok()?)
    }

    fn place(&self, site: &Site) -> String {
        describe_place(&self.watch.checks.files, site.loc)
    }

    fn finding(&self, site: &Site) -> Finding {
        let details = self.record.details;
        let [first, second, third, ..] = details;
        match site.test {
            Test::Indexed { action, window } => {
                let (offset, bytes) = (window.indexing.offset(first), window.bytes);
                self.traced(
                    Attempt { action, offset, bytes, align: window.align },
                    window.origin.into(),
                )
            }
            Test::Traced { action, align } => self.traced(
                Attempt { action, offset: first.into(), bytes: second as u64, align },
                third,
            ),
            Test::Untraced { action, align, space } => self.untraced(
                Attempt { action, offset: 0, bytes: second as u64, align },
                first as u64,
                space,
            ),
            Test::Pixel { action, argument, coordinates } => {
                let (pixel, size) = details.split_at(coordinates.into());
                let size: Vec<_> = size[..pixel.len()].iter().map(i64::to_string).collect();
                let image = argument.map_or_else(|| "an image".into(), |at| self.argument(at));
                let (pixel, size) = (tuple(pixel), size.join(" x "));
                let deed =
                    format!("{} pixel {pixel} of {image}, whose size is {size}", verb(action));
                (format!("out-of-range image {}", noun(action)), deed)
            }
            Test::Race(action) => self.race(action, first, second, Stamp(third as u64)),
            Test::Meeting => ("divergent barrier".into(), self.divergence(first, second)),
            _ => ("unreachable code".into(), "reaches a place that must never be reached".into()),
        }
    }

    fn traced(&self, attempt: Attempt, origin: i64) -> Finding {
        let (name, pointee) = self.origin(origin);
        describe(attempt, &name, pointee)
    }

    fn untraced(&self, attempt: Attempt, address: u64, space: Space) -> Finding {
        let is_global = !matches!(space, Space::Local | Space::Private);
        let allocations = self.watch.allocations.as_ref().filter(|_| is_global);
        match allocations.map_or(Pointee::Foreign(address), |all| Pointee::at(address, all)) {
            Pointee::Null => {
                describe(Attempt { offset: address.into(), ..attempt }, "", Pointee::Null)
            }
            pointee @ (Pointee::Live(extent) | Pointee::Freed(extent)) => {
                let base = address.wrapping_add_signed(extent.start);
                let is_given =
                    |given: &Pointee| matches!(given, Pointee::Live(e) if e.address == base);
                let name = match self.watch.pointees.iter().position(is_given) {
                    Some(index) => self.argument(index as u32),
                    None => format!("the allocation at {base:#x}"),
                };
                let whole = Extent::new(base, extent.end.abs_diff(extent.start), extent.writable);
                let pointee = match pointee {
                    Pointee::Live(_) => Pointee::Live(whole),
                    _ => Pointee::Freed(whole),
                };
                describe(Attempt { offset: (-extent.start).into(), ..attempt }, &name, pointee)
            }
            Pointee::Foreign(_) => {
                let (verb, bytes) = (verb(attempt.action), count(attempt.bytes));
                let usage = if attempt.action.writes() { "write" } else { "read" };
                let (kind, why) = match address % u64::from(attempt.align) {
                    0 => (
                        "out-of-bounds",
                        format!("is in no buffer or variable that it may {usage}"),
                    ),
                    _ => ("misaligned", format!("is not a multiple of {}", attempt.align)),
                };
                let deed =
                    format!("{verb} {bytes} at the {space} address {address:#x}, which {why}");
                (format!("{kind} {}", noun(attempt.action)), deed)
            }
        }
    }

    fn race(&self, action: Action, offset: i64, origin: i64, other: Stamp) -> Finding {
        let (name, pointee) = self.origin(origin);
        let items: u64 = self.geometry.group_size.iter().map(|&size| u64::from(size)).product();
        let counts = std::array::from_fn(|axis| {
            self.geometry.global_size[axis].div_ceil(self.geometry.group_size[axis].into())
        });
        let who = self.work_item(unravel(other.item() / items, counts), other.item() % items);
        let site = other.site().and_then(|index| self.site(index as i64));
        let what = match site {
            Some(site @ Site { test: Test::Race(action), .. }) => {
                format!("{} it at {}", verb(*action), self.place(site))
            }
            _ => "touches it too".into(),
        };
        let (verb, size) = (verb(action), size_of_pointee(pointee.extent()));
        let deed = format!(
            "{verb} offset {offset} of {name}, {size}\n  \
             {who}\n  {what}, with no barrier or atomic between the two"
        );
        ("data race".into(), deed)
    }

    /// How two work-items that came to one meeting from these sites differ.
    fn divergence(&self, own: i64, other: i64) -> String {
        let (own, other) = (self.stop(own), self.stop(other));
        if own != other {
            return format!("{own}, while another of its group {other}");
        }
        format!(
            "{own}, but not on the same trip of a loop or from the same call as another of its group"
        )
    }

    /// Where a work-item that came to the meeting from the site `index` was.
    fn stop(&self, index: i64) -> String {
        match self.site(index).filter(|site| site.test == Test::Barrier) {
            Some(site) => format!("reaches the barrier at {}", self.place(site)),
            None => "has finished".into(),
        }
    }

    fn barrier_of_meeting(&self) -> String {
        let sites = self.record.details[..2].iter().filter_map(|&index| self.site(index));
        let barrier = sites.into_iter().find(|site| site.test == Test::Barrier);
        barrier.map_or_else(|| "a barrier".into(), |site| self.place(site))
    }

    fn argument(&self, index: u32) -> String {
        match self.kernel.params().get(index as usize).and_then(|param| param.name.as_ref()) {
            Some(name) => format!("argument {index} (`{name}`)"),
            None => format!("argument {index}"),
        }
    }

    /// The name of an origin, and what it points at.
    fn origin(&self, index: i64) -> (String, Pointee) {
        let origin = usize::try_from(index).ok().and_then(|at| self.watch.checks.origins.get(at));
        let Some(Origin { name, space, kind, .. }) = origin else {
            return (String::new(), Pointee::Null);
        };
        let name = match *kind {
            OriginKind::Argument(at) => {
                return (self.argument(at), self.watch.pointees[at as usize]);
            }
            OriginKind::Null => return (String::new(), Pointee::Null),
            OriginKind::Variable { .. } if name.is_empty() => format!("a {space} variable"),
            OriginKind::Variable { .. } => format!("the {space} variable `{name}`"),
        };
        (name, Pointee::Live(self.watch.extents[index as usize]))
    }

    fn work_item(&self, group: [u64; 3], item: u64) -> String {
        let Geometry { global_offset, global_size, group_size, work_dim, .. } = *self.geometry;
        let start: [u64; 3] =
            std::array::from_fn(|axis| group[axis].saturating_mul(group_size[axis].into()));
        // The last group along an axis may be partial.
        let size = std::array::from_fn(|axis| {
            global_size[axis].saturating_sub(start[axis]).clamp(1, group_size[axis].into())
        });
        let local = unravel(item, size);
        let global: [u64; 3] = std::array::from_fn(|axis| {
            global_offset[axis].saturating_add(start[axis]).saturating_add(local[axis])
        });
        let [global, local, group] =
            [global, local, group].map(|id| tuple(&id[..work_dim.clamp(1, 3) as usize]));
        format!("work-item {global} (local id {local} in group {group})")
    }
}

/// The fault of an access to what `name` points at.
fn describe(attempt: Attempt, name: &str, pointee: Pointee) -> Finding {
    let Attempt { action, offset, bytes, align } = attempt;
    let (noun, deed) =
        (noun(action), format!("{} {} at offset {offset}", verb(action), count(bytes)));
    let (extent, is_freed) = match pointee {
        Pointee::Null => {
            let what = match name {
                "" => "a null pointer".into(),
                _ => format!("{name}, which is null"),
            };
            return (format!("null pointer {noun}"), format!("{deed} of {what}"));
        }
        Pointee::Freed(extent) => (extent, true),
        _ => (pointee.extent(), false),
    };
    let is_inside =
        offset >= extent.start.into() && offset + i128::from(bytes) <= extent.end.into();
    let (kind, why) = if is_freed {
        (format!("{noun} after free"), " and has been freed".into())
    } else if !is_inside {
        (format!("out-of-bounds {noun}"), String::new())
    } else if action.writes() && !extent.writable {
        (format!("{noun} to read-only memory"), " and may only be read".into())
    } else {
        (format!("misaligned {noun}"), format!(", at an address that is not a multiple of {align}"))
    };
    (kind, format!("{deed} of {name}, {}{why}", size_of_pointee(extent)))
}

fn size_of_pointee(extent: Extent) -> String {
    let size = count(extent.end.abs_diff(extent.start));
    match extent.start {
        _ if extent.end == Extent::FARTHEST => "whose size is unknown".into(),
        0 => format!("which has {size}"),
        start => {
            format!("which points {} into an allocation of {size}", count(start.unsigned_abs()))
        }
    }
}

fn count(bytes: u64) -> String {
    if bytes == 1 { "1 byte".into() } else { format!("{bytes} bytes") }
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Read => "reads",
        Action::Write => "writes",
        Action::Atomic => "atomically updates",
    }
}

fn noun(action: Action) -> &'static str {
    match action {
        Action::Read => "read",
        Action::Write => "write",
        Action::Atomic => "atomic",
    }
}

/// The ids along each axis of the `linear`th thing in a box of this size.
fn unravel(linear: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [linear % width, linear / width % height, linear / width / height]
}

/// One number alone, or several in brackets.
fn tuple(numbers: &[impl ToString]) -> String {
    let numbers: Vec<_> = numbers.iter().map(ToString::to_string).collect();
    match &numbers[..] {
        [only] => only.clone(),
        _ => format!("({})", numbers.join(", ")),
    }
}

//! What checked code and the runtime agree on: the hidden inputs, and the record of a fault.

use serde::{Deserialize, Serialize};

use crate::{Loc, Space};

/// How many integers a check can put in its record.
pub const DETAILS: usize = 6;

/// What the first work-item to fail a check writes. The runtime starts it as zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Record {
    /// Not zero once a work-item has failed.
    pub claimed: u64,
    /// An index into [`Checks::sites`].
    pub site: u64,
    /// The id of the work-item's group.
    pub group: [u64; 3],
    /// The work-item's linear id in that group.
    pub item: u64,
    /// What the site's [`Test`] lists, each extended with its sign.
    pub details: [i64; DETAILS],
}

/// One row of the table in which an untraced address is looked up. The rows are sorted, the first
/// starts at zero, and the last that starts at or before an address speaks for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub struct Row {
    /// The first address.
    pub start: u64,
    /// Where reading must stop.
    pub end: u64,
    /// Where writing must stop.
    pub writable_end: u64,
}

/// The bytes that a pointer may reach, as offsets from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// The pointer, or any number that is aligned just as it is.
    pub address: u64,
    /// The first offset: zero, unless the pointer is into the middle of an allocation.
    pub start: i64,
    /// The offset past the last byte.
    pub end: i64,
    /// Whether it may be written.
    pub writable: bool,
}

impl Extent {
    /// Larger than any memory, and small enough that sums of offsets do not overflow.
    pub const FARTHEST: i64 = 1 << 60;

    /// The `size` bytes at `address`.
    pub fn new(address: u64, size: u64, writable: bool) -> Self {
        Self { address, start: 0, end: size.min(Self::FARTHEST as u64) as i64, writable }
    }

    /// Where an access must stop, which for a write that is not allowed is at once.
    pub fn end_for(&self, writes: bool) -> i64 {
        if writes && !self.writable { self.start } else { self.end }
    }
}

/// Something that pointers come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// Its name in the source; empty when unknown.
    pub name: String,
    /// Where it lives.
    pub space: Space,
    /// What it is.
    pub kind: OriginKind,
    /// Whether the kernel has code that writes to it.
    pub written: bool,
}

/// What an [`Origin`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OriginKind {
    /// The pointer argument of this number, whose extent is known at launch.
    Argument(u32),
    /// A variable, or the copy of a struct that is passed by value.
    Variable {
        /// In bytes.
        size: u64,
        /// A power of two.
        align: u32,
    },
    /// A pointer that is null, or was never given a value.
    Null,
}

impl Origin {
    /// Its extent, unless that depends on the launch.
    pub fn fixed_extent(&self) -> Option<Extent> {
        match self.kind {
            OriginKind::Argument(_) => None,
            OriginKind::Variable { size, align } => {
                Some(Extent::new(align.into(), size, self.space != Space::Constant))
            }
            OriginKind::Null => Some(Extent::default()),
        }
    }
}

/// How an index gives a byte offset: `index * scale + bias`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Indexing {
    /// The width of the index.
    pub bits: u32,
    /// Whether it is signed.
    pub signed: bool,
    /// At least 1.
    pub scale: i64,
    /// In bytes.
    pub bias: i64,
}

impl Indexing {
    /// An index that is the offset.
    pub const BYTES: Self = Self { bits: 64, signed: true, scale: 1, bias: 0 };

    /// The offset of the index that a record holds.
    pub fn offset(&self, recorded: i64) -> i128 {
        let index = match self.signed {
            true => i128::from(recorded),
            false => i128::from(recorded) & ((1 << self.bits) - 1),
        };
        index * i128::from(self.scale) + i128::from(self.bias)
    }
}

/// The indices at which one form of access is allowed. Working them out before the launch leaves
/// the kernel two comparisons, in the index's own width, for bounds, alignment and writability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// An index into [`Checks::origins`].
    pub origin: u32,
    /// Its scale is a multiple of `align`.
    pub indexing: Indexing,
    /// The size of the access.
    pub bytes: u64,
    /// What its address must be a multiple of.
    pub align: u32,
    /// Whether it writes.
    pub writes: bool,
}

impl Window {
    /// The first and the last index that are allowed; 1 and 0 if none is.
    pub fn indices(&self, extent: &Extent) -> [i64; 2] {
        let Indexing { bits, signed, scale, bias } = self.indexing;
        let (scale, bias) = (i128::from(scale), i128::from(bias));
        let least: i128 = if signed { -(1 << (bits - 1)) } else { 0 };
        let first = -(bias - i128::from(extent.start)).div_euclid(scale);
        let room = i128::from(extent.end_for(self.writes)) - i128::from(self.bytes) - bias;
        let (first, last) = (first.max(least), room.div_euclid(scale).min(least + (1 << bits) - 1));
        let is_aligned = (i128::from(extent.address) + bias) % i128::from(self.align) == 0;
        if is_aligned && first <= last { [first as i64, last as i64] } else { [1, 0] }
    }
}

/// An 8-byte argument that checks add. An origin is given by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    /// The address of the [`Record`].
    Record,
    /// The first of [`Window::indices`].
    First(Window),
    /// The last of them.
    Last(Window),
    /// An origin's [`Extent::start`].
    Start(u32),
    /// An origin's [`Extent::end_for`] a read or a write.
    End(u32, bool),
    /// The address of the table of [`Row`]s.
    Rows,
    /// How many it has.
    RowCount,
    /// The offset in dynamic local memory of the checks' own bytes: a header of one
    /// [`CELL_BYTES`](super::CELL_BYTES), then the shadow of local memory.
    Scratch,
    /// Where those end.
    ScratchEnd,
    /// An origin's [`shadow_position`](super::shadow_position), or zero if it has no shadow.
    Shadow(u32),
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    /// It only reads.
    Read,
    /// It only writes.
    Write,
    /// It changes memory atomically.
    Atomic,
}

impl Action {
    /// Whether it may change memory.
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// What a site tests, and so what the details of its record are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Test {
    /// An access of a fixed size to one origin. Details: the index.
    Indexed {
        /// What it does.
        action: Action,
        /// Its `align` is the access's own.
        window: Window,
    },
    /// Any other access through a traced pointer. Details: offset, size, origin.
    Traced {
        /// What it does.
        action: Action,
        /// What its address must be a multiple of.
        align: u32,
    },
    /// An access through a pointer that has no known origin. Details: address, size.
    Untraced {
        /// What it does.
        action: Action,
        /// What its address must be a multiple of.
        align: u32,
        /// The pointer's space.
        space: Space,
    },
    /// An access to a pixel. Details: the coordinates, then as many extents.
    Pixel {
        /// What it does.
        action: Action,
        /// The image's number among the arguments, if it is always the same.
        argument: Option<u32>,
        /// How many coordinates there are.
        coordinates: u16,
    },
    /// An access that may race. Details: offset, origin, the other access's [`Stamp`](super::Stamp).
    Race(Action),
    /// That the group agrees on where it stops. Details: two sites, this work-item's and another's.
    Meeting,
    /// Nothing: a barrier, which a meeting may name.
    Barrier,
    /// Nothing: the end of the kernel, which a meeting may name.
    End,
    /// That a place which the program calls unreachable is not reached.
    Unreachable,
    /// That no other work-item has failed, which a waiting one might wait for in vain.
    Patience,
}

/// A place in the kernel that a record can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// What is tested there.
    pub test: Test,
    /// Where it is in the source.
    pub loc: Loc,
}

/// What a checked kernel needs at launch, and what its record means.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checks {
    /// Each input, with its offset in the argument block.
    pub inputs: Vec<(Input, u32)>,
    /// What its pointers come from.
    pub origins: Vec<Origin>,
    /// Its sites.
    pub sites: Vec<Site>,
    /// The source files that they name.
    pub files: Vec<String>,
    /// With race detection, the bytes that one cell of the shadow stands for: a power of two.
    pub granule: Option<u32>,
}

impl Checks {
    /// Whether the kernel reads `input`.
    pub fn uses(&self, input: Input) -> bool {
        self.inputs.iter().any(|entry| entry.0 == input)
    }
}

/// `loc` in words, such as "blur.cl:12".
pub fn describe_place(files: &[String], loc: Loc) -> String {
    match files.get(loc.file as usize).filter(|file| !file.is_empty()) {
        _ if loc.line == 0 => "an unknown line".into(),
        Some(file) => format!("{file}:{}", loc.line),
        None => format!("line {}", loc.line),
    }
}

#[cfg(test)]
mod tests {
    use super::{Extent, Indexing, Window};

    #[test]
    fn a_window_holds_exactly_the_indices_whose_access_is_allowed() {
        let extents = (-9..=0).flat_map(|start| {
            (start..20).map(move |end| Extent { address: 6, start, end, writable: end % 5 != 0 })
        });
        let forms = [(1, 1, 1), (4, 4, 4), (4, 2, 2), (6, 3, 2), (2, 9, 1)];
        for (extent, (scale, bytes, align)) in extents.flat_map(|one| forms.map(|form| (one, form)))
        {
            for (bias, signed) in (-7..8).flat_map(|bias| [(bias, true), (bias, false)]) {
                let indexing = Indexing { bits: 4, signed, scale, bias };
                let window = Window { origin: 0, indexing, bytes, align, writes: true };
                let [first, last] = window.indices(&extent);
                for index in if signed { -8..8 } else { 0..16 } {
                    let offset = index * scale + bias;
                    let is_allowed = extent.writable
                        && offset >= extent.start
                        && offset + bytes as i64 <= extent.end
                        && (6 + offset) % i64::from(align) == 0;
                    assert_eq!(
                        (first..=last).contains(&index),
                        is_allowed,
                        "{window:?} {extent:?}"
                    );
                }
            }
        }
    }
}

//! Boxes of bytes within a buffer.

use offramp_runtime::{Location, Pitched};

use crate::ffi::Triple;

/// Rows of bytes, in slices. They rise, do not overlap, and end within the range of `usize`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(crate) start: usize,
    /// The bytes in a row, the rows in a slice, and the slices. None is zero.
    pub(crate) extent: Triple,
    pub(crate) row_pitch: usize,
    pub(crate) slice_pitch: usize,
}

impl Span {
    pub(crate) fn linear(start: usize, len: usize) -> Self {
        Self { start, extent: [len, 1, 1], row_pitch: len, slice_pitch: len }
    }

    /// From the first byte to just past the last.
    pub(crate) fn len(self) -> usize {
        let [width, rows, slices] = self.extent;
        (slices - 1) * self.slice_pitch + (rows - 1) * self.row_pitch + width
    }

    /// The same bytes, counted from `offset` bytes earlier.
    pub(crate) fn shifted(self, offset: usize) -> Self {
        Self { start: self.start + offset, ..self }
    }

    /// Its rows, with the first at `start`.
    pub(super) fn at(self, start: Location) -> Pitched {
        Pitched { start, row_pitch: self.row_pitch, slice_pitch: self.slice_pitch }
    }

    fn row_starts(self) -> impl Iterator<Item = usize> {
        let [_, rows, slices] = self.extent;
        let slice =
            move |z| (0..rows).map(move |y| self.start + z * self.slice_pitch + y * self.row_pitch);
        (0..slices).flat_map(slice)
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        if self.start + self.len() <= other.start || other.start + other.len() <= self.start {
            return false;
        }
        let mut theirs = other.row_starts().peekable();
        self.row_starts().any(|ours| {
            while theirs.next_if(|start| start + other.extent[0] <= ours).is_some() {}
            theirs.peek().is_some_and(|&start| start < ours + self.extent[0])
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Span;

    #[test]
    fn spans_overlap_exactly_when_they_share_a_byte() {
        let span = |start, width, row_pitch| Span {
            start,
            extent: [width, 2, 2],
            row_pitch,
            slice_pitch: 16,
        };
        let bytes = |span: Span| -> HashSet<_> {
            span.row_starts().flat_map(|row| row..row + span.extent[0]).collect()
        };
        for (start, width) in (0..48).flat_map(|start| (1..4).map(move |width| (start, width))) {
            for pitch in width..8 {
                let (one, other) = (span(20, 2, 5), span(start, width, pitch));
                assert_eq!(
                    one.overlaps(other),
                    !bytes(one).is_disjoint(&bytes(other)),
                    "{other:?}"
                );
            }
        }
    }
}

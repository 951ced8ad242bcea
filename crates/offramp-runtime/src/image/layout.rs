//! Where an image's pixels lie in its memory.

use offramp_compiler::ir::image::{Format, Kind};
use offramp_core::{Error, Result};

use crate::{Device, Location, Pitched};

/// The rows of a GPU's images start on multiples of this, as texture units want.
const GPU_ROW_ALIGNMENT: usize = 32;

/// The shape, format and pitches of an image, checked against each other and the limits.
///
/// Extents and origins are `[x, y, z]`, where z counts slices or layers. A 1D array has one row in
/// each layer, so its extent is `[width, 1, layers]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    kind: Kind,
    format: Format,
    extent: [usize; 3],
    row_pitch: usize,
    slice_pitch: usize,
}

impl ImageLayout {
    /// The largest extent of an image of this kind, on every device.
    pub fn max_extent(kind: Kind) -> [usize; 3] {
        const SIDE: usize = 1 << 15;
        const LAYERS: usize = 1 << 11;
        const VOLUME_SIDE: usize = 1 << 12;
        match kind {
            Kind::D1 => [SIDE, 1, 1],
            Kind::D1Buffer => [1 << 27, 1, 1],
            Kind::D1Array => [SIDE, 1, LAYERS],
            Kind::D2 => [SIDE, SIDE, 1],
            Kind::D2Array => [SIDE, SIDE, LAYERS],
            Kind::D3 => [VOLUME_SIDE; 3],
        }
    }

    /// A layout with these pitches in bytes. A pitch of zero leaves no gap.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for the format, and [`Error::InvalidValue`] for a size or pitch.
    pub fn new(
        kind: Kind,
        format: Format,
        extent: [usize; 3],
        row_pitch: usize,
        slice_pitch: usize,
    ) -> Result<Self> {
        if !format.is_valid() {
            let Format { order, channel } = format;
            return Err(Error::Unsupported(format!("{order:?} images cannot hold {channel:?}")));
        }
        let most = Self::max_extent(kind);
        if (0..3).any(|axis| !(1..=most[axis]).contains(&extent[axis])) {
            return Err(Error::InvalidValue(format!(
                "an image cannot be {extent:?} pixels: each side of this kind is from 1 to {most:?}"
            )));
        }
        let pixel = format.bytes();
        let row_pitch = check_pitch("row", row_pitch, extent[0] * pixel, u32::MAX as usize, pixel)?;
        let most_slice = isize::MAX as usize / extent[2];
        let slice_pitch =
            check_pitch("slice", slice_pitch, row_pitch * extent[1], most_slice, pixel)?;
        Ok(Self { kind, format, extent, row_pitch, slice_pitch })
    }

    /// The layout that suits `device` best.
    ///
    /// # Errors
    /// As [`ImageLayout::new`].
    pub fn for_device(
        device: Device,
        kind: Kind,
        format: Format,
        extent: [usize; 3],
    ) -> Result<Self> {
        let packed = Self::new(kind, format, extent, 0, 0)?;
        if device.has_host_memory() || kind != Kind::D2 {
            return Ok(packed);
        }
        Self::new(kind, format, extent, packed.row_pitch.next_multiple_of(GPU_ROW_ALIGNMENT), 0)
    }

    /// Its shape.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// How its pixels are stored.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its width, height, and depth or layers.
    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    /// Bytes from one row to the next.
    pub fn row_pitch(&self) -> usize {
        self.row_pitch
    }

    /// Bytes from one slice or layer to the next.
    pub fn slice_pitch(&self) -> usize {
        self.slice_pitch
    }

    /// Bytes from the start of the first pixel to the end of the last.
    pub fn byte_len(&self) -> usize {
        self.offset_of(self.extent.map(|side| side - 1)) + self.format.bytes()
    }

    /// Bytes from the first pixel to the one at `origin`, which lies inside.
    pub fn offset_of(&self, [x, y, z]: [usize; 3]) -> usize {
        x * self.format.bytes() + y * self.row_pitch + z * self.slice_pitch
    }

    /// One side of [`Queue::copy_rect`](crate::Queue::copy_rect) for the box of `extent` pixels at
    /// `origin` in the image at `start`, and the extent that the copy takes.
    ///
    /// # Errors
    /// [`Error::InvalidValue`] if the box is empty or not inside the image.
    pub fn region(
        &self,
        start: Location,
        origin: [usize; 3],
        extent: [usize; 3],
    ) -> Result<(Pitched, [usize; 3])> {
        let fits = |axis: usize| {
            let end = origin[axis].checked_add(extent[axis]);
            extent[axis] > 0 && end.is_some_and(|end| end <= self.extent[axis])
        };
        if !(0..3).all(fits) {
            return Err(Error::InvalidValue(format!(
                "{extent:?} pixels at {origin:?} are not a region of an image of {:?}",
                self.extent
            )));
        }
        let (row_pitch, slice_pitch) = (self.row_pitch, self.slice_pitch);
        let side = Pitched { start: start.add(self.offset_of(origin)), row_pitch, slice_pitch };
        Ok((side, [extent[0] * self.format.bytes(), extent[1], extent[2]]))
    }
}

fn check_pitch(what: &str, pitch: usize, least: usize, most: usize, pixel: usize) -> Result<usize> {
    let pitch = if pitch == 0 { least } else { pitch };
    if (least..=most).contains(&pitch) && pitch.is_multiple_of(pixel) {
        return Ok(pitch);
    }
    Err(Error::InvalidValue(format!(
        "the {what} pitch is {pitch} bytes, but must be a multiple of {pixel} from {least} to {most}"
    )))
}

//! Images: pixels that kernels sample, filter and convert.

use offramp_runtime::compiler::ir::{self, image::Kind};
use offramp_runtime::{
    Access, Blocking, ImageLayout, Location, Memory, MemoryKind, Pitched, Use, trace,
};

use crate::transfer::zeroed;
use crate::{
    Addressing, Buffer, Device, Error, Filter, Format, Pod, Queue, Result, Slice, SliceMut,
};

/// The type and size of an [`Image`], in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    kind: Kind,
    extent: [usize; 3],
}

impl Shape {
    /// An `image1d_t`.
    pub const fn d1(width: usize) -> Self {
        Self { kind: Kind::D1, extent: [width, 1, 1] }
    }

    /// An `image1d_buffer_t`, which can be far wider but is read with no sampler.
    pub const fn d1_buffer(width: usize) -> Self {
        Self { kind: Kind::D1Buffer, extent: [width, 1, 1] }
    }

    /// An `image1d_array_t`.
    pub const fn d1_array(width: usize, layers: usize) -> Self {
        Self { kind: Kind::D1Array, extent: [width, 1, layers] }
    }

    /// An `image2d_t`.
    pub const fn d2(width: usize, height: usize) -> Self {
        Self { kind: Kind::D2, extent: [width, height, 1] }
    }

    /// An `image2d_array_t`.
    pub const fn d2_array(width: usize, height: usize, layers: usize) -> Self {
        Self { kind: Kind::D2Array, extent: [width, height, layers] }
    }

    /// An `image3d_t`.
    pub const fn d3(width: usize, height: usize, depth: usize) -> Self {
        Self { kind: Kind::D3, extent: [width, height, depth] }
    }

    /// The width, the height, and the depth or the layers. Each is at least 1.
    pub const fn extent(self) -> [usize; 3] {
        self.extent
    }
}

/// How a kernel reads an [`Image`] at a point: the argument for a `sampler_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler(pub(crate) ir::image::Sampler);

impl Sampler {
    /// A sampler whose coordinates count pixels.
    pub const fn pixels(addressing: Addressing, filter: Filter) -> Self {
        Self(ir::image::Sampler::pixels(addressing, filter))
    }

    /// A sampler whose coordinates run from 0 to 1 across the image.
    pub const fn normalized(addressing: Addressing, filter: Filter) -> Self {
        Self(ir::image::Sampler::normalized(addressing, filter))
    }
}

/// Pixels that a kernel takes as an `image2d_t` or the like. They start as zeros.
///
/// As with a [`Buffer`], commands take `&Image` to read it and `&mut Image` to write it. On the
/// host's side, pixels lie row after row with no gaps, in a slice of any [`Pod`] type.
///
/// ```
/// use offramp::{Addressing, Device, Filter, Format, Sampler, Shape};
///
/// let device = Device::best()?;
/// let program = device.compile(
///     "kernel void middle(read_only image2d_t image, sampler_t sampler, global float *out) {
///          *out = read_imagef(image, sampler, (float2)(0.5f, 0.5f)).x;
///      }",
/// )?;
///
/// let queue = device.queue()?;
/// let image = queue.upload_image(Shape::d2(2, 1), Format::R32F, &[1.0f32, 3.0])?;
/// let sampler = Sampler::normalized(Addressing::ClampToEdge, Filter::Linear);
/// let mut out = queue.buffer::<f32>(1)?;
/// queue.run(&program.kernel("middle")?.checked()?, 1, (&image, sampler, &mut out))?;
/// assert_eq!(queue.download(&out)?, [2.0]);
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Debug)]
pub struct Image {
    pub(crate) memory: Memory,
    pub(crate) view: offramp_runtime::Image,
}

/// One side of a copy, and its use of tracked memory.
type Side<'a> = (Pitched, Option<Use<'a>>);

impl Image {
    fn new(memory: Memory, layout: ImageLayout) -> Result<Self> {
        let start = memory.at(0, layout.byte_len())?;
        Ok(Self { view: offramp_runtime::Image::new(memory.device(), start, layout)?, memory })
    }

    /// Its type and size.
    pub fn shape(&self) -> Shape {
        Shape { kind: self.view.layout().kind(), extent: self.view.layout().extent() }
    }

    /// How its pixels are stored.
    pub fn format(&self) -> Format {
        self.view.layout().format()
    }

    /// The device that it was allocated on.
    pub fn device(&self) -> Device {
        Device(self.memory.device())
    }

    /// Its width in bytes, its rows and its slices.
    fn byte_extent(&self) -> [usize; 3] {
        let [width, height, depth] = self.shape().extent;
        [width * self.format().bytes(), height, depth]
    }

    fn packed_bytes(&self) -> usize {
        self.byte_extent().iter().product()
    }

    fn side(&self, access: Access) -> Result<Side<'_>> {
        let layout = self.view.layout();
        let (rows, _) = layout.region(self.memory.at(0, 0)?, [0; 3], layout.extent())?;
        Ok((rows, Some(Use { memory: &self.memory, access })))
    }

    /// `bytes` at `start`, as this image's pixels with no gaps.
    fn packed(&self, start: Location, bytes: usize) -> Result<Pitched> {
        let ([row_pitch, rows, _], wanted) = (self.byte_extent(), self.packed_bytes());
        if bytes != wanted {
            let (extent, pixel) = (self.shape().extent, self.format().bytes());
            return Err(Error::InvalidValue(format!(
                "{bytes} bytes were given, but {extent:?} pixels of {pixel} bytes take {wanted}"
            )));
        }
        Ok(Pitched { start, row_pitch, slice_pitch: row_pitch * rows })
    }
}

impl Device {
    /// Allocates an image of zeros.
    ///
    /// # Errors
    /// If a side is zero or too long, or the format is not [valid](Format::is_valid).
    pub fn image(self, shape: Shape, format: Format) -> Result<Image> {
        let _call = trace::call("Device::image");
        let layout = ImageLayout::for_device(self.0, shape.kind, format, shape.extent)?;
        Image::new(self.0.allocate(MemoryKind::Device, layout.byte_len())?, layout)
    }
}

impl<T: Pod> Buffer<T> {
    /// Makes the buffer's bytes the pixels of an image, with no copy.
    ///
    /// # Errors
    /// As [`Device::image`], and if the buffer is too short.
    pub fn into_image(self, shape: Shape, format: Format) -> Result<Image> {
        Image::new(self.memory, ImageLayout::new(shape.kind, format, shape.extent, 0, 0)?)
    }
}

impl Queue {
    /// Allocates an image that holds `pixels`, and waits for the copy.
    pub fn upload_image<T: Pod>(
        &self,
        shape: Shape,
        format: Format,
        pixels: &[T],
    ) -> Result<Image> {
        let mut image = self.device().image(shape, format)?;
        self.write_image(&mut image, pixels)?;
        Ok(image)
    }

    /// Waits for the commands so far, and copies the pixels of `src` into a new vector.
    pub fn download_image<T: Pod>(&self, src: &Image) -> Result<Vec<T>> {
        let mut pixels = zeroed(src.packed_bytes() / size_of::<T>().max(1))?;
        self.read_image(&mut pixels, src)?;
        Ok(pixels)
    }

    /// Copies `src` to all the pixels of `dst`, behind the commands so far, and waits.
    pub fn write_image<T: Pod>(&self, dst: &mut Image, src: &[T]) -> Result<()> {
        let _call = trace::call("Queue::write_image");
        let from = dst.packed(Location::host(src.as_ptr().cast()), size_of_val(src))?;
        // SAFETY: the copy blocks, so `src` is borrowed for as long as it runs.
        unsafe { self.copy_pixels(dst, dst.side(Access::Write)?, (from, None)) }
    }

    /// Copies all the pixels of `src` to `dst`, behind the commands so far, and waits.
    pub fn read_image<T: Pod>(&self, dst: &mut [T], src: &Image) -> Result<()> {
        let _call = trace::call("Queue::read_image");
        let to = src.packed(Location::host(dst.as_mut_ptr().cast()), size_of_val(dst))?;
        // SAFETY: the copy blocks, so `dst` is borrowed for as long as it runs.
        unsafe { self.copy_pixels(src, (to, None), src.side(Access::Read)?) }
    }

    /// Enqueues a copy of `src` to `dst`, which has the same size and format. Each may be on any
    /// device.
    pub fn copy_image(&self, dst: &mut Image, src: &Image) -> Result<()> {
        let _call = trace::call("Queue::copy_image");
        let describe = |image: &Image| (image.shape().extent, image.format());
        if describe(dst) != describe(src) {
            let (dst, src) = (describe(dst), describe(src));
            return Err(Error::InvalidValue(format!("cannot copy an image of {src:?} to {dst:?}")));
        }
        // SAFETY: both sides are tracked, and of one size.
        unsafe { self.copy_pixels(src, dst.side(Access::Write)?, src.side(Access::Read)?) }
    }

    /// Enqueues a copy of the bytes of `src` to all the pixels of `dst`.
    pub fn copy_to_image<'a, T: Pod>(
        &self,
        dst: &mut Image,
        src: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        let _call = trace::call("Queue::copy_to_image");
        let src = src.into();
        let (from, read) = src.source()?;
        let from = dst.packed(from, src.byte_len())?;
        // SAFETY: both sides are tracked, and of one size.
        unsafe { self.copy_pixels(dst, dst.side(Access::Write)?, (from, Some(read))) }
    }

    /// Enqueues a copy of all the pixels of `src` to the bytes of `dst`.
    pub fn copy_from_image<'a, T: Pod>(
        &self,
        dst: impl Into<SliceMut<'a, T>>,
        src: &Image,
    ) -> Result<()> {
        let _call = trace::call("Queue::copy_from_image");
        let dst = dst.into();
        let (to, write) = dst.destination()?;
        // The copy may take several commands, and only the first would replace everything.
        let write = Use { access: Access::Write, ..write };
        let to = src.packed(to, dst.0.byte_len())?;
        // SAFETY: both sides are tracked, and of one size.
        unsafe { self.copy_pixels(src, (to, Some(write)), src.side(Access::Read)?) }
    }

    /// Enqueues a write of `pixel`, such as `[255u8, 0, 0, 255]`, to every pixel of `dst`.
    pub fn fill_image<T: Pod>(&self, dst: &mut Image, pixel: T) -> Result<()> {
        let _call = trace::call("Queue::fill_image");
        let (given, wanted) = (size_of::<T>(), dst.format().bytes());
        if given != wanted {
            return Err(Error::InvalidValue(format!(
                "a pixel of {given} bytes was given, but the image's have {wanted}"
            )));
        }
        let len = dst.view.layout().byte_len();
        let uses = [Use { memory: &dst.memory, access: Access::Write }];
        // SAFETY: the range is inside tracked memory, which is listed. Pitches are whole pixels, and
        // nothing else lives between the rows.
        unsafe { self.0.fill(dst.memory.at(0, len)?, bytemuck::bytes_of(&pixel), len, &uses) }
    }

    /// Copies as many pixels as `like` has, and waits unless both sides are tracked.
    ///
    /// # Safety
    /// Each side holds that many pixels, and one that is not tracked stays valid during the call.
    unsafe fn copy_pixels(&self, like: &Image, dst: Side<'_>, src: Side<'_>) -> Result<()> {
        if let (Some(to), Some(from)) = (dst.1, src.1)
            && to.memory.address() == from.memory.address()
        {
            return Err(Error::InvalidValue("cannot copy an image onto its own memory".into()));
        }
        let uses: smallvec::SmallVec<[Use<'_>; 2]> = dst.1.into_iter().chain(src.1).collect();
        let blocking = if uses.len() == 2 { Blocking::No } else { Blocking::Yes };
        // SAFETY: the caller vouches for the sizes, and the sides do not overlap.
        unsafe { self.0.copy_rect(dst.0, src.0, like.byte_extent(), &uses, blocking) }
    }
}

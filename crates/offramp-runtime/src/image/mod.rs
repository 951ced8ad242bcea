//! Images: pitched memory that kernels read and write pixel by pixel.
//!
//! An [`Image`] owns no pixels. Its memory is copied and mapped like any other, and sampling is
//! compiled into the kernel, so a backend has to know nothing of images. One that has texture units
//! may offer them.

mod fill;
mod layout;
mod texture;

use offramp_compiler::ir::image::{Binding, Descriptor};
use offramp_core::{Error, Result};

pub use self::fill::encode_pixel;
pub use self::layout::ImageLayout;
use self::texture::Textures;
use crate::{Device, Location};

/// Memory with a layout, as the kernels of one device see it. Keep it for as long as the memory,
/// since it holds the textures that launches have made.
pub struct Image {
    device: Device,
    layout: ImageLayout,
    descriptor: Descriptor,
    textures: Textures,
}

/// An image among the arguments of a launch.
#[derive(Clone, Copy, Debug)]
pub struct ImageArg<'a> {
    /// The image.
    pub image: &'a Image,
    /// A number that changes whenever a write to its memory is enqueued, or `None` if the caller
    /// cannot tell. It spares copies for textures that keep their own.
    pub revision: Option<u64>,
}

impl Image {
    /// The image whose first pixel is at `start`.
    ///
    /// # Errors
    /// If the kernels of `device` cannot address `start`, or it is not aligned to a pixel.
    pub fn new(device: Device, start: Location, layout: ImageLayout) -> Result<Self> {
        start.expect_local_to(device)?;
        let (address, format) = (start.address(), layout.format());
        if !address.is_multiple_of(format.bytes() as u64) {
            let reason = "is not aligned to the size of the image's pixels";
            return Err(Error::InvalidAddress { address, reason });
        }
        let binding = Binding {
            kind: layout.kind(),
            format,
            is_small: i32::try_from(layout.byte_len()).is_ok(),
            has_textures: texture::is_possible(device, start, &layout),
        };
        // The layout's limits keep each number within its field.
        let [width, height, depth] = layout.extent();
        let descriptor = Descriptor {
            data: address,
            slice_pitch: layout.slice_pitch() as u64,
            row_pitch: layout.row_pitch() as u32,
            width: width as u32,
            height: height as u32,
            depth: depth as u16,
            binding: binding.to_bits(),
        };
        Ok(Self { device, layout, descriptor, textures: Textures::default() })
    }

    /// The device whose kernels take it.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Where its pixels lie.
    pub fn layout(&self) -> &ImageLayout {
        &self.layout
    }

    /// What its parameter holds in an argument block.
    pub fn descriptor(&self) -> Descriptor {
        self.descriptor
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "image of {:?} on {}", self.layout, self.device)
    }
}

//! Filling a region of an image with one colour.

use half::f16;
use offramp_compiler::ir::image::{ChannelType, Format};
use offramp_core::Result;
use smallvec::SmallVec;

use super::ImageLayout;
use crate::{Blocking, Location, Pitched, Queue, Use};

const ALPHA: usize = 3;

/// The pixel that stores `color`: red, green, blue and alpha, each the bits of an `i32` or `u32`
/// for the integer formats and of an `f32` for the others. It rounds and saturates as a kernel's
/// write does.
pub fn encode_pixel(format: Format, color: [u32; 4]) -> SmallVec<[u8; 16]> {
    let channel = |&component: &usize| {
        let mut bits = color[component];
        if format.order.is_srgb() && component != ALPHA {
            bits = to_srgb(f32::from_bits(bits)).to_bits();
        }
        encode_channel(format.channel, bits).to_le_bytes().into_iter().take(format.channel.bytes())
    };
    format.order.components().iter().flat_map(channel).collect()
}

/// The channel, in the low bytes.
fn encode_channel(channel: ChannelType, bits: u32) -> u32 {
    // A cast from a float saturates, and takes NaN to zero.
    let scaled = |most: f32| (f32::from_bits(bits).clamp(-1.0, 1.0) * most).round_ties_even();
    match channel {
        ChannelType::Snorm8 => scaled(i8::MAX.into()) as i8 as u32,
        ChannelType::Snorm16 => scaled(i16::MAX.into()) as i16 as u32,
        ChannelType::Unorm8 => (scaled(u8::MAX.into()) as u8).into(),
        ChannelType::Unorm16 => (scaled(u16::MAX.into()) as u16).into(),
        ChannelType::I8 => (bits as i32).clamp(i8::MIN.into(), i8::MAX.into()) as u32,
        ChannelType::I16 => (bits as i32).clamp(i16::MIN.into(), i16::MAX.into()) as u32,
        ChannelType::U8 => bits.min(u8::MAX.into()),
        ChannelType::U16 => bits.min(u16::MAX.into()),
        ChannelType::F16 => f16::from_f32(f32::from_bits(bits)).to_bits().into(),
        _ => bits,
    }
}

/// The transfer function of IEC 61966-2-1.
fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

impl Queue {
    /// Sets the `extent` pixels at `origin`, in the image at `start`, to `pixel`.
    ///
    /// # Safety
    /// As [`Queue::fill`], for the rows of the region.
    ///
    /// # Errors
    /// As [`ImageLayout::region`] and [`Queue::fill`].
    pub unsafe fn fill_image(
        &self,
        (start, layout): (Location, &ImageLayout),
        origin: [usize; 3],
        extent: [usize; 3],
        pixel: &[u8],
        uses: &[Use<'_>],
    ) -> Result<()> {
        let (first, whole) = layout.region(start, origin, extent)?;
        let pitches = [first.row_pitch, first.slice_pitch];
        // Rows and then slices that touch each other are filled as one run.
        let (mut filled, mut run) = ([whole[0], 1, 1], whole[0]);
        for axis in 1..3 {
            if pitches[axis - 1] != run {
                break;
            }
            (filled[axis], run) = (whole[axis], run * whole[axis]);
        }
        // SAFETY: the run holds only pixels of the region.
        unsafe { self.fill(first.start, pixel, run, uses) }?;
        for axis in 1..3 {
            while filled[axis] < whole[axis] {
                let mut more = filled;
                more[axis] = filled[axis].min(whole[axis] - filled[axis]);
                let start = first.start.add(filled[axis] * pitches[axis - 1]);
                // SAFETY: this copies the filled part of the region to the part after it.
                unsafe {
                    self.copy_rect(Pitched { start, ..first }, first, more, uses, Blocking::No)
                }?;
                filled[axis] += more[axis];
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use offramp_compiler::ir::image::{ChannelOrder as Order, ChannelType as Type, Format};

    fn encode(order: Order, channel: Type, color: [f32; 4]) -> Vec<u8> {
        super::encode_pixel(Format::new(order, channel), color.map(f32::to_bits)).to_vec()
    }

    #[test]
    fn colours_round_and_saturate() {
        assert_eq!(encode(Order::Bgra, Type::Unorm8, [0.5, 2.0, f32::NAN, -1.0]), [0, 255, 128, 0]);
        assert_eq!(encode(Order::Ra, Type::Snorm8, [-2.0, 0.0, 0.0, 0.5]), [0x81, 64]);
        assert_eq!(encode(Order::Srgba, Type::Unorm8, [0.5, 0.0, 1.0, 0.5]), [188, 0, 255, 128]);
        assert_eq!(encode(Order::R, Type::F16, [1.0; 4]), [0x00, 0x3C]);
        let signed =
            super::encode_pixel(Format::new(Order::Rg, Type::I8), [300, -300i32 as u32, 0, 0]);
        assert_eq!(signed[..], [0x7F, 0x80]);
    }
}

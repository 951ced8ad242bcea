//! Sampling by NVIDIA's texture units.

use offramp_ir::image::{ChannelType, Filter, Sampler};
use offramp_ir::{Arch, Builder, ImageShape, Op, Target, Type, Value};

use super::memory::Image;
use super::sample;

/// On an H100, plain loads are faster for larger texels, and for any that need no filtering.
const MAX_TEXEL_BYTES: usize = 8;

/// The channels in memory order, or `None` if plain loads serve better.
pub(super) fn sample(
    b: &mut Builder<'_>,
    target: &Target,
    image: &Image,
    shape: ImageShape,
    sampler: Sampler,
    at: &[Value],
) -> Option<Vec<Value>> {
    let (binding, format) = (image.binding, image.binding.format);
    let sampler = sample::defined(sampler, b.ty(at[0]), format.channel);
    let is_possible = target.arch == Arch::Nvptx
        && binding.has_textures
        && binding.kind == shape
        && image.is_read_only;
    // Signed normalised channels are filtered too coarsely, and sRGB must be decoded first.
    let is_precise = !matches!(format.channel, ChannelType::Snorm8 | ChannelType::Snorm16)
        && !format.order.is_srgb();
    let is_faster = sampler.filter == Filter::Linear && format.bytes() <= MAX_TEXEL_BYTES;
    if !is_possible || !is_precise || !is_faster {
        return None;
    }
    let handle = Op::TextureHandle { arg: image.arg, sampler: sampler.to_bits() as u8 };
    let operands = [&[b.push(handle, Type::I64, &[])], at].concat();
    let channels = 0..format.order.components().len() as u8;
    Some(channels.map(|channel| b.push(Op::Texture(channel), Type::F32, &operands)).collect())
}

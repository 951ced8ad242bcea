//! Sampling by NVIDIA's texture units.

use offramp_ir::image::{Filter, Sampler};
use offramp_ir::{Arch, Builder, CastOp, ImageShape, Op, Target, Type, Value};

use super::memory::Image;
use super::{sample, texel};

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
        && image.is_read_only
        && !format.order.is_srgb();
    if !is_possible || sampler.filter != Filter::Linear {
        return None;
    }
    let handle = Op::TextureHandle { arg: image.arg, sampler: sampler.to_bits() as u8 };
    let mut operands = vec![b.push(handle, Type::I64, &[])];
    operands.extend(at.iter().map(|&coordinate| b.cast(CastOp::SiToFp, coordinate, Type::F32)));
    let channels = 0..format.order.components().len() as u8;
    let ty = texel::channel_type(format);
    Some(channels.map(|channel| b.push(Op::Texture(channel), ty, &operands)).collect())
}

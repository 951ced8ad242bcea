//! The types that image operations take and give.

use crate::{Access, ImageOp, ImageShape, ImageType, Scalar, Space, Type};

/// Whether OpenCL has such a type.
pub(super) fn is_valid(image: ImageType) -> bool {
    image.access != Access::None && (!image.depth || image.shape.dimensions() == 2)
}

pub(super) fn accepts(op: ImageOp, image: ImageType, ty: Type, args: &[Type]) -> bool {
    let Some((&pointer, args)) = args.split_first() else { return false };
    let whole = Type::I32.with_lanes(image.shape.coordinates());
    let is_texel = |ty: Type| {
        ty.lanes == image.texel_lanes()
            && matches!(ty.scalar, Scalar::F32 | Scalar::F16 | Scalar::I32)
    };
    let valid = match (op, args) {
        (ImageOp::Read, &[at]) => image.access != Access::WriteOnly && at == whole && is_texel(ty),
        (ImageOp::Sample, &[Type::I32, at]) => {
            let is_place = at == whole || at == whole.with_scalar(Scalar::F32);
            image.access != Access::WriteOnly && is_place && is_texel(ty)
        }
        (ImageOp::Write, &[at, texel]) => {
            image.access != Access::ReadOnly && at == whole && is_texel(texel) && ty.is_void()
        }
        (ImageOp::Size, []) => ty == whole,
        (ImageOp::ChannelOrder | ImageOp::ChannelType, []) => ty == Type::I32,
        _ => false,
    };
    valid && is_valid(image) && pointer == Type::ptr(Space::Global)
}

pub(super) fn accepts_fetch(shape: ImageShape, ty: Type, coordinates: &[Type]) -> bool {
    let Some((place, layer)) = coordinates.split_at_checked(shape.dimensions().into()) else {
        return false;
    };
    let is_word = |ty: Type| ty == Type::F32 || ty == Type::I32;
    let is_place = is_word(place[0]) && place.iter().all(|&each| each == place[0]);
    is_word(ty) && is_place && *layer == [Type::I32][..usize::from(shape.is_array())]
}

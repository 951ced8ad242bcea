//! The types that image operations take and give.

use crate::{Access, ImageOp, ImageType, Scalar, Space, Type};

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

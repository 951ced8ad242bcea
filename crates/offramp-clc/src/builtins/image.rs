//! Reads, writes and queries of images, and the samplers that a source declares.

use offramp_ir::{Access, ImageOp, ImageShape, ImageType, Op, Type, Value};

use super::Call;
use super::mangling::Element;

/// What clang calls to make a sampler of its `CLK_` bits.
pub(super) const SAMPLER_INITIALIZER: &str = "__translate_sampler_initializer";

/// The type that OpenCL C calls `name` followed by `_t`.
pub(crate) fn image_type(name: &str, access: Access) -> Option<ImageType> {
    let name = name.strip_prefix("image")?;
    let without_depth = name.strip_suffix("_depth");
    let shape = ImageShape::from_name(without_depth.unwrap_or(name))?;
    Some(ImageType { shape, depth: without_depth.is_some(), access })
}

/// The type whose mangled name is, say, `ocl_image2d_ro`.
fn demangled(name: &str) -> Option<ImageType> {
    let (name, access) = name.strip_prefix("ocl_")?.rsplit_once('_')?;
    let access = match access {
        "ro" => Access::ReadOnly,
        "wo" => Access::WriteOnly,
        "rw" => Access::ReadWrite,
        _ => return None,
    };
    image_type(name, access)
}

pub(super) fn image(call: &mut Call<'_, '_>) -> Option<Value> {
    if let (SAMPLER_INITIALIZER, &[bits], Type::I32) = (call.name, call.args, call.ty) {
        return Some(bits);
    }
    let Element::Named(name) = call.params.first()?.element else { return None };
    let ty = demangled(name)?;
    let second = call.params.get(1).map(|param| param.element);
    let has_sampler = second == Some(Element::Named("ocl_sampler"));
    let stem = ["f", "h", "ui", "i"].iter().find_map(|suffix| call.name.strip_suffix(suffix));
    Some(match (stem, call.args) {
        (Some("read_image"), &[image, at]) => {
            let at = coordinates(call, ty, at)?;
            call.b.push(Op::Image(ImageOp::Read, ty), call.ty, &[image, at])
        }
        (Some("read_image"), &[image, sampler, at]) if has_sampler => {
            let at = coordinates(call, ty, at)?;
            let sampler = Some(sampler).filter(|&sampler| call.b.ty(sampler) == Type::I32)?;
            call.b.push(Op::Image(ImageOp::Sample, ty), call.ty, &[image, sampler, at])
        }
        (Some("write_image"), &[image, at, texel]) => {
            let at = coordinates(call, ty, at)?;
            call.b.push(Op::Image(ImageOp::Write, ty), call.ty, &[image, at, texel])
        }
        (_, &[image]) => query(call, ty, image)?,
        _ => return None,
    })
}

/// Drops the fourth lane with which OpenCL C pads three coordinates.
fn coordinates(call: &mut Call<'_, '_>, ty: ImageType, at: Value) -> Option<Value> {
    match (call.b.ty(at).lanes, ty.shape.coordinates()) {
        (4, 3) => Some(call.b.shuffle(at, at, &[0, 1, 2])),
        (given, wanted) => (given == wanted).then_some(at),
    }
}

fn query(call: &mut Call<'_, '_>, ty: ImageType, image: Value) -> Option<Value> {
    let (b, shape) = (&mut *call.b, ty.shape);
    let mut ask = |op, result| b.push(Op::Image(op, ty), result, &[image]);
    let axes = match call.name.strip_prefix("get_image_")? {
        "channel_order" => return Some(ask(ImageOp::ChannelOrder, Type::I32)),
        "channel_data_type" => return Some(ask(ImageOp::ChannelType, Type::I32)),
        "width" => 0..1,
        "height" => 1..2,
        "depth" => 2..3,
        "dim" => 0..shape.dimensions(),
        "array_size" => shape.dimensions()..shape.dimensions() + 1,
        _ => return None,
    };
    if axes.end > shape.coordinates() || !call.ty.is_int() {
        return None;
    }
    let size = ask(ImageOp::Size, Type::I32.with_lanes(shape.coordinates()));
    let mut lanes: Vec<_> = axes.map(|axis| b.extract(size, axis)).collect();
    lanes.resize(call.ty.lanes.into(), b.constant(Type::I32, 0));
    let answer = b.build(&lanes);
    Some(b.resize(answer, call.ty, false))
}

//! Addressing and filtering, as the OpenCL specification's chapter on them has it.

use offramp_ir::image::{Addressing, ChannelType, Filter, Sampler};
use offramp_ir::{BinaryOp, Builder, CastOp, ImageShape, IntCmp, Type, UnaryOp, Value};

use super::memory::Image;
use super::texel::{Codec, clamp};
use crate::emit::Emit;

/// Further from the origin than the edge of any image that is sampled, and within an `i32`.
const FAR: f64 = (1 << 30) as f64;

/// A place along one axis from which a texel is taken.
#[derive(Clone, Copy)]
struct Tap {
    /// Inside the image.
    index: Value,
    /// Whether the texel counts, if the border may stand in for it.
    is_inside: Option<Value>,
}

/// What a coordinate picks along its axis.
#[derive(Clone, Copy)]
enum Pick {
    One(Tap),
    /// Two neighbours, and the weight of the second.
    Blend([Tap; 2], Value),
}

/// The channels of a texel, with no sampler. Outside the image they are those of some other texel.
pub(super) fn read(
    b: &mut Builder<'_>,
    codec: &Codec,
    image: &Image,
    shape: ImageShape,
    at: &[Value],
) -> Vec<Value> {
    let sampler = Sampler::pixels(Addressing::None, Filter::Nearest);
    sample(b, codec, image, shape, sampler, at)
}

/// The channels, in memory order, that `sampler` reads at a point.
pub(super) fn sample(
    b: &mut Builder<'_>,
    codec: &Codec,
    image: &Image,
    shape: ImageShape,
    sampler: Sampler,
    at: &[Value],
) -> Vec<Value> {
    let sampler = defined(sampler, b.ty(at[0]), image.binding.format.channel);
    let mut picks = Vec::new();
    for (axis, (&coordinate, size)) in (0..).zip(at.iter().zip(image.sizes(b, shape))) {
        picks.push(if axis < shape.dimensions() {
            pick(b, sampler, coordinate, size)
        } else {
            Pick::One(Tap { index: layer(b, coordinate, size), is_inside: None })
        });
    }
    Gathering { codec, image, shape }.blend(b, &picks, &[])
}

/// `sampler` without the modes that mean nothing for these coordinates and channels.
pub(super) fn defined(mut sampler: Sampler, coordinate: Type, channel: ChannelType) -> Sampler {
    sampler.normalized &= coordinate.is_float();
    if !coordinate.is_float() || channel.is_integer() {
        sampler.filter = Filter::Nearest;
    }
    let tiles = matches!(sampler.addressing, Addressing::Repeat | Addressing::MirroredRepeat);
    if sampler.addressing == Addressing::None || (tiles && !sampler.normalized) {
        sampler.addressing = Addressing::ClampToEdge;
    }
    sampler
}

/// The layer of an array that is nearest to `coordinate`.
fn layer(b: &mut Builder<'_>, mut coordinate: Value, count: Value) -> Value {
    if b.ty(coordinate).is_float() {
        let near = clamp(b, coordinate, 0.0, FAR);
        let whole = b.unary(UnaryOp::Rint, near);
        coordinate = b.cast(CastOp::FpToSi, whole, Type::I32);
    }
    clamp_index(b, coordinate, count)
}

fn clamp_index(b: &mut Builder<'_>, index: Value, size: Value) -> Value {
    let last = b.binary_imm(BinaryOp::Sub, size, 1);
    let positive = b.binary_imm(BinaryOp::SMax, index, 0);
    b.binary(BinaryOp::SMin, positive, last)
}

fn pick(b: &mut Builder<'_>, sampler: Sampler, coordinate: Value, size: Value) -> Pick {
    if !b.ty(coordinate).is_float() {
        return Pick::One(tap(b, sampler.addressing, coordinate, size));
    }
    let mut position = if sampler.normalized {
        in_texels(b, sampler.addressing, coordinate, size)
    } else {
        coordinate
    };
    if sampler.filter == Filter::Linear {
        position = b.binary_float(BinaryOp::FSub, position, 0.5);
    }
    let position = clamp(b, position, -FAR, FAR);
    let whole = b.unary(UnaryOp::Floor, position);
    let index = b.cast(CastOp::FpToSi, whole, Type::I32);
    let first = tap(b, sampler.addressing, index, size);
    if sampler.filter == Filter::Nearest {
        return Pick::One(first);
    }
    let next = b.binary_imm(BinaryOp::Add, index, 1);
    let second = tap(b, sampler.addressing, next, size);
    Pick::Blend([first, second], b.binary(BinaryOp::FSub, position, whole))
}

/// A normalised coordinate as a count of texels, within the first tile if the image is tiled.
fn in_texels(b: &mut Builder<'_>, addressing: Addressing, coordinate: Value, size: Value) -> Value {
    let fraction = match addressing {
        Addressing::Repeat => {
            let tile = b.unary(UnaryOp::Floor, coordinate);
            b.binary(BinaryOp::FSub, coordinate, tile)
        }
        Addressing::MirroredRepeat => {
            let half = b.binary_float(BinaryOp::FMul, coordinate, 0.5);
            let pair = b.unary(UnaryOp::Rint, half);
            let mirror = b.binary(BinaryOp::FAdd, pair, pair);
            let distance = b.binary(BinaryOp::FSub, coordinate, mirror);
            b.fabs(distance)
        }
        _ => coordinate,
    };
    let size = b.cast(CastOp::SiToFp, size, Type::F32);
    b.binary(BinaryOp::FMul, fraction, size)
}

fn tap(b: &mut Builder<'_>, addressing: Addressing, mut index: Value, size: Value) -> Tap {
    if addressing == Addressing::Repeat {
        // The index is at most one step outside the tile.
        let last = b.binary_imm(BinaryOp::Sub, size, 1);
        let is_before = b.icmp_imm(IntCmp::Slt, index, 0);
        let is_after = b.icmp(IntCmp::Sgt, index, last);
        index = b.select_imm(is_after, 0, index);
        return Tap { index: b.select(is_before, last, index), is_inside: None };
    }
    let is_inside = (addressing == Addressing::Border).then(|| b.icmp(IntCmp::Ult, index, size));
    Tap { index: clamp_index(b, index, size), is_inside }
}

/// The texels of one read.
struct Gathering<'a> {
    codec: &'a Codec,
    image: &'a Image,
    shape: ImageShape,
}

impl Gathering<'_> {
    /// Blends along the axes of `picks`, which come before those that `taps` have settled.
    fn blend(&self, b: &mut Builder<'_>, picks: &[Pick], taps: &[Tap]) -> Vec<Value> {
        let Some((&pick, picks)) = picks.split_last() else { return self.fetch(b, taps) };
        let mut along = |tap: Tap| self.blend(b, picks, &[&[tap], taps].concat());
        match pick {
            Pick::One(tap) => along(tap),
            Pick::Blend(pair, weight) => {
                let [first, second] = pair.map(along);
                first.into_iter().zip(second).map(|(x, y)| self.mix(b, x, y, weight)).collect()
            }
        }
    }

    fn mix(&self, b: &mut Builder<'_>, x: Value, y: Value, weight: Value) -> Value {
        // The difference of two floats may overflow, or be NaN where they are both infinite.
        if matches!(self.image.binding.format.channel, ChannelType::F16 | ChannelType::F32) {
            let one = b.float(Type::F32, 1.0);
            let rest = b.binary(BinaryOp::FSub, one, weight);
            let first = b.binary(BinaryOp::FMul, rest, x);
            return b.mul_add(weight, y, first);
        }
        let difference = b.binary(BinaryOp::FSub, y, x);
        b.mul_add(weight, difference, x)
    }

    /// In every format, the border is a texel of zero bits.
    fn fetch(&self, b: &mut Builder<'_>, taps: &[Tap]) -> Vec<Value> {
        let at: Vec<_> = taps.iter().map(|tap| tap.index).collect();
        let mut words = self.image.load(b, self.shape, &at);
        let tests = taps.iter().filter_map(|tap| tap.is_inside);
        if let Some(is_inside) = tests.reduce(|x, y| b.binary(BinaryOp::And, x, y)) {
            let zero = b.constant(Type::I32, 0);
            words.iter_mut().for_each(|word| *word = b.select(is_inside, *word, zero));
        }
        self.codec.decode(b, self.image.binding.format, &words)
    }
}

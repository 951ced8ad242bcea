//! What the specification says that images hold and samplers read, in `f64`.

use offramp::{Addressing, ChannelOrder, ChannelType, Filter, Format, Sampler, Shape, f16};

/// Red, green, blue and alpha.
pub(super) type Color = [f64; 4];
/// x, y, and z or the layer.
pub(super) type Point = [f32; 4];

/// A type of image.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    /// In OpenCL C.
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    /// The axes that a sampler filters.
    pub(super) dimensions: usize,
}

pub(super) const BUFFER: Geometry =
    Geometry { name: "image1d_buffer_t", shape: Shape::d1_buffer(70), dimensions: 1 };
pub(super) const PLANE: Geometry =
    Geometry { name: "image2d_t", shape: Shape::d2(19, 6), dimensions: 2 };
/// Those that take a sampler.
pub(super) const SAMPLED: [Geometry; 5] = [
    Geometry { name: "image1d_t", shape: Shape::d1(21), dimensions: 1 },
    Geometry { name: "image1d_array_t", shape: Shape::d1_array(7, 3), dimensions: 1 },
    PLANE,
    Geometry { name: "image2d_array_t", shape: Shape::d2_array(5, 4, 3), dimensions: 2 },
    Geometry { name: "image3d_t", shape: Shape::d3(6, 5, 3), dimensions: 3 },
];

/// The modes of a sampler.
#[derive(Clone, Copy, Debug)]
pub(super) struct Modes {
    pub(super) normalized: bool,
    pub(super) addressing: Addressing,
    pub(super) filter: Filter,
}

impl Modes {
    pub(super) const fn pixels(addressing: Addressing, filter: Filter) -> Self {
        Self { normalized: false, addressing, filter }
    }

    pub(super) fn sampler(self) -> Sampler {
        let new = if self.normalized { Sampler::normalized } else { Sampler::pixels };
        new(self.addressing, self.filter)
    }

    /// The texels around `coordinate` along an axis of `size`, with their weights.
    fn taps(self, coordinate: f64, size: i64) -> Vec<(i64, f64)> {
        let folded = match self.addressing {
            Addressing::Repeat => coordinate.rem_euclid(1.0),
            Addressing::MirroredRepeat => 1.0 - (coordinate.rem_euclid(2.0) - 1.0).abs(),
            _ => coordinate,
        };
        let position = if self.normalized { folded * size as f64 } else { folded };
        let address = |index: f64| match self.addressing {
            Addressing::Repeat => (index as i64).rem_euclid(size),
            Addressing::Border => index as i64,
            _ => (index as i64).clamp(0, size - 1),
        };
        if self.filter == Filter::Nearest {
            return vec![(address(position.floor()), 1.0)];
        }
        let first = (position - 0.5).floor();
        let weight = position - 0.5 - first;
        vec![(address(first), 1.0 - weight), (address(first + 1.0), weight)]
    }
}

/// An image on the host, with no gaps between its texels.
pub(super) struct Picture {
    pub(super) geometry: Geometry,
    pub(super) format: Format,
    pub(super) bytes: Vec<u8>,
}

impl Picture {
    /// Seeded noise. Floats lie between -1 and 1.
    pub(super) fn noise(geometry: Geometry, format: Format) -> Self {
        let mut random = fastrand::Rng::with_seed(format.bytes() as u64);
        let length = geometry.shape.extent().iter().product::<usize>() * format.bytes();
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let number = 2.0 * random.f32() - 1.0;
            match format.channel {
                ChannelType::F32 => bytes.extend(number.to_le_bytes()),
                ChannelType::F16 => bytes.extend(f16::from_f32(number).to_le_bytes()),
                _ => bytes.push(random.u8(..)),
            }
        }
        Self { geometry, format, bytes }
    }

    pub(super) fn shape(&self) -> Shape {
        self.geometry.shape
    }

    /// The colour of a texel, or of the border.
    pub(super) fn texel(&self, at: [i64; 3]) -> Color {
        let [width, height, depth] = self.shape().extent().map(|size| size as i64);
        let is_inside =
            at.iter().zip([width, height, depth]).all(|(at, end)| (0..end).contains(at));
        if !is_inside {
            return color(self.format, &[0; 16]);
        }
        let index = (at[2] * height + at[1]) * width + at[0];
        color(self.format, &self.bytes[index as usize * self.format.bytes()..])
    }

    pub(super) fn sample(&self, modes: Modes, point: Point) -> Color {
        let extent = self.shape().extent();
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let (coordinate, size) = (f64::from(point[axis]), extent[axis] as i64);
            if axis < self.geometry.dimensions {
                return modes.taps(coordinate, size);
            }
            vec![((coordinate.round_ties_even() as i64).clamp(0, size - 1), 1.0)]
        });
        let mut sum = [0.0; 4];
        for &(z, deep) in &zs {
            for &(y, down) in &ys {
                for &(x, across) in &xs {
                    let texel = self.texel([x, y, z]);
                    sum.iter_mut().zip(texel).for_each(|(sum, x)| *sum += across * down * deep * x);
                }
            }
        }
        sum
    }
}

/// The channels in memory: `i` is an intensity, and `l` a luminance.
pub(super) fn letters(order: ChannelOrder) -> &'static str {
    match order {
        ChannelOrder::R | ChannelOrder::Depth => "r",
        ChannelOrder::A => "a",
        ChannelOrder::Rg => "rg",
        ChannelOrder::Ra => "ra",
        ChannelOrder::Rgba | ChannelOrder::Srgba => "rgba",
        ChannelOrder::Bgra | ChannelOrder::Sbgra => "bgra",
        ChannelOrder::Argb => "argb",
        ChannelOrder::Abgr => "abgr",
        ChannelOrder::Intensity => "i",
        ChannelOrder::Luminance => "l",
        _ => panic!("the model does not know {order:?}"),
    }
}

/// The components of a colour that a channel stands for. It stores the first.
pub(super) fn components(letter: char) -> std::ops::Range<usize> {
    match "rgba".find(letter) {
        Some(index) => index..index + 1,
        None if letter == 'l' => 0..3,
        None => 0..4,
    }
}

/// The number in the channel that `bytes` start with, before any scaling.
pub(super) fn stored(channel: ChannelType, bytes: &[u8]) -> f64 {
    let mut word = [0; 4];
    word[..channel.bytes()].copy_from_slice(&bytes[..channel.bytes()]);
    let bits = u32::from_le_bytes(word);
    match channel {
        ChannelType::Snorm8 | ChannelType::I8 => (bits as i8).into(),
        ChannelType::Snorm16 | ChannelType::I16 => (bits as i16).into(),
        ChannelType::I32 => (bits as i32).into(),
        ChannelType::F16 => f16::from_bits(bits as u16).into(),
        ChannelType::F32 => f32::from_bits(bits).into(),
        _ => bits.into(),
    }
}

/// The number that stands for 1 in a normalised channel.
pub(super) fn scale(channel: ChannelType) -> Option<f64> {
    match channel {
        ChannelType::Snorm8 => Some(127.0),
        ChannelType::Snorm16 => Some(32767.0),
        ChannelType::Unorm8 => Some(255.0),
        ChannelType::Unorm16 => Some(65535.0),
        _ => None,
    }
}

fn color(Format { order, channel }: Format, bytes: &[u8]) -> Color {
    let mut color = [0.0, 0.0, 0.0, 1.0];
    for (letter, bytes) in letters(order).chars().zip(bytes.chunks(channel.bytes())) {
        let number = stored(channel, bytes);
        let value = scale(channel).map_or(number, |scale| (number / scale).max(-1.0));
        color[components(letter)].fill(match value {
            _ if !order.is_srgb() || letter == 'a' => value,
            ..=0.04045 => value / 12.92,
            _ => ((value + 0.055) / 1.055).powf(2.4),
        });
    }
    color
}

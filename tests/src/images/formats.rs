//! Reading and writing every format.

use offramp::{Addressing, ChannelOrder, ChannelType, Filter, Format, Shape, f16};

use super::model::{Color, Geometry, Modes, PLANE, Picture, components, letters, scale, stored};
use super::{Bench, OWN, assert_near};
use crate::{Context, Outcome, cases};

cases!(images_formats: normalised, floats, integers, half_colors);

const SIDE: usize = 16;
const TEXELS: usize = SIDE * SIDE;
const SMOOTH: Modes = Modes::pixels(Addressing::Border, Filter::Linear);

/// The type of the colours that a kernel reads and writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lanes {
    Float,
    Half,
    Int,
    Uint,
    Depth,
}

impl Lanes {
    fn of(format: Format) -> Self {
        match format.channel {
            ChannelType::I8 | ChannelType::I16 | ChannelType::I32 => Self::Int,
            ChannelType::U8 | ChannelType::U16 | ChannelType::U32 => Self::Uint,
            _ if format.order == ChannelOrder::Depth => Self::Depth,
            _ => Self::Float,
        }
    }

    fn number(self, bits: u32) -> f64 {
        match self {
            Self::Int => (bits as i32).into(),
            Self::Uint => bits.into(),
            Self::Half => f16::from_f32(f32::from_bits(bits)).into(),
            Self::Float | Self::Depth => f32::from_bits(bits).into(),
        }
    }

    /// Colours of which many are out of any format's range.
    fn colors(self) -> Vec<[u32; 4]> {
        let mut random = fastrand::Rng::with_seed(2);
        let edges = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, 1.0, -1.0, 0.5, 1e-6, 7e4];
        let mut lane = |index: usize| match self {
            Self::Int | Self::Uint => (random.i32(..) >> random.u32(..32)) as u32,
            _ => edges.get(index).copied().unwrap_or(2.4 * random.f32() - 1.2).to_bits(),
        };
        (0..TEXELS).map(|index| [(); 4].map(|()| lane(index))).collect()
    }
}

/// What a channel stores for `value`, and how far off it may be.
fn written(format: Format, letter: char, value: f64) -> (f64, f64) {
    let (channel, bits) = (format.channel, 8 * format.channel.bytes() as i32);
    let Some(scale) = scale(channel) else {
        let exact = match Lanes::of(format) {
            Lanes::Int => value.clamp(-(2f64.powi(bits - 1)), 2f64.powi(bits - 1) - 1.0),
            Lanes::Uint => value.min(2f64.powi(bits) - 1.0),
            _ if channel == ChannelType::F16 => f16::from_f32(value as f32).into(),
            _ => value,
        };
        return (exact, 0.0);
    };
    let is_signed = matches!(channel, ChannelType::Snorm8 | ChannelType::Snorm16);
    let value = if value.is_nan() { 0.0 } else { value.clamp(-f64::from(is_signed), 1.0) };
    let value = match value {
        _ if !format.order.is_srgb() || letter == 'a' => value,
        ..0.003_130_8 => 12.92 * value,
        _ => 1.055 * value.powf(1.0 / 2.4) - 0.055,
    };
    (value * scale, 0.51)
}

fn check_written(format: Format, lanes: Lanes, colors: &[[u32; 4]], bytes: &[u8]) {
    for (color, texel) in colors.iter().zip(bytes.chunks(format.bytes())) {
        for (letter, bytes) in
            letters(format.order).chars().zip(texel.chunks(format.channel.bytes()))
        {
            let value = lanes.number(color[components(letter).start]);
            let (found, (expected, slack)) =
                (stored(format.channel, bytes), written(format, letter, value));
            let is_same = found.total_cmp(&expected).is_eq() || found.is_nan() && expected.is_nan();
            assert!(
                is_same || (found - expected).abs() <= slack,
                "{format:?} stores {value} as {found}, not {expected}"
            );
        }
    }
}

/// The ends of a normalised range are exact.
fn check_ends(format: Format, found: Color, expected: Color) {
    let is_exact = |(found, expected): (&f64, f64)| expected.fract() != 0.0 || *found == expected;
    assert!(found.iter().zip(expected).all(is_exact), "{format:?}: {found:?}, not {expected:?}");
}

impl Bench<'_> {
    pub(super) fn check_format(&self, format: Format, lanes: Lanes) -> Outcome {
        let (queue, shape) = (&self.context.queue, Shape::d2(SIDE, SIDE));
        let mut from = Picture::noise(Geometry { shape, ..PLANE }, format);
        if scale(format.channel).is_some() {
            // The greatest and least of every type.
            let ends = [[0xFF, 0xFF], [0xFF, 0x7F], [0x00, 0x80], [0x01, 0x80], [0x81, 0x00]];
            from.bytes[..size_of_val(&ends)].copy_from_slice(ends.as_flattened());
        }
        let (colors, mut to) = (lanes.colors(), self.context.device.image(shape, format)?);
        let mut out = queue.buffer::<[[u32; 4]; 3]>(TEXELS)?;
        let filter = if format.channel.is_integer() { Filter::Nearest } else { Filter::Linear };
        let smooth = Modes { filter, ..SMOOTH };
        let args =
            (&self.upload(&from)?, &mut to, smooth.sampler(), &queue.upload(&colors)?, &mut out);
        self.run(&format!("convert_{lanes:?}_texels").to_lowercase(), TEXELS, args)?;

        check_written(format, lanes, &colors, &queue.download_image::<u8>(&to)?);
        let rounding = if lanes == Lanes::Half { f64::from(f16::EPSILON) / 2.0 } else { 0.0 };
        for (index, found) in queue.download(&out)?.into_iter().enumerate() {
            let [own, shifted, blended] = found.map(|color| color.map(|bits| lanes.number(bits)));
            let [x, y] = [index % SIDE, index / SIDE].map(|at| at as i64);
            let what = || format!("{format:?} as {lanes:?} at {x}, {y}");
            assert_near(own, from.texel([x, y, 0]), rounding, what);
            check_ends(format, own, from.texel([x, y, 0]));
            assert_near(shifted, from.texel([x - 1, y - 1, 0]), rounding, what);
            let expected = from.sample(smooth, [x as f32 + 0.75, y as f32 + 0.75, 0.0, 0.0]);
            assert_near(blended, expected, rounding + self.tolerance(filter), what);
        }
        Ok(())
    }
}

fn every_format(context: &Context, is_wanted: fn(ChannelType) -> bool) -> Outcome {
    let bench = Bench::load(context, OWN)?;
    for &channel in ChannelType::ALL.iter().filter(|&&channel| is_wanted(channel)) {
        let formats = ChannelOrder::ALL.iter().map(|&order| Format::new(order, channel));
        for format in formats.filter(|format| format.is_valid()) {
            bench.check_format(format, Lanes::of(format))?;
        }
    }
    Ok(())
}

fn normalised(context: &Context) -> Outcome {
    every_format(context, |channel| scale(channel).is_some())
}

fn floats(context: &Context) -> Outcome {
    every_format(context, |channel| matches!(channel, ChannelType::F16 | ChannelType::F32))
}

fn integers(context: &Context) -> Outcome {
    every_format(context, ChannelType::is_integer)
}

fn half_colors(context: &Context) -> Outcome {
    let bench = Bench::load(context, OWN)?;
    let formats = [Format::RGBA8, Format::new(ChannelOrder::Rg, ChannelType::F16)];
    formats.into_iter().try_for_each(|format| bench.check_format(format, Lanes::Half))
}

//! Conversion between the bits of a texel, its channels and the colour that a kernel sees.

use offramp_ir::image::{ChannelOrder, ChannelType, Format};
use offramp_ir::{
    BinaryOp, Builder, CastOp, ExtOp, FloatCmp, Global, GlobalId, Module, Op, Space, Target, Type,
    Value,
};

use super::memory::WORD_BYTES;
use crate::emit::{Emit, int_range};

const WORD_BITS: u32 = WORD_BYTES * u8::BITS;
const ALPHA: usize = 3;
/// The floats from here to twice as much are the whole numbers, counted in their low bits.
const UNIT_STEPS: f32 = (1 << (f32::MANTISSA_DIGITS - 1)) as f32;

/// The sRGB curve of IEC 61966-2-1: a line up to a knee, and then an offset power.
mod srgb {
    pub(super) const LINEAR_KNEE: f64 = 0.003_130_8;
    pub(super) const SLOPE: f64 = 12.92;
    pub(super) const OFFSET: f64 = 0.055;
    pub(super) const GAMMA: f64 = 2.4;

    pub(super) fn to_linear(stored: f64) -> f64 {
        if stored <= LINEAR_KNEE * SLOPE {
            return stored / SLOPE;
        }
        ((stored + OFFSET) / (1.0 + OFFSET)).powf(GAMMA)
    }
}

/// Converts the texels of one kernel.
pub(super) struct Codec {
    has_fma: bool,
    /// The linear value of each sRGB byte, if some image needs them.
    srgb_table: Option<GlobalId>,
}

impl Codec {
    pub(super) fn new(
        module: &mut Module,
        mut formats: impl Iterator<Item = Format>,
        target: &Target,
    ) -> Self {
        let srgb_table = formats.any(|format| format.order.is_srgb()).then(|| {
            let linear = |byte| srgb::to_linear(f64::from(byte) / f64::from(u8::MAX)) as f32;
            let init: Vec<u8> = (0..=u8::MAX).flat_map(|byte| linear(byte).to_le_bytes()).collect();
            let table = Global::new("srgb", Space::Constant, init.len() as u64, WORD_BYTES);
            module.add_global(Global { init, ..table })
        });
        Self { has_fma: target.fma, srgb_table }
    }

    /// The channels in memory order: `i32` for an integer format, and otherwise `f32`.
    pub(super) fn decode(
        &self,
        b: &mut Builder<'_>,
        format: Format,
        words: &[Value],
    ) -> Vec<Value> {
        let width = stored_type(format.channel).bits();
        let channel = |(index, &component): (u32, &usize)| {
            let position = index * width;
            let (word, shift) = (words[(position / WORD_BITS) as usize], position % WORD_BITS);
            let table = self.srgb_table.filter(|_| format.order.is_srgb() && component != ALPHA);
            let is_unorm = matches!(format.channel, ChannelType::Unorm8 | ChannelType::Unorm16);
            if is_unorm && table.is_none() && self.has_fma {
                return decode_unorm(b, format.channel, word, shift);
            }
            let bits = bit_field(b, word, shift, format.channel);
            let Some(table) = table else { return decode_channel(b, format.channel, bits) };
            let table = b.global_addr(table, Space::Constant);
            let entry = b.ptr_index(table, bits, WORD_BYTES.into());
            b.load(Type::F32, entry, WORD_BYTES)
        };
        (0..).zip(format.order.components()).map(channel).collect()
    }

    /// The words of the texel that stores `color`.
    pub(super) fn encode(&self, b: &mut Builder<'_>, format: Format, color: Value) -> Vec<Value> {
        let stored = stored_type(format.channel);
        let color = b.promote_half(color);
        let color = b.reinterpret(color, channel_type(format).with_lanes(b.ty(color).lanes));
        let mut words =
            vec![b.constant(Type::I32, 0); format.bytes().div_ceil(WORD_BYTES as usize)];
        for (index, &component) in (0..).zip(format.order.components()) {
            let mut value = b.extract(color, component as u16);
            if format.order.is_srgb() && component != ALPHA {
                value = to_srgb(b, value);
            }
            let bits = encode_channel(b, format.channel, value);
            let bits = b.binary_imm(BinaryOp::And, bits, stored.mask());
            let position = index * stored.bits();
            let placed = b.binary_imm(BinaryOp::Shl, bits, (position % WORD_BITS).into());
            let word = &mut words[(position / WORD_BITS) as usize];
            *word = b.binary(BinaryOp::Or, *word, placed);
        }
        words
    }
}

/// The type of a decoded channel.
fn channel_type(format: Format) -> Type {
    if format.channel.is_integer() { Type::I32 } else { Type::F32 }
}

/// The `ty` that a kernel sees for a texel's channels. If it asks for integers of a format that has
/// none, or the reverse, it gets their bits.
pub(super) fn color(b: &mut Builder<'_>, format: Format, channels: &[Value], ty: Type) -> Value {
    let lane = channel_type(format);
    let mut color = [b.constant(lane, 0); 4];
    color[ALPHA] = if lane.is_float() { b.float(lane, 1.0) } else { b.constant(lane, 1) };
    match format.order {
        ChannelOrder::Intensity => color.fill(channels[0]),
        ChannelOrder::Luminance => color[..ALPHA].fill(channels[0]),
        order => order.components().iter().zip(channels).for_each(|(&to, &from)| color[to] = from),
    }
    let color = b.build(&color[..ty.lanes.into()]);
    if !ty.is_float() {
        return b.reinterpret(color, ty);
    }
    let color = b.reinterpret(color, Type::F32.with_lanes(ty.lanes));
    b.resize_float(color, ty)
}

/// `x` within bounds, and `low` for NaN.
pub(super) fn clamp(b: &mut Builder<'_>, x: Value, low: f64, high: f64) -> Value {
    let raised = b.binary_float(BinaryOp::FMax, x, low);
    b.binary_float(BinaryOp::FMin, raised, high)
}

/// The integer as wide as a channel.
fn stored_type(channel: ChannelType) -> Type {
    Type::int(channel.bytes() as u32 * u8::BITS).unwrap_or(Type::I32)
}

fn is_signed(channel: ChannelType) -> bool {
    use ChannelType as C;
    matches!(channel, C::Snorm8 | C::Snorm16 | C::I8 | C::I16 | C::I32)
}

/// The integer that stands for 1 in a normalised channel.
fn greatest(channel: ChannelType) -> f64 {
    int_range(stored_type(channel), is_signed(channel)).1 as f64
}

/// The `f32` nearest to what 1 stands for in a normalised channel.
fn step(channel: ChannelType) -> f64 {
    (greatest(channel).recip() as f32).into()
}

/// The channel that starts at bit `shift` of `word`, extended to 32 bits.
fn bit_field(b: &mut Builder<'_>, word: Value, shift: u32, channel: ChannelType) -> Value {
    let stored = stored_type(channel);
    if is_signed(channel) {
        let spare = WORD_BITS - stored.bits();
        let high = b.binary_imm(BinaryOp::Shl, word, (spare - shift).into());
        return b.binary_imm(BinaryOp::AShr, high, spare.into());
    }
    let low = b.binary_imm(BinaryOp::LShr, word, shift.into());
    b.binary_imm(BinaryOp::And, low, stored.mask())
}

/// Multiplying by the reciprocal of the greatest value stays within 1.5 ulp, and is exact at both
/// ends of the range.
fn decode_channel(b: &mut Builder<'_>, channel: ChannelType, bits: Value) -> Value {
    match channel {
        _ if channel.is_integer() => bits,
        ChannelType::F32 => b.reinterpret(bits, Type::F32),
        ChannelType::F16 => {
            let short = b.resize(bits, Type::I16, false);
            let half = b.reinterpret(short, Type::F16);
            b.promote_half(half)
        }
        _ => {
            let number = b.cast(CastOp::SiToFp, bits, Type::F32);
            let scaled = b.binary_float(BinaryOp::FMul, number, step(channel));
            if is_signed(channel) { b.binary_float(BinaryOp::FMax, scaled, -1.0) } else { scaled }
        }
    }
}

/// What [`decode_channel`] gives, with no conversion and few shifts. The channel's bits, where they
/// lie in their half of `word`, become the fraction of a power of two, which an `fma` takes off.
fn decode_unorm(b: &mut Builder<'_>, channel: ChannelType, word: Value, shift: u32) -> Value {
    let place = shift % u16::BITS;
    let half = b.binary_imm(BinaryOp::LShr, word, (shift - place).into());
    let bits = b.binary_imm(BinaryOp::And, half, stored_type(channel).mask() << place);
    let power = UNIT_STEPS / (1 << place) as f32;
    let sum = b.binary_imm(BinaryOp::Or, bits, power.to_bits().into());
    let sum = b.reinterpret(sum, Type::F32);
    let scale = b.float(Type::F32, step(channel));
    let excess = b.float(Type::F32, -f64::from(power) * step(channel));
    b.push(Op::Fma, Type::F32, &[sum, scale, excess])
}

/// An `i32` whose low bits store `value`, rounded to nearest and saturated. NaN becomes zero in a
/// normalised channel.
fn encode_channel(b: &mut Builder<'_>, channel: ChannelType, mut value: Value) -> Value {
    let (least, most) = int_range(stored_type(channel), is_signed(channel));
    match channel {
        ChannelType::F32 | ChannelType::I32 | ChannelType::U32 => b.bits_of(value),
        ChannelType::F16 => {
            let half = b.resize_float(value, Type::F16);
            let bits = b.bits_of(half);
            b.resize(bits, Type::I32, false)
        }
        ChannelType::U8 | ChannelType::U16 => b.binary_imm(BinaryOp::UMin, value, most),
        ChannelType::I8 | ChannelType::I16 => {
            let raised = b.binary_imm(BinaryOp::SMax, value, least);
            b.binary_imm(BinaryOp::SMin, raised, most)
        }
        _ => {
            let mut low = 0.0;
            if is_signed(channel) {
                let is_nan = b.fcmp(FloatCmp::Uno, value, value);
                (value, low) = (b.select_imm(is_nan, 0, value), -1.0);
            }
            let value = clamp(b, value, low, 1.0);
            let scaled = b.binary_float(BinaryOp::FMul, value, greatest(channel));
            // In the middle of that range of floats, the sum is rounded whatever its sign.
            let rounded = b.binary_float(BinaryOp::FAdd, scaled, 1.5 * f64::from(UNIT_STEPS));
            b.bits_of(rounded)
        }
    }
}

fn to_srgb(b: &mut Builder<'_>, linear: Value) -> Value {
    let linear = clamp(b, linear, 0.0, 1.0);
    let exponent = b.float(Type::F32, srgb::GAMMA.recip());
    let power = b.push(Op::Ext(ExtOp::Powr), Type::F32, &[linear, exponent]);
    let scaled = b.binary_float(BinaryOp::FMul, power, 1.0 + srgb::OFFSET);
    let curve = b.binary_float(BinaryOp::FSub, scaled, srgb::OFFSET);
    let line = b.binary_float(BinaryOp::FMul, linear, srgb::SLOPE);
    let is_dark = b.fcmp_float(FloatCmp::Olt, linear, srgb::LINEAR_KNEE);
    b.select(is_dark, line, curve)
}

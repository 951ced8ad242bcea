//! What a backend's texture units are asked to sample.

use crate::Address;

/// How the channels of a texture's pixels are stored, and so what a fetch gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texel {
    /// Unsigned integers, fetched as floats from 0 to 1.
    Unorm,
    /// Signed integers, fetched as floats from -1 to 1.
    Snorm,
    /// Unsigned integers, fetched as they are.
    Unsigned,
    /// Signed integers, fetched as they are.
    Signed,
    /// Floats, fetched in single precision.
    Float,
}

/// What a fetch outside a texture gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// The nearest pixel inside.
    Clamp,
    /// Zeros.
    Border,
    /// The texture again.
    Wrap,
    /// The texture again, flipped every other time.
    Mirror,
}

/// The pixels under a texture. A fetch gives their channels in memory order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pixels {
    /// The first one.
    pub address: Address,
    /// Width, height and depth.
    pub extent: [usize; 3],
    /// Whether fetches take three coordinates and not two. Such a texture samples a copy of the
    /// pixels, which [`Backend::refresh_texture`](crate::Backend::refresh_texture) makes.
    pub is_volume: bool,
    /// Bytes from one row to the next.
    pub row_pitch: usize,
    /// Bytes from one slice to the next.
    pub slice_pitch: usize,
    /// 1, 2 or 4.
    pub channels: usize,
    /// 1, 2 or 4.
    pub channel_bytes: usize,
    /// What a channel holds.
    pub texel: Texel,
}

/// How a texture is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampling {
    /// Whether coordinates run from 0 to 1, and not in pixels.
    pub normalized: bool,
    /// Whether neighbouring pixels are blended.
    pub linear: bool,
    /// What lies outside.
    pub edge: Edge,
}

/// A backend's texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawTexture {
    /// What a kernel fetches from.
    pub handle: u64,
    /// The backend's name for a volume's copy of its pixels.
    pub copy: usize,
}

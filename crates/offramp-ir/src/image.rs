//! What compiled code and the runtime agree on about images and samplers.
//!
//! An image is pitched linear memory. A kernel gets its [`Descriptor`] by value, and is compiled
//! for the descriptor's [`Binding`] and for the bits of each [`Sampler`] argument.
//!
//! Whatever the shape, x runs along a row, y over rows, and z or the layer over slices: a layer of a
//! 1D array is a slice of one row.

pub use crate::ImageShape as Kind;

/// Declares an enumeration whose variants have the numbers that SPIR-V or OpenCL C gives them.
macro_rules! numbered {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $number:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* $variant = $number,)*
        }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The variant whose discriminant is `number`.
            pub fn from_number(number: u32) -> Option<Self> {
                Self::ALL.iter().copied().find(|&variant| variant as u32 == number)
            }
        }
    };
}

numbered! {
    /// The channels of a pixel, in memory order. OpenCL's `CL_R` and so on are these plus 0x10B0.
    #[non_exhaustive]
    ChannelOrder {
        /// Red.
        R = 0,
        /// Alpha.
        A = 1,
        /// Red, green.
        Rg = 2,
        /// Red, alpha.
        Ra = 3,
        /// Red, green, blue, alpha.
        Rgba = 5,
        /// Blue, green, red, alpha.
        Bgra = 6,
        /// Alpha, red, green, blue.
        Argb = 7,
        /// One value that reads as all four channels.
        Intensity = 8,
        /// One value that reads as red, green and blue.
        Luminance = 9,
        /// One depth value.
        Depth = 13,
        /// Red, green and blue in the sRGB curve, then linear alpha.
        Srgba = 17,
        /// Blue, green and red in the sRGB curve, then linear alpha.
        Sbgra = 18,
        /// Alpha, blue, green, red.
        Abgr = 19,
    }
}

numbered! {
    /// How one channel is stored. OpenCL's `CL_SNORM_INT8` and so on are these plus 0x10D0.
    #[non_exhaustive]
    ChannelType {
        /// An `i8` that stands for -1 to 1.
        Snorm8 = 0,
        /// An `i16` that stands for -1 to 1.
        Snorm16 = 1,
        /// A `u8` that stands for 0 to 1.
        Unorm8 = 2,
        /// A `u16` that stands for 0 to 1.
        Unorm16 = 3,
        /// An `i8`.
        I8 = 7,
        /// An `i16`.
        I16 = 8,
        /// An `i32`.
        I32 = 9,
        /// A `u8`.
        U8 = 10,
        /// A `u16`.
        U16 = 11,
        /// A `u32`.
        U32 = 12,
        /// A 16-bit float.
        F16 = 13,
        /// An `f32`.
        F32 = 14,
    }
}

numbered! {
    /// What a sampler does with coordinates outside the image.
    #[non_exhaustive]
    Addressing {
        /// The kernel promises that there are none.
        None = 0,
        /// Takes the nearest pixel of the edge.
        ClampToEdge = 2,
        /// Gives the border colour: zero, with an alpha of one if the format has no alpha.
        Border = 4,
        /// Tiles the image. Needs normalised coordinates.
        Repeat = 6,
        /// Tiles the image, flipping every other tile. Needs normalised coordinates.
        MirroredRepeat = 8,
    }
}

numbered! {
    /// How a sampler reads between the centres of pixels.
    #[non_exhaustive]
    Filter {
        /// Takes the pixel that holds the point.
        Nearest = 0x10,
        /// Blends the two, four or eight pixels around the point.
        Linear = 0x20,
    }
}

impl ChannelOrder {
    /// For each channel in memory, the component of a colour (0 is red, 3 is alpha) that it stores.
    pub fn components(self) -> &'static [usize] {
        match self {
            Self::R | Self::Intensity | Self::Luminance | Self::Depth => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Ra => &[0, 3],
            Self::Rgba | Self::Srgba => &[0, 1, 2, 3],
            Self::Bgra | Self::Sbgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
            Self::Abgr => &[3, 2, 1, 0],
        }
    }

    /// Whether colours are stored in the sRGB curve.
    pub fn is_srgb(self) -> bool {
        matches!(self, Self::Srgba | Self::Sbgra)
    }
}

impl ChannelType {
    /// The size of one channel.
    pub fn bytes(self) -> usize {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::I8 | Self::U8 => 1,
            Self::Snorm16 | Self::Unorm16 | Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
        }
    }

    /// Whether kernels see integers, not floats.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::U8 | Self::U16 | Self::U32)
    }
}

/// How a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// Its channels.
    pub order: ChannelOrder,
    /// The type of each.
    pub channel: ChannelType,
}

impl Format {
    /// Four bytes that stand for red, green, blue and alpha from 0 to 1.
    pub const RGBA8: Self = Self::new(ChannelOrder::Rgba, ChannelType::Unorm8);
    /// Four floats.
    pub const RGBA32F: Self = Self::new(ChannelOrder::Rgba, ChannelType::F32);
    /// One byte that stands for 0 to 1.
    pub const R8: Self = Self::new(ChannelOrder::R, ChannelType::Unorm8);
    /// One float.
    pub const R32F: Self = Self::new(ChannelOrder::R, ChannelType::F32);

    /// These channels, each of this type.
    pub const fn new(order: ChannelOrder, channel: ChannelType) -> Self {
        Self { order, channel }
    }

    /// The size of a pixel: a power of two.
    pub fn bytes(self) -> usize {
        self.order.components().len() * self.channel.bytes()
    }

    /// Whether OpenCL pairs this order with this type.
    pub fn is_valid(self) -> bool {
        use ChannelOrder as Order;
        match self.order {
            Order::R | Order::A | Order::Rg | Order::Ra | Order::Rgba => true,
            Order::Bgra | Order::Argb | Order::Abgr => self.channel.bytes() == 1,
            Order::Intensity | Order::Luminance => !self.channel.is_integer(),
            Order::Depth => matches!(self.channel, ChannelType::Unorm16 | ChannelType::F32),
            Order::Srgba | Order::Sbgra => self.channel == ChannelType::Unorm8,
        }
    }
}

/// How a kernel reads an image at a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1 across the image, and not in pixels.
    pub normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// What lies between pixels.
    pub filter: Filter,
}

impl Sampler {
    const NORMALIZED_BIT: u32 = 1;
    const ADDRESSING_BITS: u32 = 0xE;

    /// A sampler whose coordinates count pixels.
    pub const fn pixels(addressing: Addressing, filter: Filter) -> Self {
        Self { normalized: false, addressing, filter }
    }

    /// A sampler whose coordinates run from 0 to 1.
    pub const fn normalized(addressing: Addressing, filter: Filter) -> Self {
        Self { normalized: true, addressing, filter }
    }

    /// OpenCL C's `CLK_` bits.
    pub const fn to_bits(self) -> u32 {
        self.normalized as u32 | self.addressing as u32 | self.filter as u32
    }

    /// Reads `CLK_` bits. Those that name no mode give the nearest pixel, clamped to the edge.
    pub fn from_bits(bits: u32) -> Self {
        let addressing = Addressing::from_number(bits & Self::ADDRESSING_BITS);
        let is_linear = bits & Filter::Linear as u32 != 0;
        Self {
            normalized: bits & Self::NORMALIZED_BIT != 0,
            addressing: addressing.unwrap_or(Addressing::ClampToEdge),
            filter: if is_linear { Filter::Linear } else { Filter::Nearest },
        }
    }
}

/// What code for an image argument may assume.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The image's shape, which need not be the one that the kernel declares.
    pub kind: Kind,
    /// Its pixels. Their addresses are aligned to their size.
    pub format: Format,
    /// Whether every byte lies less than 2 GiB from the first.
    pub is_small: bool,
    /// Whether the runtime can supply [`Hidden::Texture`](crate::lower::Hidden::Texture) for it.
    pub has_textures: bool,
}

impl Default for Binding {
    /// What a kernel is compiled for when no launch is in view.
    fn default() -> Self {
        Self { kind: Kind::D2, format: Format::RGBA32F, is_small: false, has_textures: false }
    }
}

impl Binding {
    /// Packs the fields, lowest first, into 5, 4, 3, 1 and 1 bits.
    pub fn to_bits(self) -> u16 {
        self.format.order as u16
            | (self.format.channel as u16) << 5
            | (self.kind as u16) << 9
            | u16::from(self.is_small) << 12
            | u16::from(self.has_textures) << 13
    }

    /// The reverse of [`to_bits`](Self::to_bits).
    pub fn from_bits(bits: u16) -> Option<Self> {
        let field = |shift: u32, width: u32| u32::from(bits) >> shift & ((1 << width) - 1);
        let order = ChannelOrder::from_number(field(0, 5))?;
        Some(Self {
            format: Format::new(order, ChannelType::from_number(field(5, 4))?),
            kind: *Kind::ALL.get(field(9, 3) as usize)?,
            is_small: field(12, 1) != 0,
            has_textures: field(13, 1) != 0,
        })
    }
}

/// An image argument in the argument block. Each size is at least 1, whatever the image's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Descriptor {
    /// The address of the first pixel.
    pub data: u64,
    /// Bytes from one slice or layer to the next.
    pub slice_pitch: u64,
    /// Bytes from one row to the next.
    pub row_pitch: u32,
    /// Pixels in a row.
    pub width: u32,
    /// Rows in a slice.
    pub height: u32,
    /// Slices or layers.
    pub depth: u16,
    /// [`Binding::to_bits`].
    pub binding: u16,
}

impl Descriptor {
    /// Its size in the argument block, where it is aligned to 8.
    pub const BYTES: usize = size_of::<Self>();

    /// The bytes of the argument.
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        // SAFETY: the fields are integers that fill the structure, with no padding.
        unsafe { std::mem::transmute(self) }
    }

    /// The reverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        // SAFETY: any bits are valid for each field.
        unsafe { std::mem::transmute(bytes) }
    }
}

//! The texture objects of an image: one for each sampler that a kernel has fetched with.

use std::sync::Arc;

use offramp_compiler::ir::image::{Addressing, ChannelType, Filter, Kind, Sampler};
use offramp_core::sync::Mutex;
use offramp_core::{Edge, Pixels, RawTexture, Result, Sampling, Texel};
use smallvec::SmallVec;

use super::{ImageArg, ImageLayout};
use crate::memory::INLINE_USES;
use crate::timeline::{Op, Task};
use crate::{Access, Blocking, Device, Location, Memory, Queue, Use};

#[derive(Default)]
pub(super) struct Textures(Mutex<Vec<Texture>>);

struct Texture {
    sampler: Sampler,
    raw: RawTexture,
    /// No bytes, at the texture's handle. Work that lists it keeps the texture alive, and is
    /// ordered against refreshes.
    token: Memory,
    /// The revision of the pixels that a volume's copy holds.
    copied: Option<u64>,
}

/// Destroys a texture when its token's work is done.
struct Owner(Device, RawTexture);

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the texture is this backend's, and all work that lists its token has finished.
        unsafe { self.0.backend().destroy_texture(self.1) };
    }
}

/// Whether the texture units of `device` can sample the image at `start`.
pub(super) fn is_possible(device: Device, start: Location, layout: &ImageLayout) -> bool {
    matches!(layout.kind(), Kind::D2 | Kind::D3)
        && !start.is_host_addressable()
        && device.backend().takes_texture(&pixels(start.address(), layout))
}

fn pixels(address: u64, layout: &ImageLayout) -> Pixels {
    let format = layout.format();
    let texel = match format.channel {
        ChannelType::Unorm8 | ChannelType::Unorm16 => Texel::Unorm,
        ChannelType::Snorm8 | ChannelType::Snorm16 => Texel::Snorm,
        ChannelType::U8 | ChannelType::U16 | ChannelType::U32 => Texel::Unsigned,
        ChannelType::I8 | ChannelType::I16 | ChannelType::I32 => Texel::Signed,
        _ => Texel::Float,
    };
    Pixels {
        address,
        extent: layout.extent(),
        is_volume: layout.kind() == Kind::D3,
        row_pitch: layout.row_pitch(),
        slice_pitch: layout.slice_pitch(),
        channels: format.order.components().len(),
        channel_bytes: format.channel.bytes(),
        texel,
    }
}

fn sampling(sampler: Sampler) -> Sampling {
    let edge = match sampler.addressing {
        Addressing::Border => Edge::Border,
        Addressing::Repeat => Edge::Wrap,
        Addressing::MirroredRepeat => Edge::Mirror,
        _ => Edge::Clamp,
    };
    Sampling { normalized: sampler.normalized, linear: sampler.filter == Filter::Linear, edge }
}

impl ImageArg<'_> {
    /// Readies the texture for `sampler`, for the next launch on `queue`. That launch must read the
    /// result, whose address is the texture's handle.
    ///
    /// # Safety
    /// The image's memory may be read at this place in the queue, given `uses`.
    pub(crate) unsafe fn texture(
        &self,
        queue: &Queue,
        sampler: Sampler,
        uses: &[Use<'_>],
    ) -> Result<Memory> {
        let (device, pixels) =
            (self.image.device, pixels(self.image.descriptor.data, &self.image.layout));
        let mut textures = self.image.textures.0.lock();
        let index = match textures.iter().position(|texture| texture.sampler == sampler) {
            Some(index) => index,
            None => {
                // SAFETY: kernels ask only for the textures of an image that `is_possible`.
                let raw = device.with_room(|| unsafe {
                    device.backend().create_texture(&pixels, sampling(sampler))
                })?;
                let owner = Arc::new(Owner(device, raw));
                let token = Memory::variable(device, raw.handle, 0, true, owner);
                textures.push(Texture { sampler, raw, token, copied: None });
                textures.len() - 1
            }
        };
        let texture = &mut textures[index];
        // A recording runs later and often, so it refreshes each time.
        let revision = self.revision.filter(|_| !queue.is_recorder());
        if pixels.is_volume && (revision.is_none() || revision != texture.copied) {
            let raw = texture.raw;
            // SAFETY: the token keeps the texture alive, and the caller vouches for the pixels.
            let refresh = Task::quick(move |turn| unsafe {
                turn.with_queue(|queue| device.backend().refresh_texture(queue, raw, &pixels))
            });
            let mut uses: SmallVec<[Use<'_>; INLINE_USES]> =
                uses.iter().map(|one| Use { access: Access::Read, ..*one }).collect();
            uses.push(Use { memory: &texture.token, access: Access::Write });
            // SAFETY: as above, and the refresh is ordered as a write of the texture.
            unsafe { queue.push(Op::Task(refresh), &uses, Blocking::No) }?;
            drop(uses);
            texture.copied = revision;
        }
        Ok(texture.token.clone())
    }
}

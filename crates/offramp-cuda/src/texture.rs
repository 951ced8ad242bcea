//! Texture objects. A flat one reads pitched memory in place; a volume needs a CUDA array.

use std::ptr::null_mut;

use cudarc::driver::sys::{
    self, CUDA_ARRAY3D_DESCRIPTOR, CUDA_MEMCPY3D, CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC,
    CUaddress_mode, CUarray, CUarray_format, CUfilter_mode, CUmemorytype, CUresourcetype, CUstream,
};
use offramp_core::{Edge, Pixels, RawTexture, Rect, Result, Sampling, Texel};
use offramp_driver::call;

use crate::api::Api;
use crate::driver::describe_copy;

/// What one device's texture units ask of their pixels.
pub(crate) struct TextureLimits {
    pub(crate) base_alignment: u64,
    pub(crate) pitch_alignment: usize,
    /// The largest width, height and pitch of a flat texture.
    pub(crate) flat: [usize; 3],
    /// The largest width, height and depth of a volume.
    pub(crate) volume: [usize; 3],
}

impl TextureLimits {
    pub(crate) fn allow(&self, pixels: &Pixels) -> bool {
        let [width, height, _] = pixels.extent;
        let within = |sizes: [usize; 3], most: [usize; 3]| (0..3).all(|at| sizes[at] <= most[at]);
        if pixels.is_volume {
            // A copy steps from slice to slice in whole rows.
            return within(pixels.extent, self.volume)
                && i32::try_from(pixels.row_pitch).is_ok()
                && pixels.slice_pitch.is_multiple_of(pixels.row_pitch);
        }
        within([width, height, pixels.row_pitch], self.flat)
            && pixels.address.is_multiple_of(self.base_alignment)
            && pixels.row_pitch.is_multiple_of(self.pitch_alignment)
    }
}

fn format(pixels: &Pixels) -> CUarray_format {
    use CUarray_format as Format;
    match (pixels.texel, pixels.channel_bytes) {
        (Texel::Float, 2) => Format::CU_AD_FORMAT_HALF,
        (Texel::Float, _) => Format::CU_AD_FORMAT_FLOAT,
        (Texel::Unorm | Texel::Unsigned, 1) => Format::CU_AD_FORMAT_UNSIGNED_INT8,
        (Texel::Unorm | Texel::Unsigned, 2) => Format::CU_AD_FORMAT_UNSIGNED_INT16,
        (Texel::Unorm | Texel::Unsigned, _) => Format::CU_AD_FORMAT_UNSIGNED_INT32,
        (Texel::Snorm | Texel::Signed, 1) => Format::CU_AD_FORMAT_SIGNED_INT8,
        (Texel::Snorm | Texel::Signed, 2) => Format::CU_AD_FORMAT_SIGNED_INT16,
        (Texel::Snorm | Texel::Signed, _) => Format::CU_AD_FORMAT_SIGNED_INT32,
    }
}

fn describe_sampling(texel: Texel, sampling: Sampling) -> CUDA_TEXTURE_DESC {
    let mode = match sampling.edge {
        Edge::Clamp => CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
        Edge::Border => CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
        Edge::Wrap => CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
        Edge::Mirror => CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
    };
    let is_integer = matches!(texel, Texel::Unsigned | Texel::Signed);
    let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
    let point = CUfilter_mode::CU_TR_FILTER_MODE_POINT;
    CUDA_TEXTURE_DESC {
        addressMode: [mode; 3],
        // The driver refuses to blend integers.
        filterMode: if sampling.linear && !is_integer {
            CUfilter_mode::CU_TR_FILTER_MODE_LINEAR
        } else {
            point
        },
        flags: flag(is_integer, sys::CU_TRSF_READ_AS_INTEGER)
            | flag(sampling.normalized, sys::CU_TRSF_NORMALIZED_COORDINATES),
        maxAnisotropy: 0,
        mipmapFilterMode: point,
        mipmapLevelBias: 0.0,
        minMipmapLevelClamp: 0.0,
        maxMipmapLevelClamp: 0.0,
        borderColor: [0.0; 4],
        reserved: [0; 12],
    }
}

/// # Safety
/// The device is current, and its limits allow `pixels`.
pub(crate) unsafe fn create(api: &Api, pixels: &Pixels, sampling: Sampling) -> Result<RawTexture> {
    let ([width, height, depth], channels) = (pixels.extent, pixels.channels as u32);
    // SAFETY: zeros are a value of the structure, whose first resource type is the array.
    let mut resource: CUDA_RESOURCE_DESC = unsafe { std::mem::zeroed() };
    let mut array: CUarray = null_mut();
    if pixels.is_volume {
        let shape = CUDA_ARRAY3D_DESCRIPTOR {
            Width: width,
            Height: height,
            Depth: depth,
            Format: format(pixels),
            NumChannels: channels,
            Flags: 0,
        };
        // SAFETY: the driver reads the shape and writes the handle.
        unsafe { call!(api.cuArray3DCreate_v2(&raw mut array, &raw const shape)) }?;
        resource.res.array.hArray = array;
    } else {
        resource.resType = CUresourcetype::CU_RESOURCE_TYPE_PITCH2D;
        resource.res.pitch2D.devPtr = pixels.address;
        resource.res.pitch2D.format = format(pixels);
        resource.res.pitch2D.numChannels = channels;
        resource.res.pitch2D.width = width;
        resource.res.pitch2D.height = height;
        resource.res.pitch2D.pitchInBytes = pixels.row_pitch;
    }
    let (sampling, mut handle) = (describe_sampling(pixels.texel, sampling), 0);
    // SAFETY: the driver reads both descriptions and writes the handle. Nothing else has the array.
    unsafe {
        let (resource, sampling) = (&raw const resource, &raw const sampling);
        call!(api.cuTexObjectCreate(&raw mut handle, resource, sampling, std::ptr::null()))
            .inspect_err(|_| drop(destroy_array(api, array)))
    }?;
    Ok(RawTexture { handle, copy: array.expose_provenance() })
}

/// # Safety
/// The device is current, and the contract of `Backend::refresh_texture` holds.
pub(crate) unsafe fn refresh(
    api: &Api,
    stream: CUstream,
    texture: RawTexture,
    pixels: &Pixels,
) -> Result<()> {
    let [width, height, depth] = pixels.extent;
    let source = Rect { address: pixels.address, pitch: pixels.row_pitch };
    let row_bytes = width * pixels.channels * pixels.channel_bytes;
    let copy = CUDA_MEMCPY3D {
        srcHeight: pixels.slice_pitch / pixels.row_pitch,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_ARRAY,
        dstArray: std::ptr::with_exposed_provenance_mut(texture.copy),
        Depth: depth,
        ..describe_copy(Rect { address: 0, pitch: 0 }, source, row_bytes, height)
    };
    // SAFETY: the caller vouches for the pixels, and the array has their shape.
    unsafe { call!(api.cuMemcpy3DAsync_v2(&raw const copy, stream)) }
}

/// # Safety
/// The device is current, and nothing uses the texture.
pub(crate) unsafe fn destroy(api: &Api, texture: RawTexture) -> Result<()> {
    // SAFETY: `create` made both, and the caller gives them up.
    unsafe {
        let destroyed = call!(api.cuTexObjectDestroy(texture.handle));
        destroyed.and(destroy_array(api, std::ptr::with_exposed_provenance_mut(texture.copy)))
    }
}

/// # Safety
/// The device is current, and `array` is null or live and unused.
unsafe fn destroy_array(api: &Api, array: CUarray) -> Result<()> {
    // SAFETY: the caller gives the array up.
    if array.is_null() { Ok(()) } else { unsafe { call!(api.cuArrayDestroy(array)) } }
}

//! OpenCL's numbers for the types and formats of images.

use std::sync::Arc;

use offramp_runtime::compiler::ir::image::{ChannelOrder, ChannelType, Format, Kind};
use opencl_sys::{self as cl, cl_image_format, cl_mem_flags, cl_mem_object_type, cl_uint};

use super::buffer::{HOST_MEMORY, check_flags};
use crate::core::Context;
use crate::error::{Result, error, require};
use crate::ffi::ListOut;

/// The channel orders and the channel types are numbered from these.
const FIRST_ORDER: cl_uint = cl::CL_R;
const FIRST_TYPE: cl_uint = cl::CL_SNORM_INT8;

pub(super) fn object_type(kind: Kind) -> cl_mem_object_type {
    match kind {
        Kind::D1 => cl::CL_MEM_OBJECT_IMAGE1D,
        Kind::D1Buffer => cl::CL_MEM_OBJECT_IMAGE1D_BUFFER,
        Kind::D1Array => cl::CL_MEM_OBJECT_IMAGE1D_ARRAY,
        Kind::D2 => cl::CL_MEM_OBJECT_IMAGE2D,
        Kind::D2Array => cl::CL_MEM_OBJECT_IMAGE2D_ARRAY,
        Kind::D3 => cl::CL_MEM_OBJECT_IMAGE3D,
    }
}

pub(super) fn kind_of(number: cl_mem_object_type) -> Result<Kind> {
    let kind = Kind::ALL.iter().copied().find(|&kind| object_type(kind) == number);
    kind.ok_or_else(|| error!(CL_INVALID_VALUE, "{number:#x} is not a type of image"))
}

/// Whether OpenCL gives it a slice pitch.
pub(super) fn has_slices(kind: Kind) -> bool {
    matches!(kind, Kind::D1Array | Kind::D2Array | Kind::D3)
}

pub(super) fn numbers_of(format: Format) -> cl_image_format {
    cl_image_format {
        image_channel_order: FIRST_ORDER + format.order as cl_uint,
        image_channel_data_type: FIRST_TYPE + format.channel as cl_uint,
    }
}

/// The format with these numbers, if images of this kind can have it.
pub(super) fn format_of(numbers: Option<cl_image_format>, kind: Kind) -> Result<Format> {
    let cl_image_format { image_channel_order: order, image_channel_data_type: channel } = numbers
        .ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the image's format is null"))?;
    require!(
        is_defined(order, channel),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "OpenCL has no format of channel order {order:#x} and channel type {channel:#x}"
    );
    let parts = ChannelOrder::from_number(order - FIRST_ORDER)
        .zip(ChannelType::from_number(channel - FIRST_TYPE));
    let format = parts.map(|(order, channel)| Format::new(order, channel));
    format.filter(|&format| is_supported(format, kind)).ok_or_else(|| {
        error!(
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "this type of image cannot have channel order {order:#x} with channel type \
             {channel:#x}\nhelp: clGetSupportedImageFormats lists what it can have"
        )
    })
}

/// Whether OpenCL knows both numbers. A type that packs a whole pixel suits only some orders.
fn is_defined(order: cl_uint, channel: cl_uint) -> bool {
    match channel {
        cl::CL_UNORM_SHORT_565 | cl::CL_UNORM_SHORT_555 | cl::CL_UNORM_INT_101010 => {
            [cl::CL_RGB, cl::CL_RGBx].contains(&order)
        }
        cl::CL_UNORM_INT_101010_2 => order == cl::CL_RGBA,
        _ => {
            (FIRST_ORDER..=cl::CL_ABGR).contains(&order)
                && (FIRST_TYPE..=cl::CL_UNORM_INT_101010_2).contains(&channel)
        }
    }
}

fn is_supported(format: Format, kind: Kind) -> bool {
    let is_flat = matches!(kind, Kind::D2 | Kind::D2Array);
    format.is_valid() && (is_flat || format.order != ChannelOrder::Depth)
}

/// Kernels read and write every format, so the flags select nothing.
pub(crate) fn supported(
    _: Arc<Context>,
    flags: cl_mem_flags,
    object_type: cl_mem_object_type,
    out: ListOut<cl_image_format>,
) -> Result {
    check_flags(flags, HOST_MEMORY | cl::CL_MEM_KERNEL_READ_AND_WRITE)?;
    let kind = kind_of(object_type)?;
    require!(out.room() != Some(0), CL_INVALID_VALUE, "the list has no room");
    let in_order =
        |&order| ChannelType::ALL.iter().map(move |&channel| Format::new(order, channel));
    let formats = ChannelOrder::ALL.iter().flat_map(in_order);
    let formats = formats.filter(|&format| is_supported(format, kind));
    out.count.set(formats.clone().count() as cl_uint);
    out.fill(formats.map(numbers_of));
    Ok(())
}

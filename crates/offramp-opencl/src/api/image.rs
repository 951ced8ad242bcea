//! Creating images and asking about them.

use std::sync::Arc;

use offramp_runtime::compiler::ir::image::{ChannelOrder, Format, Kind};
use offramp_runtime::{Address, ImageLayout};
use opencl_sys::{self as cl, cl_image_desc, cl_image_format, cl_mem_flags, cl_uint};

use super::buffer::{check_host_memory, check_no_properties, inherited_flags, own_flags};
use super::image_format::{format_of, has_slices, kind_of, numbers_of};
use crate::core::{Buffer, Context};
use crate::error::{Error, Result, error, require};
use crate::ffi::{HostPointer, InfoOut, Input, Properties, Triple};
use crate::handle::{self, Object, Raw};

pub(crate) fn create(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: Input<cl_image_format>,
    description: Input<cl_image_desc>,
    host: HostPointer,
) -> Result<Raw> {
    create_with_properties(context, Properties::default(), flags, format, description, host)
}

pub(crate) fn create_with_properties(
    context: Arc<Context>,
    properties: Properties,
    flags: cl_mem_flags,
    Input(format): Input<cl_image_format>,
    Input(description): Input<cl_image_desc>,
    host: HostPointer,
) -> Result<Raw> {
    check_no_properties(&properties)?;
    let description = description
        .ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "the image's description is null"))?;
    let kind = kind_of(description.image_type).map_err(bad_description)?;
    require!(
        description.num_mip_levels == 0 && description.num_samples == 0,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "images have neither mipmaps nor samples"
    );
    let request = Request { kind, format: format_of(format, kind)?, description };
    if description.buffer.is_null() {
        let flags = own_flags(flags)?;
        let layout = request.layout_of_own(host)?;
        let host = check_host_memory(&context, flags, host, layout.byte_len())?;
        return Ok(Buffer::create_image(&context, properties, flags, layout, host)?.retain());
    }
    let parent = handle::find::<Buffer>(description.buffer).map_err(bad_description)?;
    context.expect_own("image's memory object", &parent.context).map_err(bad_description)?;
    let flags = inherited_flags(&parent, flags)?;
    require!(host.0.is_null(), CL_INVALID_HOST_PTR, "the image has a memory object for its pixels");
    let layout = match parent.image() {
        Some(image) => request.layout_over_image(&image.stated)?,
        None => request.layout_over_buffer(&parent)?,
    };
    Ok(parent.view_as_image(properties, flags, layout)?.retain())
}

fn bad_description(error: Error) -> Error {
    error.with_code(cl::CL_INVALID_IMAGE_DESCRIPTOR)
}

pub(crate) fn create_2d(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: Input<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: HostPointer,
) -> Result<Raw> {
    let description = describe(cl::CL_MEM_OBJECT_IMAGE2D, [width, height, 0], row_pitch, 0);
    create(context, flags, format, description, host).map_err(as_in_opencl_1_1)
}

pub(crate) fn create_3d(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: Input<cl_image_format>,
    (width, height, depth): (usize, usize, usize),
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
) -> Result<Raw> {
    require!(depth > 1, CL_INVALID_IMAGE_SIZE, "this call needs two slices or more, not {depth}");
    let description =
        describe(cl::CL_MEM_OBJECT_IMAGE3D, [width, height, depth], row_pitch, slice_pitch);
    create(context, flags, format, description, host).map_err(as_in_opencl_1_1)
}

fn describe(
    image_type: cl::cl_mem_object_type,
    [image_width, image_height, image_depth]: Triple,
    image_row_pitch: usize,
    image_slice_pitch: usize,
) -> Input<cl_image_desc> {
    Input(Some(cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: Raw::default(),
    }))
}

/// The calls that take no description count a bad pitch as a bad size.
fn as_in_opencl_1_1(error: Error) -> Error {
    match error.code {
        cl::CL_INVALID_IMAGE_DESCRIPTOR => error.with_code(cl::CL_INVALID_IMAGE_SIZE),
        _ => error,
    }
}

/// An image that is asked for.
struct Request {
    kind: Kind,
    format: Format,
    description: cl_image_desc,
}

impl Request {
    fn extent(&self) -> Triple {
        let cl_image_desc { image_width: width, image_height: height, .. } = self.description;
        match self.kind {
            Kind::D1 | Kind::D1Buffer => [width, 1, 1],
            Kind::D1Array => [width, 1, self.description.image_array_size],
            Kind::D2 => [width, height, 1],
            Kind::D2Array => [width, height, self.description.image_array_size],
            Kind::D3 => [width, height, self.description.image_depth],
        }
    }

    /// The layout as it is described. `bad_pitch` is the code for a pitch that does not suit it.
    fn layout(&self, bad_pitch: cl::cl_int) -> Result<ImageLayout> {
        let with = |row_pitch, slice_pitch, code| {
            ImageLayout::new(self.kind, self.format, self.extent(), row_pitch, slice_pitch)
                .map_err(|reason| Error::new(code, reason))
        };
        with(0, 0, cl::CL_INVALID_IMAGE_SIZE)?;
        let cl_image_desc { image_row_pitch, image_slice_pitch, .. } = self.description;
        let slice_pitch = if has_slices(self.kind) { image_slice_pitch } else { 0 };
        let layout = with(image_row_pitch, slice_pitch, bad_pitch)?;
        require!(
            slice_pitch.is_multiple_of(layout.row_pitch()),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the slice pitch {slice_pitch} is not a multiple of the row pitch {}",
            layout.row_pitch()
        );
        Ok(layout)
    }

    fn layout_of_own(&self, host: HostPointer) -> Result<ImageLayout> {
        require!(
            self.kind != Kind::D1Buffer,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "a 1D image buffer needs a buffer"
        );
        let cl_image_desc { image_row_pitch, image_slice_pitch, .. } = self.description;
        let has_pitch = image_row_pitch != 0 || (image_slice_pitch != 0 && has_slices(self.kind));
        require!(
            !(has_pitch && host.0.is_null()),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "pitches describe the caller's memory, but there is no host pointer"
        );
        self.layout(cl::CL_INVALID_IMAGE_DESCRIPTOR)
    }

    fn layout_over_buffer(&self, buffer: &Buffer) -> Result<ImageLayout> {
        require!(
            matches!(self.kind, Kind::D1Buffer | Kind::D2),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "only a 1D image buffer or a 2D image is made from a buffer"
        );
        let layout = self.layout(cl::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
        let needed = if self.kind == Kind::D2 { layout.slice_pitch() } else { layout.byte_len() };
        require!(
            needed <= buffer.size,
            CL_INVALID_IMAGE_SIZE,
            "the image takes {needed} bytes, but its buffer has {}",
            buffer.size
        );
        let pixel = self.format.bytes();
        require!(
            buffer.given.is_none_or(|address| address.is_multiple_of(pixel as Address)),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the buffer's host pointer is not aligned to a pixel of {pixel} bytes"
        );
        Ok(layout)
    }

    fn layout_over_image(&self, old: &ImageLayout) -> Result<ImageLayout> {
        let is_alike = [self.kind, old.kind()] == [Kind::D2; 2]
            && self.extent() == old.extent()
            && [0, old.row_pitch()].contains(&self.description.image_row_pitch);
        require!(
            is_alike,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "only a 2D image is made from an image, and only from a 2D image of its size and pitch"
        );
        let (new, was) = (self.format, old.format());
        require!(
            new.channel == was.channel && plain_order(new.order) == plain_order(was.order),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "pixels of {was:?} cannot be seen as {new:?}"
        );
        Ok(ImageLayout::new(self.kind, new, old.extent(), old.row_pitch(), 0)?)
    }
}

/// The order that stores the same channels and gives them no special meaning.
fn plain_order(order: ChannelOrder) -> ChannelOrder {
    match order {
        ChannelOrder::Srgba => ChannelOrder::Rgba,
        ChannelOrder::Sbgra => ChannelOrder::Bgra,
        ChannelOrder::Depth => ChannelOrder::R,
        plain => plain,
    }
}

pub(crate) fn info(image: Arc<Buffer>, name: cl::cl_image_info, out: InfoOut) -> Result {
    let layout = &image.expect_image()?.stated;
    let (kind, [width, height, slices]) = (layout.kind(), layout.extent());
    // A size that the type of image lacks is zero.
    let only = |is_had: bool, size: usize| if is_had { size } else { 0 };
    match name {
        cl::CL_IMAGE_FORMAT => out.value(numbers_of(layout.format())),
        cl::CL_IMAGE_ELEMENT_SIZE => out.value(layout.format().bytes()),
        cl::CL_IMAGE_ROW_PITCH => out.value(layout.row_pitch()),
        cl::CL_IMAGE_SLICE_PITCH => out.value(only(has_slices(kind), layout.slice_pitch())),
        cl::CL_IMAGE_WIDTH => out.value(width),
        cl::CL_IMAGE_HEIGHT => {
            out.value(only(matches!(kind, Kind::D2 | Kind::D2Array | Kind::D3), height))
        }
        cl::CL_IMAGE_DEPTH => out.value(only(kind == Kind::D3, slices)),
        cl::CL_IMAGE_ARRAY_SIZE => {
            out.value(only(matches!(kind, Kind::D1Array | Kind::D2Array), slices))
        }
        cl::CL_IMAGE_BUFFER => out.value(image.parent().map(Object::handle).unwrap_or_default()),
        cl::CL_IMAGE_NUM_MIP_LEVELS | cl::CL_IMAGE_NUM_SAMPLES => out.value::<cl_uint>(0),
        _ => Err(Error::unknown_query("image", name)),
    }
}

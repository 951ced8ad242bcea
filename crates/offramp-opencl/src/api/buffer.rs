//! Buffers and sub-buffers, and what images have in common with them.

use std::sync::Arc;

use offramp_runtime::Address;
use opencl_sys::{self as cl, cl_mem_flags, cl_uint};

use super::image_format::object_type;
use crate::core::{Buffer, Context, Device, Queue};
use crate::error::{Error, Result, require};
use crate::ffi::{HostPointer, InfoOut, Notify, Properties};
use crate::handle::{Object, Raw};

pub(super) const KERNEL_ACCESS: cl_mem_flags =
    cl::CL_MEM_READ_WRITE | cl::CL_MEM_READ_ONLY | cl::CL_MEM_WRITE_ONLY;
const HOST_ACCESS: cl_mem_flags =
    cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_NO_ACCESS;
pub(super) const HOST_MEMORY: cl_mem_flags =
    cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;

pub(crate) fn create(
    context: Arc<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
) -> Result<Raw> {
    create_with_properties(context, Properties::default(), flags, size, host)
}

pub(crate) fn create_with_properties(
    context: Arc<Context>,
    properties: Properties,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
) -> Result<Raw> {
    check_no_properties(&properties)?;
    let flags = own_flags(flags)?;
    let most = context.largest_buffer();
    require!(
        (1..=most).contains(&(size as u64)),
        CL_INVALID_BUFFER_SIZE,
        "a buffer has 1 to {most} bytes, not {size}"
    );
    let host = check_host_memory(&context, flags, host, size)?;
    Ok(Buffer::create(&context, properties, flags, size, host)?.retain())
}

pub(super) fn check_no_properties(properties: &Properties) -> Result {
    let is_empty = properties.pairs().next().is_none();
    require!(is_empty, CL_INVALID_PROPERTY, "a memory object has no properties");
    Ok(())
}

/// The flags of an object that has memory of its own.
pub(super) fn own_flags(flags: cl_mem_flags) -> Result<cl_mem_flags> {
    check_flags(flags, HOST_MEMORY)?;
    Ok(if flags == 0 { cl::CL_MEM_READ_WRITE } else { flags })
}

/// The caller's `size` bytes, if the flags ask for them.
pub(super) fn check_host_memory(
    context: &Context,
    flags: cl_mem_flags,
    host: HostPointer,
    size: usize,
) -> Result<Option<HostPointer>> {
    let takes_pointer = flags & (cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR) != 0;
    require!(
        takes_pointer != host.0.is_null(),
        CL_INVALID_HOST_PTR,
        "a host pointer goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only with them"
    );
    let shared = context.shared_bytes_at(host.0.addr() as Address).filter(|&room| room > 0);
    require!(
        shared.is_none_or(|room| size <= room),
        CL_INVALID_BUFFER_SIZE,
        "the object is larger than the shared memory that it is given"
    );
    Ok(takes_pointer.then_some(host))
}

/// Checks that the flags agree, and have nothing but access and `others`.
pub(super) fn check_flags(flags: cl_mem_flags, others: cl_mem_flags) -> Result {
    require!(
        flags & !(KERNEL_ACCESS | HOST_ACCESS | others) == 0,
        CL_INVALID_VALUE,
        "{flags:#x} has unknown flags"
    );
    let agree = (flags & KERNEL_ACCESS).count_ones() <= 1
        && (flags & HOST_ACCESS).count_ones() <= 1
        && (flags & cl::CL_MEM_USE_HOST_PTR == 0 || flags & HOST_MEMORY == cl::CL_MEM_USE_HOST_PTR);
    require!(agree, CL_INVALID_VALUE, "the flags {flags:#x} exclude each other");
    Ok(())
}

/// The flags of an object that is made from `parent`.
pub(super) fn inherited_flags(parent: &Buffer, flags: cl_mem_flags) -> Result<cl_mem_flags> {
    check_flags(flags, 0)?;
    let inherit = |group| if flags & group == 0 { parent.flags & group } else { flags & group };
    let (kernel, host) = (inherit(KERNEL_ACCESS), inherit(HOST_ACCESS));
    let narrows = [0, cl::CL_MEM_READ_WRITE, kernel].contains(&(parent.flags & KERNEL_ACCESS))
        && (host == cl::CL_MEM_HOST_NO_ACCESS || [0, host].contains(&(parent.flags & HOST_ACCESS)));
    require!(narrows, CL_INVALID_VALUE, "a memory object cannot allow more than its parent");
    Ok(kernel | host | inherit(HOST_MEMORY))
}

pub(crate) fn create_part(
    parent: Arc<Buffer>,
    flags: cl_mem_flags,
    region: cl::cl_buffer_region,
) -> Result<Raw> {
    parent.expect_plain()?;
    require!(parent.parent().is_none(), CL_INVALID_MEM_OBJECT, "a sub-buffer has no sub-buffers");
    let flags = inherited_flags(&parent, flags)?;
    let cl::cl_buffer_region { origin, size } = region;
    require!(size > 0, CL_INVALID_BUFFER_SIZE, "the sub-buffer is empty");
    check_range(&parent, origin, size)?;
    require!(
        origin.is_multiple_of(Device::ALIGNMENT),
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        "a sub-buffer starts at a multiple of {} bytes, not at {origin}",
        Device::ALIGNMENT
    );
    Ok(parent.child(Properties::default(), flags, origin..origin + size, None)?.retain())
}

#[inline]
fn check_range(buffer: &Buffer, offset: usize, len: usize) -> Result {
    let size = buffer.size;
    let fits = offset.checked_add(len).is_some_and(|end| end <= size);
    require!(
        fits,
        CL_INVALID_VALUE,
        "{len} bytes at offset {offset} run past the end of a buffer of {size}"
    );
    Ok(())
}

/// Checks that a command of `queue` may use this range of `buffer`.
#[inline]
pub(super) fn check_use(queue: &Queue, buffer: &Buffer, offset: usize, len: usize) -> Result {
    buffer.expect_plain()?;
    queue.context.expect_own("buffer", &buffer.context)?;
    check_range(buffer, offset, len)
}

pub(super) fn check_host_read(buffer: &Buffer) -> Result {
    let allowed = buffer.flags & (cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_NO_ACCESS) == 0;
    require!(allowed, CL_INVALID_OPERATION, "the object's flags do not let the host read it");
    Ok(())
}

pub(super) fn check_host_write(buffer: &Buffer) -> Result {
    let allowed = buffer.flags & (cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS) == 0;
    require!(allowed, CL_INVALID_OPERATION, "the object's flags do not let the host write it");
    Ok(())
}

pub(crate) fn info(buffer: Arc<Buffer>, name: cl::cl_mem_info, out: InfoOut) -> Result {
    match name {
        cl::CL_MEM_TYPE => out.value(
            buffer
                .image()
                .map_or(cl::CL_MEM_OBJECT_BUFFER, |image| object_type(image.layout.kind())),
        ),
        cl::CL_MEM_FLAGS => out.value(buffer.flags),
        cl::CL_MEM_SIZE => out.value(buffer.size),
        cl::CL_MEM_HOST_PTR => out.value(buffer.given.unwrap_or(0) as usize),
        cl::CL_MEM_MAP_COUNT => out.value(buffer.mappings.lock().len() as cl_uint),
        cl::CL_MEM_REFERENCE_COUNT => out.value(buffer.references()),
        cl::CL_MEM_CONTEXT => out.value(buffer.context.handle()),
        cl::CL_MEM_ASSOCIATED_MEMOBJECT => {
            out.value(buffer.parent().map(Object::handle).unwrap_or_default())
        }
        cl::CL_MEM_OFFSET => out.value(if buffer.image().is_some() { 0 } else { buffer.offset }),
        cl::CL_MEM_USES_SVM_POINTER => out.flag(
            buffer.given.is_some_and(|address| buffer.context.shared_bytes_at(address) > Some(0)),
        ),
        cl::CL_MEM_PROPERTIES => out.slice(&buffer.properties.0),
        _ => Err(Error::unknown_query("memory object", name)),
    }
}

pub(crate) fn on_destruction(buffer: Arc<Buffer>, notify: Notify) -> Result {
    buffer.destructors.add(notify);
    Ok(())
}

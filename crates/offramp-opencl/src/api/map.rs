//! Mapping memory objects into the host's memory.

use std::sync::Arc;

use opencl_sys::{self as cl, cl_map_flags};

use super::buffer::{check_host_read, check_host_write, check_use};
use crate::core::{Access, Buffer, Command, Mapping, Queue, Span};
use crate::error::{Result, error, require};
use crate::ffi::Order;
use crate::handle::Raw;

pub(crate) fn map(
    queue: Arc<Queue>,
    buffer: Arc<Buffer>,
    blocks: bool,
    flags: cl_map_flags,
    offset: usize,
    len: usize,
    order: Order,
) -> Result<Raw> {
    check_use(&queue, &buffer, offset, len)?;
    require!(len > 0, CL_INVALID_VALUE, "the range to map is empty");
    let mapping = mapping(&buffer, flags, Span::linear(offset, len))?;
    enqueue(&queue, cl::CL_COMMAND_MAP_BUFFER, &buffer, mapping, order, blocks)
}

/// A map of `span`, which lies within `buffer`.
pub(super) fn mapping(buffer: &Buffer, flags: cl_map_flags, span: Span) -> Result<Mapping> {
    let access = access_of(flags)?;
    if flags & cl::CL_MAP_READ != 0 {
        check_host_read(buffer)?;
    }
    if flags & !cl::CL_MAP_READ != 0 {
        check_host_write(buffer)?;
    }
    Ok(Mapping { view: buffer.host_view(span.start)?, span, access })
}

/// Gives the pointer to the map's first byte.
pub(super) fn enqueue(
    queue: &Arc<Queue>,
    kind: cl::cl_command_type,
    buffer: &Arc<Buffer>,
    mapping: Mapping,
    order: Order,
    blocks: bool,
) -> Result<Raw> {
    queue.run(kind, Command::Map(Arc::clone(buffer), mapping), order, blocks)?;
    buffer.mappings.lock().push(mapping);
    Ok(std::ptr::with_exposed_provenance_mut(mapping.view.address() as usize))
}

/// With no flags, the host may do anything.
pub(super) fn access_of(flags: cl_map_flags) -> Result<Access> {
    match flags {
        cl::CL_MAP_READ => Ok(Access::Read),
        cl::CL_MAP_WRITE_INVALIDATE_REGION => Ok(Access::Replace),
        _ if flags & !(cl::CL_MAP_READ | cl::CL_MAP_WRITE) == 0 => Ok(Access::Write),
        _ => Err(error!(CL_INVALID_VALUE, "{flags:#x} is not a way to map memory")),
    }
}

pub(crate) fn unmap(queue: Arc<Queue>, buffer: Arc<Buffer>, pointer: Raw, order: Order) -> Result {
    queue.context.expect_own("memory object", &buffer.context)?;
    let mut mappings = buffer.mappings.lock();
    let index =
        mappings.iter().rposition(|mapping| mapping.view.address() as usize == pointer.addr());
    let index =
        index.ok_or_else(|| error!(CL_INVALID_VALUE, "{pointer:p} is not a map of the object"))?;
    let mapping = mappings.remove(index);
    drop(mappings);
    let command = Command::Unmap(Arc::clone(&buffer), mapping);
    queue
        .enqueue(cl::CL_COMMAND_UNMAP_MEM_OBJECT, command, order)
        .inspect_err(|_| buffer.mappings.lock().push(mapping))
}

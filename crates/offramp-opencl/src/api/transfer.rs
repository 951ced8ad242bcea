//! Reading, writing, copying, filling and migrating buffers.

use std::sync::Arc;

use opencl_sys::{self as cl, cl_mem_migration_flags};
use smallvec::SmallVec;

use super::buffer::{check_host_read, check_host_write, check_use};
use crate::core::{Buffer, Command, Device, Place, Queue};
use crate::error::{Result, error, require};
use crate::ffi::{Bytes, HostPointer, List, Order};
use crate::handle::Raw;

pub(super) fn host_place(queue: &Queue, pointer: HostPointer, len: usize) -> Result<Place> {
    require!(!pointer.0.is_null(), CL_INVALID_VALUE, "the host pointer is null");
    Place::host(queue, pointer, len)
}

pub(crate) fn read(
    queue: Arc<Queue>,
    buffer: Arc<Buffer>,
    blocks: bool,
    offset: usize,
    len: usize,
    host: HostPointer,
    order: Order,
) -> Result {
    check_use(&queue, &buffer, offset, len)?;
    check_host_read(&buffer)?;
    let (dst, src) = (host_place(&queue, host, len)?, Place::Buffer(buffer, offset));
    queue.run(cl::CL_COMMAND_READ_BUFFER, Command::Copy { dst, src, len }, order, blocks)
}

pub(crate) fn write(
    queue: Arc<Queue>,
    buffer: Arc<Buffer>,
    blocks: bool,
    offset: usize,
    len: usize,
    host: HostPointer,
    order: Order,
) -> Result {
    check_use(&queue, &buffer, offset, len)?;
    check_host_write(&buffer)?;
    let (dst, src) = (Place::Buffer(buffer, offset), host_place(&queue, host, len)?);
    queue.run(cl::CL_COMMAND_WRITE_BUFFER, Command::Copy { dst, src, len }, order, blocks)
}

pub(crate) fn copy(
    queue: Arc<Queue>,
    src: Arc<Buffer>,
    dst: Arc<Buffer>,
    src_offset: usize,
    dst_offset: usize,
    len: usize,
    order: Order,
) -> Result {
    let command = copy_command(&queue, (src, src_offset), (dst, dst_offset), len)?;
    queue.enqueue(cl::CL_COMMAND_COPY_BUFFER, command, order)
}

pub(super) fn copy_command(
    queue: &Queue,
    (src, from): (Arc<Buffer>, usize),
    (dst, to): (Arc<Buffer>, usize),
    len: usize,
) -> Result<Command> {
    check_use(queue, &src, from, len)?;
    check_use(queue, &dst, to, len)?;
    let overlap = src.shares_storage(&dst) && (src.offset + from).abs_diff(dst.offset + to) < len;
    require!(!overlap, CL_MEM_COPY_OVERLAP, "the two ranges of the copy overlap");
    Ok(Command::Copy { dst: Place::Buffer(dst, to), src: Place::Buffer(src, from), len })
}

pub(crate) fn fill(
    queue: Arc<Queue>,
    buffer: Arc<Buffer>,
    pattern: Bytes<'_>,
    offset: usize,
    len: usize,
    order: Order,
) -> Result {
    queue.enqueue(
        cl::CL_COMMAND_FILL_BUFFER,
        fill_command(&queue, buffer, &pattern, offset, len)?,
        order,
    )
}

pub(super) fn fill_command(
    queue: &Queue,
    buffer: Arc<Buffer>,
    pattern: &Bytes<'_>,
    offset: usize,
    len: usize,
) -> Result<Command> {
    check_use(queue, &buffer, offset, len)?;
    let pattern = checked_pattern(pattern, offset, len)?;
    Ok(Command::Fill { dst: Place::Buffer(buffer, offset), pattern, len })
}

/// The pattern, if it has the size of one of OpenCL's types and divides `start` and `len`.
pub(super) fn checked_pattern(
    pattern: &Bytes<'_>,
    start: usize,
    len: usize,
) -> Result<SmallVec<[u8; 16]>> {
    let size = pattern.size;
    let bytes = pattern.data.ok_or_else(|| error!(CL_INVALID_VALUE, "the pattern is null"))?;
    require!(
        size.is_power_of_two() && size <= Device::ALIGNMENT,
        CL_INVALID_VALUE,
        "no type has the pattern's {size} bytes"
    );
    require!(
        start.is_multiple_of(size) && len.is_multiple_of(size),
        CL_INVALID_VALUE,
        "the start and the size of a fill are multiples of its pattern's {size} bytes"
    );
    Ok(SmallVec::from_slice(bytes))
}

pub(crate) fn migrate(
    queue: Arc<Queue>,
    buffers: List<'_, Raw>,
    flags: cl_mem_migration_flags,
    order: Order,
) -> Result {
    require!(!buffers.0.is_empty(), CL_INVALID_VALUE, "there are no buffers to migrate");
    let buffers = buffers.objects::<Buffer>()?;
    buffers
        .iter()
        .try_for_each(|buffer| queue.context.expect_own("memory object", &buffer.context))?;
    check_migration(flags)?;
    let to_host = flags & cl::CL_MIGRATE_MEM_OBJECT_HOST != 0;
    let keep_contents = flags & cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED == 0;
    queue.enqueue(
        cl::CL_COMMAND_MIGRATE_MEM_OBJECTS,
        Command::Migrate { buffers, to_host, keep_contents },
        order,
    )
}

pub(super) fn check_migration(flags: cl_mem_migration_flags) -> Result {
    let known = cl::CL_MIGRATE_MEM_OBJECT_HOST | cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require!(flags & !known == 0, CL_INVALID_VALUE, "{flags:#x} has unknown flags");
    Ok(())
}

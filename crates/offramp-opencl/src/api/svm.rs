//! Coarse-grained shared virtual memory. The host addresses it at all times, so a map only orders.

use std::sync::Arc;

use offramp_runtime::Address;
use opencl_sys::{self as cl, cl_uint};

use super::buffer::KERNEL_ACCESS;
use super::map::access_of;
use super::transfer::{check_migration, checked_pattern, host_place};
use crate::core::{Command, Context, Device, HostCall, Queue};
use crate::error::{Result, error, require};
use crate::ffi::{Bytes, HostPointer, List, Order, SvmFree};
use crate::handle::{Object, Raw};

fn address(pointer: Raw) -> Address {
    pointer.expose_provenance() as Address
}

fn pointer(address: Address) -> Raw {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

pub(crate) fn allocate(
    context: Arc<Context>,
    flags: cl::cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> Result<Raw> {
    require!(
        flags & !KERNEL_ACCESS == 0 && flags.count_ones() <= 1,
        CL_INVALID_VALUE,
        "{flags:#x} is not a kind of coarse-grained memory"
    );
    require!(
        alignment.count_ones() <= 1 && alignment as usize <= Device::ALIGNMENT,
        CL_INVALID_VALUE,
        "{alignment} is not the alignment of a type"
    );
    require!(
        size as u64 <= context.largest_buffer(),
        CL_INVALID_VALUE,
        "{size} bytes are too many"
    );
    context.allocate_shared(size).map(pointer)
}

pub(crate) fn free(context: Arc<Context>, pointer: Raw) -> Result {
    if pointer.is_null() { Ok(()) } else { context.free_shared(address(pointer)) }
}

pub(crate) fn enqueue_free(
    queue: Arc<Queue>,
    pointers: List<'_, Raw>,
    SvmFree(own): SvmFree,
    order: Order,
) -> Result {
    let addresses: Vec<Address> = pointers.0.iter().copied().map(address).collect();
    let owner = Arc::clone(&queue);
    let function = Arc::new(move |_: &[Address]| {
        let mut pointers: Vec<Raw> = addresses.iter().copied().map(pointer).collect();
        match &own {
            Some(own) => own(owner.handle(), &mut pointers),
            None => {
                for pointer in pointers {
                    if let Err(error) = free(Arc::clone(&owner.context), pointer) {
                        owner.context.report(&error);
                    }
                }
            }
        }
    });
    queue.enqueue(
        cl::CL_COMMAND_SVM_FREE,
        Command::Host(HostCall { buffers: Vec::new(), function }),
        order,
    )
}

/// Checks that `len` bytes at `pointer` lie in one shared allocation of the queue's context.
fn check_shared(queue: &Queue, pointer: HostPointer, len: usize) -> Result {
    let HostPointer(pointer) = pointer;
    let room = queue.context.shared_bytes_at(address(pointer));
    let room = room.ok_or_else(|| {
        error!(CL_INVALID_VALUE, "{pointer:p} is not in shared memory of the context")
    })?;
    require!(
        len <= room,
        CL_INVALID_VALUE,
        "{len} bytes at {pointer:p} run past the end of their allocation"
    );
    Ok(())
}

pub(crate) fn copy(
    queue: Arc<Queue>,
    blocks: bool,
    dst: HostPointer,
    src: HostPointer,
    len: usize,
    order: Order,
) -> Result {
    queue.run(cl::CL_COMMAND_SVM_MEMCPY, copy_command(&queue, dst, src, len)?, order, blocks)
}

/// Either side may be ordinary memory.
pub(super) fn copy_command(
    queue: &Queue,
    dst: HostPointer,
    src: HostPointer,
    len: usize,
) -> Result<Command> {
    let place = |side: HostPointer| {
        if queue.context.shared_bytes_at(address(side.0)) > Some(0) {
            check_shared(queue, side, len)?;
        }
        host_place(queue, side, len)
    };
    let command = Command::Copy { dst: place(dst)?, src: place(src)?, len };
    require!(
        dst.0.addr().abs_diff(src.0.addr()) >= len,
        CL_MEM_COPY_OVERLAP,
        "the two ranges of the copy overlap"
    );
    Ok(command)
}

pub(crate) fn fill(
    queue: Arc<Queue>,
    dst: HostPointer,
    pattern: Bytes<'_>,
    len: usize,
    order: Order,
) -> Result {
    queue.enqueue(cl::CL_COMMAND_SVM_MEMFILL, fill_command(&queue, dst, &pattern, len)?, order)
}

pub(super) fn fill_command(
    queue: &Queue,
    dst: HostPointer,
    pattern: &Bytes<'_>,
    len: usize,
) -> Result<Command> {
    check_shared(queue, dst, len)?;
    let pattern = checked_pattern(pattern, dst.0.addr(), len)?;
    Ok(Command::Fill { dst: host_place(queue, dst, len)?, pattern, len })
}

pub(crate) fn map(
    queue: Arc<Queue>,
    blocks: bool,
    flags: cl::cl_map_flags,
    start: HostPointer,
    len: usize,
    order: Order,
) -> Result {
    access_of(flags)?;
    require!(len > 0, CL_INVALID_VALUE, "the range to map is empty");
    check_shared(&queue, start, len)?;
    queue.run(cl::CL_COMMAND_SVM_MAP, Command::Nothing, order, blocks)
}

pub(crate) fn unmap(queue: Arc<Queue>, start: HostPointer, order: Order) -> Result {
    check_shared(&queue, start, 0)?;
    queue.enqueue(cl::CL_COMMAND_SVM_UNMAP, Command::Nothing, order)
}

/// The pages move when they are touched, so this only orders.
pub(crate) fn migrate(
    queue: Arc<Queue>,
    ranges: Vec<(HostPointer, usize)>,
    flags: cl::cl_mem_migration_flags,
    order: Order,
) -> Result {
    require!(!ranges.is_empty(), CL_INVALID_VALUE, "there is nothing to migrate");
    ranges.into_iter().try_for_each(|(start, len)| check_shared(&queue, start, len))?;
    check_migration(flags)?;
    queue.enqueue(cl::CL_COMMAND_SVM_MIGRATE_MEM, Command::Nothing, order)
}

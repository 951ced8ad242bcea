//! Launching kernels and host functions.

use std::sync::Arc;

use offramp_runtime::{Address, Range};
use opencl_sys as cl;

use super::buffer::check_use;
use crate::core::{Buffer, Command, HostCall, Kernel, Queue};
use crate::error::{Result, require};
use crate::ffi::{NativeCall, Order, Sizes};
use crate::handle;

pub(crate) fn range(
    queue: Arc<Queue>,
    kernel: Arc<Kernel>,
    sizes: Sizes<'_>,
    order: Order,
) -> Result {
    queue.enqueue(cl::CL_COMMAND_NDRANGE_KERNEL, command(&queue, &kernel, &sizes)?, order)
}

pub(crate) fn task(queue: Arc<Queue>, kernel: Arc<Kernel>, order: Order) -> Result {
    let sizes = Sizes { dimensions: 1, offset: None, global: Some(&[1]), local: Some(&[1]) };
    queue.enqueue(cl::CL_COMMAND_TASK, command(&queue, &kernel, &sizes)?, order)
}

#[inline]
pub(super) fn command(queue: &Queue, kernel: &Kernel, sizes: &Sizes<'_>) -> Result<Command> {
    queue.context.expect_own("kernel", &kernel.program.context)?;
    let instance = kernel.on(&queue.device)?;
    Ok(Command::Launch(kernel.launch(queue, instance, checked_range(queue, kernel, sizes)?)?))
}

/// Applies OpenCL's own rules. The runtime checks the limits of the device and the kernel.
#[inline]
fn checked_range(queue: &Queue, kernel: &Kernel, sizes: &Sizes<'_>) -> Result<Range> {
    let mut range =
        Range { dimensions: sizes.dimensions, items: [1; 3], offset: [0; 3], group: None };
    for axis in 0..sizes.dimensions as usize {
        range.items[axis] = sizes.global.map_or(0, |global| global[axis] as u64);
        range.offset[axis] = sizes.offset.map_or(0, |offset| offset[axis] as u64);
        let fits = range.items[axis].checked_add(range.offset[axis]).is_some();
        require!(fits, CL_INVALID_GLOBAL_OFFSET, "the global ids along axis {axis} overflow");
    }
    if range.items.contains(&0) {
        // Nothing runs, and OpenCL asks nothing of such a launch's groups.
        return Ok(range);
    }
    if let Some(local) = sizes.local {
        let info = queue.device.inner.info();
        let (items, most) = (
            local.iter().fold(1, |items: usize, &size| items.saturating_mul(size)),
            info.max_group_size,
        );
        require!(
            (1..=most as usize).contains(&items),
            CL_INVALID_WORK_GROUP_SIZE,
            "a group has 1 to {most} work-items, not {local:?}"
        );
        let mut group = [1; 3];
        for ((size, &wanted), most) in group.iter_mut().zip(local).zip(info.max_group_extent) {
            require!(
                wanted <= most as usize,
                CL_INVALID_WORK_ITEM_SIZE,
                "a side of the group {local:?} is longer than {most}"
            );
            *size = wanted as u32;
        }
        range.group = Some(group);
    }
    if let Some(group) =
        range.group.or(kernel.info.required_group_size).filter(|_| kernel.info.uniform_groups)
    {
        require!(
            range.items.iter().zip(group).all(|(items, size)| items.is_multiple_of(size.into())),
            CL_INVALID_WORK_GROUP_SIZE,
            "groups of {group:?} do not divide {:?} work-items\nhelp: build with -cl-std=CL3.0 to allow that",
            range.items
        );
    }
    Ok(range)
}

pub(crate) fn native(queue: Arc<Queue>, call: NativeCall<'_>, order: Order) -> Result {
    require!(
        queue.device.inner.has_host_memory(),
        CL_INVALID_OPERATION,
        "only the CPU runs host functions"
    );
    let (mut buffers, mut offsets) = (Vec::new(), Vec::new());
    for (buffer, offset) in call.buffers {
        let buffer = handle::find::<Buffer>(buffer)?;
        check_use(&queue, &buffer, 0, 0)?;
        let is_inside =
            call.args.get(offset..).is_some_and(|rest| rest.len() >= size_of::<Address>());
        require!(
            is_inside,
            CL_INVALID_VALUE,
            "the place for a buffer's address is outside the arguments"
        );
        buffers.push(buffer);
        offsets.push(offset);
    }
    let (args, function) = (call.args.to_vec(), call.function);
    let function = Arc::new(move |addresses: &[Address]| {
        // As aligned as memory from `malloc`.
        let mut words = vec![0u128; args.len().div_ceil(size_of::<u128>())];
        let block: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        block[..args.len()].copy_from_slice(&args);
        for (&offset, address) in offsets.iter().zip(addresses) {
            block[offset..][..size_of::<Address>()].copy_from_slice(&address.to_ne_bytes());
        }
        function(if args.is_empty() { std::ptr::null_mut() } else { block.as_mut_ptr().cast() });
    });
    queue.enqueue(
        cl::CL_COMMAND_NATIVE_KERNEL,
        Command::Host(HostCall { buffers, function }),
        order,
    )
}

//! `cl_khr_command_buffer`. A recorded command is checked exactly as an enqueued one is.

use std::sync::Arc;

use opencl_sys::{self as cl, cl_uint};

use super::{image_transfer, rect, svm, transfer};
use crate::core::{Buffer, Command, CommandBuffer, Kernel, Queue};
use crate::error::{Error, Result, error, require};
use crate::ffi::{
    Boxes, Bytes, Colour, HostPointer, InfoOut, List, Order, Pixels, Properties, Recorder, Sizes,
    SyncPoints,
};
use crate::handle::{self, Object, Raw};

/// The flags that other extensions define.
const FOREIGN_FLAGS: cl::cl_command_buffer_flags_khr = cl::CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR
    | cl::CL_COMMAND_BUFFER_MUTABLE_KHR
    | cl::CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR;

fn only_queue(queues: &[Raw]) -> Result<Arc<Queue>> {
    match *queues {
        [queue] => handle::find(queue),
        _ => Err(error!(CL_INVALID_VALUE, "a command buffer has one queue, not {}", queues.len())),
    }
}

pub(crate) fn create(List(queues): List<'_, Raw>, properties: Properties) -> Result<Raw> {
    let queue = only_queue(queues)?;
    require!(!properties.has_repeats(), CL_INVALID_VALUE, "a property is given twice");
    for (name, flags) in properties.pairs() {
        let is_known = name == cl::CL_COMMAND_BUFFER_FLAGS_KHR && flags & !FOREIGN_FLAGS == 0;
        require!(
            is_known,
            CL_INVALID_VALUE,
            "a command buffer has no property {name:#x} of {flags:#x}"
        );
        require!(flags == 0, CL_INVALID_PROPERTY, "the flags {flags:#x} need another extension");
    }
    Ok(CommandBuffer::create(queue, properties)?.retain())
}

pub(crate) fn finalize(buffer: Arc<CommandBuffer>) -> Result {
    buffer.finalize()
}

pub(crate) fn enqueue(
    List(queues): List<'_, Raw>,
    buffer: Arc<CommandBuffer>,
    order: Order,
) -> Result {
    require!(
        buffer.is_finalized(),
        CL_INVALID_OPERATION,
        "the command buffer has not been finalized"
    );
    let queue = if queues.is_empty() { Arc::clone(&buffer.queue) } else { only_queue(queues)? };
    buffer.queue.context.expect_own("queue", &queue.context)?;
    require!(
        queue.device == buffer.queue.device,
        CL_INVALID_DEVICE,
        "the commands are for another device"
    );
    queue.enqueue(cl::CL_COMMAND_COMMAND_BUFFER_KHR, Command::Replay(buffer), order)
}

pub(crate) fn info(
    buffer: Arc<CommandBuffer>,
    name: cl::cl_command_buffer_info_khr,
    out: InfoOut,
) -> Result {
    match name {
        cl::CL_COMMAND_BUFFER_NUM_QUEUES_KHR => out.value::<cl_uint>(1),
        cl::CL_COMMAND_BUFFER_QUEUES_KHR => out.value(buffer.queue.handle()),
        cl::CL_COMMAND_BUFFER_CONTEXT_KHR => out.value(buffer.queue.context.handle()),
        cl::CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => out.value(buffer.references()),
        cl::CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => out.slice(&buffer.properties.0),
        cl::CL_COMMAND_BUFFER_STATE_KHR if buffer.is_finalized() => {
            out.value(cl::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR)
        }
        cl::CL_COMMAND_BUFFER_STATE_KHR => out.value(cl::CL_COMMAND_BUFFER_STATE_RECORDING_KHR),
        _ => Err(Error::unknown_query("command buffer", name)),
    }
}

/// Adds the command that `make` builds for the buffer's queue.
fn record(
    to: &Recorder,
    points: &SyncPoints<'_>,
    make: impl FnOnce(&Queue) -> Result<Command>,
) -> Result {
    require!(to.queue.is_null(), CL_INVALID_COMMAND_QUEUE, "a recorded command names no queue");
    require!(
        to.properties.pairs().next().is_none(),
        CL_INVALID_VALUE,
        "a command has no properties"
    );
    require!(!points.wants_mutable_handle, CL_INVALID_VALUE, "recorded commands cannot be changed");
    require!(
        !to.buffer.is_finalized(),
        CL_INVALID_OPERATION,
        "the command buffer has been finalized"
    );
    points.point.set(to.buffer.add(make(&to.buffer.queue)?, points.waits)?);
    Ok(())
}

pub(crate) fn barrier(to: Recorder, points: SyncPoints<'_>) -> Result {
    record(&to, &points, |_| Ok(Command::Nothing))
}

pub(crate) fn copy(
    to: Recorder,
    src: Arc<Buffer>,
    dst: Arc<Buffer>,
    src_offset: usize,
    dst_offset: usize,
    len: usize,
    points: SyncPoints<'_>,
) -> Result {
    record(&to, &points, |queue| {
        transfer::copy_command(queue, (src, src_offset), (dst, dst_offset), len)
    })
}

pub(crate) fn copy_rect(
    to: Recorder,
    src: Arc<Buffer>,
    dst: Arc<Buffer>,
    boxes: Boxes,
    points: SyncPoints<'_>,
) -> Result {
    record(&to, &points, |queue| rect::copy_command(queue, src, dst, &boxes))
}

pub(crate) fn fill(
    to: Recorder,
    dst: Arc<Buffer>,
    pattern: Bytes<'_>,
    offset: usize,
    len: usize,
    points: SyncPoints<'_>,
) -> Result {
    record(&to, &points, |queue| transfer::fill_command(queue, dst, &pattern, offset, len))
}

pub(crate) fn svm_copy(
    to: Recorder,
    dst: HostPointer,
    src: HostPointer,
    len: usize,
    points: SyncPoints<'_>,
) -> Result {
    record(&to, &points, |queue| svm::copy_command(queue, dst, src, len))
}

pub(crate) fn svm_fill(
    to: Recorder,
    dst: HostPointer,
    pattern: Bytes<'_>,
    len: usize,
    points: SyncPoints<'_>,
) -> Result {
    record(&to, &points, |queue| svm::fill_command(queue, dst, &pattern, len))
}

pub(crate) fn launch(
    to: Recorder,
    kernel: Arc<Kernel>,
    sizes: Sizes<'_>,
    points: SyncPoints<'_>,
) -> Result {
    record(&to, &points, |queue| {
        let command = super::launch::command(queue, &kernel, &sizes)?;
        command.prepare()?;
        Ok(command)
    })
}

pub(crate) fn copy_image(
    to: Recorder,
    src: Arc<Buffer>,
    dst: Arc<Buffer>,
    pixels: [Pixels; 2],
    points: SyncPoints<'_>,
) -> Result {
    record(&to, &points, |queue| image_transfer::copy_command(queue, src, dst, pixels))
}

pub(crate) fn copy_to_image(
    to: Recorder,
    src: Arc<Buffer>,
    dst: Arc<Buffer>,
    offset: usize,
    pixels: Pixels,
    points: SyncPoints<'_>,
) -> Result {
    record(&to, &points, |queue| {
        image_transfer::from_buffer_command(queue, (&src, offset), (dst, pixels))
    })
}

pub(crate) fn copy_from_image(
    to: Recorder,
    src: Arc<Buffer>,
    dst: Arc<Buffer>,
    pixels: Pixels,
    offset: usize,
    points: SyncPoints<'_>,
) -> Result {
    record(&to, &points, |queue| {
        image_transfer::to_buffer_command(queue, (src, pixels), (&dst, offset))
    })
}

pub(crate) fn fill_image(
    to: Recorder,
    dst: Arc<Buffer>,
    colour: Colour<'_>,
    pixels: Pixels,
    points: SyncPoints<'_>,
) -> Result {
    record(&to, &points, |queue| image_transfer::fill_command(queue, dst, colour, pixels))
}

//! Command queues, markers and barriers.

use std::sync::Arc;

use opencl_sys::{self as cl, cl_command_queue_properties as Flags};

use crate::core::{Command, Context, Device, Queue};
use crate::error::{Error, Result, error, require};
use crate::ffi::{InfoOut, List, Order, Out, Properties};
use crate::handle::{Object, Raw};

pub(super) const SUPPORTED: Flags =
    cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl::CL_QUEUE_PROFILING_ENABLE;
const ON_DEVICE: Flags = cl::CL_QUEUE_ON_DEVICE | cl::CL_QUEUE_ON_DEVICE_DEFAULT;

pub(crate) fn create(context: Arc<Context>, device: Arc<Device>, flags: Flags) -> Result<Raw> {
    check_flags(flags)?;
    Ok(Queue::create(context, device, flags, Properties::default())?.retain())
}

pub(crate) fn create_with_properties(
    context: Arc<Context>,
    device: Arc<Device>,
    properties: Properties,
) -> Result<Raw> {
    require!(!properties.has_repeats(), CL_INVALID_VALUE, "a property is given twice");
    let is_flags = |&(name, _): &(u64, u64)| name == u64::from(cl::CL_QUEUE_PROPERTIES);
    let flags = properties.pairs().find(is_flags).map_or(0, |(_, flags)| flags);
    check_flags(flags)?;
    if let Some((name, _)) = properties.pairs().find(|pair| !is_flags(pair)) {
        return Err(error!(CL_INVALID_VALUE, "a queue on the host has no property {name:#x}"));
    }
    Ok(Queue::create(context, device, flags, properties)?.retain())
}

fn check_flags(flags: Flags) -> Result {
    require!(
        flags & !(SUPPORTED | ON_DEVICE) == 0,
        CL_INVALID_VALUE,
        "{flags:#x} has unknown flags"
    );
    require!(
        flags & ON_DEVICE == 0,
        CL_INVALID_QUEUE_PROPERTIES,
        "devices have no queues of their own"
    );
    Ok(())
}

pub(crate) fn info(queue: Arc<Queue>, name: cl::cl_command_queue_info, out: InfoOut) -> Result {
    match name {
        cl::CL_QUEUE_CONTEXT => out.value(queue.context.handle()),
        cl::CL_QUEUE_DEVICE => out.value(queue.device.handle()),
        cl::CL_QUEUE_REFERENCE_COUNT => out.value(queue.references()),
        cl::CL_QUEUE_PROPERTIES => out.value(queue.flags),
        cl::CL_QUEUE_PROPERTIES_ARRAY => out.slice(&queue.properties.0),
        cl::CL_QUEUE_DEVICE_DEFAULT => out.value(Raw::default()),
        cl::CL_QUEUE_SIZE => {
            Err(error!(CL_INVALID_COMMAND_QUEUE, "a queue on the host has no size"))
        }
        _ => Err(Error::unknown_query("command queue", name)),
    }
}

/// OpenCL 1.1 withdrew this, and a queue's flags are fixed.
pub(crate) fn set_property(_: Arc<Queue>, flags: Flags) -> Result {
    check_flags(flags)?;
    Err(error!(CL_INVALID_OPERATION, "a queue's properties cannot change"))
}

/// Every command that can run has been given to its device already.
pub(crate) fn flush(_: Arc<Queue>) -> Result {
    Ok(())
}

pub(crate) fn finish(queue: Arc<Queue>) -> Result {
    queue.finish()
}

pub(crate) fn marker(queue: Arc<Queue>, order: Order) -> Result {
    queue.enqueue(cl::CL_COMMAND_MARKER, Command::Nothing, order)
}

pub(crate) fn barrier(queue: Arc<Queue>, order: Order) -> Result {
    queue.enqueue(cl::CL_COMMAND_BARRIER, Command::Nothing, order)
}

pub(crate) fn plain_marker(queue: Arc<Queue>, event: Out<Raw>) -> Result {
    require!(event.is_wanted(), CL_INVALID_VALUE, "the place for the marker's event is null");
    marker(queue, Order::with_event(event))
}

pub(crate) fn plain_barrier(queue: Arc<Queue>) -> Result {
    barrier(queue, Order::with_event(Out::NONE))
}

pub(crate) fn wait_for_events(queue: Arc<Queue>, events: List<'_, Raw>) -> Result {
    require!(!events.0.is_empty(), CL_INVALID_VALUE, "there are no events to wait for");
    barrier(queue, Order { waits: events.objects()?.into(), event: Out::NONE })
}

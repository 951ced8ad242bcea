//! Events.

use std::sync::Arc;

use opencl_sys::{self as cl, cl_int, cl_ulong};

use crate::core::{Context, Event};
use crate::error::{Error, Result, require};
use crate::ffi::{EventNotify, InfoOut, List};
use crate::handle::{Object, Raw};

pub(crate) fn create_user(context: Arc<Context>) -> Result<Raw> {
    Ok(Event::user(context)?.retain())
}

pub(crate) fn set_status(event: Arc<Event>, status: cl_int) -> Result {
    require!(event.queue.is_none(), CL_INVALID_EVENT, "the event is not a user event");
    require!(
        status <= cl::CL_COMPLETE,
        CL_INVALID_VALUE,
        "{status} is neither complete nor an error"
    );
    event.set_status(status)
}

pub(crate) fn wait(events: List<'_, Raw>) -> Result {
    require!(!events.0.is_empty(), CL_INVALID_VALUE, "there are no events to wait for");
    let events = events.objects::<Event>()?;
    events.iter().try_for_each(|event| events[0].context.expect_own("event", &event.context))?;
    // A failure is reported only once all of them have ended.
    events.iter().map(|event| event.wait()).fold(Ok(()), Result::and)
}

pub(crate) fn on_status(event: Arc<Event>, status: cl_int, notify: EventNotify) -> Result {
    let is_known = [cl::CL_SUBMITTED, cl::CL_RUNNING, cl::CL_COMPLETE].contains(&status);
    require!(is_known, CL_INVALID_VALUE, "there are no callbacks for status {status}");
    event.on_status(status, notify)
}

pub(crate) fn info(event: Arc<Event>, name: cl::cl_event_info, out: InfoOut) -> Result {
    match name {
        cl::CL_EVENT_COMMAND_QUEUE => {
            out.value(event.queue.as_deref().map(Object::handle).unwrap_or_default())
        }
        cl::CL_EVENT_CONTEXT => out.value(event.context.handle()),
        cl::CL_EVENT_COMMAND_TYPE => out.value(event.kind),
        cl::CL_EVENT_COMMAND_EXECUTION_STATUS => out.value(event.status()),
        cl::CL_EVENT_REFERENCE_COUNT => out.value(event.references()),
        _ => Err(Error::unknown_query("event", name)),
    }
}

pub(crate) fn profile(event: Arc<Event>, name: cl::cl_profiling_info, out: InfoOut) -> Result {
    out.value::<cl_ulong>(match name {
        cl::CL_PROFILING_COMMAND_QUEUED => event.times()?.queued,
        cl::CL_PROFILING_COMMAND_SUBMIT => event.times()?.submitted,
        cl::CL_PROFILING_COMMAND_START => event.times()?.started,
        cl::CL_PROFILING_COMMAND_END | cl::CL_PROFILING_COMMAND_COMPLETE => event.times()?.ended,
        _ => return Err(Error::unknown_query("profile", name)),
    })
}

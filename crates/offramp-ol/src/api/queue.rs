//! Queues, events and host functions.

use std::ffi::c_void;

use offramp_core::Handle;
use offramp_core::sync::Mutex;
use offramp_runtime::{Device, EventKind, Queue};

use crate::abi::{EventKey, HostFunction, QueueKey};
use crate::info::{Answer, Described};
use crate::objects::{DeviceObject, EventObject, Object as _, QueueObject};
use crate::pointer::{self, Out};
use crate::status::{Result, unknown};

/// Idle queues for calls that name none. Each such call has one to itself, so it waits for no other.
static SPARES: Mutex<Vec<Queue>> = Mutex::per_process(Vec::new());

/// Lends `work` an idle queue of `device`, which it must leave idle.
pub(super) fn on_spare(device: Device, work: impl FnOnce(&Queue) -> Result) -> Result {
    let spare = SPARES.lock().extract_if(.., |queue| queue.device() == device).next();
    let queue = spare.map_or_else(|| device.queue(), Ok)?;
    let result = work(&queue);
    SPARES.lock().push(queue);
    result
}

/// Has `enqueue` add work to `queue`. Without one, the work runs on `device` and is waited for.
#[inline]
pub(super) fn submit(
    queue: Option<QueueObject>,
    device: Device,
    enqueue: impl FnOnce(&Queue) -> Result,
) -> Result {
    match queue {
        Some(object) => enqueue(&object.queue),
        None => on_spare(device, |queue| enqueue(queue).and(queue.sync(None).map_err(Into::into))),
    }
}

pub(super) fn forget_spares() {
    SPARES.lock().clear();
}

pub(crate) fn create(device: Handle<DeviceObject>, out: Out<Handle<QueueObject>>) -> Result {
    let owner = DeviceObject::get(device)?.device;
    let out = out.check("Queue")?;
    out.finish(QueueObject { queue: owner.queue()?, device }.issue()?)
}

pub(crate) fn destroy(queue: Handle<QueueObject>) -> Result {
    QueueObject::remove(queue).map(drop)
}

pub(crate) fn sync(queue: Handle<QueueObject>) -> Result {
    Ok(QueueObject::get(queue)?.queue.sync(None)?)
}

/// # Safety
/// `function` may be called with `data`, later and on any thread.
pub(crate) unsafe fn call(
    queue: Handle<QueueObject>,
    function: Option<HostFunction>,
    data: *mut c_void,
) -> Result {
    let queue = QueueObject::get(queue)?.queue;
    let function = function.ok_or_else(|| pointer::null("Callback"))?;
    let data = data.expose_provenance();
    // SAFETY: the caller vouches for both.
    Ok(queue.callback(move || unsafe { function(std::ptr::with_exposed_provenance_mut(data)) })?)
}

pub(crate) fn create_event(queue: Handle<QueueObject>, out: Out<Handle<EventObject>>) -> Result {
    let source = QueueObject::get(queue)?.queue;
    let out = out.check("Event")?;
    out.finish(EventObject { event: source.event(EventKind::Plain)?, queue }.issue()?)
}

pub(crate) fn destroy_event(event: Handle<EventObject>) -> Result {
    EventObject::remove(event).map(drop)
}

pub(crate) fn sync_event(event: Handle<EventObject>) -> Result {
    Ok(EventObject::get(event)?.event.wait(None)?)
}

/// # Safety
/// `events` is null or has `count` elements.
pub(crate) unsafe fn wait_for(
    queue: Handle<QueueObject>,
    events: *const Handle<EventObject>,
    count: usize,
) -> Result {
    let queue = QueueObject::get(queue)?.queue;
    // SAFETY: the caller vouches for the array.
    let handles = unsafe { pointer::array(events, count, "Events") }?;
    // One bad handle must leave the queue waiting for none.
    let events = handles.iter().copied().map(EventObject::get).collect::<Result<Vec<_>>>()?;
    Ok(events.iter().try_for_each(|object| queue.wait_for(&object.event))?)
}

impl Described for QueueObject {
    type Key = QueueKey;

    fn answer(&self, key: QueueKey) -> Result<Answer> {
        Ok(match key {
            QueueKey::DEVICE => self.device.into(),
            QueueKey::EMPTY => self.queue.is_idle()?.into(),
            _ => return Err(unknown(key)),
        })
    }
}

impl Described for EventObject {
    type Key = EventKey;

    fn answer(&self, key: EventKey) -> Result<Answer> {
        Ok(match key {
            EventKey::QUEUE => self.queue.into(),
            EventKey::IS_COMPLETE => self.event.is_complete()?.into(),
            _ => return Err(unknown(key)),
        })
    }
}

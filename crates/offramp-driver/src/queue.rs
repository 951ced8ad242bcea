//! A stream, and the threads that wait for it.
//!
//! Polling a stream is the quickest way to wait, but never ends while another thread keeps it
//! busy, and recording an event for every wait would add to every wait's latency. So waiters poll
//! the stream, and only a thread that submits during a wait records an event for them first.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use offramp_core::{Result, wait};

use crate::{Calls, Driver, Entry, Status, call};

/// The stream flag that frees it from ordering against the default stream.
const STREAM_NON_BLOCKING: u32 = 1;
pub(crate) const EVENT_DISABLE_TIMING: u32 = 2;

/// The event behind the work that one thread waits for, or null while that is all the work.
type Marker<D> = Arc<AtomicPtr<<D as Driver>::Event>>;

/// What a [`RawQueue`](offramp_core::RawQueue) points to. Every `unsafe` method needs the stream's
/// device to be current, unless [`Driver::may_skip_entering`].
pub(crate) struct Queue<D: Driver> {
    pub(crate) stream: *mut D::Stream,
    /// The waiters that have no event yet.
    unmarked: Mutex<Vec<Marker<D>>>,
    /// Whether there are any, for submitters to read without the lock.
    has_unmarked: AtomicBool,
}

impl<D: Driver> Queue<D> {
    pub(crate) unsafe fn new(calls: &Calls<D>) -> Result<Self> {
        let mut stream = null_mut();
        // SAFETY: the driver only writes the new handle.
        unsafe { call!(calls.create_stream(&raw mut stream, STREAM_NON_BLOCKING)) }?;
        Ok(Self { stream, unmarked: Mutex::default(), has_unmarked: AtomicBool::new(false) })
    }

    /// The stream, for adding work that those who wait now do not wait for.
    #[inline]
    pub(crate) unsafe fn for_more_work(&self, calls: &Calls<D>) -> Result<*mut D::Stream> {
        if self.has_unmarked.load(Ordering::Relaxed) {
            // SAFETY: the caller's promise is the same.
            unsafe { self.mark(calls) }?;
        }
        Ok(self.stream)
    }

    #[cold]
    unsafe fn mark(&self, calls: &Calls<D>) -> Result<()> {
        let mut unmarked = self.unmarked();
        while let Some(marker) = unmarked.last() {
            let mut event = null_mut();
            // SAFETY: the event is new. Once it is recorded, its waiter owns it.
            unsafe {
                call!(calls.create_event(&raw mut event, EVENT_DISABLE_TIMING))?;
                if let Err(error) = call!(calls.record_event(event, self.stream)) {
                    let _ = call!(calls.destroy_event(event));
                    return Err(error);
                }
            }
            marker.store(event, Ordering::Release);
            unmarked.pop();
        }
        self.has_unmarked.store(false, Ordering::Relaxed);
        Ok(())
    }

    /// Waits for the work that is on the stream now. If that took an event, `destroy` gets it.
    pub(crate) unsafe fn wait(
        &self,
        calls: &Calls<D>,
        deadline: Option<Instant>,
        destroy: impl FnOnce(*mut D::Event),
    ) -> Result<bool> {
        let marker = Marker::<D>::default();
        self.update(|unmarked| unmarked.push(Arc::clone(&marker)));
        let poll = || match marker.load(Ordering::Acquire) {
            // SAFETY: the stream is live.
            event if event.is_null() => unsafe { is_done(&calls.query_stream, self.stream) },
            // SAFETY: the event is recorded, and only this thread destroys it.
            event => unsafe { is_done(&calls.query_event, event) },
        };
        let result = wait::poll(deadline, poll);
        self.update(|unmarked| unmarked.retain(|other| !Arc::ptr_eq(other, &marker)));
        let event = marker.load(Ordering::Acquire);
        if !event.is_null() {
            destroy(event);
        }
        result
    }

    fn update(&self, change: impl FnOnce(&mut Vec<Marker<D>>)) {
        let mut unmarked = self.unmarked();
        change(&mut unmarked);
        self.has_unmarked.store(!unmarked.is_empty(), Ordering::Relaxed);
    }

    fn unmarked(&self) -> MutexGuard<'_, Vec<Marker<D>>> {
        self.unmarked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Polls a stream or an event.
///
/// # Safety
/// `handle` is live, and its device is current unless [`Driver::may_skip_entering`].
pub(crate) unsafe fn is_done<T>(
    query: &Entry<unsafe extern "C" fn(*mut T) -> Status>,
    handle: *mut T,
) -> Result<bool> {
    // SAFETY: the caller vouches for the handle.
    match unsafe { (query.function)(handle) } {
        Status::NOT_READY => Ok(false),
        status => query.check(status).map(|()| true),
    }
}

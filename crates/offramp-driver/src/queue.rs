//! A stream, and the threads that wait for it.
//!
//! Polling a stream is the quickest way to wait, but never ends while another thread keeps it
//! busy, and recording an event for every wait would add to every wait's latency. So waiters poll
//! the stream, and only a thread that submits during a wait records an event for them first.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use offramp_core::{Error, RawQueue, Result, wait};

use crate::{Calls, Driver, Entry, Status, call};

/// The stream flag that frees it from ordering against the default stream.
const STREAM_NON_BLOCKING: u32 = 1;
pub(crate) const EVENT_DISABLE_TIMING: u32 = 2;

/// The low half of [`Queue::state`] counts waiters, and the high half is their round.
const WAITERS: u64 = u32::MAX as u64;
const ONE_ROUND: u64 = WAITERS + 1;

fn round_of(state: u64) -> u64 {
    state & !WAITERS
}

/// The event behind the work that the waiters of a past round wait for.
struct Marker<D: Driver> {
    round: u64,
    waiters: u64,
    event: *mut D::Event,
}

/// What a [`RawQueue`] points to. Every `unsafe` method needs the stream's
/// device to be current, unless [`Driver::may_skip_entering`].
pub(crate) struct Queue<D: Driver> {
    pub(crate) stream: *mut D::Stream,
    /// What keeps the stream alive, if it is another library's.
    pub(crate) owner: Option<Box<dyn Send + Sync>>,
    /// Whether another library has the stream too.
    pub(crate) is_shared: AtomicBool,
    /// The waiters that poll the stream. A round ends, under the lock, when they get a marker.
    state: AtomicU64,
    markers: Mutex<Vec<Marker<D>>>,
}

impl<D: Driver> Queue<D> {
    pub(crate) unsafe fn new(calls: &Calls<D>) -> Result<Self> {
        let mut stream = null_mut();
        // SAFETY: the driver only writes the new handle.
        unsafe { call!(calls.create_stream(&raw mut stream, STREAM_NON_BLOCKING)) }?;
        Ok(Self::over(stream, None))
    }

    pub(crate) fn over(stream: *mut D::Stream, owner: Option<Box<dyn Send + Sync>>) -> Self {
        let is_shared = AtomicBool::new(owner.is_some());
        Self { stream, owner, is_shared, state: AtomicU64::new(0), markers: Mutex::default() }
    }

    pub(crate) fn into_raw(self) -> RawQueue {
        RawQueue(Box::into_raw(Box::new(self)).expose_provenance())
    }

    /// The stream, for adding work that those who wait now do not wait for.
    #[inline]
    pub(crate) unsafe fn for_more_work(&self, calls: &Calls<D>) -> Result<*mut D::Stream> {
        if self.is_shared.load(Ordering::Relaxed) {
            // SAFETY: the caller's promise is the same.
            unsafe { self.refuse_capture(calls) }?;
        }
        if self.state.load(Ordering::Relaxed) & WAITERS != 0 {
            // SAFETY: the caller's promise is the same.
            unsafe { self.end_round(calls) }?;
        }
        Ok(self.stream)
    }

    /// Somebody else's graph could run a command after its memory and code have gone.
    #[inline(never)]
    unsafe fn refuse_capture(&self, calls: &Calls<D>) -> Result<()> {
        let Some(query) = &calls.is_capturing else { return Ok(()) };
        let mut status = 0;
        // SAFETY: the stream is live, and the driver only writes the status.
        query.check(unsafe { (query.function)(self.stream, &raw mut status) })?;
        if status == 0 {
            return Ok(());
        }
        Err(Error::Busy(
            "the queue's stream is being captured into another library's graph\n\
             help: record offramp's commands with `Device::record`"
                .into(),
        ))
    }

    #[cold]
    unsafe fn end_round(&self, calls: &Calls<D>) -> Result<()> {
        let mut event = null_mut();
        // SAFETY: the event is new, and is destroyed here only if no waiter is told of it.
        unsafe {
            call!(calls.create_event(&raw mut event, EVENT_DISABLE_TIMING))?;
            let recorded = call!(calls.record_event(event, self.stream));
            if recorded.is_ok() && self.hand_over(event) {
                return Ok(());
            }
            recorded.and(call!(calls.destroy_event(event)))
        }
    }

    /// Gives `event` to the waiters of this round; `false` if they have all left.
    fn hand_over(&self, event: *mut D::Event) -> bool {
        let mut markers = self.markers();
        let round = round_of(self.state.load(Ordering::Relaxed));
        let waiters = self.state.swap(round.wrapping_add(ONE_ROUND), Ordering::Relaxed) & WAITERS;
        if waiters > 0 {
            markers.push(Marker { round, waiters, event });
        }
        waiters > 0
    }

    /// Waits for the work that is on the stream now. `destroy` gets an event that is done with.
    #[inline]
    pub(crate) unsafe fn wait(
        &self,
        calls: &Calls<D>,
        deadline: Option<Instant>,
        destroy: impl FnOnce(*mut D::Event),
    ) -> Result<bool> {
        let round = round_of(self.state.fetch_add(1, Ordering::Relaxed));
        let result = wait::poll(deadline, || match self.marker_of(round) {
            // SAFETY: the stream is live.
            None => unsafe { is_done(&calls.query_stream, self.stream) },
            // SAFETY: the event is recorded, and lives until its last waiter has left.
            Some(event) => unsafe { is_done(&calls.query_event, event) },
        });
        if let Some(event) = self.leave(round) {
            destroy(event);
        }
        result
    }

    #[inline]
    fn marker_of(&self, round: u64) -> Option<*mut D::Event> {
        if round_of(self.state.load(Ordering::Relaxed)) == round {
            return None;
        }
        self.markers().iter().find(|marker| marker.round == round).map(|marker| marker.event)
    }

    /// Stops waiting. The last waiter of a past round gets its event.
    #[inline]
    fn leave(&self, round: u64) -> Option<*mut D::Event> {
        let one_fewer = |state| (round_of(state) == round).then(|| state - 1);
        self.state.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_fewer).err()?;
        let mut markers = self.markers();
        let index = markers.iter().position(|marker| marker.round == round)?;
        markers[index].waiters -= 1;
        (markers[index].waiters == 0).then(|| markers.swap_remove(index).event)
    }

    fn markers(&self) -> MutexGuard<'_, Vec<Marker<D>>> {
        self.markers.lock().unwrap_or_else(PoisonError::into_inner)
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

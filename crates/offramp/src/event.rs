//! Events, and awaiting them.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use offramp_runtime::trace;

use crate::Result;

/// Stands for the commands that were on a queue when it was made. It can be `.await`ed on any
/// executor.
///
/// ```
/// let queue = offramp::Device::best()?.queue()?;
/// let mut buffer = queue.buffer::<u8>(1 << 20)?;
/// let start = queue.timed_event()?;
/// queue.fill(&mut buffer, 1)?;
/// let end = queue.timed_event()?;
/// println!("the fill took {:?}", end.since(&start)?);
/// assert!(start.is_complete()? && end.is_complete()?);
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Event(pub(crate) offramp_runtime::Event);

impl Event {
    /// Whether the commands are done.
    pub fn is_complete(&self) -> Result<bool> {
        self.0.is_complete()
    }

    /// Waits for the commands.
    ///
    /// # Errors
    /// A lost device, or a failure among them that no sync has reported yet.
    pub fn wait(&self) -> Result<()> {
        let _call = trace::call("Event::wait");
        self.0.wait(None)
    }

    /// Waits as [`Event::wait`] does, but gives up with [`Error::Timeout`](crate::Error::Timeout).
    pub fn wait_timeout(&self, timeout: Duration) -> Result<()> {
        let _call = trace::call("Event::wait_timeout");
        self.0.wait(Instant::now().checked_add(timeout))
    }

    /// Waits for both events, and gives the device's time from `start` to this one, or zero if this
    /// one came first.
    ///
    /// # Errors
    /// Unless both are [timed events](crate::Queue::timed_event) of one device.
    pub fn since(&self, start: &Self) -> Result<Duration> {
        self.0.since(&start.0)
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture { event: self, shared: None }
    }
}

/// An [`Event`] that is being awaited.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct EventFuture {
    event: Event,
    /// Set once the runtime has been asked to report.
    shared: Option<Arc<Mutex<Progress>>>,
}

#[derive(Debug)]
enum Progress {
    Waiting(Waker),
    Done(Result<()>),
}

fn lock(progress: &Mutex<Progress>) -> MutexGuard<'_, Progress> {
    progress.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.advance(context).map_err(|error| {
            // Like any other wait, this one uses up a failure that is reported only once.
            self.event.wait_timeout(Duration::ZERO).ok();
            error
        })
    }
}

impl EventFuture {
    fn advance(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        if let Some(shared) = &self.shared {
            return match &mut *lock(shared) {
                Progress::Done(outcome) => Poll::Ready(outcome.clone()),
                Progress::Waiting(waker) => {
                    waker.clone_from(context.waker());
                    Poll::Pending
                }
            };
        }
        if self.event.is_complete()? {
            return Poll::Ready(Ok(()));
        }
        let shared = Arc::new(Mutex::new(Progress::Waiting(context.waker().clone())));
        self.shared = Some(Arc::clone(&shared));
        self.event.0.on_complete(move |outcome| {
            let before = std::mem::replace(&mut *lock(&shared), Progress::Done(outcome));
            if let Progress::Waiting(waker) = before {
                waker.wake();
            }
        })?;
        Poll::Pending
    }
}

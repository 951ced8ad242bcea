//! Runs code when events complete. One service thread polls them all, for as long as there are any.
//! Another runs the releases, which can be slow: unloading code waits for its destructors.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use offramp_core::sync::{Condvar, Mutex};
use offramp_core::{Result, fork, wait};

use crate::timeline::{Point, busy_points};
use crate::{Device, Event, service};

/// How long after the last change the watcher polls without sleeping.
const SPIN: Duration = Duration::from_micros(50);
const SHORTEST_NAP: Duration = Duration::from_micros(20);

type Action = Box<dyn FnOnce(Result<()>) + Send>;

struct Watch {
    /// Those that are not yet known to be complete.
    events: Vec<Event>,
    outcome: Result<()>,
    /// Whether the action frees what the work uses, and so must outwait a poll that merely failed.
    releases: bool,
    action: Action,
}

#[derive(Default)]
struct Inbox {
    watches: Vec<Watch>,
    served: bool,
}

/// Releases whose work is done, oldest first.
#[derive(Default)]
struct Due {
    watches: VecDeque<Watch>,
    served: bool,
}

static DUE: Mutex<Due> = Mutex::per_process(Due { watches: VecDeque::new(), served: false });
static INBOX: Mutex<Inbox> = Mutex::per_process(Inbox { watches: Vec::new(), served: false });
static POSTED: Condvar = Condvar::new();

/// Calls `action` on the watcher's thread once `event` is complete or has failed.
pub(crate) fn watch(event: Event, action: Action) -> Result<()> {
    post(Watch { events: vec![event], outcome: Ok(()), releases: false, action })
}

/// If no thread can be started the error is returned, and `watch` stays queued for the thread that
/// a later call starts: what it owns may be in use, so it must not be dropped.
fn post(watch: Watch) -> Result<()> {
    let mut inbox = INBOX.lock();
    inbox.watches.push(watch);
    if std::mem::replace(&mut inbox.served, true) {
        POSTED.notify_one();
        return Ok(());
    }
    // Starting a thread waits for a fork, which may be waiting for somebody who needs the lock.
    drop(inbox);
    service::spawn(serve).inspect_err(|_| INBOX.lock().served = false)
}

/// Calls `release` once the work now on the queues of `device` is done: at once, if it is.
pub(crate) fn retire(device: Device, release: impl FnOnce() + Send + 'static) {
    let mut points = busy_points();
    points.retain(|point| point.device() == device);
    after(points, move || {
        // The host's code is unloaded under a lock of the dynamic linker's, which a child needs.
        let _whole = device.has_host_memory().then(fork::postpone);
        release();
    });
}

/// Calls `action` once the work now on every queue is done: at once if it is, and otherwise on a
/// thread of the runtime.
pub fn after_pending_work(action: impl FnOnce() + Send + 'static) {
    after(busy_points(), action);
}

/// Calls `release` once all `points` have passed: at once, if they have.
pub(crate) fn after(
    points: impl IntoIterator<Item = Point>,
    release: impl FnOnce() + Send + 'static,
) {
    let pending = points.into_iter().filter(|point| !point.has_passed());
    let events: Vec<Event> = pending.map(Event::at).collect();
    if events.is_empty() {
        return release();
    }
    let action = Box::new(|_| release());
    if let Err(error) = post(Watch { events, outcome: Ok(()), releases: true, action }) {
        tracing::warn!(%error, "a release is put off");
    }
}

fn serve() {
    let mut watches = Vec::new();
    let mut last_change = Instant::now();
    loop {
        let mut inbox = INBOX.lock();
        let quiet = last_change.elapsed();
        if inbox.watches.is_empty() && quiet > SPIN {
            if watches.is_empty() {
                inbox.served = false;
                return;
            }
            inbox = POSTED.wait_for(&INBOX, inbox, wait::nap(quiet).max(SHORTEST_NAP));
        }
        let posted = !inbox.watches.is_empty();
        watches.append(&mut inbox.watches);
        drop(inbox);
        if run_finished(&mut watches) || posted {
            last_change = Instant::now();
        }
    }
}

/// Runs the actions whose events are all done, oldest first. Says whether there were any.
fn run_finished(watches: &mut Vec<Watch>) -> bool {
    let before = watches.len();
    let mut unreached = Vec::new();
    for watch in watches.extract_if(.., |watch| watch.poll(&mut unreached)) {
        if watch.releases { hand_over(watch) } else { watch.finish() }
    }
    watches.len() < before
}

fn hand_over(release: Watch) {
    let mut due = DUE.lock();
    due.watches.push_back(release);
    let was_served = std::mem::replace(&mut due.served, true);
    drop(due);
    if !was_served && service::spawn(release_all_due).is_err() {
        release_all_due();
    }
}

fn release_all_due() {
    let next = || {
        let mut due = DUE.lock();
        let release = due.watches.pop_front();
        due.served = release.is_some();
        release
    };
    std::iter::from_fn(next).for_each(Watch::finish);
}

impl Watch {
    fn finish(self) {
        // A panic in one action has been printed by the panic hook, and must not stop the others.
        let _ = catch_unwind(AssertUnwindSafe(|| (self.action)(self.outcome)));
    }

    /// `unreached` holds the points found pending in this round; what lies behind them is too,
    /// and costs no call to the driver.
    fn poll(&mut self, unreached: &mut Vec<Point>) -> bool {
        while let Some(event) = self.events.last() {
            if unreached.iter().any(|point| point.precedes(event.point())) {
                return false;
            }
            let over =
                if self.releases { Ok(event.point().has_passed()) } else { event.is_complete() };
            match over {
                Ok(true) => {}
                Ok(false) => {
                    unreached.push(event.point().clone());
                    return false;
                }
                Err(error) => self.outcome = Err(error),
            }
            self.events.pop();
        }
        true
    }
}

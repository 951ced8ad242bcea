//! Decides which thread runs what.
//!
//! A [`Queue`] is run by one thread at a time, its *driver*: a thread that waits for it, or else a
//! worker of the [`Pool`]. The driver opens each command to *helpers*, which share its pieces.
//!
//! Nothing is handed to a worker. A queue in use is *listed* in the pool, and while any is, an idle
//! worker keeps *watch*, first spinning and then between naps. It takes only work that it has seen
//! twice, a microsecond apart. So a small launch that is waited for at once runs on the caller's
//! thread without a system call, and anything larger or unattended is picked up.
//!
//! Wherever one thread publishes work and then checks for a watcher, while the watcher retires and
//! then checks for work, both use sequentially consistent atomics: at least one sees the other.
//!
//! After its last piece of a command, each thread does an atomic read-modify-write before the
//! command counts as complete: a helper on the gate, the driver on the queue's progress. On
//! x86-64 that also drains the stores with which a kernel bypassed the cache, so kernels need no
//! fence. Elsewhere they have no such stores.

mod batch;
mod event;
mod pool;
mod progress;
mod queue;
mod seats;
mod team;
mod wait;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub(crate) use self::event::Event;
pub(crate) use self::pool::{Pool, PoolCell};
pub(crate) use self::queue::Queue;
pub(crate) use self::wait::wait;

/// The time between two looks at a queue. Work that is done sooner is not worth sharing, and
/// looking more often would keep taking cache lines away from its driver.
const LOOK_INTERVAL: Duration = Duration::from_micros(1);

/// How long a thread with nothing to do spins before it sleeps: a few times the cost of waking it.
const SPIN: Duration = Duration::from_micros(200);

/// Locks `mutex`. No critical section here leaves its data half changed by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Spins for `duration` or until `done`, and returns the time at which it last looked.
fn spin(duration: Duration, done: impl Fn() -> bool) -> Instant {
    let mut now = Instant::now();
    let end = now + duration;
    while now < end && !done() {
        std::hint::spin_loop();
        now = Instant::now();
    }
    now
}

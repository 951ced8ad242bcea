//! How far a queue has got, and who is to be told when it gets further.

use std::mem;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Instant;

use super::{Queue, lock};

const NOBODY: u64 = u64::MAX;

pub(super) struct Progress {
    completed: AtomicU64,
    /// The earliest position that a sleeping thread or a blocked queue waits for. On reaching it
    /// all are woken, and those that wanted a later one ask again. Changed under `blocked`'s lock.
    alarm: AtomicU64,
    blocked: Mutex<Vec<Arc<Queue>>>,
    sleepers: Condvar,
}

impl Progress {
    pub(super) fn new() -> Self {
        Self {
            completed: AtomicU64::new(0),
            alarm: AtomicU64::new(NOBODY),
            blocked: Mutex::default(),
            sleepers: Condvar::new(),
        }
    }

    /// How many tasks have completed. Their writes are visible to the caller.
    pub(super) fn completed(&self) -> u64 {
        self.completed.load(SeqCst)
    }

    /// Counts one more task as completed.
    pub(super) fn advance(&self) {
        let completed = self.completed.fetch_add(1, SeqCst) + 1;
        if completed >= self.alarm.load(SeqCst) {
            self.ring();
        }
    }

    #[cold]
    fn ring(&self) {
        let blocked = {
            let mut blocked = lock(&self.blocked);
            self.alarm.store(NOBODY, SeqCst);
            mem::take(&mut *blocked)
        };
        self.sleepers.notify_all();
        blocked.iter().for_each(Queue::unblock);
    }

    /// Sets the alarm for `position`; `false` if that has been reached. The caller holds the lock.
    fn set_alarm(&self, position: u64) -> bool {
        self.alarm.fetch_min(position, SeqCst);
        self.completed() < position
    }

    /// Sleeps until `position` is reached (`true`) or `deadline` passes (`false`).
    pub(super) fn sleep_until(&self, position: u64, deadline: Option<Instant>) -> bool {
        let mut guard = lock(&self.blocked);
        while self.set_alarm(position) {
            guard = match deadline.map(|at| at.saturating_duration_since(Instant::now())) {
                None => self.sleepers.wait(guard).unwrap_or_else(PoisonError::into_inner),
                Some(left) if left.is_zero() => return false,
                Some(left) => {
                    self.sleepers
                        .wait_timeout(guard, left)
                        .unwrap_or_else(PoisonError::into_inner)
                        .0
                }
            };
        }
        true
    }

    /// Unblocks `queue` once `position` is reached, or earlier.
    pub(super) fn unblock_at(&self, position: u64, queue: &Arc<Queue>) {
        let mut blocked = lock(&self.blocked);
        if !self.set_alarm(position) {
            drop(blocked);
            queue.unblock();
        } else if !blocked.iter().any(|other| Arc::ptr_eq(other, queue)) {
            blocked.push(Arc::clone(queue));
        }
    }
}

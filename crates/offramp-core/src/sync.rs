//! The locks, atomics and threads that the runtime is built from.
//!
//! They are the standard library's, or with `--cfg shuttle` a model checker's. The locks differ from
//! the standard ones in two ways. They are never poisoned. And in the child of a `fork` each is made
//! anew at its first use, since its holder may be a thread that the child does not have: it keeps
//! its value if nobody was changing that, and otherwise starts again from the default. So a thread
//! must hold none of them when it forks, unless its child never touches that lock.

use std::cell::UnsafeCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{PoisonError, TryLockError};
use std::time::Duration;
#[cfg(not(shuttle))]
use std::{self as base};
use std::{fmt, mem};
#[cfg(not(shuttle))]
pub use std::{thread, thread_local};

#[cfg(shuttle)]
use shuttle::{self as base};
#[cfg(shuttle)]
pub use shuttle::{thread, thread_local};

pub use self::base::sync::{MutexGuard, RwLockReadGuard, RwLockWriteGuard, atomic};
use crate::fork;

/// In a stamp: one thread is making the lock anew. The other bits are a [`fork::generation`].
const RENEWING: u32 = 1 << 31;

trait Lock {
    /// Whether some thread may be changing what it guards.
    fn is_being_written(&self) -> bool;
}

impl<T> Lock for base::sync::Mutex<T> {
    fn is_being_written(&self) -> bool {
        matches!(self.try_lock(), Err(TryLockError::WouldBlock))
    }
}

impl<T> Lock for base::sync::RwLock<T> {
    fn is_being_written(&self) -> bool {
        matches!(self.try_read(), Err(TryLockError::WouldBlock))
    }
}

impl Lock for base::sync::Condvar {
    fn is_being_written(&self) -> bool {
        false
    }
}

/// A lock, and the process that it works in.
struct Stamped<L: Lock> {
    stamp: AtomicU32,
    lock: UnsafeCell<ManuallyDrop<L>>,
}

// SAFETY: the lock is shared only once the stamp is this process's, and is written only before
// that, by the one thread that set `RENEWING`.
unsafe impl<L: Lock + Send + Sync> Sync for Stamped<L> {}

impl<L: Lock> Stamped<L> {
    const fn new(lock: L) -> Self {
        Self { stamp: AtomicU32::new(0), lock: UnsafeCell::new(ManuallyDrop::new(lock)) }
    }

    /// `renew` is given the parent's lock, if the fork left that whole.
    #[inline]
    fn get(&self, renew: impl FnOnce(Option<&mut L>) -> L) -> &L {
        if self.stamp.load(Ordering::Acquire) != fork::generation() {
            self.renew(renew);
        }
        // SAFETY: the stamp is this process's, so nothing writes the cell again.
        unsafe { &*self.lock.get() }
    }

    #[cold]
    fn renew(&self, renew: impl FnOnce(Option<&mut L>) -> L) {
        let ours = fork::generation();
        let claim = |stamp| (stamp & !RENEWING != ours).then_some(ours | RENEWING);
        let Ok(found) = self.stamp.fetch_update(Ordering::Acquire, Ordering::Acquire, claim) else {
            while self.stamp.load(Ordering::Acquire) != ours {
                std::thread::yield_now();
            }
            return;
        };
        // SAFETY: every other thread of this process waits for the stamp before it looks here.
        let lock = unsafe { &mut *self.lock.get() };
        *lock = ManuallyDrop::new(renew(is_whole(found, &**lock).then_some(lock)));
        self.stamp.store(ours, Ordering::Release);
    }
}

impl<L: Lock> Drop for Stamped<L> {
    fn drop(&mut self) {
        let (stamp, lock) = (*self.stamp.get_mut(), self.lock.get_mut());
        if stamp == fork::generation() || is_whole(stamp, &**lock) {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(lock) };
        }
    }
}

impl<L: Lock + Default> Default for Stamped<L> {
    fn default() -> Self {
        Self::new(L::default())
    }
}

/// Whether a lock of an earlier process can be read. A model's executions end with all locks free.
fn is_whole(stamp: u32, lock: &impl Lock) -> bool {
    cfg!(shuttle) || (stamp & RENEWING == 0 && !lock.is_being_written())
}

/// A mutual exclusion lock.
pub struct Mutex<T> {
    inner: Stamped<base::sync::Mutex<T>>,
    is_inherited: bool,
}

impl<T> Mutex<T> {
    /// A lock around `value`.
    pub const fn new(value: T) -> Self {
        Self { inner: Stamped::new(base::sync::Mutex::new(value)), is_inherited: true }
    }

    /// A lock around what only one process can use, such as a list of its threads' jobs. `empty` is
    /// the default value, from which every forked child starts again.
    pub const fn per_process(empty: T) -> Self {
        Self { inner: Stamped::new(base::sync::Mutex::new(empty)), is_inherited: false }
    }
}

impl<T: Default> Mutex<T> {
    /// Waits for the lock.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let lock = self.inner.get(|old| {
            let kept = old.filter(|_| self.is_inherited).map(|old| unpoisoned(old.get_mut()));
            base::sync::Mutex::new(kept.map(mem::take).unwrap_or_default())
        });
        unpoisoned(lock.lock())
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mutex").finish_non_exhaustive()
    }
}

/// A lock for many readers or one writer. A thread must not read it twice at once.
pub struct RwLock<T>(Stamped<base::sync::RwLock<T>>);

impl<T> RwLock<T> {
    /// A lock around `value`.
    pub const fn new(value: T) -> Self {
        Self(Stamped::new(base::sync::RwLock::new(value)))
    }
}

impl<T: Default> RwLock<T> {
    /// Waits until there is no writer.
    #[inline]
    pub fn read(&self) -> RwLockReadGuard<'_, T> {
        unpoisoned(self.get().read())
    }

    /// Waits until there is nobody else.
    #[inline]
    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        unpoisoned(self.get().write())
    }

    #[inline]
    fn get(&self) -> &base::sync::RwLock<T> {
        self.0.get(|old| {
            let kept = old.map(|old| unpoisoned(old.get_mut()));
            base::sync::RwLock::new(kept.map(mem::take).unwrap_or_default())
        })
    }
}

impl<T: Default> Default for RwLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

/// A condition variable that costs no system call to notify while nobody waits. Any wait may end
/// early.
#[derive(Default)]
pub struct Condvar {
    inner: Stamped<base::sync::Condvar>,
    /// Raised under the waiter's lock. In a child it may be too high, which only costs that call.
    waiters: AtomicUsize,
}

impl Condvar {
    /// One that nobody waits on.
    pub const fn new() -> Self {
        Self { inner: Stamped::new(base::sync::Condvar::new()), waiters: AtomicUsize::new(0) }
    }

    /// Lets go of `guard` until this is notified.
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.waiting(|inner| unpoisoned(inner.wait(guard)))
    }

    /// Lets go of `guard`, which is `mutex`'s, until this is notified or `time` has passed.
    pub fn wait_for<'a, T: Default>(
        &self,
        mutex: &'a Mutex<T>,
        guard: MutexGuard<'a, T>,
        time: Duration,
    ) -> MutexGuard<'a, T> {
        if cfg!(shuttle) {
            // The model has no clock, so the time is up whenever the scheduler likes.
            drop(guard);
            thread::yield_now();
            return mutex.lock();
        }
        self.waiting(|inner| unpoisoned(inner.wait_timeout(guard, time)).0)
    }

    /// Wakes a waiter. What it waits for must have been changed under its lock.
    pub fn notify_one(&self) {
        if self.waiters.load(Ordering::Relaxed) > 0 {
            self.get().notify_one();
        }
    }

    /// Wakes every waiter. What they wait for must have been changed under their lock.
    pub fn notify_all(&self) {
        if self.waiters.load(Ordering::Relaxed) > 0 {
            self.get().notify_all();
        }
    }

    fn waiting<R>(&self, wait: impl FnOnce(&base::sync::Condvar) -> R) -> R {
        self.waiters.fetch_add(1, Ordering::Relaxed);
        let result = wait(self.get());
        self.waiters.fetch_sub(1, Ordering::Relaxed);
        result
    }

    fn get(&self) -> &base::sync::Condvar {
        self.inner.get(|_| base::sync::Condvar::new())
    }
}

fn unpoisoned<G>(result: Result<G, PoisonError<G>>) -> G {
    result.unwrap_or_else(PoisonError::into_inner)
}

#[cfg(all(test, not(shuttle)))]
mod tests {
    use std::mem::forget;
    use std::sync::atomic::Ordering;

    use super::{Lock, Mutex, RENEWING, RwLock, Stamped};

    /// No generation of a test's process.
    const PARENT: u32 = 1000;

    fn inherit(lock: &Stamped<impl Lock>, stamp: u32) {
        lock.stamp.store(stamp, Ordering::Relaxed);
    }

    #[test]
    fn a_child_keeps_a_mutexs_value_only_if_nobody_was_changing_it() {
        let [free, held, half_made] = [(); 3].map(|()| Mutex::new(7));
        let own = Mutex::per_process(0);
        *own.lock() = 7;
        forget(held.lock());
        [&free, &held, &own].iter().for_each(|mutex| inherit(&mutex.inner, PARENT));
        inherit(&half_made.inner, PARENT | RENEWING);
        assert_eq!([free, held, half_made, own].map(|mutex| *mutex.lock()), [7, 0, 0, 0]);
    }

    #[test]
    fn a_lost_reader_costs_nothing_and_a_lost_writer_the_value() {
        let [read, written] = [(); 2].map(|()| RwLock::new(7));
        forget((read.read(), written.write()));
        [&read, &written].iter().for_each(|lock| inherit(&lock.0, PARENT));
        assert_eq!([read, written].map(|lock| *lock.write()), [7, 0]);
    }

    #[test]
    fn racing_threads_renew_a_lock_once() {
        let mutex = Mutex::new(vec![0]);
        inherit(&mutex.inner, PARENT);
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| mutex.lock().push(1));
            }
        });
        assert_eq!(*mutex.lock(), [0, 1, 1, 1]);
    }
}

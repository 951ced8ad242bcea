//! Surviving `fork`, which copies the process's memory but only one of its threads.
//!
//! - What is tied to threads or to a driver notes its [`generation`], and is refused in a child.
//! - Slow work that would leave shared state half made, such as opening a driver or compiling, runs
//!   under [`postpone`]. A `fork` on another thread waits for it.
//! - Quick work needs neither: the locks of [`sync`](crate::sync) mend themselves in a child.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// How long a `fork` waits for work that postpones it. That work may be waiting for the caller.
pub const PATIENCE: Duration = Duration::from_secs(5);
const NAP: Duration = Duration::from_micros(100);

static GENERATION: AtomicU32 = AtomicU32::new(0);
/// Threads that hold a [`Postponement`].
static POSTPONERS: AtomicU32 = AtomicU32::new(0);
/// Threads that are inside `fork`.
static FORKERS: AtomicU32 = AtomicU32::new(0);
/// Whether this process was forked off in the middle of postponing work.
static TORN: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// How many [`Postponement`]s this thread holds.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// Whether the `fork` that this thread is making found no postponing work left.
    static IS_CLEAN: Cell<bool> = const { Cell::new(false) };
}

/// A number that differs between a process and the children that it forks after its first
/// [`postpone`].
#[inline]
pub fn generation() -> u32 {
    GENERATION.load(Ordering::Relaxed)
}

/// Keeps other threads' `fork` waiting, for up to [`PATIENCE`], until it is dropped.
#[must_use = "a fork is put off only while this is held"]
pub struct Postponement(PhantomData<*const ()>);

/// Starts work that a child must not find half done. Call it before taking that work's locks.
pub fn postpone() -> Postponement {
    watch();
    if DEPTH.replace(DEPTH.get() + 1) == 0 {
        POSTPONERS.fetch_add(1, Ordering::SeqCst);
        while FORKERS.load(Ordering::SeqCst) > 0 {
            POSTPONERS.fetch_sub(1, Ordering::SeqCst);
            std::thread::sleep(NAP);
            POSTPONERS.fetch_add(1, Ordering::SeqCst);
        }
    }
    Postponement(PhantomData)
}

impl Drop for Postponement {
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get() - 1) == 1 {
            POSTPONERS.fetch_sub(1, Ordering::SeqCst);
        }
    }
}

/// Wraps the `main` of a thread that is about to be spawned, so that the thread's start and end
/// postpone forks. The standard library takes a lock at both, which a child's threads need too.
pub fn whole_thread<T>(main: impl FnOnce() -> T) -> impl FnOnce() -> T {
    /// Counts as a postponer, from the spawning thread until the new one runs.
    struct Starting;
    impl Drop for Starting {
        fn drop(&mut self) {
            POSTPONERS.fetch_sub(1, Ordering::SeqCst);
        }
    }
    thread_local! {
        static ENDING: Cell<Option<Postponement>> = const { Cell::new(None) };
    }
    let _whole = postpone();
    POSTPONERS.fetch_add(1, Ordering::SeqCst);
    let starting = Starting;
    move || {
        drop(starting);
        let result = main();
        ENDING.set(Some(postpone()));
        result
    }
}

/// Runs `fork`, a fork of offramp's own whose child uses nothing that postpones forks, without
/// waiting for that work. The fork may itself be a part of such work on another thread.
pub fn without_waiting<T>(fork: impl FnOnce() -> T) -> T {
    DEPTH.set(DEPTH.get() + 1);
    let result = fork();
    DEPTH.set(DEPTH.get() - 1);
    result
}

/// Fails in a child whose `fork` could not wait for the work that postponed it.
pub fn check() -> Result<()> {
    if TORN.load(Ordering::Relaxed) {
        return Err(Error::Unavailable(format!(
            "this process cannot use offramp: it was forked while another thread was opening a \
             driver or compiling, which took over {PATIENCE:?}\n\
             help: fork before or after that work, or start a new program instead"
        )));
    }
    Ok(())
}

/// [`OnceLock::get_or_init`] for a slow `make`, which postpones forks.
///
/// # Errors
/// As [`check`], where waiting for `cell` might never end.
#[inline]
pub fn get_or_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    check()?;
    Ok(get_or_init_unchecked(cell, make))
}

/// [`get_or_init`] for code that cannot fail, and that is reached only after a [`check`].
#[inline]
pub fn get_or_init_unchecked<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let _whole = postpone();
        cell.get_or_init(make)
    })
}

/// Racing threads may register the handlers twice, which does no harm. A `Once` could be cut short
/// by the very `fork` that it is for.
fn watch() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    // SAFETY: the handlers touch only atomics and plain thread-local cells, and sleep.
    let register =
        || unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    if !WATCHING.load(Ordering::Acquire) && register() == 0 {
        WATCHING.store(true, Ordering::Release);
    }
}

extern "C" fn before() {
    FORKERS.fetch_add(1, Ordering::SeqCst);
    let deadline = Instant::now() + PATIENCE;
    IS_CLEAN.set(loop {
        if POSTPONERS.load(Ordering::SeqCst) == 0 {
            break true;
        }
        if DEPTH.get() > 0 || Instant::now() > deadline {
            break false;
        }
        std::thread::sleep(NAP);
    });
}

extern "C" fn in_parent() {
    FORKERS.fetch_sub(1, Ordering::SeqCst);
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
    FORKERS.store(0, Ordering::Relaxed);
    POSTPONERS.store(DEPTH.get().min(1), Ordering::Relaxed);
    TORN.fetch_or(!IS_CLEAN.get(), Ordering::Relaxed);
}

/// Starts a model checker's next execution, which finds every lock new, as a child does.
#[cfg(shuttle)]
pub fn next_generation() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
}

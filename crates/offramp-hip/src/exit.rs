//! Keeps calls away from a runtime that has been torn down.
//!
//! HIP destroys its state in static destructors and does not check for calls that come later, from
//! a program's own exit handlers for instance. Exit handlers run in reverse order, so one that is
//! registered after HIP has started runs just before HIP goes.

use std::sync::atomic::{AtomicBool, Ordering};

use offramp_core::{Error, Result};

static EXITING: AtomicBool = AtomicBool::new(false);

/// Starts watching for the end of the process. To be called once HIP is running.
pub(crate) fn watch() {
    extern "C" fn note_exit() {
        EXITING.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to a static.
    unsafe { libc::atexit(note_exit) };
}

/// Fails once HIP may no longer be called.
#[inline]
pub(crate) fn check() -> Result<()> {
    if EXITING.load(Ordering::Relaxed) {
        return Err(Error::DeviceLost("the process is exiting, and HIP has shut down".into()));
    }
    Ok(())
}

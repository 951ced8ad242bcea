//! `olInit` and `olShutDown`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use offramp_core::fork;
use offramp_core::sync::Mutex;

use super::{device, queue, registration};
use crate::abi::Code;
use crate::objects::{EventObject, Object as _, ProgramObject, QueueObject, SymbolObject};
use crate::status::{Failure, Result};
use crate::trace;

/// How long the last shutdown waits for queued work. A host function may block forever, and an exit
/// handler must not. Work that takes longer goes on, and keeps what it uses.
const GRACE: Duration = Duration::from_secs(2);

/// Calls of `olInit` that no `olShutDown` has matched. Written under [`CHANGING`].
static USERS: AtomicUsize = AtomicUsize::new(0);
static CHANGING: Mutex<()> = Mutex::new(());

#[inline]
pub(crate) fn expect_started() -> Result {
    match USERS.load(Ordering::Acquire) {
        0 => {
            Err(Failure::new(Code::UNINITIALIZED, "the library is not started; call olInit first"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn init() -> Result {
    let _whole = fork::postpone();
    let _alone = CHANGING.lock();
    if USERS.fetch_add(1, Ordering::AcqRel) == 0 {
        trace::read_setting();
    }
    Ok(())
}

pub(crate) fn shut_down() -> Result {
    let _alone = CHANGING.lock();
    expect_started()?;
    if USERS.fetch_sub(1, Ordering::AcqRel) == 1 {
        release_everything();
    }
    Ok(())
}

fn release_everything() {
    let deadline = Instant::now() + GRACE;
    let mut finished = true;
    for QueueObject { queue, .. } in QueueObject::table().drain() {
        finished &= queue.sync(Some(deadline)).is_ok();
    }
    queue::forget_spares();
    EventObject::table().drain();
    SymbolObject::table().drain();
    // Destructors may still use allocations.
    ProgramObject::table().drain();
    registration::forget_all();
    offramp_runtime::free_all_raw();
    for device in device::forget_all() {
        // Trimming waits for the work that uses the memory.
        if finished {
            device.trim();
        }
    }
}

//! Running part of a test in a forked child.

use std::fmt::Debug;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;

/// A child that has run for this many seconds has hung.
const TIME_LIMIT: u32 = 60;

/// Runs `body` in a forked child, and asserts that it neither fails, crashes nor hangs.
#[track_caller]
pub(crate) fn in_child<E: Debug>(body: impl FnOnce() -> Result<(), E>) {
    // SAFETY: the child uses the allocator and offramp, which both survive a fork.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "cannot fork: {}", std::io::Error::last_os_error());
    if child == 0 {
        // SAFETY: this only sets a timer.
        unsafe { libc::alarm(TIME_LIMIT) };
        let outcome = catch_unwind(AssertUnwindSafe(|| body().expect("the child's part works")));
        // SAFETY: the child ends without running its parent's exit handlers.
        unsafe { libc::_exit(outcome.is_err().into()) };
    }
    let mut status = 0;
    // SAFETY: `status` is writable.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    let status = ExitStatus::from_raw(status);
    assert!(status.signal() != Some(libc::SIGALRM), "the child hung");
    assert!(status.success(), "the child ended with {status}");
}

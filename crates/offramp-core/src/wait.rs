//! Waiting for something that can only be polled.

use std::time::{Duration, Instant};

use crate::Result;

/// How long a wait for a device spins. Work this short is noticed as fast as the driver reports
/// it, and a wait of one second still uses only a few percent of a core.
pub const DEVICE_SPIN: Duration = Duration::from_millis(10);

/// A sleeping wait oversleeps by at most this fraction of the time that it has waited so far.
const OVERSLEEP_DIVISOR: u32 = 100;
/// Each poll takes the driver's lock from threads that have work to submit. So after this long a
/// spinning wait leaves a gap between polls, of a fraction of the time that it has waited.
const EAGER: Duration = Duration::from_micros(25);
const GAP_DIVISOR: u32 = 16;
const LONGEST_GAP: Duration = Duration::from_micros(5);
const LONGEST_SLEEP: Duration = Duration::from_millis(10);

/// Polls `done` until it says yes (`true`) or `deadline` passes (`false`), and at least once.
/// Spins for [`DEVICE_SPIN`], then sleeps between polls.
///
/// # Errors
/// The first error from `done`.
pub fn poll(deadline: Option<Instant>, mut done: impl FnMut() -> Result<bool>) -> Result<bool> {
    if done()? {
        return Ok(true);
    }
    let start = Instant::now();
    loop {
        let now = Instant::now();
        let left = deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(now));
        if left.is_zero() {
            return Ok(false);
        }
        let waited = now - start;
        if waited > DEVICE_SPIN {
            std::thread::sleep(nap(waited).min(left));
        } else if waited > EAGER {
            let gap = (waited / GAP_DIVISOR).min(LONGEST_GAP);
            while now.elapsed() < gap {
                std::hint::spin_loop();
            }
        }
        if done()? {
            return Ok(true);
        }
    }
}

/// How long to sleep before the next poll, after having waited for `waited`.
pub fn nap(waited: Duration) -> Duration {
    (waited / OVERSLEEP_DIVISOR).min(LONGEST_SLEEP)
}

//! The one clock of host timers, device timers and profiling: nanoseconds since the first use.

use std::sync::LazyLock;
use std::time::Instant;

/// Taken before any timestamp that is converted, because a command's first one is [`now`].
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
/// What the clock reads at the epoch. Callers take a time of zero for a missing one.
const START: u64 = 1_000_000_000;

pub(crate) fn now() -> u64 {
    LazyLock::force(&EPOCH);
    at(Instant::now())
}

pub(crate) fn at(instant: Instant) -> u64 {
    START + instant.saturating_duration_since(*EPOCH).as_nanos() as u64
}

/// In nanoseconds.
pub(crate) fn resolution() -> u64 {
    let mut step = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one `timespec`.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC, &mut step) };
    step.tv_nsec.max(1) as u64
}

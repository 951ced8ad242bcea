//! What a thread does while it waits for a queue: it runs the work itself if it can.

use std::sync::Arc;
use std::time::{Duration, Instant};

use offramp_core::Result;

use super::event::Marker;
use super::{LOOK_INTERVAL, Queue, SPIN, spin};

/// Workers prefer the other seats.
const CALLER_SEAT: usize = 0;

/// Waits until `queue` has completed `position` tasks; `false` if `deadline` came first.
pub(crate) fn wait(queue: &Arc<Queue>, position: u64, deadline: Option<Instant>) -> Result<bool> {
    let done = || queue.progress.completed() >= position;
    if done() {
        return Ok(true);
    }
    queue.pool.check_process()?;
    if let Some(deadline) = deadline {
        return Ok(stand_by(queue, position, deadline));
    }
    while !done() {
        // Work towards whatever holds the queue back, and whatever holds that back in turn.
        let mut obstacle = work_towards(queue, position);
        while let Some(marker) = obstacle {
            obstacle = work_towards(&marker.queue, marker.position);
        }
    }
    Ok(true)
}

/// How long to spin for another thread's work. With one core, that would only hold it up.
fn patience(queue: &Queue) -> Duration {
    if queue.pool.threads() == 1 { Duration::ZERO } else { SPIN }
}

/// Waits without running anything, since a work-group cannot be interrupted at the deadline.
fn stand_by(queue: &Queue, position: u64, deadline: Instant) -> bool {
    let done = || queue.progress.completed() >= position;
    // A worker that has to be woken may well be given this thread's core.
    let needs_waking = queue.needs_driver() && !queue.pool.has_spinner();
    if needs_waking {
        queue.pool.hurry();
    }
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() {
        return done();
    }
    if !needs_waking {
        spin(left.min(patience(queue)), done);
    }
    done() || queue.pool.lend_core(|| queue.progress.sleep_until(position, Some(deadline)))
}

/// Drives the queue or helps its driver until `position` is reached, or until the queue turns out
/// to wait for another one, which is then returned.
fn work_towards(queue: &Arc<Queue>, position: u64) -> Option<Marker> {
    let mut idle_since = None;
    let mut seen = None;
    loop {
        let completed = queue.progress.completed();
        if completed >= position {
            return None;
        }
        if let Some(driver) = queue.try_drive() {
            let obstacle = driver.run_until(position, CALLER_SEAT);
            driver.release();
            if obstacle.is_none() && queue.needs_driver() {
                queue.pool.hurry();
            }
            return obstacle;
        }
        // As workers do, leave alone a command that is over within one look.
        if seen.replace(completed) == Some(completed)
            && let Some(helper) = queue.team.try_join()
        {
            queue.pool.with_workspace(|workspace| helper.help(workspace, CALLER_SEAT));
            idle_since = None;
            continue;
        }
        let is_last = completed + 1 == position;
        let now = spin(LOOK_INTERVAL, || is_last && queue.progress.completed() >= position);
        if now - *idle_since.get_or_insert(now) >= patience(queue) {
            queue.pool.lend_core(|| queue.progress.sleep_until(position, None));
        }
    }
}

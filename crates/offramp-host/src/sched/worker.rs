//! The life of a worker thread: look, serve, spin, rest.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::pool::{Rested, Tiredness};
use super::{LOOK_INTERVAL, Pool, Queue, SPIN, spin};
use crate::work::Workspace;

/// Naps lengthen while callers serve their queues themselves. The longest bounds the delay of work
/// that nobody waits for.
const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_micros(800);

/// A worker gains nothing by running tasks as short as this while they are still being submitted:
/// moving them between the two cores costs the submitter more than running them would.
const TRIFLE: Duration = Duration::from_nanos(700);
/// Fewer in a row could be one command with its events, for which somebody polls.
const FEWEST_TRIFLES: u64 = 4;

/// What a worker found to do.
#[derive(Clone, Copy, PartialEq)]
enum Served {
    Work,
    Trifles,
}

struct Watched {
    queue: Arc<Queue>,
    /// The position at which the queue needed a worker on the last look.
    seen: Option<u64>,
}

struct Worker {
    pool: &'static Pool,
    seat: usize,
    workspace: Workspace,
    /// A private copy of the pool's listings, so that looking takes no lock.
    watched: Vec<Watched>,
    edition: u64,
}

/// The body of worker `number`, counted from one. It starts out counted as spinning.
pub(super) fn run(pool: &'static Pool, number: usize) {
    let workspace = Workspace::default();
    let mut worker = Worker { pool, seat: number, workspace, watched: Vec::new(), edition: 0 };
    let mut nap = SHORTEST_NAP;
    let mut patience = SPIN;
    loop {
        let Some(why) = worker.serve_one(patience) else {
            (nap, patience) = (SHORTEST_NAP, SPIN);
            continue;
        };
        (nap, patience) = match pool.rest(why, nap) {
            Rested::NotAtAll => (nap, patience),
            Rested::Summoned => (SHORTEST_NAP, SPIN),
            Rested::Napped => (LONGEST_NAP.min(nap * 2), Duration::ZERO),
        };
    }
}

impl Worker {
    /// Looks at least twice, and for as long as `patience`. Returns why it gave up, if it did.
    fn serve_one(&mut self, patience: Duration) -> Option<Tiredness> {
        let start = Instant::now();
        let after = |served| (served == Served::Trifles).then_some(Tiredness::Idle);
        if let Some(served) = self.look() {
            return after(served);
        }
        loop {
            let now = spin(LOOK_INTERVAL, || false);
            if let Some(served) = self.look() {
                return after(served);
            }
            if now - start >= patience {
                return Some(Tiredness::Idle);
            }
            if self.pool.is_crowded() {
                return Some(Tiredness::Crowded);
            }
        }
    }

    /// Serves one queue that has needed a worker for the same task since the last look.
    fn look(&mut self) -> Option<Served> {
        self.pool.read_listings(&mut self.edition, |queues| {
            self.watched.clear();
            self.watched
                .extend(queues.map(|queue| Watched { queue: Arc::clone(queue), seen: None }));
        });
        for index in 0..self.watched.len() {
            let Watched { queue, seen } = &mut self.watched[index];
            let now = queue.needs_worker().then(|| queue.progress.completed());
            let is_ripe = std::mem::replace(seen, now) == now && now.is_some();
            if is_ripe && let Some(served) = serve(queue, &mut self.workspace, self.seat) {
                // The queues take turns.
                self.watched.rotate_left(index + 1);
                // Another queue may have work that cannot wait for a nap.
                let others_wait = self.watched.iter().rev().skip(1).any(|w| w.queue.needs_worker());
                return Some(if others_wait { Served::Work } else { served });
            }
        }
        None
    }
}

/// Helps the queue's driver or becomes it; `None` if others were quicker.
fn serve(queue: &Arc<Queue>, workspace: &mut Workspace, seat: usize) -> Option<Served> {
    let pool = queue.pool;
    if let Some(helper) = queue.team.try_join() {
        pool.leave_watch(queue, || {
            pool.recruit(queue.team.vacancies());
            helper.help(workspace, seat);
        });
        return Some(Served::Work);
    }
    let driver = queue.needs_driver().then(|| queue.try_drive())??;
    let (start, before) = (Instant::now(), queue.progress.completed());
    let mut obstacle = None;
    pool.leave_watch(queue, || obstacle = driver.run_until(queue.submitted(), seat));
    let tasks = queue.progress.completed() - before;
    let were_trifles = tasks >= FEWEST_TRIFLES
        && !pool.has_sleeping_waiter()
        && start.elapsed().as_nanos() < u128::from(tasks) * TRIFLE.as_nanos();
    match obstacle {
        Some(marker) => driver.block_on(&marker),
        None => driver.release(),
    }
    Some(if were_trifles { Served::Trifles } else { Served::Work })
}

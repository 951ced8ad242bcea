//! The worker threads' shared state: which queues to look at, and who is awake.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use offramp_core::{Error, Result, fork};

use super::{Queue, lock, worker};
use crate::os::process;
use crate::work::Workspace;

/// How many sleepers one thread wakes. Each does the same, so none spends long on it.
const FAN_OUT: usize = 4;

/// A device's pool, made on first use and made anew in a forked child.
#[derive(Default)]
pub(crate) struct PoolCell(AtomicPtr<Pool>);

impl PoolCell {
    /// Pools are never freed, because their workers never exit. So nothing has to be torn down in
    /// order when the process ends.
    pub(crate) fn get(&self, threads: usize) -> &'static Pool {
        loop {
            let current = self.0.load(Acquire);
            // SAFETY: the pointer is null or a leaked pool.
            if let Some(pool) = unsafe { current.as_ref() }.filter(|pool| pool.is_ours()) {
                return pool;
            }
            let fresh = Box::into_raw(Box::new(Pool::new(threads)));
            if self.0.compare_exchange(current, fresh, Release, Relaxed).is_err() {
                // SAFETY: the box was never shared.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

struct Listing {
    queue: Arc<Queue>,
    /// The queue's progress when a worker last went to rest.
    completed: Option<u64>,
}

#[derive(Default)]
struct Roster {
    listings: Vec<Listing>,
    spawned: usize,
    /// Workers that sleep or nap, less those that have been summoned.
    resting: usize,
    /// Summonses that no worker has answered yet.
    summonses: usize,
}

/// Why a worker stops spinning.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tiredness {
    /// It has found nothing for long enough, or nothing worth its while.
    Idle,
    /// Every worker is awake, which leaves no core for the program.
    Crowded,
}

/// How a worker's rest ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rested {
    NotAtAll,
    Summoned,
    Napped,
}

pub(crate) struct Pool {
    threads: usize,
    generation: u32,
    started: AtomicBool,
    all_started: AtomicBool,
    /// Changes whenever the listings do.
    edition: AtomicU64,
    listed: AtomicUsize,
    /// Workers that do not rest. A summoned one counts from the summons, here and in `spinning`.
    awake: AtomicUsize,
    /// Whether a resting worker will look at the queues again without being summoned.
    napping: AtomicBool,
    /// Threads of the program that sleep until some work completes.
    lent_cores: AtomicUsize,
    /// Awake workers that are looking for work.
    spinning: CachePadded<AtomicUsize>,
    roster: Mutex<Roster>,
    alarm: Condvar,
    /// For waiting threads that help.
    spare_workspaces: Mutex<Vec<Workspace>>,
}

impl Pool {
    fn new(threads: usize) -> Self {
        // From here on a fork changes the generation.
        let _whole = fork::postpone();
        Self {
            threads,
            generation: fork::generation(),
            started: AtomicBool::new(false),
            all_started: AtomicBool::new(false),
            edition: AtomicU64::new(0),
            listed: AtomicUsize::new(0),
            awake: AtomicUsize::new(0),
            napping: AtomicBool::new(false),
            lent_cores: AtomicUsize::new(0),
            spinning: CachePadded::default(),
            roster: Mutex::default(),
            alarm: Condvar::new(),
            spare_workspaces: Mutex::default(),
        }
    }

    pub(super) fn threads(&self) -> usize {
        self.threads
    }

    fn is_ours(&self) -> bool {
        self.generation == fork::generation()
    }

    /// Fails in a forked child, which has none of this pool's threads.
    pub(super) fn check_process(&self) -> Result<()> {
        if self.is_ours() {
            return Ok(());
        }
        Err(Error::Unavailable(
            "this host queue belongs to the process that called fork; create a new one".to_owned(),
        ))
    }

    /// Makes sure that there is a worker. The others are started when there is work for them.
    pub(super) fn start(&'static self) -> Result<()> {
        self.check_process()?;
        if !self.started.load(Relaxed) {
            let _whole = fork::postpone();
            let mut roster = lock(&self.roster);
            if roster.spawned == 0 {
                self.spawn(&mut roster).map_err(|cause| {
                    Error::OutOfResources(format!("cannot start a host worker thread: {cause}"))
                })?;
            }
            self.started.store(true, Relaxed);
        }
        Ok(())
    }

    /// The caller postponed forks before it locked the roster, since that may wait for a fork.
    fn spawn(&'static self, roster: &mut Roster) -> io::Result<()> {
        let number = roster.spawned + 1;
        self.count_awake();
        process::spawn(format!("offramp-{number}"), move || worker::run(self, number))
            .inspect_err(|_| self.count_resting())?;
        roster.spawned = number;
        self.all_started.store(number == self.threads, Relaxed);
        Ok(())
    }

    fn count_awake(&self) {
        self.spinning.fetch_add(1, SeqCst);
        self.awake.fetch_add(1, SeqCst);
    }

    /// Whoever sees `spinning` drop must also see that there is a worker to summon.
    fn count_resting(&self) {
        self.awake.fetch_sub(1, SeqCst);
        self.spinning.fetch_sub(1, SeqCst);
    }

    /// Wakes or starts up to `count` workers.
    fn summon(&'static self, count: usize) {
        if count == 0 || self.awake.load(SeqCst) >= self.threads {
            return;
        }
        let _whole = (!self.all_started.load(Relaxed)).then(fork::postpone);
        let mut roster = lock(&self.roster);
        let woken = count.min(roster.resting);
        roster.resting -= woken;
        roster.summonses += woken;
        (0..woken).for_each(|_| self.count_awake());
        for _ in 0..(count - woken).min(self.threads - roster.spawned) {
            // The workers that exist get through the work without this one.
            if self.spawn(&mut roster).is_err() {
                break;
            }
        }
        drop(roster);
        (0..woken).for_each(|_| self.alarm.notify_one());
    }

    pub(super) fn has_spinner(&self) -> bool {
        self.spinning.load(SeqCst) != 0
    }

    /// Makes sure that an idle worker, if there is one, looks at the queues within a nap.
    pub(super) fn keep_watch(&'static self) {
        if !self.napping.load(SeqCst) {
            self.hurry();
        }
    }

    /// Makes sure that an idle worker, if there is one, looks at the queues now.
    pub(super) fn hurry(&'static self) {
        self.recruit(1);
    }

    /// Wakes workers for `vacancies` seats, unless a spinning one is about to and will do so.
    pub(super) fn recruit(&'static self, vacancies: usize) {
        if !self.has_spinner() {
            self.summon(vacancies.min(FAN_OUT));
        }
    }

    /// Has the workers look at `queue`. Called after making work available on it.
    pub(super) fn enlist(&'static self, queue: &Arc<Queue>) {
        if queue.listed.load(SeqCst) {
            return;
        }
        let mut roster = lock(&self.roster);
        if !queue.listed.swap(true, SeqCst) {
            roster.listings.push(Listing { queue: Arc::clone(queue), completed: None });
            self.publish(&roster);
        }
        drop(roster);
        self.keep_watch();
    }

    fn publish(&self, roster: &Roster) {
        self.listed.store(roster.listings.len(), SeqCst);
        self.edition.fetch_add(1, SeqCst);
    }

    /// Forgets the queues that need no worker and have not moved since the last call.
    fn delist_quiet_queues(&self, roster: &mut Roster) {
        let before = roster.listings.len();
        roster.listings.retain_mut(|Listing { queue, completed }| {
            let now = Some(queue.progress.completed());
            if std::mem::replace(completed, now) != now {
                return true;
            }
            queue.listed.store(false, SeqCst);
            let needed = queue.needs_worker();
            queue.listed.store(needed, SeqCst);
            needed
        });
        if roster.listings.len() != before {
            self.publish(roster);
        }
    }

    /// Calls `update` with the listed queues if they have changed since `edition`.
    pub(super) fn read_listings(
        &self,
        edition: &mut u64,
        update: impl FnOnce(&mut dyn Iterator<Item = &Arc<Queue>>),
    ) {
        if *edition != self.edition.load(SeqCst) {
            let roster = lock(&self.roster);
            *edition = self.edition.load(SeqCst);
            update(&mut roster.listings.iter().map(|listing| &listing.queue));
        }
    }

    /// Runs `serve` on a spinning worker, after handing on the watch over any other queue.
    pub(super) fn leave_watch(&'static self, queue: &Queue, serve: impl FnOnce()) {
        self.spinning.fetch_sub(1, SeqCst);
        if self.listed.load(SeqCst) > 1 || !queue.listed.load(SeqCst) {
            self.keep_watch();
        }
        serve();
        self.spinning.fetch_add(1, SeqCst);
    }

    /// Whether spinning could keep another thread from a core.
    pub(super) fn is_crowded(&self) -> bool {
        let all_awake = self.awake.load(Relaxed) >= self.threads;
        self.threads == 1 || (all_awake && !self.has_sleeping_waiter())
    }

    /// Whether a thread of the program has left its work to the workers, and sleeps.
    pub(super) fn has_sleeping_waiter(&self) -> bool {
        self.lent_cores.load(Relaxed) != 0
    }

    /// Puts a spinning worker to sleep, for at most `nap` if it is the last to keep watch.
    pub(super) fn rest(&self, why: Tiredness, nap: Duration) -> Rested {
        let mut roster = lock(&self.roster);
        if why == Tiredness::Crowded && !self.is_crowded() {
            return Rested::NotAtAll;
        }
        self.delist_quiet_queues(&mut roster);
        roster.resting += 1;
        self.count_resting();
        let unwatched = !self.has_spinner() && !self.napping.load(SeqCst);
        if unwatched && !roster.listings.is_empty() {
            return self.nap(roster, nap);
        }
        let woken = self.alarm.wait_while(roster, |roster| roster.summonses == 0);
        woken.unwrap_or_else(PoisonError::into_inner).summonses -= 1;
        Rested::Summoned
    }

    fn nap(&self, roster: MutexGuard<'_, Roster>, nap: Duration) -> Rested {
        self.napping.store(true, SeqCst);
        let woken = self.alarm.wait_timeout_while(roster, nap, |roster| roster.summonses == 0);
        let (mut roster, _) = woken.unwrap_or_else(PoisonError::into_inner);
        let rested = if roster.summonses == 0 {
            roster.resting -= 1;
            self.count_awake();
            Rested::Napped
        } else {
            roster.summonses -= 1;
            Rested::Summoned
        };
        self.napping.store(false, SeqCst);
        rested
    }

    /// Lets the workers spin on every core while the calling thread is in `sleep`.
    pub(super) fn lend_core<T>(&self, sleep: impl FnOnce() -> T) -> T {
        self.lent_cores.fetch_add(1, Relaxed);
        let result = sleep();
        self.lent_cores.fetch_sub(1, Relaxed);
        result
    }

    /// Lends a workspace to a thread that has none.
    pub(super) fn with_workspace(&self, work: impl FnOnce(&mut Workspace)) {
        let mut workspace = lock(&self.spare_workspaces).pop().unwrap_or_default();
        work(&mut workspace);
        lock(&self.spare_workspaces).push(workspace);
    }
}

//! In-order queues, and running them.

use std::mem;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, Mutex};

use offramp_core::Result;

use super::batch::{Batch, Task};
use super::event::Marker;
use super::progress::Progress;
use super::team::{Recruiter, Team};
use super::{Pool, lock};
use crate::work::{Work, Workspace};

/// Nobody drives the queue.
const FREE: u8 = 0;
/// A [`Driver`] exists.
const DRIVEN: u8 = 1;
/// Nobody drives it, and workers need not try: its next task waits for another queue.
const BLOCKED: u8 = 2;

/// The side that submitters touch.
#[derive(Default)]
struct Inbox {
    batch: Batch,
    /// The capacity of the last workspace sent to the drivers.
    arena_bytes: Option<usize>,
}

/// The side that the driver touches. It swaps batches with the inbox when it runs out.
#[derive(Default)]
struct Backlog {
    batch: Batch,
    workspace: Workspace,
}

pub(crate) struct Queue {
    pub(super) pool: &'static Pool,
    pub(super) progress: Progress,
    pub(super) team: Team,
    /// Whether the pool's workers look at this queue. Changed under the pool's lock.
    pub(super) listed: AtomicBool,
    submitted: AtomicU64,
    state: AtomicU8,
    inbox: Mutex<Inbox>,
    backlog: Mutex<Backlog>,
}

impl Queue {
    pub(crate) fn new(pool: &'static Pool) -> Arc<Self> {
        Arc::new(Self {
            pool,
            progress: Progress::new(),
            team: Team::new(pool.threads()),
            listed: AtomicBool::new(false),
            submitted: AtomicU64::new(0),
            state: AtomicU8::new(FREE),
            inbox: Mutex::default(),
            backlog: Mutex::default(),
        })
    }

    /// How many tasks have been submitted.
    pub(crate) fn submitted(&self) -> u64 {
        self.submitted.load(SeqCst)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.progress.completed() >= self.submitted()
    }

    /// Whether there is a task that could run, and nobody to run it.
    pub(super) fn needs_driver(&self) -> bool {
        self.state.load(SeqCst) == FREE && !self.is_empty()
    }

    /// Whether a worker could be of use, as driver or helper.
    pub(super) fn needs_worker(&self) -> bool {
        self.needs_driver() || self.team.vacancies() != 0
    }

    /// Enqueues `work`, with a copy of its payload.
    ///
    /// # Safety
    /// It is sound to run the work on any thread once the tasks before it have completed.
    #[inline]
    pub(crate) unsafe fn submit(self: &Arc<Self>, work: Work, payload: &[u8]) -> Result<()> {
        self.enqueue(|inbox| {
            if let Some(bytes) = work.arena_bytes().filter(|&n| Some(n) > inbox.arena_bytes) {
                let workspace = Workspace::new(bytes)?;
                inbox.arena_bytes = workspace.capacity();
                inbox.batch.tasks.push_back(Task::Adopt(workspace));
            }
            inbox.batch.push_work(work, payload);
            Ok(())
        })
    }

    pub(super) fn push(self: &Arc<Self>, task: Task) -> Result<()> {
        self.enqueue(|inbox| {
            inbox.batch.tasks.push_back(task);
            Ok(())
        })
    }

    /// Publishes the tasks that `add` appends. It appends none if it fails.
    #[inline]
    fn enqueue(self: &Arc<Self>, add: impl FnOnce(&mut Inbox) -> Result<()>) -> Result<()> {
        self.pool.start()?;
        let mut inbox = lock(&self.inbox);
        let before = inbox.batch.tasks.len();
        add(&mut inbox)?;
        self.submitted.fetch_add((inbox.batch.tasks.len() - before) as u64, SeqCst);
        drop(inbox);
        self.pool.enlist(self);
        Ok(())
    }

    /// Frees the storage of a queue whose work has finished. Events keep the rest alive.
    pub(crate) fn retire(&self) {
        // After a fork, the locks may belong to threads that do not exist here.
        if self.pool.check_process().is_ok() {
            *lock(&self.backlog) = Backlog::default();
            *lock(&self.inbox) = Inbox::default();
        }
    }

    /// Becomes the driver, unless there is one.
    pub(super) fn try_drive<'a>(self: &'a Arc<Self>) -> Option<Driver<'a>> {
        let free = self.state.load(SeqCst) != DRIVEN && self.state.swap(DRIVEN, SeqCst) != DRIVEN;
        free.then_some(Driver { queue: self })
    }

    /// Lets workers try the queue again.
    pub(super) fn unblock(self: &Arc<Self>) {
        if self.state.compare_exchange(BLOCKED, FREE, SeqCst, SeqCst).is_ok() {
            self.pool.enlist(self);
            self.pool.hurry();
        }
    }
}

impl Recruiter for Arc<Queue> {
    fn announce(&self) -> bool {
        self.pool.enlist(self);
        self.pool.keep_watch();
        self.pool.has_spinner()
    }

    fn recruit(&self, vacancies: usize) {
        self.pool.recruit(vacancies);
    }
}

/// The right to run a queue's tasks. It ends with [`Driver::release`] or [`Driver::block_on`].
#[must_use]
pub(super) struct Driver<'a> {
    queue: &'a Arc<Queue>,
}

impl Driver<'_> {
    /// Runs tasks until `position` of them, all submitted, have completed. Stops early at a task
    /// that waits for another queue, and returns what it waits for. `seat` is a preference.
    pub(super) fn run_until(&self, position: u64, seat: usize) -> Option<Marker> {
        let queue = self.queue;
        let Backlog { batch, workspace } = &mut *lock(&queue.backlog);
        while queue.progress.completed() < position {
            if batch.tasks.is_empty() {
                batch.recycle();
                mem::swap(batch, &mut lock(&queue.inbox).batch);
            }
            // A task is large, so it is run where it lies.
            match batch.tasks.front().expect("every submitted task is in a batch") {
                // SAFETY: the submitter vouched for the work, the tasks before it are complete,
                // and one of them brought a workspace that is large enough.
                Task::Run { work, payload } => unsafe {
                    queue.team.lead(work, batch.payload(*payload), workspace, seat, queue);
                },
                Task::Adopt(_) => {}
                Task::Stamp(stamp) => stamp.set(),
                Task::Await(marker) if marker.is_reached() => {}
                Task::Await(marker) => return Some(marker.clone()),
            }
            if let Some(Task::Adopt(larger)) = batch.tasks.pop_front() {
                *workspace = larger;
            }
            queue.progress.advance();
        }
        None
    }

    /// Stops driving, and leaves any remaining tasks to the workers.
    pub(super) fn release(self) {
        self.queue.state.store(FREE, SeqCst);
        if !self.queue.is_empty() {
            self.queue.pool.enlist(self.queue);
            self.queue.pool.keep_watch();
        }
    }

    /// Stops driving a queue that cannot go on before `marker` is reached.
    pub(super) fn block_on(self, marker: &Marker) {
        self.queue.state.store(BLOCKED, SeqCst);
        marker.queue.progress.unblock_at(marker.position, self.queue);
    }
}

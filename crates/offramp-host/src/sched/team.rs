//! The threads that run one command together: the queue's driver and its helpers.

use std::cell::UnsafeCell;
use std::iter;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use super::seats::Seats;
use super::{SPIN, lock, spin};
use crate::work::{Work, Workspace};

/// A driver that has worked alone for this long wakes sleeping workers, which costs about as much.
const RECRUIT_AFTER: Duration = Duration::from_micros(10);

/// The gate's high half counts vacant seats, and its low half the helpers inside.
const VACANCY: u64 = 1 << 32;
const INSIDE: u64 = VACANCY - 1;

/// Where a driver gets helpers from.
pub(super) trait Recruiter {
    /// Makes sure that a worker will notice the vacancies; `true` if it will do so at once.
    fn announce(&self) -> bool;
    /// Wakes workers for work that is large, or has proved to be long.
    fn recruit(&self, vacancies: usize);
}

#[derive(Clone, Copy)]
struct Job {
    work: Work,
    payload: *const u8,
    pieces: u64,
    /// Seats count in 32 bits, so a unit is several pieces when there are very many.
    pieces_per_unit: u64,
    seats: usize,
}

pub(super) struct Team {
    gate: AtomicU64,
    job: UnsafeCell<Option<Job>>,
    seats: Seats,
    driver_asleep: AtomicBool,
    bed: Mutex<()>,
    all_left: Condvar,
}

// SAFETY: `job` is written only by the driver while the gate is zero, and read only by helpers
// inside the gate. The driver keeps what it points to valid until they have all left.
unsafe impl Sync for Team {}
// SAFETY: as above; nothing in a job is tied to a thread.
unsafe impl Send for Team {}

impl Team {
    pub(super) fn new(threads: usize) -> Self {
        Self {
            gate: AtomicU64::new(0),
            job: UnsafeCell::new(None),
            seats: Seats::new(threads),
            driver_asleep: AtomicBool::new(false),
            bed: Mutex::new(()),
            all_left: Condvar::new(),
        }
    }

    /// How many more helpers the current command could use.
    pub(super) fn vacancies(&self) -> usize {
        (self.gate.load(SeqCst) / VACANCY) as usize
    }

    /// Runs all of `work`, with whoever comes to help. `seat` is a preference.
    ///
    /// # Safety
    /// As for [`Work::run`], and no other thread is leading this team.
    pub(super) unsafe fn lead(
        &self,
        work: &Work,
        payload: *const u8,
        workspace: &mut Workspace,
        seat: usize,
        recruiter: &impl Recruiter,
    ) {
        let pieces = work.pieces();
        let seats = self.seats.len().min(pieces as usize);
        if seats == 1 {
            // SAFETY: the caller's promises, and each piece comes once.
            return unsafe { work.run(payload, workspace, iter::once(0..pieces)) };
        }
        let pieces_per_unit = pieces.div_ceil(u32::MAX.into());
        let job = Job { work: *work, payload, pieces, pieces_per_unit, seats };
        self.seats.deal(pieces.div_ceil(pieces_per_unit) as u32, seats);
        // SAFETY: the gate is zero between commands, and we are the only driver.
        unsafe { *self.job.get() = Some(job) };
        self.gate.store((seats as u64 - 1) * VACANCY, SeqCst);

        let is_noticed = recruiter.announce();
        if work.is_large() {
            recruiter.recruit(self.vacancies());
        }
        let mut alone_since = (!is_noticed && !work.is_large()).then(Instant::now);
        let mut chunks_begun = 0u32;
        let before_chunk = || {
            chunks_begun += 1;
            let look = chunks_begun > 1 && chunks_begun.is_power_of_two();
            if alone_since.take_if(|since| look && since.elapsed() > RECRUIT_AFTER).is_some() {
                recruiter.recruit(self.vacancies());
            }
        };
        // SAFETY: the caller's promises; one seat was kept back for us.
        unsafe { self.take_part(&job, workspace, seat, before_chunk) };
        self.wait_for_helpers();
    }

    /// Joins the current command, if it has a vacancy.
    pub(super) fn try_join(&self) -> Option<Helper<'_>> {
        let enter = |gate: u64| Some(gate.checked_sub(VACANCY)? + 1);
        self.gate.fetch_update(SeqCst, SeqCst, enter).ok().map(|_| Helper { team: self })
    }

    /// Runs pieces until none is left to start, then closes the gate to latecomers.
    ///
    /// # Safety
    /// `job` is the current one, the caller is owed a seat, and `workspace` is large enough.
    unsafe fn take_part(
        &self,
        job: &Job,
        workspace: &mut Workspace,
        seat: usize,
        mut before_chunk: impl FnMut(),
    ) {
        let piece = |unit: u32| job.pieces.min(u64::from(unit).saturating_mul(job.pieces_per_unit));
        let chunks = self.seats.sit(seat, job.seats).inspect(|_| before_chunk());
        let chunks = chunks.map(|units| piece(units.start)..piece(units.end));
        // SAFETY: the leader vouched for the work, and the seats deal each piece once.
        unsafe { job.work.run(job.payload, workspace, chunks) };
        if self.vacancies() != 0 {
            self.gate.fetch_and(INSIDE, SeqCst);
        }
    }

    fn wait_for_helpers(&self) {
        let all_left = || self.gate.load(SeqCst) == 0;
        if all_left() {
            return;
        }
        spin(SPIN, all_left);
        if !all_left() {
            let bed = lock(&self.bed);
            self.driver_asleep.store(true, SeqCst);
            drop(self.all_left.wait_while(bed, |()| !all_left()));
            self.driver_asleep.store(false, SeqCst);
        }
    }
}

/// A thread inside a team's gate. The command cannot complete before this is dropped.
pub(super) struct Helper<'a> {
    team: &'a Team,
}

impl Helper<'_> {
    /// Takes part in the command. A helper that cannot map a workspace leaves it to the others.
    pub(super) fn help(self, workspace: &mut Workspace, seat: usize) {
        // SAFETY: the driver does not write the job while we are inside the gate.
        let job = unsafe { *self.team.job.get() }.expect("the gate opens only for a job");
        if workspace.reserve(job.work.arena_bytes()).is_ok() {
            // SAFETY: entering the gate took a vacancy, and the workspace has just been reserved.
            unsafe { self.team.take_part(&job, workspace, seat, || {}) };
        }
    }
}

impl Drop for Helper<'_> {
    fn drop(&mut self) {
        if self.team.gate.fetch_sub(1, SeqCst) == 1 && self.team.driver_asleep.load(SeqCst) {
            // Once we have held the lock, the driver is either waiting or has seen the gate.
            drop(lock(&self.team.bed));
            self.team.all_left.notify_one();
        }
    }
}

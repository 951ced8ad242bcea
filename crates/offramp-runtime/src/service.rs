//! The runtime's own threads, for work that waits on the host. They start on demand, are reused,
//! and end when they have been idle for a while.

use std::collections::VecDeque;
use std::time::Duration;

use offramp_core::sync::{Condvar, Mutex, thread};
use offramp_core::{Error, Result, fork};

const LINGER: Duration = Duration::from_millis(500);
/// Host callbacks are user code, and get the stack that a C thread would have.
const STACK_SIZE: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Board {
    jobs: VecDeque<Job>,
    idle: usize,
}

static BOARD: Mutex<Board> = Mutex::per_process(Board { jobs: VecDeque::new(), idle: 0 });
static POSTED: Condvar = Condvar::new();

/// Runs `job` on a thread of its own, so it may block for as long as it likes.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut board = BOARD.lock();
    if board.idle > board.jobs.len() {
        board.jobs.push_back(Box::new(job));
        POSTED.notify_one();
        return Ok(());
    }
    drop(board);
    let thread = thread::Builder::new().name("offramp-service".into()).stack_size(STACK_SIZE);
    let serve = move || {
        job();
        while let Some(job) = next_job() {
            job();
        }
    };
    match thread.spawn(fork::whole_thread(serve)) {
        Ok(_) => Ok(()),
        Err(error) => Err(Error::OutOfResources(format!("cannot start a thread: {error}"))),
    }
}

fn next_job() -> Option<Job> {
    let mut board = BOARD.lock();
    board.idle += 1;
    if board.jobs.is_empty() {
        board = POSTED.wait_for(&BOARD, board, LINGER);
    }
    board.idle -= 1;
    board.jobs.pop_front()
}

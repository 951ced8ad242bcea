//! The pool, the handle table and the event graph under racing threads, on a simulated GPU.
//!
//! With `--cfg shuttle` each test is run under thousands of schedules that the model checker picks.
//! Otherwise it runs on real threads, which is how Miri sees it.

mod events;
mod gpu;
mod handles;
mod pool;

use std::sync::{Mutex, PoisonError};

use offramp_core::sync::thread;
use offramp_runtime::{
    Access, Blocking, Device, Error, Location, Memory, Queue, Result, Runtime, Toolchain, Use,
};

/// Runs `test` many times. The runtime's statics are shared, so tests take turns.
fn explore(test: fn()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _alone = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    #[cfg(shuttle)]
    {
        const SCHEDULES: usize = 2000;
        const SEED: u64 = 1;
        /// How many times a schedule may pre-empt the thread that it favours, plus one.
        const DEPTH: usize = 4;
        use shuttle::scheduler::{PctScheduler, RandomScheduler};
        let mut config = shuttle::Config::new();
        config.stack_size = 1 << 20;
        config.failure_persistence = shuttle::FailurePersistence::Print;
        let afresh = move || {
            offramp_core::fork::next_generation();
            test();
        };
        let random = RandomScheduler::new_from_seed(SEED, SCHEDULES);
        shuttle::Runner::new(random, config.clone()).run(afresh);
        shuttle::Runner::new(PctScheduler::new_from_seed(SEED, DEPTH, SCHEDULES), config)
            .run(afresh);
    }
    #[cfg(not(shuttle))]
    (0..if cfg!(miri) { 2 } else { 50 }).for_each(|_| test());
}

/// Calls `test` with a new simulated GPU, and then waits until all has been given back to that.
fn on_gpu(test: impl FnOnce(Device) -> Result<()>) {
    let toolchain = Toolchain {
        generator: |_| Err(Error::Unavailable("no kernels run here".into())),
        bitcode: |_, _| Err(Error::Unavailable("no kernels run here".into())),
    };
    let device = Runtime::new(&[gpu::PLATFORM], toolchain).best_device().unwrap();
    test(device).unwrap();
    // A leak is a test that never ends, which the model checker reports.
    while gpu::live_objects() > 0 {
        device.trim();
        thread::yield_now();
    }
}

type Racer<T> = Box<dyn FnOnce() -> Result<T> + Send>;

/// Runs each on a thread of its own.
fn race<T: Send + 'static, const N: usize>(racers: [Racer<T>; N]) -> [Result<T>; N] {
    racers.map(thread::spawn).map(|thread| thread.join().unwrap())
}

fn fill(queue: &Queue, memory: &Memory, byte: u8) -> Result<()> {
    let uses = [Use { memory, access: Access::Write }];
    // SAFETY: the range is the memory's, which is listed.
    unsafe { queue.fill(memory.at(0, memory.size())?, &[byte], memory.size(), &uses) }
}

fn copy(queue: &Queue, dst: &Memory, src: &Memory) -> Result<()> {
    let uses =
        [Use { memory: dst, access: Access::Write }, Use { memory: src, access: Access::Read }];
    // SAFETY: both ranges are checked and listed.
    unsafe { queue.copy(dst.at(0, 1)?, src.at(0, 1)?, 1, &uses, Blocking::No) }
}

fn first_byte(queue: &Queue, memory: &Memory) -> Result<u8> {
    read(queue, memory.at(0, 1)?, &[Use { memory, access: Access::Read }])
}

/// `from` is a live byte that nothing unordered writes.
fn read(queue: &Queue, from: Location, uses: &[Use<'_>]) -> Result<u8> {
    let mut byte = 0;
    // SAFETY: the copy is done before `byte` is read, and each caller sees to `from`.
    unsafe { queue.copy(Location::host(&raw mut byte), from, 1, uses, Blocking::Yes) }?;
    Ok(byte)
}

//! The CPU and every GPU on one job: the lengths of four million Collatz sequences.
//!
//! Each device has a thread that takes the next piece whenever it is free, so the shares follow
//! the devices' speeds with no tuning. With no GPU, the CPU takes every piece.

use std::sync::Mutex;
use std::thread;

use offramp::{Buffer, Device, Queue, Result};

offramp::include_kernels!("together");

const PIECE: usize = 1 << 15;
const PIECES: usize = 128;
/// One number in this many is worked out again on the host.
const SAMPLE: usize = 101;

struct Worker {
    kernels: Kernels,
    queue: Queue,
    steps: Buffer<u16>,
}

impl Worker {
    /// Runs one piece, so that no device is still compiling when the others start.
    fn new(device: Device) -> Result<Self> {
        let (kernels, queue) = (Kernels::new(device)?, device.queue()?);
        let mut worker = Self { kernels, steps: queue.buffer(PIECE)?, queue };
        worker.run(0, &mut vec![0; PIECE])?;
        Ok(worker)
    }

    fn run(&mut self, index: usize, piece: &mut [u16]) -> Result<()> {
        self.kernels.collatz(&self.queue, PIECE, (index * PIECE) as u64, &mut self.steps)?;
        self.queue.read(piece, &self.steps)
    }

    fn run_all<'a>(mut self, next: impl Fn() -> Option<(usize, &'a mut [u16])>) -> Result<()> {
        let mut count = 0;
        while let Some((index, piece)) = next() {
            self.run(index, piece)?;
            count += 1;
        }
        println!("{count:3} of {PIECES} pieces on {}", self.queue.device());
        Ok(())
    }
}

fn main() -> Result<()> {
    let workers =
        Device::select("all")?.into_iter().map(Worker::new).collect::<Result<Vec<_>>>()?;

    let mut steps = vec![0; PIECES * PIECE];
    let pieces = Mutex::new(steps.chunks_mut(PIECE).enumerate());
    let next = || pieces.lock().expect("no thread panics with the lock").next();
    thread::scope(|scope| {
        let start = |worker: Worker| scope.spawn(|| worker.run_all(next));
        let threads: Vec<_> = workers.into_iter().map(start).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("no worker panics"))
    })?;

    for (number, &count) in steps.iter().enumerate().step_by(SAMPLE) {
        assert_eq!(count, collatz_on_host(number as u64), "the steps from {number}");
    }
    if let Some((number, count)) = steps.iter().enumerate().max_by_key(|&(_, count)| count) {
        println!("the longest sequence starts at {number} and takes {count} steps");
    }
    Ok(())
}

fn collatz_on_host(mut number: u64) -> u16 {
    let mut count = 0;
    while number > 1 {
        number = if number.is_multiple_of(2) { number / 2 } else { 3 * number + 1 };
        count += 1;
    }
    count
}

//! Launches and allocates for a long time, and fails if the memory in use keeps growing.

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use clap::Parser;
use offramp::{Buffer, Device, Kernel, Module, Queue};
use offramp_runtime::{MemoryKind, free_raw};

const SOURCE: &str = "kernel void count(global uint *counter) { *counter += 1; }";

const ROUNDS: usize = 20;
/// Caches and the driver's own pools fill in these rounds.
const WARM_UP: usize = 4;
/// Of ten million launches this is under a byte each, and of a million allocations ten.
const TOLERANCE: usize = 8 << 20;
/// How many buffers are alive at once.
const WINDOW: usize = 64;
const LARGEST_BUFFER_BITS: u32 = 16;
/// After this many steps come an event, a callback and a download; after that many, a new queue
/// and a new program.
const STEPS_PER_WAIT: usize = 100;
const STEPS_PER_RELOAD: usize = 10_000;

/// Launches and allocates for a long time, and fails if the memory in use keeps growing.
#[derive(Parser)]
struct Options {
    /// The device, such as cuda:0.
    #[arg(default_value = "host")]
    device: String,
    /// How many allocations to make.
    #[arg(long, default_value_t = 1_000_000)]
    allocations: usize,
    /// How many launches follow each allocation.
    #[arg(long, default_value_t = 10)]
    launches_each: u32,
}

/// Bytes in use.
#[derive(Clone, Copy)]
struct Footprint {
    resident: usize,
    /// By all processes, as the driver tells it. Zero where it does not.
    device: usize,
}

struct Soak {
    module: Module,
    kernel: Kernel,
    queue: Queue,
    other: Queue,
    counter: Buffer<u32>,
    launches: u32,
    window: VecDeque<Buffer<u32>>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let device = Device::find(&options.device)?;
    let (mut soak, started) = (Soak::new(device)?, Instant::now());
    println!("{device}\n  launches  allocations  resident KiB  device KiB  cached KiB  seconds");
    let mut footprints = Vec::new();
    let steps = options.allocations.div_ceil(ROUNDS);
    for round in 1..=ROUNDS {
        soak.round(steps, options.launches_each)?;
        let footprint = Footprint::of(device)?;
        let [resident, on_device, cached] =
            [footprint.resident, footprint.device, device.cached_bytes()].map(|bytes| bytes >> 10);
        let (launches, allocations, time) = (soak.launches, round * steps, started.elapsed());
        let time = time.as_secs_f64();
        println!(
            "{launches:10} {allocations:12} {resident:13} {on_device:11} {cached:11} {time:8.1}"
        );
        footprints.push(footprint);
    }
    let (warm, last) = (footprints[WARM_UP - 1], footprints[ROUNDS - 1]);
    ensure!(last.resident <= warm.resident + TOLERANCE, "resident memory has grown");
    ensure!(last.device <= warm.device + TOLERANCE, "device memory has grown");
    Ok(())
}

impl Footprint {
    fn of(device: Device) -> Result<Self> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        let kib: usize = resident.context("no VmRSS")?.trim().trim_end_matches(" kB").parse()?;
        let (free, total) = match device.info().platform {
            "cuda" => device.cudarc_context()?.mem_get_info()?,
            _ => (0, 0),
        };
        Ok(Self { resident: kib << 10, device: total - free })
    }
}

impl Soak {
    fn new(device: Device) -> Result<Self> {
        let module = Module::from_source(SOURCE, "")?;
        Ok(Self {
            kernel: device.program(&module)?.kernel("count")?,
            module,
            queue: device.queue()?,
            other: device.queue()?,
            counter: device.buffer(1)?,
            launches: 0,
            window: VecDeque::new(),
        })
    }

    /// Every round asks for the same sizes, so that the cache has nothing new to learn.
    fn round(&mut self, steps: usize, launches_each: u32) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        for step in 1..=steps {
            let bits = random.u32(1..LARGEST_BUFFER_BITS);
            self.allocate(step, random.usize(1..1 << bits))?;
            for _ in 0..launches_each {
                // SAFETY: the one work-item touches the one element.
                unsafe { self.queue.launch(&self.kernel, 1, (&mut self.counter,)) }?;
                self.launches += 1;
            }
            if step.is_multiple_of(STEPS_PER_WAIT) || step == steps {
                self.wait()?;
            }
            if step.is_multiple_of(STEPS_PER_RELOAD) {
                let device = self.queue.device();
                self.kernel = device.program(&self.module)?.kernel("count")?;
                self.queue = device.queue()?;
            }
        }
        Ok(())
    }

    /// Takes turns at the three ways to allocate, and lets go while work is pending.
    fn allocate(&mut self, step: usize, bytes: usize) -> Result<()> {
        let (device, len) = (self.queue.device(), bytes.div_ceil(size_of::<u32>()));
        let mut buffer = match step % 3 {
            0 => self.queue.buffer(len)?,
            1 => device.buffer(len)?,
            _ => {
                let device = offramp::runtime().device(&device.id())?;
                return Ok(free_raw(device.allocate_raw(MemoryKind::Device, bytes)?)?);
            }
        };
        self.queue.fill(&mut buffer, 1)?;
        if self.window.len() == WINDOW {
            self.window.pop_front();
        }
        self.window.push_back(buffer);
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        self.other.wait_for(&self.queue.event()?)?;
        self.other.callback(|| ())?;
        ensure!(self.other.download(&self.counter)? == [self.launches], "a launch was lost");
        Ok(())
    }
}

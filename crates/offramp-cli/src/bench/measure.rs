//! The figures of `offramp bench`, and how each is taken.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use offramp::{Buffer, Device, DeviceType, Module, Pod, Program, Queue, Range};

use crate::units;

const USUAL_BYTES: u64 = 256 << 20;
/// A buffer this many times the cache's size is served from memory.
const CACHES: u64 = 4;
/// A buffer takes at most this fraction of the memory.
const MEMORY_FRACTION: u64 = 16;
const FEWEST_SAMPLES: usize = 3;
const GROUP_SIZE: usize = 256;
const GROUPS_PER_UNIT: usize = 32;
/// What `probe.cl` does: its chains, and the steps of each in a round.
const CHAINS: u32 = 12;
const STEPS: u32 = 4;
/// Kernels are made this long, so that their launch does not count.
const LONG_KERNEL: Duration = Duration::from_millis(10);
/// Up to here the chains hold whole numbers that a `float` represents exactly.
const MOST_ROUNDS: u32 = 1 << 18;
const LAUNCHES_IN_BATCH: u32 = 1000;

pub(super) struct Figure {
    pub(super) key: &'static str,
    pub(super) name: &'static str,
    pub(super) method: &'static str,
    pub(super) format: fn(f64) -> String,
    /// `None` if the device has no such thing.
    pub(super) measure: fn(&Bench) -> Result<Option<f64>>,
}

pub(super) static FIGURES: [Figure; 9] = [
    Figure {
        key: "memory_bytes_per_second",
        name: "memory bandwidth",
        method: "a kernel's reads plus its writes",
        format: bandwidth,
        measure: |bench| bench.memory().map(Some),
    },
    Figure {
        key: "upload_bytes_per_second",
        name: "upload",
        method: "from ordinary memory",
        format: bandwidth,
        measure: |bench| bench.pageable(|queue, buffer, host| queue.write(buffer, host)),
    },
    Figure {
        key: "download_bytes_per_second",
        name: "download",
        method: "to ordinary memory",
        format: bandwidth,
        measure: |bench| bench.pageable(|queue, buffer, host| queue.read(host, &*buffer)),
    },
    Figure {
        key: "pinned_upload_bytes_per_second",
        name: "pinned upload",
        method: "from page-locked memory",
        format: bandwidth,
        measure: |bench| bench.pinned(|queue, buffer, host| queue.copy(buffer, &*host)),
    },
    Figure {
        key: "pinned_download_bytes_per_second",
        name: "pinned download",
        method: "to page-locked memory",
        format: bandwidth,
        measure: |bench| bench.pinned(|queue, buffer, host| queue.copy(host, &*buffer)),
    },
    Figure {
        key: "f32_flops",
        name: "peak rate, float",
        method: "a multiply-add counts as two",
        format: flops,
        measure: |bench| bench.arithmetic::<f32>("multiply_add_f32").map(Some),
    },
    Figure {
        key: "f64_flops",
        name: "peak rate, double",
        method: "likewise",
        format: flops,
        measure: |bench| {
            let has_doubles = !bench.queue.device().info().double_caps.is_empty();
            has_doubles.then(|| bench.arithmetic::<f64>("multiply_add_f64")).transpose()
        },
    },
    Figure {
        key: "latency_seconds",
        name: "latency",
        method: "launch an empty kernel and wait for it",
        format: units::time,
        measure: |bench| bench.launches(1).map(Some),
    },
    Figure {
        key: "launch_seconds",
        name: "queued launch",
        method: "each of 1000 before one wait",
        format: units::time,
        measure: |bench| bench.launches(LAUNCHES_IN_BATCH).map(Some),
    },
];

fn bandwidth(bytes_per_second: f64) -> String {
    units::rate(bytes_per_second, "B")
}

fn flops(per_second: f64) -> String {
    units::rate(per_second, "FLOP")
}

/// A copy between a buffer of the device and the host's side, `H`.
type Transfer<H> = fn(&Queue, &mut Buffer<u8>, &mut H) -> offramp::Result<()>;

pub(super) struct Bench {
    queue: Queue,
    program: Program,
    /// The size of each large buffer: whole mebibytes.
    pub(super) bytes: usize,
    time: Duration,
}

impl Bench {
    pub(super) fn new(
        device: Device,
        module: &Module,
        bytes: Option<usize>,
        time: Duration,
    ) -> Result<Self> {
        let info = device.info();
        let most = info.max_allocation.min(info.global_memory / MEMORY_FRACTION);
        let usual = USUAL_BYTES.max(CACHES * info.cache_size).min(most).next_multiple_of(1 << 20);
        let bytes = bytes.unwrap_or(usual as usize);
        Ok(Self { queue: device.queue()?, program: device.program(module)?, bytes, time })
    }

    /// The seconds of each run of `work` with the wait for it, the shortest first. A run before
    /// them compiles.
    fn samples(&self, mut work: impl FnMut() -> offramp::Result<()>) -> Result<Vec<f64>> {
        self.once(&mut work)?;
        let (started, mut samples) = (Instant::now(), Vec::new());
        while samples.len() < FEWEST_SAMPLES || started.elapsed() < self.time {
            samples.push(self.once(&mut work)?.as_secs_f64());
        }
        samples.sort_unstable_by(f64::total_cmp);
        Ok(samples)
    }

    fn shortest(&self, work: impl FnMut() -> offramp::Result<()>) -> Result<f64> {
        Ok(self.samples(work)?[0])
    }

    fn once(&self, work: impl FnOnce() -> offramp::Result<()>) -> Result<Duration> {
        let started = Instant::now();
        work()?;
        self.queue.sync()?;
        Ok(started.elapsed())
    }

    fn memory(&self) -> Result<f64> {
        const VALUE: u32 = 41;
        let (queue, kernel) = (&self.queue, self.program.kernel("increment")?);
        let len = self.bytes / size_of::<[u32; 4]>();
        let (mut src, mut dst) = (queue.buffer(len)?, queue.buffer::<[u32; 4]>(len)?);
        queue.fill(&mut src, [VALUE; 4])?;
        // SAFETY: both buffers have an element for each work-item.
        let seconds = self.shortest(|| unsafe { queue.launch(&kernel, len, (&mut dst, &src)) })?;
        let last = queue.download(dst.slice(len - 1..)?)?;
        ensure!(last == [[VALUE + 1; 4]], "the kernel wrote {last:?}, which is wrong");
        Ok(2.0 * self.bytes as f64 / seconds)
    }

    fn pageable(&self, transfer: Transfer<[u8]>) -> Result<Option<f64>> {
        let (mut buffer, mut host) = (self.queue.buffer(self.bytes)?, vec![1; self.bytes]);
        let seconds = self.shortest(|| transfer(&self.queue, &mut buffer, &mut host))?;
        Ok(Some(self.bytes as f64 / seconds))
    }

    fn pinned(&self, transfer: Transfer<Buffer<u8>>) -> Result<Option<f64>> {
        let device = self.queue.device();
        if device.info().device_type == DeviceType::Host {
            return Ok(None);
        }
        let (mut buffer, mut host) =
            (device.buffer(self.bytes)?, device.pinned_buffer(self.bytes)?);
        let seconds = self.shortest(|| transfer(&self.queue, &mut buffer, &mut host))?;
        Ok(Some(self.bytes as f64 / seconds))
    }

    fn arithmetic<T: Pod + From<u8> + Into<f64>>(&self, kernel: &str) -> Result<f64> {
        let (queue, kernel) = (&self.queue, self.program.kernel(kernel)?);
        let groups = queue.device().info().compute_units as usize * GROUPS_PER_UNIT;
        let (range, items) = (Range::groups(groups, GROUP_SIZE), groups * GROUP_SIZE);
        let mut values = queue.buffer::<T>(items)?;
        let mut launch = |rounds: u32| {
            queue.fill(&mut values, T::from(0))?;
            // SAFETY: there is a value for each work-item.
            unsafe { queue.launch(&kernel, range, (&mut values, T::from(1), T::from(1), rounds)) }
        };
        let mut rounds = 1;
        self.once(|| launch(rounds))?;
        while rounds < MOST_ROUNDS && self.once(|| launch(rounds))? < LONG_KERNEL.min(self.time) {
            rounds *= 2;
        }
        let seconds = self.shortest(|| launch(rounds))?;

        // Chain `n` starts at `n`, and each step adds one.
        let wanted = f64::from((0..CHAINS).map(|start| start + STEPS * rounds).sum::<u32>());
        let found: f64 = queue.download(values.slice(items - 1..)?)?[0].into();
        ensure!(found == wanted, "the kernel computed {found}, not {wanted}");
        Ok(2.0 * f64::from(CHAINS * STEPS * rounds) * items as f64 / seconds)
    }

    /// The median seconds of a launch, when `count` are made before each wait.
    fn launches(&self, count: u32) -> Result<f64> {
        let kernel = self.program.kernel("nothing")?;
        // SAFETY: the kernel does nothing.
        let launch = |_| unsafe { self.queue.launch(&kernel, 1, ()) };
        let samples = self.samples(|| (0..count).try_for_each(launch))?;
        Ok(samples[samples.len() / 2] / f64::from(count))
    }
}

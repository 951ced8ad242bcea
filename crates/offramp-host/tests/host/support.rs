//! Thin safe wrappers, and kernels built by the system's compilers.

use std::io::Write;
use std::process::{Command as Process, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use offramp_core::{Backend, Command, Grid, RawKernel, RawModule, RawQueue, Result};

pub(crate) const KERNELS: &str = include_str!("kernels.c");
pub(crate) const SHARED: &[&str] = &["-xc", "-shared"];
pub(crate) const RELOCATABLE: &[&str] = &["-xc", "-c", "-fno-stack-protector"];

pub(crate) static LIBRARY: LazyLock<Vec<u8>> = LazyLock::new(|| compile("cc", SHARED, KERNELS));

pub(crate) fn compile(compiler: &str, flags: &[&str], source: &str) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let output = directory.path().join("image");
    std::fs::write(directory.path().join("offramp_host.h"), offramp_host::HEADER).unwrap();
    let mut child = Process::new(compiler)
        .args(["-O2", "-fPIC", "-Wall", "-Wextra", "-Wpedantic", "-Werror"])
        .args(flags)
        .args(["-", "-I"])
        .args([directory.path(), "-o".as_ref(), &output])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {compiler}: {error}"));
    child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(child.wait().unwrap().success(), "{compiler} failed");
    std::fs::read(output).unwrap()
}

pub(crate) fn line(groups: u32) -> Grid {
    Grid { groups: [groups, 1, 1], group_size: [1; 3], dynamic_local: 0 }
}

pub(crate) fn address<T>(pointer: *const T) -> u64 {
    pointer.expose_provenance() as u64
}

/// What the `fold` kernel does.
pub(crate) fn fold(cells: &mut [u64], step: u64) {
    for (number, cell) in (0..).zip(cells) {
        *cell = cell.wrapping_mul(31).wrapping_add(step + number);
    }
}

/// Waits for something that must come about with no help from this thread.
pub(crate) fn eventually(what: &str, done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// A device with one image loaded. Tests keep the memory that they name alive until they wait.
pub(crate) struct Rig {
    pub(crate) host: Box<dyn Backend>,
    pub(crate) module: RawModule,
}

impl Rig {
    pub(crate) fn new(threads: u32) -> Self {
        Self::with_image(threads, &LIBRARY).unwrap()
    }

    pub(crate) fn with_image(threads: u32, image: &[u8]) -> Result<Self> {
        let host = offramp_host::with_threads(threads);
        // SAFETY: the tests' images are sound.
        let module = unsafe { host.load_module(image) }?;
        Ok(Self { host, module })
    }

    pub(crate) fn kernel(&self, name: &str) -> RawKernel {
        // SAFETY: the module is loaded.
        unsafe { self.host.kernel(self.module, name) }.unwrap().0
    }

    pub(crate) fn queue(&self) -> RawQueue {
        self.host.create_queue().unwrap()
    }

    pub(crate) fn submit(&self, queue: RawQueue, command: Command<'_>) -> Result<()> {
        // SAFETY: see the type's contract.
        unsafe { self.host.submit(queue, &command) }
    }

    /// Launches a kernel whose parameters are all eight bytes wide.
    pub(crate) fn launch(&self, queue: RawQueue, name: &str, grid: Grid, args: &[u64]) {
        let args: Vec<u8> = args.iter().flat_map(|arg| arg.to_ne_bytes()).collect();
        let kernel = self.kernel(name);
        self.submit(queue, Command::Launch { kernel, grid, args: &args }).unwrap();
    }

    pub(crate) fn wait(&self, queue: RawQueue) {
        // SAFETY: the queue is live.
        assert!(unsafe { self.host.wait_queue(queue, None) }.unwrap());
    }

    pub(crate) fn wait_for(&self, queue: RawQueue, limit: Duration) -> bool {
        // SAFETY: the queue is live.
        unsafe { self.host.wait_queue(queue, Some(Instant::now() + limit)) }.unwrap()
    }

    /// Runs `submit` on a queue of its own, to the end.
    pub(crate) fn run(&self, submit: impl FnOnce(RawQueue)) {
        let queue = self.queue();
        submit(queue);
        self.wait(queue);
        // SAFETY: the work has finished.
        unsafe { self.host.destroy_queue(queue) };
    }
}

/// A seeded xorshift generator.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 8) % bound
    }
}

//! The host's backend behind a [saboteur](crate::saboteur), posing as itself or as a GPU.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use offramp_core::{
    Address, Backend, Capabilities, Command, DeviceInfo, DeviceType, EventKind, KernelLimits,
    MemoryKind, Platform, RawEvent, RawGraph, RawKernel, RawModule, RawQueue, Result,
};

use serde::{Deserialize, Serialize};

use crate::saboteur::saboteur;

/// Enough to share a launch out, and few enough to run several tests at once.
const THREADS: u32 = 2;
const GPU_MEMORY: u64 = 4 << 30;

/// What the backend passes for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Pose {
    Host,
    /// A device with graphs whose memory the host may not touch, so copies are staged. The real
    /// host is beside it.
    Gpu,
}

impl Pose {
    /// Puts the backend under the façade, and gives its device.
    pub(crate) fn install(self) -> offramp::Device {
        const HOST: Platform = Platform { name: "host", discover: || Faulty::discover(Pose::Host) };
        const GPU: Platform = Platform { name: "mock", discover: || Faulty::discover(Pose::Gpu) };
        let platforms: &[Platform] = match self {
            Self::Host => &[HOST],
            Self::Gpu => &[GPU, offramp_host::PLATFORM],
        };
        // SAFETY: the backend keeps the contract, as the host's does that it passes calls to.
        assert!(unsafe { offramp::Platform::install(platforms) });
        offramp::Device::best().expect("the backend is found")
    }
}

struct Faulty {
    host: Box<dyn Backend>,
    info: DeviceInfo,
    capabilities: Capabilities,
    graphs: Mutex<BTreeMap<usize, Vec<Kept>>>,
}

/// A command of a graph, and the bytes that it borrowed.
struct Kept(Command<'static>, Vec<u8>);

impl Faulty {
    fn discover(pose: Pose) -> Result<Vec<Box<dyn Backend>>> {
        let host = offramp_host::with_threads(THREADS);
        let (mut info, mut capabilities) = (host.info().clone(), host.capabilities());
        if pose == Pose::Gpu {
            (info.platform, info.device_type) = ("mock", DeviceType::Gpu);
            (info.name, info.uuid) = ("mock GPU".into(), [1; 16]);
            (info.global_memory, info.max_allocation) = (GPU_MEMORY, GPU_MEMORY);
            capabilities = Capabilities::MANAGED_MEMORY | Capabilities::GRAPHS;
            saboteur().capacity = GPU_MEMORY as usize;
        }
        Ok(vec![Box::new(Self { host, info, capabilities, graphs: Mutex::default() })])
    }
}

/// Lets a call of `method` on these live things go ahead, or not.
fn admit(method: &'static str, live: &[(&'static str, usize)]) -> Result<()> {
    let mut saboteur = saboteur();
    live.iter().for_each(|&(kind, handle)| saboteur.expect_live(kind, handle));
    saboteur.admit(method)
}

fn find_overhead() -> Result<()> {
    let saboteur = saboteur();
    if saboteur.overhead == 0 { Ok(()) } else { saboteur.find_room(saboteur.overhead) }
}

fn made(kind: &'static str, handle: usize) {
    saboteur().note_made(kind, handle, 0);
}

fn released(kind: &'static str, handle: usize) -> bool {
    saboteur().note_released(kind, handle)
}

/// A wait that is to fail first waits all the same, as a driver's only fails once no work runs.
fn wait(admitted: Result<()>, wait: impl FnOnce() -> Result<bool>) -> Result<bool> {
    let is_lost = saboteur().is_lost;
    let reached = if is_lost { Ok(false) } else { wait() };
    admitted.and(reached)
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each call goes to the host under the same contract")]
impl Backend for Faulty {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Address> {
        admit("allocate", &[])?;
        saboteur().find_room(size)?;
        let address = self.host.allocate(kind, size)?;
        saboteur().note_made("block", address as usize, size);
        Ok(address)
    }

    unsafe fn free(&self, kind: MemoryKind, address: Address, size: usize) {
        if released("block", address as usize) {
            self.host.free(kind, address, size);
        }
    }

    unsafe fn load_module(&self, code: &[u8]) -> Result<RawModule> {
        admit("load_module", &[])?;
        find_overhead()?;
        self.host.load_module(code).inspect(|module| made("module", module.0))
    }

    unsafe fn unload_module(&self, module: RawModule) {
        if released("module", module.0) {
            self.host.unload_module(module);
        }
    }

    unsafe fn kernel(&self, module: RawModule, name: &str) -> Result<(RawKernel, KernelLimits)> {
        admit("kernel", &[("module", module.0)])?;
        self.host.kernel(module, name)
    }

    unsafe fn variable(&self, module: RawModule, name: &str) -> Result<Address> {
        admit("variable", &[("module", module.0)])?;
        self.host.variable(module, name)
    }

    unsafe fn active_groups(&self, kernel: RawKernel, size: u32, local: u32) -> Result<u32> {
        admit("active_groups", &[])?;
        self.host.active_groups(kernel, size, local)
    }

    fn create_queue(&self) -> Result<RawQueue> {
        admit("create_queue", &[])?;
        find_overhead()?;
        self.host.create_queue().inspect(|queue| made("queue", queue.0))
    }

    unsafe fn destroy_queue(&self, queue: RawQueue) {
        if released("queue", queue.0) {
            self.host.destroy_queue(queue);
        }
    }

    unsafe fn submit(&self, queue: RawQueue, command: &Command<'_>) -> Result<()> {
        admit("submit", &[("queue", queue.0)])?;
        if matches!(command, Command::Launch { .. }) {
            find_overhead()?;
        }
        self.host.submit(queue, command)
    }

    unsafe fn wait_queue(&self, queue: RawQueue, deadline: Option<Instant>) -> Result<bool> {
        wait(admit("wait_queue", &[("queue", queue.0)]), || self.host.wait_queue(queue, deadline))
    }

    fn create_event(&self, kind: EventKind) -> Result<RawEvent> {
        admit("create_event", &[])?;
        self.host.create_event(kind).inspect(|event| made("event", event.0))
    }

    unsafe fn destroy_event(&self, event: RawEvent) {
        if released("event", event.0) {
            self.host.destroy_event(event);
        }
    }

    unsafe fn record_event(&self, queue: RawQueue, event: RawEvent) -> Result<()> {
        admit("record_event", &[("queue", queue.0), ("event", event.0)])?;
        self.host.record_event(queue, event)
    }

    unsafe fn wait_event(&self, event: RawEvent, deadline: Option<Instant>) -> Result<bool> {
        wait(admit("wait_event", &[("event", event.0)]), || self.host.wait_event(event, deadline))
    }

    unsafe fn enqueue_wait(&self, queue: RawQueue, event: RawEvent) -> Result<()> {
        admit("enqueue_wait", &[("queue", queue.0), ("event", event.0)])?;
        self.host.enqueue_wait(queue, event)
    }

    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        admit("elapsed", &[("event", start.0), ("event", end.0)])?;
        self.host.elapsed(start, end)
    }

    unsafe fn create_graph(&self, commands: &[Command<'_>]) -> Result<RawGraph> {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        admit("create_graph", &[])?;
        let graph = SERIAL.fetch_add(1, Ordering::Relaxed);
        self.graphs.lock().unwrap().insert(graph, commands.iter().map(Kept::new).collect());
        made("graph", graph);
        Ok(RawGraph(graph))
    }

    unsafe fn submit_graph(&self, queue: RawQueue, graph: RawGraph) -> Result<()> {
        admit("submit_graph", &[("queue", queue.0), ("graph", graph.0)])?;
        let graphs = self.graphs.lock().unwrap();
        let submit = |kept: &Kept| self.host.submit(queue, &with_bytes(&kept.0, &kept.1));
        graphs[&graph.0].iter().try_for_each(submit)
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) {
        released("graph", graph.0);
        self.graphs.lock().unwrap().remove(&graph.0);
    }

    unsafe fn register_host(&self, address: Address, _: usize, _: bool) -> Result<()> {
        admit("register_host", &[]).inspect(|()| made("registration", address as usize))
    }

    unsafe fn unregister_host(&self, address: Address) {
        released("registration", address as usize);
    }
}

impl Kept {
    fn new(command: &Command<'_>) -> Self {
        let bytes = match *command {
            Command::Launch { args: bytes, .. } | Command::Fill { pattern: bytes, .. } => bytes,
            Command::Copy { .. } | Command::CopyRect { .. } => &[],
        };
        Self(with_bytes(command, &[]), bytes.to_vec())
    }
}

fn with_bytes<'a>(command: &Command<'_>, bytes: &'a [u8]) -> Command<'a> {
    match *command {
        Command::Launch { kernel, grid, .. } => Command::Launch { kernel, grid, args: bytes },
        Command::Fill { dst, len, .. } => Command::Fill { dst, pattern: bytes, len },
        Command::Copy { dst, src, len } => Command::Copy { dst, src, len },
        Command::CopyRect { dst, src, width, rows } => Command::CopyRect { dst, src, width, rows },
    }
}

//! A GPU that is as late as the contract lets it be: a command runs only when a wait needs it, or
//! now and then at a poll. It panics at any use of what has been given back.

use std::collections::{BTreeMap, VecDeque};
use std::ptr;
use std::time::{Duration, Instant};

use offramp_core::sync::Mutex;
use offramp_core::{
    Address, Backend, Capabilities, Command, DeviceInfo, DeviceType, Error, EventKind,
    KernelLimits, MemoryKind, Platform, RawEvent, RawKernel, RawModule, RawQueue, Result,
};

pub(crate) const PLATFORM: Platform = Platform { name: "simulated", discover };
/// A fill with this byte fails as a checked kernel does.
pub(crate) const POISON: u8 = 0xff;
/// Its cache then holds two blocks of the smallest size, so the tests reach the limit.
const MEMORY: u64 = 2048;

/// The first `count` steps of a queue.
#[derive(Clone, Copy)]
struct Prefix {
    queue: usize,
    count: usize,
}

enum Step {
    Copy {
        dst: Address,
        src: Address,
        len: usize,
    },
    Fill {
        dst: Address,
        byte: u8,
        len: usize,
    },
    Wait(Prefix),
    /// An event's place in the queue, which is work like any other.
    Record,
}

#[derive(Default)]
struct Stream {
    done: usize,
    pending: VecDeque<Step>,
}

#[derive(Default)]
struct State {
    /// The length of each, by address.
    blocks: BTreeMap<Address, usize>,
    streams: BTreeMap<usize, Stream>,
    events: BTreeMap<usize, Option<Prefix>>,
    serial: usize,
    polls: usize,
}

#[derive(Clone, Copy)]
#[repr(align(256))]
struct Line(#[expect(dead_code, reason = "it is reached through addresses")] [u8; 256]);

static STATE: Mutex<Option<State>> = Mutex::new(None);

fn with<R>(action: impl FnOnce(&mut State) -> R) -> R {
    action(STATE.lock().get_or_insert_default())
}

/// The blocks, queues and events that have not been given back.
pub(crate) fn live_objects() -> usize {
    with(|state| state.blocks.len() + state.streams.len() + state.events.len())
}

/// Whether no queue has a command left to run.
pub(crate) fn is_idle() -> bool {
    with(|state| state.pending().all(|step| matches!(step, Step::Record)))
}

impl State {
    fn stream(&mut self, queue: RawQueue) -> &mut Stream {
        self.streams.get_mut(&queue.0).expect("a live queue")
    }

    fn pending(&self) -> impl Iterator<Item = &Step> {
        self.streams.values().flat_map(|stream| &stream.pending)
    }

    fn event(&mut self, event: RawEvent) -> &mut Option<Prefix> {
        self.events.get_mut(&event.0).expect("a live event")
    }

    fn tail(&mut self, queue: RawQueue) -> Prefix {
        let stream = self.stream(queue);
        Prefix { queue: queue.0, count: stream.done + stream.pending.len() }
    }

    fn pointer(&self, address: Address, len: usize) -> *mut u8 {
        let (base, size) = self.blocks.range(..=address).next_back().expect("a live block");
        assert!(address - base + len as Address <= *size as Address, "a freed block is used");
        ptr::with_exposed_provenance_mut(address as usize)
    }

    fn next_step(&mut self, prefix: Prefix) -> Option<Step> {
        let stream = self.streams.get_mut(&prefix.queue).filter(|it| it.done < prefix.count)?;
        stream.done += 1;
        stream.pending.pop_front()
    }

    fn run(&mut self, prefix: Prefix) {
        while let Some(step) = self.next_step(prefix) {
            match step {
                // SAFETY: both ranges are in live blocks.
                Step::Copy { dst, src, len } => unsafe {
                    self.pointer(dst, len).copy_from(self.pointer(src, len), len)
                },
                // SAFETY: the range is in a live block.
                Step::Fill { dst, byte, len } => unsafe {
                    self.pointer(dst, len).write_bytes(byte, len)
                },
                Step::Wait(other) => self.run(other),
                Step::Record => {}
            }
        }
    }

    fn wait(&mut self, prefix: Prefix, deadline: Option<Instant>) -> bool {
        self.polls += 1;
        if deadline.is_none() || self.polls.is_multiple_of(5) {
            self.run(prefix);
        }
        self.streams.get(&prefix.queue).is_none_or(|stream| stream.done >= prefix.count)
    }

    fn next_serial(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }
}

struct Gpu(DeviceInfo);

fn discover() -> Result<Vec<Box<dyn Backend>>> {
    let mut info = DeviceInfo::default();
    (info.platform, info.device_type) = (PLATFORM.name, DeviceType::Gpu);
    (info.global_memory, info.max_allocation) = (MEMORY, MEMORY);
    Ok(vec![Box::new(Gpu(info))])
}

fn no_kernels<T>() -> Result<T> {
    Err(Error::Unsupported("the simulated GPU only fills and copies".into()))
}

impl Backend for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::empty()
    }

    fn allocate(&self, _: MemoryKind, size: usize) -> Result<Address> {
        let lines: Box<[Line]> = vec![Line([0xaa; 256]); size / size_of::<Line>()].into();
        let address = Box::into_raw(lines).expose_provenance() as Address;
        with(|state| state.blocks.insert(address, size));
        Ok(address)
    }

    unsafe fn free(&self, _: MemoryKind, address: Address, size: usize) {
        let is_inside = |at: &Address| (address..address + size as Address).contains(at);
        let uses_it = |step: &Step| match step {
            Step::Copy { dst, src, .. } => is_inside(dst) || is_inside(src),
            Step::Fill { dst, .. } => is_inside(dst),
            Step::Wait(_) | Step::Record => false,
        };
        with(|state| {
            assert_eq!(state.blocks.remove(&address), Some(size));
            assert!(!state.pending().any(uses_it), "a block is freed while work uses it");
        });
        let first = ptr::with_exposed_provenance_mut::<Line>(address as usize);
        // SAFETY: `allocate` made this box, and it was still live.
        drop(unsafe {
            Box::from_raw(ptr::slice_from_raw_parts_mut(first, size / size_of::<Line>()))
        });
    }

    unsafe fn load_module(&self, _: &[u8]) -> Result<RawModule> {
        no_kernels()
    }

    unsafe fn unload_module(&self, _: RawModule) {}

    unsafe fn kernel(&self, _: RawModule, _: &str) -> Result<(RawKernel, KernelLimits)> {
        no_kernels()
    }

    unsafe fn variable(&self, _: RawModule, _: &str) -> Result<Address> {
        no_kernels()
    }

    unsafe fn active_groups(&self, _: RawKernel, _: u32, _: u32) -> Result<u32> {
        no_kernels()
    }

    fn create_queue(&self) -> Result<RawQueue> {
        with(|state| {
            let queue = state.next_serial();
            state.streams.insert(queue, Stream::default());
            Ok(RawQueue(queue))
        })
    }

    unsafe fn destroy_queue(&self, queue: RawQueue) {
        let stream = with(|state| state.streams.remove(&queue.0)).expect("a live queue");
        assert!(stream.pending.is_empty(), "a queue is destroyed with work on it");
    }

    unsafe fn submit(&self, queue: RawQueue, command: &Command<'_>) -> Result<()> {
        let step = match *command {
            Command::Copy { dst, src, len } => Step::Copy { dst, src, len },
            Command::Fill { pattern: [POISON, ..], .. } => {
                return Err(Error::KernelFault("poison".into()));
            }
            Command::Fill { dst, pattern, len } => Step::Fill { dst, byte: pattern[0], len },
            _ => return no_kernels(),
        };
        with(|state| state.stream(queue).pending.push_back(step));
        Ok(())
    }

    unsafe fn wait_queue(&self, queue: RawQueue, deadline: Option<Instant>) -> Result<bool> {
        let tail = with(|state| state.tail(queue));
        Ok(with(|state| state.wait(tail, deadline)))
    }

    fn create_event(&self, _: EventKind) -> Result<RawEvent> {
        with(|state| {
            let event = state.next_serial();
            state.events.insert(event, None);
            Ok(RawEvent(event))
        })
    }

    unsafe fn destroy_event(&self, event: RawEvent) {
        with(|state| state.events.remove(&event.0)).expect("a live event");
    }

    unsafe fn record_event(&self, queue: RawQueue, event: RawEvent) -> Result<()> {
        with(|state| {
            state.stream(queue).pending.push_back(Step::Record);
            *state.event(event) = Some(state.tail(queue));
        });
        Ok(())
    }

    unsafe fn wait_event(&self, event: RawEvent, deadline: Option<Instant>) -> Result<bool> {
        let recorded = with(|state| state.event(event).expect("a recorded event"));
        Ok(with(|state| state.wait(recorded, deadline)))
    }

    unsafe fn enqueue_wait(&self, queue: RawQueue, event: RawEvent) -> Result<()> {
        with(|state| {
            let recorded = state.event(event).expect("a recorded event");
            state.stream(queue).pending.push_back(Step::Wait(recorded));
        });
        Ok(())
    }

    unsafe fn elapsed(&self, _: RawEvent, _: RawEvent) -> Result<Duration> {
        no_kernels()
    }
}

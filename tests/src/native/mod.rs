//! Tests of the runtime and the backends, with native kernels.

mod copies;
mod cudarc;
mod info;
mod launches;
mod lending;
mod lifetimes;
mod memory;
mod ordering;
mod programs;
mod queues;
mod raw;
mod recordings;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use offramp::{Buffer, Device, DeviceType, Kernel, Program, Queue};

use crate::kernels::Kernels;
use crate::{Case, Context, Outcome};

pub(crate) const GROUPS: &[&[Case]] = &[
    info::CASES,
    programs::CASES,
    launches::CASES,
    memory::CASES,
    copies::CASES,
    queues::CASES,
    ordering::CASES,
    recordings::CASES,
    lifetimes::CASES,
    raw::CASES,
    lending::CASES,
    cudarc::CASES,
];

/// Long enough for work that nothing holds back to have run.
const A_WHILE: Duration = Duration::from_millis(30);

impl Context<'_> {
    fn load(&self, device: Device, file: &str) -> Outcome<Program> {
        // SAFETY: the suite's own kernels are sound to load.
        Ok(unsafe { device.load_native(&self.kernels.read(file)?) }?)
    }

    fn program(&self) -> Outcome<Program> {
        self.load(self.device, &Kernels::formats_for(self.device)[0])
    }

    fn kernel(&self, name: &str) -> Outcome<Kernel> {
        Ok(self.program()?.kernel(name)?)
    }

    fn is_host(&self) -> bool {
        self.device.info().device_type == DeviceType::Host
    }
}

/// `len` words that differ from each other and from those of other seeds.
fn words(len: usize, seed: u32) -> Vec<u32> {
    (0..len as u32).map(|index| (index ^ seed << 28).wrapping_mul(0x9e37_79b1) | 1).collect()
}

/// Launches `mix_in`, which turns `state` into `state * 31 + value`.
fn mix_in(
    queue: &Queue,
    kernel: &Kernel,
    state: &mut Buffer<u32>,
    value: u32,
) -> offramp::Result<()> {
    assert!(kernel.name() == "mix_in" && !state.is_empty());
    // SAFETY: the one work-item touches the first element.
    unsafe { queue.launch(kernel, 1, (state, value)) }
}

fn mixed(values: impl IntoIterator<Item = u32>) -> u32 {
    values.into_iter().fold(0, |state, value| state.wrapping_mul(31).wrapping_add(value))
}

/// Waits for something that must happen without the test's help.
#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Stalls a queue in a host callback until this is dropped.
struct Gate(#[expect(dead_code, reason = "dropping it opens the gate")] mpsc::Sender<()>);

impl Gate {
    fn on(queue: &Queue) -> Outcome<Self> {
        let (sender, receiver) = mpsc::channel();
        queue.callback(move || assert!(receiver.recv().is_err()))?;
        Ok(Self(sender))
    }
}

/// Keeps a kernel running on the device until this is dropped.
///
/// Whatever needs the whole device idle (loading code, and in some drivers allocating) must be done
/// before [`Spinner::start`].
struct Spinner {
    kernel: Kernel,
    flag: Buffer<u32>,
}

impl Spinner {
    fn new(context: &Context) -> Outcome<Self> {
        let mut flag = context.device.pinned_buffer(1)?;
        flag.view_mut()?[0] = 0;
        Ok(Self { kernel: context.kernel("store_when_set")?, flag })
    }

    /// Launches the kernel, which ends by writing `value` to `out`.
    fn start(&self, queue: &Queue, out: &mut Buffer<u32>, value: u32) -> Outcome {
        assert!(!out.is_empty());
        // SAFETY: the kernel polls the flag, which is only written atomically, and writes one element.
        Ok(unsafe { queue.launch(&self.kernel, 1, (&self.flag, out, value)) }?)
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        // SAFETY: the flag is live, aligned host memory that nothing else writes.
        unsafe { AtomicU32::from_ptr(self.flag.address() as *mut u32) }.store(1, Ordering::SeqCst);
    }
}

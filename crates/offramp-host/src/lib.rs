//! The host CPU as an offramp device.
//!
//! - A kernel is a function that runs one work-group, under the ABI of [`HEADER`]. It comes in a
//!   shared object, or in a relocatable object that this crate maps itself, so that generated code
//!   needs no linker and no temporary file.
//! - A thread that waits also works, so a small launch never leaves the caller's core. Workers pick
//!   up what is large or unattended, and share its groups in chunks with stealing.
//! - Kernels run on stacks of ours, in the default floating-point environment, whichever thread
//!   lends its time.
//! - The crate is a guest: no thread before the first command, no signal handler, nothing to tear
//!   down at exit. A forked child gets new workers for its new queues. Workers never exit, so a
//!   shared library that contains this crate must be linked with `-z nodelete`.
//! - What is particular to x86-64 or AArch64 is in `arch`, and what is particular to Linux
//!   in `os`.

mod abi;
mod arch;
mod backend;
mod info;
mod loader;
mod memory;
mod os;
mod sched;
mod work;

use offramp_core::{Backend, Platform, Result, setting};

use self::loader::Naming;

/// The host platform, which always has exactly one device.
pub const PLATFORM: Platform = Platform { name: "host", discover };

/// The text of `offramp_host.h`, which defines the kernel ABI.
pub const HEADER: &str = include_str!("../include/offramp_host.h");

const MAX_THREADS: u32 = 4096;

/// Makes a host device of its own, whose commands each run on up to `threads` threads (from 1 to
/// 4096). Threads that it has started sleep until the process ends.
pub fn with_threads(threads: u32) -> Box<dyn Backend> {
    Box::new(backend::Host::new(threads.clamp(1, MAX_THREADS), Naming::None))
}

/// The level of the instruction set, such as `x86-64-v3`, that `OFFRAMP_HOST_CPU` asks generated
/// kernels to keep to. The device's vector widths and sub-group size follow it.
///
/// # Errors
/// The variable names neither `native` nor a level that this CPU has.
pub fn kernel_level() -> Result<Option<&'static str>> {
    let parse = |text: &str| {
        if text.eq_ignore_ascii_case("native") {
            return Some(None);
        }
        let own = arch::target().processor;
        arch::levels_up_to(&own).find(|level| level.eq_ignore_ascii_case(text)).map(Some)
    };
    Ok(setting::read("OFFRAMP_HOST_CPU", arch::LEVEL_CHOICES, parse)?.flatten())
}

fn discover() -> Result<Vec<Box<dyn Backend>>> {
    let asked = setting::read("OFFRAMP_THREADS", "a whole number from 1 to 4096", |text| {
        text.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count))
    })?;
    // This honours the affinity mask and the CPU quota of control groups.
    let available = || std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
    let threads = asked.unwrap_or_else(available).min(MAX_THREADS);
    let naming = setting::read(os::perf::VARIABLE, "0 or 1", |text| match text {
        "0" => Some(Naming::None),
        "1" => Some(Naming::ForPerf),
        _ => None,
    })?;
    Ok(vec![Box::new(backend::Host::new(threads, naming.unwrap_or_default()))])
}

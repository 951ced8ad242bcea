//! Failures that take a whole process to stage.

mod cache;
mod clang;
mod exhaustion;
mod lifetime;
mod loss;

use std::fmt::Debug;
use std::process::Command;

use anyhow::Result;
use libtest_mimic::Trial;
use offramp::{Buffer, Device, ErrorKind, Kernel, Queue};

use crate::process;

pub(crate) const ROLE: &str = "--as-scenario";

type Scenario = (&'static str, fn() -> Result<()>);

macro_rules! scenarios {
    ($($module:ident::$name:ident),* $(,)?) => {
        &[$((concat!(stringify!($module), "::", stringify!($name)), $module::$name)),*]
    };
}

const SCENARIOS: &[Scenario] = scenarios![
    cache::a_full_disk_costs_only_the_entry,
    cache::a_read_only_cache_still_serves,
    cache::ranks_share_a_cache,
    clang::a_crash_is_an_error_and_is_not_cached,
    exhaustion::the_host_runs_out_after_trimming,
    exhaustion::a_gpu_runs_out_after_trimming,
    exhaustion::launches_queues_and_programs_get_the_caches_room,
    exhaustion::a_thread_that_cannot_start_is_an_error,
    lifetime::exit_with_work_in_flight,
    lifetime::fork_before_init,
    lifetime::fork_while_another_thread_starts_up,
    lifetime::a_child_is_told_that_the_gpu_is_its_parents,
    lifetime::a_fork_that_cannot_wait_gives_a_child_that_is_told,
    loss::is_sticky_and_named_and_the_host_goes_on,
    loss::a_held_command_that_fails_spoils_no_result_silently,
];

/// Roles that scenarios give to further processes.
const PARTS: &[Scenario] = scenarios![cache::rank];

pub(crate) fn trials() -> impl Iterator<Item = Trial> {
    let trial = |&(name, _): &Scenario| {
        Trial::test(name, move || Ok(process::transcript(command(name).output()).map(drop)?))
    };
    SCENARIOS.iter().map(trial)
}

fn command(name: &str) -> Command {
    let mut command = process::command(ROLE);
    command.arg(name);
    command
}

pub(crate) fn run(name: &str) {
    process::limit_time();
    let found = SCENARIOS.iter().chain(PARTS).find(|(known, _)| *known == name);
    found.expect("a known scenario").1().expect("the scenario succeeds");
}

/// Sets a variable in a scenario that has not started a thread yet.
fn set_variable(name: &str, value: impl AsRef<std::ffi::OsStr>) {
    // SAFETY: the process has one thread.
    unsafe { std::env::set_var(name, value) };
}

/// Lowers or restores one of this process's soft limits. `None` is the hard limit.
fn set_limit(resource: libc::__rlimit_resource_t, value: Option<u64>) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls are given a whole `rlimit`.
    unsafe {
        assert_eq!(libc::getrlimit(resource, &mut limit), 0);
        limit.rlim_cur = value.unwrap_or(limit.rlim_max);
        assert_eq!(libc::setrlimit(resource, &limit), 0);
    }
}

#[track_caller]
fn assert_error<T: Debug>(result: offramp::Result<T>, kind: ErrorKind, words: &str) {
    let error = result.expect_err("the call should fail");
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

/// The native kernel that turns a state into `state * 31 + value`.
fn load_mix_in(device: Device) -> Result<Kernel> {
    // SAFETY: the suite's own kernels are sound to load.
    Ok(unsafe { device.load_native(&process::kernels().read("suite.so")?) }?.kernel("mix_in")?)
}

fn mix_in(queue: &Queue, kernel: &Kernel, state: &mut Buffer<u32>) -> offramp::Result<()> {
    assert!(!state.is_empty());
    // SAFETY: the one work-item touches the first element.
    unsafe { queue.launch(kernel, 1, (state, 1u32)) }
}

/// Loads, allocates, launches and copies on `device`.
fn assert_works(device: Device) -> Result<()> {
    let queue = device.queue()?;
    let mut state = queue.upload(&[2u32])?;
    queue.callback(|| ())?;
    mix_in(&queue, &load_mix_in(device)?, &mut state)?;
    assert_eq!(queue.download(&state)?, [63]);
    Ok(())
}

const SQUARES: &str = "kernel void squares(global uint *out) {
    uint i = get_global_id(0);
    out[i] = i * i;
}";

/// Runs the kernel of [`SQUARES`].
fn assert_squares(program: &offramp::Program) -> Result<()> {
    let queue = program.device().queue()?;
    let mut out = queue.buffer::<u32>(4)?;
    // SAFETY: each work-item writes its own element.
    unsafe { queue.launch(&program.kernel("squares")?, 4, (&mut out,)) }?;
    assert_eq!(queue.download(&out)?, [0, 1, 4, 9]);
    Ok(())
}

//! Running out of memory and threads.

use anyhow::{Context as _, Result};
use offramp::{Device, ErrorKind};

use super::{assert_error, assert_works, load_mix_in, mix_in, set_limit};
use crate::backend::Pose;
use crate::saboteur::saboteur;

const MIB: usize = 1 << 20;

/// Leaves this process `room` more bytes of address space.
fn limit_address_space(room: usize) -> Result<()> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")).context("no VmSize")?;
    let kib: usize = size.trim().trim_end_matches(" kB").parse()?;
    set_limit(libc::RLIMIT_AS, Some((kib * 1024 + room) as u64));
    Ok(())
}

/// For a device that has room for 100 MiB.
fn runs_out_after_trimming(device: Device) -> Result<()> {
    drop(device.buffer::<u8>(48 * MIB)?);
    assert!(device.cached_bytes() >= 48 * MIB);
    let most = device.buffer::<u8>(80 * MIB)?;
    assert_eq!(device.cached_bytes(), 0);
    assert_error(device.buffer::<u8>(48 * MIB), ErrorKind::OutOfMemory, "bytes");
    drop(most);
    assert_eq!(device.buffer::<u8>(48 * MIB)?.len(), 48 * MIB);
    Ok(())
}

pub(super) fn the_host_runs_out_after_trimming() -> Result<()> {
    let host = Device::host()?;
    limit_address_space(100 * MIB)?;
    runs_out_after_trimming(host)?;
    set_limit(libc::RLIMIT_AS, None);
    assert_works(host)
}

pub(super) fn a_gpu_runs_out_after_trimming() -> Result<()> {
    let gpu = Pose::Gpu.install();
    saboteur().capacity = 100 * MIB;
    runs_out_after_trimming(gpu)?;
    assert_works(gpu)
}

pub(super) fn launches_queues_and_programs_get_the_caches_room() -> Result<()> {
    let gpu = Pose::Gpu.install();
    saboteur().capacity = 100 * MIB;
    saboteur().overhead = 30 * MIB;
    let hog = || gpu.buffer::<u8>(80 * MIB);
    drop(hog()?);
    let queue = gpu.queue()?;
    drop(hog()?);
    let kernel = load_mix_in(gpu)?;
    let mut state = queue.upload(&[0u32])?;
    drop(hog()?);
    mix_in(&queue, &kernel, &mut state)?;

    // The same for a launch that is held behind a callback.
    let (held, (open, gate)) = (hog()?, std::sync::mpsc::channel::<()>());
    queue.callback(move || _ = gate.recv())?;
    mix_in(&queue, &kernel, &mut state)?;
    drop((held, open));
    assert_eq!(queue.download(&state)?, [32]);

    let _held = hog()?;
    assert_error(mix_in(&queue, &kernel, &mut state), ErrorKind::OutOfMemory, "no room");
    assert_error(gpu.queue(), ErrorKind::OutOfMemory, "no room");
    assert_eq!(queue.download(&state)?, [32]);
    Ok(())
}

pub(super) fn a_thread_that_cannot_start_is_an_error() -> Result<()> {
    let host = Device::host()?;
    let queue = host.queue()?;
    // Too little for a thread's stack.
    limit_address_space(MIB)?;
    let outcome = queue.callback(|| ()).and_then(|()| queue.sync());
    set_limit(libc::RLIMIT_AS, None);
    assert_error(outcome, ErrorKind::OutOfResources, "cannot start a thread");
    queue.sync()?;
    assert_works(host)
}

//! An NVIDIA device, through offramp and through the raw driver.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use offramp::{Buffer, Device, Program, Queue};
use offramp_tests::kernels::Kernels;

use crate::measure::{alone, core_use, each_of, heading, medians, micros, seconds, versus};
use crate::raw_cuda::Raw;
use crate::{allocate_and_free, load};

const BATCH: u32 = 1000;
const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

pub(crate) fn run(device: Device, kernels: &Kernels) -> Result<()> {
    heading(&device.to_string(), "raw driver");
    let file = &Kernels::formats_for(device)[0];
    let (program, queue) = (load(device, kernels, file)?, device.queue()?);
    let raw = Raw::new(&kernels.read(file)?)?;
    launches(&queue, &program, &raw)?;
    for (name, size) in [("4 KiB", 4 * KIB), ("1 MiB", MIB), ("64 MiB", 64 * MIB)] {
        let ours = || each_of(BATCH, || allocate_and_free(device, size));
        let times = medians(11, ours, || each_of(20, || Raw::free(Raw::allocate(size)?)))?;
        versus(&format!("allocate and free {name}"), "us", times, micros);
    }
    for (name, size, rounds) in
        [("8 B", 8, 2001), ("1 MiB", MIB, 201), ("16 MiB", 16 * MIB, 51), ("1 GiB", 1024 * MIB, 7)]
    {
        copies(&queue, &raw, name, size, rounds)?;
    }
    long_wait(&queue, &program)
}

fn launches(queue: &Queue, program: &Program, raw: &Raw) -> Result<()> {
    let (kernel, mut state) = (program.kernel("mix_in")?, queue.buffer::<u32>(1)?);
    // SAFETY: the one work-item touches the one element.
    let launch =
        |queue: &Queue, state: &mut Buffer<u32>| unsafe { queue.launch(&kernel, 1, (state, 1u32)) };
    let per_launch = |seconds: f64| micros(seconds) / f64::from(BATCH);

    let ours = || {
        seconds(|| {
            Ok((0..BATCH)
                .try_for_each(|_| launch(queue, &mut state))
                .and_then(|()| queue.sync())?)
        })
    };
    let peer = || seconds(|| (0..BATCH).try_for_each(|_| raw.launch()).and_then(|()| raw.sync()));
    versus("launch in a batch", "us", medians(101, ours, peer)?, per_launch);

    let ours = || each_of(200, || Ok(launch(queue, &mut state).and_then(|()| queue.sync())?));
    let peer = || each_of(200, || raw.launch().and_then(|()| raw.sync()));
    versus("launch and wait", "us", medians(101, ours, peer)?, micros);

    let recording =
        queue.device().record(|queue| (0..BATCH).try_for_each(|_| launch(queue, &mut state)))?;
    let graph = raw.record(BATCH)?;
    let ours = || seconds(|| Ok(queue.replay(&recording).and_then(|()| queue.sync())?));
    let peer = || seconds(|| raw.replay(&graph).and_then(|()| raw.sync()));
    versus("replayed launch", "us", medians(101, ours, peer)?, per_launch);

    let count = 102 * (BATCH + 200 + BATCH);
    let expected = (0..count).fold(0u32, |state, _| state.wrapping_mul(31).wrapping_add(1));
    ensure!(queue.download(&state)? == [expected], "launches were lost");
    Ok(())
}

fn copies(queue: &Queue, raw: &Raw, name: &str, size: usize, rounds: usize) -> Result<()> {
    let data: Vec<u64> =
        (0..size as u64 / 8).map(|index| (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect();
    let data: &[u8] = bytemuck::cast_slice(&data);
    let (mut buffer, block) = (queue.buffer::<u8>(size)?, Raw::allocate(size)?);
    let (mut ours_back, mut peer_back) = (vec![1; size], vec![1; size]);
    let report = |direction: &str, times: (f64, f64)| {
        let name = format!("{name} pageable {direction} the device");
        if size < MIB {
            versus(&name, "us", times, micros)
        } else {
            versus(&name, "GB/s", times, |seconds| size as f64 / seconds / 1e9)
        }
    };
    report(
        "to",
        medians(
            rounds,
            || seconds(|| Ok(queue.write(&mut buffer, data)?)),
            || seconds(|| raw.write(&block, data)),
        )?,
    );
    let ours = || seconds(|| Ok(queue.read(&mut ours_back, &buffer)?));
    report("from", medians(rounds, ours, || seconds(|| raw.read(&mut peer_back, &block)))?);
    ensure!(ours_back == data && peer_back == data, "a copy changed the bytes");
    Raw::free(block)
}

fn long_wait(queue: &Queue, program: &Program) -> Result<()> {
    let (mut flag, mut out) = (queue.device().pinned_buffer::<u32>(1)?, queue.buffer::<u32>(1)?);
    flag.view_mut()?[0] = 0;
    // SAFETY: the kernel polls the flag, which is only written atomically, and writes one element.
    unsafe { queue.launch(&program.kernel("store_when_set")?, 1, (&flag, &mut out, 1u32)) }?;
    let used = std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_secs(1));
            // SAFETY: the flag is live, aligned host memory.
            unsafe { AtomicU32::from_ptr(flag.address() as *mut u32) }.store(1, Ordering::SeqCst);
        });
        core_use(|| Ok(queue.sync()?))
    })?;
    alone("waiting for a 1 s kernel", "% of a core", used);
    Ok(())
}

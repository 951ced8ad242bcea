//! Exit and `fork`, where they need a new process or the mock GPU. The device suite has the rest.

use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use offramp::{Device, ErrorKind};

use super::{SQUARES, assert_error, assert_squares, assert_works, load_mix_in, mix_in};
use crate::backend::Pose;
use crate::child::in_child;
use crate::saboteur::saboteur;

const ROUNDS: u32 = 12;

pub(super) fn exit_with_work_in_flight() -> Result<()> {
    for round in 0..ROUNDS {
        in_child(|| -> Result<()> {
            let gpu = Pose::Gpu.install();
            let stalled = gpu.queue()?;
            stalled.callback(|| {
                loop {
                    thread::park()
                }
            })?;
            stalled.fill(&mut gpu.buffer(1)?, 1u32)?;
            let (started, has_started) = mpsc::channel();
            for device in [gpu, Device::host()?] {
                let started = started.clone();
                thread::spawn(move || -> Result<()> {
                    loop {
                        assert_works(device)?;
                        device.queue()?.upload(&vec![1u8; 8 << 20])?;
                        let _ = started.send(());
                    }
                });
            }
            has_started.recv()?;
            thread::sleep(Duration::from_millis(round.into()));
            std::process::exit(0)
        });
    }
    Ok(())
}

pub(super) fn fork_before_init() -> Result<()> {
    in_child(|| assert_works(Pose::Gpu.install()));
    in_child(|| assert_squares(&Device::host()?.compile(SQUARES)?));
    assert_works(Pose::Gpu.install())
}

/// The forks land all over discovery, the loading of LLVM and the first compile.
pub(super) fn fork_while_another_thread_starts_up() -> Result<()> {
    super::set_variable("OFFRAMP_CACHE_SIZE", "0");
    let compile = || assert_squares(&Device::host()?.compile(SQUARES)?);
    for round in 0..ROUNDS {
        in_child(|| {
            // The thread's own start and end are kept away from the fork.
            let turn = &Barrier::new(2);
            thread::scope(|scope| {
                let other = scope.spawn(move || {
                    turn.wait();
                    let outcome = compile();
                    turn.wait();
                    outcome
                });
                turn.wait();
                thread::sleep(Duration::from_micros(100 << round));
                in_child(compile);
                turn.wait();
                other.join().expect("no panic")
            })
        });
    }
    Ok(())
}

pub(super) fn a_child_is_told_that_the_gpu_is_its_parents() -> Result<()> {
    let gpu = Pose::Gpu.install();
    let (queue, kernel, mut state) = (gpu.queue()?, load_mix_in(gpu)?, gpu.pinned_buffer(1)?);
    mix_in(&queue, &kernel, &mut state)?;
    queue.sync()?;
    let mut parents = Some((queue, kernel, state));
    in_child(|| {
        let (queue, kernel, mut state) = parents.take().expect("the child has its own copy");
        let books = || {
            let saboteur = saboteur();
            (saboteur.calls(), saboteur.live())
        };
        let before = books();
        let (kind, words) = (ErrorKind::Unavailable, "forked after the mock driver was opened");
        assert_error(gpu.queue(), kind, words);
        assert_error(gpu.buffer::<u8>(1), kind, words);
        assert_error(mix_in(&queue, &kernel, &mut state), kind, words);
        assert_error(state.view(), kind, words);
        assert_error(Device::host()?.queue()?.download(&state), kind, words);
        drop((queue, kernel, state));
        gpu.trim();
        assert_eq!(books(), before, "the child called the driver");
        assert_works(Device::host()?)
    });
    assert_works(gpu)
}

pub(super) fn a_fork_that_cannot_wait_gives_a_child_that_is_told() -> Result<()> {
    let host = Device::host()?;
    let (entered, has_entered) = mpsc::channel();
    let (open, gate) = mpsc::channel::<()>();
    let slow_compile = thread::spawn(move || {
        let _whole = offramp_core::fork::postpone();
        entered.send(()).expect("the test listens");
        assert!(gate.recv().is_err());
    });
    has_entered.recv()?;
    in_child(|| -> Result<()> {
        assert_error(host.queue(), ErrorKind::Unavailable, "forked while another thread");
        assert_error(host.buffer::<u8>(1), ErrorKind::Unavailable, "forked while another thread");
        Ok(())
    });
    drop(open);
    slow_compile.join().expect("no panic");
    assert_works(host)
}

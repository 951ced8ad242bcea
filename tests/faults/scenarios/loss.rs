//! A GPU that faults, and a driver that refuses a command when nobody is there to be told.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use offramp::{Device, ErrorKind};

use super::{assert_error, assert_works, load_mix_in, mix_in};
use crate::backend::Pose;
use crate::saboteur::{Fault, Harm, MARK, Tally, saboteur};
use crate::victim;

fn harm_next_submit(harm: Harm) {
    let mut saboteur = saboteur();
    let index = saboteur.calls().get("submit").copied().unwrap_or(0);
    saboteur.fault = Some(Fault { method: "submit".into(), index, harm });
}

pub(super) fn is_sticky_and_named_and_the_host_goes_on() -> Result<()> {
    let (gpu, host) = (Pose::Gpu.install(), Device::host()?);
    let (queue, host_queue, kernel) = (gpu.queue()?, host.queue()?, load_mix_in(gpu)?);
    let mut state = queue.upload(&[1u32])?;
    let (open, gate) = mpsc::channel::<()>();
    queue.callback(move || _ = gate.recv())?;
    // A block of the host's that the lost work was to use, and that is then reused.
    let bridge = host_queue.upload(&[5u32])?;
    queue.copy(&mut state, &bridge)?;
    drop(bridge);
    let event = queue.event()?;
    host_queue.wait_for(&event)?;
    harm_next_submit(Harm::Loss);
    drop(open);

    let (kind, name) = (ErrorKind::DeviceLost, "on the mock GPU");
    for _ in 0..2 {
        assert_error(queue.sync(), kind, name);
        assert_error(event.wait(), kind, name);
        assert_error(pollster::block_on(event.clone().into_future()), kind, name);
        assert_error(mix_in(&queue, &kernel, &mut state), kind, name);
        assert_error(queue.download(&state), kind, name);
        assert_error(gpu.queue(), kind, name);
    }
    // The host's queue says once that what it waited for never came.
    assert_error(host_queue.sync(), kind, name);
    host_queue.sync()?;
    assert_works(host)?;
    assert_works(host)?;
    drop((queue, kernel, state, event));
    assert_eq!(victim::leaks(&Tally::new(), Duration::from_secs(20)), Tally::new());
    Ok(())
}

pub(super) fn a_held_command_that_fails_spoils_no_result_silently() -> Result<()> {
    let gpu = Pose::Gpu.install();
    let (queue, kernel) = (gpu.queue()?, load_mix_in(gpu)?);
    let mut state = gpu.pinned_buffer(1)?;
    state.view_mut()?[0] = 1;
    let (open, gate) = mpsc::channel::<()>();
    queue.callback(move || _ = gate.recv())?;
    mix_in(&queue, &kernel, &mut state)?;
    harm_next_submit(Harm::Refusal);
    drop(open);
    assert_error(state.view(), ErrorKind::Driver, MARK);
    assert_error(queue.download(&state), ErrorKind::Driver, MARK);
    assert_error(queue.sync(), ErrorKind::Driver, MARK);
    mix_in(&queue, &kernel, &mut state)?;
    assert_eq!(queue.download(&state)?, [32]);
    Ok(())
}

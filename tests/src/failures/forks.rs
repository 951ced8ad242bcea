use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Barrier, mpsc};

use offramp::{Device, DeviceType, ErrorKind};

use super::child::in_child;
use super::{load_mix_in, mix_in};
use crate::context::assert_error;
use crate::{Context, Outcome};

crate::cases!(forks: a_child_is_served_or_told, a_child_survives_busy_threads);

const FORKS: usize = 40;

fn a_child_is_served_or_told(context: &Context) -> Outcome {
    let (device, queue, kernel) =
        (context.device, &context.queue, load_mix_in(context, context.device)?);
    let (mut finished, mut unfinished) = (queue.upload(&[2u32])?, queue.upload(&[3u32])?);
    let (open, gate) = mpsc::channel::<()>();
    queue.callback(move || assert!(gate.recv().is_err()))?;
    mix_in(queue, &kernel, &mut unfinished)?;
    let event = queue.event()?;

    in_child(|| -> Outcome {
        let (kind, words) = (ErrorKind::Unavailable, &["fork"]);
        assert_error(mix_in(queue, &kernel, &mut finished), kind, words);
        assert_error(queue.sync(), kind, words);
        assert_error(event.wait(), kind, words);
        if device.info().device_type != DeviceType::Host {
            assert_error(device.queue(), kind, words);
            assert_error(device.pinned_buffer::<u8>(1), kind, words);
            return use_everything(context, Device::host()?);
        }
        let own = device.queue()?;
        assert_error(own.download(&unfinished), kind, words);
        mix_in(&own, &kernel, &mut finished)?;
        assert_eq!(own.download(&finished)?, [63]);
        Ok(())
    });
    drop(open);
    assert_eq!((queue.download(&finished)?, queue.download(&unfinished)?), (vec![2], vec![94]));
    Ok(())
}

fn a_child_survives_busy_threads(context: &Context) -> Outcome {
    let (host, is_done) = (Device::host()?, AtomicBool::new(false));
    // The standard library cannot start threads in a child that was forked as one was starting.
    let (devices, have_started) = ([context.device, host, host], Barrier::new(4));
    let keep_busy = |device| -> Outcome {
        have_started.wait();
        while !is_done.load(Ordering::Relaxed) {
            use_everything(context, device)?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let busy = devices.map(|device| scope.spawn(move || keep_busy(device)));
        let forks = scope.spawn(|| {
            have_started.wait();
            (0..FORKS).for_each(|_| in_child(|| use_everything(context, host)));
        });
        let forks = forks.join();
        is_done.store(true, Ordering::Relaxed);
        forks.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        busy.into_iter().try_for_each(|thread| thread.join().expect("no panic"))
    })
}

/// Takes each of the runtime's locks, and needs each of its threads.
fn use_everything(context: &Context, device: Device) -> Outcome {
    let (first, second, kernel) = (device.queue()?, device.queue()?, load_mix_in(context, device)?);
    let mut state = first.upload(&[0u32])?;
    first.callback(|| ())?;
    mix_in(&first, &kernel, &mut state)?;
    mix_in(&second, &kernel, &mut state)?;
    drop((first, kernel));
    pollster::block_on(second.event()?.into_future())?;
    assert_eq!(second.download(&state)?, [32]);
    drop(state);
    device.trim();
    Ok(())
}

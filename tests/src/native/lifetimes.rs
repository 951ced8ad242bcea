use super::{Gate, Spinner, mix_in, mixed, words};
use crate::context::assert_same;
use crate::{Context, Outcome};

crate::cases!(lifetimes:
    everything_can_be_dropped_while_held,
    everything_can_be_dropped_while_running,
    churn_keeps_the_cache_bounded,
);

fn everything_can_be_dropped_while_held(context: &Context) -> Outcome {
    let (device, queue) = (context.device, context.device.queue()?);
    let (kernel, mut state, mut out) =
        (context.kernel("mix_in")?, queue.upload(&[1u32])?, device.buffer(1)?);
    let gate = Gate::on(&queue)?;
    mix_in(&queue, &kernel, &mut state, 2)?;
    queue.copy(&mut out, &state)?;
    let event = queue.event()?;
    drop((kernel, state, queue));
    device.trim();
    let squatter = context.queue.upload(&[700u32])?;
    assert!(!event.is_complete()?);
    drop(gate);
    event.wait()?;
    assert_eq!(
        (context.queue.download(&out)?, context.queue.download(&squatter)?),
        (vec![mixed([1, 2])], vec![700])
    );
    Ok(())
}

fn everything_can_be_dropped_while_running(context: &Context) -> Outcome {
    let (device, queue) = (context.device, context.device.queue()?);
    let (kernel, spinner) = (context.kernel("mix_in")?, Spinner::new(context)?);
    let (mut state, mut out) = (device.buffer(1)?, device.buffer(1)?);
    // A first launch may load the kernel, for which a driver waits until the device is idle.
    mix_in(&queue, &kernel, &mut state, 0)?;
    spinner.start(&queue, &mut state, 1)?;
    mix_in(&queue, &kernel, &mut state, 2)?;
    queue.copy(&mut out, &state)?;
    let event = queue.event()?;
    context.queue.wait_for(&event)?;
    drop((event, kernel, state, queue));
    assert!(!context.queue.is_idle()?);
    drop(spinner);
    assert_eq!(context.queue.download(&out)?, [mixed([1, 2])]);
    Ok(())
}

fn churn_keeps_the_cache_bounded(context: &Context) -> Outcome {
    let (device, data) = (context.device, words(1 << 16, 8));
    let mut current = context.queue.upload(&data)?;
    device.trim();
    let before = device.cached_bytes();
    for _ in 0..200 {
        let mut next = context.queue.buffer(data.len())?;
        context.queue.copy(&mut next, &current)?;
        current = next;
    }
    assert!(device.cached_bytes() <= before + size_of_val(&data[..]));
    assert_same(&context.queue.download(&current)?, &data);
    Ok(())
}

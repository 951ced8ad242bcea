use offramp::{Device, ErrorKind};

use super::{A_WHILE, Gate, Spinner, mix_in, mixed};
use crate::context::assert_error;
use crate::{Context, Outcome};

crate::cases!(ordering:
    queues_wait_for_events_of_every_device,
    a_read_follows_a_write_on_another_queue,
    a_write_follows_a_read_on_another_queue,
    reads_do_not_wait_for_each_other,
    writes_on_many_queues_keep_their_order,
    opposite_copies_do_not_deadlock,
    a_view_waits_for_the_device,
);

fn queues_wait_for_events_of_every_device(context: &Context) -> Outcome {
    for device in Device::all() {
        let (mut out, spinner) = (context.device.buffer(1)?, Spinner::new(context)?);
        let (first, second) = (device.queue()?, device.queue()?);
        spinner.start(&context.queue, &mut out, 1)?;
        first.wait_for(&context.queue.event()?)?;
        let gate = Gate::on(&context.queue)?;
        second.wait_for(&context.queue.event()?)?;
        context.queue.wait_for(&context.queue.event()?)?;

        assert_error(first.sync_timeout(A_WHILE), ErrorKind::Timeout, &[]);
        drop(spinner);
        first.sync()?;
        assert_error(second.sync_timeout(A_WHILE), ErrorKind::Timeout, &[]);
        drop(gate);
        second.sync()?;
    }
    Ok(())
}

fn a_read_follows_a_write_on_another_queue(context: &Context) -> Outcome {
    let (device, reader) = (context.device, context.device.queue()?);
    let (mut data, mut copy, spinner) =
        (device.buffer(1)?, device.buffer(1)?, Spinner::new(context)?);
    spinner.start(&context.queue, &mut data, 6)?;
    reader.copy(&mut copy, &data)?;
    assert_error(reader.sync_timeout(A_WHILE), ErrorKind::Timeout, &[]);
    drop(spinner);
    assert_eq!(reader.download(&copy)?, [6]);
    Ok(())
}

fn a_write_follows_a_read_on_another_queue(context: &Context) -> Outcome {
    let (reader, writer) = (&context.queue, context.device.queue()?);
    let (mut data, mut copy) = (reader.upload(&[1u32])?, context.device.buffer(1)?);
    let gate = Gate::on(reader)?;
    reader.copy(&mut copy, &data)?;
    writer.fill(&mut data, 2)?;
    assert_error(writer.sync_timeout(A_WHILE), ErrorKind::Timeout, &[]);
    drop(gate);
    assert_eq!((writer.download(&copy)?, writer.download(&data)?), (vec![1], vec![2]));
    Ok(())
}

fn reads_do_not_wait_for_each_other(context: &Context) -> Outcome {
    let data = context.queue.upload(&[1u32])?;
    let _gate = Gate::on(&context.queue)?;
    context.queue.copy(&mut context.device.buffer(1)?, &data)?;
    assert_eq!(context.device.queue()?.download(&data)?, [1]);
    Ok(())
}

fn writes_on_many_queues_keep_their_order(context: &Context) -> Outcome {
    let (kernel, mut state) = (context.kernel("mix_in")?, context.device.buffer(1)?);
    let queues = [context.device.queue()?, context.device.queue()?, context.device.queue()?];
    for value in 0..600u32 {
        let queue = &queues[(value * value / 7) as usize % queues.len()];
        if value % 97 == 0 {
            queue.callback(std::thread::yield_now)?;
        }
        mix_in(queue, &kernel, &mut state, value)?;
    }
    assert_eq!(context.queue.download(&state)?, [mixed(0..600)]);
    Ok(())
}

fn opposite_copies_do_not_deadlock(context: &Context) -> Outcome {
    let device = context.device;
    let (mut a, mut b) = (context.queue.upload(&[1u32; 999])?, context.queue.upload(&[2u32; 999])?);
    let recordings = [
        device.record(|queue| queue.copy(&mut a, &b))?,
        device.record(|queue| queue.copy(&mut b, &a))?,
    ];
    std::thread::scope(|scope| {
        for recording in &recordings {
            scope.spawn(move || {
                let queue = device.queue().expect("a queue");
                (0..500)
                    .try_for_each(|_| queue.replay(recording))
                    .and_then(|()| queue.sync())
                    .expect("replays");
            });
        }
    });
    let (a, b) = (context.queue.download(&a)?, context.queue.download(&b)?);
    assert!(a == b && (a == [1; 999] || a == [2; 999]));
    Ok(())
}

fn a_view_waits_for_the_device(context: &Context) -> Outcome {
    let (mut out, spinner) = (context.device.pinned_buffer(1)?, Spinner::new(context)?);
    spinner.start(&context.queue, &mut out, 3)?;
    std::thread::scope(|scope| {
        scope.spawn(move || {
            std::thread::sleep(A_WHILE);
            drop(spinner);
        });
        assert_eq!(*out.view()?, [3]);
        Ok(())
    })
}

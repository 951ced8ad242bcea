use offramp::{Device, ErrorKind};

use super::{Gate, mix_in, mixed};
use crate::context::{assert_error, skip};
use crate::{Context, Outcome};

crate::cases!(recordings:
    replay_their_commands,
    outlive_what_they_use,
    are_ordered_across_queues,
    are_excluded_by_views,
    refuse_what_cannot_be_replayed,
    belong_to_one_device,
);

fn replay_their_commands(context: &Context) -> Outcome {
    let (kernel, device, queue) = (context.kernel("mix_in")?, context.device, &context.queue);
    let (mut state, mut copy, mut wide) = (device.buffer(1)?, device.buffer(1)?, device.buffer(5)?);
    let recording = device.record(|queue| {
        (1..=3).try_for_each(|value| mix_in(queue, &kernel, &mut state, value))?;
        queue.copy(&mut copy, &state)?;
        queue.fill(&mut wide, [4u8, 5, 6])
    })?;
    assert_eq!((queue.download(&copy)?, queue.download(&wide)?), (vec![0], vec![[0; 3]; 5]));
    queue.replay(&recording)?;
    mix_in(queue, &kernel, &mut state, 9)?;
    queue.replay(&recording)?;
    queue.replay(&device.record(|_| Ok(()))?)?;
    assert_eq!(queue.download(&copy)?, [mixed([1, 2, 3, 9, 1, 2, 3])]);
    assert_eq!(queue.download(&wide)?, [[4, 5, 6]; 5]);
    Ok(())
}

fn outlive_what_they_use(context: &Context) -> Outcome {
    let (device, queue) = (context.device, &context.queue);
    let (kernel, mut state, mut out) =
        (context.kernel("mix_in")?, device.buffer(1)?, device.buffer(1)?);
    let recording = device.record(|queue| {
        mix_in(queue, &kernel, &mut state, 1)?;
        queue.copy(&mut out, &state)
    })?;
    drop((kernel, state));
    device.trim();
    let squatter = queue.upload(&[500u32])?;
    queue.replay(&recording)?;
    let gate = Gate::on(queue)?;
    queue.replay(&recording)?;
    drop((recording, gate));
    assert_eq!((queue.download(&out)?, queue.download(&squatter)?), (vec![32], vec![500]));
    Ok(())
}

fn are_ordered_across_queues(context: &Context) -> Outcome {
    let (kernel, device) = (context.kernel("mix_in")?, context.device);
    let mut state = device.buffer(1)?;
    let recording = device
        .record(|queue| (1..=2).try_for_each(|value| mix_in(queue, &kernel, &mut state, value)))?;
    let replay =
        || device.queue().and_then(|queue| (0..50).try_for_each(|_| queue.replay(&recording)));
    std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(replay)).map(|thread| thread.join().expect("no panic"))
    })
    .into_iter()
    .collect::<Result<(), _>>()?;
    assert_eq!(context.queue.download(&state)?, [mixed([1, 2].repeat(150))]);
    Ok(())
}

fn are_excluded_by_views(context: &Context) -> Outcome {
    let (device, queue) = (context.device, &context.queue);
    let (mut src, mut dst) = (device.pinned_buffer::<u8>(1)?, device.pinned_buffer(1)?);
    let recording = device.record(|queue| queue.copy(&mut dst, &src))?;
    let mut writing = src.view_mut()?;
    writing[0] = 8;
    assert_error(queue.replay(&recording), ErrorKind::Busy, &["view"]);
    drop(writing);
    let _reading = src.view()?;
    queue.replay(&recording)?;
    // A leaked view shuts the device out for good.
    let leaked = Box::leak(Box::new(dst.view()?));
    assert_error(queue.replay(&recording), ErrorKind::Busy, &["view"]);
    assert_eq!(**leaked, [8]);
    Ok(())
}

fn refuse_what_cannot_be_replayed(context: &Context) -> Outcome {
    let (mut buffer, mut escaped) = (context.device.buffer::<u8>(1)?, None);
    let kind = ErrorKind::Unsupported;
    context.device.record(|queue| {
        assert_error(queue.write(&mut buffer, &[1]), kind, &["cannot be recorded"]);
        assert_error(queue.download(&buffer), kind, &[]);
        assert_error(queue.write_async(&mut buffer, vec![1]), kind, &[]);
        assert_error(queue.read_async(&buffer), kind, &[]);
        assert_error(queue.callback(|| ()), kind, &[]);
        assert_error(queue.event(), kind, &[]);
        assert_error(queue.sync(), kind, &[]);
        escaped = Some(queue.clone());
        Ok(())
    })?;
    assert_error(
        escaped.expect("the closure ran").fill(&mut buffer, 1),
        ErrorKind::InvalidValue,
        &["finished"],
    );
    Ok(())
}

fn belong_to_one_device(context: &Context) -> Outcome {
    let Some(other) = Device::all().into_iter().find(|device| *device != context.device) else {
        return skip("needs a second device");
    };
    assert_error(
        context.queue.replay(&other.record(|_| Ok(()))?),
        ErrorKind::WrongDevice,
        &["recording"],
    );
    Ok(())
}

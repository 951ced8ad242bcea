use offramp::Device;

use super::{Gate, words};
use crate::context::{assert_same, skip};
use crate::{Context, Outcome};

crate::cases!(copies:
    round_trips_of_every_size,
    between_every_kind_of_memory,
    between_devices,
    asynchronous_ones_own_their_memory,
    from_many_threads,
);

fn round_trips_of_every_size(context: &Context) -> Outcome {
    let data = words(5 << 20, 4);
    let bytes: &[u8] = bytemuck::cast_slice(&data);
    for len in [0, 1, 4097, 256 << 10, (256 << 10) + 1, 3_000_001, bytes.len() - 7] {
        // Neither side is aligned, and the bytes around the range must stay as they are.
        let mut buffer = context.device.buffer::<u8>(len + 2)?;
        context.queue.write(buffer.slice_mut(1..=len)?, &bytes[3..3 + len])?;
        let mut back = vec![0xee; len + 4];
        context.queue.read(&mut back[1..len + 3], &buffer)?;
        assert_same(&back, &[&[0xee, 0], &bytes[3..3 + len], &[0, 0xee]].concat());
    }
    Ok(())
}

fn between_every_kind_of_memory(context: &Context) -> Outcome {
    let kinds = [Device::buffer::<u32>, Device::pinned_buffer, Device::managed_buffer];
    for (seed, (from, to)) in (0..).zip(kinds.iter().flat_map(|from| kinds.map(|to| (from, to)))) {
        let data = words(3000, seed);
        let (mut src, mut dst) = (from(context.device, 3000)?, to(context.device, 2000)?);
        context.queue.write(&mut src, &data)?;
        context.queue.copy(&mut dst, src.slice(1000..)?)?;
        assert_same(&context.queue.download(&dst)?, &data[1000..]);
    }
    Ok(())
}

fn between_devices(context: &Context) -> Outcome {
    let others: Vec<Device> =
        Device::all().into_iter().filter(|device| *device != context.device).collect();
    if others.is_empty() {
        return skip("needs a second device");
    }
    for other in others {
        for len in [5, (1 << 20) + 3] {
            let data = words(len, 5);
            let here = context.queue.upload(&data)?;
            let (mut there, mut back) = (other.buffer(len)?, context.device.buffer(len)?);
            context.queue.copy(&mut there, &here)?;
            other.queue()?.copy(&mut back, &there)?;
            assert_same(&context.queue.download(&back)?, &data);
            assert_same(&context.queue.download(&there)?, &data);
            context.queue.copy(&mut back, &other.buffer(len)?)?;
            assert_same(&context.queue.download(&back)?, &vec![0; len]);
        }
    }
    Ok(())
}

fn asynchronous_ones_own_their_memory(context: &Context) -> Outcome {
    let queue = &context.queue;
    for len in [10, 1 << 20] {
        let mut buffer = context.device.buffer::<u32>(len)?;
        let gate = Gate::on(queue)?;
        let kept = queue.write_async(&mut buffer, words(len, 6))?;
        let first = queue.read_async(&buffer)?;
        drop(queue.write_async(&mut buffer, words(len, 7))?);
        drop(queue.read_async(&buffer)?);
        let second = queue.read_async(&buffer)?;
        // These would take the place of the dropped vectors, had those been freed.
        let squatters = [vec![0u32; len], vec![0; len]];
        assert!(!kept.event().is_complete()?);
        drop(gate);
        assert_same(&pollster::block_on(second.into_future())?, &words(len, 7));
        assert_same(&first.wait()?, &words(len, 6));
        assert_same(&kept.wait()?, &words(len, 6));
        assert!(squatters.iter().flatten().all(|&word| word == 0));
    }
    Ok(())
}

fn from_many_threads(context: &Context) -> Outcome {
    let round_trips = |seed: u32| {
        for len in (0..12).map(|step| 3usize.pow(step)) {
            let data = words(len, seed);
            let buffer = context.queue.upload(&data).expect("an upload");
            assert_same(&context.queue.download(&buffer).expect("a download"), &data);
        }
    };
    std::thread::scope(|scope| {
        for seed in 0..4 {
            scope.spawn(move || round_trips(seed));
        }
    });
    Ok(())
}

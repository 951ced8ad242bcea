use offramp::{Buffer, ErrorKind, Pod};

use super::{Gate, mix_in, words};
use crate::context::{assert_error, assert_same, skip};
use crate::{Context, Outcome};

crate::cases!(memory:
    starts_as_zeros,
    kernels_and_the_host_share_pinned_and_managed,
    a_gpus_own_memory_has_no_view,
    fills_of_every_width,
    impossible_sizes_are_errors,
    slices_are_checked,
    blocks_are_reused,
    a_busy_block_is_reused_only_on_its_queue,
    the_cache_gives_way,
);

fn starts_as_zeros(context: &Context) -> Outcome {
    let (device, queue) = (context.device, &context.queue);
    for allocate in [
        offramp::Device::buffer::<u8>,
        offramp::Device::pinned_buffer,
        offramp::Device::managed_buffer,
    ] {
        let dirty = |len: usize| -> Outcome<Buffer<u8>> {
            queue.fill(&mut allocate(device, len)?, 0xab)?;
            queue.sync()?;
            Ok(allocate(device, len)?)
        };
        for len in [0, 1, 1001, 300_000] {
            assert_same(&queue.download(&dirty(len)?)?, &vec![0; len]);
        }
        let mut partly = dirty(3)?;
        queue.write(partly.slice_mut(1..2)?, &[5])?;
        assert_eq!(queue.download(&partly)?, [0, 5, 0]);
        if let Ok(view) = dirty(3)?.view() {
            assert_eq!(*view, [0; 3]);
        }
    }
    Ok(())
}

fn kernels_and_the_host_share_pinned_and_managed(context: &Context) -> Outcome {
    let kernel = context.kernel("mix_in")?;
    for mut state in [context.device.pinned_buffer::<u32>(1)?, context.device.managed_buffer(1)?] {
        state.view_mut()?[0] = 2;
        mix_in(&context.queue, &kernel, &mut state, 5)?;
        assert_eq!(*state.view()?, [67]);
    }
    Ok(())
}

fn a_gpus_own_memory_has_no_view(context: &Context) -> Outcome {
    let buffer = context.queue.upload(&[3u16])?;
    if context.is_host() {
        assert_eq!(*buffer.view()?, [3]);
    } else {
        assert_error(buffer.view(), ErrorKind::Unsupported, &["pinned"]);
    }
    Ok(())
}

fn fill_with<T: Pod + PartialEq + std::fmt::Debug>(context: &Context, value: T) -> Outcome {
    for (len, part) in [(3, 0..3), (9, 1..8), (9, 4..4), (40_001, 1..40_000)] {
        let mut buffer = context.device.buffer::<T>(len)?;
        context.queue.fill(buffer.slice_mut(part.clone())?, value)?;
        let mut expected = vec![T::zeroed(); len];
        expected[part].fill(value);
        assert_same(&context.queue.download(&buffer)?, &expected);
    }
    Ok(())
}

fn fills_of_every_width(context: &Context) -> Outcome {
    fill_with(context, 7u8)?;
    fill_with(context, 0x0102u16)?;
    fill_with(context, [1u8, 2, 3])?;
    fill_with(context, 1.5f32)?;
    fill_with(context, 0x0102_0304_0506_0708u64)?;
    fill_with(context, [9u32; 4])?;
    fill_with(context, std::array::from_fn::<u8, 17, _>(|index| index as u8))
}

fn impossible_sizes_are_errors(context: &Context) -> Outcome {
    let most = context.device.info().max_allocation as usize;
    assert_error(
        context.device.buffer::<u8>(most + 1),
        ErrorKind::OutOfMemory,
        &[&most.to_string()],
    );
    assert_error(context.device.buffer::<u8>(usize::MAX), ErrorKind::OutOfMemory, &[]);
    assert_error(
        context.device.buffer::<u64>(usize::MAX / 4),
        ErrorKind::OutOfMemory,
        &["overflow"],
    );
    assert_eq!(context.queue.download(&context.queue.upload(&[1u8])?)?, [1]);
    Ok(())
}

fn slices_are_checked(context: &Context) -> Outcome {
    let data = words(10, 3);
    let mut buffer = context.queue.upload(&data)?;
    assert_eq!(context.queue.download(buffer.slice(2..=8)?.slice(1..3)?)?, data[3..5]);
    assert_error(buffer.slice(..11), ErrorKind::InvalidValue, &["0..11", "10 elements"]);
    assert_error(buffer.slice(..=usize::MAX), ErrorKind::InvalidValue, &[]);
    assert_error(buffer.slice(..4)?.slice(5..), ErrorKind::InvalidValue, &[]);
    assert_error(
        context.queue.write(&mut buffer, &data[1..]),
        ErrorKind::InvalidValue,
        &["9 elements to 10"],
    );
    assert_error(
        context.queue.read(&mut [0; 11], &buffer),
        ErrorKind::InvalidValue,
        &["10 elements to 11"],
    );
    Ok(())
}

fn blocks_are_reused(context: &Context) -> Outcome {
    let device = context.device;
    device.trim();
    let before = device.cached_bytes();
    let address = device.buffer::<u8>(1 << 20)?.address();
    assert_eq!(address % 256, 0);
    assert_eq!(device.cached_bytes(), before + (1 << 20));
    assert_eq!(device.buffer::<u32>((1 << 18) - 1)?.address(), address);
    assert!(device.trim() >= 1 << 20);
    assert!(device.cached_bytes() <= before);
    Ok(())
}

fn a_busy_block_is_reused_only_on_its_queue(context: &Context) -> Outcome {
    let (device, queue, len) = (context.device, &context.queue, 77_777);
    let mut old = device.buffer::<u32>(len)?;
    let address = old.address();
    let gate = Gate::on(queue)?;
    queue.fill(&mut old, 5)?;
    drop(old);
    device.trim();
    let elsewhere = device.buffer::<u32>(len)?;
    let in_order = queue.buffer::<u32>(len)?;
    assert_ne!(elsewhere.address(), address);
    assert_eq!(in_order.address(), address);
    // Another queue's first use of the block still comes after the old owner's work.
    let zeros = device.queue()?.read_async(&in_order)?;
    drop(gate);
    assert_same(&zeros.wait()?, &vec![0; len]);
    Ok(())
}

fn the_cache_gives_way(context: &Context) -> Outcome {
    if context.is_host() {
        return skip("the system lends more memory than it has");
    }
    let (device, total) = (context.device, context.device.info().global_memory as usize);
    drop(device.buffer::<u8>(total / 5)?);
    assert!(device.cached_bytes() >= total / 5);
    let most = device.buffer::<u8>(total / 6 * 5)?;
    assert_error(device.buffer::<u8>(total / 5), ErrorKind::OutOfMemory, &[]);
    drop(most);
    assert!(device.cached_bytes() <= total / 4);
    Ok(())
}

use offramp::{Arg, Device, ErrorKind, Local, Pod, Range, Zeroable};

use super::{mix_in, mixed, words};
use crate::context::{assert_error, assert_same, skip};
use crate::{Context, Outcome, allocations};

crate::cases!(launches:
    saxpy_is_right,
    every_work_item_runs_once,
    arguments_of_mixed_sizes,
    slices_are_inner_pointers,
    all_local_memory_can_be_used,
    wrong_arguments_are_refused,
    bad_shapes_are_refused,
    other_devices_objects_are_refused,
    do_not_allocate,
);

fn saxpy_is_right(context: &Context) -> Outcome {
    let (kernel, queue) = (context.kernel("saxpy")?, &context.queue);
    for n in [0, 1, 255, 100_003] {
        let x: Vec<f32> = (0..n).map(|i| i as f32).collect();
        let (x_buffer, mut y) = (queue.upload(&x)?, queue.upload(&vec![0.5f32; n])?);
        // SAFETY: the kernel checks its index against `n`.
        unsafe { queue.launch(&kernel, n, (n as u32, 2.0f32, &x_buffer, &mut y)) }?;
        assert_same(&queue.download(&y)?, &x.iter().map(|x| 2.0 * x + 0.5).collect::<Vec<_>>());
    }
    Ok(())
}

fn every_work_item_runs_once(context: &Context) -> Outcome {
    let kernel = context.kernel("number")?;
    let largest = kernel.max_group_size()?;
    let shapes = [
        ([1, 1, 1], [1, 1, 1]),
        ([5, 3, 2], [7, 3, 2]),
        ([70_001, 1, 1], [3, 1, 1]),
        ([1, 300, 9], [1, 2, 1]),
        ([3, 1, 1], [largest, 1, 1]),
    ];
    for (count, size) in shapes {
        let items: usize = count.iter().chain(&size).product();
        let mut out = context.device.buffer::<u32>(items)?;
        // SAFETY: there is an element for each work-item.
        unsafe { context.queue.launch(&kernel, Range::groups(count, size), (&mut out,)) }?;
        assert_same(&context.queue.download(&out)?, &(1..=items as u32).collect::<Vec<_>>());
    }
    Ok(())
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    small: [u32; 3],
    weight: f32,
    big: u64,
}

fn arguments_of_mixed_sizes(context: &Context) -> Outcome {
    let kernel = context.kernel("mixed")?;
    let mut out = context.device.buffer::<f64>(7)?;
    let record = Record { small: [1, 2, 3], weight: 0.25, big: 1 << 40 };
    let args: &[&dyn Arg] = &[&200u8, &&mut out, &60_000u16, &record, &-1.5f64, &9u8];
    // SAFETY: the one work-item writes seven elements.
    unsafe { context.queue.launch(&kernel, 1, args) }?;
    assert_eq!(
        context.queue.download(&out)?,
        [200.0, 60_000.0, 3.0, 0.25, 2f64.powi(40), -1.5, 9.0]
    );
    Ok(())
}

fn slices_are_inner_pointers(context: &Context) -> Outcome {
    let mut data = context.queue.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0])?;
    let (x, y) = data.slice_mut(1..)?.split_at(2)?;
    // SAFETY: both slices have two elements.
    unsafe { context.queue.launch(&context.kernel("saxpy")?, 2, (2u32, 10.0f32, x, y)) }?;
    assert_eq!(context.queue.download(&data)?, [1.0, 2.0, 3.0, 24.0, 35.0]);
    Ok(())
}

fn all_local_memory_can_be_used(context: &Context) -> Outcome {
    let (kernel, groups) = (context.kernel("reverse")?, 9);
    let most = (context.device.info().local_memory as usize - kernel.local_memory()?) / 4;
    for len in [100, most] {
        let mut expected = words(groups * len, 2);
        let mut data = context.queue.upload(&expected)?;
        let args = (&mut data, len as u32, Local::of::<u32>(len));
        // SAFETY: each group has `len` elements and as many local words.
        unsafe { context.queue.launch(&kernel, Range::groups(groups, 64), args) }?;
        expected.chunks_mut(len).for_each(<[u32]>::reverse);
        assert_same(&context.queue.download(&data)?, &expected);
    }
    for too_much in [most + 1, (1 << 30) + 1, usize::MAX] {
        // SAFETY: the kernel touches nothing when it is given no words.
        let result =
            unsafe { context.queue.launch(&kernel, 1, (0u64, 0u32, Local::of::<u32>(too_much))) };
        assert_error(result, ErrorKind::OutOfResources, &["local memory"]);
    }
    Ok(())
}

fn wrong_arguments_are_refused(context: &Context) -> Outcome {
    let (kernel, queue) = (context.kernel("mix_in")?, &context.queue);
    let (mut state, other) = (context.device.buffer::<u32>(1)?, context.device.buffer::<u32>(1)?);
    let kind = ErrorKind::InvalidArguments;
    // SAFETY: each launch is refused.
    unsafe {
        assert_error(
            queue.launch(&kernel, 1, (&mut state,)),
            kind,
            &["`mix_in`", "1 were given", "takes 2"],
        );
        assert_error(queue.launch(&kernel, 1, (&mut state, 1u32, 2u32)), kind, &["3 were given"]);
        assert_error(
            queue.launch(&kernel, 1, (&mut state, 1u64)),
            kind,
            &["argument 1", "8 bytes", "4 bytes"],
        );
        assert_error(
            queue.launch(&kernel, 1, (&mut state, &other)),
            kind,
            &["argument 1", "a buffer"],
        );
    }
    assert_eq!(queue.download(&state)?, [0]);
    Ok(())
}

fn bad_shapes_are_refused(context: &Context) -> Outcome {
    let (kernel, info) = (context.kernel("nothing")?, context.device.info());
    // SAFETY: the kernel does nothing.
    let launch = |range: Range| unsafe { context.queue.launch(&kernel, range, ()) };
    let most = info.max_group_size as usize;
    assert_error(
        launch(Range::new(8).group(0)),
        ErrorKind::InvalidGroupSize,
        &["0 work-items along x"],
    );
    assert_error(
        launch(Range::groups(1, most + 1)),
        ErrorKind::InvalidGroupSize,
        &[&most.to_string()],
    );
    assert_error(launch(Range::groups([1, 1], [most, 2])), ErrorKind::InvalidGroupSize, &["help:"]);
    assert_error(launch(Range::groups([1; 3], [1 << 32; 3])), ErrorKind::InvalidGroupSize, &[]);
    let rows = info.max_group_count[1] as usize + 1;
    assert_error(launch(Range::groups([1, rows], [1, 1])), ErrorKind::InvalidGrid, &["along y"]);
    assert_error(launch(Range::groups(usize::MAX, 2)), ErrorKind::InvalidGrid, &["along x"]);
    assert_error(launch(Range::new(8).offset(1)), ErrorKind::Unsupported, &["offset"]);
    launch(Range::groups([4, 0], [1, 1]))?;
    Ok(context.queue.sync()?)
}

fn other_devices_objects_are_refused(context: &Context) -> Outcome {
    let Some(other) = Device::all().into_iter().find(|device| *device != context.device) else {
        return skip("needs a second device");
    };
    let kernel = context.kernel("mix_in")?;
    let mut state = other.buffer::<u32>(1)?;
    let names = [other.id(), context.device.id()];
    let names = [names[0].as_str(), names[1].as_str()];
    assert_error(mix_in(&other.queue()?, &kernel, &mut state, 1), ErrorKind::WrongDevice, &names);
    assert_error(mix_in(&context.queue, &kernel, &mut state, 1), ErrorKind::WrongDevice, &names);
    assert_error(context.queue.fill(&mut state, 1), ErrorKind::WrongDevice, &names);
    Ok(())
}

fn do_not_allocate(context: &Context) -> Outcome {
    let (kernel, queue) = (context.kernel("mix_in")?, &context.queue);
    let mut state = context.device.buffer::<u32>(1)?;
    let mut rounds = |count: u32| {
        allocations::during(|| {
            for value in 0..count {
                mix_in(queue, &kernel, &mut state, value)
                    .and_then(|()| queue.sync())
                    .expect("a launch");
            }
        })
    };
    assert_eq!(
        allocations::during(|| drop(std::hint::black_box(Box::new(0)))),
        1,
        "the counter works"
    );
    rounds(100);
    assert_eq!(rounds(100), 0);
    assert_eq!(queue.download(&state)?, [mixed((0..100).chain(0..100))]);
    Ok(())
}

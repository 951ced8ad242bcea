//! The program's own memory, lent to a device.

use std::panic::{AssertUnwindSafe, catch_unwind};

use offramp::ErrorKind;

use super::{A_WHILE, mix_in, mixed, words};
use crate::context::{assert_error, assert_same, skip};
use crate::{Context, Outcome, cases};

cases!(lending: kernels_work_in_place, the_end_waits_for_the_work, a_panic_waits_too,
    constants_and_empty_slices_can_be_lent, a_recording_cannot_outlive_a_loan, arrays_are_lent_in_order,
    a_recording_tells_apart_loans_at_one_address, a_callback_cannot_lend);

fn expect_loans(context: &Context) -> Outcome {
    match context.device.info().platform {
        "hip" => {
            let lent = context.device.lend(|lender| lender.slice(&[1u8]).map(drop));
            assert_error(lent, ErrorKind::Unsupported, &["borrowing"]);
            skip("AMD GPUs borrow no memory")
        }
        _ => Ok(()),
    }
}

fn kernels_work_in_place(context: &Context) -> Outcome {
    expect_loans(context)?;
    let (queue, saxpy) = (&context.queue, context.kernel("saxpy")?);
    // Two halves of one allocation, which share a page and start off any boundary.
    let mut data: Vec<f32> = (0..2001).map(|index| index as f32).collect();
    let (x, y) = data[1..].split_at_mut(1000);
    context.device.lend(|lender| {
        let (x, y) = (lender.slice(x)?, lender.slice_mut(y)?);
        // SAFETY: the kernel checks its index against the length of both.
        unsafe { queue.launch(&saxpy, 1000, (1000u32, 2.0f32, x, y)) }
    })?;
    let expected: Vec<f32> = (1..=1000).map(|index| (3 * index + 1000) as f32).collect();
    assert_same(&data[1001..], &expected);
    Ok(())
}

fn the_end_waits_for_the_work(context: &Context) -> Outcome {
    expect_loans(context)?;
    let (queue, mut data) = (&context.queue, vec![0u32; 100]);
    context.device.lend(|lender| {
        let lent = lender.slice_mut(&mut data)?;
        queue.callback(|| std::thread::sleep(A_WHILE))?;
        queue.fill(lent, 7)
    })?;
    assert_same(&data, &[7; 100]);
    Ok(())
}

fn a_panic_waits_too(context: &Context) -> Outcome {
    expect_loans(context)?;
    let (queue, mut data) = (&context.queue, vec![0u32; 100]);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        context.device.lend(|lender| -> offramp::Result<()> {
            let lent = lender.slice_mut(&mut data)?;
            queue.callback(|| std::thread::sleep(A_WHILE))?;
            queue.fill(lent, 7)?;
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    // A panic has no room for a failure of the work, so that is left for the sync.
    let at_the_end = data.clone();
    outcome.unwrap_or(Ok(()))?;
    queue.sync()?;
    assert_same(&at_the_end, &[7; 100]);
    Ok(())
}

fn constants_and_empty_slices_can_be_lent(context: &Context) -> Outcome {
    expect_loans(context)?;
    static TABLE: [u32; 3] = [1, 2, 3];
    let queue = &context.queue;
    let mut copy = queue.buffer::<u32>(3)?;
    context.device.lend(|lender| {
        queue.fill(lender.slice_mut::<u32>(&mut [])?, 1)?;
        queue.copy(&mut copy, lender.slice(&TABLE)?)
    })?;
    assert_eq!(queue.download(&copy)?, TABLE);
    Ok(())
}

fn a_recording_cannot_outlive_a_loan(context: &Context) -> Outcome {
    expect_loans(context)?;
    let (device, queue, mut data) = (context.device, &context.queue, words(8, 1));
    let recording = device.lend(|lender| -> offramp::Result<_> {
        let lent = lender.slice_mut(&mut data)?;
        let recording = device.record(|queue| queue.fill(lent, 7))?;
        queue.replay(&recording).map(|()| recording)
    })?;
    assert_same(&data, &[7; 8]);
    data.fill(1);
    assert_error(queue.replay(&recording), ErrorKind::Busy, &[]);

    let (kernel, mut state) = (context.kernel("mix_in")?, queue.buffer(1)?);
    mix_in(queue, &kernel, &mut state, 5)?;
    assert_eq!((queue.download(&state)?, data), (vec![mixed([5])], vec![1; 8]));
    Ok(())
}

fn arrays_are_lent_in_order(context: &Context) -> Outcome {
    expect_loans(context)?;
    let queue = &context.queue;
    let from = ndarray::Array2::from_shape_fn((3, 4), |(row, column)| (row * 4 + column) as u32);
    let mut to = ndarray::Array3::<u32>::zeros((2, 3, 2));
    context.device.lend(|lender| {
        assert_error(lender.array(from.t()), ErrorKind::InvalidValue, &["row-major"]);
        queue.copy(lender.array_mut(&mut to)?, lender.array(&from)?)
    })?;
    assert_eq!(to[[1, 2, 0]], 10);
    Ok(())
}

fn a_recording_tells_apart_loans_at_one_address(context: &Context) -> Outcome {
    expect_loans(context)?;
    let (device, saxpy, mut data) = (context.device, context.kernel("saxpy")?, [1.0f32; 4]);
    let (empty, whole) = data.split_at_mut(0);
    device.lend(|outer| {
        let empty = outer.slice(empty)?;
        let recording = device.lend(|inner| {
            let whole = inner.slice_mut(whole)?;
            // SAFETY: the kernel is told that there are no elements.
            device.record(|queue| unsafe { queue.launch(&saxpy, 1, (0u32, 1.0f32, empty, whole)) })
        })?;
        assert_error(context.queue.replay(&recording), ErrorKind::Busy, &[]);
        Ok(())
    })
}

fn a_callback_cannot_lend(context: &Context) -> Outcome {
    let (device, queue) = (context.device, context.queue.clone());
    let (sender, receiver) = std::sync::mpsc::channel();
    context.queue.callback(move || {
        let mut data = [0u32; 4];
        sender.send(device.lend(|lender| queue.fill(lender.slice_mut(&mut data)?, 3))).ok();
    })?;
    context.queue.sync()?;
    assert_error(receiver.recv()?, ErrorKind::Busy, &["callback"]);
    Ok(())
}

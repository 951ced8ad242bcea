use std::sync::mpsc;
use std::task::{Context as TaskContext, Poll, Waker};
use std::time::{Duration, Instant};

use offramp::ErrorKind;

use super::{A_WHILE, Gate, Spinner, eventually, mix_in, mixed};
use crate::context::assert_error;
use crate::{Context, Outcome};

crate::cases!(queues:
    run_in_order,
    progress_without_a_waiter,
    waits_time_out,
    an_event_covers_only_earlier_work,
    events_measure_time,
    events_can_be_awaited,
    callbacks_run_in_order_on_another_thread,
    a_stalled_queue_takes_commands,
    a_callback_may_use_the_runtime,
    a_panic_in_a_callback_is_an_error,
    one_queue_serves_many_threads,
);

fn run_in_order(context: &Context) -> Outcome {
    let (kernel, mut state) = (context.kernel("mix_in")?, context.device.buffer(1)?);
    assert!(context.queue.is_idle()?);
    (0..3000).try_for_each(|value| mix_in(&context.queue, &kernel, &mut state, value))?;
    assert_eq!(context.queue.download(&state)?, [mixed(0..3000)]);
    assert!(context.queue.is_idle()?);
    Ok(())
}

fn progress_without_a_waiter(context: &Context) -> Outcome {
    let mut state = context.device.pinned_buffer::<u32>(1)?;
    state.view_mut()?[0] = 0;
    let kernel = context.kernel("mix_in")?;
    mix_in(&context.queue, &kernel, &mut state, 9)?;
    // SAFETY: the buffer is live host memory, and the read is volatile because a device writes it.
    eventually("the launch", || unsafe { (state.address() as *const u32).read_volatile() } == 9);
    Ok(())
}

fn waits_time_out(context: &Context) -> Outcome {
    let (queue, mut out, spinner) =
        (&context.queue, context.device.buffer(1)?, Spinner::new(context)?);
    spinner.start(queue, &mut out, 4)?;
    let event = queue.event()?;
    let start = Instant::now();
    assert_error(queue.sync_timeout(A_WHILE), ErrorKind::Timeout, &[]);
    assert_error(event.wait_timeout(A_WHILE), ErrorKind::Timeout, &[]);
    assert!(start.elapsed() >= 2 * A_WHILE);
    assert!(!event.is_complete()? && !queue.is_idle()?);
    drop(spinner);
    event.wait_timeout(Duration::MAX)?;
    event.wait()?;
    assert_eq!(queue.download(&out)?, [4]);
    Ok(())
}

fn an_event_covers_only_earlier_work(context: &Context) -> Outcome {
    let (queue, mut out, spinner) =
        (&context.queue, context.device.buffer(1)?, Spinner::new(context)?);
    queue.fill(&mut out, 1)?;
    let before = queue.event()?;
    spinner.start(queue, &mut out, 2)?;
    let after = queue.event()?;
    before.wait_timeout(Duration::from_secs(20))?;
    assert!(!after.is_complete()?);
    Ok(())
}

fn events_measure_time(context: &Context) -> Outcome {
    let (queue, mut out, spinner) =
        (&context.queue, context.device.buffer(1)?, Spinner::new(context)?);
    let outer = Instant::now();
    let start = queue.timed_event()?;
    start.wait()?;
    spinner.start(queue, &mut out, 1)?;
    let end = queue.timed_event()?;
    std::thread::sleep(A_WHILE);
    drop(spinner);
    let measured = end.since(&start)?;
    // The two clocks may drift a little.
    assert!(A_WHILE * 9 / 10 <= measured && measured <= outer.elapsed() * 11 / 10, "{measured:?}");
    assert_eq!(start.since(&end)?, Duration::ZERO);
    assert_error(queue.event()?.since(&start), ErrorKind::InvalidValue, &["timed_event"]);
    Ok(())
}

fn events_can_be_awaited(context: &Context) -> Outcome {
    let (queue, mut out, spinner) =
        (&context.queue, context.device.buffer(1)?, Spinner::new(context)?);
    pollster::block_on(queue.event()?.into_future())?;
    spinner.start(queue, &mut out, 8)?;
    let mut future = Box::pin(queue.event()?.into_future());
    // The waker of a later poll must replace this one.
    assert_eq!(future.as_mut().poll(&mut TaskContext::from_waker(Waker::noop())), Poll::Pending);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            std::thread::sleep(A_WHILE);
            drop(spinner);
        });
        pollster::block_on(future)
    })?;
    assert!(queue.is_idle()?);
    Ok(())
}

fn callbacks_run_in_order_on_another_thread(context: &Context) -> Outcome {
    let (kernel, mut state) = (context.kernel("mix_in")?, context.device.pinned_buffer::<u32>(1)?);
    let (address, caller) = (state.address(), std::thread::current().id());
    for value in (0..40).step_by(2) {
        mix_in(&context.queue, &kernel, &mut state, value)?;
        context.queue.callback(move || {
            assert_ne!(std::thread::current().id(), caller);
            // SAFETY: the buffer is live host memory, and its queue is held for this callback.
            let state = unsafe { &mut *(address as *mut u32) };
            *state = state.wrapping_mul(31).wrapping_add(value + 1);
        })?;
    }
    context.queue.sync()?;
    assert_eq!(*state.view()?, [mixed(0..40)]);
    Ok(())
}

fn a_stalled_queue_takes_commands(context: &Context) -> Outcome {
    let (kernel, queue) = (context.kernel("mix_in")?, &context.queue);
    let gate = Gate::on(queue)?;
    let mut state = context.device.buffer(1)?;
    (0..5000).try_for_each(|value| mix_in(queue, &kernel, &mut state, value))?;
    let mut wide = context.device.buffer(9)?;
    queue.fill(&mut wide, [1u8, 2, 3])?;
    let event = queue.event()?;
    assert_error(event.wait_timeout(A_WHILE), ErrorKind::Timeout, &[]);
    assert!(!queue.is_idle()?);
    let bystander = context.device.queue()?;
    assert_eq!(bystander.download(&bystander.upload(&[6u8])?)?, [6]);
    drop(gate);
    assert_eq!(queue.download(&state)?, [mixed(0..5000)]);
    assert_eq!(queue.download(&wide)?, [[1, 2, 3]; 9]);
    Ok(())
}

fn a_callback_may_use_the_runtime(context: &Context) -> Outcome {
    let (own, other) = (context.queue.clone(), context.device.queue()?);
    let (sender, receiver) = mpsc::channel();
    context.queue.callback(move || {
        let round_trip = other.upload(&[5u8]).and_then(|buffer| other.download(&buffer));
        sender.send((round_trip, own.sync(), own.upload(&[1u8]))).expect("the test listens");
    })?;
    let (round_trip, own_sync, own_copy) = receiver.recv()?;
    assert_eq!(round_trip?, [5]);
    assert_error(own_sync, ErrorKind::Busy, &["own queue"]);
    assert_error(own_copy, ErrorKind::Busy, &["own queue"]);
    Ok(())
}

fn a_panic_in_a_callback_is_an_error(context: &Context) -> Outcome {
    let queue = &context.queue;
    let before = queue.event()?;
    queue.callback(|| std::panic::resume_unwind(Box::new("on purpose")))?;
    let buffer = queue.upload(&[3u8])?;
    before.wait()?;
    assert_error(queue.event()?.wait(), ErrorKind::CallbackPanicked, &["on purpose"]);
    assert_error(queue.sync(), ErrorKind::CallbackPanicked, &["on purpose"]);
    queue.sync()?;
    assert_eq!(queue.download(&buffer)?, [3]);
    Ok(())
}

fn one_queue_serves_many_threads(context: &Context) -> Outcome {
    let (kernel, queue) = (context.kernel("mix_in")?, &context.queue);
    let work = || -> offramp::Result<Vec<u32>> {
        let mut state = queue.buffer(1)?;
        for value in 0..400 {
            mix_in(queue, &kernel, &mut state, value)?;
            match value % 50 {
                0 => queue.sync()?,
                20 => queue.callback(|| ())?,
                40 => queue.event()?.wait()?,
                _ => {}
            }
        }
        queue.download(&state)
    };
    std::thread::scope(|scope| {
        for thread in [(); 4].map(|()| scope.spawn(work)) {
            assert_eq!(thread.join().expect("no panic"), Ok(vec![mixed(0..400)]));
        }
    });
    Ok(())
}

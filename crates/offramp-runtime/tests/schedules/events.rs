use std::sync::Arc;

use offramp_core::sync::atomic::{AtomicU32, Ordering};
use offramp_core::sync::{Mutex, thread};
use offramp_runtime::{Device, EventKind, Memory, MemoryKind, Queue, Result};

use crate::{Racer, copy, explore, fill, first_byte, gpu, on_gpu, race};

/// Memory that `queue` is going to fill with `byte`.
fn filled(queue: &Queue, byte: u8) -> Result<Memory> {
    let memory = queue.allocate(MemoryKind::Device, 4)?;
    fill(queue, &memory, byte).map(|()| memory)
}

#[test]
fn opposite_copies_on_held_queues_come_in_one_order() {
    fn copier(device: Device, dst: Memory, src: Memory) -> Racer<()> {
        Box::new(move || {
            let queue = device.queue()?;
            queue.callback(thread::yield_now)?;
            copy(&queue, &dst, &src)
        })
    }
    explore(|| {
        on_gpu(|device| {
            let queue = device.queue()?;
            let (a, b) = (filled(&queue, 1)?, filled(&queue, 2)?);
            let copiers =
                [copier(device, a.clone(), b.clone()), copier(device, b.clone(), a.clone())];
            race(copiers).into_iter().collect::<Result<()>>()?;
            let found = [first_byte(&queue, &a)?, first_byte(&queue, &b)?];
            assert!(found == [1, 1] || found == [2, 2], "{found:?}");
            Ok(())
        });
    });
}

#[test]
fn a_chain_of_events_and_callbacks_keeps_its_order() {
    explore(|| {
        on_gpu(|device| {
            let (log, queues) = (Arc::new(Mutex::default()), [device.queue()?, device.queue()?]);
            let mut last = queues[1].event(EventKind::Plain)?;
            for step in 0..4 {
                let (queue, log): (_, Arc<Mutex<Vec<usize>>>) =
                    (&queues[step % 2], Arc::clone(&log));
                queue.wait_for(&last)?;
                queue.callback(move || log.lock().push(step))?;
                last = if step < 2 { queue.event(EventKind::Plain) } else { queue.position() }?;
            }
            drop(queues);
            last.wait(None)?;
            assert_eq!(*log.lock(), [0, 1, 2, 3]);
            Ok(())
        });
    });
}

#[test]
fn threads_that_share_a_queue_each_see_their_own_order() {
    fn user(queue: Queue, byte: u8) -> Racer<()> {
        Box::new(move || {
            let memory = filled(&queue, 9)?;
            queue.callback(|| ())?;
            fill(&queue, &memory, byte)?;
            assert_eq!(first_byte(&queue, &memory)?, byte);
            queue.sync(None)
        })
    }
    explore(|| {
        on_gpu(|device| {
            let queue = device.queue()?;
            race([user(queue.clone(), 1), user(queue, 2)]).into_iter().collect()
        });
    });
}

#[test]
fn actions_and_releases_run_once_and_after_the_work() {
    struct Witness(Arc<AtomicU32>);
    impl Drop for Witness {
        fn drop(&mut self) {
            assert!(gpu::is_idle());
            self.0.fetch_add(1, Ordering::SeqCst);
        }
    }
    explore(|| {
        on_gpu(|device| {
            let (queue, count) = (device.queue()?, Arc::new(AtomicU32::new(0)));
            queue.callback(|| ())?;
            drop(filled(&queue, 1)?);
            let watcher = || -> Racer<()> {
                let [called, kept] = [(); 2].map(|()| Witness(Arc::clone(&count)));
                let event = queue.position().unwrap();
                Box::new(move || {
                    event.keep_alive(kept);
                    event.on_complete(move |outcome| outcome.map(|()| drop(called)).unwrap())
                })
            };
            race([watcher(), watcher()]).into_iter().collect::<Result<()>>()?;
            while count.load(Ordering::SeqCst) < 4 {
                thread::yield_now();
            }
            Ok(())
        });
    });
}

/// The driver is asked to record an event for the second queue to wait on. The first queue's
/// commands may all be known to be done while that recording is still on it.
#[test]
fn a_queue_outlasts_the_events_recorded_for_its_waiters() {
    explore(|| {
        on_gpu(|device| {
            let (queue, waiter) = (device.queue()?, device.queue()?);
            drop(filled(&queue, 1)?);
            let event = queue.position()?;
            let racers: [Racer<()>; 2] =
                [Box::new(move || queue.sync(None)), Box::new(move || waiter.wait_for(&event))];
            race(racers).into_iter().collect()
        });
    });
}

#[test]
fn of_racing_waits_one_gets_a_kernels_fault() {
    explore(|| {
        on_gpu(|device| {
            let queue = device.queue()?;
            let (memory, is_open) = (filled(&queue, 1)?, Arc::new(AtomicU32::new(0)));
            let gate = Arc::clone(&is_open);
            queue.callback(move || {
                while gate.load(Ordering::SeqCst) == 0 {
                    thread::yield_now();
                }
            })?;
            fill(&queue, &memory, gpu::POISON)?;
            let (event, syncer) = (queue.position()?, queue.clone());
            is_open.store(1, Ordering::SeqCst);
            let [synced, waited] =
                race([Box::new(move || syncer.sync(None)), Box::new(move || event.wait(None))]);
            assert_ne!(synced.is_ok(), waited.is_ok());
            assert_eq!(first_byte(&queue, &memory)?, 1);
            queue.sync(None)
        });
    });
}

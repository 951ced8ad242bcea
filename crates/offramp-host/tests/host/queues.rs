use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use offramp_core::{EventKind, RawQueue};

use crate::support::{Random, Rig, address, eventually, fold, line};

/// Holds `queue` up until `gate` is raised to 100.
fn stall(rig: &Rig, queue: RawQueue, gate: &AtomicU64) {
    rig.launch(queue, "meet", line(1), &[address(gate.as_ptr()), 100]);
}

/// Orders later work on `to` after the work now on `from`, and destroys the event at once.
fn chain(rig: &Rig, from: RawQueue, to: RawQueue) {
    let event = rig.host.create_event(EventKind::Plain).unwrap();
    // SAFETY: the handles are live, and only this thread submits to either queue.
    unsafe {
        rig.host.record_event(from, event).unwrap();
        rig.host.enqueue_wait(to, event).unwrap();
        rig.host.destroy_event(event);
    }
}

#[test]
fn work_progresses_when_nobody_waits_whatever_the_workers_were_doing() {
    for threads in [1, 3] {
        let rig = Rig::new(threads);
        let queue = rig.queue();
        let mut random = Random(5);
        let count = AtomicU64::new(0);
        for round in 1..=300 {
            for _ in 0..random.below(3) * 50 {
                rig.launch(queue, "empty", line(2), &[]);
                rig.wait(queue);
            }
            thread::sleep(Duration::from_micros(random.below(3) * random.below(400)));
            rig.launch(queue, "meet", line(1), &[address(count.as_ptr()), 0]);
            eventually("the launch ran", || count.load(SeqCst) == round);
        }
        rig.wait(queue);
    }
}

#[test]
fn a_stalled_queue_times_out_and_holds_up_only_its_dependants() {
    let rig = Rig::new(2);
    let [stalled, dependant, other] = [(); 3].map(|()| rig.queue());
    let [gate, after, apart] = [0; 3].map(AtomicU64::new);
    stall(&rig, stalled, &gate);
    chain(&rig, stalled, dependant);
    rig.launch(dependant, "meet", line(1), &[address(after.as_ptr()), 0]);
    rig.launch(other, "meet", line(1), &[address(apart.as_ptr()), 0]);

    eventually("the other queue ran", || apart.load(SeqCst) == 1);
    assert!(!rig.wait_for(stalled, Duration::ZERO));
    assert!(!rig.wait_for(dependant, Duration::from_millis(20)));
    assert_eq!(after.load(SeqCst), 0);

    gate.store(100, SeqCst);
    eventually("the dependant queue ran", || after.load(SeqCst) == 1);
    [stalled, dependant, other].into_iter().for_each(|queue| rig.wait(queue));
}

#[test]
fn timed_events_bracket_the_work_and_keep_only_their_last_recording() {
    let rig = Rig::new(2);
    let (queue, idle) = (rig.queue(), rig.queue());
    let [start, end, moved] = [(); 3].map(|()| rig.host.create_event(EventKind::Timed).unwrap());
    let gate = AtomicU64::new(0);
    let outer = Instant::now();
    // SAFETY: the handles are live and used by this thread alone.
    unsafe {
        rig.host.record_event(queue, start).unwrap();
        stall(&rig, queue, &gate);
        rig.host.record_event(queue, moved).unwrap();
        rig.host.record_event(queue, end).unwrap();
        rig.host.record_event(idle, moved).unwrap();
        thread::sleep(Duration::from_millis(5));
        gate.store(100, SeqCst);
        assert!(rig.host.wait_event(end, None).unwrap());
        rig.host.destroy_queue(queue);

        let elapsed = |from, to| rig.host.elapsed(from, to).unwrap();
        assert!(elapsed(start, end) <= outer.elapsed());
        assert!(elapsed(moved, end) >= Duration::from_millis(5));
        assert_eq!(elapsed(end, start), Duration::ZERO);
    }
}

/// One chain of launches that hops between queues, waited for in every way and at random.
fn random_chain(rig: &Rig, seed: u64, steps: u64) {
    let mut random = Random(seed);
    let queues = [(); 3].map(|()| rig.queue());
    let mut cells = vec![0; 200];
    let mut expected = cells.clone();
    let cells_address = address(cells.as_mut_ptr());
    let mut queue = queues[0];
    for step in 0..steps {
        let groups = [1, 2, 5, 200][random.below(4) as usize];
        let delay = [0, 0, 100, 3000][random.below(4) as usize];
        rig.launch(queue, "fold", line(groups), &[cells_address, step, delay]);
        fold(&mut expected[..groups as usize], step);
        match random.below(16) {
            0..4 => {
                rig.wait(queue);
                assert_eq!(cells, expected, "seed {seed}, step {step}");
            }
            4 => assert!(rig.wait_for(queue, Duration::from_secs(60)), "seed {seed} hangs"),
            5 => _ = rig.wait_for(queue, Duration::from_micros(random.below(30))),
            6 => thread::sleep(Duration::from_micros(random.below(400))),
            7 => thread::scope(|scope| {
                scope.spawn(|| rig.wait(queue));
                rig.wait(queue);
            }),
            8..12 => {
                let next = queues[random.below(3) as usize];
                chain(rig, std::mem::replace(&mut queue, next), next);
            }
            _ => {}
        }
    }
    for queue in queues {
        rig.wait(queue);
        // SAFETY: the work has finished.
        unsafe { rig.host.destroy_queue(queue) };
    }
    assert_eq!(cells, expected, "seed {seed}");
}

fn stress(steps: u64) {
    for (threads, callers) in [(1, 1), (1, 3), (2, 1), (2, 3), (8, 2)] {
        let rig = &Rig::new(threads);
        thread::scope(|scope| {
            for caller in 1..=callers {
                scope.spawn(move || random_chain(rig, caller * 1000 + u64::from(threads), steps));
            }
        });
    }
}

#[test]
fn random_chains_from_several_threads_keep_their_order() {
    stress(1500);
}

#[test]
#[ignore = "takes minutes"]
fn long_random_chains_keep_their_order() {
    stress(200_000);
}

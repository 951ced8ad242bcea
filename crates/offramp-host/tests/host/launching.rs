use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use offramp_core::{Command, ErrorKind, Grid};

use crate::support::{Rig, address, fold, line};

#[test]
fn every_group_of_a_grid_runs_once() {
    for threads in [1, 2, 7] {
        let rig = Rig::new(threads);
        for groups in [[1, 1, 1], [2, 1, 1], [1, 1, 9], [5, 3, 2], [1, 65535, 1], [61, 47, 29]] {
            let mut cells = vec![1; groups.iter().product::<u32>() as usize];
            let mut expected = cells.clone();
            let args = [address(cells.as_mut_ptr()), 3, 0];
            rig.run(|queue| rig.launch(queue, "fold", Grid { groups, ..line(1) }, &args));
            fold(&mut expected, 3);
            assert!(cells == expected, "{groups:?} on {threads} threads");
        }
    }
}

#[test]
fn a_launch_gets_all_the_threads_whether_or_not_its_waiter_works() {
    let rig = Rig::new(6);
    let queue = rig.queue();
    for waiter_works in [true, false, true, false] {
        let arrived = AtomicU64::new(0);
        rig.launch(queue, "meet", line(6), &[address(arrived.as_ptr()), 6]);
        if waiter_works {
            rig.wait(queue);
        } else {
            assert!(rig.wait_for(queue, Duration::from_secs(60)));
        }
        assert_eq!(arrived.into_inner(), 6);
    }
}

#[test]
fn groups_have_their_own_memories_as_launches_grow() {
    let rig = Rig::new(4);
    let mut good = 0u64;
    rig.run(|queue| {
        for (size, dynamic_local) in [(1, 1), (100, 777), (1024, 200_000), (3, 128)] {
            let grid = Grid { groups: [40, 1, 1], group_size: [size, 1, 1], dynamic_local };
            rig.launch(queue, "memories", grid, &[address(&raw mut good)]);
        }
    });
    assert_eq!(good, 160);
}

#[test]
fn scratch_that_cannot_be_had_fails_the_launch_and_not_the_queue() {
    let rig = Rig::new(2);
    let mut cell = 0u64;
    rig.run(|queue| {
        let grid = Grid { group_size: [64, 1, 1], ..line(2) };
        let launch = Command::Launch { kernel: rig.kernel("greedy"), grid, args: &[] };
        assert_eq!(rig.submit(queue, launch).unwrap_err().kind(), ErrorKind::OutOfMemory);
        rig.launch(queue, "fold", line(1), &[address(&raw mut cell), 9, 0]);
    });
    assert_eq!(cell, 9);
}

#[test]
fn a_small_caller_stack_does_not_limit_a_kernel() {
    let rig = Rig::new(1);
    let caller = std::thread::Builder::new().stack_size(64 << 10).spawn(move || {
        let mut pages = 0u64;
        let queue = rig.queue();
        for _ in 0..10 {
            rig.launch(queue, "deep", line(1), &[address(&raw mut pages)]);
            rig.wait(queue);
        }
        pages
    });
    assert_eq!(caller.unwrap().join().unwrap(), 10 * 7 * 256);
}

/// The floating-point modes that flush subnormals and round towards zero.
const FLUSH_AND_TRUNCATE: u64 = if cfg!(target_arch = "x86_64") { 0xffc0 } else { 0x01c0_0000 };

/// Swaps the register of floating-point modes for `new`.
fn swap_modes(new: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: the one caller does no floating-point arithmetic until it has swapped back.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &new);
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "mrs x9, fpcr", "str x9, [{}]", "msr fpcr, {}",
            in(reg) &raw mut old, in(reg) new, out("x9") _,
        );
    }
    old
}

#[test]
fn the_callers_floating_point_modes_neither_reach_a_kernel_nor_change() {
    let rig = Rig::new(1);
    let queue = rig.queue();
    for _ in 0..100 {
        let mut values = [1.0, 3.0, f32::MIN_POSITIVE, 2.0];
        let normal = swap_modes(FLUSH_AND_TRUNCATE);
        rig.launch(queue, "divide", line(1), &[address(values.as_mut_ptr())]);
        rig.wait(queue);
        assert_eq!(swap_modes(normal), FLUSH_AND_TRUNCATE);
        assert_eq!([values[0], values[2]], [1.0 / 3.0, f32::MIN_POSITIVE / 2.0]);
    }
}

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: both methods forward to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn launching_and_waiting_allocate_nothing_once_warm() {
    let rig = Rig::new(1);
    let queue = rig.queue();
    let launch = Command::Launch { kernel: rig.kernel("empty"), grid: line(8), args: &[0; 200] };
    let allocations_in = |launches| {
        let before = ALLOCATIONS.get();
        for _ in 0..launches {
            rig.submit(queue, launch).unwrap();
            rig.wait(queue);
        }
        ALLOCATIONS.get() - before
    };
    assert!(allocations_in(10) > 0);
    assert_eq!(allocations_in(10_000), 0);
}

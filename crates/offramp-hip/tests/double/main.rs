//! The backend against the stand-in HIP runtime, for what the device suite cannot see or cause.

mod fixture;

use std::os::unix::process::ExitStatusExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use offramp_core::{Command, Error, ErrorKind, EventKind, MemoryKind, Rect};

use crate::fixture::{BUILT_VARIABLE, FIXTURE, Gpu, code_object, devices, launch};

fn add_args(values: u64, amount: i16) -> Vec<u8> {
    [&values.to_le_bytes()[..], &amount.to_le_bytes()].concat()
}

/// In the parent, runs `test` again in a child process and gives its output. `None` in the child.
fn in_child(test: &str) -> Option<std::process::Output> {
    if std::env::var_os(BUILT_VARIABLE).is_some() {
        return None;
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    Some(child.args(["--exact", test]).env(BUILT_VARIABLE, &FIXTURE.directory).output().unwrap())
}

#[test]
fn devices_are_described_from_the_runtime() {
    let (_turn, [first, second]) = devices();
    let info = second.backend.info();
    assert_eq!(info.name, "HIP test double 1");
    assert_eq!(info.target.processor, "gfx90a");
    assert_eq!(info.target.features, ["sramecc+", "xnack-"]);
    assert_eq!((info.core_clock_mhz, info.sub_group_size, info.local_memory), (1700, 64, 65536));
    assert_eq!(info.max_grid_extent, [u32::MAX.into(), 1 << 26, 1 << 26]);
    assert_ne!(info.uuid, first.backend.info().uuid);
}

#[test]
fn the_callers_device_stays_current() {
    let (_turn, [first, second]) = devices();
    // SAFETY: these are the signatures of HIP's header.
    let (get, set): (extern "C" fn(&mut i32) -> u32, extern "C" fn(i32) -> u32) = unsafe {
        let library = &FIXTURE.library;
        (library.function("hipGetDevice").unwrap(), library.function("hipSetDevice").unwrap())
    };
    for (callers, other) in [(1, first), (0, second)] {
        set(callers);
        other.read::<1>(other.allocate(MemoryKind::Device, 4));
        let failed = other.backend.allocate(MemoryKind::Device, usize::MAX).unwrap_err();
        assert_eq!(failed.kind(), ErrorKind::OutOfMemory);
        let mut current = -1;
        get(&mut current);
        assert_eq!(current, callers);
    }
}

#[test]
fn constructors_run_once_and_each_load_has_its_own_variables() {
    let (_turn, [gpu, _]) = devices();
    let unaligned = [&[0], &code_object("gfx90a")[..]].concat();
    // SAFETY: the code is that of `kernels.c`, and is unloaded after the queue has drained.
    unsafe {
        let modules = [(); 2].map(|()| gpu.backend.load_module(&unaligned[1..]).unwrap());
        drop(unaligned);
        let (count, limits) = gpu.backend.kernel(modules[0], "count").unwrap();
        assert_eq!(limits.max_group_size, 1024);
        gpu.submit(launch(count, 1, 1, &[]));
        let counters = modules.map(|one| gpu.read(gpu.backend.variable(one, "counter").unwrap()));
        assert_eq!(counters, [[41], [40]]);
        for name in ["counter", "absent", "a\0b"] {
            let error = gpu.backend.kernel(modules[0], name).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::NotFound);
        }
        modules.into_iter().for_each(|module| gpu.backend.unload_module(module));
    }
}

#[test]
fn code_for_another_processor_is_an_invalid_binary() {
    let (_turn, [gpu, _]) = devices();
    // SAFETY: the code is whole, and never runs.
    let error = unsafe { gpu.backend.load_module(&code_object("gfx1100")) }.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidBinary);
    assert!(error.to_string().contains("hipErrorNoBinaryForGpu"), "{error}");
}

#[test]
fn a_graph_runs_every_kind_of_command_and_only_when_submitted() {
    let (_turn, [_, gpu]) = devices();
    let [source, result] = [(); 2].map(|()| gpu.allocate(MemoryKind::Device, 16));
    let args = add_args(source, -2);
    let commands = [
        Command::Fill { dst: source, pattern: &[1, 0], len: 8 },
        Command::Fill { dst: source + 8, pattern: &7_i32.to_le_bytes(), len: 8 },
        launch(gpu.kernel("add"), 2, 2, &args),
        Command::CopyRect {
            dst: Rect { address: result, pitch: 4 },
            src: Rect { address: source, pitch: 8 },
            width: 4,
            rows: 2,
        },
    ];
    gpu.submit(Command::Fill { dst: result, pattern: &[0], len: 16 });
    // SAFETY: the commands stay within the two allocations, and the graph has finished at its end.
    unsafe {
        let graph = gpu.backend.create_graph(&commands).unwrap();
        assert_eq!(gpu.read(result), [0; 4]);
        gpu.backend.submit_graph(gpu.queue, graph).unwrap();
        assert_eq!(gpu.read(result), [0xffff, 5, 0, 0]);
        gpu.backend.destroy_graph(graph);
    }
}

#[test]
fn a_pitch_beyond_the_drivers_range_is_copied_row_by_row() {
    let (_turn, [first, second]) = devices();
    // The stand-in keeps managed memory more than 2 GiB above the first device's.
    let low = first.allocate(MemoryKind::Device, 4);
    let high = second.allocate(MemoryKind::Managed, 4);
    first.submit(Command::Fill { dst: low, pattern: &1_i32.to_le_bytes(), len: 4 });
    first.submit(Command::Fill { dst: high, pattern: &2_i32.to_le_bytes(), len: 4 });
    let dst = Rect { address: first.allocate(MemoryKind::Device, 8), pitch: 4 };
    let src = Rect { address: low, pitch: (high - low) as usize };
    first.submit(Command::CopyRect { dst, src, width: 4, rows: 2 });
    assert_eq!(first.read(dst.address), [1, 2]);
}

#[test]
fn an_event_holds_back_another_device_until_it_completes() {
    let (_turn, [first, second]) = devices();
    let gate = first.allocate(MemoryKind::Pinned, 4);
    let soon = || Some(Instant::now() + Duration::from_millis(2));
    // SAFETY: the gate is pinned memory that both sides access atomically, and the events are
    // recorded before they are used.
    unsafe {
        let open = AtomicI32::from_ptr(gate as *mut i32);
        open.store(0, Ordering::Release);
        let [start, end] = [(); 2].map(|()| first.backend.create_event(EventKind::Timed).unwrap());
        first.backend.record_event(first.queue, start).unwrap();
        first.submit(launch(first.kernel("hold"), 1, 1, &gate.to_le_bytes()));
        first.backend.record_event(first.queue, end).unwrap();
        second.backend.enqueue_wait(second.queue, end).unwrap();
        assert_eq!(first.backend.wait_event(end, soon()), Ok(false));
        assert_eq!(second.backend.wait_queue(second.queue, soon()), Ok(false));
        open.store(1, Ordering::Release);
        assert_eq!(second.backend.wait_queue(second.queue, None), Ok(true));
        assert!(first.backend.elapsed(start, end).unwrap() > Duration::ZERO);
        assert_eq!(first.backend.elapsed(end, start), Ok(Duration::ZERO));
    }
}

#[test]
fn a_wait_ends_although_later_work_keeps_the_queue_busy() {
    let (_turn, [gpu, _]) = devices();
    let hold = gpu.kernel("hold");
    let gates = [(); 2].map(|()| gpu.allocate(MemoryKind::Pinned, 4));
    // SAFETY: the gates are pinned memory that both sides access atomically, and this is the
    // stand-in's signature.
    let (open, queries): (_, extern "C" fn() -> u64) = unsafe {
        let open = gates.map(|gate| AtomicI32::from_ptr(gate as *mut i32));
        (open, FIXTURE.library.function("hipDoubleStreamQueries").unwrap())
    };
    open.iter().for_each(|gate| gate.store(0, Ordering::Release));
    gpu.submit(launch(hold, 1, 1, &gates[0].to_le_bytes()));
    let (before, deadline) = (queries(), Instant::now() + Duration::from_secs(20));
    let waited = std::thread::scope(|scope| {
        // SAFETY: the queue is live.
        let waiter = scope.spawn(|| unsafe { gpu.backend.wait_queue(gpu.queue, Some(deadline)) });
        while queries() == before {
            std::thread::yield_now();
        }
        gpu.submit(launch(hold, 1, 1, &gates[1].to_le_bytes()));
        open[0].store(1, Ordering::Release);
        waiter.join().unwrap()
    });
    open[1].store(1, Ordering::Release);
    assert_eq!(gpu.read(gates[1]), [1]);
    assert_eq!(waited, Ok(true));
}

#[test]
fn an_unknown_status_passes_and_a_fault_stays() {
    let (_turn, [healthy, gpu]) = devices();
    // SAFETY: this is the stand-in's signature.
    let inject: extern "C" fn(i32, i32) =
        unsafe { FIXTURE.library.function("hipDoubleInjectStatus") }.unwrap();
    let wait_with = |status| {
        inject(1, status);
        // SAFETY: the queue is live.
        let result = unsafe { gpu.backend.wait_queue(gpu.queue, None) };
        inject(1, 0);
        result
    };
    let unknown = "hipStreamQuery returned hipErrorUnknown (code 914)";
    assert_eq!(wait_with(914), Err(Error::Driver(unknown.into())));
    assert_eq!(wait_with(0), Ok(true));

    let fault = wait_with(700).unwrap_err();
    assert_eq!(fault.kind(), ErrorKind::DeviceLost);
    assert!(fault.to_string().contains("HIP test double 1: a kernel used an address"), "{fault}");
    assert_eq!(wait_with(0), Err(fault.clone()));
    assert_eq!(gpu.backend.allocate(MemoryKind::Device, 4), Err(fault));
    assert!(healthy.backend.create_queue().is_ok());
}

#[test]
fn calls_from_a_late_exit_handler_fail_without_reaching_the_runtime() {
    const FAILED_CLEANLY: i32 = 42;
    static GPU: OnceLock<Gpu> = OnceLock::new();
    extern "C" fn late() {
        let gpu = GPU.get().unwrap();
        // SAFETY: the queue is idle, and `_exit` only ends the process.
        unsafe {
            gpu.backend.destroy_queue(gpu.queue);
            if matches!(gpu.backend.create_queue(), Err(Error::DeviceLost(_))) {
                libc::_exit(FAILED_CLEANLY);
            }
        }
    }
    if let Some(child) =
        in_child("calls_from_a_late_exit_handler_fail_without_reaching_the_runtime")
    {
        return assert_eq!(child.status.code(), Some(FAILED_CLEANLY), "{child:?}");
    }
    // SAFETY: the handler is a plain function. Being registered first, it runs after HIP has gone.
    unsafe { libc::atexit(late) };
    let (_turn, [gpu, _]) = devices();
    GPU.get_or_init(|| gpu);
}

#[test]
fn the_stand_in_keeps_the_host_out_of_device_memory() {
    if let Some(child) = in_child("the_stand_in_keeps_the_host_out_of_device_memory") {
        return assert_eq!(child.status.signal(), Some(libc::SIGSEGV), "{child:?}");
    }
    let (_turn, [gpu, _]) = devices();
    let address = gpu.allocate(MemoryKind::Device, 4);
    // SAFETY: the read is meant to end this child process, and to leave no core file.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        (address as *const i32).read_volatile();
    }
}

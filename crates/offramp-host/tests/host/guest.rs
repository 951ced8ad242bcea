//! Behaviour of the whole process, so each test runs again in a process of its own.

use std::process::Command as Process;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{env, fs, thread};

use offramp_core::{Command, ErrorKind};
use offramp_host::PLATFORM;

use crate::support::{KERNELS, LIBRARY, RELOCATABLE, Rig, address, compile, eventually, line};

/// Runs the calling test alone in a new process, where this calls `body`.
fn isolated(variables: &[(&str, &str)], body: impl FnOnce()) {
    const MARK: &str = "OFFRAMP_TEST_ISOLATED";
    const PASSED: i32 = 42;
    if env::var_os(MARK).is_some() {
        body();
        std::process::exit(PASSED);
    }
    let output = Process::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(MARK, "1")
        .env_remove("OFFRAMP_THREADS")
        .env_remove("OFFRAMP_PERF_MAP")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(PASSED), "{}", String::from_utf8_lossy(&output.stderr));
}

/// The scheduler's statistics for each worker, which change whenever it runs.
fn workers() -> Vec<String> {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let status = tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
    let relevant = |line: &&str| line.starts_with("State") || line.contains("ctxt_switches");
    let workers = status.filter(|status| status.starts_with("Name:\tofframp-"));
    workers.map(|status| status.lines().filter(relevant).collect()).collect()
}

#[test]
fn the_device_is_fully_described() {
    let host = offramp_host::with_threads(3);
    let info = host.info();
    assert_eq!((info.platform, info.compute_units), ("host", 3));
    assert_eq!(info.target.architecture, env::consts::ARCH);
    for text in [&info.name, &info.vendor, &info.driver_version, &info.target.processor] {
        assert!(!text.is_empty());
    }
    assert!(info.core_clock_mhz > 0 && info.memory_clock_mhz > 0 && info.cache_size > 0);
    assert!(info.global_memory >= info.max_allocation && info.max_allocation > 1 << 20);
    assert!(info.vector_widths.double >= 2 && info.vector_widths.char >= 16);
}

#[test]
fn the_thread_count_can_be_set() {
    isolated(&[("OFFRAMP_THREADS", " 5 ")], || {
        assert_eq!((PLATFORM.discover)().unwrap()[0].info().compute_units, 5);
    });
}

#[test]
fn a_bad_thread_count_names_its_variable() {
    isolated(&[("OFFRAMP_THREADS", "0")], || {
        let error = (PLATFORM.discover)().err().unwrap().to_string();
        assert_eq!(error, "OFFRAMP_THREADS is `0`, but it takes a whole number from 1 to 4096");
    });
}

#[test]
fn vectors_and_sub_groups_are_those_of_the_level_that_kernels_keep_to() {
    let level = if cfg!(target_arch = "x86_64") { "X86-64-v2" } else { "Armv8-A" };
    isolated(&[("OFFRAMP_HOST_CPU", level)], || {
        assert_eq!(offramp_host::kernel_level().unwrap(), Some(&*level.to_lowercase()));
        let host = (PLATFORM.discover)().unwrap().remove(0);
        assert_eq!((host.info().vector_widths.char, host.info().sub_group_size), (16, 4));
    });
}

/// Loads and unloads `image` on the device that the environment describes, and returns the
/// address that its kernel `empty` had.
fn visit(image: &[u8]) -> u64 {
    let host = (PLATFORM.discover)().unwrap().remove(0);
    // SAFETY: the tests' images are sound, and nothing of this one runs.
    unsafe {
        let module = host.load_module(image).unwrap();
        let entry = host.variable(module, "offramp_entry_empty").unwrap();
        host.unload_module(module);
        entry
    }
}

/// Removes this process's file for `perf` that ends in `suffix`, and returns what it held.
fn take_perf_file(suffix: &str) -> Option<Vec<u8>> {
    let path = format!("/tmp/perf-{}{suffix}", std::process::id());
    fs::read(&path).ok().inspect(|_| fs::remove_file(&path).unwrap())
}

#[test]
fn perf_is_told_of_each_kernel_at_an_address_of_its_own() {
    isolated(&[("OFFRAMP_PERF_MAP", "1")], || {
        let object = compile("cc", RELOCATABLE, KERNELS);
        let entries = [visit(&object), visit(&object)];
        assert_ne!(entries[0], entries[1]);
        let map = String::from_utf8(take_perf_file(".map").unwrap()).unwrap();
        for entry in entries {
            let line = map.lines().rfind(|line| line.starts_with(&format!("{entry:x} ")));
            assert!(line.unwrap().ends_with(" offramp_entry_empty"), "{map}");
        }

        visit(&LIBRARY);
        assert_eq!(take_perf_file("-offramp-0.so").unwrap().len(), LIBRARY.len());
    });
}

#[test]
fn perf_is_told_nothing_unless_asked() {
    isolated(&[], || {
        let take_both = || [".map", "-offramp-0.so"].map(take_perf_file);
        take_both();
        visit(&compile("cc", RELOCATABLE, KERNELS));
        visit(&LIBRARY);
        assert_eq!(take_both(), [None, None]);
    });
}

#[test]
fn the_affinity_mask_limits_the_threads() {
    isolated(&[], || {
        // SAFETY: an all-zero set is empty, and its size is the one given.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        }
        assert_eq!((PLATFORM.discover)().unwrap()[0].info().compute_units, 1);
    });
}

#[test]
fn workers_start_with_the_first_command_and_end_up_asleep() {
    isolated(&[], || {
        let rig = Rig::new(4);
        let queue = rig.queue();
        rig.wait(queue);
        assert_eq!(workers().len(), 0);

        let arrived = AtomicU64::new(0);
        rig.launch(queue, "meet", line(4), &[address(arrived.as_ptr()), 4]);
        rig.wait(queue);
        assert!((3..=4).contains(&workers().len()));
        eventually("the workers stopped running", || {
            let before = workers();
            thread::sleep(Duration::from_millis(50));
            before == workers() && before.iter().all(|worker| worker.contains("sleeping"))
        });
    });
}

#[test]
fn the_process_exits_with_work_in_flight() {
    static ARRIVED: AtomicU64 = AtomicU64::new(0);
    isolated(&[], || {
        let rig = Rig::new(2);
        rig.launch(rig.queue(), "meet", line(2), &[address(ARRIVED.as_ptr()), u64::MAX]);
        eventually("both groups started", || ARRIVED.load(SeqCst) == 2);
    });
}

#[test]
fn a_forked_child_is_refused_old_queues_and_served_on_new_ones() {
    isolated(&[], || {
        let rig = Rig::new(3);
        let busy = rig.queue();
        let gate = AtomicU64::new(0);
        rig.launch(busy, "meet", line(1), &[address(gate.as_ptr()), 100]);
        eventually("the launch started", || gate.load(SeqCst) == 1);

        // SAFETY: the child uses only the backend and the allocator, which both survive a fork.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let launch = Command::Launch { kernel: rig.kernel("empty"), grid: line(1), args: &[] };
            // SAFETY: the queue is live, and in this process its work can go no further.
            let refusals = unsafe {
                let refusals =
                    [rig.submit(busy, launch).err(), rig.host.wait_queue(busy, None).err()];
                rig.host.destroy_queue(busy);
                refusals.map(|error| error.map(|error| error.kind()))
            };
            let arrived = AtomicU64::new(0);
            rig.run(|queue| rig.launch(queue, "meet", line(3), &[address(arrived.as_ptr()), 3]));
            let passed = refusals == [Some(ErrorKind::Unavailable); 2] && arrived.into_inner() == 3;
            std::process::exit(if passed { 7 } else { 1 });
        }
        let mut status = 0;
        // SAFETY: `status` is writable.
        assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
        assert_eq!(libc::WEXITSTATUS(status), 7);
        gate.store(100, SeqCst);
        rig.wait(busy);
    });
}

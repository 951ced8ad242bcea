//! The scenarios of `tests/process`: the driver as a guest in somebody's process.

use std::path::Path;
use std::{env, fs};

use crate::{BUILT, LIBRARY, files, run, run_aloud, scenario};

const LOADER: &str = "libOpenCL.so.1";

fn both_ways(name: &str) {
    for library in [LIBRARY, LOADER] {
        run(&mut scenario(library, name));
    }
}

#[test]
fn a_process_exits_with_work_in_flight() {
    both_ways("exit_with_work_in_flight");
}

#[test]
fn the_library_is_closed_with_work_in_flight() {
    both_ways("close_with_work_in_flight");
}

#[test]
fn a_child_forked_before_first_use_works() {
    both_ways("fork_before_first_use");
}

#[test]
fn a_child_forked_later_works_with_queues_of_its_own() {
    both_ways("fork_while_busy");
}

#[test]
fn running_out_of_host_memory_is_an_error_that_passes() {
    run(scenario(LIBRARY, "run_out_of_host_memory").env("OFFRAMP_DEVICE", "host"));
}

#[cfg(feature = "hip")]
mod on_a_gpu {
    use crate::{HIP_DOUBLE, LIBRARY, run, scenario};

    fn on_the_double(name: &str) {
        run(scenario(LIBRARY, name)
            .env("OFFRAMP_HIP", &*HIP_DOUBLE)
            .env("OFFRAMP_DEVICE", "hip,host"));
    }

    #[test]
    fn a_child_is_told_that_it_cannot_use_it() {
        on_the_double("fork_with_a_gpu_open");
    }

    #[test]
    fn running_out_of_memory_is_an_error_that_passes() {
        on_the_double("run_out_of_gpu_memory");
    }
}

/// Only a real GPU faults.
#[test]
fn a_lost_gpu_stays_lost_and_the_cpu_goes_on() {
    if !run(&mut scenario(LIBRARY, "list_devices")).contains("gpu") {
        return eprintln!("skipped: there is no GPU");
    }
    run(&mut scenario(LIBRARY, "lose_a_gpu"));
}

/// The others are those that the loader would find by itself.
#[test]
fn other_drivers_work_in_the_same_process() {
    let installed = env::var_os("OCL_ICD_VENDORS").unwrap_or("/etc/OpenCL/vendors".into());
    let mut others = files(Path::new(&installed), "icd");
    others.retain(|file| !fs::read_to_string(file).unwrap().contains("offramp"));
    if others.is_empty() {
        return eprintln!("skipped: no other OpenCL driver is installed");
    }
    let vendors = BUILT.join("vendors");
    let _ = fs::remove_dir_all(&vendors);
    fs::create_dir(&vendors).unwrap();
    for file in others.iter().chain([&BUILT.join("offramp.icd")]) {
        fs::copy(file, vendors.join(file.file_name().unwrap())).unwrap();
    }
    let mut program = scenario(LOADER, "live_beside_other_drivers");
    let [platforms, _] = run_aloud(program.env("OCL_ICD_VENDORS", &vendors));
    if platforms.lines().count() < 2 {
        eprintln!("skipped: no other OpenCL driver has a device");
    }
}

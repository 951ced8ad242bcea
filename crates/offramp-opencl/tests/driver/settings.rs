//! What the environment's variables do through this API.

use std::fs;

use crate::{BUILT, LIBRARY, client, run, run_aloud, scenario};

#[test]
fn an_earlier_version_is_claimed_on_request() {
    for version in ["1.2", "2.0", "2.1"] {
        let report = run(client("loaded").arg("version").env("OFFRAMP_OPENCL_VERSION", version));
        assert!(report.contains("version_follows_the_setting: ok"), "{report}");
    }
}

#[test]
fn a_bad_version_is_reported_with_the_good_ones() {
    let output = client("loaded").env("OFFRAMP_OPENCL_VERSION", "4").output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success());
    assert!(message.contains("OFFRAMP_OPENCL_VERSION is `4`, but it takes 1.2, 2.0"), "{message}");
}

#[test]
fn the_log_says_why_a_call_failed() {
    let log = |level: &str| {
        let output =
            client("linked").arg("bad_handles").env("OFFRAMP_LOG", level).output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(log("INFO").contains("is null, released or not offramp's"));
    assert_eq!(log("warn"), "");
    assert!(log("loud").contains("OFFRAMP_LOG is `loud`, but it takes "));
}

#[test]
fn the_timeline_has_calls_kernels_and_copies() {
    let path = BUILT.join("trace.json");
    run(client("loaded").arg("kernels_read_and_write").env("OFFRAMP_TRACE", &path));
    let trace = fs::read_to_string(path).unwrap();
    let count = |name: &str| trace.matches(&format!("\"name\":\"{name}\"")).count();
    let launches = count("clEnqueueNDRangeKernel");
    assert!(launches > 0 && count("clGetDeviceIDs") > 0, "{trace}");
    // A range that ends in a partial group is several launches on its device.
    assert!(count("k") >= launches, "{trace}");
    assert_eq!(count("clEnqueueReadImage"), 3 * launches, "{trace}");
    // The exit waits only briefly for the time of a queue's last command.
    assert!(count("copy device to host") >= 3 * launches - 1, "{trace}");
}

#[test]
fn the_setting_checks_every_program_and_prints_the_report() {
    let mut overrun = scenario(LIBRARY, "overrun_a_buffer");
    let [_, report] = run_aloud(overrun.env("OFFRAMP_CHECK", "1"));
    assert!(report.starts_with("offramp: ") && report.contains("`p`"), "{report}");
}

#[test]
fn without_clang_the_build_log_says_what_to_install() {
    let log = run(scenario(LIBRARY, "build_without_clang").env("OFFRAMP_CLANG", "/nonexistent"));
    assert!(log.contains("OFFRAMP_CLANG") && log.contains("install clang"), "{log}");
}

#[cfg(feature = "hip")]
#[test]
fn a_selector_filters_and_orders_the_devices() {
    let list = |selector: &str| {
        let mut program = scenario(LIBRARY, "list_devices");
        run(program.env("OFFRAMP_HIP", &*crate::HIP_DOUBLE).env("OFFRAMP_DEVICE", selector))
    };
    assert_eq!(list("hip,cpu"), "gpu\ngpu\ncpu\n");
    assert_eq!(list("host,hip:1"), "cpu\ngpu\n");
    assert_eq!(list("cpu"), "cpu\n");
}

#[test]
fn a_bad_selector_is_reported_and_leaves_no_device() {
    let [devices, complaint] =
        run_aloud(scenario(LIBRARY, "list_devices").env("OFFRAMP_DEVICE", "tpu"));
    assert_eq!(devices, "");
    assert!(complaint.contains("OFFRAMP_DEVICE is `tpu`"), "{complaint}");
}

use std::fs;
use std::os::unix::fs::PermissionsExt as _;

use serde_json::Value;

use crate::{Sandbox, assert_has, row};

/// A machine with only a CPU, whose OpenCL drivers are listed in the sandbox.
fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::with(&[]);
    let vendors = sandbox.path("");
    sandbox
        .set("OFFRAMP_DEVICE", "cpu")
        .set("OCL_ICD_VENDORS", vendors)
        .set("OCL_ICD_FILENAMES", "");
    sandbox
}

/// The status, and the detail with the fix, of one check in a run that ends with `exit`.
#[track_caller]
fn finding(sandbox: &Sandbox, subject: &str, exit: i32) -> (String, String) {
    let report: Value = serde_json::from_str(&sandbox.run(&["doctor", "--json"], exit).0).unwrap();
    assert_eq!(report["ok"], exit == 0);
    let text = |key: &str| {
        row(&report["checks"], "subject", subject)[key].as_str().unwrap_or_default().to_owned()
    };
    (text("status"), format!("{} | {}", text("detail"), text("fix")))
}

#[test]
fn a_whole_machine_passes() {
    let text = sandbox().output(&["doctor", "--strict"]);
    for line in [
        "ok       host:0 ",
        "ok       clang ",
        "ok       LLVM ",
        "ok       cache ",
        "\nEverything works.\n",
    ] {
        assert_has(&text, line);
    }
}

#[test]
fn without_clang_and_llvm_a_kernel_still_runs() {
    let mut sandbox = sandbox();
    sandbox.set("PATH", "/no/such").set("OFFRAMP_CLANG", "").set("OFFRAMP_LLVM", "none");
    assert_has(&finding(&sandbox, "host:0", 0).1, "ran a kernel, compiled by cranelift");
    let (status, text) = finding(&sandbox, "clang", 0);
    assert_eq!(status, "warning");
    assert_has(&text, "| install clang");
    assert_has(&sandbox.run(&["doctor", "--strict"], 1).0, "with 1 warning");
}

#[test]
fn what_was_asked_for_and_does_not_work_fails() {
    for (variable, value, subject, part) in [
        ("OFFRAMP_CLANG", "./broken", "clang", "does not compile OpenCL C"),
        ("OFFRAMP_LLVM", "./broken", "LLVM", "cannot use"),
        ("OFFRAMP_CACHE_SIZE", "big", "cache", "OFFRAMP_CACHE_SIZE is `big`"),
        ("OFFRAMP_DEVICE", "cdua", "devices", "OFFRAMP_DEVICE is `cdua`"),
        ("OFFRAMP_DEVICE", "cuda:99", "default", "leaves no device"),
        ("OFFRAMP_THREADS", "many", "host", "OFFRAMP_THREADS is `many`"),
        ("OFFRAMP_CHECK", "yes", "host:0", "| correct OFFRAMP_CHECK"),
    ] {
        let mut sandbox = sandbox();
        fs::write(sandbox.path("broken"), "#!/bin/sh\nexit 1\n").unwrap();
        fs::set_permissions(sandbox.path("broken"), fs::Permissions::from_mode(0o755)).unwrap();
        let (status, text) = finding(sandbox.set(variable, value), subject, 1);
        assert_eq!(status, "failed", "{variable}");
        assert_has(&text, part);
        assert!(!text.ends_with("| "), "{variable} has no fix: {text}");
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_a_warning() {
    let (status, text) = finding(sandbox().set("OFFRAMP_CACHE_DIR", "/dev/null/cache"), "cache", 0);
    assert_eq!(status, "warning");
    assert_has(&text, "set OFFRAMP_CACHE_DIR");
}

#[test]
fn the_opencl_registration_is_followed_to_its_library() {
    let sandbox = sandbox();
    assert_eq!(finding(&sandbox, "OpenCL", 0).0, "absent");

    let library = sandbox.path("libofframp_opencl.so").display().to_string();
    let register = |line: &str| fs::write(sandbox.path("offramp.icd"), line).unwrap();
    register(&format!("{library}\n"));
    assert_has(&finding(&sandbox, "OpenCL", 1).1, "No such file");

    fs::write(sandbox.path("driver.c"), "void clGetExtensionFunctionAddress(void) {}").unwrap();
    assert!(
        sandbox
            .command("cc")
            .args(["-shared", "driver.c", "-o", &library])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(finding(&sandbox, "OpenCL", 0).0, "ok");

    register(&format!("{library}\r\n"));
    assert_has(&sandbox.run(&["doctor"], 1).0, r"libofframp_opencl.so\r`, which does not load");
}

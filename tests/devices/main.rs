//! Runs the device suite on the devices present, and on the stand-in HIP runtime.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

static KERNELS: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("device-suite");
    offramp_tests::kernels::build(&directory).unwrap();
    directory
});

fn suite() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_device-suite"));
    command.arg("--kernels").arg(&*KERNELS).env("OFFRAMP_CACHE_DIR", KERNELS.join("cache"));
    command
}

/// Prints the report whole, and on a failure repeats what went wrong as the test's own message.
#[track_caller]
fn assert_passes(suite: &mut Command) {
    let output = suite.output().unwrap();
    io::stdout().write_all(&output.stdout).unwrap();
    let [report, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let failures = report.find("\nFAILED ").map_or("", |start| &report[start..]);
    assert!(output.status.success(), "{errors}{failures}");
}

#[test]
fn every_device_present_passes() {
    assert_passes(suite().args(["--require", "host"]));
}

#[test]
fn the_host_passes_on_one_thread() {
    let mut suite = suite();
    suite.env("OFFRAMP_THREADS", "1").args(["--device", "host", "launches", "queues", "copies"]);
    assert_passes(&mut suite);
}

#[test]
fn a_required_platform_must_have_a_device() {
    let output =
        suite().env("CUDA_VISIBLE_DEVICES", "").args(["--require", "cuda"]).output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("cuda is required"));
}

#[cfg(feature = "hip")]
#[test]
fn the_hip_double_passes() {
    let library = KERNELS.join("hip-double");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/hip-double/build.sh");
    assert!(Command::new("sh").arg(script).arg(&library).status().unwrap().success());
    let mut suite = suite();
    suite.env("OFFRAMP_HIP", library.join("libamdhip64.so.7"));
    suite.env("HIP_DOUBLE_TWINS", KERNELS.join("suite.so"));
    assert_passes(suite.args(["--require", "hip", "--device", "hip:1"]));
}

//! Runs the device suite on the devices present, and on the stand-in HIP runtime.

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

#[test]
fn every_device_present_passes() {
    assert!(suite().args(["--require", "host"]).status().unwrap().success());
}

#[test]
fn the_host_passes_on_one_thread() {
    let mut suite = suite();
    suite.env("OFFRAMP_THREADS", "1").args(["--device", "host", "launches", "queues", "copies"]);
    assert!(suite.status().unwrap().success());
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
    assert!(suite.args(["--require", "hip", "--device", "hip:1"]).status().unwrap().success());
}

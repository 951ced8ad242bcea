//! Runs clients that were linked against LLVM's library on ours.
//!
//! `cargo xtask test` installs the tools that this needs and puts them on the path.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

const SONAME: &str = "libLLVMOffload.so.22.1";
const UPSTREAM: &str = "/usr/lib/llvm-22/lib/libLLVMOffload.so.22.1";

/// A directory with our library under upstream's name, and all that `tests/c/build.sh` makes.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = built_by("tests/c/build.sh", "ol");
    let library = env::current_exe().unwrap().with_file_name("libofframp_ol.so");
    fs::copy(library, directory.join(SONAME)).unwrap();
    directory
});

/// Runs a script that fills the directory that it is given.
fn built_by(script: &str, name: &str) -> PathBuf {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    run(Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(script)).arg(&directory));
    directory
}

/// Gives the standard output and the standard error of a program that must succeed.
fn run(command: &mut Command) -> (String, String) {
    let Output { status, stdout, stderr } =
        command.output().unwrap_or_else(|e| panic!("{command:?}: {e}"));
    let [stdout, stderr] =
        [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(status.success(), "{command:?}: {status}\n{stdout}\n{stderr}");
    (stdout, stderr)
}

fn on_our_library(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env("LD_LIBRARY_PATH", &*BUILT).env_remove("OFFLOAD_TRACE");
    command.env("OFFRAMP_CACHE_DIR", BUILT.join("cache"));
    command
}

#[test]
fn the_exports_are_upstreams() {
    let exports = |library: &Path| {
        let (list, _) = run(Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(library));
        list.lines().filter(|name| *name != "VERS1.0").map(str::to_owned).collect::<Vec<_>>()
    };
    let ours = exports(&BUILT.join(SONAME));
    assert_eq!(ours, exports(Path::new(UPSTREAM)));
    assert!(ours.len() == 70 && ours.contains(&"olInit@@VERS1.0".to_owned()));
}

#[test]
fn the_library_has_upstreams_name_and_needs_no_driver() {
    let (dynamic, _) = run(Command::new("readelf").arg("--dynamic").arg(BUILT.join(SONAME)));
    assert!(dynamic.contains(&format!("[{SONAME}]")) && dynamic.contains("NODELETE"), "{dynamic}");
    for needed in dynamic.lines().filter(|line| line.contains("NEEDED")) {
        assert!(!["LLVM", "cuda", "hip"].iter().any(|name| needed.contains(name)), "{needed}");
    }
}

#[test]
fn the_c_tests_pass_on_every_device_present() {
    for program in ["api-test", "api-test-twins"] {
        let (report, stderr) = run(on_our_library(BUILT.join(program)).arg(&*BUILT));
        assert!(report.contains("misuse_launches: ok"), "{report}");
        assert_eq!(stderr, "", "the library prints nothing unless it is asked to");
    }
}

#[test]
#[cfg_attr(not(feature = "hip"), ignore = "needs the feature `hip`")]
fn the_c_tests_pass_on_the_hip_double() {
    let double = built_by("../../tests/hip-double/build.sh", "ol-hip-double");
    let mut command = on_our_library(BUILT.join("api-test"));
    command.arg(&*BUILT).env("OFFRAMP_HIP", double.join("libamdhip64.so.7"));
    command.env("HIP_DOUBLE_TWINS", BUILT.join("host.so")).env("CUDA_VISIBLE_DEVICES", "");
    let (report, _) = run(&mut command);
    assert!(report.contains("device 0 of 3"), "two stand-in GPUs and the host:\n{report}");
}

#[test]
fn the_c_tests_call_every_function() {
    let imports = |program| {
        let (list, _) = run(Command::new("nm").args(["-D", "-j"]).arg(BUILT.join(program)));
        list.lines().filter(|name| name.starts_with("ol")).map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(imports("api-test").len(), 35);
    assert_eq!(
        imports("api-test-twins").iter().filter(|name| name.contains("WithCodeLoc")).count(),
        35
    );
}

#[test]
fn llvms_device_tool_runs_and_is_traced() {
    let tool = || on_our_library("llvm-offload-device-info-22");
    let (report, silence) = run(&mut tool());
    assert!(report.contains("offramp") && report.contains("Type: HOST"), "{report}");
    assert_eq!(silence, "");

    let (_, trace) = run(tool().env("OFFLOAD_TRACE", "0"));
    assert!(trace.starts_with("---> olInit()-> OL_SUCCESS\n"), "{trace}");
    assert!(trace.contains(".PropName = OL_DEVICE_INFO_PLATFORM, .PropSize = 8, "), "{trace}");
}

#[test]
fn a_traced_failure_has_its_details() {
    let mut command = on_our_library(BUILT.join("api-test"));
    command.arg(&*BUILT).env("API_TEST_CASE", "errors_are_shared").env("OFFLOAD_TRACE", "");
    let (_, trace) = run(&mut command);
    let expected = "---> olMemFree(.Address = nullptr)-> OL_ERRC_INVALID_NULL_POINTER\n     \
                    *Error Details* Address is null\n";
    assert!(trace.contains(expected));
}

#[test]
fn the_library_can_be_closed_with_work_in_flight() {
    run(on_our_library(BUILT.join("unload")).arg(BUILT.join(SONAME)));
}

/// A code generator is slow under valgrind, so a plain run fills the cache first, with code for a
/// CPU that valgrind can stand in for.
#[test]
fn the_c_tests_are_clean_under_valgrind() {
    let settings = [
        ("OFFRAMP_DEVICE", "host"),
        ("OFFRAMP_LLVM", "none"),
        #[cfg(target_arch = "x86_64")]
        ("OFFRAMP_HOST_CPU", "x86-64-v2"),
        ("API_TEST_TOGETHER", "1"),
        ("API_TEST_SECONDS", "600"),
        ("API_TEST_STEPS", "200"),
        ("API_TEST_FORKS", "3"),
    ];
    for case in ["spirv", "checked_mode"] {
        let mut plain = on_our_library(BUILT.join("api-test"));
        run(plain.arg(&*BUILT).envs(settings).env("API_TEST_CASE", case));
    }
    let mut command = on_our_library("valgrind");
    command.args(["--quiet", "--error-exitcode=99", "--fair-sched=yes", "--leak-check=full"]);
    command.args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]);
    let (report, errors) = run(command.arg(BUILT.join("api-test")).arg(&*BUILT).envs(settings));
    assert!(report.contains("random_calls_keep_to_the_model: ok"), "{report}");
    assert_eq!(errors, "");
}

#[test]
fn a_variable_chooses_the_devices() {
    let tool = |selector| {
        let mut tool = on_our_library("llvm-offload-device-info-22");
        let Output { stdout, stderr, .. } = tool.env("OFFRAMP_DEVICE", selector).output().unwrap();
        String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned()
    };
    let report = tool("cpu");
    assert!(report.contains("Type: HOST") && !report.contains("Type: GPU"), "{report}");
    assert!(!tool("gpu").contains("Type: HOST"));
    let refusal = tool("abacus");
    assert!(refusal.contains("OFFRAMP_DEVICE") && refusal.contains("abacus"), "{refusal}");
}

#[test]
fn calls_and_kernels_are_on_the_timeline() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("trace.json");
    let mut command = on_our_library(BUILT.join("api-test"));
    command.arg(&*BUILT).arg("0").env("OFFRAMP_TRACE", &file);
    run(command.env("API_TEST_CASE", "spirv_takes_a_packed_block"));
    let files = fs::read_dir(&directory).unwrap().map(|file| file.unwrap().path());
    let trace: String = files.map(|file| fs::read_to_string(file).unwrap()).collect();
    assert!(trace.contains("olLaunchKernel") && trace.contains("portable_mixed"), "{trace}");
}

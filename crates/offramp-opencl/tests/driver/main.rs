//! Runs the C client of `tests/c` on the driver, through the ICD loader and linked directly.
//!
//! `cargo xtask test` installs the tools that this needs.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const LIBRARY: &str = "libofframp_opencl.so";

/// A folder with the library, its `.icd` file, both builds of the client and the client's inputs.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("opencl");
    let (library, tests) = (folder.join(LIBRARY), Path::new(CRATE).join("tests"));
    fs::create_dir_all(&folder).unwrap();
    fs::copy(env::current_exe().unwrap().with_file_name(LIBRARY), &library).unwrap();
    fs::write(folder.join("offramp.icd"), format!("{}\n", library.display())).unwrap();
    fs::copy(tests.join("samples/version-1.bin"), folder.join("version-1.bin")).unwrap();
    run(Command::new("spirv-as")
        .args(["--target-env", "spv1.0", "-o"])
        .args([folder.join("constant.spv"), tests.join("samples/constant.spvasm")]));

    let files = fs::read_dir(tests.join("c")).unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<_> = files.filter(|file| file.extension() == Some("c".as_ref())).collect();
    sources.sort();
    for (client, options) in [("loaded", &["-lOpenCL"][..]), ("linked", &["-DDIRECT", LIBRARY])] {
        let mut cc = Command::new("cc");
        cc.args(["-std=gnu11", "-Wall", "-Wextra", "-Werror", "-pthread", "-o", client]);
        run(cc.args(&sources).args(options).current_dir(&folder));
    }
    folder
});

/// Gives the standard output of a program that must succeed and print no complaint.
fn run(command: &mut Command) -> String {
    let Output { status, stdout, stderr } =
        command.output().unwrap_or_else(|e| panic!("{command:?}: {e}"));
    let [stdout, stderr] =
        [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(status.success() && stderr.is_empty(), "{command:?}: {status}\n{stdout}\n{stderr}");
    stdout
}

fn client(name: &str) -> Command {
    let mut command = Command::new(BUILT.join(name));
    command.arg(&*BUILT).env("OCL_ICD_VENDORS", &*BUILT).env("LD_LIBRARY_PATH", &*BUILT);
    command.env("OFFRAMP_CACHE_DIR", BUILT.join("cache")).env_remove("OFFRAMP_OPENCL_VERSION");
    command
}

#[test]
fn the_client_passes_through_the_loader() {
    let report = run(&mut client("loaded"));
    assert!(report.contains("objects_libraries_and_headers_link: ok"), "{report}");
}

#[test]
fn the_client_passes_without_the_loader() {
    let report = run(client("linked").env("OCL_ICD_VENDORS", "/nonexistent"));
    assert!(report.contains("a_clone_has_its_own_arguments: ok"), "{report}");
}

#[cfg(feature = "hip")]
#[test]
fn the_client_passes_on_several_devices() {
    run(Command::new("sh")
        .arg(Path::new(CRATE).join("../../tests/hip-double/build.sh"))
        .arg(BUILT.join("hip")));
    let report = run(client("loaded").env("OFFRAMP_HIP", BUILT.join("hip/libamdhip64.so.7")));
    assert!(report.contains("buffers_follow_their_commands_across_devices: ok"), "{report}");
}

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
    assert!(log("loud").contains("OFFRAMP_LOG is `loud`, but it takes `off`"));
}

#[test]
fn the_exports_are_the_api_and_nothing_else() {
    let exports =
        run(Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(BUILT.join(LIBRARY)));
    assert_eq!(exports.lines().find(|name| !name.starts_with("cl")), None);
    let header = fs::read_to_string("/usr/include/CL/cl.h").unwrap();
    let declared = header
        .lines()
        .filter(|line| line.starts_with("cl"))
        .filter_map(|line| line.split_once('('));
    let declared: Vec<_> = declared.map(|(name, _)| name.trim()).collect();
    assert!(declared.len() > 100);
    assert_eq!(declared.iter().find(|name| !exports.lines().any(|export| export == **name)), None);
}

//! Runs the C programs of `tests` on the driver, through the ICD loader and linked directly.
//!
//! `cargo xtask test` installs the tools that this needs.

mod client;
mod process;
mod settings;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const LIBRARY: &str = "libofframp_opencl.so";
/// What a test sets for itself, if it wants any.
const SETTINGS: [&str; 5] =
    ["OFFRAMP_OPENCL_VERSION", "OFFRAMP_CHECK", "OFFRAMP_DEVICE", "OFFRAMP_LOG", "OFFRAMP_TRACE"];

/// A folder with the library, its `.icd` file, the C programs and their inputs.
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
    for (program, sources, options) in [
        ("loaded", "c", &["-lOpenCL"][..]),
        ("linked", "c", &["-DDIRECT", LIBRARY]),
        ("process", "process", &["-ldl"]),
    ] {
        let mut cc = Command::new("cc");
        cc.args(["-std=gnu11", "-Wall", "-Wextra", "-Werror", "-g", "-pthread", "-o", program]);
        run(cc.args(files(&tests.join(sources), "c")).args(options).current_dir(&folder));
    }
    folder
});

/// A stand-in for AMD's runtime, with two GPUs that copy and fill but run no portable kernels.
#[cfg(feature = "hip")]
static HIP_DOUBLE: LazyLock<PathBuf> = LazyLock::new(|| {
    let script = Path::new(CRATE).join("../../tests/hip-double/build.sh");
    run(Command::new("sh").arg(script).arg(BUILT.join("hip")));
    BUILT.join("hip/libamdhip64.so.7")
});

/// The files in `folder` that have this extension, sorted. A missing folder has none.
fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        all.filter(|file| file.extension() == Some(extension.as_ref())).collect();
    files.sort();
    files
}

/// Gives the standard output and the standard error of a program that must succeed.
fn run_aloud(command: &mut Command) -> [String; 2] {
    let Output { status, stdout, stderr } =
        command.output().unwrap_or_else(|e| panic!("{command:?}: {e}"));
    let texts = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(status.success(), "{command:?}: {status}\n{}\n{}", texts[0], texts[1]);
    texts
}

/// Gives the standard output of a program that must succeed and print no complaint.
fn run(command: &mut Command) -> String {
    let [stdout, stderr] = run_aloud(command);
    assert!(stderr.is_empty(), "{command:?}\n{stdout}\n{stderr}");
    stdout
}

/// A command whose only OpenCL driver is ours.
fn with_driver(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env("OCL_ICD_VENDORS", &*BUILT).env("LD_LIBRARY_PATH", &*BUILT);
    command.env("OFFRAMP_CACHE_DIR", BUILT.join("cache"));
    for name in SETTINGS {
        command.env_remove(name);
    }
    command
}

/// One of the two builds of `tests/c`.
fn client(name: &str) -> Command {
    let mut command = with_driver(BUILT.join(name));
    command.arg(&*BUILT);
    command
}

/// A scenario of `tests/process`, which opens `library` itself.
fn scenario(library: &str, name: &str) -> Command {
    let mut command = with_driver(BUILT.join("process"));
    command.args([library, name]);
    command
}

//! The cases of `tests/c`, and the library's exports.

use std::fs;
use std::process::Command;

use crate::{BUILT, CRATE, LIBRARY, client, run, with_driver};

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
    let report = run(client("loaded").env("OFFRAMP_HIP", &*crate::HIP_DOUBLE));
    assert!(report.contains("buffers_follow_their_commands_across_devices: ok"), "{report}");
}

/// A code generator is slow under valgrind, so a plain run fills the cache first, with code for a
/// CPU that valgrind can stand in for.
#[cfg(target_arch = "x86_64")]
#[test]
fn the_client_is_clean_under_valgrind() {
    if Command::new("valgrind").arg("--version").output().is_err() {
        return eprintln!("skipped: valgrind is not installed");
    }
    let settings =
        [("OFFRAMP_DEVICE", "host"), ("OFFRAMP_HOST_CPU", "x86-64-v2"), ("MODEL_STEPS", "200")];
    run(client("linked").envs(settings));
    let mut valgrind = with_driver("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=1", "--fair-sched=yes", "--leak-check=full"]);
    valgrind.args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]);
    valgrind.arg(format!("--suppressions={CRATE}/tests/valgrind.supp"));
    let report = run(valgrind.arg(BUILT.join("linked")).arg(&*BUILT).envs(settings));
    assert!(report.contains("objects_libraries_and_headers_link: ok"), "{report}");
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

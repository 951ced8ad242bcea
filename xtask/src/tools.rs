//! Installs the compilers, headers and libraries that the tests use.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result};

use crate::workspace::{Workspace, install_file, output, run};

const DEBIAN_PACKAGES: &[&str] = &[
    "binutils",
    "clang-15",
    "clang-19",
    "clang-22",
    "clang-tools-22",
    "clinfo",
    "g++",
    "gcc",
    "git",
    "libamdhip64-dev",
    "liboffload-22-dev",
    "libopenmpi-dev",
    "lld-22",
    "llvm-22",
    "llvm-spirv-15",
    "ocl-icd-opencl-dev",
    "openmpi-bin",
    "pkg-config",
    "pocl-opencl-icd",
    "python3-pip",
    "spirv-headers",
    "spirv-tools",
    "valgrind",
];

/// One of NVIDIA's Python packages, which need no GPU and no driver.
struct Wheel {
    requirement: &'static str,
    /// Each program's path in the package, and the name that the tests call it by.
    programs: &'static [(&'static str, &'static str)],
}

const WHEELS: &[Wheel] = &[
    Wheel {
        requirement: "nvidia-cuda-nvcc==13.0.88",
        programs: &[("nvidia/cu13/bin/ptxas", "ptxas"), ("nvidia/cu13/bin/fatbinary", "fatbinary")],
    },
    Wheel {
        requirement: "nvidia-cuda-nvcc-cu12==12.9.86",
        programs: &[("nvidia/cuda_nvcc/bin/ptxas", "ptxas-cuda12")],
    },
];

/// The `PATH` for tests. NVIDIA's programs in `target/tools` come first, whatever toolkit the
/// machine has: the tests name processors and options that only some releases know.
pub(crate) fn path(workspace: &Workspace) -> Result<OsString> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let ours = workspace.target.join("tools/bin");
    Ok(env::join_paths([ours].into_iter().chain(env::split_paths(&inherited)))?)
}

/// Installs what is missing.
pub(crate) fn install(workspace: &Workspace) -> Result<()> {
    install_debian_packages().with_context(|| {
        format!(
            "cannot install Debian's packages; on another system, install the equivalents of \
             these and run `cargo test --workspace --all-features`: {}",
            DEBIAN_PACKAGES.join(" ")
        )
    })?;

    let tools = workspace.target.join("tools");
    let bin = tools.join("bin");
    for wheel in WHEELS {
        if !wheel.programs.iter().all(|(_, name)| bin.join(name).exists()) {
            install_wheel(wheel, &tools.join("wheel"), &bin)?;
        }
    }
    Ok(())
}

fn install_debian_packages() -> Result<()> {
    let format = "--showformat=${db:Status-Status} ${Package}\n";
    let known = output(Command::new("dpkg-query").args(["--show", format]))?;
    let installed: Vec<_> = known.lines().filter_map(|l| l.strip_prefix("installed ")).collect();
    let missing: Vec<_> =
        DEBIAN_PACKAGES.iter().copied().filter(|p| !installed.contains(p)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing {}", missing.join(" "));
    let is_root = output(Command::new("id").arg("-u"))?.trim() == "0";
    let apt = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
        command
    };
    run(apt().arg("update"))?;
    run(apt().args(["install", "--no-install-recommends"]).args(missing))
}

fn install_wheel(wheel: &Wheel, scratch: &Path, bin: &Path) -> Result<()> {
    eprintln!("Installing {} into {}", wheel.requirement, bin.display());
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", "--target"]);
    run(pip.arg(scratch).arg(wheel.requirement))?;
    for (path, name) in wheel.programs {
        install_file(&scratch.join(path), &bin.join(name))?;
    }
    Ok(std::fs::remove_dir_all(scratch)?)
}

//! What each set of the façade's features builds, and what that costs.

use std::process::Command;
use std::time::Instant;
use std::{fs, io};

use anyhow::{Result, ensure};

use crate::package::User;
use crate::workspace::{Profile, Workspace, output, run};

/// The packages that generate or run code for the CPU.
const CPU_PACKAGES: [&str; 4] =
    ["cranelift-codegen", "offramp-codegen-cranelift", "offramp-codegen-llvm", "offramp-host"];
const GPU_GENERATOR: &str = "offramp-codegen-ptx";
const MEASURED: [&str; 4] = ["cuda", "host", "host,cuda", "default"];

/// Lints the façade with no feature and with each alone, and checks what two builds leave out.
pub(crate) fn check(workspace: &Workspace) -> Result<()> {
    check_graphs(workspace)?;
    for feature in [""].into_iter().chain(workspace.features.iter().map(String::as_str)) {
        // Its user names cudarc's version.
        let version = if feature == "cuda-unversioned" { ",offramp-cuda/cuda-12090" } else { "" };
        let mut clippy = workspace.cargo("clippy", Profile::Debug);
        clippy.args(["--package=offramp", "--no-default-features"]);
        run(clippy.arg(format!("--features={feature}{version}")).args(["--", "--deny=warnings"]))?;
    }
    Ok(())
}

fn check_graphs(workspace: &Workspace) -> Result<()> {
    let generators = |selection: &[&str]| -> Result<Vec<&str>> {
        let mut tree = workspace.cargo("tree", Profile::Debug);
        let tree = output(tree.args(["--edges=normal,build", "--prefix=none"]).args(selection))?;
        let is_built = |name: &&str| tree.lines().any(|line| line.split(' ').next() == Some(name));
        Ok(CPU_PACKAGES.into_iter().chain([GPU_GENERATOR]).filter(is_built).collect())
    };
    let found = generators(&["--package=offramp"])?;
    ensure!(found.len() == CPU_PACKAGES.len() + 1, "the default build has only {found:?}");
    let found = generators(&["--package=offramp", "--no-default-features", "--features=cuda"])?;
    ensure!(found == [GPU_GENERATOR], "a `cuda`-only build compiles {found:?}");
    let found = generators(&["--package=offramp-build"])?;
    ensure!(found.is_empty(), "a build script compiles {found:?}");
    Ok(())
}

/// Builds the first example from nothing for each set of features, and prints a table.
pub(crate) fn measure(workspace: &Workspace, profile: Profile) -> Result<()> {
    println!("| Features | CPU time | Elapsed | Stripped binary |\n|---|---|---|---|");
    for features in MEASURED {
        let user = User::new(workspace)?;
        let path = |name| format!("path = {:?}", workspace.root.join("crates").join(name));
        let features_list = format!("{:?}", Vec::from_iter(features.split(',')));
        let offramp = path("offramp") + ", default-features = false, features = " + &features_list;
        user.depend(&offramp, &path("offramp-build"), "")?;

        let cargo = |subcommand| {
            let mut cargo = workspace.cargo(subcommand, Profile::Debug);
            cargo.arg("--quiet").current_dir(user.root()).env("CARGO_TARGET_DIR", "target");
            cargo
        };
        run(&mut cargo("fetch"))?;
        let (start, before) = (Instant::now(), children_cpu_seconds()?);
        run(cargo("build").args(profile.flag()))?;
        let (elapsed, cpu) = (start.elapsed().as_secs(), children_cpu_seconds()? - before);

        let binary = user.root().join("target").join(profile.directory()).join(User::PROGRAM);
        run(Command::new("strip").arg(&binary))?;
        let megabytes = fs::metadata(binary)?.len() as f64 / 1e6;
        println!("| `{features}` | {cpu} s | {elapsed} s | {megabytes:.1} MB |");
    }
    Ok(())
}

fn children_cpu_seconds() -> io::Result<i64> {
    let mut usage = std::mem::MaybeUninit::uninit();
    // SAFETY: the pointer is to room for one `rusage`.
    if unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, usage.as_mut_ptr()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: a call that succeeds fills it.
    let usage = unsafe { usage.assume_init() };
    Ok(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec)
}

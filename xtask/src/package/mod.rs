//! Uses offramp from outside the checkout: from its packages, and from a git URL.

mod kernels;
mod user;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

pub(crate) use self::user::User;
use crate::workspace::{Workspace, output, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SHIPPED_FILES: [&str; 3] = ["LICENSE-APACHE", "LICENSE-MIT", "README.md"];
/// What `docs/rust.md` tells users of the `hip` feature to write in `.cargo/config.toml`.
const HIP_CONFIG: &str = "[target.x86_64-unknown-linux-gnu.amdhip64]\n";
/// A user's own cudarc, of another CUDA version than ours.
const OWN_CUDARC: &str = r#"[dependencies.cudarc]
version = "0.19"
default-features = false
features = ["std", "driver", "dynamic-loading", "cuda-13000"]
"#;

/// With `verify`, Cargo also builds each package by itself, which takes longer than all the rest.
pub(crate) fn check(workspace: &Workspace, verify: bool) -> Result<()> {
    let user = User::new(workspace)?;
    let url = format!("file://{}", snapshot(workspace)?.display());
    eprintln!("Using {url}");
    let git = format!("git = {url:?}");
    user.depend(&git, &git, "")?;
    user.run_first_kernel()?;
    let tool = install_tool(workspace, &user, &url)?;

    let patches = package(workspace, &user.root().join("packages"), verify)?;
    let version = format!("version = {VERSION:?}");
    user.depend(&version, &version, &patches)?;
    user.run_first_kernel()?;
    check_built_once(workspace, &user)?;
    kernels::check(&user, &tool)?;

    eprintln!("Using the features that are not default");
    let features = r#"["host", "cuda-unversioned", "hip", "ndarray"]"#;
    let offramp = format!("{version}, default-features = false, features = {features}");
    user.depend(&offramp, &version, &format!("{OWN_CUDARC}{patches}"))?;
    user.write(".cargo/config.toml", HIP_CONFIG)?;
    user.run_first_kernel()
}

/// A crate that has other features for the build script than for the program is compiled twice,
/// and so is all that depends on it.
fn check_built_once(workspace: &Workspace, user: &User<'_>) -> Result<()> {
    let mut tree = workspace.users_cargo("tree", user.root());
    let listed = output(tree.args(["--quiet", "--duplicates", "--depth=0"]))?;
    let mut seen = BTreeSet::new();
    let twice: Vec<&str> =
        listed.lines().filter(|line| !line.is_empty() && !seen.insert(*line)).collect();
    ensure!(twice.is_empty(), "a user's debug build compiles these twice: {twice:?}");
    Ok(())
}

/// Commits the working tree to a new repository, whether or not it is in one itself.
fn snapshot(workspace: &Workspace) -> Result<PathBuf> {
    let repository = workspace.users_target().join("offramp.git");
    if repository.exists() {
        fs::remove_dir_all(&repository)?;
    }
    run(Command::new("git").args(["init", "--quiet", "--bare"]).arg(&repository))?;
    for args in [&["add", "--all"][..], &["commit", "--quiet", "--no-gpg-sign", "--message=Tree"]] {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=xtask", "-c", "user.email=xtask", "--work-tree=.", "--git-dir"]);
        run(git.arg(&repository).args(args).current_dir(&workspace.root))?;
    }
    Ok(repository)
}

fn install_tool(workspace: &Workspace, user: &User<'_>, url: &str) -> Result<PathBuf> {
    let mut cargo = workspace.users_cargo("install", user.root());
    cargo.args(["--quiet", "--debug", "--locked", "--root=tools", "--git", url, "offramp-cli"]);
    run(&mut cargo)?;
    let tool = user.root().join("tools/bin/offramp");
    let devices = output(Command::new(&tool).arg("devices"))?;
    ensure!(devices.contains("host:0"), "the installed tool lists no host:\n{devices}");
    Ok(tool)
}

/// Makes every package, and unpacks them in `directory`. Gives the lines of a manifest
/// that put them in the place of the registry's.
fn package(workspace: &Workspace, directory: &Path, verify: bool) -> Result<String> {
    eprintln!("Using the packages");
    let mut cargo = workspace.users_cargo("package", &workspace.root);
    cargo.args(["--quiet", "--allow-dirty"]).args((!verify).then_some("--no-verify"));
    run(cargo.args(workspace.published.iter().map(|name| format!("--package={name}"))))?;

    fs::create_dir_all(directory)?;
    let mut patches = String::from("[patch.crates-io]\n");
    for name in &workspace.published {
        let stem = format!("{name}-{VERSION}");
        let archive = workspace.users_target().join(format!("package/{stem}.crate"));
        // An archive's files all have one old time, which Cargo would take for no change.
        run(Command::new("tar").args(["--touch", "-xzf"]).arg(archive).current_dir(directory))?;
        let unpacked = directory.join(stem);
        for file in SHIPPED_FILES {
            ensure!(unpacked.join(file).is_file(), "the package {name} has no {file}");
        }
        patches += &format!("{name} = {{ path = {unpacked:?} }}\n");
    }
    Ok(patches)
}

//! The release layout as a tarball and as a Debian package.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};

use crate::dist::{self, HEADER, LIBOFFLOAD, OPENCL_DRIVER, REGISTRATION, TOOL};
use crate::workspace::{Workspace, install_file, output, run, write_file};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOCUMENTS: [&str; 3] = ["README.md", "LICENSE-APACHE", "LICENSE-MIT"];

/// The libraries are in a directory of their own, so that ours never hides LLVM's liboffload.
const DEBIAN_DRIVER: &str = "usr/lib/offramp/libofframp_opencl.so";
const DEBIAN_DOCUMENTS: &str = "usr/share/doc/offramp";
/// Each file of the layout, and its place in the Debian package.
const DEBIAN_PLACES: [(&str, &str); 4] = [
    (TOOL, "usr/bin/offramp"),
    (LIBOFFLOAD, "usr/lib/offramp/libLLVMOffload.so.22.1"),
    (OPENCL_DRIVER, DEBIAN_DRIVER),
    (HEADER, "usr/include/offramp_host.h"),
];
/// Each shell, and where it looks for the tool's completions.
const DEBIAN_COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "usr/share/bash-completion/completions/offramp"),
    ("fish", "usr/share/fish/vendor_completions.d/offramp.fish"),
    ("zsh", "usr/share/zsh/vendor-completions/_offramp"),
];
/// Debian 12's plain `clang` is too old. Each of these brings a libLLVM for the host's kernels.
const DEBIAN_CLANG: &str = "clang-22 | clang-21 | clang-20 | clang-19 | clang (>= 1:16)";

/// Packs `layout` so that it can be unpacked anywhere.
pub(crate) fn tarball(workspace: &Workspace, layout: &Path) -> Result<PathBuf> {
    let name = format!("offramp-{VERSION}-{}-linux", env::consts::ARCH);
    let stage = tempfile::tempdir()?;
    let root = stage.path().join(&name);
    for (file, _) in DEBIAN_PLACES {
        install_file(&layout.join(file), &root.join(file))?;
    }
    copy_documents(workspace, &root)?;
    // The OpenCL loader looks for a bare name on the library path.
    let driver = Path::new(OPENCL_DRIVER).file_name().unwrap_or_default();
    dist::register(&root, Path::new(driver))?;
    open_to_all(&root)?;

    let tarball = layout.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--owner=0", "--group=0", "--sort=name", "--file"]);
    run(tar.arg(&tarball).arg(name).current_dir(stage.path()))?;
    Ok(tarball)
}

/// Packs `layout` for `apt install`, which registers the OpenCL driver.
pub(crate) fn debian(workspace: &Workspace, layout: &Path) -> Result<PathBuf> {
    let stage = tempfile::tempdir()?;
    let root = stage.path();
    for (file, place) in DEBIAN_PLACES {
        install_file(&layout.join(file), &root.join(place))?;
    }
    for (shell, place) in DEBIAN_COMPLETIONS {
        let script = output(Command::new(layout.join(TOOL)).args(["completions", shell]))?;
        write_file(&root.join(place), &script)?;
    }
    copy_documents(workspace, &root.join(DEBIAN_DOCUMENTS))?;
    let copyright = format!("offramp is licensed under {}.\n", env!("CARGO_PKG_LICENSE"));
    write_file(&root.join(DEBIAN_DOCUMENTS).join("copyright"), &copyright)?;
    dist::register(root, &Path::new("/").join(DEBIAN_DRIVER))?;

    let architecture = output(Command::new("dpkg").arg("--print-architecture"))?;
    let control = control(root, architecture.trim())?;
    write_file(&root.join("DEBIAN/control"), &control)?;
    open_to_all(root)?;

    let package = layout.join(format!("offramp_{VERSION}_{}.deb", architecture.trim()));
    let mut dpkg = Command::new("dpkg-deb");
    output(dpkg.args(["--root-owner-group", "-Zgzip", "--build"]).arg(root).arg(&package))?;
    Ok(package)
}

fn control(root: &Path, architecture: &str) -> Result<String> {
    let libc = output(Command::new("getconf").arg("GNU_LIBC_VERSION"))?;
    let libc = libc.split_whitespace().last().context("the C library has no version")?;
    let usage = output(Command::new("du").args(["-sk", "--apparent-size"]).arg(root))?;
    let kibibytes = usage.split_whitespace().next().unwrap_or_default();
    Ok(format!(
        "Package: offramp
Version: {VERSION}
Architecture: {architecture}
Maintainer: the offramp developers
Installed-Size: {kibibytes}
Depends: libc6 (>= {libc}), libgcc-s1, ocl-icd-libopencl1 | libopencl1, {DEBIAN_CLANG}
Provides: opencl-icd
Section: libs
Priority: optional
Description: compute runtime for GPUs and CPUs
 An OpenCL 3.0 driver, a replacement for LLVM's liboffload, and the offramp
 tool. One kernel binary runs on every device, with no vendor SDK.
"
    ))
}

fn copy_documents(workspace: &Workspace, directory: &Path) -> Result<()> {
    let mut files = Vec::from(DOCUMENTS.map(PathBuf::from));
    for page in fs::read_dir(workspace.root.join("docs"))? {
        files.push(Path::new("docs").join(page?.file_name()));
    }
    files
        .iter()
        .try_for_each(|file| install_file(&workspace.root.join(file), &directory.join(file)))
}

/// Undoes the builder's umask, and the privacy of a temporary directory.
fn open_to_all(root: &Path) -> Result<()> {
    run(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(root))
}

/// Unpacks the tarball, and uses it as `docs/install.md` says.
pub(crate) fn check_tarball(tarball: &Path) -> Result<()> {
    let root = tempfile::tempdir()?;
    let root = root.path();
    run(Command::new("tar").args(["--strip-components=1", "-xzf"]).arg(tarball).current_dir(root))?;
    run(Command::new(root.join(TOOL)).arg("devices"))?;
    check_listed(root, &root.join("lib"))
}

/// Checks that the package could be installed, and that it registers a driver that it holds.
pub(crate) fn check_debian(package: &Path) -> Result<()> {
    output(Command::new("apt-get").args(["--simulate", "install"]).arg(package))?;
    let root = tempfile::tempdir()?;
    let root = root.path();
    run(Command::new("dpkg-deb").arg("--extract").arg(package).arg(root))?;
    let driver = fs::read_to_string(root.join(REGISTRATION))?;
    let driver = driver.trim_end().strip_prefix('/').context("the driver's path is relative")?;
    dist::register(root, &root.join(driver))?;
    check_listed(root, root)
}

fn check_listed(root: &Path, library_path: &Path) -> Result<()> {
    let mut clinfo = Command::new("clinfo");
    clinfo.arg("--list").env("OCL_ICD_VENDORS", root.join(REGISTRATION).with_file_name(""));
    let listed = output(clinfo.env("LD_LIBRARY_PATH", library_path))?;
    ensure!(listed.contains("offramp"), "clinfo does not list the driver:\n{listed}");
    Ok(())
}

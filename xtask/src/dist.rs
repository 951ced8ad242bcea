//! The release layout.

use std::path::Path;

use anyhow::Result;

use crate::archives;
use crate::workspace::{Profile, Workspace, install_file, run, write_file};

pub(crate) const TOOL: &str = "bin/offramp";
pub(crate) const LIBOFFLOAD: &str = "lib/libLLVMOffload.so.22.1";
pub(crate) const OPENCL_DRIVER: &str = "lib/libofframp_opencl.so";
pub(crate) const HEADER: &str = "include/offramp_host.h";
/// Where the OpenCL loader is told of the driver.
pub(crate) const REGISTRATION: &str = "etc/OpenCL/vendors/offramp.icd";
/// Present on Debian and its derivatives, which have the tools to make a package.
const DEBIAN_MARK: &str = "/etc/debian_version";

/// Each package, the file that Cargo makes of it, and that file's place in the layout.
const BUILT: &[(&str, &str, &str)] = &[
    ("offramp-cli", "offramp", TOOL),
    ("offramp-ol", "libofframp_ol.so", LIBOFFLOAD),
    ("offramp-opencl", "libofframp_opencl.so", OPENCL_DRIVER),
];

/// Each source file that is shipped, and its place.
const COPIED: &[(&str, &str)] = &[("crates/offramp-host/include/offramp_host.h", HEADER)];

/// Builds the layout and its archives. With `check`, also unpacks those and tries them.
pub(crate) fn build(workspace: &Workspace, profile: Profile, check: bool) -> Result<()> {
    let dist = workspace.target.join("dist");
    lay_out(workspace, profile, &dist)?;

    let tarball = archives::tarball(workspace, &dist)?;
    println!("{}", tarball.display());
    if check {
        archives::check_tarball(&tarball)?;
    }
    if !Path::new(DEBIAN_MARK).exists() {
        eprintln!("Skipped the Debian package: this system is not Debian or derived from it");
        return Ok(());
    }
    let package = archives::debian(workspace, &dist)?;
    println!("{}", package.display());
    if check { archives::check_debian(&package) } else { Ok(()) }
}

fn lay_out(workspace: &Workspace, profile: Profile, dist: &Path) -> Result<()> {
    if profile == Profile::Debug {
        workspace.build_as_tested()?;
    } else {
        let packages = BUILT.iter().flat_map(|(package, ..)| ["--package", package]);
        run(workspace.cargo("build", profile).args(packages).args(["--features", "hip"]))?;
    }

    let built = BUILT.iter().map(|&(_, file, place)| (workspace.built(profile).join(file), place));
    let copied = COPIED.iter().map(|&(file, place)| (workspace.root.join(file), place));
    for (file, place) in built.chain(copied) {
        let place = dist.join(place);
        install_file(&file, &place)?;
        println!("{}", place.display());
    }
    register(dist, &dist.join(OPENCL_DRIVER))?;
    println!("{}", dist.join(REGISTRATION).display());
    Ok(())
}

/// Writes the file under `root` that names `driver` to the OpenCL loader.
pub(crate) fn register(root: &Path, driver: &Path) -> Result<()> {
    write_file(&root.join(REGISTRATION), &format!("{}\n", driver.display()))
}

//! The release layout.

use std::fs;

use anyhow::Result;

use crate::workspace::{Profile, Workspace, install_file, run};

const OPENCL_DRIVER: &str = "lib/libofframp_opencl.so";
/// Where the OpenCL loader is told of the driver.
const OPENCL_VENDORS: &str = "etc/OpenCL/vendors";

/// Each package, the file that Cargo makes of it, and that file's place in the layout.
const BUILT: &[(&str, &str, &str)] = &[
    ("offramp-cli", "offramp", "bin/offramp"),
    ("offramp-ol", "libofframp_ol.so", "lib/libLLVMOffload.so.22.1"),
    ("offramp-opencl", "libofframp_opencl.so", OPENCL_DRIVER),
];

/// Each source file that is shipped, and its place.
const COPIED: &[(&str, &str)] =
    &[("crates/offramp-host/include/offramp_host.h", "include/offramp_host.h")];

pub(crate) fn build(workspace: &Workspace, profile: Profile) -> Result<()> {
    let mut cargo = workspace.cargo("build", profile);
    for (package, ..) in BUILT {
        cargo.args(["--package", package]);
    }
    run(cargo.args(["--features", "hip"]))?;

    let dist = workspace.target.join("dist");
    let built = BUILT.iter().map(|&(_, file, place)| (workspace.built(profile).join(file), place));
    let copied = COPIED.iter().map(|&(file, place)| (workspace.root.join(file), place));
    for (file, place) in built.chain(copied) {
        let place = dist.join(place);
        install_file(&file, &place)?;
        println!("{}", place.display());
    }

    let vendors = dist.join(OPENCL_VENDORS);
    let registration = vendors.join("offramp.icd");
    fs::create_dir_all(&vendors)?;
    fs::write(&registration, format!("{}\n", dist.join(OPENCL_DRIVER).display()))?;
    println!("{}", registration.display());
    Ok(())
}

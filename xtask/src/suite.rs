//! Runs and packs the programs in `tests/`.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::tools;
use crate::workspace::{Profile, Workspace, install_file, run};

const PACKAGE: [&str; 3] = ["--package", "offramp-tests", "--all-features"];
pub(crate) const TESTS: &str = "device-suite";
pub(crate) const BENCHMARK: &str = "offramp-bench";

pub(crate) fn start(workspace: &Workspace, program: &str, args: &[OsString]) -> Result<()> {
    let mut cargo = workspace.cargo("run", Profile::Release);
    run(cargo
        .args(PACKAGE)
        .args(["--bin", program, "--"])
        .args(args)
        .env("PATH", tools::path(workspace)?))
}

/// Copies both programs into `directory`, and builds their kernels beside them.
pub(crate) fn pack(workspace: &Workspace, directory: &Path) -> Result<()> {
    tools::install(workspace)?;
    run(workspace.cargo("build", Profile::Release).args(PACKAGE).arg("--bins"))?;
    for program in [TESTS, BENCHMARK] {
        let place = directory.join(program);
        install_file(&workspace.built(Profile::Release).join(program), &place)?;
        println!("{}", place.display());
    }
    let mut builder = Command::new(workspace.built(Profile::Release).join(TESTS));
    builder.arg("--build-kernels").arg(directory.join("kernels"));
    run(builder.env("PATH", tools::path(workspace)?))
}

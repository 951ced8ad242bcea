//! Runs and packs the programs in `tests/`.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use crate::workspace::{Profile, Workspace, install_file, run};

const PACKAGE: [&str; 3] = ["--package", "offramp-tests", "--all-features"];
pub(crate) const TESTS: &str = "device-suite";
pub(crate) const BENCHMARK: &str = "offramp-bench";

pub(crate) fn start(workspace: &Workspace, program: &str, args: &[OsString]) -> Result<()> {
    let mut cargo = workspace.cargo("run", Profile::Release);
    run(cargo.args(PACKAGE).args(["--bin", program, "--"]).args(args))
}

/// Copies both programs, which hold their kernels, into `directory`.
pub(crate) fn pack(workspace: &Workspace, directory: &Path) -> Result<()> {
    run(workspace.cargo("build", Profile::Release).args(PACKAGE).arg("--bins"))?;
    for program in [TESTS, BENCHMARK] {
        let place = directory.join(program);
        install_file(&workspace.built(Profile::Release).join(program), &place)?;
        println!("{}", place.display());
    }
    Ok(())
}

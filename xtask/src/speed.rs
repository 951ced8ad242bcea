//! Builds the OpenCL driver and hands it to the benchmark in `tests/bench`.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::workspace::{self, Profile, Workspace};

const SCRIPT: &str = "tests/bench/speed.py";
const DRIVER: &str = "libofframp_opencl.so";
/// The script's options with which it has no use for a driver built here.
const WITHOUT_BUILD: &[&str] = &["-h", "--help", "--load", "--driver"];

/// The script explains its own options.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Options {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

impl Options {
    fn has(&self, option: &str) -> bool {
        self.args.iter().any(|arg| arg.to_string_lossy().split('=').next() == Some(option))
    }
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let mut script = Command::new("python3");
    script.arg(workspace.root.join(SCRIPT));
    if !WITHOUT_BUILD.iter().any(|option| options.has(option)) {
        // Checking results needs no speed, so it takes the build that the tests have made.
        let (profile, selection) = if options.has("--verify") {
            (Profile::Debug, ["--workspace", "--all-features"])
        } else {
            (Profile::Release, ["--package", "offramp-opencl"])
        };
        workspace::run(workspace.cargo("build", profile).args(selection).arg("--lib"))?;
        script.arg("--driver").arg(workspace.built(profile).join(DRIVER));
    }
    workspace::run(script.args(&options.args))
}

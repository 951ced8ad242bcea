//! A user's package, outside the checkout, that starts as the first example.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::workspace::{Workspace, write_file};

pub(super) const KERNEL: &str = include_str!("../../../examples/first/saxpy.cl");
pub(super) const MAIN: &str = include_str!("../../../examples/first/main.rs");
/// What it prints.
const RESULT: &str = "[2.5, 4.5, 6.5]";

pub(crate) struct User<'a> {
    workspace: &'a Workspace,
    directory: TempDir,
}

impl<'a> User<'a> {
    pub(crate) const PROGRAM: &'static str = "first";

    pub(crate) fn new(workspace: &'a Workspace) -> Result<Self> {
        let user = Self { workspace, directory: TempDir::with_prefix("my first kernel ")? };
        // With the same versions, a new release of some other crate cannot fail the check.
        fs::copy(workspace.root.join("Cargo.lock"), user.root().join("Cargo.lock"))?;
        user.write("src/main.rs", MAIN)?;
        user.write("src/saxpy.cl", KERNEL)?;
        user.compile("src/saxpy.cl")?;
        Ok(user)
    }

    pub(crate) fn root(&self) -> &Path {
        self.directory.path()
    }

    pub(super) fn write(&self, file: &str, text: &str) -> Result<()> {
        write_file(&self.root().join(file), text)
    }

    /// Writes the build script.
    pub(super) fn compile(&self, file: &str) -> Result<()> {
        self.write("build.rs", &format!("fn main() {{ offramp_build::compile([{file:?}]); }}"))
    }

    /// Writes the manifest, with the keys of the two dependencies and any further tables.
    pub(crate) fn depend(&self, offramp: &str, offramp_build: &str, tables: &str) -> Result<()> {
        let manifest = format!(
            "[package]\nname = {:?}\nedition = \"2024\"\n\
             [dependencies]\nofframp = {{ {offramp} }}\n\
             [build-dependencies]\nofframp-build = {{ {offramp_build} }}\n{tables}",
            Self::PROGRAM
        );
        self.write("Cargo.toml", &manifest)
    }

    pub(super) fn cargo_run(&self) -> Command {
        self.workspace.users_cargo("run", self.root())
    }

    pub(super) fn run_first_kernel(&self) -> Result<()> {
        expect(&mut self.cargo_run(), Ending::Success, &[RESULT]).map(drop)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Success,
    Failure,
}

/// Runs a command that must end in this way and print each of `parts`. Gives all that it printed.
pub(super) fn expect(command: &mut Command, ending: Ending, parts: &[&str]) -> Result<String> {
    let output = command.env("CARGO_TERM_COLOR", "never").output()?;
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    ensure!(
        output.status.success() == (ending == Ending::Success)
            && parts.iter().all(|part| printed.contains(part)),
        "expected {ending:?} with {parts:?}, but found {} with:\n{printed}",
        output.status
    );
    Ok(printed)
}

//! Where things are, and how to run Cargo and other programs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

/// Each package of the workspace, and those of the workspace that it needs outside its tests.
pub(crate) type Graph = BTreeMap<String, Vec<String>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Profile {
    Debug,
    Release,
}

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) target: PathBuf,
    pub(crate) dependencies: Graph,
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

impl Workspace {
    pub(crate) fn read() -> Result<Self> {
        let text = output(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
        let metadata: Value = serde_json::from_str(&text)?;
        let path = |key| metadata[key].as_str().map(PathBuf::from).context("bad Cargo metadata");
        let name = |value: &Value| value["name"].as_str().unwrap_or_default().to_owned();

        let mut dependencies = Graph::new();
        for package in metadata["packages"].as_array().into_iter().flatten() {
            let all = package["dependencies"].as_array().into_iter().flatten();
            let ours = all.filter(|used| used["path"].is_string() && used["kind"] != "dev");
            dependencies.insert(name(package), ours.map(name).collect());
        }
        Ok(Self { root: path("workspace_root")?, target: path("target_directory")?, dependencies })
    }

    pub(crate) fn cargo(&self, subcommand: &str, profile: Profile) -> Command {
        let mut command = cargo();
        command.arg(subcommand).current_dir(&self.root);
        command.args((profile == Profile::Release).then_some("--release"));
        command
    }

    /// The directory where Cargo leaves what it builds.
    pub(crate) fn built(&self, profile: Profile) -> PathBuf {
        self.target.join(match profile {
            Profile::Debug => "debug",
            Profile::Release => "release",
        })
    }
}

/// Runs a program with this one's terminal, and fails if it does.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    output(command.stdin(Stdio::inherit()).stdout(Stdio::inherit())).map(drop)
}

/// Runs a program and gives what it printed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Puts a copy of `from` in place as a new file, so that programs using the old one run on.
pub(crate) fn install_file(from: &Path, to: &Path) -> Result<()> {
    let partial = to.with_added_extension("partial");
    let install = || {
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        fs::copy(from, &partial)?;
        fs::rename(&partial, to)
    };
    install().with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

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

impl Profile {
    pub(crate) fn flag(self) -> Option<&'static str> {
        (self == Self::Release).then_some("--release")
    }

    pub(crate) fn directory(self) -> &'static str {
        match self {
            Self::Debug => "debug",
            Self::Release => "release",
        }
    }
}

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) target: PathBuf,
    pub(crate) dependencies: Graph,
    /// The packages that go to a registry.
    pub(crate) published: Vec<String>,
    /// The façade's features.
    pub(crate) features: Vec<String>,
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
        let (mut published, mut features) = (Vec::new(), Vec::new());
        for package in metadata["packages"].as_array().into_iter().flatten() {
            let all = package["dependencies"].as_array().into_iter().flatten();
            let ours = all.filter(|used| used["path"].is_string() && used["kind"] != "dev");
            dependencies.insert(name(package), ours.map(name).collect());
            published.extend(package["publish"].is_null().then(|| name(package)));
            if let Some(table) =
                package["features"].as_object().filter(|_| package["name"] == "offramp")
            {
                features.extend(table.keys().cloned());
            }
        }
        let (root, target) = (path("workspace_root")?, path("target_directory")?);
        Ok(Self { root, target, dependencies, published, features })
    }

    pub(crate) fn cargo(&self, subcommand: &str, profile: Profile) -> Command {
        let mut command = cargo();
        command.arg(subcommand).current_dir(&self.root);
        command.args(profile.flag());
        command
    }

    /// Builds the libraries, programs and examples with the features that the tests use, so that
    /// after the tests there is next to nothing to compile.
    pub(crate) fn build_as_tested(&self) -> Result<()> {
        let all = ["--workspace", "--all-features", "--lib", "--bins", "--examples"];
        run(self.cargo("build", Profile::Debug).args(all))
    }

    /// Cargo for a package in `directory` that uses offramp as a user's would. All such packages
    /// share [one target directory](Self::users_target), and so the crates that are not ours.
    pub(crate) fn users_cargo(&self, subcommand: &str, directory: &Path) -> Command {
        let mut command = cargo();
        command.arg(subcommand).current_dir(directory).env("CARGO_TARGET_DIR", self.users_target());
        command.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
        command
    }

    pub(crate) fn users_target(&self) -> PathBuf {
        self.target.join("users")
    }

    /// The directory where Cargo leaves what it builds.
    pub(crate) fn built(&self, profile: Profile) -> PathBuf {
        self.target.join(profile.directory())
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

/// Writes a file, and makes the directories that lead to it.
pub(crate) fn write_file(path: &Path, text: &str) -> Result<()> {
    let directory = fs::create_dir_all(path.parent().unwrap_or(path));
    let written = directory.and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

//! Runs the `offramp` command as a user does.

mod bench;
mod cache;
mod compile;
mod devices;
mod doctor;
mod inspect;
mod profile;
mod program;
mod run;
#[cfg(feature = "hip")]
mod several_gpus;
mod shell;
mod timeline;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const TOOL: &str = env!("CARGO_BIN_EXE_offramp");

/// An empty directory to run the command in, and the variables that it gets.
struct Sandbox(TempDir, Vec<(&'static str, OsString)>);

impl Sandbox {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            fs::write(directory.path().join(name), bytes).unwrap();
        }
        let cache = directory.path().join("cache");
        Self(directory, vec![("OFFRAMP_CACHE_DIR", cache.into())])
    }

    fn set(&mut self, variable: &'static str, value: impl AsRef<OsStr>) -> &mut Self {
        self.1.push((variable, value.as_ref().into()));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for variable in
            ["OFFRAMP_DEVICE", "OFFRAMP_TRACE", "OFFRAMP_CHECK", "NO_COLOR", "CLICOLOR_FORCE"]
        {
            command.env_remove(variable);
        }
        command.current_dir(&self.0).envs(self.1.iter().cloned());
        command
    }

    /// Gives the standard output and the standard error of a run that ends with `status`.
    fn run(&self, args: &[&str], status: i32) -> (String, String) {
        let output = self.command(TOOL).args(args).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!(output.status.code(), Some(status), "{args:?}: {stdout}{stderr}");
        (stdout, stderr)
    }

    fn output(&self, args: &[&str]) -> String {
        self.run(args, 0).0
    }

    fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.output(args)).unwrap()
    }

    fn error(&self, args: &[&str]) -> String {
        let (stdout, stderr) = self.run(args, 1);
        assert_eq!(stdout, "");
        stderr
    }
}

/// A command line that has no quoting.
fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

/// The one object of `list` whose `key` is `value`.
#[track_caller]
fn row<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    let rows: Vec<_> = list.as_array().unwrap().iter().filter(|row| row[key] == value).collect();
    assert_eq!(rows.len(), 1, "{key} = {value} in {list:#}");
    rows[0]
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

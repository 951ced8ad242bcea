//! Runs the `offramp` command as a user does.

mod compile;
mod devices;
mod inspect;

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// An empty directory to run the command in.
struct Sandbox(TempDir);

impl Sandbox {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            fs::write(directory.path().join(name), bytes).unwrap();
        }
        Self(directory)
    }

    /// Gives the standard output and the standard error of a run that ends with `status`.
    fn run(&self, args: &[&str], status: i32) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_offramp"));
        command
            .args(args)
            .current_dir(&self.0)
            .env("OFFRAMP_CACHE_DIR", self.0.path().join("cache"));
        let output = command.output().unwrap();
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

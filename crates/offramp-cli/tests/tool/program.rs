//! Tests of what a Rust program sees, which need a process of their own.

use std::process::{Command, Output};

use crate::Sandbox;

const IS_CHILD: &str = "OFFRAMP_TEST_CHILD";

/// Makes `main` the program that [`Sandbox::program`] runs. Call it first in the test.
pub(crate) fn define(main: impl FnOnce() -> offramp::Result<()>) {
    if std::env::var_os(IS_CHILD).is_some() {
        main().unwrap();
        std::process::exit(0);
    }
}

impl Sandbox {
    /// This test again, which runs what it has [defined](define).
    pub(crate) fn program(&self) -> Command {
        let mut command = self.command(std::env::current_exe().unwrap());
        let test = std::thread::current().name().unwrap().to_owned();
        command.args([&test, "--exact", "--nocapture", "--quiet"]).env(IS_CHILD, "1");
        command
    }

    /// Gives the standard error of the program, which must succeed.
    pub(crate) fn run_program(&self) -> String {
        let Output { status, stderr, .. } = self.program().output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(status.success(), "{status}: {stderr}");
        stderr
    }
}

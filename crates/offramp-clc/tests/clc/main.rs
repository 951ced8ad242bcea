//! Tests that run the installed clang. They need clang 19 and clang 22.

mod arithmetic;
mod builtins;
mod caching;
mod driver;
mod reader;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use offramp_clc::{Clang, Error, Keep, Options, Profile, Request};
use offramp_ir::Module;

/// The oldest and the newest clang that are tested.
fn versions() -> [Clang; 2] {
    ["clang-19", "clang-22"].map(|name| Clang::named(name).unwrap())
}

fn compile(clang: &Clang, source: &str, options: &str, keep: Keep) -> Result<Module, Error> {
    let (options, profile) = (Options::parse(options)?, Profile::default());
    let request = Request { keep, ..Request::new(source.as_bytes(), &options, &profile) };
    clang.compile(&request).map(|compiled| compiled.module)
}

/// The kernels of an OpenCL C 3.0 source, as each version of clang gives them.
fn modules(source: &str) -> [Module; 2] {
    versions().map(|clang| {
        compile(&clang, source, "-cl-std=CL3.0", Keep::Kernels).unwrap_or_else(|e| panic!("{e}"))
    })
}

/// A stand-in for clang that runs `commands` in a shell.
fn script(path: &Path, commands: &str) -> Clang {
    // Written by another process: a file that any of our threads has open cannot be run.
    let write = ["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#];
    assert!(Command::new("sh").args(write).arg(path).arg(commands).status().unwrap().success());
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    Clang::named(path).unwrap()
}

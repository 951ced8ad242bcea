//! A clang that misbehaves, seen from the API. The front end's own tests have the other ways.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use offramp::{Device, ErrorKind};
use offramp_runtime::compiler::clc::Clang;

use super::{SQUARES, assert_error, assert_squares, set_variable};

pub(super) fn a_crash_is_an_error_and_is_not_cached() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let (real, wrapper) = (Clang::find()?, directory.path().join("wrapper"));
    let script = "#!/bin/sh\nmkdir \"$0.ran\" 2>&- && kill -SEGV $$\nexec \"$REAL_CLANG\" \"$@\"\n";
    fs::write(&wrapper, script)?;
    fs::set_permissions(&wrapper, Permissions::from_mode(0o700))?;
    set_variable("REAL_CLANG", real.program());
    set_variable("OFFRAMP_CLANG", wrapper);
    set_variable("OFFRAMP_CACHE_DIR", directory.path());
    assert_error(Device::host()?.compile(SQUARES), ErrorKind::Compile, "crashed with signal 11");
    assert_squares(&Device::host()?.compile(SQUARES)?)
}

//! What only Cargo and rustc can show of offramp-build: rebuilds, messages and compile errors.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::user::Ending::{Failure, Success};
use super::user::{KERNEL, MAIN, User, expect};
use crate::workspace::run;

/// Each edit to the first example's call that must not compile, and the error's code.
const MISTAKES: [(&str, &str, &str); 4] = [
    ("&x, &mut y", "&x, &y", "E0277"),
    ("[1.0, 2.0, 3.0]", "[1, 2, 3]", "E0277"),
    ("2.0, &x", "2.0f64, &x", "E0308"),
    ("saxpy(", "saxpy_unchecked(", "E0133"),
];

/// Edits the user's package, and leaves it as it was.
pub(super) fn check(user: &User<'_>, tool: &Path) -> Result<()> {
    check_header(user)?;
    user.write("src/saxpy.cl", KERNEL)?;
    for (right, wrong, code) in MISTAKES {
        user.write("src/main.rs", &MAIN.replace(right, wrong))?;
        expect(&mut user.cargo_run(), Failure, &[&format!("error[{code}]"), "src/main.rs"])?;
    }
    user.write("src/main.rs", MAIN)?;
    check_without_clang(user, tool)?;
    user.compile("src/saxpy.cl")
}

fn check_header(user: &User<'_>) -> Result<()> {
    let set_factor = |value| user.write("src/my factor.h", &format!("\nconstant int N = {value};"));
    let source = format!("#include \"my factor.h\"\n{}", KERNEL.replace("a * ", "N * a * "));
    user.write("src/saxpy.cl", &source)?;
    set_factor("1")?;
    user.run_first_kernel()?;
    let printed = expect(&mut user.cargo_run(), Success, &[])?;
    ensure!(!printed.contains("Compiling"), "a build with no change was not idle:\n{printed}");

    set_factor("2")?;
    expect(&mut user.cargo_run(), Failure, &["[4.5, 8.5, 12.5]"])?;
    set_factor("1.5")?;
    expect(&mut user.cargo_run(), Success, &["my factor.h:2:18: warning"])?;
    set_factor("missing")?;
    expect(&mut user.cargo_run(), Failure, &["my factor.h:2:18: error"]).map(drop)
}

fn check_without_clang(user: &User<'_>, tool: &Path) -> Result<()> {
    let without_clang = |ending, parts: &[&str]| {
        expect(user.cargo_run().env("OFFRAMP_CLANG", "no-such-clang"), ending, parts).map(drop)
    };
    without_clang(Failure, &["install clang"])?;
    let compile = ["compile", "src/saxpy.cl", "-o", "src/saxpy.spv"];
    run(Command::new(tool).args(compile).current_dir(user.root()))?;
    user.compile("src/saxpy.spv")?;
    without_clang(Success, &[])
}

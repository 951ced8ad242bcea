//! The record of the public API, in `api/`.
//!
//! The Rust half is `public-api`'s listing of rustdoc's JSON. That output is unstable, which is
//! harmless here: `rust-toolchain.toml` fixes the compiler, and with it the format.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};

use crate::workspace::{Profile, Workspace, output, run, write_file};

const FACADE: &str = "offramp";
const BUILD_HELPER: &str = "offramp-build";
/// The crates that define what the façade re-exports. Of two types with one name, it is the first.
const BENEATH: [&str; 3] = ["offramp-core", "offramp-runtime", "offramp-ir"];
/// The features that add to the API.
const FEATURES: &str = "offramp/host,offramp/cuda,offramp/ndarray";
const C_LIBRARIES: [&str; 2] = ["libofframp_ol", "libofframp_opencl"];

type Lines = BTreeSet<String>;

/// Compares the API with its record, or with `write` replaces the record.
pub(crate) fn check(workspace: &Workspace, write: bool) -> Result<()> {
    let directory = workspace.root.join("api");
    let mut changes = Vec::new();
    for (name, current) in rust(workspace)?.into_iter().chain(c(workspace)?) {
        let file = directory.join(format!("{name}.txt"));
        if write {
            write_file(&file, &current.iter().flat_map(|line| [line, "\n"]).collect::<String>())?;
        }
        let text = fs::read_to_string(&file).with_context(|| file.display().to_string())?;
        let recorded: Lines = text.lines().map(str::to_owned).collect();
        changes.extend(recorded.difference(&current).map(|line| format!("{name}: - {line}")));
        changes.extend(current.difference(&recorded).map(|line| format!("{name}: + {line}")));
    }
    ensure!(
        changes.is_empty(),
        "the public API differs from its record:\n{}\nhelp: a `-` line can break users; if the \
         change is meant, run `cargo xtask api --write`",
        changes.join("\n")
    );
    Ok(())
}

fn rust(workspace: &Workspace) -> Result<[(&'static str, Lines); 2]> {
    // Build scripts watch `RUSTC_BOOTSTRAP`, so in the usual directory it would cause rebuilds.
    let target = workspace.target.join("api");
    let mut cargo = workspace.cargo("doc", Profile::Debug);
    cargo.args(["--quiet", "--no-deps", "--lib", "--no-default-features", "--features", FEATURES]);
    for package in BENEATH.into_iter().chain([FACADE, BUILD_HELPER]) {
        cargo.args(["--package", package]);
    }
    cargo
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTDOCFLAGS", "-Zunstable-options --output-format=json");
    run(cargo.arg("--target-dir").arg(&target))?;

    let list =
        |package: &str| items(&target.join(format!("doc/{}.json", package.replace('-', "_"))));
    let mut facade = list(FACADE)?;
    let reexports = facade.iter().filter_map(|line| line.strip_prefix("pub use offramp::"));
    let mut reexports: Lines = reexports.map(str::to_owned).collect();
    for package in BENEATH {
        let lines = list(package)?.into_iter().filter(|line| !line.starts_with("pub use "));
        let is_reexported =
            |line: &String| subject(line).is_some_and(|name| reexports.contains(name));
        let found: Lines = lines.filter(is_reexported).collect();
        reexports.retain(|name| !found.iter().any(|line| subject(line) == Some(name)));
        facade.extend(found);
    }
    Ok([(FACADE, facade), (BUILD_HELPER, list(BUILD_HELPER)?)])
}

fn items(json: &Path) -> Result<Lines> {
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    Ok(api.items().map(ToString::to_string).collect())
}

/// The type that a line of the listing is about.
fn subject(line: &str) -> Option<&str> {
    let rest = line.rsplit_once(" for ").map_or(line, |(_, implementor)| implementor);
    let path = rest[rest.find("offramp_")?..].split([' ', '(', '<']).next()?;
    let mut segments = path.split(':');
    segments.find(|segment| segment.starts_with(char::is_uppercase))
}

fn c(workspace: &Workspace) -> Result<Vec<(&'static str, Lines)>> {
    workspace.build_as_tested()?;
    let symbols = |library| {
        let mut nm = Command::new("nm");
        nm.args(["--dynamic", "--defined-only", "--just-symbols"]);
        let text = output(nm.arg(workspace.built(Profile::Debug).join(format!("{library}.so"))))?;
        Ok((library, text.lines().map(str::to_owned).collect()))
    };
    C_LIBRARIES.into_iter().map(symbols).collect()
}

#[cfg(test)]
mod tests {
    use super::subject;

    #[test]
    fn a_line_is_about_the_type_that_it_adds_to() {
        for line in [
            "#[non_exhaustive] pub enum offramp_core::Error",
            "pub offramp_core::Error::Timeout",
            "pub fn offramp_core::error::Error::kind(&self) -> offramp_core::ErrorKind",
            "impl core::convert::From<offramp_ir::Other> for offramp_core::Error",
        ] {
            assert_eq!(subject(line), Some("Error"), "{line}");
        }
        assert_eq!(subject("pub fn offramp_core::setting() -> offramp_core::Error"), None);
    }
}

//! The project's development tasks, run as `cargo xtask <task>`.

mod api;
mod archives;
mod dist;
mod examples;
mod features;
mod layers;
mod package;
mod speed;
mod suite;
mod tools;
mod workspace;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use workspace::{Profile, Workspace, run};

/// Development tasks for offramp.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install what the tests need, then run them all.
    Test {
        /// Passed on to `cargo test`, such as a test's name.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Only install what the tests need.
    Install,
    /// Run the conformance suite on every device present.
    TestDevices {
        /// Put the suite in this directory instead, to run on a machine without Rust.
        #[arg(long, value_name = "DIR", conflicts_with = "args")]
        pack: Option<PathBuf>,
        /// Passed on to the suite, such as `--require cuda`.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Measure the runtime on every device present.
    Bench {
        /// Passed on to the benchmark.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Time the OpenCL driver against other drivers.
    Speed(speed::Options),
    /// Build the release layout in `target/dist`, with a tarball and a Debian package of it.
    Dist {
        /// Lay out the debug build instead.
        #[arg(long)]
        debug: bool,
        /// Unpack both archives in a temporary directory, and try them.
        #[arg(long)]
        check: bool,
    },
    /// Run the examples.
    Examples,
    /// Run the MPI example on one, two and three local ranks, and compare the answers.
    Mpi,
    /// Make every package, and use offramp from those and from a git URL, outside the checkout.
    Package {
        /// Do not also build each package by itself.
        #[arg(long)]
        no_verify: bool,
    },
    /// Lint each feature alone, and check which code generators are compiled.
    Features,
    /// Measure a cold build of the first example for each set of features.
    Sizes {
        /// Measure debug builds instead.
        #[arg(long)]
        debug: bool,
    },
    /// Compare the public API with its record in `api/`.
    Api {
        /// Replace the record.
        #[arg(long)]
        write: bool,
    },
    /// Compile the built-in library again, after a change to its source or to the IR.
    Builtins,
    /// Check that each crate depends only on the layers below it.
    Layers,
}

fn main() -> Result<()> {
    let task = Task::parse();
    let workspace = Workspace::read()?;
    let profile = |debug| if debug { Profile::Debug } else { Profile::Release };
    match task {
        Task::Test { args } => {
            tools::install(&workspace)?;
            let path = tools::path(&workspace)?;
            let mut cargo = workspace.cargo("test", Profile::Debug);
            run(cargo
                .args(["--workspace", "--all-features", "--no-fail-fast"])
                .args(args)
                .env("PATH", path))
        }
        Task::Install => tools::install(&workspace),
        Task::TestDevices { pack: Some(directory), .. } => suite::pack(&workspace, &directory),
        Task::TestDevices { pack: None, args } => suite::start(&workspace, suite::TESTS, &args),
        Task::Bench { args } => suite::start(&workspace, suite::BENCHMARK, &args),
        Task::Speed(options) => speed::run(&workspace, &options),
        Task::Dist { debug, check } => dist::build(&workspace, profile(debug), check),
        Task::Examples => examples::run_all(&workspace),
        Task::Mpi => examples::run_mpi(&workspace),
        Task::Package { no_verify } => package::check(&workspace, !no_verify),
        Task::Features => features::check(&workspace),
        Task::Sizes { debug } => features::measure(&workspace, profile(debug)),
        Task::Api { write } => api::check(&workspace, write),
        Task::Builtins => {
            let example = ["--package", "offramp-builtins", "--example", "regenerate"];
            run(workspace.cargo("run", Profile::Debug).args(example))
        }
        Task::Layers => layers::check(&workspace.dependencies),
    }
}

//! The `offramp` command.
//!
//! - **Results go to the standard output, and everything else to the standard error stream.** A
//!   subcommand that fails prints only the cause.
//! - **Whatever prints a table prints JSON too**, with sizes in bytes and times in seconds.
//! - **It needs nothing beside it.** Its own kernels are embedded as SPIR-V, so they need no clang.

mod bench;
mod cache;
mod compile;
mod devices;
mod doctor;
mod input;
mod inspect;
mod native;
mod output;
mod probe;
mod profile;
mod run;
mod source;
mod table;
mod units;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::{CommandFactory as _, Parser};
use clap_complete::Shell;

/// Runs, compiles and profiles kernels, on GPUs and on the CPU.
#[derive(Parser)]
#[command(name = "offramp", version, after_help = "New here? Start with `offramp doctor`.")]
enum Command {
    /// Check that everything works, and say how to fix what does not.
    Doctor(doctor::Args),
    /// List the devices, and say why each absent platform is absent.
    Devices {
        /// Print every property, as JSON.
        #[arg(long)]
        json: bool,
    },
    /// Launch a kernel from a file, on NumPy arrays.
    Run(run::Args),
    /// Compile OpenCL C or SPIR-V.
    Compile(compile::Args),
    /// Show a binary's format, targets, kernels and variables.
    Inspect {
        /// PTX, a cubin, fatbin, AMD code object, offload bundle, host object or SPIR-V module.
        file: PathBuf,
        /// Print JSON.
        #[arg(long)]
        json: bool,
    },
    /// Run a program, and print its time in each kernel and each kind of copy.
    Profile(profile::Args),
    /// Measure each device's bandwidth, peak rate and latency.
    Bench(bench::Args),
    /// Show or clear the cache of compiled kernels.
    Cache(cache::Args),
    /// Print a shell's completions for this command.
    #[command(
        after_help = "For example, add this to ~/.bashrc:\n  source <(offramp completions bash)"
    )]
    Completions {
        /// The shell.
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

fn main() -> ExitCode {
    dispatch(Command::parse()).unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::FAILURE
    })
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Doctor(args) => return doctor::run(&args),
        Command::Profile(args) => return profile::run(&args),
        Command::Bench(args) => return bench::run(&args),
        Command::Devices { json } => devices::run(json)?,
        Command::Run(args) => run::run(&args)?,
        Command::Compile(args) => compile::run(&args)?,
        Command::Cache(args) => cache::run(&args)?,
        Command::Inspect { file, json } => {
            let report = inspect::report(&file).with_context(|| file.display().to_string())?;
            if json { output::json(&report) } else { output::print(inspect::text(&report)?) }?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "offramp", &mut script);
            output::print(script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

//! The `offramp` command. See `docs/cli.md`.
//!
//! Each subcommand builds its whole output before any is written, so a failure prints only its cause.

mod compile;
mod devices;
mod input;
mod inspect;
mod native;

use std::io::{self, ErrorKind, Write as _};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::Parser;

/// Lists compute devices, and inspects and compiles kernels.
#[derive(Parser)]
#[command(name = "offramp", version)]
enum Command {
    /// List the devices, and say why each absent platform is absent.
    Devices {
        /// Print every property, as JSON.
        #[arg(long)]
        json: bool,
    },
    /// Show a binary's format, targets, kernels and variables.
    Inspect {
        /// PTX, a cubin, fatbin, AMD code object, offload bundle, host object or SPIR-V module.
        file: PathBuf,
        /// Print JSON.
        #[arg(long)]
        json: bool,
    },
    /// Compile OpenCL C or SPIR-V.
    Compile(compile::Args),
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", format!("{error:#}").trim_end());
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Devices { json: true } => print(format!("{:#}\n", devices::json())),
        Command::Devices { json: false } => print(devices::text()?),
        Command::Compile(args) => compile::run(&args),
        Command::Inspect { file, json } => {
            let report = inspect::report(&file).with_context(|| file.display().to_string())?;
            print(if json { format!("{report:#}\n") } else { inspect::text(&report)? })
        }
    }
}

/// A reader that has seen enough, such as `head`, is no error.
fn print(output: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout();
    match stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

//! `offramp profile`.

mod report;
mod summary;
mod trace;

use std::ffi::{OsString, c_int};
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result};

use self::summary::Summary;
use crate::output;

/// In a directory, `OFFRAMP_TRACE` writes `trace.PID.json`.
const TRACE_PREFIX: &str = "trace";
/// The statuses that a shell gives.
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;
const SIGNALLED: i32 = 128;

#[derive(clap::Args)]
#[command(
    after_help = "The command may use offramp from Rust, OpenCL or liboffload, and may start \
    other processes.\nThe exit status is the command's."
)]
pub(crate) struct Args {
    /// The program to run, and its arguments.
    #[arg(required_unless_present = "read", trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    /// Also keep the timeline of all its processes, for ui.perfetto.dev.
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Run nothing, and sum up the files or directories that OFFRAMP_TRACE or --trace wrote.
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "command")]
    read: Vec<PathBuf>,
    /// Print JSON. The command's own output then goes to the standard error stream.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let Some((program, words)) = args.command.split_first() else {
        return report(args, &args.read).map(|()| ExitCode::SUCCESS);
    };
    if let Some(path) = &args.trace {
        // Found out now, a wrong path does not cost the run.
        let file = fs::File::options().append(true).create(true).open(path);
        file.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let directory = tempfile::Builder::new().prefix("offramp-profile-").tempdir()?;
    let mut command = Command::new(program);
    command.args(words).env("OFFRAMP_TRACE", std::path::absolute(&directory)?);
    if args.json {
        command.stdout(io::stderr());
    }
    outlive_interrupts();
    let status = match command.status() {
        Ok(status) => status,
        Err(error) => {
            let status =
                if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE };
            output::error(
                &anyhow::Error::new(error).context(format!("cannot run {}", program.display())),
            );
            return Ok(status.into());
        }
    };
    if !status.success() {
        output::note(format_args!("{} ended with {status}\n", program.display()));
    }
    let reported = report(args, &[directory.path().to_owned()]);
    match status.code().or(status.signal().map(|signal| SIGNALLED + signal)) {
        Some(0) | None => reported.map(|()| ExitCode::SUCCESS),
        Some(code) => {
            reported.unwrap_or_else(|error| output::error(&error));
            Ok(ExitCode::from(code as u8))
        }
    }
}

/// Ctrl-C reaches the command too, and ends only that: what it did so far is still reported.
fn outlive_interrupts() {
    extern "C" fn ignore(_: c_int) {}
    // SAFETY: the handler does nothing. Unlike `SIG_IGN`, the command does not inherit it.
    unsafe { libc::signal(libc::SIGINT, ignore as *const () as libc::sighandler_t) };
}

/// The file at `place`, or those that processes have written to that directory.
fn traces_at(place: &Path) -> Result<Vec<PathBuf>> {
    if !place.is_dir() {
        return Ok(vec![place.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(place).with_context(|| place.display().to_string())? {
        let path = entry?.path();
        if path.file_prefix().is_some_and(|prefix| prefix == TRACE_PREFIX) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn report(args: &Args, places: &[PathBuf]) -> Result<()> {
    let files = places.iter().map(|place| traces_at(place)).collect::<Result<Vec<_>>>()?.concat();
    let mut summary = Summary::default();
    for file in &files {
        let add = |event: trace::Event| {
            summary.add(&event);
            Ok(())
        };
        trace::read(file, add).with_context(|| file.display().to_string())?;
    }
    if let Some(path) = &args.trace {
        trace::merge(&files, path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    summary.finish();
    if args.json {
        output::json(&report::json(&summary))
    } else {
        output::show(&report::text(&summary))
    }
}

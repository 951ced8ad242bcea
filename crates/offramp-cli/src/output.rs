//! Writing to the terminal. Colour follows `NO_COLOR` and `CLICOLOR_FORCE`, and is otherwise for
//! terminals only.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd as _, AsRawFd as _, BorrowedFd};

use anstyle::{AnsiColor, Style};
use anyhow::{Context as _, Result};

pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// Writes bytes to the standard output as they are.
pub(crate) fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    write(io::stdout(), bytes.as_ref())
}

/// Writes text to the standard output, with its styles if they are wanted there.
pub(crate) fn show(text: &str) -> Result<()> {
    write(anstream::stdout(), text.as_bytes())
}

pub(crate) fn json(value: &serde_json::Value) -> Result<()> {
    print(format!("{value:#}\n"))
}

/// Writes text to the standard error stream. If that is closed, there is nobody left to tell.
pub(crate) fn note(text: impl Display) {
    let _ = write!(anstream::stderr(), "{text}");
}

pub(crate) fn error(error: &anyhow::Error) {
    note(format_args!("{BAD}error:{BAD:#} {}\n", format!("{error:#}").trim_end()));
}

/// Runs `work` with the standard output joined to the standard error stream, so that what it
/// prints stays out of the results.
pub(crate) fn aside<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let results = io::stdout().as_fd().try_clone_to_owned()?;
    send_output_to(io::stderr().as_fd())?;
    let outcome = work();
    send_output_to(results.as_fd())?;
    outcome
}

fn send_output_to(stream: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: both descriptors are open, and the standard output stays so.
    let status = unsafe { libc::dup2(stream.as_raw_fd(), libc::STDOUT_FILENO) };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// A reader that has seen enough, such as `head`, is no error.
fn write(mut stream: impl Write, bytes: &[u8]) -> Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

/// Text from a file or another program, which must not be able to steer the terminal.
pub(crate) fn inert(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_debug().collect() } else { c.to_string() };
    text.chars().map(escape).collect()
}

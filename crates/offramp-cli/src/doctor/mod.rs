//! `offramp doctor`.

mod devices;
mod icd;
mod tools;

use std::fmt::Display;
use std::process::ExitCode;

use anstyle::Style;
use anyhow::Result;
use serde_json::{Value, json};

use crate::output::{self, BAD, DOUBTFUL, FAINT, GOOD, STRONG, inert};
use crate::units::count;

/// The room for a finding's status and subject.
const INDENT: usize = 19;

#[derive(clap::Args)]
#[command(
    after_help = "The exit status is 1 if any check fails, and 0 if there are only warnings."
)]
pub(crate) struct Args {
    /// Count a warning as a failure.
    #[arg(long)]
    strict: bool,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Ok,
    /// It is not there, and nothing says that it should be.
    Absent,
    /// Kernels run, but something is lost.
    Warning,
    /// Something that is there, or was asked for, does not work.
    Failed,
}

impl Status {
    fn look(self) -> (&'static str, Style) {
        match self {
            Self::Ok => ("ok", GOOD),
            Self::Absent => ("absent", FAINT),
            Self::Warning => ("warning", DOUBTFUL),
            Self::Failed => ("failed", BAD),
        }
    }
}

struct Finding {
    subject: String,
    status: Status,
    detail: String,
    fix: Option<String>,
}

impl Finding {
    /// The advice at the end of one of offramp's errors becomes the fix.
    fn new(subject: impl Into<String>, status: Status, detail: impl Display) -> Self {
        let text = format!("{detail:#}");
        let (detail, fix) = match text.trim_end().split_once("\nhelp: ") {
            Some((detail, fix)) => (detail, Some(fix.to_owned())),
            None => (text.trim_end(), None),
        };
        Self { subject: subject.into(), status, detail: detail.to_owned(), fix }
    }

    /// Gives it this fix, unless it came with one.
    fn or_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: self.fix.or_else(|| Some(fix.into())), ..self }
    }

    fn text(&self) -> String {
        let new_line = format!("\n{:INDENT$}", "");
        let indented = |text: &str| text.split('\n').map(inert).collect::<Vec<_>>().join(&new_line);
        let ((word, style), subject) = (self.status.look(), &self.subject);
        let fix = self.fix.as_deref().map(indented);
        let fix = fix.map(|fix| format!("{new_line}{STRONG}fix:{STRONG:#} {fix}"));
        let (detail, fix) = (indented(&self.detail), fix.unwrap_or_default());
        format!("{style}{word:<7}{style:#}  {subject:<9} {detail}{fix}\n")
    }

    fn json(&self) -> Value {
        let Self { subject, status, detail, fix } = self;
        json!({ "subject": subject, "status": status.look().0, "detail": detail, "fix": fix })
    }
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let others: [fn() -> Finding; 4] = [tools::clang, tools::llvm, tools::cache, icd::check];
    let mut findings = Vec::new();
    // Each is shown when it is made, so that a driver that hangs is the one after the last line.
    for finding in devices::check().chain(others.into_iter().map(|check| check())) {
        if !args.json {
            output::show(&finding.text())?;
        }
        findings.push(finding);
    }

    let number = |status| findings.iter().filter(|finding| finding.status == status).count();
    let (failures, warnings) = (number(Status::Failed), number(Status::Warning));
    let is_well = failures == 0 && (warnings == 0 || !args.strict);
    if args.json {
        let checks = Value::from_iter(findings.iter().map(Finding::json));
        output::json(&json!({ "ok": is_well, "checks": checks }))?;
    } else {
        let verdict = match (failures, warnings) {
            (0, 0) => "Everything works.".to_owned(),
            (0, _) => format!("Kernels run, with {}.", count(warnings, "warning")),
            _ => format!("{} failed.", count(failures, "check")),
        };
        output::show(&format!("\n{STRONG}{verdict}{STRONG:#}\n"))?;
    }
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The fix for a bad value.
fn correct(variable: &str) -> String {
    format!("correct {variable}, or unset it")
}

/// The value of a variable that is set to something.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().into_owned();
    (!value.trim().is_empty()).then_some(value)
}

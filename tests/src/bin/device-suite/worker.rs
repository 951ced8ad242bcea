//! Runs tests in this process, and reports each on a line of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use offramp::Device;
use offramp_tests::kernels::Kernels;
use offramp_tests::{Case, Context, Stop};

const TIME_LIMIT: Duration = Duration::from_secs(90);
/// Tells a report from whatever a kernel prints.
const MARK: &str = "device-suite:";

/// How one test ended on one device.
pub(crate) enum Verdict {
    Passed,
    /// Another column runs the same code.
    Elsewhere,
    Skipped(String),
    Failed(String),
}

impl Verdict {
    fn report(&self) {
        let (word, reason) = match self {
            Self::Passed => ("passed", ""),
            Self::Elsewhere => ("elsewhere", ""),
            Self::Skipped(reason) => ("skipped", reason.as_str()),
            Self::Failed(reason) => ("failed", reason.as_str()),
        };
        println!("\n{MARK}{word} {}", reason.replace('\n', " "));
    }

    pub(crate) fn parse(line: &str) -> Option<Self> {
        Some(match line.strip_prefix(MARK)?.split_once(' ')? {
            ("passed", _) => Self::Passed,
            ("elsewhere", _) => Self::Elsewhere,
            ("skipped", reason) => Self::Skipped(reason.to_owned()),
            (_, reason) => Self::Failed(reason.to_owned()),
        })
    }
}

pub(crate) fn run(device: Device, kernels: &Kernels, cases: &[&Case], compiled_only: bool) {
    let (heartbeat, beats) = mpsc::channel();
    std::thread::spawn(
        move || {
            while beats.recv_timeout(TIME_LIMIT).inspect_err(give_up).is_ok() {}
        },
    );
    for case in cases {
        if compiled_only && !case.compiles_kernels() {
            Verdict::Elsewhere.report();
            continue;
        }
        let test = || (case.run)(&Context { device, queue: device.queue()?, kernels });
        match catch_unwind(AssertUnwindSafe(test)) {
            Ok(Ok(())) => Verdict::Passed,
            Ok(Err(Stop::Skipped(reason))) => Verdict::Skipped(reason),
            Ok(Err(Stop::Failed(reason))) => Verdict::Failed(reason),
            Err(panic) => Verdict::Failed(
                panic.downcast::<String>().map_or("it panicked".into(), |text| *text),
            ),
        }
        .report();
        heartbeat.send(()).expect("the watchdog lives as long as the channel");
    }
}

fn give_up(error: &RecvTimeoutError) {
    if *error == RecvTimeoutError::Timeout {
        eprintln!("a test has run for {TIME_LIMIT:?}");
        std::process::abort();
    }
}

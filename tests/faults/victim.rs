//! One test of the device suite with at most one fault: both ends of the process that runs it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use offramp_tests::{Context, Stop};
use serde::{Deserialize, Serialize};

use crate::backend::Pose;
use crate::process;
use crate::saboteur::{Fault, Tally, saboteur};

pub(crate) const ROLE: &str = "--as-victim";
/// Tells the report from whatever a kernel prints.
const REPORT: &str = "victim's report:";
/// How long releases get to happen. Without a fault some things may stay for good, so less.
const SETTLING: Duration = Duration::from_secs(20);
const SETTLING_UNHARMED: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) pose: Pose,
    pub(crate) case: String,
    pub(crate) fault: Option<Fault>,
    /// What the test leaves live even without a fault, such as buffers that it forgets.
    pub(crate) allowance: Tally,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ending {
    Passed,
    Skipped(String),
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) ending: Ending,
    pub(crate) has_struck: bool,
    pub(crate) calls: Tally,
    /// What is live beyond the allowance.
    pub(crate) leaked: Tally,
}

impl Order {
    /// Has another process carry this out. Gives its report, and all that it printed.
    pub(crate) fn send(&self) -> Result<(Report, String), String> {
        let order = serde_json::to_string(self).expect("an order is plain data");
        let text = process::transcript(process::command(ROLE).arg(order).output())?;
        let report = text.lines().find_map(|line| line.strip_prefix(REPORT));
        let report = report.and_then(|report| serde_json::from_str(report).ok());
        Ok((report.ok_or_else(|| format!("it made no report\n{text}"))?, text))
    }
}

pub(crate) fn run(order: &str) {
    process::limit_time();
    let Order { pose, case, fault, allowance } = serde_json::from_str(order).expect("an order");
    let case = offramp_tests::cases().find(|known| known.name == case).expect("a known test");
    let (device, kernels) = (pose.install(), process::kernels());
    let patience = if fault.is_some() { SETTLING } else { SETTLING_UNHARMED };
    saboteur().fault = fault;

    let test = || (case.run)(&Context { device, queue: device.queue()?, kernels: &kernels });
    let ending = match catch_unwind(AssertUnwindSafe(test)) {
        Ok(Ok(())) => Ending::Passed,
        Ok(Err(Stop::Skipped(reason))) => Ending::Skipped(reason),
        Ok(Err(Stop::Failed(reason))) => Ending::Failed(reason),
        Err(panic) => Ending::Failed(panic.downcast().map_or("it panicked".into(), |text| *text)),
    };
    let calls = saboteur().calls();
    let leaked = leaks(&allowance, patience);
    let report = Report { ending, has_struck: saboteur().has_struck, calls, leaked };
    println!("\n{REPORT}{}", serde_json::to_string(&report).expect("a report is plain data"));
}

/// What stays live beyond `allowance` when everything has been given back.
pub(crate) fn leaks(allowance: &Tally, patience: Duration) -> Tally {
    let deadline = Instant::now() + patience;
    offramp_runtime::free_all_raw();
    loop {
        offramp::Device::all().into_iter().for_each(|device| _ = device.trim());
        let mut live = saboteur().live();
        live.retain(|kind, count| *count > allowance.get(kind).copied().unwrap_or(0));
        if live.is_empty() || Instant::now() > deadline {
            return live;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

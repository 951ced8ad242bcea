//! Fails the backend calls of each test of the device suite, one at a time.

use std::collections::BTreeMap;
use std::sync::Mutex;

use libtest_mimic::{Failed, Trial};
use offramp_tests::Case;

use crate::backend::Pose;
use crate::saboteur::{Fault, Harm, MARK, Tally};
use crate::victim::{Ending, Order};

/// Tests that fork or compare results of arithmetic, and make no backend call that others do not.
const LEFT_OUT: [&str; 3] = ["forks::", "math::", "differential::"];
/// Tests that expect a GPU to have a vendor's name or to take a vendor's code.
const NOT_FOR_THE_MOCK: [&str; 3] =
    ["info::names_find", "programs::bad_bytes", "programs::foreign_binaries"];
/// Of the tests that compile kernels, the quick sweep takes these.
const QUICK_COMPILED: [&str; 2] = ["linkage::", "tracking::"];

/// Tests that load hundreds of kernels, which even the exhaustive sweep takes at the quick depth.
const SLOW: [&str; 1] = ["images_"];

/// How many calls of one method in one test are failed. The rest of a long run repeat these.
#[derive(Clone, Copy)]
struct Depth {
    first: usize,
    /// How many more are spread evenly over the rest, the last among them.
    spread: usize,
}

const QUICK: Depth = Depth { first: 1, spread: 1 };
const EXHAUSTIVE: Depth = Depth { first: 48, spread: 16 };

/// The ways in which a run may rightly end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    /// A call of the test returned the error.
    Returned,
    /// The test went wrong before the sync that the error was kept for.
    KeptForSync,
    /// The runtime found another way or no longer needed the call, and the test passed.
    Overcome,
    /// This run made fewer such calls, as happens with polls.
    NotReached,
}

static VERDICTS: Mutex<BTreeMap<Verdict, usize>> = Mutex::new(BTreeMap::new());
static METHODS: Mutex<Tally> = Mutex::new(Tally::new());

pub(crate) fn trials() -> impl Iterator<Item = Trial> {
    let is_among = |case: &Case, groups: &[&str]| groups.iter().any(|it| case.name.starts_with(it));
    let cases = offramp_tests::cases().filter(move |case| !is_among(case, &LEFT_OUT));
    let posed = cases.flat_map(|case| [(case, Pose::Host), (case, Pose::Gpu)]);
    let fits = move |&(case, pose): &(&Case, Pose)| {
        pose == Pose::Host || !is_among(case, &NOT_FOR_THE_MOCK)
    };
    posed.filter(fits).flat_map(move |(case, pose)| {
        let trial = |sweep_name: &str, depth| {
            let name = format!("{sweep_name}::{pose:?}::{}", case.name).to_lowercase();
            Trial::test(name, move || sweep(case, pose, depth))
        };
        let is_quick = !case.compiles_kernels() || is_among(case, &QUICK_COMPILED);
        let quick = is_quick.then(|| trial("quick", QUICK));
        let deepest = if is_among(case, &SLOW) { QUICK } else { EXHAUSTIVE };
        quick.into_iter().chain([trial("exhaustive", deepest).with_ignored_flag(true)])
    })
}

pub(crate) fn print_totals() {
    let verdicts = VERDICTS.lock().unwrap();
    if !verdicts.is_empty() {
        println!("{} faults: {verdicts:?}", verdicts.values().sum::<usize>());
        println!("by method: {:?}", METHODS.lock().unwrap());
    }
}

impl Depth {
    fn indices(self, calls: usize) -> impl Iterator<Item = usize> {
        let rest = calls.saturating_sub(self.first);
        let spread = self.spread.min(rest);
        let later = (1..=spread).map(move |step| self.first + step * rest / spread - 1);
        (0..calls.min(self.first)).chain(later)
    }
}

fn sweep(case: &Case, pose: Pose, depth: Depth) -> Result<(), Failed> {
    let order = Order { pose, case: case.name.into(), fault: None, allowance: Tally::new() };
    let (unharmed, text) = order.send()?;
    match unharmed.ending {
        Ending::Passed => {}
        Ending::Skipped(reason) => println!("{} is skipped as {pose:?}: {reason}", case.name),
        Ending::Failed(reason) => return Err(format!("with no fault: {reason}\n{text}").into()),
    }
    if !unharmed.leaked.is_empty() {
        println!("{} keeps {:?} with no fault", case.name, unharmed.leaked);
    }
    // The host cannot be lost.
    let harms: &[Harm] =
        if pose == Pose::Gpu { &[Harm::Refusal, Harm::Loss] } else { &[Harm::Refusal] };
    for (method, &calls) in &unharmed.calls {
        for (index, &harm) in depth.indices(calls).flat_map(|n| harms.iter().map(move |h| (n, h))) {
            let fault = Some(Fault { method: method.clone(), index, harm });
            let order = Order { fault, allowance: unharmed.leaked.clone(), ..order.clone() };
            let verdict = judge(&order).map_err(|problem| format!("{order:?}: {problem}"))?;
            *VERDICTS.lock().unwrap().entry(verdict).or_default() += 1;
            *METHODS.lock().unwrap().entry(method.clone()).or_default() += 1;
        }
    }
    Ok(())
}

fn judge(order: &Order) -> Result<Verdict, String> {
    let (report, text) = order.send()?;
    if !report.leaked.is_empty() {
        return Err(format!("it leaked {:?}\n{text}", report.leaked));
    }
    let says = |words: &str| text.lines().any(|line| line.contains(words) && line.contains(MARK));
    match report.ending {
        Ending::Passed | Ending::Skipped(_) if report.has_struck => Ok(Verdict::Overcome),
        Ending::Passed | Ending::Skipped(_) => Ok(Verdict::NotReached),
        Ending::Failed(reason) if reason.contains(MARK) => Ok(Verdict::Returned),
        Ending::Failed(_) if says("a queued command failed") => Ok(Verdict::KeptForSync),
        // A thread of the test printed the error as it panicked.
        Ending::Failed(_) if text.contains(MARK) => Ok(Verdict::Returned),
        Ending::Failed(reason) => Err(format!("it went wrong with no error: {reason}\n{text}")),
    }
}

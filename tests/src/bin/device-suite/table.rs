//! The report.

use offramp_tests::Case;

use crate::column::Column;
use crate::worker::Verdict;

/// A verdict for each test, and whose they are.
type Results = (Vec<Verdict>, Column);

/// Prints the table, the reason for each test that did not pass, and the totals. Says whether none
/// failed.
pub(crate) fn print(cases: &[&Case], results: &[Results], list_absent: bool) -> bool {
    let width = cases.iter().map(|case| case.name.len()).max().unwrap_or_default();
    let row = |name: &str, cell: &dyn Fn(&Results) -> &str| {
        let cell =
            |result| format!("  {:1$}", cell(result), result.1.title.len().max("FAILED".len()));
        println!("{name:width$}{}", results.iter().map(cell).collect::<String>().trim_end());
    };
    row("", &|(_, column)| &column.title);
    for (index, case) in cases.iter().enumerate() {
        row(case.name, &|(verdicts, _)| match verdicts[index] {
            Verdict::Passed => "ok",
            Verdict::Elsewhere => "-",
            Verdict::Skipped(_) => "skip",
            Verdict::Failed(_) => "FAILED",
        });
    }

    let (mut passed, mut skipped, mut failures) = (0, 0, Vec::new());
    for (verdicts, column) in results {
        println!("\n{}: {}", column.title, column.device.info().name);
        for (case, verdict) in cases.iter().zip(verdicts) {
            match verdict {
                Verdict::Passed => passed += 1,
                Verdict::Elsewhere => {}
                Verdict::Skipped(reason) => {
                    skipped += 1;
                    println!("  skipped {}: {reason}", case.name);
                }
                Verdict::Failed(reason) => {
                    failures.push(format!("{} on {}: {reason}", case.name, column.title));
                }
            }
        }
    }
    for platform in offramp::platforms().filter(|_| list_absent) {
        if let Err(reason) = platform.devices() {
            println!("\n{}: skipped, as it has no device: {reason}", platform.name());
        }
    }
    // Failures come last, where the end of a long log still shows them.
    failures.iter().for_each(|failure| println!("\nFAILED {failure}"));
    println!("\n{passed} passed, {} failed, {skipped} skipped", failures.len());
    failures.is_empty()
}

//! What `offramp profile` prints.

use serde_json::{Map, Value, json};

use super::summary::{Key, Summary, Total};
use crate::output::FAINT;
use crate::table::Table;
use crate::units::{count, rate, size, time};

struct Section {
    category: &'static str,
    heading: &'static str,
    /// Its name in JSON.
    key: &'static str,
    most_rows: usize,
}

const ALL: usize = usize::MAX;
const SECTIONS: [Section; 6] = [
    Section { category: "kernel", heading: "Kernel", key: "kernels", most_rows: ALL },
    Section { category: "copy", heading: "Copy", key: "copies", most_rows: ALL },
    Section { category: "replay", heading: "Recording", key: "replays", most_rows: 5 },
    Section { category: "callback", heading: "Callback", key: "callbacks", most_rows: 5 },
    Section { category: "compile", heading: "Compiling", key: "compiles", most_rows: 5 },
    Section { category: "api", heading: "API call", key: "calls", most_rows: 5 },
];

pub(super) fn text(summary: &Summary) -> String {
    if summary.processes == 0 {
        return "No process used offramp. If it is an OpenCL program, see whether `offramp doctor` \
            finds the driver.\n"
            .into();
    }
    let mut text: String = SECTIONS.iter().map(|section| section.text(summary)).collect();
    if summary.of("kernel").is_empty() {
        text += "\nNo kernel finished.\n";
    }
    if summary.processes > 1 {
        text += &format!("\nThese are the sums of {} processes.\n", summary.processes);
    }
    text
}

pub(super) fn json(summary: &Summary) -> Value {
    let row = |(key, total): (&Key, &Total)| {
        json!({
            "name": key.name,
            "device": key.device,
            "calls": total.calls,
            "total_seconds": total.time,
            "mean_seconds": total.mean(),
            "min_seconds": total.shortest,
            "max_seconds": total.longest,
            "bytes": (total.bytes > 0).then_some(total.bytes),
        })
    };
    let section = |section: &Section| {
        (section.key.to_owned(), summary.of(section.category).into_iter().map(row).collect())
    };
    let mut report: Map<String, Value> = SECTIONS.iter().map(section).collect();
    report.insert("processes".into(), summary.processes.into());
    report.into()
}

impl Section {
    fn text(&self, summary: &Summary) -> String {
        let rows = summary.of(self.category);
        let Some((first, _)) = rows.first() else { return String::new() };
        let whole: f64 = rows.iter().map(|(_, total)| total.time).sum();
        let words: Vec<&str> =
            [self.heading].into_iter().chain(first.device.as_ref().map(|_| "device")).collect();
        let moves_bytes = rows.iter().any(|(_, total)| total.bytes > 0);
        let [left, right] = if moves_bytes { ["bytes", "rate"] } else { ["min", "max"] };
        let mut table = Table::new(&words, &["calls", "total", "share", "mean", left, right]);
        for (key, total) in rows.iter().take(self.most_rows) {
            let share = format!("{:.0}%", 100.0 * total.time / whole.max(f64::MIN_POSITIVE));
            let figures = [total.calls.to_string(), time(total.time), share, time(total.mean())];
            let last = if moves_bytes {
                [size(total.bytes), rate(total.bytes as f64 / total.time, "B")]
            } else {
                [time(total.shortest), time(total.longest)]
            };
            let words = [key.name.clone()].into_iter().chain(key.device.clone());
            table.push(words.chain(figures).chain(last));
        }
        match rows.len().saturating_sub(self.most_rows) {
            0 => format!("\n{table}"),
            more => format!("\n{table}{FAINT}and {}, in --json{FAINT:#}\n", count(more, "other")),
        }
    }
}

//! The totals of a timeline.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::trace::Event;

#[derive(Default)]
pub(super) struct Summary {
    pub(super) processes: usize,
    totals: BTreeMap<Key, Total>,
    /// The last slice of each track, which may be continued.
    open: HashMap<(u64, u64), Call>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    category: String,
    pub(super) name: String,
    /// `None` for what happens on the program's threads.
    pub(super) device: Option<String>,
}

struct Call {
    key: Key,
    seconds: f64,
    bytes: u64,
}

/// Times are in seconds.
pub(super) struct Total {
    pub(super) calls: u64,
    pub(super) time: f64,
    pub(super) shortest: f64,
    pub(super) longest: f64,
    pub(super) bytes: u64,
}

impl Total {
    pub(super) fn mean(&self) -> f64 {
        self.time / self.calls as f64
    }
}

impl Summary {
    pub(super) fn add(&mut self, event: &Event) {
        self.processes += usize::from(event.starts_process());
        let Some(seconds) = event.dur.map(|microseconds| microseconds / 1e6) else { return };
        let bytes = event.args.get("bytes").and_then(Value::as_u64).unwrap_or(0);
        let device = event.args.get("device").and_then(Value::as_str).map(str::to_owned);
        let key = Key { category: event.cat.clone(), name: event.name.clone(), device };
        let track = (event.pid, event.tid);
        match self.open.get_mut(&track) {
            Some(call) if call.key == key && event.args.contains_key("continued") => {
                call.seconds += seconds;
                call.bytes = call.bytes.saturating_add(bytes);
            }
            _ => {
                let ended = self.open.insert(track, Call { key, seconds, bytes });
                ended.into_iter().for_each(|call| self.count(call));
            }
        }
    }

    /// Counts what is still open.
    pub(super) fn finish(&mut self) {
        std::mem::take(&mut self.open).into_values().for_each(|call| self.count(call));
    }

    fn count(&mut self, Call { key, seconds, bytes }: Call) {
        let none = Total { calls: 0, time: 0.0, shortest: seconds, longest: seconds, bytes: 0 };
        let total = self.totals.entry(key).or_insert(none);
        total.calls += 1;
        total.time += seconds;
        total.shortest = total.shortest.min(seconds);
        total.longest = total.longest.max(seconds);
        total.bytes = total.bytes.saturating_add(bytes);
    }

    /// The totals of one category, the longest first.
    pub(super) fn of(&self, category: &str) -> Vec<(&Key, &Total)> {
        let mut rows: Vec<_> =
            self.totals.iter().filter(|row| row.0.category == category).collect();
        rows.sort_by(|a, b| b.1.time.total_cmp(&a.1.time));
        rows
    }
}

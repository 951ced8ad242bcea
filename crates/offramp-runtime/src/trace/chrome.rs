//! A subscriber that writes the Trace Event Format, which Perfetto and Chrome open.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Write as _};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use offramp_core::sync::Mutex;
use serde_json::{Value as Json, json};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Event, Metadata, Subscriber};

use super::file::TraceFile;
use crate::select;

/// A queue's track is that of a thread with a number above any that Linux gives out.
const FIRST_QUEUE_TRACK: u64 = 1 << 23;
/// Past this many, tracks are forgotten, and named again when they are next used.
const MOST_NAMED: usize = 4096;

pub(super) struct Writer {
    epoch: Instant,
    next_id: AtomicU64,
    /// `None` in a forked child, which has a writer of its own.
    state: Mutex<Option<State>>,
}

struct State {
    file: TraceFile,
    process: u32,
    named: HashSet<u64>,
    open: HashMap<u64, Slice>,
}

/// A stretch of one track. Its text is JSON.
#[derive(Default)]
struct Slice {
    name: String,
    category: String,
    track: u64,
    start_ns: u64,
    duration_ns: u64,
    device: String,
    /// The other fields, each behind a comma.
    args: String,
}

impl Writer {
    pub(super) fn new(file: TraceFile, epoch: Instant) -> Self {
        let (named, open) = Default::default();
        let mut state = State { file, process: std::process::id(), named, open };
        let rank = select::world_rank().map(|rank| format!(" (rank {rank})")).unwrap_or_default();
        let zero = (SystemTime::now() - epoch.elapsed()).duration_since(UNIX_EPOCH);
        let zero = zero.unwrap_or_default().as_micros() as u64;
        let args = json!({ "name": command_name("self") + &rank, "zero_unix_us": zero });
        state.describe("process_name", state.process.into(), &args);
        state.file.flush();
        let writer = Self { epoch, next_id: AtomicU64::new(1), state: Mutex::per_process(None) };
        *writer.state.lock() = Some(state);
        writer
    }

    pub(super) fn flush(&self) {
        self.with_state(|state| state.file.flush());
    }

    pub(super) fn stop_buffering(&self) {
        self.with_state(|state| state.file.stop_buffering());
    }

    fn with_state(&self, action: impl FnOnce(&mut State)) {
        if let Some(state) = &mut *self.state.lock() {
            action(state);
        }
    }

    fn now_ns(&self) -> u64 {
        self.epoch.elapsed().as_nanos() as u64
    }
}

impl State {
    fn describe(&mut self, what: &str, track: u64, args: &Json) {
        let process = self.process;
        self.file.push(&format!(
            r#"{{"ph":"M","pid":{process},"tid":{track},"name":"{what}","args":{args}}}"#
        ));
    }

    fn write(&mut self, slice: &Slice, track_name: impl FnOnce() -> String) {
        let Slice { name, category, track, .. } = slice;
        if self.named.len() > MOST_NAMED {
            self.named.clear();
        }
        if self.named.insert(*track) {
            self.describe("thread_name", *track, &json!({ "name": track_name() }));
        }
        let (start, duration) = (Micros(slice.start_ns), Micros(slice.duration_ns));
        let (process, args) = (self.process, slice.args.trim_start_matches(','));
        self.file.push(&format!(
            r#"{{"ph":"X","pid":{process},"tid":{track},"cat":{category},"name":{name},"ts":{start},"dur":{duration},"args":{{{args}}}}}"#
        ));
    }
}

impl Subscriber for Writer {
    // Sites hand their spans and events to the writer themselves. Showing interest would only wake
    // the program's other callsites.
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::never()
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::OFF)
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        false
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let category = Json::from(span.metadata().name()).to_string();
        // SAFETY: the call has no conditions.
        let thread = unsafe { libc::gettid() };
        let mut slice = Slice { category, track: thread as u64, ..Slice::default() };
        span.record(&mut slice);
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.with_state(|state| state.open.entry(id).or_insert(slice).start_ns = self.now_ns());
        Id::from_u64(id)
    }

    fn try_close(&self, id: Id) -> bool {
        let now = self.now_ns();
        self.with_state(|state| {
            if let Some(mut slice) = state.open.remove(&id.into_u64()) {
                slice.duration_ns = now - slice.start_ns;
                state.write(&slice, || command_name("thread-self"));
            }
        });
        true
    }

    fn event(&self, event: &Event<'_>) {
        let mut slice = Slice::default();
        event.record(&mut slice);
        let queue = slice.track;
        slice.track += FIRST_QUEUE_TRACK;
        self.with_state(|state| state.write(&slice, || format!("{} queue {queue}", slice.device)));
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

impl Slice {
    fn add(&mut self, field: &Field, value: Json) {
        let _ = write!(self.args, r#","{field}":{value}"#);
    }
}

impl Visit for Slice {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "queue" => self.track = value,
            "start_ns" => self.start_ns = value,
            "duration_ns" => self.duration_ns = value,
            _ => self.add(field, value.into()),
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "name" => self.name = Json::from(value).to_string(),
            "kind" => self.category = Json::from(value).to_string(),
            "device" => {
                value.clone_into(&mut self.device);
                self.add(field, value.into());
            }
            _ => self.add(field, value.into()),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

/// Nanoseconds in the format's unit.
struct Micros(u64);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// The name that `ps` shows for the process (`self`) or the thread (`thread-self`).
fn command_name(whose: &str) -> String {
    let name = std::fs::read(format!("/proc/{whose}/comm")).unwrap_or_default();
    String::from_utf8_lossy(&name).trim_end().to_owned()
}

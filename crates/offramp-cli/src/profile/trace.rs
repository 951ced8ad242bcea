//! Reading and joining trace files, an event at a time: they can be larger than memory.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, BufWriter, Write as _};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

const EVENTS: &str = "traceEvents";
/// In a process's name: the time of day at which its timestamps are zero.
const ZERO: &str = "zero_unix_us";

/// An event of the Trace Event Format. Times are in microseconds.
#[derive(Deserialize, Serialize)]
pub(super) struct Event {
    ph: String,
    pub(super) pid: u64,
    pub(super) tid: u64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) cat: String,
    pub(super) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    ts: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) dur: Option<f64>,
    #[serde(default)]
    pub(super) args: Map<String, Value>,
}

impl Event {
    pub(super) fn starts_process(&self) -> bool {
        self.ph == "M" && self.name == "process_name"
    }
}

/// Calls `visit` with each event of the file. That of a process which was killed in the middle of
/// a write has no end, and gives the events that it has.
pub(super) fn read(path: &Path, mut visit: impl FnMut(Event) -> Result<()>) -> Result<()> {
    let mut has_any = false;
    let visit = |event| {
        has_any = true;
        visit(event)
    };
    let mut reader = serde_json::Deserializer::from_reader(BufReader::new(File::open(path)?));
    let outcome = reader.deserialize_map(&mut Events(visit));
    match outcome {
        Err(error) if error.is_eof() && has_any => {
            crate::output::note(format_args!("warning: {} ends early\n", path.display()));
            Ok(())
        }
        outcome => outcome.context("it is not a trace that offramp wrote"),
    }
}

/// Writes the events of `files` as one timeline.
pub(super) fn merge(files: &[PathBuf], path: &Path) -> Result<()> {
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let mut out = BufWriter::new(tempfile::tempfile_in(directory.unwrap_or(".".as_ref()))?);
    let mut zeros = Vec::new();
    for file in files {
        read(file, |event| {
            zeros.extend(event.args.get(ZERO).and_then(Value::as_u64));
            Ok(())
        })?;
    }
    let first = zeros.into_iter().min().unwrap_or(0);
    write!(out, r#"{{"displayTimeUnit":"ns","{EVENTS}":["#)?;
    let mut separator = "\n";
    let mut delay = 0;
    for file in files {
        read(file, |mut event| {
            if let Some(zero) = event.args.get_mut(ZERO) {
                delay = std::mem::replace(zero, first.into()).as_u64().unwrap_or(first) - first;
            }
            event.ts = event.ts.map(|ts| ((ts + delay as f64) * 1e3).round() / 1e3);
            out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
            Ok(serde_json::to_writer(&mut out, &event)?)
        })?;
    }
    writeln!(out, "\n]}}")?;
    // Only now is `path` touched, since it may be one of `files`.
    let mut whole = out.into_inner()?;
    std::io::Seek::rewind(&mut whole)?;
    std::io::copy(&mut whole, &mut File::create(path)?)?;
    Ok(())
}

/// Visits the file's object, and the list of events in it.
struct Events<F>(F);

impl<'de, F: FnMut(Event) -> Result<()>> Visitor<'de> for &mut Events<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object with a list of `{EVENTS}`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let mut has_events = false;
        while let Some(key) = object.next_key::<String>()? {
            if key == EVENTS {
                object.next_value_seed(&mut *self)?;
                has_events = true;
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        if has_events { Ok(()) } else { Err(de::Error::missing_field(EVENTS)) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(event) = list.next_element()? {
            (self.0)(event).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

impl<'de, F: FnMut(Event) -> Result<()>> DeserializeSeed<'de> for &mut Events<F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, events: D) -> Result<(), D::Error> {
        events.deserialize_seq(self)
    }
}

//! What a command is, in the words of the timeline.

use std::time::Duration;

use offramp_core::{Grid, MemoryKind};
use tracing::field::{Value, display};

use super::site::COMMAND;
use crate::{Device, Kernel, Location};

/// Describes one command.
#[derive(Clone)]
pub(crate) struct Work {
    kind: &'static str,
    name: String,
    bytes: Option<usize>,
    grid: Option<Grid>,
    continued: bool,
    /// Whether it is the first of a recording.
    pub(super) starts_replay: bool,
    /// If it is the last of a recording, how many commands that has.
    pub(super) ends_replay: Option<usize>,
}

impl Work {
    fn new(kind: &'static str, name: impl Into<String>) -> Self {
        Self {
            kind,
            name: name.into(),
            bytes: None,
            grid: None,
            continued: false,
            starts_replay: false,
            ends_replay: None,
        }
    }

    pub(crate) fn launch(kernel: &Kernel, grid: Grid) -> Self {
        Self { grid: Some(grid), ..Self::new("kernel", kernel.name()) }
    }

    pub(crate) fn copy(dst: Location, src: Location, bytes: usize) -> Self {
        let name = format!("copy {} to {}", place(src), place(dst));
        Self { bytes: Some(bytes), ..Self::new("copy", name) }
    }

    pub(crate) fn fill(bytes: usize) -> Self {
        Self { bytes: Some(bytes), ..Self::new("copy", "fill") }
    }

    pub(crate) fn zero(bytes: usize) -> Self {
        Self { bytes: Some(bytes), ..Self::new("copy", "zero new memory") }
    }

    pub(crate) fn callback() -> Self {
        Self::new("callback", "host callback")
    }

    pub(super) fn replay(commands: usize) -> Self {
        let plural = if commands == 1 { "" } else { "s" };
        Self::new("replay", format!("replay of {commands} command{plural}"))
    }

    /// Says whether it is a further piece of what the caller sees as one launch or copy.
    pub(crate) fn continued(self, continued: bool) -> Self {
        Self { continued, ..self }
    }

    /// Marks the ends of a recording, so that the trace can show each replay around its commands.
    pub(crate) fn mark_recording<'a>(pieces: impl Iterator<Item = &'a mut Self>) {
        let mut pieces: Vec<&mut Self> = pieces.collect();
        let commands = pieces.iter().filter(|piece| !piece.continued).count();
        if let Some(first) = pieces.first_mut() {
            first.starts_replay = true;
        }
        if let Some(last) = pieces.last_mut() {
            last.ends_replay = Some(commands);
        }
    }

    /// Tells the listeners that it ran from `start` to `end` of the timeline.
    pub(super) fn report(&self, device: Device, queue: u64, start: Duration, end: Duration) {
        fn optional(value: &Option<impl Value>) -> Option<&dyn Value> {
            value.as_ref().map(|value| value as _)
        }
        let shape = |[x, y, z]: [u32; 3]| display(format!("{x}x{y}x{z}"));
        let [start_ns, duration_ns] = [start, end - start].map(|time| time.as_nanos() as u64);
        COMMAND.event([
            Some(&self.name),
            Some(&self.kind),
            Some(&device.id()),
            Some(&queue),
            Some(&start_ns),
            Some(&duration_ns),
            optional(&self.bytes),
            optional(&self.grid.map(|grid| shape(grid.groups))),
            optional(&self.grid.map(|grid| shape(grid.group_size))),
            optional(&self.continued.then_some(true)),
        ]);
    }
}

fn place(location: Location) -> &'static str {
    match location.kind() {
        None => "host",
        Some(MemoryKind::Device) => "device",
        Some(MemoryKind::Pinned) => "pinned",
        Some(MemoryKind::Managed) => "managed",
    }
}

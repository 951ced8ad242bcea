//! A device's times on the host's clock.
//!
//! A driver tells only the time between two of its events. So each device has an anchor: an event
//! whose moment the host has seen.

use std::time::{Duration, Instant};

use offramp_core::sync::Mutex;
use offramp_core::{Error, EventKind, Result};

use crate::event::Marker;
use crate::{Device, Event};

/// A GPU's clock drifts from the host's, and its driver gives intervals as 32-bit floats.
const GPU_ANCHOR_LIFE: Duration = Duration::from_secs(1);
/// Of this many tries at an anchor, the quickest is the most exact.
const TRIES: usize = 4;

static ANCHORS: Mutex<Vec<Anchor>> = Mutex::per_process(Vec::new());

#[derive(Clone)]
struct Anchor {
    event: Event,
    /// When the host saw it complete, which is never before it did.
    seen: Instant,
}

impl Anchor {
    fn of(device: Device) -> Result<Self> {
        let mut anchors = ANCHORS.lock();
        anchors.retain(|anchor| {
            anchor.event.device().has_host_memory() || anchor.seen.elapsed() < GPU_ANCHOR_LIFE
        });
        if let Some(anchor) = anchors.iter().find(|anchor| anchor.event.device() == device) {
            return Ok(anchor.clone());
        }
        let anchor = Self::take(device)?;
        anchors.push(anchor.clone());
        Ok(anchor)
    }

    fn take(device: Device) -> Result<Self> {
        let queue = device.queue()?;
        let attempt = || -> Result<(Duration, Self)> {
            let before = Instant::now();
            let event = queue.event(EventKind::Timed)?;
            event.wait(None)?;
            let seen = Instant::now();
            Ok((seen - before, Self { event, seen }))
        };
        let mut best = attempt()?;
        for _ in 1..TRIES {
            best = std::cmp::min_by_key(best, attempt()?, |(taken, _)| *taken);
        }
        Ok(best.1)
    }
}

impl Event {
    /// Waits for a timed event, and gives the moment at which the device reached it. That can be
    /// late by as long as the device takes to report an event.
    ///
    /// # Errors
    /// As [`Event::since`].
    pub fn timestamp(&self) -> Result<Instant> {
        self.wait(None)?;
        let anchor = Anchor::of(self.device())?;
        Ok(anchor.seen + self.since(&anchor.event)? - anchor.event.since(self)?)
    }
}

/// When `device` reached two of its markers. Unlike [`Event::timestamp`], it minds no failure of
/// their queue, which stays for the program to find.
///
/// # Safety
/// Both are timed and complete.
pub(crate) unsafe fn interval(
    device: Device,
    start: &Marker,
    end: &Marker,
) -> Result<(Instant, Instant)> {
    let anchor = Anchor::of(device)?;
    let anchored = anchor.event.marker()?;
    anchored.wait(None)?;
    let [Some(zero), Some(start), Some(end)] = [&*anchored, start, end].map(Marker::raw) else {
        return Err(Error::Driver("an event could not be recorded".into()));
    };
    // SAFETY: all three are timed and complete, and their markers keep them alive.
    let elapsed = |from, to| unsafe { device.backend().elapsed(from, to) };
    let started = anchor.seen + elapsed(zero, start)? - elapsed(start, zero)?;
    Ok((started, started + elapsed(start, end)?))
}

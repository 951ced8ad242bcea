//! What a process keeps while it is traced, and the thread that collects times and flushes.

use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Once, OnceLock};
use std::time::{Duration, Instant};

use offramp_core::fork;
use offramp_core::sync::{Condvar, Mutex};
use tracing::Dispatch;

use super::Track;
use super::chrome::Writer;
use super::file::TraceFile;
use crate::{Device, log};

/// A process that is killed loses about this much of its timeline.
const PERIOD: Duration = Duration::from_millis(50);
/// At exit, the time that the marker behind a finished command gets to finish too.
const LAST_MARKER: Duration = Duration::from_millis(10);
/// The longest that a collector which is stuck in a driver delays the exit.
const LONGEST_EXIT: Duration = Duration::from_secs(5);

/// True until `OFFRAMP_TRACE` has been read, so that the first call reads it.
static MAY_WRITE: AtomicBool = AtomicBool::new(true);
static FIRST: OnceLock<Session> = OnceLock::new();
/// Points at a cell that is never freed. A forked child gets a new one.
static CURRENT: AtomicPtr<OnceLock<Session>> = AtomicPtr::new((&raw const FIRST).cast_mut());

pub(super) struct Session {
    /// The timeline's zero.
    pub(super) epoch: Instant,
    writer: Option<Dispatch>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    phase: Phase,
    tracks: Vec<Arc<Track>>,
    /// How many tracks there have been.
    numbered: u64,
    devices: Vec<Device>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    NoCollector,
    Collecting,
    Exiting,
    Ended,
}

#[inline(always)]
pub(super) fn may_write() -> bool {
    MAY_WRITE.load(Ordering::Relaxed)
}

fn cell() -> &'static OnceLock<Session> {
    // SAFETY: it points at a static or at a leaked box, and nothing writes through it.
    unsafe { &*CURRENT.load(Ordering::Acquire) }
}

pub(super) fn current() -> &'static Session {
    fork::get_or_init_unchecked(cell(), Session::start)
}

impl Session {
    fn start() -> Self {
        let epoch = Instant::now();
        // A trace that cannot be written is no reason to refuse work.
        let file = TraceFile::from_env().inspect_err(log::complain).ok().flatten();
        let writer = file.map(|file| Dispatch::new(Writer::new(file, epoch)));
        MAY_WRITE.store(writer.is_some(), Ordering::Relaxed);
        let mut state = State::default();
        if writer.is_some() {
            state.start_collector();
        }
        Self { epoch, writer, state: Mutex::new(state), changed: Condvar::new() }
    }

    pub(super) fn writer(&self) -> Option<Dispatch> {
        self.writer.clone()
    }

    /// Collects the times of `track` from now on, and gives its number.
    pub(super) fn add(&self, track: Arc<Track>) -> u64 {
        let mut state = self.state.lock();
        state.start_collector();
        if !state.devices.contains(&track.device) {
            state.devices.push(track.device);
            // Handlers run last to first, and this device's driver has registered its own by now.
            finish_at_exit();
        }
        state.tracks.push(track);
        state.numbered += 1;
        state.numbered
    }

    /// Has the collector look now.
    pub(super) fn hurry(&self) {
        self.changed.notify_all();
    }

    fn collect_until_exit(&self) {
        let mut state = self.state.lock();
        while state.phase != Phase::Ended {
            if state.phase == Phase::Collecting {
                state = self.changed.wait_for(&self.state, state, PERIOD);
            }
            let is_last = state.phase == Phase::Exiting;
            state.tracks.retain(|track| Arc::strong_count(track) > 1 || !track.is_empty());
            let tracks = state.tracks.clone();
            drop(state);

            let deadline = Instant::now() + if is_last { LAST_MARKER } else { Duration::ZERO };
            tracks.into_iter().for_each(|track| track.collect(deadline));
            self.with_writer(Writer::flush);

            state = self.state.lock();
            if is_last {
                state.phase = Phase::Ended;
            }
        }
        self.changed.notify_all();
    }

    /// The collector does the last round, since the exiting thread has lost its thread-locals.
    fn finish(&self) {
        let mut state = self.state.lock();
        if state.phase == Phase::Collecting {
            state.phase = Phase::Exiting;
            self.changed.notify_all();
            let asked = Instant::now();
            while state.phase != Phase::Ended && asked.elapsed() < LONGEST_EXIT {
                state = self.changed.wait_for(&self.state, state, PERIOD);
            }
        }
        drop(state);
        // Destructors that run later may still make calls.
        self.with_writer(Writer::stop_buffering);
    }

    fn with_writer(&self, action: fn(&Writer)) {
        if let Some(writer) = self.writer.as_ref().and_then(Dispatch::downcast_ref) {
            action(writer);
        }
    }
}

impl State {
    fn start_collector(&mut self) {
        if self.phase != Phase::NoCollector {
            return;
        }
        let thread = std::thread::Builder::new().name("offramp-trace".into());
        match thread.spawn(|| current().collect_until_exit()) {
            Ok(_) => self.phase = Phase::Collecting,
            Err(error) => log::complain(&format_args!("cannot start the trace's thread: {error}")),
        }
        finish_at_exit();
        restart_at_fork();
    }
}

fn finish_at_exit() {
    extern "C" fn finish() {
        if let Some(session) = cell().get() {
            session.finish();
        }
    }
    // SAFETY: the handler may run on any thread and any number of times.
    unsafe { libc::atexit(finish) };
}

/// A forked child has no collector, and must not write its parent's file.
fn restart_at_fork() {
    extern "C" fn restart() {
        CURRENT.store(Box::into_raw(Box::default()), Ordering::Release);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler takes no lock but the allocator's, which the C library resets at a fork.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(restart)) });
}

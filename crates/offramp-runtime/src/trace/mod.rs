//! The timeline: API calls and compiles as `tracing` spans, and each command's time on its device
//! as an event.
//!
//! - **There are two listeners**: the program's own subscriber, and the writer of `OFFRAMP_TRACE`.
//!   The writer is a subscriber that is never installed, so the program's place stays free.
//! - **With no listener, a call costs two loads.** A queue decides when it is made whether it is
//!   timed, so its commands cost nothing.
//! - **Nobody waits for a time.** A thread collects those of finished commands, and flushes the file.

mod chrome;
mod file;
mod session;
mod site;
mod track;
mod work;

use std::fmt;

use tracing::span::EnteredSpan;

use self::site::{CALL, COMMAND, COMPILE};
pub(crate) use self::track::Track;
pub(crate) use self::work::Work;

/// A slice of the calling thread's track, which ends when this is dropped.
#[must_use = "the slice ends when this is dropped"]
pub struct Span(Option<Box<[Option<EnteredSpan>; 2]>>);

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn close(spans: Box<[Option<EnteredSpan>; 2]>) {
            drop(spans);
        }
        if let Some(spans) = self.0.take() {
            close(spans);
        }
    }
}

/// Puts a call of the API function `name` on the timeline.
#[inline(always)]
pub fn call(name: &'static str) -> Span {
    #[cold]
    #[inline(never)]
    fn open(name: &'static str) -> Span {
        Span(CALL.span([Some(&name)]))
    }
    if site::anyone_may_listen() { open(name) } else { Span(None) }
}

/// Puts a step of compiling or loading on the timeline, such as `compile saxpy`.
pub fn compile(name: fmt::Arguments<'_>) -> Span {
    Span(COMPILE.span([Some(&name)]))
}

/// Whether anybody wants the times of commands.
pub(crate) fn times_commands() -> bool {
    COMMAND.is_heard()
}

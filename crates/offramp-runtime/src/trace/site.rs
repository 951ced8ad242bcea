//! The `tracing` callsites of the timeline.
//!
//! `tracing`'s macros reach only the thread's default subscriber. Making the writer that default,
//! even for a moment, would end the forwarding to `log` that some programs rely on.

use tracing::level_filters::LevelFilter;
use tracing::span::EnteredSpan;
use tracing_core::callsite::{Callsite as _, DefaultCallsite};
use tracing_core::field::{Value, ValueSet};
use tracing_core::metadata::Kind;
use tracing_core::{Dispatch, Event, Level, Metadata, dispatcher};

use super::session;

/// A kind of span or event with `N` fields. The first is its name on the timeline.
pub(super) struct Site<const N: usize>(&'static DefaultCallsite);

macro_rules! site {
    ($kind:ident, $level:ident, $target:literal, $name:literal, [$($field:literal),*]) => {{
        static CALLSITE: DefaultCallsite = DefaultCallsite::new(&METADATA);
        static METADATA: Metadata<'static> = tracing_core::metadata! {
            name: $name,
            target: $target,
            level: Level::$level,
            fields: &[$($field),*],
            callsite: &CALLSITE,
            kind: Kind::$kind,
        };
        Site(&CALLSITE)
    }};
}

pub(super) static CALL: Site<1> = site!(SPAN, TRACE, "offramp::api", "api", ["name"]);
pub(super) static COMPILE: Site<1> = site!(SPAN, DEBUG, "offramp::compile", "compile", ["name"]);
pub(super) static COMMAND: Site<10> = site!(
    EVENT,
    TRACE,
    "offramp::device",
    "command",
    [
        "name",
        "kind",
        "device",
        "queue",
        "start_ns",
        "duration_ns",
        "bytes",
        "groups",
        "group_size",
        "continued"
    ]
);

/// False if a site of the lowest level certainly has no listener.
#[inline(always)]
pub(super) fn anyone_may_listen() -> bool {
    session::may_write() || LevelFilter::current() >= Level::TRACE
}

impl<const N: usize> Site<N> {
    pub(super) fn is_heard(&self) -> bool {
        self.listeners().iter().any(Option::is_some)
    }

    /// Enters a span of each listener, if there is any.
    pub(super) fn span(
        &self,
        values: [Option<&dyn Value>; N],
    ) -> Option<Box<[Option<EnteredSpan>; 2]>> {
        let listeners = self.listeners();
        let enter = |listener: Dispatch| {
            self.with_values(values, |values| {
                tracing::Span::new_with(self.metadata(), values, &listener).entered()
            })
        };
        let is_heard = listeners.iter().any(Option::is_some);
        is_heard.then(|| Box::new(listeners.map(|listener| listener.map(enter))))
    }

    pub(super) fn event(&self, values: [Option<&dyn Value>; N]) {
        self.with_values(values, |values| {
            for listener in self.listeners().into_iter().flatten() {
                listener.event(&Event::new(self.metadata(), values));
            }
        });
    }

    fn metadata(&self) -> &'static Metadata<'static> {
        self.0.metadata()
    }

    /// The writer of `OFFRAMP_TRACE`, and the program's subscriber if it wants this site.
    fn listeners(&self) -> [Option<Dispatch>; 2] {
        let writer = session::current().writer();
        let metadata = self.metadata();
        let may_want = LevelFilter::current() >= *metadata.level() && !self.0.interest().is_never();
        let wanting = |own: &Dispatch| own.enabled(metadata).then(|| own.clone());
        [writer, may_want.then(|| dispatcher::get_default(wanting)).flatten()]
    }

    fn with_values<R>(
        &self,
        values: [Option<&dyn Value>; N],
        action: impl FnOnce(&ValueSet<'_>) -> R,
    ) -> R {
        let set = self.metadata().fields();
        let mut fields = set.iter();
        let fields: [_; N] = std::array::from_fn(|_| fields.next().expect("a site has N fields"));
        let pairs: [_; N] = std::array::from_fn(|index| (&fields[index], values[index]));
        action(&set.value_set(&pairs))
    }
}

//! `OFFRAMP_LOG`, for programs that have no `tracing` subscriber of their own, as C programs do not.

use std::fmt::Display;
use std::io::Write as _;

use offramp_core::setting;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer as _;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt as _;

/// Every target of ours starts with this.
const OURS: &str = "offramp";
const FILTERS: &str = "a level (`off`, `error`, `warn`, `info`, `debug` or `trace`), or a list of \
    levels for parts of offramp, such as `warn,offramp_cache=debug,offramp::api=trace`";

/// Prints offramp's events to the standard error stream, if the variable asks for them.
pub(crate) fn start() {
    match setting::read("OFFRAMP_LOG", FILTERS, parse) {
        Ok(Some(filter)) if filter.iter().any(|(_, level)| level != LevelFilter::OFF) => {
            let printer = tracing_subscriber::fmt::layer()
                .without_time()
                .with_span_events(FmtSpan::NEW)
                .with_writer(std::io::stderr);
            // It fails if the program has a subscriber, which then gets the events itself.
            let _ = tracing::subscriber::set_global_default(
                tracing_subscriber::registry().with(printer.with_filter(filter)),
            );
        }
        Ok(_) => {}
        // A wrong filter is no reason to refuse work.
        Err(error) => complain(&error),
    }
}

/// Prints a problem with a setting that no caller can be told of. The user asked for something by
/// setting it, so this is not unasked output.
pub(crate) fn complain(problem: &impl Display) {
    let _ = writeln!(std::io::stderr(), "offramp: {problem}");
}

/// A bare level stands for all of offramp, and not for the program's other libraries.
fn parse(text: &str) -> Option<Targets> {
    let text = text.split_whitespace().collect::<String>().to_lowercase().replace('-', "_");
    let directives: Vec<&str> = text.split(',').filter(|part| !part.is_empty()).collect();
    let given: Targets = directives.join(",").parse().ok()?;
    let is_ours = given.iter().all(|(target, _)| target.starts_with(OURS));
    let everywhere = given.default_level().map(|level| (OURS, level));
    is_ours.then(|| Targets::new().with_targets(everywhere).with_targets(given.iter()))
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::parse;

    #[test]
    fn a_level_covers_offramp_alone() {
        let filter = parse("Info").unwrap();
        assert!(filter.would_enable("offramp_cache::store", &Level::INFO));
        assert!(!filter.would_enable("offramp_cache::store", &Level::DEBUG));
        assert!(!filter.would_enable("hyper", &Level::ERROR));
    }

    #[test]
    fn parts_have_levels_of_their_own() {
        let filter = parse("warn, offramp-cache = DEBUG, offramp::api,").unwrap();
        assert!(filter.would_enable("offramp_cache::store", &Level::DEBUG));
        assert!(filter.would_enable("offramp::api", &Level::TRACE));
        assert!(!filter.would_enable("offramp_runtime", &Level::INFO));
    }

    #[test]
    fn a_misspelt_level_is_not_taken_for_a_target() {
        assert!(parse("verbose").is_none() && parse("offramp=loud").is_none());
    }
}

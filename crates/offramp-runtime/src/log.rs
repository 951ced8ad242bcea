//! `OFFRAMP_LOG`, for programs that have no `tracing` subscriber of their own, as C programs do not.

use std::io::Write as _;

use offramp_core::setting;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt as _;

/// Prints offramp's events to the standard error stream, if the variable asks for them.
pub(crate) fn start() {
    let levels = "`off`, `warn`, `info` or `debug`";
    match setting::read("OFFRAMP_LOG", levels, |text| text.parse::<LevelFilter>().ok()) {
        Ok(None) => {}
        Ok(Some(level)) => {
            let printer =
                tracing_subscriber::fmt::layer().without_time().with_writer(std::io::stderr);
            let ours = Targets::new().with_target("offramp", level);
            // It fails if the program has a subscriber, which then gets the events itself.
            let _ = tracing::subscriber::set_global_default(
                tracing_subscriber::registry().with(printer).with(ours),
            );
        }
        // A wrong level is no reason to refuse work, and output was asked for.
        Err(error) => drop(writeln!(std::io::stderr(), "offramp: {error}")),
    }
}

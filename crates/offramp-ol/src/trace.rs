//! `OFFLOAD_TRACE`: a line for each call on the standard error stream, in upstream's form.

use std::fmt::Debug;
use std::io::{self, Write as _};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::status::Result;

static ENABLED: AtomicBool = AtomicBool::new(false);

/// Any value turns tracing on, even `0`.
pub(crate) fn read_setting() {
    ENABLED.store(std::env::var_os("OFFLOAD_TRACE").is_some(), Ordering::Relaxed);
}

pub(crate) fn is_enabled() -> bool {
    ENABLED.load(Ordering::Relaxed)
}

#[cold]
pub(crate) fn print(function: &str, args: &[(&str, &dyn Debug)], result: &Result) {
    let args: Vec<_> =
        args.iter().map(|(name, value)| format!(".{name} = {}", show(value))).collect();
    let outcome = match result {
        Ok(()) => "OL_SUCCESS".to_owned(),
        Err(failure) => {
            format!(
                "{:?}\n     *Error Details* {}",
                failure.code,
                failure.details.replace('\n', "; ")
            )
        }
    };
    // One write, so that threads do not mix their lines. A closed stream is no reason to fail.
    let _ = io::stderr()
        .write_all(format!("---> {function}({})-> {outcome}\n", args.join(", ")).as_bytes());
}

/// An argument as C would spell it.
fn show(value: &dyn Debug) -> String {
    let text = format!("{value:?}");
    let is_null =
        |text: &str| text.strip_prefix("0x").is_some_and(|hex| hex.bytes().all(|b| b == b'0'));
    let callback = text.strip_prefix("Some(").and_then(|rest| rest.strip_suffix(')'));
    if text == "None" || is_null(&text) { "nullptr" } else { callback.unwrap_or(&text) }.to_owned()
}

//! What a build script tells Cargo.
//!
//! Cargo reads one instruction a line, so a user's text never reaches it with a line break inside.

use std::fmt::Write as _;

use crate::error::Result;
use crate::{Error, Output};

/// The variable that names clang.
const CLANG_VARIABLE: &str = "OFFRAMP_CLANG";

/// The instructions for the outcome of a build.
pub(crate) fn instructions(outcome: &Result<Output>) -> String {
    let mut text = String::new();
    match outcome {
        Ok(output) => {
            each_line(&mut text, "rerun-if-env-changed", CLANG_VARIABLE);
            for input in &output.inputs {
                each_line(&mut text, "rerun-if-changed", &input.to_string_lossy());
            }
            each_line(&mut text, "warning", &output.warnings);
        }
        // Cargo always runs a script again after a failure.
        Err(error) => each_line(&mut text, "error", &error.to_string()),
    }
    text
}

fn each_line(text: &mut String, instruction: &str, value: &str) {
    for line in value.split(['\n', '\r']).filter(|line| !line.is_empty()) {
        // Writing to a string cannot fail.
        let _ = writeln!(text, "cargo::{instruction}={line}");
    }
}

/// Refuses a path that an instruction cannot carry, since edits to it would go unnoticed.
pub(crate) fn check_watchable(path: &std::path::Path) -> Result<()> {
    match path.to_str() {
        Some(text) if !text.contains(['\n', '\r']) && text.trim_end() == text => Ok(()),
        _ => Err(Error::new(format!(
            "Cargo cannot watch {path:?}, whose name is not UTF-8, holds a line break or ends in \
             a space\nhelp: rename it"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::instructions;
    use crate::Error;

    #[test]
    fn a_message_cannot_become_an_instruction() {
        let error = Error::new("a.cl:1: bad\r\ncargo::rustc-link-lib=x\rcargo:rustc-cfg=y");
        assert_eq!(
            instructions(&Err(error)),
            "cargo::error=a.cl:1: bad\ncargo::error=cargo::rustc-link-lib=x\n\
             cargo::error=cargo:rustc-cfg=y\n"
        );
    }
}

//! Environment variables.

use crate::{Error, Result};

/// Reads `variable` through `parse`. An unset or empty variable is `None`.
///
/// # Errors
/// A value that `parse` refuses is reported with the variable's name and `expected`.
pub fn read<T>(
    variable: &'static str,
    expected: &'static str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>> {
    let Some(value) = std::env::var_os(variable) else { return Ok(None) };
    let value = value.to_string_lossy();
    match value.trim() {
        "" => Ok(None),
        text => parse(text).map(Some).ok_or_else(|| Error::InvalidSetting {
            variable,
            value: text.to_owned(),
            expected,
        }),
    }
}

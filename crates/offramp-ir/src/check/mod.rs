//! Checked mode.

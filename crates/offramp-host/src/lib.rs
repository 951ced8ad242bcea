//! The host CPU backend.

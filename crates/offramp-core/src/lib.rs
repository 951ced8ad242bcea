//! The words that every offramp crate shares.

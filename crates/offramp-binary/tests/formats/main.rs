//! Reads binaries that the real tools build from the sources in `kernels/`.
//!
//! `cargo xtask test` installs those tools and puts them on the path.

mod describe;
mod mutate;
mod samples;
mod select;

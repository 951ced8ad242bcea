//! The generator against real libraries: LLVM 19, LLVM 22 and the Rust toolchain's.

mod amd;
mod bitcode;
mod host;
mod library;
mod operations;
mod support;

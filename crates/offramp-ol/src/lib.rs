//! A drop-in replacement for LLVM 22's `libLLVMOffload.so.22.1`. See `docs/liboffload.md`.
//!
//! - **A translation only.** Bounds, launch limits, caching and ordering are the runtime's. This
//!   crate knows liboffload's objects, codes and queries, and the order of its checks.
//! - **Handles are not pointers.** Each is a generational index, so a stale, made-up or wrong-kind
//!   one is an error.
//! - **One table lists the API** (`exports`). It wraps each function, which returns a `Result`, in
//!   the check for `olInit`, the trace and the barrier against panics.
//! - **Types carry the caller's promises.** Only C can make an `Out` or an `In`, so using one is
//!   safe; a function that takes a bare pointer and a size is `unsafe`.

mod abi;
mod api;
mod exports;
mod info;
mod objects;
mod pointer;
mod status;
mod trace;

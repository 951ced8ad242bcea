//! Everything that depends on the operating system, which is Linux.

mod library;
pub(crate) mod machine;
mod mapping;
pub(crate) mod perf;
pub(crate) mod process;

pub(crate) use library::{open_library, open_library_file};
pub(crate) use mapping::{Access, HUGE_PAGE, Mapping, page_size};

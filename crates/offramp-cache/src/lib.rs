//! A disk cache for compiled kernels: bytes by key, within a size bound.
//!
//! ```
//! use offramp_cache::{Cache, Key};
//!
//! let directory = tempfile::tempdir()?;
//! let cache = Cache::new(directory.path(), 1 << 20);
//! let key = Key::of(&("native code", b"the portable code", "sm_90"));
//! assert_eq!(cache.get(key), None);
//! cache.put(key, b"the result");
//! assert_eq!(cache.get(key).as_deref(), Some(&b"the result"[..]));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! # Design
//! - **It cannot fail.** Whatever goes wrong on disk is a miss, and a line in the log.
//! - **It takes no lock**, so a stopped or killed process holds nobody up. An entry is one file,
//!   renamed into place when complete. Its checksum catches what a power cut or a bad disk does.
//! - **A hit reads one file.** The file's time of modification is its time of last use, and is
//!   refreshed at most once a minute.
//! - **A write lists no directory** until the cache is full, when it frees a quarter at once.
//! - **Every key holds the identity of this build**, so code from another build is never used.

mod key;
mod space;
mod store;

pub use key::Key;
pub use space::Usage;
pub use store::Cache;

//! Keeps a directory within its size bound, without a lock and without listing it on each write.
//!
//! The *length* of the ledger file is the number of blocks in use. A writer first appends one
//! byte for each block that it needs, which the kernel does atomically. So a writer that is
//! killed, or an entry that is replaced, only makes the ledger too high, and brings forward the
//! sweep that corrects it. A sweep misses the writes in flight; the next one counts them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Only files with these endings are ever removed: the directory may hold others.
pub(crate) const ENTRY_SUFFIX: &str = ".offramp";
pub(crate) const PARTIAL_SUFFIX: &str = ".offramp-partial";
const LEDGER: &str = "offramp-ledger";
/// The unit in which file systems commonly give out space.
const BLOCK: u64 = 4096;
/// A sweep frees one part in this many of the bound.
const SWEPT_FRACTION: u64 = 4;

/// An amount of cached data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// How many entries, with those that are being written.
    pub entries: u64,
    /// Their size as the bound counts it, in whole blocks.
    pub bytes: u64,
}

impl Usage {
    fn of(files: &[Described]) -> Self {
        let blocks: u64 = files.iter().map(|(_, blocks, _)| blocks).sum();
        Self { entries: files.len() as u64, bytes: blocks * BLOCK }
    }
}

/// A file's time of last use, size in blocks and path.
type Described = (SystemTime, u64, PathBuf);

pub(crate) fn usage(directory: &Path) -> io::Result<Usage> {
    Ok(Usage::of(&list(directory)?))
}

pub(crate) fn clear(directory: &Path) -> io::Result<Usage> {
    let files = list(directory)?;
    files.iter().try_for_each(|(_, _, path)| remove(path))?;
    remove(&directory.join(LEDGER))?;
    Ok(Usage::of(&files))
}

/// Accounts for a new file of `size` bytes, removing the least recently used to make room.
pub(crate) fn reserve(directory: &Path, size: u64, limit: u64) -> io::Result<()> {
    let (needed, capacity) = (size.div_ceil(BLOCK), limit / BLOCK);
    if needed > capacity {
        return Err(io::Error::other(format!("{size} bytes are more than its bound of {limit}")));
    }
    let mut ledger = File::options().append(true).create(true).open(directory.join(LEDGER))?;
    ledger.write_all(&vec![0; needed as usize])?;
    let before = ledger.metadata()?.len();
    let is_new = before == needed;
    if before > capacity || is_new {
        let kept = if is_new { capacity } else { capacity - capacity / SWEPT_FRACTION };
        let used = sweep(directory, kept.saturating_sub(needed))?;
        let added_meanwhile = ledger.metadata()?.len().saturating_sub(before);
        ledger.set_len(used + needed + added_meanwhile)?;
    }
    Ok(())
}

/// Removes files, oldest first, until at most `target` blocks are in use. Returns how many are.
/// What a killed writer left goes the same way as an entry that nobody uses.
fn sweep(directory: &Path, target: u64) -> io::Result<u64> {
    let mut files = list(directory)?;
    files.sort_unstable();
    let mut used: u64 = files.iter().map(|(_, blocks, _)| blocks).sum();
    for (_, blocks, path) in files {
        if used <= target {
            break;
        }
        if remove(&path).is_ok() {
            used -= blocks;
        }
    }
    Ok(used)
}

/// Succeeds also if another process was first.
fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// Our files in `directory`, which need not exist.
fn list(directory: &Path) -> io::Result<Vec<Described>> {
    match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        files => Ok(files?.flatten().filter_map(describe).collect()),
    }
}

fn describe(file: fs::DirEntry) -> Option<Described> {
    let name = file.file_name().into_string().ok()?;
    if !name.ends_with(ENTRY_SUFFIX) && !name.ends_with(PARTIAL_SUFFIX) {
        return None;
    }
    let metadata = file.metadata().ok().filter(fs::Metadata::is_file)?;
    Some((metadata.modified().ok()?, metadata.len().div_ceil(BLOCK).max(1), file.path()))
}

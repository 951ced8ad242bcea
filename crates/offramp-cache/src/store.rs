//! Reading and writing entries.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use etcetera::BaseStrategy;
use offramp_core::{Result, setting};

use crate::Key;
use crate::space::{self, ENTRY_SUFFIX, PARTIAL_SUFFIX, Usage};

const DEFAULT_LIMIT: u64 = 1 << 30;
/// Entries are code that will be run, so only their owner may reach them.
const PRIVATE_MODE: u32 = 0o700;
/// Uses that are closer together than this count as one.
const USE_RESOLUTION: Duration = Duration::from_secs(60);
const CHECKSUM_LEN: usize = blake3::OUT_LEN;

/// A directory of entries. Any number of threads and processes may use it at once.
#[derive(Clone, Debug)]
pub struct Cache {
    /// `None` when nothing is kept.
    directory: Option<PathBuf>,
    limit: u64,
}

impl Cache {
    /// A cache of at most `limit` bytes in `directory`, which the first write creates.
    pub fn new(directory: impl AsRef<Path>, limit: u64) -> Self {
        let directory = std::path::absolute(directory).ok().filter(|_| limit > 0);
        Self { directory, limit }
    }

    /// A cache that keeps nothing.
    pub fn disabled() -> Self {
        Self { directory: None, limit: 0 }
    }

    /// The cache that `OFFRAMP_CACHE_DIR` and `OFFRAMP_CACHE_SIZE` describe: by default 1 GiB in
    /// the user's cache directory, and disabled for a user who has none.
    ///
    /// # Errors
    /// `OFFRAMP_CACHE_SIZE` is not a size.
    pub fn from_env() -> Result<Self> {
        let sizes = "a number of bytes, with an optional K, M or G; 0 turns the cache off";
        let limit = setting::read("OFFRAMP_CACHE_SIZE", sizes, parse_size)?;
        let named = std::env::var_os("OFFRAMP_CACHE_DIR").filter(|name| !name.is_empty());
        let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("offramp"));
        Ok(match named.map(PathBuf::from).or_else(usual) {
            Some(directory) => Self::new(directory, limit.unwrap_or(DEFAULT_LIMIT)),
            None => Self::disabled(),
        })
    }

    /// Where the entries are, unless the cache is disabled.
    pub fn directory(&self) -> Option<&Path> {
        self.directory.as_deref()
    }

    /// The size bound in bytes.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// What the cache holds.
    ///
    /// # Errors
    /// If its directory exists but cannot be listed.
    pub fn usage(&self) -> io::Result<Usage> {
        self.directory().map_or(Ok(Usage::default()), space::usage)
    }

    /// Removes every entry, and says what that was. Files that are not the cache's stay.
    ///
    /// # Errors
    /// If its directory cannot be listed, or an entry cannot be removed.
    pub fn clear(&self) -> io::Result<Usage> {
        self.directory().map_or(Ok(Usage::default()), space::clear)
    }

    /// The bytes last put under `key`, if they are still there and intact.
    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let path = entry_path(self.directory()?, key);
        let result = self.read(&path, key).inspect_err(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                tracing::warn!("ignoring the cache entry {}: {error}", path.display());
            }
        });
        result.ok()
    }

    /// Stores `bytes` under `key`, if the disk allows and they are within the size bound.
    pub fn put(&self, key: Key, bytes: &[u8]) {
        let Some(directory) = self.directory() else { return };
        if let Err(error) = self.write(directory, key, bytes) {
            tracing::warn!("cannot write to the cache in {}: {error}", directory.display());
        }
    }

    fn read(&self, path: &Path, key: Key) -> io::Result<Vec<u8>> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.len() > self.limit {
            return Err(io::Error::other("it is larger than the whole cache"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        match bytes.split_last_chunk::<CHECKSUM_LEN>() {
            Some((contents, stored)) if checksum(key, contents) == *stored => {
                bytes.truncate(contents.len());
            }
            _ => return Err(io::Error::other("its checksum is wrong")),
        }
        if !metadata.modified()?.elapsed().is_ok_and(|age| age < USE_RESOLUTION) {
            // An entry in a read-only cache is still a hit.
            let _ = file.set_modified(SystemTime::now());
        }
        Ok(bytes)
    }

    fn write(&self, directory: &Path, key: Key, bytes: &[u8]) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(PRIVATE_MODE).create(directory)?;
        space::reserve(directory, (bytes.len() + CHECKSUM_LEN) as u64, self.limit)?;
        let mut file = tempfile::Builder::new().suffix(PARTIAL_SUFFIX).tempfile_in(directory)?;
        file.write_all(bytes)?;
        file.write_all(checksum(key, bytes).as_bytes())?;
        file.persist(entry_path(directory, key))?;
        Ok(())
    }
}

fn entry_path(directory: &Path, key: Key) -> PathBuf {
    directory.join(format!("{}{ENTRY_SUFFIX}", key.0))
}

/// Covers the key too, so that an entry under another's name is not believed.
fn checksum(key: Key, contents: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(key.0.as_bytes(), contents)
}

fn parse_size(text: &str) -> Option<u64> {
    let digits = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let unit: u64 = match unit.trim().to_ascii_uppercase().as_str() {
        "" | "B" => 1,
        "K" | "KB" | "KIB" => 1 << 10,
        "M" | "MB" | "MIB" => 1 << 20,
        "G" | "GB" | "GIB" => 1 << 30,
        _ => return None,
    };
    unit.checked_mul(number.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_take_units_in_any_case() {
        let sizes = ["0", "12", "4k", "3 MiB", "2G"].map(parse_size);
        assert_eq!(sizes, [0, 12, 4 << 10, 3 << 20, 2 << 30].map(Some));
        assert_eq!(["big", "-1", "1.5G", "99999999999G"].map(parse_size), [None; 4]);
    }
}

//! Reading the file that a subcommand is given.

use std::fs::File;
use std::io::Read as _;
use std::path::Path;

use anyhow::{Result, ensure};

pub(crate) const MAX_BYTES: u64 = 1 << 30;

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let check = |size| {
        ensure!(size <= MAX_BYTES, "the file is larger than the limit of {MAX_BYTES} bytes");
        Ok(())
    };
    let file = File::open(path)?;
    check(file.metadata()?.len())?;
    // A pipe or a device has no size to go by.
    let mut bytes = Vec::new();
    check(file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

/// In lower case, and empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

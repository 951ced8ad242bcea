//! The disk under the kernel cache.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, symlink};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, anyhow};
use offramp::{Device, Module};

use super::{SQUARES, assert_squares, set_limit, set_variable};
use crate::process;

const RANKS: usize = 6;
const NOBODY: u32 = 65534;

fn count(directory: &Path, extension: &str) -> Result<usize> {
    let paths = fs::read_dir(directory)?.flatten().map(|file| file.path());
    Ok(paths.filter(|path| path.extension().is_some_and(|found| found == extension)).count())
}

pub(super) fn a_full_disk_costs_only_the_entry() -> Result<()> {
    let directory = tempfile::tempdir()?;
    set_variable("OFFRAMP_CACHE_DIR", directory.path());
    let ledger = directory.path().join("offramp-ledger");
    symlink("/dev/full", &ledger)?;
    let module = Module::from_source(SQUARES, "")?;
    fs::remove_file(ledger)?;

    // Now the ledger has room, and an entry runs out of it half way.
    // SAFETY: the signal is only ignored, so that the write fails instead.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    set_limit(libc::RLIMIT_FSIZE, Some(64));
    assert_squares(&Device::host()?.program(&module)?)?;
    assert_eq!(
        count(directory.path(), "offramp")? + count(directory.path(), "offramp-partial")?,
        0
    );

    set_limit(libc::RLIMIT_FSIZE, None);
    assert_squares(&Device::host()?.program(&module)?)?;
    assert_eq!(count(directory.path(), "offramp")?, 1);
    Ok(())
}

pub(super) fn a_read_only_cache_still_serves() -> Result<()> {
    let directory = tempfile::tempdir()?;
    set_variable("OFFRAMP_CACHE_DIR", directory.path());
    let other = Module::from_source(&format!("{SQUARES} kernel void other() {{}}"), "")?;
    assert_squares(&Device::host()?.compile(SQUARES)?)?;
    let entries = count(directory.path(), "offramp")?;

    // SAFETY: these calls take no pointer. Permissions do not bind the superuser, so it steps down.
    let (is_root, act_as) = unsafe { (libc::geteuid() == 0, |user| libc::seteuid(user)) };
    for file in
        fs::read_dir(&directory)?.flatten().map(|file| file.path()).chain([directory.path().into()])
    {
        chown(&file, is_root.then_some(NOBODY), None)?;
        fs::set_permissions(&file, Permissions::from_mode(0o500))?;
    }
    assert!(!is_root || act_as(NOBODY) == 0);
    assert!(fs::write(directory.path().join("probe"), "").is_err());
    let cached = Module::from_source(SQUARES, "")?;
    for module in [cached, other] {
        assert_squares(&Device::host()?.program(&module)?)?;
    }
    assert_eq!(count(directory.path(), "offramp")?, entries);
    assert!(!is_root || act_as(0) == 0);
    Ok(fs::set_permissions(&directory, Permissions::from_mode(0o700))?)
}

pub(super) fn ranks_share_a_cache() -> Result<()> {
    let root = tempfile::tempdir()?;
    let directory = root.path().join("not yet made");
    let start = |_| {
        let mut rank = super::command("cache::rank");
        rank.env("OFFRAMP_CACHE_DIR", &directory).stdout(Stdio::piped()).stderr(Stdio::piped());
        rank.spawn()
    };
    for rank in (0..RANKS).map(start).collect::<Result<Vec<_>, _>>()? {
        let warnings =
            process::transcript(rank.wait_with_output()).map_err(|text| anyhow!(text))?;
        assert_eq!(warnings, "");
    }
    // One entry for the source and one for its native code, whoever was last to write each.
    assert_eq!((count(&directory, "offramp")?, count(&directory, "offramp-partial")?), (2, 0));
    Ok(())
}

pub(super) fn rank() -> Result<()> {
    assert_squares(&Device::host()?.compile(SQUARES)?)
}

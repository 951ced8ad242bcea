//! The files from which `perf` learns the names of code that has no file of its own.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process;
use std::sync::atomic::{AtomicU64, Ordering};

use offramp_core::{Error, Result};

/// The variable that asks for these files.
pub(crate) const VARIABLE: &str = "OFFRAMP_PERF_MAP";
/// They tell where code lies, which is no business of other users.
const OWNER_ONLY: u32 = 0o600;

/// A function in anonymous memory.
pub(crate) struct Function<'a> {
    pub(crate) address: u64,
    pub(crate) len: u64,
    pub(crate) name: &'a [u8],
}

/// Adds `functions` to this process's map, which other code generators in it may be adding to.
pub(crate) fn add_to_map(functions: &[Function<'_>]) -> Result<()> {
    let line = |function: &Function<'_>| {
        let Function { address, len, name } = function;
        let name = String::from_utf8_lossy(name).replace(char::is_control, "?");
        format!("{address:x} {len:x} {name}\n")
    };
    let lines: String = functions.iter().map(line).collect();
    // `perf` looks nowhere else, whatever `TMPDIR` says.
    let path = format!("/tmp/perf-{}.map", process::id());
    write(OpenOptions::new().create(true).append(true), &path, lines.as_bytes())
}

/// Keeps a shared object in a new file, and returns its path. `perf` consults the map only for
/// anonymous memory, and reads a library's symbols after the process has ended.
pub(crate) fn keep_library(image: &[u8]) -> Result<String> {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
    let path = format!("/tmp/perf-{}-offramp-{serial}.so", process::id());
    // An earlier process with this id may have left one. If it stays, creating reports that.
    _ = fs::remove_file(&path);
    write(OpenOptions::new().create_new(true).write(true), &path, image)?;
    Ok(path)
}

fn write(options: &mut OpenOptions, path: &str, bytes: &[u8]) -> Result<()> {
    let file = options.mode(OWNER_ONLY).custom_flags(libc::O_NOFOLLOW).open(path);
    file.and_then(|mut file| file.write_all(bytes)).map_err(|cause: io::Error| {
        Error::OutOfResources(format!("cannot write {path}, which {VARIABLE} asks for: {cause}"))
    })
}

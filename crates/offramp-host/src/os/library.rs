//! Opens a shared object that exists only in memory.

use std::error::Error as _;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicU64, Ordering};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use offramp_core::{Error, Result};

/// Loads `image` as a library of its own, even if the same bytes are loaded already.
///
/// # Safety
/// The image's constructors and destructors are sound to run.
pub(crate) unsafe fn open_library(image: &[u8]) -> Result<Library> {
    let staged = memory_file(image).and_then(|file| Ok((unique_path(&file)?, file)));
    let (path, _file) = staged.map_err(|cause| {
        Error::OutOfResources(format!("cannot put a shared object under /proc/self/fd: {cause}"))
    })?;
    // SAFETY: the caller vouches for the code that runs.
    unsafe { open_library_file(&path) }
}

/// # Safety
/// The library's constructors and destructors are sound to run.
pub(crate) unsafe fn open_library_file(path: &str) -> Result<Library> {
    // SAFETY: the caller vouches for the code that runs.
    unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map_err(|error| {
        let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        let cause = cause.trim_start_matches(path).trim_start_matches(": ");
        Error::InvalidBinary(format!("the dynamic linker refuses the shared object: {cause}"))
    })
}

fn memory_file(contents: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let fd = unsafe { libc::memfd_create(c"offramp-program".as_ptr(), libc::MFD_CLOEXEC) };
    if fd < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(fd) };
    file.write_all(contents)?;
    Ok(file)
}

/// Spells the path of `file` as it has never been spelt before. Descriptor numbers are reused, and
/// the dynamic linker answers a path that it knows with the library that it already has.
fn unique_path(file: &File) -> io::Result<String> {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
    let padding = format!("{serial:b}").replace('0', "/").replace('1', "/.");
    // A debugger opens this path too, and would take `self` to mean itself.
    let process = fs::read_link("/proc/self")?;
    Ok(format!("/proc/{}/fd{padding}/{}", process.display(), file.as_raw_fd()))
}

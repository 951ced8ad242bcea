//! The file of `OFFRAMP_TRACE`: one for each process, and whole JSON after every write.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};

use offramp_core::{Error, Result};

use crate::{log, select};

const VARIABLE: &str = "OFFRAMP_TRACE";
const HEAD: &[u8] = br#"{"displayTimeUnit":"ns","traceEvents":["#;
/// Each write ends with this, and the next starts on top of it.
const TAIL: &[u8] = b"\n]}\n";
const BUFFER_BYTES: usize = 256 << 10;

/// A list of events, one on each line.
pub(super) struct TraceFile {
    path: PathBuf,
    /// `None` once a write has failed.
    file: Option<File>,
    /// Where the tail starts.
    end: u64,
    buffer: Vec<u8>,
    most_buffered: usize,
    separator: &'static [u8],
}

impl TraceFile {
    pub(super) fn from_env() -> Result<Option<Self>> {
        let value = std::env::var_os(VARIABLE).unwrap_or_default();
        match value.to_string_lossy().trim().to_lowercase().as_str() {
            "" | "0" | "off" | "false" => Ok(None),
            switch @ ("1" | "on" | "true") => Err(Error::InvalidSetting {
                variable: VARIABLE,
                value: switch.to_owned(),
                expected: "a file to write, such as `trace.json`, or a directory",
            }),
            _ => Self::create(Path::new(&value)).map(Some).map_err(|error| {
                let value = value.display();
                Error::InvalidValue(format!(
                    "{VARIABLE} is `{value}`, which cannot be written: {error}"
                ))
            }),
        }
    }

    fn create(wanted: &Path) -> io::Result<Self> {
        let process = std::process::id().to_string();
        let is_directory = wanted.is_dir();
        let mut path = if is_directory { wanted.join("trace.json") } else { wanted.to_owned() };
        if std::fs::metadata(&path).is_ok_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("it is neither a plain file nor a directory"));
        }
        if let Some(rank) = select::world_rank() {
            path = tagged(&path, &format!("rank{rank}"));
        }
        if is_directory {
            path = tagged(&path, &process);
        }
        let file = loop {
            match claim(&path)? {
                Some(file) => break file,
                None => path = tagged(&path, &process),
            }
        };
        let mut trace = Self {
            path,
            file: Some(file),
            end: 0,
            buffer: HEAD.to_vec(),
            most_buffered: BUFFER_BYTES,
            separator: b"\n",
        };
        trace.write()?;
        Ok(trace)
    }

    /// Adds one JSON object.
    pub(super) fn push(&mut self, event: &str) {
        self.buffer.extend(std::mem::replace(&mut self.separator, b",\n"));
        self.buffer.extend(event.as_bytes());
        if self.buffer.len() > self.most_buffered {
            self.flush();
        }
    }

    pub(super) fn stop_buffering(&mut self) {
        self.most_buffered = 0;
        self.flush();
    }

    /// After a failure, the file keeps what it had and takes no more.
    pub(super) fn flush(&mut self) {
        if self.buffer.is_empty() {
            return;
        }
        if let Err(error) = self.write() {
            log::complain(&format_args!("the trace {} ends early: {error}", self.path.display()));
            if let Some(file) = self.file.take() {
                let _ = file.set_len(self.end).and_then(|()| file.write_all_at(TAIL, self.end));
            }
        }
        self.buffer.clear();
    }

    fn write(&mut self) -> io::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let added = self.buffer.len() as u64;
        self.buffer.extend(TAIL);
        file.write_all_at(&self.buffer, self.end)?;
        self.buffer.clear();
        self.end += added;
        Ok(())
    }
}

/// Empties the file and keeps it for this process; `None` if a running one has it.
fn claim(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    // Some file systems of clusters have no locks, and there the rank tells the files apart.
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        return Ok(None);
    }
    file.set_len(0)?;
    Ok(Some(file))
}

/// `out.json` as `out.TAG.json`.
fn tagged(path: &Path, tag: &str) -> PathBuf {
    let mut extension = OsString::from(tag);
    if let Some(old) = path.extension() {
        extension.push(".");
        extension.push(old);
    }
    path.with_extension(extension)
}
